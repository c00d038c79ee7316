// Ascend C's spellings for a kernel on a scalar core that starts thread functions.
#pragma once
#include "../vector_types.h"

// It is checked even if nothing starts it, and inline hints are ignored.
#define __simt_vf__ __device__ __attribute__((annotate("vf"), used, noinline))
#define __aicore__ __attribute__((annotate("aicore")))
#define __vector__ __aicore__
#define __callee__ __device__
#define __simt_callee__ __device__
// A real address space would keep the host from passing its pointers to a kernel. `volatile` lets
// overloads tell the two spaces apart; the importer drops it again.
#define __gm__ __attribute__((annotate("gm")))
#define __ubuf__ __attribute__((annotate("ubuf"))) volatile
#ifdef __MUSA_ARCH__
#define __NPU_ARCH__ __MUSA_ARCH__
#endif

#if __cplusplus >= 201703L
template <auto function, class... A> MUSAIR_DEVICE void asc_vf_call(dim3 threads, A&&... arguments) {
  __musair_op<void>("vf.threads", threads.x, threads.y, threads.z);
  function(static_cast<A&&>(arguments)...);
}
#endif
