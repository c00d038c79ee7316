// The keywords of MUSA C++. For a host compiler they mean nothing.
#pragma once

#ifdef __MUSACC__
#undef __CUDA_ARCH__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device, section("musair.managed")))
// clang's own attribute has no effect on a VF function.
#define __launch_bounds__(...) __attribute__((annotate("launch_bounds", __VA_ARGS__)))
#if __clang_major__ < 15
// The C++ library writes `__attribute__((__noinline__))`, which must stay valid.
#define __noinline__
#endif

// Becomes the op that `name` spells. The importer knows this function by its mangled name.
template <class R, class... A> __device__ R __musair_op(const char* name, A...);
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#endif

// Without optimisation, clang's time to inline a chain of calls grows with the square of its length.
// Among several files, each must keep its own function, though another has one of the same name.
#if defined(MUSAIR_ONLY_FILE) && !defined(__OPTIMIZE__)
#define __forceinline__ __inline__
#else
#define __forceinline__ __inline__ __attribute__((always_inline))
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __grid_constant__
#define __maxnreg__(count)
#define MUSARTAPI
#define MUSART_CB

// On the host, with no line of its own, a function's code gets the line of the user's call.
#ifdef __MUSA_ARCH__
#define MUSAIR_INLINE __inline__ __attribute__((always_inline))
#elif defined(__clang__)
#define MUSAIR_INLINE __inline__ __attribute__((always_inline, nodebug))
#else
#define MUSAIR_INLINE __inline__
#endif
#define MUSAIR_DEVICE __device__ MUSAIR_INLINE
#define MUSAIR_BOTH __host__ __device__ MUSAIR_INLINE
// Programs bring their own copies of many library functions. A template yields to such a copy.
#define MUSAIR_YIELDS template <int = 0>
#define MUSAIR_UNWRAP(...) __VA_ARGS__
