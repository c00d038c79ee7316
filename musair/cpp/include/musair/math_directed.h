// Arithmetic and conversions in each rounding mode, such as __fadd_rz and __ll2float_ru.
// Each rounds to nearest, finds on which side the exact result lies, and steps there if it must.
#pragma once
#include "math.h"

namespace __musair {
// `excess` has the sign of (exact - nearest). It is 0 or a NaN if there is nothing to correct.
// A float's neighbours have the neighbouring bits, which holds for zero and infinity too.
template <Rounding mode, class T, class E> MUSAIR_DEVICE T directed(T nearest, E excess) {
  if (mode == rn) return nearest;
  auto bits = bit_cast<typename Format<T>::Bits>(nearest);
  E outward_excess = MUSAIR_SELECT(E, bits < 0, -excess, excess);
  bool rounds_outwards = mode == rd ? bits < 0 : mode == ru ? bits >= 0 : false;
  int step = MUSAIR_SELECT(int, rounds_outwards, outward_excess > 0, -(outward_excess < 0));
  return bit_cast<T>(bits + step);
}

// Has the sign of (x y - z), for a z that is close to the product.
MUSAIR_DEVICE double product_excess(float x, float y, float z) { return double(x) * y - z; }
MUSAIR_DEVICE double product_excess(double x, double y, double z) {
  // The difference must not underflow. The smaller factor has room for the scale twice over.
  double scale = MUSAIR_SELECT(double, fabs(z) < 0x1p-900, 0x1p550, 1);
  bool is_x_smaller = fabs(x) < fabs(y);
  double smaller = MUSAIR_SELECT(double, is_x_smaller, x, y);
  double larger = MUSAIR_SELECT(double, is_x_smaller, y, x);
  return fma(smaller * scale * scale, larger, -z * scale * scale);
}

// Has the sign of (x y + z - nearest).
MUSAIR_DEVICE double fused_excess(float x, float y, float z, float nearest) {
  Wide sum = exact_sum(double(x) * y, z);
  return (sum.high - nearest) + sum.low;
}
MUSAIR_DEVICE double fused_excess(double x, double y, double z, double nearest) {
  if (!(__builtin_isfinite(x) && __builtin_isfinite(y) && __builtin_isfinite(z))) return 0;
  int x_exponent, y_exponent, z_exponent;
  x = frexp(x, &x_exponent), y = frexp(y, &y_exponent);
  if (nearest == z) return x * y;
  // Scaled so that the product is near 1. Of a z far below its last bit, only the sign counts.
  int exponent = x_exponent + y_exponent;
  z = frexp(z, &z_exponent);
  z = ldexp(z, clamp(z_exponent - exponent, -200, 200));
  double scaled = fma(x, y, z), gap = scaled - ldexp(nearest, -exponent);
  if (gap != 0) return gap;
  // Boldo and Muller's exact error of a fused multiply-add.
  Wide product = exact_product(x, y), tail = exact_sum(z, product.low);
  Wide head = exact_sum(product.high, tail.high);
  return ((head.high - scaled) + head.low) + tail.low;
}

// Downwards, terms that cancel give -0, and so the sum is formed with its signs turned.
template <Rounding mode, class T> MUSAIR_DEVICE T add(T x, T y) {
  T sum = mode == rd ? -(-x - y) : x + y;
  if (mode == rn) return sum;
  return directed<mode>(sum, fabs_(x) > fabs_(y) ? y - (sum - x) : x - (sum - y));
}
template <Rounding mode, class T> MUSAIR_DEVICE T multiply_add(T x, T y, T z) {
  T sum = mode == rd ? -fma_(-x, y, -z) : fma_(x, y, z);
  return mode == rn ? sum : directed<mode>(sum, fused_excess(x, y, z, sum));
}
template <Rounding mode, class T> MUSAIR_DEVICE T multiply(T x, T y) {
  T product = x * y;
  return mode == rn ? product : directed<mode>(product, product_excess(x, y, product));
}
template <Rounding mode, class T> MUSAIR_DEVICE T divide(T x, T y) {
  T quotient = x / y;
  if (mode == rn) return quotient;
  return directed<mode>(quotient, product_excess(quotient, y, x) * -copysign_(T(1), y));
}
template <Rounding mode, class T> MUSAIR_DEVICE T square_root(T x) {
  T root = sqrt_(x);
  return mode == rn ? root : directed<mode>(root, -product_excess(root, root, x));
}
template <class T, Rounding mode, class I> MUSAIR_DEVICE T from_integer(I x) {
  if (mode == rn) return x;
  const T beyond = power_of_two<T>(8 * sizeof(I) - (I(-1) < 0));
  return directed<mode>(T(x), T(x) >= beyond || x < I(T(x)) ? -1 : x > I(T(x)));
}
}  // namespace __musair

#define MUSAIR_IN_MODE(R, name, parameters, ...) \
  MUSAIR_YIELDS MUSAIR_DEVICE R name parameters { return __musair::__VA_ARGS__; }
#define MUSAIR_CONVERSIONS(T, name, I, mode)                                                     \
  MUSAIR_IN_MODE(I, __##T##2##name##_##mode, (T x), to_integer<I, __musair::mode>(x))            \
  MUSAIR_IN_MODE(T, __##name##2##T##_##mode, (I x), from_integer<T, __musair::mode>(x))
#define MUSAIR_ROUNDED_TYPE(T, p, fused, mode)                                                   \
  MUSAIR_IN_MODE(T, __##p##add_##mode, (T x, T y), add<__musair::mode>(x, y))                    \
  MUSAIR_IN_MODE(T, __##p##sub_##mode, (T x, T y), add<__musair::mode>(x, -y))                   \
  MUSAIR_IN_MODE(T, __##p##mul_##mode, (T x, T y), multiply<__musair::mode>(x, y))               \
  MUSAIR_IN_MODE(T, __##p##div_##mode, (T x, T y), divide<__musair::mode>(x, y))                 \
  MUSAIR_IN_MODE(T, __##p##rcp_##mode, (T x), divide<__musair::mode>(T(1), x))                   \
  MUSAIR_IN_MODE(T, __##p##sqrt_##mode, (T x), square_root<__musair::mode>(x))                   \
  MUSAIR_IN_MODE(T, __##fused##_##mode, (T x, T y, T z), multiply_add<__musair::mode>(x, y, z))  \
  MUSAIR_CONVERSIONS(T, int, int, mode) MUSAIR_CONVERSIONS(T, uint, unsigned, mode)              \
  MUSAIR_CONVERSIONS(T, ll, long long, mode) MUSAIR_CONVERSIONS(T, ull, unsigned long long, mode)
#define MUSAIR_ROUNDED(mode)                                                                     \
  MUSAIR_ROUNDED_TYPE(float, f, fmaf, mode) MUSAIR_ROUNDED_TYPE(double, d, fma, mode)            \
  MUSAIR_IN_MODE(float, __double2float_##mode, (double x),                                          \
                 directed<__musair::mode>(float(x), x - float(x)))
MUSAIR_ROUNDED(rn) MUSAIR_ROUNDED(rz) MUSAIR_ROUNDED(rd) MUSAIR_ROUNDED(ru)
