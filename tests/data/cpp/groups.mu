// Cooperative groups, and the warp functions that are built from shuffles.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "check.h"
namespace cg = cooperative_groups;

// The manual's own, which must replace the library's.
__device__ double atomicAdd(double* address, double value) {
  unsigned long long *word = (unsigned long long*)address, old = *word, assumed;
  do {
    assumed = old;
    old = atomicCAS(word, assumed, __double_as_longlong(2 * value + __longlong_as_double(assumed)));
  } while (assumed != old);
  return __longlong_as_double(old);
}

__device__ int sum(cg::thread_group group, int* scratch, int value) {
  for (int step = group.size() / 2, rank = group.thread_rank(); step; step /= 2) {
    scratch[rank] = value;
    group.sync();
    if (rank < step) value += scratch[rank + step];
    group.sync();
  }
  return value;
}
__device__ int sums(int i) {
  __shared__ int scratch[32];
  cg::thread_block block = cg::this_thread_block();
  int whole = sum(block, scratch, i), part = sum(cg::tiled_partition(block, 8), scratch + i / 8 * 8, i);
  return i % 8 ? 0 : i ? part : whole;
}
template <int N> __device__ cg::thread_block_tile<N> tile() {
  return cg::tiled_partition<N>(cg::this_thread_block());
}
__device__ int thirds(int i) {
  if (i % 3) return -1;
  auto active = cg::coalesced_threads();
  return cg::reduce(active, i, cg::plus<int>()) + 1000 * active.thread_rank() + active.shfl(i, 2);
}

__global__ void rotate(int* data, double* total) {
  __shared__ int copy[64];
  auto grid = cg::this_grid();
  auto block = cg::this_thread_block();
  for (int round = 0; round < 2; ++round) {
    cg::memcpy_async(block, copy, data + (blockIdx.x + 1) % gridDim.x * 64, sizeof copy);
    cg::wait(block);
    grid.sync();
    data[grid.thread_rank()] = copy[block.thread_rank()];
    cg::sync(grid);
  }
  if (threadIdx.x < 2) atomicAdd(total, 1);
}

__device__ int wide(int i) {
  __shared__ cg::block_tile_memory<128> scratch;
  auto half = cg::tiled_partition<64>(cg::this_thread_block(scratch));
  return cg::reduce(half, i, cg::plus<int>()) + 10000 * cg::inclusive_scan(half, 1) - half.any(i == 99);
}

int main() {
  auto got = on_device<int>([] __device__(int i) { return wide(i); }, 128);
  for (int i = 0; i < 128; ++i) CHECK(got[i] == (i < 64 ? 2016 : 6111) + 10000 * (i % 64 + 1));
  EXPECT(int, sums(i), i % 8 ? 0 : i ? 8 * i + 28 : 496);
  EXPECT(int, cg::reduce(tile<16>(), i, cg::greater<int>()), i | 15);
  EXPECT(double, cg::exclusive_scan(tile<8>(), 0.5) + tile<8>().meta_group_rank(), i % 8 * 0.5 + i / 8);
  EXPECT(float, tile<4>().shfl_down(make_float3(0, 0, i), 1).z, i % 4 == 3 ? i : i + 1);
  EXPECT(int, tile<4>().ballot(i % 8 == 1), i % 8 < 4 ? 2 : 0);
  EXPECT(int, thirds(i), i % 3 ? -1 : 165 + 1000 * (i / 3) + 6);
  EXPECT(int, cg::binary_partition(tile<32>(), i < 5).size(), i < 5 ? 5 : 27);
  EXPECT(unsigned, __match_any_sync(~0u, i % 4) + __reduce_max_sync(~0u, i), (0x11111111u << i % 4) + 31);
  int* data;
  double* total;
  musaMallocManaged(&data, 256 * sizeof(int));
  musaMallocManaged(&total, sizeof(double));
  for (int i = 0; i < 256; ++i) data[i] = i;
  void* arguments[] = {&data, &(*total = 0, total)};
  CHECK(musaLaunchCooperativeKernel((void*)rotate, 4, 64, arguments) == musaSuccess);
  musaDeviceSynchronize();
  for (int i = 0; i < 256; ++i) CHECK(data[i] == (i + 128) % 256);
  CHECK(*total == 16);
  return failures;
}
