// What clang calls for `_Complex` and std::complex in device code. As C asks, a number with an
// infinite part counts as infinite, whatever its other part is.
#pragma once
#include "math.h"

namespace __musair {
template <class T> struct Complex {
  T x, y;

  MUSAIR_DEVICE bool is_infinite() const { return __builtin_isinf(x) || __builtin_isinf(y); }
  MUSAIR_DEVICE bool is_finite() const { return __builtin_isfinite(x) && __builtin_isfinite(y); }
  MUSAIR_DEVICE bool is_lost() const { return x != x && y != y; }
  // A finite number that points the same way.
  MUSAIR_DEVICE Complex direction() const {
    if (!is_infinite()) return {x == x ? x : 0, y == y ? y : 0};
    return {copysign_(T(__builtin_isinf(x) != 0), x), copysign_(T(__builtin_isinf(y) != 0), y)};
  }
  MUSAIR_DEVICE int exponent() const {
    int found;
    frexp_(fmax_(fabs_(x), fabs_(y)), &found);
    return found;
  }
  MUSAIR_DEVICE Complex shifted(int by) const { return {ldexp_(x, by), ldexp_(y, by)}; }
  MUSAIR_DEVICE Complex conjugate() const { return {x, -y}; }
  MUSAIR_DEVICE Complex operator*(T factor) const { return {x * factor, y * factor}; }
  MUSAIR_DEVICE Complex operator*(Complex z) const { return {x * z.x - y * z.y, x * z.y + y * z.x}; }
};

template <class T> MUSAIR_DEVICE Complex<T> complex_product(Complex<T> a, Complex<T> b) {
  Complex<T> product = a * b;
  if (!product.is_lost() || !(a.is_infinite() || b.is_infinite())) return product;
  return a.direction() * b.direction() * T(__builtin_inff());
}

// Scaled by powers of two, so that no square overflows or vanishes, and exact quotients stay so.
template <class T> MUSAIR_DEVICE Complex<T> complex_quotient(Complex<T> a, Complex<T> b) {
  if (b.x == 0 && b.y == 0) return a * (1 / b.x);
  if (a.is_infinite() && b.is_finite()) return a.direction() * b.conjugate() * T(__builtin_inff());
  if (b.is_infinite() && a.is_finite()) return a * T(.5) * b.direction().conjugate() * T(0);
  int above = a.exponent(), below = b.exponent();
  Complex<T> divisor = b.shifted(-below), product = a.shifted(-above) * divisor.conjugate();
  T norm = divisor.x * divisor.x + divisor.y * divisor.y;
  return Complex<T>{product.x / norm, product.y / norm}.shifted(above - below);
}
}  // namespace __musair

#define MUSAIR_COMPLEX_OPERATION(T, name, function)                  \
  extern "C" MUSAIR_DEVICE _Complex T name(T a, T b, T c, T d) {     \
    __musair::Complex<T> z = __musair::function<T>({a, b}, {c, d});  \
    return {z.x, z.y};                                               \
  }
MUSAIR_COMPLEX_OPERATION(float, __mulsc3, complex_product)
MUSAIR_COMPLEX_OPERATION(double, __muldc3, complex_product)
MUSAIR_COMPLEX_OPERATION(float, __divsc3, complex_quotient)
MUSAIR_COMPLEX_OPERATION(double, __divdc3, complex_quotient)
extern "C" MUSAIR_DEVICE float cabsf(_Complex float z) { return hypotf(__real__ z, __imag__ z); }
extern "C" MUSAIR_DEVICE double cabs(_Complex double z) { return hypot(__real__ z, __imag__ z); }
