// Scopes, memory orders and volatile. A line that must be reported ends with the fault's kind.
// Where either of two lines may be, they are written as one.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

int failures;
// The kernels to run, or else all.
const char* chosen;
// Each kernel gets zeroed words, and must leave `wanted` in the first, unless that is negative.
#define RUN(kernel, blocks, threads, wanted) run(#kernel, wanted, [](int* w) { kernel<<<blocks, threads>>>(w, w + 512); })
template <class Launch> void run(const char* name, int wanted, Launch launch) {
  if (chosen && !strstr(chosen, name)) return;
  int *words, found;
  musaMalloc(&words, 4096), musaMemset(words, 0, 4096);
  launch(words);
  musaMemcpy(&found, words, 4, musaMemcpyDeviceToHost), musaFree(words);
  if (wanted >= 0 && found != wanted) printf("%s: %d, not %d\n", name, found, wanted), ++failures;
}
#define KERNEL(name) __global__ void name(int* data, int* flag)
#define T int(threadIdx.x)
#define B int(blockIdx.x)
#define V(pointer) ((volatile int*)(pointer))

// Scopes.
KERNEL(own_counters) { atomicAdd_block(data + B, 1); }
KERNEL(mixed_in_one_block) { T % 2 ? atomicAdd_block(data, 1) : atomicAdd_system(data, 1); }
KERNEL(block_counter) { atomicAdd_block(data, 1); }  // race
KERNEL(block_against_device) { B ? atomicMax_block(data, T) : atomicMax(data, T); }  // race
KERNEL(block_swap) { atomicCAS_block(data, 0, 1); }  // race
KERNEL(scoped_builtin) { __scoped_atomic_fetch_add(data, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP); }  // race
KERNEL(wide_builtin) { __scoped_atomic_add_fetch(data, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE); }
KERNEL(atomic_stores) { __atomic_store_n(flag, T, __ATOMIC_RELAXED), data[B * 64 + T + 1] = __atomic_load_n(flag, __ATOMIC_RELAXED); }

// Thread 0 of the first block hands a value to the last thread of the grid.
#define HAND_OVER(name, publish, await)                                   \
  KERNEL(name) {                                                          \
    if (B == 0 && T == 0) data[1] = 5, publish;                           \
    if (B == gridDim.x - 1 && T == blockDim.x - 1) { await; data[0] = data[1]; } \
  }
#define STORE(order) __atomic_store_n(flag, 1, __ATOMIC_##order)
#define AWAIT(order) while (!__atomic_load_n(flag, __ATOMIC_##order)) {}
#define FENCE(order) __atomic_thread_fence(__ATOMIC_##order)
#define POLL while (!*V(flag)) {}
HAND_OVER(release_store, STORE(RELEASE), AWAIT(ACQUIRE))
HAND_OVER(release_add, __atomic_fetch_add(flag, 1, __ATOMIC_ACQ_REL), POLL)
HAND_OVER(sync_builtins, __sync_fetch_and_add(flag, 1), while (!__sync_bool_compare_and_swap(flag, 1, 2)) {})
HAND_OVER(two_fences, (FENCE(RELEASE), STORE(RELAXED)), AWAIT(RELAXED) FENCE(ACQUIRE))
HAND_OVER(within_block, (__threadfence_block(), atomicExch_block(flag, 1)), while (!atomicOr_block(flag, 0)) {})
HAND_OVER(volatile_flag, (__threadfence(), *V(flag) = 1), POLL)
HAND_OVER(relaxed_store, STORE(RELAXED), AWAIT(ACQUIRE))  // race
HAND_OVER(relaxed_load, STORE(RELEASE), AWAIT(RELAXED))  // race
HAND_OVER(release_fence_after_load, STORE(RELEASE), AWAIT(RELAXED) FENCE(RELEASE))  // race
HAND_OVER(acquire_fence, (FENCE(ACQUIRE), STORE(RELAXED)), POLL)  // race
HAND_OVER(signal_fence, (__atomic_signal_fence(__ATOMIC_SEQ_CST), STORE(RELAXED)), POLL)  // race
HAND_OVER(other_address, (__atomic_store_n(flag + 1, 1, __ATOMIC_RELEASE), STORE(RELAXED)), POLL)  // race
HAND_OVER(narrow_fence, (__scoped_atomic_thread_fence(__ATOMIC_RELEASE, __MEMORY_SCOPE_WRKGRP), STORE(RELAXED)), POLL)  // race
HAND_OVER(narrow_poll, STORE(RELEASE), while (!atomicOr_block(flag, 0)) {})  // race
HAND_OVER(narrow_flag, (__threadfence(), atomicExch_block(flag, 1)), POLL)  // race
HAND_OVER(narrow_store, __scoped_atomic_store_n(flag, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_WRKGRP), POLL)  // race

