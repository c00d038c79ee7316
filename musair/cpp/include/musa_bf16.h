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
