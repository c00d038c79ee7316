// 8-bit floats, for storage. Conversions to them saturate unless told otherwise.
#pragma once
#include "musa_bf16.h"
#include "musa_fp16.h"

typedef unsigned char __mt_fp8_storage_t;
typedef unsigned short __mt_fp8x2_storage_t;
typedef unsigned __mt_fp8x4_storage_t;
enum __mt_saturation_t { __MT_NOSAT, __MT_SATFINITE };
enum __mt_fp8_interpretation_t { __MT_E4M3, __MT_E5M2 };

namespace __musair {
// A double must not go through a float, which would round twice. Any other number can.
template <class _T> MUSAIR_BOTH float fp8_source(_T x) { return float(x); }
MUSAIR_BOTH double fp8_source(double x) { return x; }

// An integer saturates.
template <class _T>
using IsInteger =
    std::integral_constant<bool, std::is_integral<_T>::value && !std::is_same<_T, bool>::value>;
template <class _T> MUSAIR_BOTH _T fp8_result(float x, std::false_type) { return _T(x); }
template <class _T> MUSAIR_BOTH _T fp8_result(float x, std::true_type) { return to_integer<_T, rz>(x); }
}  // namespace __musair

#define MUSAIR_FP8(kind, Format, largest)                                                        \
  struct __mt_fp8_##kind {                                                                       \
    __mt_fp8_storage_t __x;                                                                      \
    __mt_fp8_##kind() = default;                                                                 \
    template <class _T, class = decltype(float(_T()))>                                           \
    MUSAIR_BOTH explicit __mt_fp8_##kind(_T x)                                                   \
        : __x(__narrow(__musair::fp8_source(x), __MT_SATFINITE)) {}                              \
    template <class _T, class = decltype(_T(0.f))> MUSAIR_BOTH explicit operator _T() const {    \
      return __musair::fp8_result<_T>(__widen(__x), __musair::IsInteger<_T>());                  \
    }                                                                                            \
    template <class _T>                                                                          \
    static MUSAIR_BOTH __mt_fp8_storage_t __narrow(_T x, __mt_saturation_t saturation) {         \
      if (saturation == __MT_SATFINITE)                                                          \
        x = MUSAIR_SELECT(_T, x > largest, largest, MUSAIR_SELECT(_T, x < -largest, -largest, x)); \
      return MUSAIR_ON_DEVICE_ELSE(__musair_op<unsigned char>(#kind ":arith.truncf", x),         \
                                   __musair::Format::encode(x));                                 \
    }                                                                                            \
    static MUSAIR_BOTH float __widen(__mt_fp8_storage_t bits) {                                  \
      return MUSAIR_ON_DEVICE_ELSE(__musair_op<float>(#kind ":arith.extf", bits),                \
                                   __musair::Format::decode(bits));                              \
    }                                                                                            \
  };                                                                                             \
  struct __align__(2) __mt_fp8x2_##kind {                                                        \
    __mt_fp8x2_storage_t __x;                                                                    \
    __mt_fp8x2_##kind() = default;                                                               \
    MUSAIR_FP8_PAIR(kind, float2) MUSAIR_FP8_PAIR(kind, double2)                                 \
    MUSAIR_FP8_PAIR(kind, __half2) MUSAIR_FP8_PAIR(kind, __mt_bfloat162)                         \
  };                                                                                             \
  struct __align__(4) __mt_fp8x4_##kind {                                                        \
    __mt_fp8x4_storage_t __x;                                                                    \
    __mt_fp8x4_##kind() = default;                                                               \
    MUSAIR_FP8_QUAD(kind, float) MUSAIR_FP8_QUAD(kind, double)                                   \
    MUSAIR_FP8_PAIRS(kind, __half2) MUSAIR_FP8_PAIRS(kind, __mt_bfloat162)                       \
    MUSAIR_BOTH explicit operator float4() const {                                               \
      return {__mt_fp8_##kind::__widen(__x), __mt_fp8_##kind::__widen(__x >> 8),                 \
              __mt_fp8_##kind::__widen(__x >> 16), __mt_fp8_##kind::__widen(__x >> 24)};         \
    }                                                                                            \
  };                                                                                             \
  typedef __mt_fp8_##kind __nv_fp8_##kind;                                                       \
  typedef __mt_fp8x2_##kind __nv_fp8x2_##kind;                                                   \
  typedef __mt_fp8x4_##kind __nv_fp8x4_##kind;
