// Arithmetic on the 2 or 4 integers that are packed in a word.
#pragma once
#include "../vector_types.h"
#include "math_extensions.h"

// The sums are unsigned, so that they wrap.
#define MUSAIR_DOT_OF_TWO(T, Shorts, Bytes, half, first, second)                           \
  MUSAIR_YIELDS MUSAIR_DEVICE T __dp2a_##half(Shorts a, Bytes b, T sum) {                  \
    return unsigned(sum) + a.x * b.first + a.y * b.second;                                 \
  }                                                                                        \
  MUSAIR_YIELDS MUSAIR_DEVICE T __dp2a_##half(T a, T b, T sum) {                           \
    return __dp2a_##half(make_##Shorts(a, a >> 16), MUSAIR_BYTES_OF(Bytes, b), sum);       \
  }
#define MUSAIR_BYTES_OF(Bytes, word) make_##Bytes(word, word >> 8, word >> 16, word >> 24)
#define MUSAIR_DOT(T, Shorts, Bytes)                                                       \
  MUSAIR_YIELDS MUSAIR_DEVICE T __dp4a(Bytes a, Bytes b, T sum) {                          \
    return unsigned(sum) + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                  \
  }                                                                                        \
  MUSAIR_YIELDS MUSAIR_DEVICE T __dp4a(T a, T b, T sum) {                                  \
    return __dp4a(MUSAIR_BYTES_OF(Bytes, a), MUSAIR_BYTES_OF(Bytes, b), sum);              \
  }                                                                                        \
  MUSAIR_DOT_OF_TWO(T, Shorts, Bytes, lo, x, y) MUSAIR_DOT_OF_TWO(T, Shorts, Bytes, hi, z, w)
MUSAIR_DOT(int, short2, char4)
MUSAIR_DOT(unsigned, ushort2, uchar4)

namespace __musair {
template <class Part> MUSAIR_BOTH Part saturated(int x) {
  const int bits = 8 * sizeof(Part), low = Part(-1) < 0 ? -(1 << (bits - 1)) : 0;
  return min(max(x, low), low + (1 << bits) - 1);
}
}  // namespace __musair

// An expression in x and y, which are the parts of a and b at one place.
#define MUSAIR_PARTS(name, T, parameters, second, expression)                              \
  MUSAIR_YIELDS MUSAIR_BOTH unsigned name parameters {                                     \
    typedef T Part;                                                                        \
    unsigned result = 0, mask = ~0u >> (32 - 8 * sizeof(T));                               \
    for (int at = 0; at < 32; at += 8 * sizeof(T)) {                                       \
      [[maybe_unused]] int x = Part(a >> at), y = Part(second >> at);                      \
      result |= ((expression) & mask) << at;                                               \
    }                                                                                      \
    return result;                                                                         \
  }
