// A thread's own asynchronous copies into shared memory, by CUDA's names.
#pragma once
#include "musa_runtime.h"

MUSAIR_DEVICE void __pipeline_memcpy_async(void* to, const void* from, size_t size, size_t zeros = 0) {
  switch (size) {
    case 4: return __musair::copy_async<4, 4>(to, from, 4 - zeros);
    case 8: return __musair::copy_async<8, 8>(to, from, 8 - zeros);
    case 16: return __musair::copy_async<16, 16>(to, from, 16 - zeros);
    default: __musair_op<void>("assert", "__pipeline_memcpy_async copies 4, 8 or 16 bytes");
  }
}
MUSAIR_DEVICE void __pipeline_commit() { __musair_op<void>("simt.copy_commit"); }
MUSAIR_DEVICE void __pipeline_wait_prior(size_t pending) { __musair::wait_for_copies(pending); }
