// The runtime API and, in MUSA C++, the device library. musa-cc includes it in every MUSA source.
#pragma once
// It is included by its path, and a program's -W flags are not meant for it or its headers.
#pragma GCC system_header
#include "musa_runtime_api.h"

#define __MUSA_RUNTIME_H__
#ifdef __cplusplus
extern "C++" {
#include "musair/typed_api.h"
#ifdef __MUSACC__
// Device overloads of the C library must come before its headers.
#include "musair/libc.h"
#include "musair/math.h"
#include "musair/std_math.h"

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "musair/atomics.h"
#include "musair/heap.h"
#include "musair/integer_intrinsics.h"
#include "musair/launch.h"
#include "musair/math_extensions.h"
#include "musair/textures.h"
#include "musair/thread_copies.h"
#include "musair/threads.h"
#include "musair/tme.h"
#include "musair/vf.h"
#endif
}
#endif
