// Mathematics beyond C's: extra functions, fast forms, directed rounding and conversions.
#pragma once
#include "math.h"

#ifdef __MUSA_ARCH__
#define MUSAIR_ON_DEVICE_ELSE(device, host) device
#else
#define MUSAIR_ON_DEVICE_ELSE(device, host) host
#endif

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
MUSAIR_EXTRA1(rcbrt, return 1 / std::cbrt(x))
MUSAIR_EXTRA(MUSAIR_SAME, rhypot, MUSAIR_XY, (x, y), return 1 / std::hypot(x, y))
MUSAIR_EXTRA(MUSAIR_SAME, fdivide, MUSAIR_XY, (x, y), return x / y)
MUSAIR_EXTRA(MUSAIR_SAME, norm3d, MUSAIR_XYZ, (x, y, z), return std::hypot(std::hypot(x, y), z))
MUSAIR_EXTRA(MUSAIR_SAME, rnorm3d, MUSAIR_XYZ, (x, y, z), return 1 / norm3d_(x, y, z))
MUSAIR_EXTRA(MUSAIR_SAME, norm4d, MUSAIR_XYZW, (x, y, z, w), return std::hypot(norm3d_(x, y, z), w))
MUSAIR_EXTRA(MUSAIR_SAME, rnorm4d, MUSAIR_XYZW, (x, y, z, w), return 1 / norm4d_(x, y, z, w))
MUSAIR_EXTRA1(sinpi,
              T whole = std::rint(x), value = std::sin(T(pi) * (x - whole));
              return std::fmod(whole, T(2)) ? 0 - value : value)
MUSAIR_EXTRA1(cospi,
              T whole = std::rint(x), value = std::sin(T(pi) * (T(.5) - std::fabs(x - whole)));
              return std::fmod(whole, T(2)) ? 0 - value : value)
MUSAIR_EXTRA(MUSAIR_VOID, sincospi, MUSAIR_X_SIN_COS, (x, sine, cosine),
             *sine = sinpi_(x), *cosine = cospi_(x))
MUSAIR_EXTRA1(normcdf, return std::erfc(-x * T(M_SQRT1_2)) / 2)
MUSAIR_EXTRA1(erfcx,
              double y = x, r = 1 / (2 * y * y);
              if (y < 25) return std::exp(y * y) * std::erfc(y);
              return (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r * (1 - 9 * r))))) / (y * std::sqrt(pi)))
// Newton's method on log(erfc), which is concave, from a start on the safe side of the root.
MUSAIR_EXTRA1(erfcinv,
              double tail = x > 1 ? 2 - double(x) : x, y = std::sqrt(-std::log(tail));
              for (int step = 0; step < 6 && tail > 0; ++step) {
                double scaled = erfcx_(y);
                y += (std::log(scaled) - y * y - std::log(tail)) * scaled * std::sqrt(pi) / 2;
              }
              return x > 1 ? -y : y)
// One more step, on erf itself, restores the digits that 1 - x loses near 0.
MUSAIR_EXTRA1(erfinv,
              double size = std::fabs(x), y = erfcinv_(1 - size);
              if (size < .5) y -= (std::erf(y) - size) * std::exp(y * y) * std::sqrt(pi) / 2;
              return std::copysign(T(y), x))
MUSAIR_EXTRA1(normcdfinv, return -M_SQRT2 * erfcinv_(2. * x))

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
MUSAIR_DEVICE float __fdividef(float x, float y) { return x / y; }
MUSAIR_DEVICE void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
MUSAIR_DEVICE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
MUSAIR_DEVICE float __frsqrt_rn(float x) { return rsqrtf(x); }
MUSAIR_DEVICE float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
MUSAIR_DEVICE double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

