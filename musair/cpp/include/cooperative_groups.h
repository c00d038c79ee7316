// Cooperative groups: grids, blocks, tiles and coalesced groups.
#pragma once
#include "musa_runtime.h"

namespace __musair {
// Applies `move` to a value of any type, a word at a time.
template <int words> struct Words {
  unsigned first;
  Words<words - 1> rest;
  template <class _F> MUSAIR_DEVICE void apply(_F move) { first = move(first), rest.apply(move); }
};
template <> struct Words<1> {
  unsigned first;
  template <class _F> MUSAIR_DEVICE void apply(_F move) { first = move(first); }
};
template <class _T, class _F> MUSAIR_DEVICE _T by_words(_T value, _F move) {
  Words<(sizeof(_T) + 3) / 4> words = {};
  __builtin_memcpy(&words, &value, sizeof value);
  words.apply(move);
  __builtin_memcpy((void*)&value, &words, sizeof value);
  return value;
}
template <class _F> MUSAIR_DEVICE float by_words(float value, _F move) {
  return __uint_as_float(move(__float_as_uint(value)));
}

MUSAIR_DEVICE unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
MUSAIR_DEVICE unsigned tile_mask(unsigned size) { return ~0u >> (32 - size) << (lane() & -size); }

// Reads the word of the thread that is `distance` further on in the block.
MUSAIR_DEVICE unsigned exchange(unsigned word, int distance) {
  __shared__ unsigned tile_words[1024];
  tile_words[thread_rank()] = word;
  __syncthreads();
  word = tile_words[thread_rank() + distance];
  __syncthreads();
  return word;
}

template <int = 0> __device__ unsigned grid_arrivals;
}  // namespace __musair

namespace cooperative_groups {
// A block, or some lanes of one group of 32.
class thread_group {
 public:
  MUSAIR_DEVICE thread_group(unsigned mask, unsigned size, unsigned rank)
      : __mask(mask), __size(size), __rank(rank) {}
  MUSAIR_DEVICE unsigned size() const { return __size; }
  MUSAIR_DEVICE unsigned num_threads() const { return __size; }
  MUSAIR_DEVICE unsigned thread_rank() const { return __rank; }
  MUSAIR_DEVICE void sync() const { __mask ? __syncwarp(__mask) : __syncthreads(); }

  unsigned __mask, __size, __rank;
};

class thread_block : public thread_group {
 public:
  MUSAIR_DEVICE thread_block() : thread_group(0, size(), thread_rank()) {}
  static MUSAIR_DEVICE void sync() { __syncthreads(); }
  static MUSAIR_DEVICE unsigned size() { return __musair::block_size(); }
  static MUSAIR_DEVICE unsigned num_threads() { return size(); }
  static MUSAIR_DEVICE unsigned thread_rank() { return __musair::thread_rank(); }
  static MUSAIR_DEVICE dim3 group_index() { return blockIdx; }
  static MUSAIR_DEVICE dim3 thread_index() { return threadIdx; }
  static MUSAIR_DEVICE dim3 group_dim() { return blockDim; }
  static MUSAIR_DEVICE dim3 dim_threads() { return blockDim; }
};

class coalesced_group : public thread_group {
 public:
  MUSAIR_DEVICE explicit coalesced_group(unsigned mask, unsigned groups = 1, unsigned group = 0)
      : thread_group(mask, __popc(mask), __popc(mask & ((1u << __musair::lane()) - 1))),
        __groups(groups), __group(group) {}
  MUSAIR_DEVICE void sync() const { __syncwarp(__mask); }
  MUSAIR_DEVICE unsigned meta_group_size() const { return __groups; }
  MUSAIR_DEVICE unsigned meta_group_rank() const { return __group; }
  MUSAIR_DEVICE int any(int predicate) const { return __any_sync(__mask, predicate); }
  MUSAIR_DEVICE int all(int predicate) const { return __all_sync(__mask, predicate); }
  MUSAIR_DEVICE unsigned ballot(int p) const { return __by_rank(__ballot_sync(__mask, p)); }
  template <class _T> MUSAIR_DEVICE unsigned match_any(_T value) const {
    return __by_rank(__match_any_sync(__mask, value));
  }
  template <class _T> MUSAIR_DEVICE unsigned match_all(_T value, int& all_equal) const {
    return __by_rank(__match_all_sync(__mask, value, &all_equal));
  }
  template <class _T> MUSAIR_DEVICE _T shfl(_T value, unsigned rank) const {
    unsigned mask = __mask, rest = mask;
    for (rank %= __size; rank; --rank) rest &= rest - 1;
    int lane = __ffs(rest) - 1;
    return __musair::by_words(value, [=](unsigned word) { return __shfl_sync(mask, word, lane); });
  }
  template <class _T> MUSAIR_DEVICE _T shfl_up(_T value, unsigned delta) const {
    return shfl(value, delta <= __rank ? __rank - delta : __rank);
  }
  template <class _T> MUSAIR_DEVICE _T shfl_down(_T value, unsigned delta) const {
    return shfl(value, delta < __size - __rank ? __rank + delta : __rank);
  }

