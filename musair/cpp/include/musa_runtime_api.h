// The runtime API, for C and for any C++ compiler.
#pragma once
#include "driver_types.h"

#define __MUSA_RUNTIME_API_H__
#define MUSAIR_CALL(name, parameters, names) MUSAIR_DECLARE(musaError_t, name, parameters)
#define MUSAIR_CALL_0(name) MUSAIR_DECLARE_0(musaError_t, name)
#define MUSAIR_COMPOSED MUSAIR_CALL
#include "musair/api.def"
#undef MUSAIR_CALL
#undef MUSAIR_CALL_0
#undef MUSAIR_COMPOSED

#ifdef __cplusplus
extern "C" {
#endif
const char* musaGetErrorName(musaError_t error);
const char* musaGetErrorString(musaError_t error);
#ifdef __cplusplus
}
#endif