#define MUSAIR_PACKED_UNARY(name, expression)                                              \
  MUSAIR_PARTS(__v##name##2, short, (unsigned a), 0, expression)                           \
  MUSAIR_PARTS(__v##name##4, signed char, (unsigned a), 0, expression)
#define MUSAIR_PACKED(name, sign, expression)                                              \
  MUSAIR_PARTS(__v##name##2, sign short, (unsigned a, unsigned b), b, expression)          \
  MUSAIR_PARTS(__v##name##4, sign char, (unsigned a, unsigned b), b, expression)
#define MUSAIR_PACKED_BOTH(name, suffix, expression) \
  MUSAIR_PACKED(name##s##suffix, signed, expression) MUSAIR_PACKED(name##u##suffix, unsigned, expression)
MUSAIR_PACKED_UNARY(abs, max(x, -x))
MUSAIR_PACKED_UNARY(absss, __musair::saturated<Part>(max(x, -x)))
MUSAIR_PACKED_UNARY(neg, -x)
MUSAIR_PACKED_UNARY(negss, __musair::saturated<Part>(-x))
MUSAIR_PACKED(add, signed, x + y)
MUSAIR_PACKED(sub, signed, x - y)
MUSAIR_PACKED(haddu, unsigned, (x + y) >> 1)
MUSAIR_PACKED_BOTH(add, s, __musair::saturated<Part>(x + y))
MUSAIR_PACKED_BOTH(sub, s, __musair::saturated<Part>(x - y))
MUSAIR_PACKED_BOTH(avg, , (x + y + (x + y >= 0)) >> 1)
MUSAIR_PACKED_BOTH(min, , min(x, y))
MUSAIR_PACKED_BOTH(max, , max(x, y))
MUSAIR_PACKED_BOTH(absdiff, , max(x - y, y - x))

// Where the comparison holds, a part is all ones for __vcmp and 1 for __vset.
#define MUSAIR_PACKED_TEST(name, sign, test) \
  MUSAIR_PACKED(cmp##name, sign, -(x test y)) MUSAIR_PACKED(set##name, sign, x test y)
#define MUSAIR_PACKED_ORDER(name, test) \
  MUSAIR_PACKED_TEST(name##s, signed, test) MUSAIR_PACKED_TEST(name##u, unsigned, test)
MUSAIR_PACKED_TEST(eq, signed, ==) MUSAIR_PACKED_TEST(ne, signed, !=)
MUSAIR_PACKED_ORDER(lt, <) MUSAIR_PACKED_ORDER(le, <=)
MUSAIR_PACKED_ORDER(gt, >) MUSAIR_PACKED_ORDER(ge, >=)

#define MUSAIR_SUM_OF_DIFFERENCES(sign)                                                    \
  MUSAIR_YIELDS MUSAIR_DEVICE unsigned __vsad##sign##2(unsigned a, unsigned b) {           \
    return __dp2a_lo(__vabsdiff##sign##2(a, b), 0x0101u, 0u);                              \
  }                                                                                        \
  MUSAIR_YIELDS MUSAIR_DEVICE unsigned __vsad##sign##4(unsigned a, unsigned b) {           \
    return __dp4a(__vabsdiff##sign##4(a, b), 0x01010101u, 0u);                             \
  }
MUSAIR_SUM_OF_DIFFERENCES(s)
MUSAIR_SUM_OF_DIFFERENCES(u)

// The fused extrema of dynamic programming, for whole words and for pairs.
#define MUSAIR_FUSED(name, kind, T, extremum, sum)                                                  \
  MUSAIR_YIELDS MUSAIR_BOTH T __vi##name##3_##kind(T a, T b, T c) { return extremum(extremum(a, b), c); } \
  MUSAIR_YIELDS MUSAIR_BOTH T __viadd##name##_##kind(T a, T b, T c) { return extremum(T(sum), c); }
#define MUSAIR_FUSED_RELU(name, kind, T, extremum, larger)                                          \
  MUSAIR_YIELDS MUSAIR_BOTH T __vi##name##_##kind##_relu(T a, T b) { return larger(extremum(a, b), 0); } \
  MUSAIR_YIELDS MUSAIR_BOTH T __vi##name##3_##kind##_relu(T a, T b, T c) {                          \
    return larger(__vi##name##3_##kind(a, b, c), 0);                                                \
  }                                                                                                 \
  MUSAIR_YIELDS MUSAIR_BOTH T __viadd##name##_##kind##_relu(T a, T b, T c) {                        \
    return larger(__viadd##name##_##kind(a, b, c), 0);                                              \
  }
#define MUSAIR_FUSED_SIGN(name, sign, T)                                                            \
  MUSAIR_FUSED(name, sign##32, T, name, unsigned(a) + b)                                            \
  MUSAIR_FUSED(name, sign##16x2, unsigned, __v##name##sign##2, __vadd2(a, b))                       \
  MUSAIR_YIELDS MUSAIR_BOTH T __vib##name##_##sign##32(T a, T b, bool* is_first) {                  \
    return *is_first = name(a, b) == a, name(a, b);                                                 \
  }                                                                                                 \
  MUSAIR_YIELDS MUSAIR_BOTH unsigned __vib##name##_##sign##16x2(unsigned a, unsigned b,             \
                                                              bool* high, bool* low) {              \
    unsigned result = __v##name##sign##2(a, b);                                                     \
    *high = (result ^ a) >> 16 == 0, *low = (result ^ a) << 16 == 0;                                \
    return result;                                                                                  \
  }
#define MUSAIR_FUSED_FAMILY(name)                                                                   \
  MUSAIR_FUSED_SIGN(name, s, int) MUSAIR_FUSED_SIGN(name, u, unsigned)                              \
  MUSAIR_FUSED_RELU(name, s32, int, name, max)                                                      \
  MUSAIR_FUSED_RELU(name, s16x2, unsigned, __v##name##s2, __vmaxs2)
MUSAIR_FUSED_FAMILY(max)
MUSAIR_FUSED_FAMILY(min)
