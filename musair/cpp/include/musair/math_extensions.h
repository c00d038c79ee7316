// Mathematics beyond C's: extra functions, overloads, fast forms and reinterpretations.
#pragma once
#include "math_directed.h"
#include "std_math.h"

// Defines NAMEf and both overloads of NAME, for host and device.
#define MUSAIR_EXTRA(R, name, parameters, names, ...)                                              \
  namespace __musair {                                                                             \
  template <class T> MUSAIR_BOTH R(T) name##_ parameters(T) { __VA_ARGS__; }                       \
  }                                                                                                \
  MUSAIR_YIELDS MUSAIR_BOTH R(float) name##f parameters(float) { return __musair::name##_ names; } \
  MUSAIR_YIELDS MUSAIR_BOTH R(float) name parameters(float) { return __musair::name##_ names; }    \
  MUSAIR_YIELDS MUSAIR_BOTH R(double) name parameters(double) { return __musair::name##_ names; }
#define MUSAIR_EXTRA1(name, ...) MUSAIR_EXTRA(MUSAIR_SAME, name, MUSAIR_X, (x), __VA_ARGS__)
#define MUSAIR_XYZW(T) (T x, T y, T z, T w)

MUSAIR_EXTRA1(rsqrt, return MUSAIR_ON_DEVICE_ELSE(__musair_op<T>("math.rsqrt", x), 1 / std::sqrt(x)))
template <class T, class = decltype(T() % 1)> MUSAIR_BOTH double rsqrt(T x) { return rsqrt(double(x)); }
MUSAIR_EXTRA1(rcbrt, return 1 / refined_cube_root(x, std::cbrt(double(x))))
MUSAIR_EXTRA(MUSAIR_SAME, fdivide, MUSAIR_XY, (x, y), return x / y)
MUSAIR_EXTRA1(sinpi, return sine_of_half_turns(x))
MUSAIR_EXTRA1(cospi, return sine_of_half_turns(.5 - std::fabs(x - 2 * std::rint(x / 2.))))
MUSAIR_EXTRA(MUSAIR_VOID, sincospi, MUSAIR_X_SIN_COS, (x, sine, cosine),
             *sine = sinpi_(x), *cosine = cospi_(x))

namespace __musair {
// The length of a vector, or its reciprocal, which may be finite where the length is not.
template <bool reciprocal, class T> MUSAIR_BOTH T length(int count, const T* parts) {
  double largest = 0;
  for (int i = 0; i < count; ++i) largest = std::fmax(largest, std::fabs(parts[i] + 0.));
  if (__builtin_isinf(largest)) return reciprocal ? 0 : largest;
  double scale = scale_for_squares(largest);
  Wide sum = {};
  for (int i = 0; i < count; ++i) sum = sum + exact_product(parts[i] * scale, parts[i] * scale);
  double root = std::sqrt(sum.high);
  if (root > 0) root += (std::fma(-root, root, sum.high) + sum.low) / (2 * root);
  return reciprocal ? scale / root : root / scale;
}
}  // namespace __musair
#define MUSAIR_PARTS_OF(T) (int count, const T* parts)
#define MUSAIR_LENGTH(name, reciprocal, parameters, ...)                        \
  MUSAIR_EXTRA(MUSAIR_SAME, name, parameters, (__VA_ARGS__),                    \
               T parts[] = {__VA_ARGS__};                                       \
               return length<reciprocal>(sizeof parts / sizeof(T), parts))
MUSAIR_LENGTH(rhypot, true, MUSAIR_XY, x, y)
MUSAIR_LENGTH(norm3d, false, MUSAIR_XYZ, x, y, z)
MUSAIR_LENGTH(rnorm3d, true, MUSAIR_XYZ, x, y, z)
MUSAIR_LENGTH(norm4d, false, MUSAIR_XYZW, x, y, z, w)
MUSAIR_LENGTH(rnorm4d, true, MUSAIR_XYZW, x, y, z, w)
MUSAIR_EXTRA(MUSAIR_SAME, norm, MUSAIR_PARTS_OF, (count, parts), return length<false>(count, parts))
MUSAIR_EXTRA(MUSAIR_SAME, rnorm, MUSAIR_PARTS_OF, (count, parts), return length<true>(count, parts))

// In its tail, erfc magnifies the rounding of x / sqrt(2). The slope of its logarithm undoes that.
MUSAIR_EXTRA1(normcdf,
              if (sizeof(T) == 4 || !(x < 0 && x > -40)) return std::erfc(-x * M_SQRT1_2) / 2;
              Wide y = Wide{-x} * Wide{M_SQRT1_2, -4.833646656726457e-17};
              double tail = std::erfc(y.high), slope = y.high + std::sqrt(y.high * y.high + 4 / pi);
              return (tail - tail * (slope * y.low)) / 2)
MUSAIR_EXTRA1(erfcx,
              double y = x;
              if (y < -26.7) return __builtin_inff();
              if (y < 10) {
                Wide square = exact_product(y, y);
                double tail = std::erfc(y);
                return std::exp(square.high) * (tail + tail * square.low);
              }
              double series = 1;
              for (int odd = 27; odd > 0; odd -= 2) series = 1 - odd / (2 * y * y) * series;
              return M_2_SQRTPI / 2 * series / y)

namespace __musair {
// The y with erf(y) = head and erfc(y) = tail. Only the smaller of the two need be exact.
// Newton's method cannot overshoot, since both erf and log(erfc) are concave.
MUSAIR_BOTH double inverse_error(double head, double tail) {
  const double half_root_pi = 1 / M_2_SQRTPI;
  double y = head < .5 ? head * half_root_pi : std::sqrt(-std::log(tail));
  for (int step = 0; step < 6 && tail > 0; ++step) {
    if (head < .5) {
      y -= (std::erf(y) - head) * std::exp(y * y) * half_root_pi;
    } else {
      // The first form is the more exact, but erfc underflows far out.
      double scaled = erfcx_(y);
      double miss = y < 10 ? std::log(std::erfc(y) / tail) : std::log(scaled) - y * y - std::log(tail);
      y += miss * scaled * half_root_pi;
    }
  }
  return y;
}
}  // namespace __musair
MUSAIR_EXTRA1(erfinv,
              double size = std::fabs(x);
              return std::copysign(T(inverse_error(size, 1 - size)), x))
MUSAIR_EXTRA1(erfcinv,
              double y = inverse_error(std::fabs(1. - x), x > 1 ? 2. - x : x);
              return x > 1 ? -y : y)
MUSAIR_EXTRA1(normcdfinv, return 0 - M_SQRT2 * erfcinv_(2. * x))

// The C++ library has no overloads of these for floats.
#define MUSAIR_FOR_FLOAT(R, name, parameters, names) \
  MUSAIR_YIELDS MUSAIR_BOTH R name parameters(float) { return name##f names; }
MUSAIR_FOR_FLOAT(void, sincos, MUSAIR_X_SIN_COS, (x, sine, cosine))
MUSAIR_FOR_FLOAT(float, exp10, MUSAIR_X, (x))
MUSAIR_FOR_FLOAT(float, j0, MUSAIR_X, (x))
MUSAIR_FOR_FLOAT(float, j1, MUSAIR_X, (x))
MUSAIR_FOR_FLOAT(float, jn, MUSAIR_NX, (n, x))
MUSAIR_FOR_FLOAT(float, y0, MUSAIR_X, (x))
MUSAIR_FOR_FLOAT(float, y1, MUSAIR_X, (x))
MUSAIR_FOR_FLOAT(float, yn, MUSAIR_NX, (n, x))
MUSAIR_EXTRA1(cyl_bessel_i0, return modified_bessel(0, std::fabs(x)))
MUSAIR_EXTRA1(cyl_bessel_i1, return std::copysign(T(modified_bessel(1, std::fabs(x))), x))

#define MUSAIR_EXTREMUM(name, R, A, B, op, host)                                      \
  MUSAIR_BOTH R name(A a, B b) {                                                      \
    R x = a, y = b;                                                                   \
    return MUSAIR_ON_DEVICE_ELSE(__musair_op<R>("arith." #name op, x, y), host);      \
  }
#define MUSAIR_EXTREMA(R, A, B, op)                           \
  MUSAIR_EXTREMUM(min, R, A, B, op, y < x || x != x ? y : x)  \
  MUSAIR_EXTREMUM(max, R, A, B, op, y > x || x != x ? y : x)
#define MUSAIR_EXTREMA_OF(Narrow, Wide, narrow_op, wide_op)                                     \
  MUSAIR_EXTREMA(Narrow, Narrow, Narrow, narrow_op) MUSAIR_EXTREMA(Wide, Wide, Wide, wide_op)   \
  MUSAIR_EXTREMA(Wide, Narrow, Wide, wide_op) MUSAIR_EXTREMA(Wide, Wide, Narrow, wide_op)
MUSAIR_EXTREMA_OF(int, unsigned, "si", "ui")
MUSAIR_EXTREMA_OF(long, unsigned long, "si", "ui")
MUSAIR_EXTREMA_OF(long long, unsigned long long, "si", "ui")
MUSAIR_EXTREMA_OF(float, double, "numf", "numf")
#define MUSAIR_NAMED_EXTREMA(prefix, T)                                   \
  MUSAIR_YIELDS MUSAIR_BOTH T prefix##min(T a, T b) { return min(a, b); } \
  MUSAIR_YIELDS MUSAIR_BOTH T prefix##max(T a, T b) { return max(a, b); }
MUSAIR_NAMED_EXTREMA(u, unsigned)
MUSAIR_NAMED_EXTREMA(ll, long long)
MUSAIR_NAMED_EXTREMA(ull, unsigned long long)

// The fast forms are as exact as the ordinary ones.
#define MUSAIR_FAST(name) MUSAIR_DEVICE float __##name(float x) { return name(x); }
MUSAIR_FAST(cosf) MUSAIR_FAST(exp10f) MUSAIR_FAST(expf) MUSAIR_FAST(log10f) MUSAIR_FAST(log2f)
MUSAIR_FAST(logf) MUSAIR_FAST(sinf) MUSAIR_FAST(tanf) MUSAIR_FAST(tanhf)
MUSAIR_DEVICE float __powf(float x, float y) { return powf(x, y); }
// It multiplies by a reciprocal, which is 0 where it would be subnormal.
MUSAIR_DEVICE float __fdividef(float x, float y) {
  return x / MUSAIR_SELECT(float, fabsf(y) > 0x1p126f, y * __builtin_inff(), y);
}
MUSAIR_DEVICE void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
MUSAIR_DEVICE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
MUSAIR_DEVICE float __frsqrt_rn(float x) { return rsqrtf(x); }

#define MUSAIR_REINTERPRET(To, name, From) \
  MUSAIR_DEVICE To name(From x) { return __musair_op<To>("arith.bitcast", x); }
MUSAIR_REINTERPRET(int, __float_as_int, float)
MUSAIR_REINTERPRET(unsigned, __float_as_uint, float)
MUSAIR_REINTERPRET(float, __int_as_float, int)
MUSAIR_REINTERPRET(float, __uint_as_float, unsigned)
MUSAIR_REINTERPRET(long long, __double_as_longlong, double)
MUSAIR_REINTERPRET(double, __longlong_as_double, long long)
MUSAIR_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
MUSAIR_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
MUSAIR_DEVICE double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}
