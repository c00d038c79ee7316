// Bit counts, shifts and wide arithmetic.
#pragma once
#include "math_extensions.h"
#include "packed_intrinsics.h"

MUSAIR_DEVICE int __popc(unsigned x) { return __musair_op<int>("math.ctpop", x); }
MUSAIR_DEVICE int __popcll(unsigned long long x) { return __musair_op<long>("math.ctpop", x); }
MUSAIR_DEVICE int __clz(int x) { return __musair_op<int>("math.ctlz", x); }
MUSAIR_DEVICE int __clzll(long long x) { return __musair_op<long>("math.ctlz", x); }
MUSAIR_DEVICE int __ffs(int x) { return 32 - __clz(x & -unsigned(x)); }
MUSAIR_DEVICE int __ffsll(long long x) { return 64 - __clzll(x & -(unsigned long long)x); }
MUSAIR_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
MUSAIR_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
// The place of the set bit that is number `offset` from bit `base`, counting down if it is negative.
// An offset of 0 asks for bit `base` itself. All ones if there is none.
MUSAIR_YIELDS MUSAIR_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : ~0u;
  for (int step = offset > 0 ? 1 : -1; base < 32; base += step)
    if ((mask >> base & 1) && (offset -= step) == 0) return base;
  return ~0u;
}

MUSAIR_DEVICE int __mul24(int x, int y) { return unsigned(int(x * 256u) >> 8) * (int(y * 256u) >> 8); }
MUSAIR_DEVICE unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
MUSAIR_DEVICE int __mulhi(int x, int y) { return (long long)x * y >> 32; }
MUSAIR_DEVICE unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
MUSAIR_DEVICE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  unsigned long long x0 = unsigned(x), x1 = x >> 32, y0 = unsigned(y), y1 = y >> 32;
  unsigned long long middle = x1 * y0 + (x0 * y0 >> 32);
  return x1 * y1 + (middle >> 32) + ((x0 * y1 + unsigned(middle)) >> 32);
}
MUSAIR_DEVICE long long __mul64hi(long long x, long long y) {
  return __umul64hi(x, y) - (x >> 63 & y) - (y >> 63 & x);
}
MUSAIR_DEVICE int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
MUSAIR_DEVICE int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
MUSAIR_DEVICE unsigned __uhadd(unsigned x, unsigned y) { return ((long long)x + y) >> 1; }
MUSAIR_DEVICE unsigned __urhadd(unsigned x, unsigned y) { return ((long long)x + y + 1) >> 1; }
MUSAIR_DEVICE unsigned __sad(int x, int y, unsigned z) { return z + max(x, y) - min(x, y); }
MUSAIR_DEVICE unsigned __usad(unsigned x, unsigned y, unsigned z) { return z + max(x, y) - min(x, y); }

namespace __musair {
MUSAIR_DEVICE unsigned long long joined(unsigned low, unsigned high) {
  return (unsigned long long)high << 32 | low;
}
}  // namespace __musair
MUSAIR_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __musair::joined(low, high) << (shift & 31) >> 32;
}
MUSAIR_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return __musair::joined(low, high) << min(shift, 32u) >> 32;
}
MUSAIR_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __musair::joined(low, high) >> (shift & 31);
}
MUSAIR_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return __musair::joined(low, high) >> min(shift, 32u);
}
MUSAIR_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i)
    result |= (__musair::joined(low, high) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
