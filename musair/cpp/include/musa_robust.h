// Windows for the bounded accesses.
#pragma once
#include "musa_runtime.h"

namespace __musa {
typedef robust_v4_addr_t robust_data_t;

template <class T> class robust_ptr {
 public:
  // Assumed: `size` counts elements. The vendor's code only has elements of one byte.
  MUSAIR_BOTH robust_ptr(T* base, uint64_t size) : __words(__window(uint64_t(base), size * sizeof(T))) {}
  MUSAIR_BOTH explicit robust_ptr(robust_data_t words) : __words(words) {}
  MUSAIR_BOTH robust_data_t get_robust_ptr() const { return __words; }
  MUSAIR_BOTH robust_v4_addr_t get_v4_robust_addr() const { return __words; }
  MUSAIR_BOTH robust_addr_t get_robust_addr() const { return {__words[0], __words[1], __words[2]}; }

 private:
  static MUSAIR_BOTH robust_data_t __window(uint64_t base, uint64_t bytes) {
    return robust_data_t{int(base), int(base >> 32), int(bytes), int(bytes >> 32)};
  }

  robust_data_t __words;
};
}  // namespace __musa
