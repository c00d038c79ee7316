// What MUSA C++ and OpenCL C spell differently, so that each kernel in this folder is one source for both.
#pragma once

#define BLOCK 256
#define TILE 16

#ifdef __OPENCL_VERSION__
#define KERNEL kernel void
#define DEVICE static inline
#define GLOBAL global
#define SHARED local
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD_X ((int)get_local_id(0))
#define THREAD_Y ((int)get_local_id(1))
#define BLOCK_X ((int)get_group_id(0))
#define BLOCK_Y ((int)get_group_id(1))
#define GLOBAL_X ((int)get_global_id(0))
#define GLOBAL_Y ((int)get_global_id(1))
#define THREADS_X ((int)get_global_size(0))
#define atomicAdd atomic_add
#define atomicCAS atomic_cmpxchg
#define __umulhi mul_hi
#define asinf asin
#define cosf cos
#define expf exp
#define fabsf fabs
#define fmaxf fmax
#define logf log
#define rsqrtf rsqrt
#define sinf sin
#define sqrtf sqrt
#else
#define KERNEL __global__ void
#define DEVICE __device__ inline
#define GLOBAL
#define SHARED __shared__
#define SYNC() __syncthreads()
#define THREAD_X ((int)threadIdx.x)
#define THREAD_Y ((int)threadIdx.y)
#define BLOCK_X ((int)blockIdx.x)
#define BLOCK_Y ((int)blockIdx.y)
#define GLOBAL_X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define GLOBAL_Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define THREADS_X ((int)(gridDim.x * blockDim.x))
#endif
