// The device's mathematics against the host's C library, which works in long double.
#include <cfenv>
#include <cmath>

#include "check.h"

#define EACH(F)                                                                                    \
  F(acos, x / 9) F(acosh, x * x + 1) F(asin, x / 9) F(asinh, x) F(atan, x) F(atanh, x / 9)         \
  F(cbrt, x) F(ceil, x) F(cos, x) F(cosh, x) F(erf, x) F(erfc, x) F(exp, x) F(exp2, x)             \
  F(exp10, x) F(expm1, x) F(fabs, x) F(floor, x) F(log, x) F(log10, x) F(log1p, x) F(log2, x)      \
  F(logb, x) F(ilogb, x) F(round, 2 * x) F(rint, 2 * x) F(lround, 2 * x) F(llrint, x) F(sin, x)    \
  F(sinh, x) F(sqrt, x) F(tan, x) F(tanh, x) F(trunc, x) F(lgamma, 3 * x) F(tgamma, 3 * x)         \
  F(j0, x) F(j1, 8 * x) F(atan2, x, y) F(copysign, y, x) F(fdim, x, y) F(fmax, x, y)               \
  F(fmin, x, y) F(fmod, x, y) F(hypot, x, y) F(pow, y, x) F(remainder, x, y) F(fma, x, y, y)       \
  F(ldexp, x, 4 * i - 60) F(jn, 3, x)
#define EXTRAS(F)                                                                                  \
  F(rsqrtf(y), 1 / sqrtl(y)) F(rcbrt(y), 1 / cbrtl(y)) F(sinpif(x), sinl(M_PIl * x))               \
  F(cospi(x), cosl(M_PIl * x)) F(erfinv(erf(x / 4.)), x / 4) F(erfcinv(erfc(y * 4.)), y * 4)       \
  F(normcdfinv(normcdf(x / 2.)), x / 2) F(erfcx(9. * y), expl(81.L * y * y) * erfcl(9.L * y))      \
  F(norm3df(x, y, 2), sqrtl(x * x + y * y + 4)) F(__expf(x), expl(x)) F(__fdividef(x, y), x / y)   \
  F(std::pow(y, 3), y * y * y) F(std::sqrt(i), sqrtl(i)) F(std::abs(x), fabsl(x))                  \
  F(std::tan(x), tanl(x)) F(std::hypot(x, y), hypotl(x, y)) F(std::lround(x), lroundl(x))          \
  F(isnan(log(x)) + 2 * isinf(1 / (x - x)) + 4 * signbit(x), 5 * (x < 0) + 2)                      \
  F(std::frexp(x, &e) + e, frexpl(x, &e) + e) F(modff(x, &w) * w, fmodl(x, 1) * truncl(x))         \
  F(max(x, 1.0) + min(i, 5u), fmaxl(x, 1) + (i < 5 ? i : 5)) F(__saturatef(x), fminl(fmaxl(x, 0), 1))

#define INPUTS(T) T x = (i - 15.5) / 2, y = (i + 1) / 8.; [[maybe_unused]] int e; [[maybe_unused]] float w
#define AS_FLOAT(name, ...) *out++ = name##f(__VA_ARGS__);
#define AS_DOUBLE(name, ...) *out++ = name(__VA_ARGS__);
#define AS_LONG(name, ...) compare(#name, name##l(__VA_ARGS__));
#define DEVICE_SIDE(device, host) *out++ = device;
#define HOST_SIDE(device, host) compare(#device, host);
constexpr int ROW = 160;

__global__ void evaluate(double* out) {
  int i = threadIdx.x;
  out += i * ROW;
  { INPUTS(float); EACH(AS_FLOAT) EXTRAS(DEVICE_SIDE) }
  { INPUTS(double); EACH(AS_DOUBLE) }
}

template <class F> auto rounded(int mode, F f) {
  fesetround(mode);
  volatile auto result = f();
  fesetround(FE_TONEAREST);
  return +result;
}
#define ROUNDED(suffix, mode)                                                                       \
  EXPECT(double, 0. + __fadd_##suffix(i - 9, 1e-20f) + __fmul_##suffix(i - 9, 0.1f) +               \
         __fdiv_##suffix(i - 9, 7) + __fsqrt_##suffix(i) + __int2float_##suffix(i * 67108865),      \
         0. + rounded(mode, [&] { volatile float a = i - 9; return a + 1e-20f; }) +                 \
         rounded(mode, [&] { volatile float a = i - 9; return a * 0.1f; }) +                        \
         rounded(mode, [&] { volatile float a = i - 9; return a / 7; }) +                           \
         rounded(mode, [&] { return sqrtf(i); }) + rounded(mode, [&] { return float(i * 67108865); }));

int main() {
  double* got;
  musaMallocManaged(&got, 32 * ROW * sizeof(double));
  evaluate<<<1, 32>>>(got);
  musaDeviceSynchronize();
  for (int i = 0; i < 32; ++i) {
    double *at = got + i * ROW, tolerance = 2e-6;
    auto compare = [&](const char* name, long double want) {
      double value = *at++;
      if (value == want || (value != value && want != want)) return;
      if (fabsl(value - want) <= tolerance * (fabsl(want) + 0.1)) return;
      printf("%s, i = %d: %.17g, not %.17Lg\n", name, i, value, want), ++failures;
    };
    { INPUTS(float); EACH(AS_LONG) EXTRAS(HOST_SIDE) }
    tolerance = 2e-13;
    { INPUTS(double); EACH(AS_LONG) }
  }
  ROUNDED(rz, FE_TOWARDZERO) ROUNDED(rd, FE_DOWNWARD) ROUNDED(ru, FE_UPWARD)
  SAME(float, nextafterf(i - 3, 1));
  EXPECT(int, __float2int_rn((i - 16) * 2e8f), fmax(fmin((i - 16) * 2e8f, 2147483647.), -2147483648.));
  EXPECT(int, __ffs(i) + 64 * __clz(i) + 4096 * __popc(__brev(i) >> 29),
         __builtin_ffs(i) + 64 * (i ? __builtin_clz(i) : 32) + 4096 * __builtin_popcount(i & 7));
  EXPECT(long, __mul64hi(-0x123456789abcdefll * i, 0x7edcba987654321ll),
         __int128(-0x123456789abcdefll * i) * 0x7edcba987654321ll >> 64);
  EXPECT(unsigned, __byte_perm(0x03020100, 0x07060504, 0x7310 + i % 8), 0x07030100 + i % 8);
  EXPECT(int, __dp4a(0x01ff0203, i * 0x01010101, 5), 5 + 5 * i);
  EXPECT(unsigned, __vaddus4(0xf0f00000, i * 0x01000001), (i > 15 ? 0xffu : 0xf0u + i) << 24 | 0xf00000 | i);
  return failures;
}
