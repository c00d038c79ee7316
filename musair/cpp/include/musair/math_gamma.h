// The gamma functions for device code. Floats are computed as doubles.
#pragma once
#include "math.h"

namespace __musair {
// sin(pi x). At a whole number it is a zero with the sign of x.
MUSAIR_BOTH double sine_of_half_turns(double x) {
  double nearest = __builtin_rint(x), value = __builtin_sin(pi * (x - nearest));
  value = MUSAIR_SELECT(double, nearest == 2 * __builtin_rint(nearest / 2), value, -value);
  return MUSAIR_SELECT(double, x == nearest, 0 * x, value);
}

MUSAIR_DEVICE double polynomial(double, double last) { return last; }
template <class... Rest> MUSAIR_DEVICE double polynomial(double x, double first, Rest... rest) {
  return first + x * polynomial(x, rest...);
}
// log(gamma(2 + z)) for z from -0.75 to 0.5, by Taylor's series. The coefficient of z is 1 less
// Euler's constant, and that of z^k is (-1)^k (zeta(k) - 1) / k.
MUSAIR_DEVICE double log_gamma_near_two(double z) {
  return z * polynomial(z,
      0.42278433509846713, 0.3224670334241132, -0.0673523010531981, 0.020580808427784546,
      -0.007385551028673986, 0.0028905103307415234, -0.001192753911703261, 0.0005096695247430425,
      -0.00022315475845357939, 9.945751278180853e-05, -4.492623673813314e-05, 2.050721277567069e-05,
      -9.439488275268397e-06, 4.374866789907488e-06, -2.039215753801366e-06, 9.55141213040742e-07,
      -4.492469198764566e-07, 2.1207184805554665e-07, -1.0043224823968099e-07, 4.7698101693639804e-08,
      -2.2711094608943164e-08, 1.0838659214896955e-08, -5.183475041970047e-09, 2.4836745438024785e-09,
      -1.1921401405860912e-09, 5.731367241678862e-10, -2.7595228851242334e-10, 1.330476437424449e-10,
      -6.4229645638381e-11, 3.1044247747322276e-11, -1.5021384080754142e-11, 7.275974480239079e-12,
      -3.527742476575915e-12, 1.711991790559618e-12, -8.315385841420285e-13, 4.04220052528944e-13);
}
// The product of the steps between gamma(2 + z) and gamma(n + z). Below 2 it is the divisor.
MUSAIR_DEVICE double gamma_steps(double z, double n) {
  double product = 1;
  for (double k = fmin(n, 2); k < fmax(n, 2); ++k) product *= z + k;
  return product;
}

// Below this, stepping keeps every factorial that a double can hold exact.
constexpr double stirling_from = 24;
// Stirling's series for log(gamma(x)), less its leading terms.
MUSAIR_DEVICE double stirling(double x) {
  return polynomial(1 / (x * x), 1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188) / x;
}
// gamma(x) gamma(-x), which gives gamma of a negative number.
MUSAIR_DEVICE double reflection(double x) { return -pi / (x * sine_of_half_turns(x)); }
}  // namespace __musair

MUSAIR_C1(lgamma,
          if (x == floor_(x) && (x <= 0 || __builtin_isinf(x))) return T(__builtin_inff());
          double y = fabs_(x);
          if (y < stirling_from) {
            // A step down from 2 would cancel too much around the minimum at 1.46.
            double n = x > 1.25 && x < 2 ? 2 : rint_(x), z = x - n;
            double steps = log(fabs(gamma_steps(z, n)));
            return log_gamma_near_two(z) + (n < 2 ? -steps : steps);
          }
          double value = (y - .5) * (log(y) - 1) + ((log(2 * pi) - 1) / 2 + stirling(y));
          return x > 0 ? value : log(fabs(reflection(x))) - value)
MUSAIR_C1(tgamma,
          if (x == 0) return 1 / x;
          if (x != x || (x < 0 && x == floor_(x))) return T(__builtin_nanf(""));
          // From 200 on, the result is an infinity or a zero.
          double y = fmin(fabs_(x), 200);
          if (y < stirling_from) {
            double n = rint_(x), z = x - n;
            double near_two = exp(log_gamma_near_two(z)), steps = gamma_steps(z, n);
            return n < 2 ? near_two / steps : near_two * steps;
          }
          // gamma(y) stays in two factors, since it overflows before gamma(-y) vanishes.
          double root = pow(y, y / 2 - .25), rest = root / exp(y) * (root_two_pi * exp(stirling(y)));
          return x > 0 ? rest * root : reflection(x) / rest / root)
