// C's mathematics for device code. The C++ library's overloads end up calling these.
#pragma once
#include "libc.h"
#include "math_rounding.h"
#include "math_wide.h"

namespace __musair {
constexpr double pi = 3.14159265358979323846, root_two_pi = 2.50662827463100050242;

template <class T> struct Format;
template <> struct Format<float> {
  typedef int Bits;
  enum { fraction = 23, bias = 127 };
};
template <> struct Format<double> {
  typedef long long Bits;
  enum { fraction = 52, bias = 1023 };
};
}  // namespace __musair

// Defines NAMEf and NAME; in the parameters and the body, T is float or double.
#define MUSAIR_C(R, name, parameters, names, ...)                                    \
  namespace __musair {                                                               \
  template <class T> MUSAIR_DEVICE R(T) name##_ parameters(T) { __VA_ARGS__; }       \
  }                                                                                  \
  extern "C" MUSAIR_DEVICE R(float) name##f parameters(float) {                      \
    return __musair::name##_<float> names;                                           \
  }                                                                                  \
  extern "C" MUSAIR_DEVICE R(double) name parameters(double) {                       \
    return __musair::name##_<double> names;                                          \
  }
#define MUSAIR_SAME(T) T
#define MUSAIR_INT(T) int
#define MUSAIR_LONG(T) long
#define MUSAIR_LONG_LONG(T) long long
#define MUSAIR_VOID(T) void
#define MUSAIR_X(T) (T x)
#define MUSAIR_XY(T) (T x, T y)
#define MUSAIR_XYZ(T) (T x, T y, T z)
#define MUSAIR_XN(T) (T x, int n)
#define MUSAIR_X_LONG(T) (T x, long n)
#define MUSAIR_NX(T) (int n, T x)
#define MUSAIR_X_OUT(T) (T x, T* out)
#define MUSAIR_X_OUT_INT(T) (T x, int* out)
#define MUSAIR_XY_OUT_INT(T) (T x, T y, int* out)
#define MUSAIR_X_SIN_COS(T) (T x, T* sine, T* cosine)
#define MUSAIR_C1(name, ...) MUSAIR_C(MUSAIR_SAME, name, MUSAIR_X, (x), __VA_ARGS__)
#define MUSAIR_C2(name, ...) MUSAIR_C(MUSAIR_SAME, name, MUSAIR_XY, (x, y), __VA_ARGS__)
#define MUSAIR_OP1(name, op) MUSAIR_C1(name, return __musair_op<T>(op, x))
#define MUSAIR_OP2(name, op) MUSAIR_C2(name, return __musair_op<T>(op, x, y))
#define MUSAIR_MATH(name) MUSAIR_OP1(name, "math." #name)

MUSAIR_MATH(acos) MUSAIR_MATH(acosh) MUSAIR_MATH(asin) MUSAIR_MATH(asinh) MUSAIR_MATH(atan)
MUSAIR_MATH(atanh) MUSAIR_MATH(ceil) MUSAIR_MATH(cos) MUSAIR_MATH(cosh)
MUSAIR_MATH(erf) MUSAIR_MATH(erfc) MUSAIR_MATH(exp) MUSAIR_MATH(exp2) MUSAIR_MATH(expm1)
MUSAIR_MATH(floor) MUSAIR_MATH(log) MUSAIR_MATH(log10) MUSAIR_MATH(log1p) MUSAIR_MATH(log2)
MUSAIR_MATH(round) MUSAIR_MATH(sin) MUSAIR_MATH(sinh) MUSAIR_MATH(sqrt) MUSAIR_MATH(tan)
MUSAIR_MATH(tanh) MUSAIR_MATH(trunc)
MUSAIR_OP1(fabs, "math.absf")
MUSAIR_OP1(rint, "math.roundeven")
MUSAIR_OP1(nearbyint, "math.roundeven")
MUSAIR_OP2(atan2, "math.atan2")
MUSAIR_OP2(copysign, "math.copysign")
MUSAIR_OP2(pow, "math.powf")
MUSAIR_OP2(fmod, "arith.remf")
MUSAIR_OP2(fmax, "arith.maxnumf")
MUSAIR_OP2(fmin, "arith.minnumf")
MUSAIR_C(MUSAIR_SAME, fma, MUSAIR_XYZ, (x, y, z), return __musair_op<T>("math.fma", x, y, z))

MUSAIR_C(MUSAIR_LONG, lrint, MUSAIR_X, (x), return to_integer<long, rn>(x))
MUSAIR_C(MUSAIR_LONG, lround, MUSAIR_X, (x), return to_integer<long, rz>(round_(x)))
MUSAIR_C(MUSAIR_LONG_LONG, llrint, MUSAIR_X, (x), return lrint_(x))
MUSAIR_C(MUSAIR_LONG_LONG, llround, MUSAIR_X, (x), return lround_(x))
MUSAIR_C(MUSAIR_VOID, sincos, MUSAIR_X_SIN_COS, (x, sine, cosine), *sine = sin_(x), *cosine = cos_(x))
MUSAIR_C1(exp10, return pow_(T(10), x))
MUSAIR_C2(fdim, return x <= y ? T(0) : x - y)
MUSAIR_C(MUSAIR_SAME, modf, MUSAIR_X_OUT, (x, out),
         *out = trunc_(x);
         return copysign_(__builtin_isinf(x) ? T(0) : x - *out, x))

