// What WMMA, SQMMA and CONV share.
#pragma once
#include "../musa_fp8.h"

namespace __musair {
namespace matrix {
struct accumulator;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32;
struct s4;
}  // namespace precision
}  // namespace matrix

// `Stored` is the type of `fragment.x[]`, and `Raw` the number with its bits.
template <class _T> struct Element;
#define MUSAIR_ELEMENT(_T, spelling, StoredType, RawType) \
  template <> struct Element<_T> {                        \
    static constexpr const char* name = spelling;        \
    typedef StoredType Stored;                           \
    typedef RawType Raw;                                 \
  };
MUSAIR_ELEMENT(float, "f32", float, float)
MUSAIR_ELEMENT(int, "s32", int, int)
MUSAIR_ELEMENT(unsigned, "s32", unsigned, int)
MUSAIR_ELEMENT(__half, "f16", __half, short)
MUSAIR_ELEMENT(__mt_bfloat16, "bf16", __mt_bfloat16, short)
MUSAIR_ELEMENT(__mt_fp8_e4m3, "e4m3", __mt_fp8_e4m3, char)
MUSAIR_ELEMENT(__mt_fp8_e5m2, "e5m2", __mt_fp8_e5m2, char)
MUSAIR_ELEMENT(char, "s8", char, char)
MUSAIR_ELEMENT(signed char, "s8", signed char, char)
MUSAIR_ELEMENT(unsigned char, "u8", unsigned char, char)
MUSAIR_ELEMENT(matrix::precision::tf32, "tf32", float, float)
MUSAIR_ELEMENT(matrix::precision::s4, "s4", signed char, char)
}  // namespace __musair

namespace mtmusa {}
// What "nvcuda" becomes when "cuda" is renamed.
namespace nvmusa = mtmusa;
