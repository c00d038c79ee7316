// The runtime API, for C and for any C++ compiler.
#pragma once
#include "driver_types.h"

#define __MUSA_RUNTIME_API_H__
#ifdef __cplusplus
// Programs use these as deleters, so only a call gets the form that takes a site.
#define musaFree(...) __musair_free(__VA_ARGS__)
#define musaFreeHost(...) __musair_free_host(__VA_ARGS__)
#define musaStreamDestroy(...) __musair_destroy_stream(__VA_ARGS__)
#define musaEventDestroy(...) __musair_destroy_event(__VA_ARGS__)
#endif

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
musaError_t (musaFree)(void* pointer);
musaError_t (musaFreeHost)(void* pointer);
musaError_t (musaStreamDestroy)(musaStream_t stream);
musaError_t (musaEventDestroy)(musaEvent_t event);
const char* musaGetErrorName(musaError_t error);
const char* musaGetErrorString(musaError_t error);
#ifdef __cplusplus
}
#endif
