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
template <class Use, int M, int N, int K> struct Role;
#define MUSAIR_ROLE(Use, spelling, elements)                             \
  template <int M, int N, int K> struct Role<mtmusa::wmma::Use, M, N, K> { \
    static constexpr const char* name = spelling;                        \
    enum { share = elements / (M == 32 && N == 32 ? 128 : 32) };         \
  };
MUSAIR_ROLE(matrix_a, "a", M * K) MUSAIR_ROLE(matrix_b, "b", N * K) MUSAIR_ROLE(accumulator, "acc", M * N)
}  // namespace __musair

namespace mtmusa {
namespace wmma {
template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
  typedef typename __musair::Element<T>::Stored element_type, storage_element_type;
  enum { num_elements = __musair::Role<Use, M, N, K>::share, num_storage_elements = num_elements };
  element_type x[num_elements];

  typedef typename __musair::Element<T>::Raw __raw;
  typedef __raw __elements __attribute__((ext_vector_type(num_elements), aligned(sizeof(__raw))));
  static constexpr const char *__role = __musair::Role<Use, M, N, K>::name,
                              *__element = __musair::Element<T>::name;
  enum { __m = M, __n = N, __k = K, __major = __is_same(Layout, col_major) };
};

#define MUSAIR_TYPE_OF(F) F::__role, int(F::__m), int(F::__n), int(F::__k), F::__element, int(F::__major)
#define MUSAIR_ELEMENTS_OF(F, f) *(typename F::__elements*)f.x

template <class F>
MUSAIR_DEVICE auto fill_fragment(F& f, const typename F::storage_element_type& value)
    -> decltype(void(F::__role)) {
  MUSAIR_ELEMENTS_OF(F, f) = __musair::bit_cast<typename F::__raw>(value);
}

template <class F, class = decltype(F::__role)>
MUSAIR_DEVICE void load_matrix_sync(F& f, const void* matrix, unsigned ldm,
                                    layout_t layout = mem_row_major) {
  typedef typename F::__elements Vector;
  MUSAIR_ELEMENTS_OF(F, f) = layout == mem_row_major
      ? __musair_op<Vector>("tce.wmma.load", MUSAIR_TYPE_OF(F), matrix, ldm, 0)
      : __musair_op<Vector>("tce.wmma.load", MUSAIR_TYPE_OF(F), matrix, ldm, 1);
}

template <class F, class = decltype(F::__role)>
MUSAIR_DEVICE void store_matrix_sync(typename F::element_type* matrix, const F& f, unsigned ldm,
                                     layout_t layout) {
  if (layout == mem_row_major)
    __musair_op<void>("tce.wmma.store", MUSAIR_TYPE_OF(F), MUSAIR_ELEMENTS_OF(F, f), matrix, ldm, 0);
  else
    __musair_op<void>("tce.wmma.store", MUSAIR_TYPE_OF(F), MUSAIR_ELEMENTS_OF(F, f), matrix, ldm, 1);
}

// The last argument asks for saturation, whose meaning is not published. It is ignored.
template <class C, class A, class B, class = decltype(C::__role)>
MUSAIR_DEVICE void mma_sync(C& d, const A& a, const B& b, const C& c, bool = false) {
  MUSAIR_ELEMENTS_OF(C, d) = __musair_op<typename C::__elements>(
      "tce.wmma.mma", MUSAIR_TYPE_OF(A), MUSAIR_ELEMENTS_OF(A, a), MUSAIR_TYPE_OF(B),
      MUSAIR_ELEMENTS_OF(B, b), MUSAIR_TYPE_OF(C), MUSAIR_ELEMENTS_OF(C, c));
}

MUSAIR_DEVICE float __float_to_tf32(float x) {
  return __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu);
}
}  // namespace wmma
}  // namespace mtmusa
