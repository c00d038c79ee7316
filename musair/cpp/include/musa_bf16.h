// __mt_bfloat16 and __mt_bfloat162.
#pragma once
#include "musair/small_floats.h"

#define _H_HALF __mt_bfloat16
#define _H_PAIR __mt_bfloat162
#define _H_NAME bfloat16
#define _H_KIND "bf16"
#define _H_FORMAT __musair::BF16
#include "musair/half_family.def"

// The last two of each are for CUDA programs in which only "cuda" was renamed.
typedef __mt_bfloat16 mt_bfloat16, __nv_bfloat16, nv_bfloat16;
typedef __mt_bfloat162 mt_bfloat162, __nv_bfloat162, nv_bfloat162;

#define MUSART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define MUSART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define MUSART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define MUSART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define MUSART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define MUSART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define MUSART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
