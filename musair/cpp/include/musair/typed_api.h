// Overloads of the runtime API that take any pointer, variable or kernel.
#pragma once
#include "../musa_runtime_api.h"

// The second form is for a call that names T, which no macro sees. No call can deduce R, so the
// third is only for pointers.
#define MUSAIR_TYPED(name, parameters, arguments)                                          \
  template <class T> inline musaError_t name##_at(MUSAIR_UNWRAP parameters, MUSAIR_SITE) { \
    return name##_at(MUSAIR_UNWRAP arguments, __site);                                     \
  }                                                                                        \
  template <class T> inline musaError_t(name)(MUSAIR_UNWRAP parameters, MUSAIR_SITE) {     \
    return name##_at(MUSAIR_UNWRAP arguments, __site);                                     \
  }                                                                                        \
  template <class T, class R> inline R(name) parameters {                                  \
    return name##_at(MUSAIR_UNWRAP arguments, __musair_site("", 0, 0, ""));                \
  }
#include "api.inc"
#undef MUSAIR_TYPED

// The vendor's manual uses these two spellings.
typedef musaStream_t cudaStream_t;
inline musaError_t cudaDeviceSynchronize(MUSAIR_SITE) { return musaDeviceSynchronize(__site); }
