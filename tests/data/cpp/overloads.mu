// Mixed arguments pick the types that they pick in CUDA, and C's complex arithmetic keeps infinities.
#include <musa_bf16.h>
#include <musa_fp16.h>

#include <cmath>
#include <type_traits>

#include "check.h"

#define GIVES(T, ...) static_assert(std::is_same<decltype(__VA_ARGS__), T>::value, #__VA_ARGS__)

__host__ __device__ void types(float f, double d, int i, unsigned u, long l, short s, __half h) {
  GIVES(unsigned, min(i, u)); GIVES(int, max(s, s)); GIVES(double, max(f, d)); GIVES(float, min(f, f));
  GIVES(unsigned long, max(l, 1ul)); GIVES(long long, min(1ll, 2ll));
  GIVES(float, abs(f)); GIVES(double, abs(d)); GIVES(long, abs(l)); GIVES(int, abs(s));
  GIVES(float, pow(f, f)); GIVES(double, pow(f, i)); GIVES(double, pow(i, i)); GIVES(double, fmax(f, d));
  GIVES(float, sqrt(f)); GIVES(double, sqrt(i)); GIVES(double, copysign(f, d)); GIVES(float, scalbln(f, l));
  GIVES(float, rsqrt(f)); GIVES(double, rsqrt(i)); GIVES(float, exp10(f)); GIVES(double, exp10(i));
  GIVES(float, j0(f)); GIVES(double, j0(i)); GIVES(float, yn(i, f)); GIVES(float, norm(i, &f));
  GIVES(__half, h * h); GIVES(float&, f += h); GIVES(float, max(h, h));
}

// Each part of an operand is one of these.
__host__ __device__ double part(int i) {
  const double parts[] = {1, -2, 0, INFINITY, NAN, 4};
  return parts[i % 6];
}
// What C prescribes of a result: its value, or only that it is infinite or that it is lost.
template <class Z> __host__ __device__ double gist(Z z) {
  if (std::isinf(__real__ z) || std::isinf(__imag__ z)) return 1e9;
  return __real__ z != __real__ z || __imag__ z != __imag__ z ? -1e9 : rint(1e3 * (__real__ z + 7 * __imag__ z));
}
template <class Z, class T> __host__ __device__ double mixed(int i, bool divides) {
  Z a = {T(part(i)), T(part(i / 6))}, b = {T(part(i / 36)), T(part(i / 216))};
  return gist(divides ? a / b : a * b);
}

int main() {
  SAME(double, abs(-0.5 * i) + abs(-0.25f * i) + abs(-(1l << 40) * i) + max(-i, 1u) + min(0.1f, 0.1));
  for (bool divides : {false, true}) {
    auto got = on_device<double>([=] __device__(int i) {
      return mixed<_Complex double, double>(i, divides) + mixed<_Complex float, float>(i, divides);
    }, 1024);
    for (int i = 0; i < 1024; ++i) CHECK(got[i] == 2 * mixed<_Complex double, double>(i, divides));
  }
  auto exact = on_device<double>([] __device__(int i) {
    _Complex double z = {0x3p1000 * i, 0x5p1000}, ratio = z * 3 / z;
    return __real__ ratio + __imag__ ratio;
  });
  for (double each : exact) CHECK(each == 3);
  return failures;
}
