// Reductions and scans over a tile or a coalesced group.
#pragma once
#include "../cooperative_groups.h"

namespace cooperative_groups {
#define MUSAIR_COMBINER(name, combined)                                  \
  template <class _T> struct name {                                       \
    MUSAIR_DEVICE _T operator()(_T a, _T b) const { return combined; }      \
  };
MUSAIR_COMBINER(plus, a + b)
MUSAIR_COMBINER(less, b < a ? b : a)
MUSAIR_COMBINER(greater, a < b ? b : a)
MUSAIR_COMBINER(bit_and, a & b)
MUSAIR_COMBINER(bit_or, a | b)
MUSAIR_COMBINER(bit_xor, a ^ b)

template <class Group, class _T, class _F = plus<_T>>
MUSAIR_DEVICE _T inclusive_scan(const Group& group, _T value, _F combine = _F()) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    _T earlier = group.shfl_up(value, delta);
    if (group.thread_rank() >= delta) value = combine(earlier, value);
  }
  return value;
}

template <class Group, class _T, class _F = plus<_T>>
MUSAIR_DEVICE _T exclusive_scan(const Group& group, _T value, _F combine = _F()) {
  _T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? earlier : _T();
}

template <class _T, class _F> MUSAIR_DEVICE _T reduce(const coalesced_group& group, _T value, _F combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

template <unsigned Size, class Parent, class _T, class _F>
MUSAIR_DEVICE _T reduce(const thread_block_tile<Size, Parent>& tile, _T value, _F combine) {
  for (unsigned step = Size / 2; step; step /= 2) value = combine(value, tile.shfl_xor(value, step));
  return value;
}
}  // namespace cooperative_groups
