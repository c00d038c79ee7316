// SQMMA and direct CONV. Both are asynchronous, and end at __musa_sqmma_wait().
#pragma once
#include "musair/matrix.h"

namespace __musair {
namespace squad {
using namespace matrix;
struct desc_a;
struct desc_b;
enum sign_t { positive, negative };
enum init_t { init_none, init_zero };

template <bool is_conv, int _M, int _N, int _K, class _T> struct Accumulator {
  typedef _T element_type;
  enum { num_elements = _M * _N / 128, __m = _M, __n = _N, __k = _K };
  _T x[num_elements];
  static constexpr const char *__unit = is_conv ? "conv" : "sqmma", *__element = Element<_T>::name;
};
#define MUSAIR_ACCUMULATOR(_F) _F::__unit, int(_F::__m), int(_F::__n), int(_F::__k), _F::__element

template <class _F, class = decltype(_F::__unit)>
MUSAIR_DEVICE void fill_fragment(_F& f, typename _F::element_type value) {
  __musair_op<void>("tce.fill", MUSAIR_ACCUMULATOR(_F), &f, value);
}

template <class _F, class = decltype(_F::__unit)>
MUSAIR_DEVICE void store_matrix_sync(typename _F::element_type* matrix, const _F& f, unsigned ldm,
                                     layout_t layout) {
  if (layout == mem_row_major)
    __musair_op<void>("tce.store", MUSAIR_ACCUMULATOR(_F), &f, matrix, ldm, 0);
  else
    __musair_op<void>("tce.store", MUSAIR_ACCUMULATOR(_F), &f, matrix, ldm, 1);
}
}  // namespace squad
}  // namespace __musair

namespace mtmusa {
namespace sqmma {
using namespace __musair::squad;
enum granularity_t { sg_none, sg_16_byte, sg_32_byte, sg_64_byte };
enum swizzle_stride_t { ss_256_byte = 3 };

template <class Use, int _M, int _N, int _K, class _T>
struct fragment : __musair::squad::Accumulator<false, _M, _N, _K, _T> {};

template <class Role, class _T> struct sqmmadesc {
  const void* __start;
  int __stride, __granularity;
};

template <class Role, class _T>
MUSAIR_DEVICE void make_sqmma_desc(sqmmadesc<Role, _T>& descriptor, const void* tile, int stride_bytes,
                                   granularity_t granularity, swizzle_stride_t = ss_256_byte) {
  descriptor = {tile, stride_bytes, __musair::granularity_bytes(granularity)};
}

template <class _F, class _A, class _B>
MUSAIR_DEVICE void mma_sync(_F& d, const sqmmadesc<desc_a, _A>& a, const sqmmadesc<desc_b, _B>& b,
                            const _F& c, layout_t a_layout, layout_t b_layout,
                            sign_t a_sign = positive, sign_t b_sign = positive,
                            init_t init = init_none) {
  __musair_op<void>("tce.multiply", MUSAIR_ACCUMULATOR(_F), &d, &c,
                    __musair::Element<_A>::name, a.__start, a.__stride, a.__granularity, a_layout, a_sign,
                    __musair::Element<_B>::name, b.__start, b.__stride, b.__granularity, b_layout, b_sign,
                    init == init_none);
}
}  // namespace sqmma

namespace conv {
using namespace __musair::squad;

template <class Use, int _M, int _N, int _K, class _T>
struct fragment : __musair::squad::Accumulator<true, _M, _N, _K, _T> {};

template <class Role, class _T> struct convdesc { const void* __start; };

template <class Role, class _T>
MUSAIR_DEVICE void make_conv_desc(convdesc<Role, _T>& descriptor, const void* tile) {
  descriptor.__start = tile;
}

template <class _F, class _A, class _B>
MUSAIR_DEVICE void conv_sync(_F& d, const convdesc<desc_a, _A>& a, const convdesc<desc_b, _B>& b,
                             const _F& c, const MUdirectConvParamer& parameters,
                             sign_t a_sign = positive, sign_t b_sign = positive,
                             init_t init = init_none) {
  __musair_op<void>("tce.multiply", MUSAIR_ACCUMULATOR(_F), &d, &c, __musair::Element<_A>::name,
                    a.__start, a_sign, __musair::Element<_B>::name, b.__start, b_sign,
                    init == init_none, &parameters);
}
}  // namespace conv
}  // namespace mtmusa