// Volatile data.
KERNEL(counter) { *V(data) += 1; }  // race
KERNEL(counter_in_one_warp) { ++*V(data); }  // race
KERNEL(counter_against_atomic) { if (B) atomicAdd(data, 1); else *V(data) += 1; }  // race
KERNEL(counted_barrier) { *V(flag) += 1; for (int i = 0; i < 9 && *V(flag) < 2; ++i) {} }  // race
KERNEL(count_up_to) { while (*V(data) < 3) *V(data) += 1; }  // race
KERNEL(maximum) { if (T + B > *V(data)) *V(data) = T + B; }  // race
KERNEL(fenced_counter) { __threadfence(); if (B) *V(data) += 1; else *V(data) += 2; }  // race
KERNEL(last_writer) { *V(data) = B; }  // race
KERNEL(total_too_early) { atomicAdd(flag, 1), data[T] = *V(flag); }  // race
KERNEL(swap_across_warps) {
  __shared__ volatile int row[64];
  row[T] = T; if (row[63 - T] != 63 - T) *data = 1;  // race where a warp has 32 lanes
}
KERNEL(data_without_fence) {
  if (B == 0) V(data)[1] = 5, *V(flag) = 1; else { POLL *data = V(data)[1]; }  // race
}
#define REDUCTION(name, first)                 \
  KERNEL(name) {                               \
    __shared__ int row[256];                   \
    row[T] = T;                                \
    __syncthreads();                           \
    for (int step = 128; step > first; step /= 2) { \
      if (T < step) row[T] += row[T + step];   \
      __syncthreads();                         \
    }                                          \
    for (int step = first; step; step /= 2) if (T < first) V(row)[T] += V(row)[T + step]; \
    if (T == 0) *data = row[0];                \
  }
REDUCTION(reduce_in_a_warp, warpSize)
REDUCTION(reduce_in_two_warps, 64)  // race where a warp has 32 lanes
// Every warp reduces its own cells, and no lane is left out.
#define EACH_WARP(name, start, goes_on, next, step)             \
  KERNEL(name) {                                                \
    __shared__ volatile int row[256];                           \
    row[T] = 1, row[T + 128] = 1;                               \
    for (int d = start; goes_on; next) step;                    \
    if (T % warpSize == 0) atomicAdd(data, row[T]);             \
  }
EACH_WARP(sum_in_each_warp, warpSize / 2, d, d /= 2, row[T] += row[T + d])
EACH_WARP(least_in_each_warp, 4, d, d /= 2, if (row[T + d] < row[T]) row[T] = row[T + d])
EACH_WARP(sum_of_all_warps, warpSize, d, d /= 2, row[T] += row[T + d])  // race
EACH_WARP(sums_of_windows, 1, d < 8, d *= 2, row[T] += row[T + d])  // race
EACH_WARP(sums_of_earlier_cells, 16, d > 2, d /= 2, if (T >= d) row[T] += row[T - d])  // race