namespace __musair {
enum Rounding { rn, rz, rd, ru };

// Corrects a result that was rounded to nearest, given the sign of (exact - nearest).
template <Rounding mode, class T, class E> MUSAIR_DEVICE T directed(T nearest, E excess) {
  bool down = mode == rd || (mode == rz && nearest > 0), up = mode == ru || (mode == rz && nearest < 0);
  if (mode == rn || !((down && excess < 0) || (up && excess > 0))) return nearest;
  return nextafter_(nearest, T(up ? __builtin_inff() : -__builtin_inff()));
}
template <Rounding mode, class T> MUSAIR_DEVICE T add(T x, T y) {
  T sum = x + y, part = sum - x;
  return directed<mode>(sum, (x - (sum - part)) + (y - part));
}
template <Rounding mode, class T> MUSAIR_DEVICE T divide(T x, T y) {
  return directed<mode>(x / y, fma_(-(x / y), y, x) * copysign_(T(1), y));
}
template <Rounding mode, class T> MUSAIR_DEVICE T whole(T x) {
  return mode == rn ? rint_(x) : mode == rz ? trunc_(x) : mode == rd ? floor_(x) : ceil_(x);
}
// Saturates, and gives 0 for a NaN.
template <class I, Rounding mode, class T> MUSAIR_DEVICE I to_integer(T x) {
  const I lowest = I(-1) < 0 ? I(1ull << (8 * sizeof(I) - 1)) : 0, highest = ~lowest;
  T value = whole<mode>(x);
  I inside = __musair_op<I>("arith.select", value > T(lowest), I(value), lowest);
  inside = __musair_op<I>("arith.select", value >= T(highest), highest, inside);
  return __musair_op<I>("arith.select", x == x, inside, I(0));
}
template <class T, Rounding mode, class I> MUSAIR_DEVICE T from_integer(I x) {
  if (mode == rn) return x;
  const T beyond = power_of_two<T>(8 * sizeof(I) - (I(-1) < 0));
  return directed<mode>(T(x), T(x) >= beyond || x < I(T(x)) ? -1 : x > I(T(x)));
}
}  // namespace __musair

#define MUSAIR_ARITHMETIC(T, p, mode)                                                            \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##p##add_##mode(T x, T y) {                                    \
    return __musair::add<__musair::mode>(x, y);                                                  \
  }                                                                                              \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##p##sub_##mode(T x, T y) {                                    \
    return __musair::add<__musair::mode>(x, -y);                                                 \
  }                                                                                              \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##p##mul_##mode(T x, T y) {                                    \
    return __musair::directed<__musair::mode>(x * y, __musair::fma_(x, y, -(x * y)));            \
  }                                                                                              \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##p##div_##mode(T x, T y) {                                    \
    return __musair::divide<__musair::mode>(x, y);                                               \
  }                                                                                              \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##p##rcp_##mode(T x) {                                         \
    return __musair::divide<__musair::mode>(T(1), x);                                            \
  }                                                                                              \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##p##sqrt_##mode(T x) {                                        \
    T root = __musair::sqrt_(x);                                                                 \
    return __musair::directed<__musair::mode>(root, __musair::fma_(-root, root, x));             \
  }
#define MUSAIR_CONVERSIONS(T, name, I, mode)                                                     \
  MUSAIR_YIELDS MUSAIR_DEVICE I __##T##2##name##_##mode(T x) {                                   \
    return __musair::to_integer<I, __musair::mode>(x);                                           \
  }                                                                                              \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##name##2##T##_##mode(I x) {                                   \
    return __musair::from_integer<T, __musair::mode>(x);                                         \
  }
#define MUSAIR_ROUNDED_TYPE(T, p, mode)                                                          \
  MUSAIR_ARITHMETIC(T, p, mode)                                                                  \
  MUSAIR_CONVERSIONS(T, int, int, mode) MUSAIR_CONVERSIONS(T, uint, unsigned, mode)              \
  MUSAIR_CONVERSIONS(T, ll, long long, mode) MUSAIR_CONVERSIONS(T, ull, unsigned long long, mode)
#define MUSAIR_ROUNDED(mode)                                                                     \
  MUSAIR_ROUNDED_TYPE(float, f, mode) MUSAIR_ROUNDED_TYPE(double, d, mode)                       \
  MUSAIR_YIELDS MUSAIR_DEVICE float __double2float_##mode(double x) {                            \
    return __musair::directed<__musair::mode>(float(x), x - float(x));                           \
  }
MUSAIR_ROUNDED(rn) MUSAIR_ROUNDED(rz) MUSAIR_ROUNDED(rd) MUSAIR_ROUNDED(ru)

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
