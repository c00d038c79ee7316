// Conversions to and from floats of 16 bits or fewer: an op on the device, arithmetic on the host.
#pragma once
#include <math.h>

#include "../musa_runtime.h"

namespace __musair {
enum SmallRounding { small_rn, small_rz, small_rd, small_ru };

// A format with no infinity has one NaN, whose bits are all set.
template <int exponent_bits, int fraction_bits, bool has_infinity = true> struct SmallFormat {
  enum : unsigned {
    sign = 1 << (exponent_bits + fraction_bits),
    nan = sign - 1,
    beyond = has_infinity ? sign - (1 << fraction_bits) : nan
  };
  enum { lowest_exponent = 2 - (1 << (exponent_bits - 1)) };

  static inline unsigned encode(double x, SmallRounding mode = small_rn) {
    if (x != x) return nan;
    unsigned negative = signbit(x) ? unsigned(sign) : 0;
    if (isinf(x)) return negative | beyond;
    int exponent = x == 0 || ilogb(x) < lowest_exponent ? int(lowest_exponent) : ilogb(x);
    bool outwards = mode == (negative ? small_rd : small_ru);
    double steps = ldexp(fabs(x), fraction_bits - exponent);
    steps = mode == small_rn ? nearbyint(steps) : outwards ? ceil(steps) : floor(steps);
    unsigned bits = ((exponent - lowest_exponent) << fraction_bits) + unsigned(steps);
    return negative | (bits < beyond ? bits : mode == small_rn || outwards ? beyond : beyond - 1);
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

#ifndef MUSAIR_ON_DEVICE_ELSE
#define MUSAIR_ON_DEVICE_ELSE(device, host) host
#endif
#define MUSAIR_JOIN_(a, b, c, d, e) a##b##c##d##e
#define MUSAIR_JOIN(...) MUSAIR_JOIN_(__VA_ARGS__)
