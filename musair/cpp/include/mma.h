// WMMA.
#pragma once
#include "musair/matrix.h"

namespace mtmusa {
namespace wmma {
using namespace __musair::matrix;
struct matrix_a;
struct matrix_b;
struct row_major;
struct col_major;
}  // namespace wmma
}  // namespace mtmusa

namespace __musair {
template <class Use, int _M, int _N, int _K> struct Role;
#define MUSAIR_ROLE(Use, spelling, elements)                             \
  template <int _M, int _N, int _K> struct Role<mtmusa::wmma::Use, _M, _N, _K> { \
    static constexpr const char* name = spelling;                        \
    enum { share = elements / (_M == 32 && _N == 32 ? 128 : 32) };         \
  };
MUSAIR_ROLE(matrix_a, "a", _M * _K) MUSAIR_ROLE(matrix_b, "b", _N * _K) MUSAIR_ROLE(accumulator, "acc", _M * _N)
}  // namespace __musair

namespace mtmusa {
namespace wmma {
template <class Use, int _M, int _N, int _K, class _T, class Layout = void> struct fragment {
  typedef typename __musair::Element<_T>::Stored element_type, storage_element_type;
  enum { num_elements = __musair::Role<Use, _M, _N, _K>::share, num_storage_elements = num_elements };
  element_type x[num_elements];

  typedef typename __musair::Element<_T>::Raw __raw;
  typedef __raw __elements __attribute__((ext_vector_type(num_elements), aligned(sizeof(__raw))));
  static constexpr const char *__role = __musair::Role<Use, _M, _N, _K>::name,
                              *__element = __musair::Element<_T>::name;
  enum { __m = _M, __n = _N, __k = _K, __major = __is_same(Layout, col_major) };
};

#define MUSAIR_TYPE_OF(_F) _F::__role, int(_F::__m), int(_F::__n), int(_F::__k), _F::__element, int(_F::__major)
#define MUSAIR_ELEMENTS_OF(_F, f) *(typename _F::__elements*)f.x

template <class _F>
MUSAIR_DEVICE auto fill_fragment(_F& f, const typename _F::storage_element_type& value)
    -> decltype(void(_F::__role)) {
  MUSAIR_ELEMENTS_OF(_F, f) = __musair::bit_cast<typename _F::__raw>(value);
}

template <class _F, class = decltype(_F::__role)>
MUSAIR_DEVICE void load_matrix_sync(_F& f, const void* matrix, unsigned ldm,
                                    layout_t layout = mem_row_major) {
  typedef typename _F::__elements Vector;
  MUSAIR_ELEMENTS_OF(_F, f) = layout == mem_row_major
      ? __musair_op<Vector>("tce.wmma.load", MUSAIR_TYPE_OF(_F), matrix, ldm, 0)
      : __musair_op<Vector>("tce.wmma.load", MUSAIR_TYPE_OF(_F), matrix, ldm, 1);
}

template <class _F, class = decltype(_F::__role)>
MUSAIR_DEVICE void store_matrix_sync(typename _F::element_type* matrix, const _F& f, unsigned ldm,
                                     layout_t layout) {
  if (layout == mem_row_major)
    __musair_op<void>("tce.wmma.store", MUSAIR_TYPE_OF(_F), MUSAIR_ELEMENTS_OF(_F, f), matrix, ldm, 0);
  else
    __musair_op<void>("tce.wmma.store", MUSAIR_TYPE_OF(_F), MUSAIR_ELEMENTS_OF(_F, f), matrix, ldm, 1);
}

// The last argument asks for saturation, whose meaning is not published. It is ignored.
template <class _C, class _A, class _B, class = decltype(_C::__role)>
MUSAIR_DEVICE void mma_sync(_C& d, const _A& a, const _B& b, const _C& c, bool = false) {
  MUSAIR_ELEMENTS_OF(_C, d) = __musair_op<typename _C::__elements>(
      "tce.wmma.mma", MUSAIR_TYPE_OF(_A), MUSAIR_ELEMENTS_OF(_A, a), MUSAIR_TYPE_OF(_B),
      MUSAIR_ELEMENTS_OF(_B, b), MUSAIR_TYPE_OF(_C), MUSAIR_ELEMENTS_OF(_C, c));
}

// Ties go away from zero. Rounding a NaN could carry into its sign, or empty its fraction.
MUSAIR_DEVICE float __float_to_tf32(float x) {
  unsigned bits = MUSAIR_SELECT(unsigned, x == x, __float_as_uint(x) + 0x1000, 0x7fffffff);
  return __uint_as_float(bits & ~0x1fffu);
}
}  // namespace wmma
}  // namespace mtmusa
