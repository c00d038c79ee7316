// A thread's own asynchronous copies into shared memory, and accesses that a window bounds.
#pragma once
#include "qualifiers.h"

namespace __musa {
// Two 64-bit words: the base address, and the size in bytes.
typedef int robust_v4_addr_t __attribute__((vector_size(16)));
// mp_22's window. Assumed: the base address, and the size in the third word.
typedef int robust_addr_t __attribute__((ext_vector_type(3)));
}  // namespace __musa

namespace __musair {
template <int bytes, int align> MUSAIR_DEVICE void copy_async(void* to, const void* from, int reads = bytes) {
  __musair_op<void>("simt.copy_async", to, from, bytes, align, reads);
}

// Which alignment the vendor's copy needs is not published, so this asks for a word's at most.
MUSAIR_DEVICE void copy_to_shared(void* to, const void* from, int bytes, bool reads) {
  switch (bytes) {
#define MUSAIR_CASE(n) case n: return copy_async<n, (n < 4 ? n : 4)>(to, from, reads ? n : 0);
    MUSAIR_CASE(1) MUSAIR_CASE(2) MUSAIR_CASE(4) MUSAIR_CASE(8)
    MUSAIR_CASE(16) MUSAIR_CASE(32) MUSAIR_CASE(64) MUSAIR_CASE(128)
#undef MUSAIR_CASE
    default: __musair_op<void>("assert", "the size of an asynchronous copy is a power of two up to 128");
  }
}

// As in CUDA, a count above 8 waits as 8 does.
MUSAIR_DEVICE void wait_for_copies(size_t pending) {
  switch (pending) {
#define MUSAIR_CASE(n) case n: return __musair_op<void>("simt.copy_wait", n);
    MUSAIR_CASE(0) MUSAIR_CASE(1) MUSAIR_CASE(2) MUSAIR_CASE(3)
    MUSAIR_CASE(4) MUSAIR_CASE(5) MUSAIR_CASE(6) MUSAIR_CASE(7)
#undef MUSAIR_CASE
    default: __musair_op<void>("simt.copy_wait", 8);
  }
}

struct Window {
  uint64_t base, size;
  // Programs spell the two words with vector types of their own.
  template <class W> MUSAIR_DEVICE Window(W words) {
    static_assert(sizeof words == 16, "a window is two 64-bit words");
    __builtin_memcpy(this, &words, sizeof words);
  }
  MUSAIR_DEVICE Window(__musa::robust_addr_t words)
      : base(uint64_t(unsigned(words.y)) << 32 | unsigned(words.x)), size(unsigned(words.z)) {}

  MUSAIR_DEVICE bool holds(const void* address, unsigned bytes) const {
    uint64_t offset = uint64_t(address) - base;
    if (offset >= size) return false;
    if (bytes > size - offset)
      __musair_op<void>("assert", "a bounded access lies wholly inside its window or outside; "
                                  "what the hardware does with one across its end is not published");
    return true;
  }
};

// `Unit` gives the alignment.
template <class T, class Unit, int bytes> MUSAIR_DEVICE T bounded_load(const void* from, Window window) {
  T value = {};
  if (window.holds(from, bytes)) __builtin_memcpy(&value, (const Unit*)from, bytes);
  return value;
}
template <class Unit, int bytes, class T> MUSAIR_DEVICE void bounded_store(T value, void* to, Window window) {
  static_assert(sizeof value >= bytes, "the value is smaller than this store");
  if (window.holds(to, bytes)) __builtin_memcpy((Unit*)to, &value, bytes);
}
template <int count> using Ints = int __attribute__((ext_vector_type(count)));
}  // namespace __musair

// The pointers are templates, since programs give them with an address space and without.
template <class To, class From> MUSAIR_DEVICE void __musa_memcpy_g2s(To* to, From* from, int bytes, int) {
  __musair::copy_to_shared((void*)to, (const void*)from, bytes, true);
}
template <class To, class From>
MUSAIR_DEVICE void __musa_memcpy_g2s_robust_v4(To* to, From* from, int bytes, __musair::Window window, int) {
  __musair::copy_to_shared((void*)to, (const void*)from, bytes, window.holds((const void*)from, bytes));
}
template <class To, class From>
MUSAIR_DEVICE void __musa_memcpy_g2s_robust(To* to, From* from, int bytes, __musa::robust_addr_t window, int) {
  __musa_memcpy_g2s_robust_v4(to, from, bytes, window, 0);
}
MUSAIR_DEVICE void __musa_memcpy_g2s_commit_group() { __musair_op<void>("simt.copy_commit"); }
MUSAIR_DEVICE void __musa_memcpy_g2s_wait_group(int pending) { __musair::wait_for_copies(pending); }
MUSAIR_DEVICE void __musa_memcpy_g2s_wait() { __musair_op<void>("simt.copy_wait"); }

#define MUSAIR_BOUNDED_LOADS(name, T, Unit, bytes)                                                    \
  template <class From> MUSAIR_DEVICE T __musa_ld_v4_robust_##name(From* from, __musair::Window window, int) { \
    return __musair::bounded_load<T, Unit, bytes>((const void*)from, window);                         \
  }                                                                                                   \
  template <class From> MUSAIR_DEVICE T __musa_ld_robust_##name(From* from, __musa::robust_addr_t window) { \
    return __musair::bounded_load<T, Unit, bytes>((const void*)from, window);                         \
  }
#define MUSAIR_BOUNDED_SCALAR(name, T)                                                                \
  MUSAIR_BOUNDED_LOADS(name, T, T, sizeof(T))                                                         \
  template <class To> MUSAIR_DEVICE void __musa_st_v4_robust_##name(T value, To* to, __musair::Window window) { \
    __musair::bounded_store<T, sizeof(T)>(value, (void*)to, window);                                  \
  }
#define MUSAIR_BOUNDED_VECTOR(count)                                                                  \
  MUSAIR_BOUNDED_LOADS(v##count##i32, __musair::Ints<count>, int, 4 * count)                          \
  template <class T, class To>                                                                        \
  MUSAIR_DEVICE void __musa_st_v4_robust_v##count##i32(T value, To* to, __musair::Window window) {    \
    __musair::bounded_store<int, 4 * count>(value, (void*)to, window);                                \
  }
MUSAIR_BOUNDED_SCALAR(i8, int8_t) MUSAIR_BOUNDED_SCALAR(i16, int16_t)
MUSAIR_BOUNDED_SCALAR(i32, int32_t) MUSAIR_BOUNDED_SCALAR(i64, int64_t)
MUSAIR_BOUNDED_VECTOR(3) MUSAIR_BOUNDED_VECTOR(4) MUSAIR_BOUNDED_VECTOR(8)
MUSAIR_BOUNDED_VECTOR(16) MUSAIR_BOUNDED_VECTOR(32)