#define MUSAIR_FP8_PAIR(kind, Pair)                                                              \
  MUSAIR_BOTH explicit __mt_fp8x2_##kind(Pair v)                                                 \
      : __x(__mt_fp8_##kind(v.x).__x | (__mt_fp8_##kind(v.y).__x << 8)) {}                       \
  MUSAIR_BOTH explicit operator Pair() const {                                                   \
    return {__mt_fp8_##kind::__widen(__x), __mt_fp8_##kind::__widen(__x >> 8)};                  \
  }
#define MUSAIR_FP8_PAIRS(kind, Pair)                                                             \
  MUSAIR_BOTH explicit __mt_fp8x4_##kind(Pair low, Pair high)                                    \
      : __x(__mt_fp8x2_##kind(low).__x | (unsigned(__mt_fp8x2_##kind(high).__x) << 16)) {}
#define MUSAIR_FP8_QUAD(kind, Real)                                                              \
  MUSAIR_FP8_PAIRS(kind, Real##2)                                                                \
  MUSAIR_BOTH explicit __mt_fp8x4_##kind(Real##4 v)                                              \
      : __mt_fp8x4_##kind(Real##2{v.x, v.y}, Real##2{v.z, v.w}) {}
MUSAIR_FP8(e4m3, E4M3, 448.f)
MUSAIR_FP8(e5m2, E5M2, 57344.f)

#define MUSAIR_TO_FP8(name, Source, Real, Pair)                                                           \
  MUSAIR_YIELDS MUSAIR_BOTH __mt_fp8_storage_t __musa_cvt_##name##_to_fp8(                                \
      Source x, __mt_saturation_t saturation, __mt_fp8_interpretation_t format) {                         \
    return format == __MT_E4M3 ? __mt_fp8_e4m3::__narrow(Real(x), saturation)                             \
                               : __mt_fp8_e5m2::__narrow(Real(x), saturation);                            \
  }                                                                                                       \
  MUSAIR_YIELDS MUSAIR_BOTH __mt_fp8x2_storage_t __musa_cvt_##name##2_to_fp8x2(                           \
      Pair v, __mt_saturation_t saturation, __mt_fp8_interpretation_t format) {                           \
    return __musa_cvt_##name##_to_fp8(v.x, saturation, format) |                                          \
           (__musa_cvt_##name##_to_fp8(v.y, saturation, format) << 8);                                    \
  }
MUSAIR_TO_FP8(float, float, float, float2)
MUSAIR_TO_FP8(double, double, double, double2)
MUSAIR_TO_FP8(halfraw, __half, float, __half2)
MUSAIR_TO_FP8(bfloat16raw, __mt_bfloat16, float, __mt_bfloat162)

MUSAIR_YIELDS MUSAIR_BOTH __half_raw
__musa_cvt_fp8_to_halfraw(__mt_fp8_storage_t x, __mt_fp8_interpretation_t format) {
  return __half(format == __MT_E4M3 ? __mt_fp8_e4m3::__widen(x) : __mt_fp8_e5m2::__widen(x));
}
MUSAIR_YIELDS MUSAIR_BOTH __half2_raw
__musa_cvt_fp8x2_to_halfraw2(__mt_fp8x2_storage_t x, __mt_fp8_interpretation_t format) {
  return {__musa_cvt_fp8_to_halfraw(x, format).x, __musa_cvt_fp8_to_halfraw(x >> 8, format).x};
}
