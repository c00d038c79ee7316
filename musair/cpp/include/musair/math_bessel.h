// Bessel functions. Floats are computed as doubles.
// In the helpers, `order` is 0 or 1 and x is not negative.
#pragma once
#include "math.h"

namespace __musair {
// From here on the asymptotic series reaches a double's precision, with `hankel_terms` terms.
constexpr double hankel_from = 25;
constexpr int hankel_terms = 20;

// The ratio of term k of the asymptotic series to the one before.
MUSAIR_BOTH double hankel_ratio(int order, int k, double x) {
  return (4 * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
}

// The power series of J if `sign` is -1, and of I if it is 1. That of Y has the same terms, each
// with a weight, of which the first is given. The terms cancel, so the sums are wide.
template <bool is_weighted>
MUSAIR_BOTH Wide bessel_series(int order, double x, double sign, Wide weight = {}) {
  Wide step = exact_product(sign * x / 2, x / 2), term = {order ? x / 2 : 1};
  Wide sum = is_weighted ? term * weight : term;
  for (double k = 1; __builtin_fabs(term.high) > 1e-34; ++k) {
    Wide divisor = {k * (k + order)};
    term = term * step / divisor;
    if (is_weighted) weight = weight + Wide{-k - order / 2.} / divisor;
    sum = sum + (is_weighted ? term * weight : term);
  }
  return sum;
}

// J far out. Y is the same wave a quarter of a turn later. The phase, x less a multiple of pi / 4,
// is never formed, since that would round x.
MUSAIR_DEVICE double bessel_wave(int order, double x, bool is_second_kind) {
  if (__builtin_isinf(x)) return 0;
  double p = 1, q = 0;
  for (int k = hankel_terms; k; --k) {
    double ratio = hankel_ratio(order, k, x), next = 1 - ratio * q;
    q = ratio * p, p = next;
  }
  double cosine = cos(x) + sin(x), sine = sin(x) - cos(x);
  for (int turn = 0; turn < order + is_second_kind; ++turn) {
    double next = -cosine;
    cosine = sine, sine = next;
  }
  return (p * cosine - q * sine) / (sqrt(pi) * sqrt(x));
}

MUSAIR_DEVICE double first_kind(int order, double x) {
  return x < hankel_from ? bessel_series<false>(order, x, -1).high : bessel_wave(order, x, false);
}

// By the series of atanh, on the fraction of x.
MUSAIR_DEVICE Wide wide_log(double x) {
  const Wide log_two = {0.6931471805599453, 2.3190468138462996e-17};
  int exponent;
  double fraction = frexp(x, &exponent);
  Wide power = Wide{fraction - 1} / exact_sum(fraction, 1), square = power * power;
  Wide sum = log_two * Wide{double(exponent)};
  for (double k = .5; fabs(power.high) > 1e-32; ++k) sum = sum + power / Wide{k}, power = power * square;
  return sum;
}

MUSAIR_DEVICE double second_kind(int order, double x) {
  const Wide euler_less_log_two = {-0.11593151565841245, -3.7780767526472776e-19};
  const Wide two_over_pi = {0.6366197723675814, -3.935735335036497e-17};
  if (x <= 0) return x == 0 ? -__builtin_inf() : __builtin_nan("");
  if (!(x < hankel_from)) return bessel_wave(order, x, true);
  if (order && x < 1e-20) return -two_over_pi.high / x;
  Wide weight = wide_log(x) + euler_less_log_two + Wide{-order / 2.};
  return ((bessel_series<true>(order, x, -1, weight) + Wide{-1. * order} / Wide{x}) * two_over_pi).high;
}

MUSAIR_BOTH double modified_bessel(int order, double x) {
  if (x < hankel_from) return bessel_series<false>(order, x, 1).high;
  if (__builtin_isinf(x)) return x;
  double series = 1;
  for (int k = hankel_terms; k; --k) series = 1 - hankel_ratio(order, k, x) * series;
  // In two factors, since exp(x) overflows before the result does.
  double root = __builtin_exp(x / 2);
  return root * series / (root_two_pi * __builtin_sqrt(x)) * root;
}

// J or Y of order n, upwards from orders 0 and 1. For J that is only stable while n <= x.
template <bool is_second_kind> MUSAIR_DEVICE double by_recurrence(int n, double x) {
  double previous = 0, value = 0;
  for (long k = 0; k <= n && __builtin_isfinite(value); ++k) {
    double next = k > 1            ? 2 * (k - 1) / x * value - previous
                  : is_second_kind ? second_kind(k, x)
                                   : first_kind(k, x);
    previous = value, value = next;
  }
  return value;
}

// Past order x, the ratios of neighbouring orders come from a continued fraction, started so far
// above n that its start is forgotten.
MUSAIR_DEVICE double first_kind_of_any_order(int n, double x) {
  // J is below (e x / 2n)^n, which saves the steps for a result that vanishes.
  if (n > 1 && n * (1 + log(x / 2 / n)) < -750) return 0;
  int stable = n > 1 && x < n ? int(x) : n;
  double value = by_recurrence<false>(stable, x), ratio = 0, product = 1;
  if (stable == n) return value;
  for (double k = n + floor(20 + 8 * cbrtf(x)); k > stable; --k) {
    ratio = x / (2 * k - x * ratio);
    if (k <= n) product *= ratio;
  }
  return value * product;
}
}  // namespace __musair

MUSAIR_C1(j0, return first_kind(0, fabs_(x)))
MUSAIR_C1(j1, return first_kind(1, fabs_(x)) * copysign_(T(1), x))
MUSAIR_C1(y0, return second_kind(0, x))
MUSAIR_C1(y1, return second_kind(1, x))
// Unlike C's, CUDA's have no negative orders.
MUSAIR_C(MUSAIR_SAME, jn, MUSAIR_NX, (n, x),
         if (n < 0) return T(__builtin_nanf(""));
         return first_kind_of_any_order(n, fabs_(x)) * (n % 2 ? copysign_(T(1), x) : 1))
MUSAIR_C(MUSAIR_SAME, yn, MUSAIR_NX, (n, x), return n < 0 ? __builtin_nan("") : by_recurrence<true>(n, x))
