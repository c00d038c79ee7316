// 8-bit floats, for storage. Conversions to them saturate unless told otherwise.
#pragma once
#include "musa_bf16.h"
#include "musa_fp16.h"

typedef unsigned char __mt_fp8_storage_t;
enum __mt_saturation_t { __MT_NOSAT, __MT_SATFINITE };
enum __mt_fp8_interpretation_t { __MT_E4M3, __MT_E5M2 };

#define MUSAIR_FP8(kind, Format, largest)                                                        \
  struct __mt_fp8_##kind {                                                                       \
    __mt_fp8_storage_t __x;                                                                      \
    __mt_fp8_##kind() = default;                                                                 \
    template <class _T, class = decltype(float(_T()))>                                             \
    MUSAIR_BOTH explicit __mt_fp8_##kind(_T x) : __x(__narrow(float(x), __MT_SATFINITE)) {}       \
    template <class _T, class = decltype(_T(0.f))> MUSAIR_BOTH explicit operator _T() const {       \
      return _T(MUSAIR_ON_DEVICE_ELSE(__musair_op<float>(#kind ":arith.extf", __x),               \
                                     __musair::Format::decode(__x)));                            \
    }                                                                                            \
    static MUSAIR_BOTH __mt_fp8_storage_t __narrow(float x, __mt_saturation_t saturation) {      \
      if (saturation == __MT_SATFINITE && x == x) x = fminf(fmaxf(x, -largest), largest);        \
      return MUSAIR_ON_DEVICE_ELSE(__musair_op<unsigned char>(#kind ":arith.truncf", x),         \
                                   __musair::Format::encode(x));                                 \
    }                                                                                            \
  };                                                                                             \
  struct __align__(2) __mt_fp8x2_##kind {                                                        \
    unsigned short __x;                                                                          \
    __mt_fp8x2_##kind() = default;                                                               \
    MUSAIR_BOTH explicit __mt_fp8x2_##kind(float2 v)                                             \
        : __x(__mt_fp8_##kind(v.x).__x | __mt_fp8_##kind(v.y).__x << 8) {}                       \
    MUSAIR_BOTH explicit operator float2() const {                                               \
      __mt_fp8_##kind low, high;                                                                 \
      low.__x = __x, high.__x = __x >> 8;                                                        \
      return {float(low), float(high)};                                                          \
    }                                                                                            \
  };                                                                                             \
  struct __align__(4) __mt_fp8x4_##kind {                                                        \
    unsigned __x;                                                                                \
    __mt_fp8x4_##kind() = default;                                                               \
    MUSAIR_BOTH explicit __mt_fp8x4_##kind(float4 v)                                             \
        : __x(__mt_fp8x2_##kind(float2{v.x, v.y}).__x |                                          \
              unsigned(__mt_fp8x2_##kind(float2{v.z, v.w}).__x) << 16) {}                        \
    MUSAIR_BOTH explicit operator float4() const {                                               \
      __mt_fp8x2_##kind low, high;                                                               \
      low.__x = __x, high.__x = __x >> 16;                                                       \
      return {float2(low).x, float2(low).y, float2(high).x, float2(high).y};                     \
    }                                                                                            \
  };                                                                                             \
  typedef __mt_fp8_##kind __nv_fp8_##kind;                                                       \
  typedef __mt_fp8x2_##kind __nv_fp8x2_##kind;                                                   \
  typedef __mt_fp8x4_##kind __nv_fp8x4_##kind;
MUSAIR_FP8(e4m3, E4M3, 448.f)
MUSAIR_FP8(e5m2, E5M2, 57344.f)

MUSAIR_YIELDS MUSAIR_BOTH __mt_fp8_storage_t
__musa_cvt_float_to_fp8(float x, __mt_saturation_t saturation, __mt_fp8_interpretation_t format) {
  return format == __MT_E4M3 ? __mt_fp8_e4m3::__narrow(x, saturation)
                             : __mt_fp8_e5m2::__narrow(x, saturation);
}