namespace __musair {
// A power of two that brings a number to where its square and that square's error are normal.
MUSAIR_BOTH double scale_for_squares(double size) {
  double if_small = MUSAIR_SELECT(double, size < 0x1p-400, 0x1p600, 1);
  return MUSAIR_SELECT(double, size > 0x1p400, 0x1p-600, if_small);
}
// A C library's cube root of a double may be several ulps off. One step of Newton's mends it.
MUSAIR_BOTH double refined_cube_root(double x, double root) {
  if (x == 0 || !__builtin_isfinite(x)) return root;
  double scale = __builtin_fabs(x) > 1 ? 0x1p-100 : 0x1p100, y = root * scale;
  Wide cube = exact_product(y, y) * Wide{y};
  return (y - ((cube.high - x * (scale * scale * scale)) + cube.low) / (3 * y * y)) / scale;
}
}  // namespace __musair
MUSAIR_C1(cbrt,
          T root = __musair_op<T>("math.cbrt", x);
          return sizeof(T) == 4 ? root : T(refined_cube_root(x, root)))
MUSAIR_C2(hypot,
          double scale = sizeof(T) == 4 ? 1 : scale_for_squares(fmax_(fabs_(x), fabs_(y)));
          double a = x * scale, b = y * scale;
          double length = sqrt(sizeof(T) == 4 ? a * a + b * b : fma(a, a, b * b)) / scale;
          return MUSAIR_SELECT(T, __builtin_isinf(x) | __builtin_isinf(y), __builtin_inff(), length))

namespace __musair {
template <class T> MUSAIR_DEVICE T power_of_two(int exponent) {
  return bit_cast<T>(typename Format<T>::Bits(exponent + Format<T>::bias) << Format<T>::fraction);
}
MUSAIR_DEVICE int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
}  // namespace __musair

// Three factors cover every exponent. The smallest comes last, so that a subnormal rounds once.
MUSAIR_C(MUSAIR_SAME, ldexp, MUSAIR_XN, (x, n),
         const int limit = Format<T>::bias - 1;
         n = clamp(n, -3 * limit, 3 * limit);
         int last = clamp(n, -limit, limit), middle = clamp(n - last, -limit, limit);
         return x * power_of_two<T>(n - last - middle) * power_of_two<T>(middle) * power_of_two<T>(last))
MUSAIR_C(MUSAIR_SAME, scalbn, MUSAIR_XN, (x, n), return ldexp_(x, n))
MUSAIR_C(MUSAIR_SAME, scalbln, MUSAIR_X_LONG, (x, n),
         return ldexp_(x, n == int(n) ? int(n) : n < 0 ? -__INT_MAX__ : __INT_MAX__))
MUSAIR_C(MUSAIR_INT, ilogb, MUSAIR_X, (x),
         if (x == 0 || x != x) return -__INT_MAX__ - 1;
         if (__builtin_isinf(x)) return __INT_MAX__;
         int shift = fabs_(x) < 1 ? 64 : 0;
         auto bits = bit_cast<typename Format<T>::Bits>(fabs_(x) * power_of_two<T>(shift));
         return int(bits >> Format<T>::fraction) - Format<T>::bias - shift)
MUSAIR_C1(logb, return x == 0 || !__builtin_isfinite(x) ? log2_(fabs_(x)) : T(ilogb_(x)))
MUSAIR_C(MUSAIR_SAME, frexp, MUSAIR_X_OUT_INT, (x, out),
         *out = x == 0 || !__builtin_isfinite(x) ? 0 : ilogb_(x) + 1;
         return ldexp_(x, -*out))
MUSAIR_C2(nextafter,
          typedef typename Format<T>::Bits Bits;
          if (x != x || y != y) return x + y;
          if (x == y) return y;
          if (x == 0) return copysign_(bit_cast<T>(Bits(1)), y);
          return bit_cast<T>(bit_cast<Bits>(x) + ((x < y) == (x > 0) ? 1 : -1)))
MUSAIR_C(MUSAIR_SAME, remquo, MUSAIR_XY_OUT_INT, (x, y, out),
         T divisor = fabs_(y), rest = fmod_(fabs_(x), 8 * divisor);
         int quotient = 0;
         for (int step = 4; step; step /= 2)
           if (rest >= step * divisor) rest -= step * divisor, quotient += step;
         if (2 * rest > divisor || (2 * rest == divisor && quotient % 2)) rest -= divisor, ++quotient;
         *out = (x < 0) != (y < 0) ? -(quotient % 8) : quotient % 8;
         return __builtin_signbit(x) ? -rest : rest)
MUSAIR_C2(remainder, int quotient; return remquo_(x, y, &quotient))
extern "C" MUSAIR_DEVICE float nanf(const char*) { return __builtin_nanf(""); }
extern "C" MUSAIR_DEVICE double nan(const char*) { return __builtin_nan(""); }