  unsigned __groups, __group;

 private:
  MUSAIR_DEVICE unsigned __by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rest = __mask, bit = 1; rest; rest &= rest - 1, bit *= 2)
      if (lanes & rest & -rest) ranks |= bit;
    return ranks;
  }
};

// A tile of more than 32 threads uses the block's barrier, so all such tiles must keep in step.
template <unsigned Size, class Parent = void> class thread_block_tile : public thread_group {
  static_assert(Size && !(Size & (Size - 1)), "the size of a tile must be a power of two");

 public:
  MUSAIR_DEVICE thread_block_tile(unsigned groups, unsigned group)
      : thread_group(Size > 32 ? 0 : Size == 32 ? ~0u : __musair::tile_mask(Size), Size,
                     __musair::thread_rank() % Size),
        __groups(groups), __group(group) {}
  template <class Other> MUSAIR_DEVICE thread_block_tile(const thread_block_tile<Size, Other>& other)
      : thread_block_tile(other.__groups, other.__group) {}
  static MUSAIR_DEVICE constexpr unsigned size() { return Size; }
  static MUSAIR_DEVICE constexpr unsigned num_threads() { return Size; }
  MUSAIR_DEVICE void sync() const { Size > 32 ? __syncthreads() : __syncwarp(__mask); }
  MUSAIR_DEVICE unsigned meta_group_size() const { return __groups; }
  MUSAIR_DEVICE unsigned meta_group_rank() const { return __group; }
  MUSAIR_DEVICE int any(int predicate) const {
    int found = __any_sync(Size > 32 ? ~0u : __mask, predicate);
    for (unsigned step = 32; step < Size; step *= 2) found |= shfl_xor(found, step);
    return found;
  }
  MUSAIR_DEVICE int all(int predicate) const { return !any(!predicate); }
  MUSAIR_DEVICE unsigned ballot(int p) const { return __by_rank(__ballot_sync(__mask, p)); }
  template <class _T> MUSAIR_DEVICE unsigned match_any(_T value) const {
    return __by_rank(__match_any_sync(__mask, value));
  }
  template <class _T> MUSAIR_DEVICE unsigned match_all(_T value, int& all_equal) const {
    return __by_rank(__match_all_sync(__mask, value, &all_equal));
  }
#define MUSAIR_TILE_SHUFFLE(name, source)                                                       \
  template <class _T> MUSAIR_DEVICE _T name(_T value, int lane) const {                            \
    unsigned mask = __mask, rank = __rank;                                                      \
    return __musair::by_words(value, [=](unsigned word) {                                       \
      if (Size <= 32) return __##name##_sync(mask, word, lane, Size);                           \
      return __musair::exchange(word, (source) < Size ? (source) - rank : 0);                   \
    });                                                                                         \
  }
  MUSAIR_TILE_SHUFFLE(shfl, lane % Size)
  MUSAIR_TILE_SHUFFLE(shfl_up, rank - lane)
  MUSAIR_TILE_SHUFFLE(shfl_down, rank + lane)
  MUSAIR_TILE_SHUFFLE(shfl_xor, rank ^ lane)

  unsigned __groups, __group;

 private:
  MUSAIR_DEVICE unsigned __by_rank(unsigned lanes) const { return lanes >> (__ffs(__mask) - 1); }
};

