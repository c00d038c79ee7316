// What clang makes of `<<<...>>>`. A kernel for a scalar core has `<<<blocks, nullptr, stream>>>`.
#pragma once
#include "../driver_types.h"

struct __musair_block {
  dim3 extents;
  __musair_block(unsigned x = 1, unsigned y = 1, unsigned z = 1) : extents(x, y, z) {}
  __musair_block(dim3 extents) : extents(extents) {}
  __musair_block(uint3 extents) : extents(extents) {}
  template <class Null, class = decltype(static_cast<decltype(nullptr)*>(static_cast<Null*>(0)))>
  __musair_block(Null) {}
};
struct __musair_shared {
  size_t bytes = 0;
  musaStream_t stream = 0;
  __musair_shared(size_t bytes) : bytes(bytes) {}
  template <class Stream> __musair_shared(Stream* stream) : stream(stream) {}
};
unsigned __cudaPushCallConfiguration(dim3 grid, __musair_block block,
                                     __musair_shared shared MUSAIR_OR(0),
                                     musaStream_t stream MUSAIR_OR(0), MUSAIR_SITE);
extern "C" musaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared, musaStream_t stream);
