// C's mathematics for device code. The C++ library's overloads end up calling these.
#pragma once
#include "libc.h"

namespace __musair {
constexpr double pi = 3.14159265358979323846;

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
MUSAIR_MATH(atanh) MUSAIR_MATH(cbrt) MUSAIR_MATH(ceil) MUSAIR_MATH(cos) MUSAIR_MATH(cosh)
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

MUSAIR_C(MUSAIR_LONG, lrint, MUSAIR_X, (x), return rint_(x))
MUSAIR_C(MUSAIR_LONG, lround, MUSAIR_X, (x), return round_(x))
MUSAIR_C(MUSAIR_LONG_LONG, llrint, MUSAIR_X, (x), return rint_(x))
MUSAIR_C(MUSAIR_LONG_LONG, llround, MUSAIR_X, (x), return round_(x))
MUSAIR_C(MUSAIR_VOID, sincos, MUSAIR_X_SIN_COS, (x, sine, cosine), *sine = sin_(x), *cosine = cos_(x))
MUSAIR_C1(exp10, return pow_(T(10), x))
MUSAIR_C2(fdim, return x <= y ? T(0) : x - y)
MUSAIR_C(MUSAIR_SAME, modf, MUSAIR_X_OUT, (x, out),
         *out = trunc_(x);
         return copysign_(__builtin_isinf(x) ? T(0) : x - *out, x))
MUSAIR_C2(hypot,
          if (__builtin_isinf(x) || __builtin_isinf(y)) return T(__builtin_inff());
          T large = fmax_(fabs_(x), fabs_(y)), ratio = fmin_(fabs_(x), fabs_(y)) / large;
          if (sizeof(T) == 8 && large > T(1e-30f) && large < T(1e30f)) return sqrt_(fma_(x, x, y * y));
          return large == 0 || x != x || y != y ? fabs_(x + y) : large * sqrt_(fma_(ratio, ratio, T(1))))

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
         *out = (x < 0) != (y < 0) ? -quotient : quotient;
         return __builtin_signbit(x) ? -rest : rest)
MUSAIR_C2(remainder, int quotient; return remquo_(x, y, &quotient))

namespace __musair {
// Stirling's series for log(gamma(x)), less its leading terms. Exact to a double from x = 16 on.
MUSAIR_DEVICE double stirling(double x) {
  double r = 1 / (x * x);
  return (1. / 12 - r * (1. / 360 - r * (1. / 1260 - r * (1. / 1680 - r * (1. / 1188))))) / x;
}
// Raises x to 16 or more, and gives the factor by which that raises gamma(x).
MUSAIR_DEVICE double raise_argument(double& x) {
  double factor = 1;
  for (; x < 16; ++x) factor *= x;
  return factor;
}
// gamma(x) gamma(-x), which gives gamma of a negative number.
MUSAIR_DEVICE double reflection(double x) {
  double whole = rint(x);
  return (fmod(whole, 2) ? pi : -pi) / (x * sin(pi * (x - whole)));
}
}  // namespace __musair

MUSAIR_C1(lgamma,
          if (x == 1 || x == 2) return 0;
          if (x == floor_(x) && (x <= 0 || __builtin_isinf(x))) return T(__builtin_inff());
          double y = fabs(x), factor = raise_argument(y);
          double value = (y - .5) * log(y) - y + log(2 * pi) / 2 + stirling(y) - log(factor);
          return x > 0 ? value : log(fabs(reflection(x))) - value)
MUSAIR_C1(tgamma,
          if (x == 0 || x > 172) return copysign_(T(__builtin_inff()), x);
          if (x < 0 && x == floor_(x)) return T(__builtin_nanf(""));
          double y = fabs(x), factor = raise_argument(y), root = pow(y, y / 2 - .25);
          double value = root / exp(y) * root * sqrt(2 * pi) * exp(stirling(y)) / factor;
          return x < 0 ? reflection(x) / value : x == floor_(x) ? rint(value) : value)
// Bessel's integral has a periodic integrand, so the midpoint rule converges at once.
MUSAIR_C(MUSAIR_SAME, jn, MUSAIR_NX, (n, x),
         double far = fabs(x), sum = 0;
         if (!(far < 1e5)) {
           double value = sqrt(2 / (pi * far)) * cos(far - (2 * n + 1) * pi / 4);
           return __builtin_isinf(x) ? 0 : x < 0 && n % 2 ? -value : value;
         }
         int points = int(far) + abs(n) + 32;
         for (int i = 0; i < points; ++i) {
           double angle = pi * (i + .5) / points;
           sum += cos(n * angle - x * sin(angle));
         }
         return sum / points)
MUSAIR_C1(j0, return jn_(0, x))
MUSAIR_C1(j1, return jn_(1, x))
extern "C" MUSAIR_DEVICE float nanf(const char*) { return __builtin_nanf(""); }
extern "C" MUSAIR_DEVICE double nan(const char*) { return __builtin_nan(""); }

MUSAIR_DEVICE void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
MUSAIR_DEVICE float exp10(float x) { return exp10f(x); }

// clang calls these for `_Complex` and std::complex. They give infinities no special treatment.
#define MUSAIR_COMPLEX(T, letter, suffix)                                                 \
  extern "C" MUSAIR_DEVICE _Complex T __mul##letter##c3(T a, T b, T c, T d) {             \
    return {a * c - b * d, a * d + b * c};                                                \
  }                                                                                       \
  extern "C" MUSAIR_DEVICE _Complex T __div##letter##c3(T a, T b, T c, T d) {             \
    T size = hypot##suffix(c, d);                                                         \
    c /= size, d /= size;                                                                 \
    return {(a * c + b * d) / size, (b * c - a * d) / size};                              \
  }                                                                                       \
  extern "C" MUSAIR_DEVICE T cabs##suffix(_Complex T z) { return hypot##suffix(__real__ z, __imag__ z); }
MUSAIR_COMPLEX(float, s, f)
MUSAIR_COMPLEX(double, d, )