class grid_group {
 public:
  static MUSAIR_DEVICE bool is_valid() { return __musair_op<bool>("simt.is_cooperative"); }
  static MUSAIR_DEVICE dim3 group_dim() { return gridDim; }
  static MUSAIR_DEVICE dim3 dim_blocks() { return gridDim; }
  static MUSAIR_DEVICE dim3 block_index() { return blockIdx; }
  static MUSAIR_DEVICE unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static MUSAIR_DEVICE unsigned long long block_rank() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static MUSAIR_DEVICE unsigned long long size() { return num_blocks() * thread_block::size(); }
  static MUSAIR_DEVICE unsigned long long num_threads() { return size(); }
  static MUSAIR_DEVICE unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  // The arrivals of one round add up to 2^31, so the last of them flips the counter's top bit.
  MUSAIR_YIELDS static MUSAIR_DEVICE void sync() {
    __musair_op<void>("simt.require_cooperative");
    const unsigned top = 1u << 31;
    volatile unsigned* counter = &__musair::grid_arrivals<>;
    __syncthreads();
    if (thread_block::thread_rank() == 0) {
      __threadfence();
      unsigned before = atomicAdd(counter, block_rank() ? 1 : top - unsigned(num_blocks() - 1));
      while (!((before ^ *counter) & top)) {}
    }
    __syncthreads();
  }
};

MUSAIR_DEVICE grid_group this_grid() { return {}; }
MUSAIR_DEVICE thread_block this_thread_block() { return {}; }
template <unsigned...> struct block_tile_memory {};
template <unsigned... sizes> MUSAIR_DEVICE thread_block this_thread_block(block_tile_memory<sizes...>&) {
  return {};
}
MUSAIR_DEVICE thread_block_tile<1> this_thread() { return {thread_block::size(), thread_block::thread_rank()}; }
MUSAIR_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned Size, class Parent>
MUSAIR_DEVICE thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return {(parent.size() + Size - 1) / Size, parent.thread_rank() / Size};
}
MUSAIR_DEVICE thread_group tiled_partition(const thread_group& parent, unsigned size) {
  return {__musair::tile_mask(size), size, parent.thread_rank() % size};
}
template <class Parent, class Label>
MUSAIR_DEVICE coalesced_group labeled_partition(const Parent& parent, Label label) {
  return coalesced_group(__musair::lanes_with(parent.__mask, label));
}
template <class Parent> MUSAIR_DEVICE coalesced_group binary_partition(const Parent& parent, bool side) {
  unsigned chosen = __ballot_sync(parent.__mask, side), other = __ballot_sync(parent.__mask, !side);
  return coalesced_group(side ? chosen : other, 2, side);
}
MUSAIR_DEVICE coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  unsigned group = parent.thread_rank() / size;
  return coalesced_group(__match_any_sync(parent.__mask, group), (parent.size() + size - 1) / size, group);
}

template <class Group> MUSAIR_DEVICE void sync(const Group& group) { group.sync(); }
template <class Group> MUSAIR_DEVICE void synchronize(const Group& group) { group.sync(); }
template <class Group> MUSAIR_DEVICE unsigned thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> MUSAIR_DEVICE unsigned group_size(const Group& group) { return group.size(); }
template <class Group, class _F, class... _A>
MUSAIR_DEVICE void invoke_one(const Group& group, _F&& function, _A&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<_A&&>(arguments)...);
}

// Where CUDA 11 has the larger tiles.
namespace experimental {
using cooperative_groups::block_tile_memory;
using cooperative_groups::this_thread_block;
using cooperative_groups::tiled_partition;
}  // namespace experimental
}  // namespace cooperative_groups
