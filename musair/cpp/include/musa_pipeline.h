// A thread's own copies into shared memory. They take effect at once, so the waits do nothing.
#pragma once
#include "musa_runtime.h"

MUSAIR_DEVICE void __pipeline_memcpy_async(void* to, const void* from, size_t size, size_t zeros = 0) {
  memcpy(to, from, size - zeros);
  memset((char*)to + size - zeros, 0, zeros);
}
MUSAIR_DEVICE void __pipeline_commit() {}
MUSAIR_DEVICE void __pipeline_wait_prior(size_t) {}
