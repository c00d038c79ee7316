// __half and __half2.
#pragma once
#include "musair/small_floats.h"

#define _H_HALF __half
#define _H_PAIR __half2
#define _H_NAME half
#define _H_KIND "f16"
#define _H_FORMAT __musair::F16
#include "musair/half_family.def"

typedef __half half;
typedef __half2 half2;

#define MUSART_ZERO_FP16 __ushort_as_half(0x0000)
#define MUSART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define MUSART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define MUSART_ONE_FP16 __ushort_as_half(0x3c00)
#define MUSART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define MUSART_INF_FP16 __ushort_as_half(0x7c00)
#define MUSART_NAN_FP16 __ushort_as_half(0x7fff)
