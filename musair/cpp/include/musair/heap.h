// Allocation in device code.
#pragma once
#include <new>

#include "../driver_types.h"
#include "libc.h"

MUSAIR_DEVICE musaError_t musaMalloc(void** pointer, size_t size, MUSAIR_SITE) {
  *pointer = malloc(size);
  return *pointer || !size ? musaSuccess : musaErrorMemoryAllocation;
}
template <class T> MUSAIR_DEVICE musaError_t musaMalloc(T** pointer, size_t size, MUSAIR_SITE) {
  return musaMalloc((void**)pointer, size);
}
MUSAIR_DEVICE musaError_t musaFree(void* pointer, MUSAIR_SITE) {
  free(pointer);
  return musaSuccess;
}

// Most builds of clang bring these themselves.
#ifndef __CLANG_CUDA_WRAPPERS_NEW
MUSAIR_DEVICE void* operator new(size_t size) { return malloc(size); }
MUSAIR_DEVICE void* operator new[](size_t size) { return malloc(size); }
MUSAIR_DEVICE void operator delete(void* pointer) noexcept { free(pointer); }
MUSAIR_DEVICE void operator delete[](void* pointer) noexcept { free(pointer); }
MUSAIR_DEVICE void operator delete(void* pointer, size_t) noexcept { free(pointer); }
MUSAIR_DEVICE void operator delete[](void* pointer, size_t) noexcept { free(pointer); }
MUSAIR_DEVICE void* operator new(size_t, void* place) noexcept { return place; }
MUSAIR_DEVICE void* operator new[](size_t, void* place) noexcept { return place; }
MUSAIR_DEVICE void operator delete(void*, void*) noexcept {}
MUSAIR_DEVICE void operator delete[](void*, void*) noexcept {}
#endif
