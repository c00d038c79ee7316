// Numbers of about 106 bits, each the sum of two doubles, for the steps that a double cannot hold.
// They are only right while nothing overflows or underflows.
#pragma once
#include "qualifiers.h"

namespace __musair {
struct Wide {
  double high, low;
};

MUSAIR_BOTH Wide exact_sum(double x, double y) {
  double sum = x + y, part = sum - x;
  return {sum, (x - (sum - part)) + (y - part)};
}
MUSAIR_BOTH Wide exact_product(double x, double y) {
  double product = x * y;
  return {product, __builtin_fma(x, y, -product)};
}

MUSAIR_BOTH Wide operator+(Wide x, Wide y) {
  Wide sum = exact_sum(x.high, y.high);
  return exact_sum(sum.high, sum.low + (x.low + y.low));
}
MUSAIR_BOTH Wide operator*(Wide x, Wide y) {
  Wide product = exact_product(x.high, y.high);
  return exact_sum(product.high, product.low + (x.high * y.low + x.low * y.high));
}
MUSAIR_BOTH Wide operator/(Wide x, Wide y) {
  double quotient = x.high / y.high, rest = __builtin_fma(-quotient, y.high, x.high);
  return exact_sum(quotient, (rest + (x.low - quotient * y.low)) / y.high);
}
}  // namespace __musair
