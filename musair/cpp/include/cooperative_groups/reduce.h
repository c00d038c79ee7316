// Reductions and scans over a tile or a coalesced group.
#pragma once
#include "../cooperative_groups.h"

namespace cooperative_groups {
#define MUSAIR_COMBINER(name, combined)                                  \
  template <class T> struct name {                                       \
    MUSAIR_DEVICE T operator()(T a, T b) const { return combined; }      \
  };
MUSAIR_COMBINER(plus, a + b)
MUSAIR_COMBINER(less, b < a ? b : a)
MUSAIR_COMBINER(greater, a < b ? b : a)
MUSAIR_COMBINER(bit_and, a & b)
MUSAIR_COMBINER(bit_or, a | b)
MUSAIR_COMBINER(bit_xor, a ^ b)

template <class Group, class T, class F = plus<T>>
MUSAIR_DEVICE T inclusive_scan(const Group& group, T value, F combine = F()) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    T earlier = group.shfl_up(value, delta);
    if (group.thread_rank() >= delta) value = combine(earlier, value);
  }
  return value;
}

template <class Group, class T, class F = plus<T>>
MUSAIR_DEVICE T exclusive_scan(const Group& group, T value, F combine = F()) {
  T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? earlier : T();
}

template <class T, class F> MUSAIR_DEVICE T reduce(const coalesced_group& group, T value, F combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

template <unsigned Size, class Parent, class T, class F>
MUSAIR_DEVICE T reduce(const thread_block_tile<Size, Parent>& tile, T value, F combine) {
  for (unsigned step = Size / 2; step; step /= 2) value = combine(value, tile.shfl_xor(value, step));
  return value;
}
}  // namespace cooperative_groups
