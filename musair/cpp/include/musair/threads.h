// Ids, barriers, votes and shuffles. Masks name the lanes of an aligned group of 32.
#pragma once
#include "../vector_types.h"
#include "integer_intrinsics.h"

#define MUSAIR_AXIS(op, axis)                                                                  \
  __declspec(property(get = __##axis)) unsigned axis;                                          \
  static MUSAIR_DEVICE unsigned __##axis() { return __musair_op<unsigned>(op " " #axis); }
#define MUSAIR_ID(name, op)                                                                    \
  struct __musair_##name {                                                                     \
    MUSAIR_AXIS(op, x) MUSAIR_AXIS(op, y) MUSAIR_AXIS(op, z)                                   \
    MUSAIR_DEVICE operator uint3() const { return {__x(), __y(), __z()}; }                     \
    MUSAIR_DEVICE operator dim3() const { return {__x(), __y(), __z()}; }                      \
  };                                                                                           \
  extern const __device__ __attribute__((weak)) __musair_##name name;
MUSAIR_ID(threadIdx, "simt.thread_id")
MUSAIR_ID(blockIdx, "simt.block_id")
MUSAIR_ID(blockDim, "simt.block_dim")
MUSAIR_ID(gridDim, "simt.grid_dim")
constexpr int warpSize = MUSAIR_WARP_SIZE;

// clang has a builtin of this name, which each of its versions compiles differently.
#define __syncthreads __musair_syncthreads
MUSAIR_DEVICE void __syncthreads() { __musair_op<void>("simt.barrier"); }
MUSAIR_DEVICE void __syncthreads_lm() { __syncthreads(); }
MUSAIR_DEVICE int __syncthreads_count(int p) { return __musair_op<int>("simt.barrier_vote count", p != 0); }
MUSAIR_DEVICE int __syncthreads_and(int p) { return __musair_op<bool>("simt.barrier_vote and", p != 0); }
MUSAIR_DEVICE int __syncthreads_or(int p) { return __musair_op<bool>("simt.barrier_vote or", p != 0); }
MUSAIR_DEVICE void __syncwarp(unsigned mask = ~0u) { __musair_op<void>("simt.warp_sync", mask); }
MUSAIR_DEVICE unsigned __activemask() { return __musair_op<unsigned>("simt.activemask"); }

#define MUSAIR_VOTE(R, name, Raw)                                                    \
  MUSAIR_DEVICE R __##name##_sync(unsigned mask, int predicate) {                    \
    return __musair_op<Raw>("simt.vote " #name, mask, predicate != 0);               \
  }                                                                                  \
  MUSAIR_YIELDS MUSAIR_DEVICE R __##name(int predicate) {                            \
    return __##name##_sync(__activemask(), predicate);                               \
  }
MUSAIR_VOTE(int, all, bool)
MUSAIR_VOTE(int, any, bool)
MUSAIR_VOTE(unsigned, ballot, unsigned)

// Calls MACRO(function, mode) for each kind of shuffle.
#define MUSAIR_EACH_SHUFFLE(MACRO, ...)                                              \
  MACRO(shfl, "index", __VA_ARGS__) MACRO(shfl_up, "up", __VA_ARGS__)                \
  MACRO(shfl_down, "down", __VA_ARGS__) MACRO(shfl_xor, "xor", __VA_ARGS__)
// A template over all types would beat a program's own overload for a type of its own.
#define MUSAIR_EACH_LANE_TYPE(MACRO)                                                 \
  MACRO(int) MACRO(unsigned) MACRO(long) MACRO(unsigned long) MACRO(long long)       \
  MACRO(unsigned long long) MACRO(float) MACRO(double)
#define MUSAIR_UNMASKED_SHUFFLE(name, mode, T)                                       \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##name(T value, int lane, int width = 32) {        \
    return __##name##_sync(__activemask(), value, lane, width);                      \
  }
#define MUSAIR_SHUFFLE(name, mode, T)                                                          \
  MUSAIR_YIELDS MUSAIR_DEVICE T __##name##_sync(unsigned mask, T value, int lane, int width = 32) { \
    return __musair_op<T>("simt.shuffle " mode, mask, value, lane, width);                     \
  }                                                                                            \
  MUSAIR_UNMASKED_SHUFFLE(name, mode, T)
#define MUSAIR_SHUFFLES(T) MUSAIR_EACH_SHUFFLE(MUSAIR_SHUFFLE, T)
MUSAIR_EACH_LANE_TYPE(MUSAIR_SHUFFLES)

namespace __musair {
MUSAIR_DEVICE unsigned thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
MUSAIR_DEVICE unsigned lane() { return thread_rank() % 32; }
template <class T> MUSAIR_DEVICE unsigned lanes_with(unsigned mask, T value) {
  static_assert(sizeof value <= 8, "lanes can compare at most 8 bytes");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  unsigned equal = 0;
  for (unsigned rest = __ballot_sync(mask, 1); rest; rest &= rest - 1)
    equal |= __shfl_sync(mask, bits, __ffs(rest) - 1) == bits ? rest & -rest : 0;
  return equal;
}
}  // namespace __musair

#define MUSAIR_MATCHES(T)                                                                      \
  MUSAIR_YIELDS MUSAIR_DEVICE unsigned __match_any_sync(unsigned mask, T value) {              \
    return __musair::lanes_with(mask, value);                                                  \
  }                                                                                            \
  MUSAIR_YIELDS MUSAIR_DEVICE unsigned __match_all_sync(unsigned mask, T value, int* all_equal) { \
    *all_equal = __musair::lanes_with(mask, value) == __ballot_sync(mask, 1);                  \
    return *all_equal ? mask : 0;                                                              \
  }
MUSAIR_EACH_LANE_TYPE(MUSAIR_MATCHES)

#define MUSAIR_REDUCE(name, T, combined)                                             \
  MUSAIR_YIELDS MUSAIR_DEVICE T __reduce_##name##_sync(unsigned mask, T value) {     \
    unsigned rest = __ballot_sync(mask, 1);                                          \
    T a = __shfl_sync(mask, value, __ffs(rest) - 1);                                 \
    while (rest &= rest - 1) {                                                       \
      T b = __shfl_sync(mask, value, __ffs(rest) - 1);                               \
      a = combined;                                                                  \
    }                                                                                \
    return a;                                                                        \
  }
MUSAIR_REDUCE(add, int, a + b) MUSAIR_REDUCE(add, unsigned, a + b)
MUSAIR_REDUCE(min, int, min(a, b)) MUSAIR_REDUCE(min, unsigned, min(a, b))
MUSAIR_REDUCE(max, int, max(a, b)) MUSAIR_REDUCE(max, unsigned, max(a, b))
MUSAIR_REDUCE(and, unsigned, a & b) MUSAIR_REDUCE(or, unsigned, a | b)
MUSAIR_REDUCE(xor, unsigned, a ^ b)