// Volatile flags.
KERNEL(several_writers) { if (B) *V(flag) = B; else { POLL *data = *V(flag) > 0; } }
KERNEL(one_value) { *V(data) = 1; }
KERNEL(between_warps) {
  __shared__ volatile int ready, value;
  if (T == 0) ready = 0;
  __syncthreads();
  if (T == blockDim.x - 1) value = 7, __threadfence_block(), ready = 1;
  if (T == 0) { while (!ready) {} *data = value; }
}
KERNEL(lock) {
  while (atomicCAS(flag, 0, 1)) {}
  *V(data) += 1;
  __threadfence(), *V(flag) = 0;
}
KERNEL(test_and_set) {
  do while (*V(flag)) {} while (atomicExch(flag, 1));
  int seen = *V(data);
  *V(data) = seen + 1;
  __threadfence(), *V(flag) = 0;
}
KERNEL(tickets) {
  int mine = atomicAdd(flag + 1, 1);
  while (atomicAdd(flag, 0) != mine) {}
  *data += 1;
  __threadfence(), *V(flag) += 1;
}
KERNEL(turns) { while (*V(data) != B) {} *V(data) += 1; }
KERNEL(generations) {
  for (int round = 0; round < 3; ++round) {
    __threadfence();
    int generation = *V(data);
    if (atomicAdd(flag, 1) == gridDim.x - 1) *V(flag) = 0, __threadfence(), *V(data) = generation + 1;
    else while (*V(data) == generation) {}
  }
}
// A status is 1 with a block's own sum, and 2 with the sum up to it.
KERNEL(look_back) {
  volatile int* status = flag;
  int before = 0;
  status[B] = (B + 1) << 2 | (B ? 1 : 2);
  for (int other = B - 1; other >= 0; --other) {
    int word = status[other];
    while (word == 0) word = status[other];
    before += word >> 2;
    if (word & 2) break;
  }
  status[B] = (before + B + 1) << 2 | 2;
  if (B == gridDim.x - 1) *data = before;
}
KERNEL(look_back_by_warp) {
  if (T == 0) V(data)[1 + B] = 1, __threadfence(), V(flag)[B] = 1;
  int status;
  do status = T < B ? V(flag)[T] : 1; while (__any_sync(~0u, status == 0));
  int sum = __reduce_add_sync(~0u, T < B ? V(data)[1 + T] : 0);
  if (T == 0 && B == gridDim.x - 1) *data = sum;
}
KERNEL(done_once_a_lap) {
  for (int i = T; i < 999 && !*V(flag); i += 64) if (i % 150 == 149) *V(flag) = i;
}
KERNEL(done_by_way_of_shared_memory) {
  __shared__ bool stop;
  for (int lap = 0; lap < 9; ++lap) {
    if (T == B) stop = V(flag)[T - B] != 0;
    __syncthreads();
    if (stop) break;
    if (lap == 2 + B && T == 0) *V(flag) = lap;
    __syncthreads();
  }
}
KERNEL(done_by_way_of_a_variable) {
  bool done = false;
  while (!done) {
    if (V(flag)[T % 2]) done = true;
    if (B == 1) V(flag)[T % 2] = 1 + T;
  }
}
KERNEL(one_try_each) {
  if (B) data[1 + T] = 1, __threadfence(), V(flag)[T] = 1;
  else if (V(flag)[T]) data[1 + T] += 1;
}
KERNEL(found_already) { if (*V(flag)) return; if (T % 40 == 7) *V(flag) = T; }
KERNEL(look_before_atomic) { if (V(data)[T % 2] < T) atomicMax(data + T % 2, T); }
KERNEL(elect_a_lane) { *V(flag) = T; if (*V(flag) == T) *data += 1; }

