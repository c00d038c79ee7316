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
