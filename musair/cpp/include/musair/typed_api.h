// Overloads of the runtime API that take any pointer, variable or kernel.
#pragma once
#include "../musa_runtime_api.h"

#define MUSAIR_TYPED(name, parameters, ...)                                           \
  template <class T> inline musaError_t name(MUSAIR_UNWRAP parameters, MUSAIR_SITE) { \
    return name(__VA_ARGS__, __site);                                                 \
  }
#define MUSAIR_ADDRESS(variable) (const void*)__builtin_addressof(variable)

MUSAIR_TYPED(musaMalloc, (T** pointer, size_t size), (void**)pointer, size)
MUSAIR_TYPED(musaMallocAsync, (T** pointer, size_t size, musaStream_t stream), (void**)pointer, size,
             stream)
MUSAIR_TYPED(musaMallocPitch, (T** pointer, size_t* pitch, size_t width, size_t height),
             (void**)pointer, pitch, width, height)
MUSAIR_TYPED(musaMallocManaged, (T** pointer, size_t size, unsigned flags = musaMemAttachGlobal),
             (void**)pointer, size, flags)
MUSAIR_TYPED(musaHostAlloc, (T** pointer, size_t size, unsigned flags), (void**)pointer, size, flags)
MUSAIR_TYPED(musaHostGetDevicePointer, (T** mapped, void* pointer, unsigned flags), (void**)mapped,
             pointer, flags)
template <class T>
inline musaError_t musaMallocHost(T** pointer, size_t size, unsigned flags = 0, MUSAIR_SITE) {
  return musaHostAlloc((void**)pointer, size, flags, __site);
}
inline musaError_t musaEventCreate(musaEvent_t* event, unsigned flags, MUSAIR_SITE) {
  return musaEventCreateWithFlags(event, flags, __site);
}

MUSAIR_TYPED(musaMemcpyToSymbol,
             (const T& symbol, const void* from, size_t size, size_t offset = 0,
              musaMemcpyKind kind = musaMemcpyHostToDevice),
             MUSAIR_ADDRESS(symbol), from, size, offset, kind)
MUSAIR_TYPED(musaMemcpyToSymbolAsync,
             (const T& symbol, const void* from, size_t size, size_t offset = 0,
              musaMemcpyKind kind = musaMemcpyHostToDevice, musaStream_t stream = 0),
             MUSAIR_ADDRESS(symbol), from, size, offset, kind, stream)
MUSAIR_TYPED(musaMemcpyFromSymbol,
             (void* to, const T& symbol, size_t size, size_t offset = 0,
              musaMemcpyKind kind = musaMemcpyDeviceToHost),
             to, MUSAIR_ADDRESS(symbol), size, offset, kind)
MUSAIR_TYPED(musaMemcpyFromSymbolAsync,
             (void* to, const T& symbol, size_t size, size_t offset = 0,
              musaMemcpyKind kind = musaMemcpyDeviceToHost, musaStream_t stream = 0),
             to, MUSAIR_ADDRESS(symbol), size, offset, kind, stream)
MUSAIR_TYPED(musaGetSymbolAddress, (void** pointer, const T& symbol), pointer, MUSAIR_ADDRESS(symbol))
MUSAIR_TYPED(musaGetSymbolSize, (size_t* size, const T& symbol), size, MUSAIR_ADDRESS(symbol))

MUSAIR_TYPED(musaLaunchKernel,
             (T* kernel, dim3 grid, dim3 block, void** arguments, size_t shared = 0,
              musaStream_t stream = 0),
             (const void*)kernel, grid, block, arguments, shared, stream)
MUSAIR_TYPED(musaLaunchCooperativeKernel,
             (T* kernel, dim3 grid, dim3 block, void** arguments, size_t shared = 0,
              musaStream_t stream = 0),
             (const void*)kernel, grid, block, arguments, shared, stream)
MUSAIR_TYPED(musaFuncGetAttributes, (musaFuncAttributes* attributes, T* kernel), attributes,
             (const void*)kernel)
MUSAIR_TYPED(musaFuncSetAttribute, (T* kernel, musaFuncAttribute attribute, int value),
             (const void*)kernel, attribute, value)
MUSAIR_TYPED(musaFuncSetCacheConfig, (T* kernel, musaFuncCache config), (const void*)kernel, config)
MUSAIR_TYPED(musaFuncSetSharedMemConfig, (T* kernel, musaSharedMemConfig config),
             (const void*)kernel, config)
MUSAIR_TYPED(musaOccupancyMaxActiveBlocksPerMultiprocessor,
             (int* blocks, T* kernel, int threads, size_t shared), blocks, (const void*)kernel,
             threads, shared)
MUSAIR_TYPED(musaOccupancyMaxPotentialBlockSize,
             (int* blocks, int* threads, T* kernel, size_t shared = 0, int limit = 0), blocks,
             threads, (const void*)kernel, shared, limit)

// The vendor's manual uses these two spellings.
typedef musaStream_t cudaStream_t;
inline musaError_t cudaDeviceSynchronize(MUSAIR_SITE) { return musaDeviceSynchronize(__site); }