KERNEL(says_if_cooperative) { *data = cg::this_grid().is_valid() + 1; }
KERNEL(grid_barrier) { flag[2 * B + T] = B; cg::this_grid().sync(); if (B + T == 0) *data = flag[5]; }  // invalid-launch
void cooperatively(void (*kernel)(int*, int*), int wanted) {
  run("cooperatively", wanted, [=](int* words) {
    int* flag = words + 512;
    void* arguments[] = {&words, &flag};
    musaLaunchCooperativeKernel((void*)kernel, 3, 2, arguments, 0, 0);
  });
}

int main(int, char** words) {
  chosen = words[1];
  const int two_warps = 2 * warpSize;
  RUN(own_counters, 3, 64, 64), RUN(mixed_in_one_block, 1, 64, 64), RUN(wide_builtin, 2, 64, 128);
  RUN(atomic_stores, 2, 64, 0);
  RUN(release_store, 2, 1, 5), RUN(release_add, 2, 1, 5), RUN(sync_builtins, 2, 1, 5);
  RUN(two_fences, 2, 1, 5), RUN(within_block, 1, two_warps, 5), RUN(volatile_flag, 2, 1, 5);
  RUN(reduce_in_a_warp, 1, 256, 255 * 128);
  RUN(sum_in_each_warp, 2, 128, 256), RUN(least_in_each_warp, 2, 128, 256 / warpSize);
  RUN(several_writers, 4, 1, 1), RUN(one_value, 2, 64, 1), RUN(between_warps, 1, two_warps, 7);
  RUN(lock, 5, 1, 5), RUN(test_and_set, 5, 1, 5), RUN(tickets, 5, 1, 5), RUN(turns, 5, 1, 5);
  RUN(generations, 4, 1, 3), RUN(look_back, 6, 1, 15), RUN(look_back_by_warp, 6, 32, 5);
  RUN(done_once_a_lap, 2, 64, 0), RUN(done_by_way_of_shared_memory, 3, 64, 0);
  RUN(done_by_way_of_a_variable, 2, 64, 0), RUN(found_already, 2, 64, 0);
  RUN(look_before_atomic, 2, 64, 62), RUN(elect_a_lane, 1, 32, 1), RUN(one_try_each, 2, 64, 0);
  RUN(says_if_cooperative, 1, 1, 1), cooperatively(says_if_cooperative, 2), cooperatively(grid_barrier, 2);

  RUN(block_counter, 2, 32, 64), RUN(block_against_device, 2, 32, 31), RUN(block_swap, 2, 1, 1);
  RUN(scoped_builtin, 2, 1, 2);
  RUN(relaxed_store, 2, 1, -1), RUN(relaxed_load, 2, 1, -1), RUN(release_fence_after_load, 2, 1, -1);
  RUN(acquire_fence, 2, 1, -1), RUN(signal_fence, 2, 1, -1), RUN(other_address, 2, 1, -1);
  RUN(narrow_poll, 2, 1, -1), RUN(narrow_fence, 2, 1, -1), RUN(narrow_flag, 2, 1, -1), RUN(narrow_store, 2, 1, -1);
  RUN(counter, 2, 1, -1), RUN(counter_in_one_warp, 1, 32, -1), RUN(counter_against_atomic, 2, 1, -1);
  RUN(counted_barrier, 2, 1, -1), RUN(count_up_to, 2, 1, -1), RUN(maximum, 2, 32, -1);
  RUN(fenced_counter, 2, 1, -1), RUN(last_writer, 2, 1, -1), RUN(total_too_early, 1, two_warps, -1);
  RUN(swap_across_warps, 1, 64, -1), RUN(data_without_fence, 2, 1, -1);
  RUN(reduce_in_two_warps, 1, 256, -1), RUN(sum_of_all_warps, 1, 128, -1);
  RUN(sums_of_windows, 1, 128, -1), RUN(sums_of_earlier_cells, 1, 128, -1);
  fflush(stdout);
  RUN(grid_barrier, 3, 2, -1);
  return failures;
}
