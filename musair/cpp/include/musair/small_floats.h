// Conversions to and from floats of 16 bits or fewer: an op on the device, arithmetic on the host.
#pragma once
#include <math.h>

#include <type_traits>

#include "../musa_runtime.h"
#include "math_rounding.h"
#include "math_wide.h"

namespace __musair {
// clang asks this hundreds of times for each operator on a half, so it is a plain look-up.
template <class _I> struct BelowInt {};
template <> struct BelowInt<char> : std::true_type {};
template <> struct BelowInt<signed char> : std::true_type {};
template <> struct BelowInt<unsigned char> : std::true_type {};
template <> struct BelowInt<short> : std::true_type {};
template <> struct BelowInt<unsigned short> : std::true_type {};

// The next two stand in for a number that a double cannot hold. They keep its leading bits, and
// set the last of them if any other was set, so that rounding to a small float is still right.
template <class _I> MUSAIR_BOTH double sticky_integer(_I x) {
  if (sizeof(_I) < 8) return x;
  auto kept = (x | ((x & 2047) + 2047)) & ~2047;
  return MUSAIR_SELECT(double, __builtin_fabs(x) < 0x1p53, x, kept);
}
inline double sticky_sum(double x, double y) {
  Wide sum = exact_sum(x, y);
  int exponent;
  bool is_odd = fmod(ldexp(frexp(sum.high, &exponent), 53), 2) != 0;
  if (sum.low == 0 || is_odd || !isfinite(sum.high)) return sum.high;
  return nextafter(sum.high, sum.low * INFINITY);
}

// Unlike a host's fmaxf and fminf, these always put +0 above -0 and ignore every NaN.
MUSAIR_BOTH float larger(float x, float y) {
  return MUSAIR_ON_DEVICE_ELSE(fmaxf(x, y), x != x || y > x || (y == x && signbit(x)) ? y : x);
}
MUSAIR_BOTH float smaller(float x, float y) {
  return MUSAIR_ON_DEVICE_ELSE(fminf(x, y), -larger(-x, -y));
}

// A format with no infinity has one NaN, whose bits are all set.
template <int exponent_bits, int fraction_bits, bool has_infinity = true> struct SmallFormat {
  enum : unsigned {
    sign = 1 << (exponent_bits + fraction_bits),
    nan = sign - 1,
    beyond = has_infinity ? sign - (1 << fraction_bits) : nan
  };
  enum { lowest_exponent = 2 - (1 << (exponent_bits - 1)) };

  // A float or a double that rounds as the integer does. A float will do if it holds every
  // integer in the range of this format, or in that of `_I`.
  template <class _I>
  using Carrier = typename std::conditional<(exponent_bits <= 5 || sizeof(_I) <= 2), float, double>::type;
  template <class _I> static MUSAIR_BOTH Carrier<_I> carried(_I x) {
    return sizeof(Carrier<_I>) == 4 ? Carrier<_I>(x) : Carrier<_I>(sticky_integer(+x));
  }

  static inline unsigned encode(double x, Rounding mode = rn) {
    if (x != x) return nan;
    unsigned negative = signbit(x) ? unsigned(sign) : 0;
    if (isinf(x)) return negative | beyond;
    int exponent = x == 0 || ilogb(x) < lowest_exponent ? int(lowest_exponent) : ilogb(x);
    bool outwards = mode == (negative ? rd : ru);
    double steps = ldexp(fabs(x), fraction_bits - exponent);
    steps = mode == rn ? steps - remainder(steps, 1.) : outwards ? ceil(steps) : floor(steps);
    unsigned bits = ((exponent - lowest_exponent) << fraction_bits) + unsigned(steps);
    return negative | (bits < beyond ? bits : mode == rn || outwards ? beyond : beyond - 1);
  }

  static inline float decode(unsigned bits) {
    unsigned size = bits & nan, field = size >> fraction_bits, below = field ? field - 1 : 0;
    float value = size < beyond ? ldexpf(size - (below << fraction_bits),
                                         int(below) + lowest_exponent - fraction_bits)
                  : has_infinity && size == beyond ? INFINITY
                                                   : NAN;
    return bits & sign ? -value : value;
  }
};
typedef SmallFormat<5, 10> F16;
typedef SmallFormat<8, 7> BF16;
typedef SmallFormat<4, 3, false> E4M3;
typedef SmallFormat<5, 2> E5M2;
}  // namespace __musair

#define MUSAIR_JOIN_(a, b, c, d, e) a##b##c##d##e
#define MUSAIR_JOIN(...) MUSAIR_JOIN_(__VA_ARGS__)
