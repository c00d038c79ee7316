// The runtime API, for C and for any C++ compiler.
#pragma once
#include "driver_types.h"

#define __MUSA_RUNTIME_API_H__

// Each name is one C function, which programs may keep in a pointer or give to a template. In C++ a
// macro sends what is written as a call to NAME_at, whose last argument says where the call stands.
#ifdef __cplusplus
#define MUSAIR_AT(name, ...) extern "C++" musaError_t name##_at(__VA_ARGS__);
#define MUSAIR_RENAMES
extern "C" {
#else
#define MUSAIR_AT(name, ...)
#endif

#define MUSAIR_OVERLOAD(name, message, parameters, names) MUSAIR_AT(name, MUSAIR_UNWRAP parameters, MUSAIR_SITE)
#define MUSAIR_CALL(name, parameters, names) \
  musaError_t name parameters;               \
  MUSAIR_OVERLOAD(name, , parameters, names)
#define MUSAIR_CALL_0(name) \
  musaError_t name(void);   \
  MUSAIR_AT(name, MUSAIR_SITE)
#define MUSAIR_COMPOSED MUSAIR_CALL
#include "musair/api.inc"
#undef MUSAIR_OVERLOAD
#undef MUSAIR_CALL
#undef MUSAIR_CALL_0
#undef MUSAIR_COMPOSED
#undef MUSAIR_RENAMES

const char* musaGetErrorName(musaError_t error);
const char* musaGetErrorString(musaError_t error);
#ifdef __cplusplus
}
#endif
