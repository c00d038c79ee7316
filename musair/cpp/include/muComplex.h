// Complex numbers as pairs, for C and C++, on host and device. The names are CUDA's, with mu for cu.
#pragma once
#include <math.h>

#include "vector_types.h"

typedef float2 muFloatComplex, muComplex;
typedef double2 muDoubleComplex;

#define MUSAIR_COMPLEX(C, T, f)                                                                  \
  static MUSAIR_BOTH C make_##C(T real, T imaginary) {                                           \
    C z = {real, imaginary};                                                                     \
    return z;                                                                                    \
  }                                                                                              \
  static MUSAIR_BOTH T muCreal##f(C z) { return z.x; }                                           \
  static MUSAIR_BOTH T muCimag##f(C z) { return z.y; }                                           \
  static MUSAIR_BOTH T muCabs##f(C z) { return hypot##f(z.x, z.y); }                             \
  static MUSAIR_BOTH C muConj##f(C z) { return make_##C(z.x, -z.y); }                            \
  static MUSAIR_BOTH C muCadd##f(C a, C b) { return make_##C(a.x + b.x, a.y + b.y); }            \
  static MUSAIR_BOTH C muCsub##f(C a, C b) { return make_##C(a.x - b.x, a.y - b.y); }            \
  static MUSAIR_BOTH C muCmul##f(C a, C b) {                                                     \
    return make_##C(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);                               \
  }                                                                                              \
  static MUSAIR_BOTH C muCfma##f(C a, C b, C c) {                                                \
    return make_##C((a.x * b.x + c.x) - a.y * b.y, (a.x * b.y + c.y) + a.y * b.x);               \
  }                                                                                              \
  /* Scaled first, so that the squares neither overflow nor vanish. `room` is for the sums. */   \
  static MUSAIR_BOTH C muCdiv##f(C a, C b) {                                                     \
    T scale = fmax##f(fabs##f(b.x), fabs##f(b.y));                                               \
    T room = fmax##f(fabs##f(a.x), fabs##f(a.y)) > 4 ? 4 : 1;                                    \
    C unit = make_##C(b.x / scale, -b.y / scale);                                                \
    C product = muCmul##f(make_##C(a.x / room / scale, a.y / room / scale), unit);               \
    T norm = (unit.x * unit.x + unit.y * unit.y) / room;                                         \
    return make_##C(product.x / norm, product.y / norm);                                         \
  }
MUSAIR_COMPLEX(muFloatComplex, float, f)
MUSAIR_COMPLEX(muDoubleComplex, double, )
#undef MUSAIR_COMPLEX

static MUSAIR_BOTH muComplex make_muComplex(float real, float imaginary) {
  return make_muFloatComplex(real, imaginary);
}
static MUSAIR_BOTH muDoubleComplex muComplexFloatToDouble(muFloatComplex z) {
  return make_muDoubleComplex(z.x, z.y);
}
static MUSAIR_BOTH muFloatComplex muComplexDoubleToFloat(muDoubleComplex z) {
  return make_muFloatComplex((float)z.x, (float)z.y);
}
