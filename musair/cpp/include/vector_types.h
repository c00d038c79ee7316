// int2, float4 and their like, and dim3.
#pragma once
#include "musair/qualifiers.h"

#ifdef __cplusplus
#define MUSAIR_MAKER MUSAIR_BOTH
#else
#define MUSAIR_MAKER static __inline__
#endif
#define MUSAIR_VECTOR(name, alignment, fields, parameters, ...) \
  typedef struct __align__(alignment) name { fields; } name;    \
  MUSAIR_MAKER name make_##name parameters {                    \
    name made = {__VA_ARGS__};                                  \
    return made;                                                \
  }
#define MUSAIR_VECTORS(name, T)                                                                  \
  MUSAIR_VECTOR(name##1, sizeof(T), T x, (T x), x)                                               \
  MUSAIR_VECTOR(name##2, 2 * sizeof(T), T x; T y, (T x, T y), x, y)                              \
  MUSAIR_VECTOR(name##3, sizeof(T), T x; T y; T z, (T x, T y, T z), x, y, z)                     \
  MUSAIR_VECTOR(name##4, sizeof(T) < 4 ? 4 * sizeof(T) : 16, T x; T y; T z; T w,                 \
                (T x, T y, T z, T w), x, y, z, w)

MUSAIR_VECTORS(char, signed char)
MUSAIR_VECTORS(uchar, unsigned char)
MUSAIR_VECTORS(short, short)
MUSAIR_VECTORS(ushort, unsigned short)
MUSAIR_VECTORS(int, int)
MUSAIR_VECTORS(uint, unsigned)
MUSAIR_VECTORS(long, long)
MUSAIR_VECTORS(ulong, unsigned long)
MUSAIR_VECTORS(longlong, long long)
MUSAIR_VECTORS(ulonglong, unsigned long long)
MUSAIR_VECTORS(float, float)
MUSAIR_VECTORS(double, double)

typedef struct dim3 {
  unsigned x, y, z;
#ifdef __cplusplus
  MUSAIR_BOTH constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  MUSAIR_BOTH constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  MUSAIR_BOTH constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;
