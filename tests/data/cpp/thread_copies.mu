// A thread's asynchronous copies. A line that must be reported ends with the fault's kind.
// Where either of two lines may be, they are written as one.
#include <cooperative_groups/memcpy_async.h>
#include <musa_pipeline.h>
#include <musa_robust.h>
namespace cg = cooperative_groups;

constexpr int N = 64;
int failures;
// The kernels to run, or else all.
const char* chosen;
// in[i] is i + 1. Thread t must leave `wanted` in out[t], unless that is negative.
#define RUN(kernel, wanted) run(#kernel, kernel, [](int t) { return wanted; })
void run(const char* name, void (*kernel)(int*, int*), int (*wanted)(int)) {
  if (chosen && !strstr(chosen, name)) return;
  int host[8 * N], *in, *out;
  for (int i = 0; i < 8 * N; ++i) host[i] = i + 1;
  musaMalloc(&in, sizeof host), musaMemcpy(in, host, sizeof host, musaMemcpyHostToDevice);
  musaMalloc(&out, 4 * N), musaMemset(out, 0, 4 * N);
  kernel<<<1, N>>>(in, out);
  musaMemcpy(host, out, 4 * N, musaMemcpyDeviceToHost), musaFree(in), musaFree(out);
  for (int t = 0; t < N; ++t)
    if (wanted(t) >= 0 && host[t] != wanted(t)) printf("%s: %d at %d\n", name, host[t], t), ++failures;
  fflush(stdout);
}
#define KERNEL(name) __global__ void name(int* in, int* out)
#define ROWS __shared__ __align__(128) int rows[4][N]
#define T int(threadIdx.x)
#define COPY(row, from) __pipeline_memcpy_async(&rows[row][T], in + (from) * N + T, 4)
#define COMMIT __pipeline_commit()
#define WAIT __pipeline_wait_prior

KERNEL(own_cell) { ROWS; COPY(0, 0), COMMIT, WAIT(0), out[T] = rows[0][T]; }
KERNEL(empty_group_counts) { ROWS; COPY(0, 0), COMMIT, COMMIT, WAIT(1), out[T] = rows[0][T]; }
KERNEL(warp_sync_is_enough) { ROWS; COPY(0, 0), COMMIT, WAIT(0), __syncwarp(), out[T] = rows[0][T ^ 1]; }
KERNEL(source_is_free_after) { ROWS; COPY(0, 0), COMMIT, WAIT(0), in[T] = 0, out[T] = rows[0][T]; }
KERNEL(clamped_index) {
  ROWS;
  __pipeline_memcpy_async(&rows[0][min(T, 9)], in + min(T, 9), 4), COMMIT, WAIT(0), __syncthreads();
  out[T] = rows[0][9];
}
template <int stages> KERNEL(ring) {
  ROWS;
  for (int i = 0; i < stages - 1; ++i) COPY(i, i), COMMIT;
  for (int i = 0; i < 8; ++i) {
    WAIT(stages - 2), __syncthreads();
    if (int next = i + stages - 1; next < 8) COPY(next % stages, next);
    COMMIT, out[T] += rows[i % stages][N - 1 - T];
  }
}
KERNEL(counted_down) {
  ROWS;
  for (int i = 0; i < 4; ++i) COPY(i, i), COMMIT;
  for (int i = 0; i < 4; ++i) WAIT(3 - i), out[T] += rows[i][T];
}
KERNEL(zero_filled) {
  ROWS;
  int* mine = &rows[0][0] + 4 * T;
  __pipeline_memcpy_async(mine, T % 5 == 4 ? nullptr : in + 4 * T, 16, T % 5 * 4), COMMIT, WAIT(0);
  out[T] = !mine[0] + !mine[1] + !mine[2] + !mine[3];
}
KERNEL(by_groups) {
  ROWS;
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, rows[0], in, sizeof rows[0]);
  cg::memcpy_async(block, (char*)rows[1], 6, (const char*)in, 5);
  cg::wait_prior<1>(block);
  rows[2][T] = rows[0][N - 1 - T];
  cg::wait(block);
  cg::memcpy_async(block, out, rows[2], sizeof rows[2]), cg::wait(block);
  out[T] += ((char*)rows[1])[4];
}
KERNEL(vendor_groups) {
  ROWS;
  if (T < 2) __musa_memcpy_g2s(&rows[0][32 * T], in + 32 * T, 128, 0);
  __musa_memcpy_g2s_commit_group(), __musa_memcpy_g2s(&rows[1][T], in + T, 4, 0);
  __musa_memcpy_g2s_wait_group(0), __syncthreads(), out[T] = rows[0][T];
  __musa_memcpy_g2s_wait(), out[T] += rows[1][T];
}
KERNEL(bounded) {
  ROWS;
  __musa::robust_ptr<int> window(in + 8, 24), target(out, 48);
  __musa_memcpy_g2s_robust_v4(&rows[0][T], in + T, 4, window.get_v4_robust_addr(), 0);
  __musa_memcpy_g2s_robust(&rows[1][T], in + T, 4, window.get_robust_addr(), 0);
  __musa_memcpy_g2s_wait();
  int sum = rows[0][T] + rows[1][T] + __musa_ld_robust_i8(in + T, window.get_robust_addr());
  sum += __musa_ld_v4_robust_v4i32(in + (T & ~3), window.get_robust_ptr(), 0)[T % 4];
  __musa_st_v4_robust_i32(sum + 1, out + T, target.get_v4_robust_addr());
}

KERNEL(no_wait) { ROWS; COPY(0, 0), COMMIT, out[T] = rows[0][T], WAIT(0); }  // async-hazard
KERNEL(no_commit) { ROWS; COPY(0, 0), WAIT(0), out[T] = rows[0][T], COMMIT, WAIT(0); }  // async-hazard
KERNEL(newest_stays) { ROWS; COPY(0, 0), COMMIT, COPY(1, 1), COMMIT, WAIT(1), out[T] = rows[1][T], WAIT(0); }  // async-hazard
KERNEL(no_barrier) { ROWS; COPY(0, 0), COMMIT, WAIT(0), out[T] = rows[0][T ^ 1]; }  // async-hazard
KERNEL(barrier_first) { ROWS; COPY(0, 0), COMMIT, __syncthreads(), WAIT(0), out[T] = rows[0][T ^ 32]; }  // async-hazard
KERNEL(one_waits) { ROWS; COPY(0, 0), COMMIT; if (!T) WAIT(0); __syncthreads(), out[T] = rows[0][1], WAIT(0); }  // async-hazard
KERNEL(source_written) { ROWS; COPY(0, 0), COMMIT, in[T] = 0, WAIT(0); }  // async-hazard
KERNEL(copied_twice) { ROWS; COPY(0, 0), COPY(0, 1), COMMIT, WAIT(0); }  // async-hazard
KERNEL(still_read) { ROWS; rows[0][T] = 0, __syncthreads(), out[T] = rows[0][T ^ 32], COPY(0, 0), COMMIT, WAIT(0); }  // async-hazard
KERNEL(left_behind) { ROWS; COPY(0, 0), COMMIT; if (T) WAIT(0); }  // async-hazard
KERNEL(group_only_syncs) { ROWS; auto block = cg::this_thread_block(); cg::memcpy_async(block, rows[0], in, 256), block.sync(), out[T] = rows[0][T], cg::wait(block); }  // async-hazard
KERNEL(past_the_source) { ROWS; COPY(0, 8), COMMIT, WAIT(0); }  // out-of-bounds
KERNEL(not_aligned) { ROWS; __pipeline_memcpy_async(rows[0], in + 1, 8), COMMIT, WAIT(0); }  // misaligned
KERNEL(too_many_zeros) { ROWS; __pipeline_memcpy_async(&rows[0][T], in, 4, T), COMMIT, WAIT(0); }  // invalid-access
KERNEL(to_global) { __pipeline_memcpy_async(out + T, in, 4), COMMIT, WAIT(0); }  // invalid-access
KERNEL(odd_size) { ROWS; __pipeline_memcpy_async(rows[0], in, 12); }  // assert
KERNEL(across_the_end) { *out = __musa_ld_v4_robust_i64(in, __musa::robust_ptr<int>(in, 1).get_robust_ptr(), 0); }  // assert

int main(int, char** words) {
  chosen = words[1];
  RUN(own_cell, t + 1), RUN(empty_group_counts, t + 1), RUN(warp_sync_is_enough, (t ^ 1) + 1);
  RUN(source_is_free_after, t + 1), RUN(clamped_index, 10);
  RUN(ring<2>, 8 * (N - t) + 28 * N), RUN(ring<4>, 8 * (N - t) + 28 * N);
  RUN(counted_down, 4 * (t + 1) + 6 * N), RUN(zero_filled, t % 5), RUN(by_groups, N - t + 2);
  RUN(vendor_groups, 2 * (t + 1)), RUN(bounded, t >= 48 ? 0 : t >= 8 && t < 32 ? 4 * (t + 1) + 1 : 1);

  RUN(no_wait, -1), RUN(no_commit, -1), RUN(newest_stays, -1), RUN(no_barrier, -1);
  RUN(barrier_first, -1), RUN(one_waits, -1), RUN(source_written, -1), RUN(copied_twice, -1);
  RUN(still_read, -1), RUN(left_behind, -1), RUN(group_only_syncs, -1), RUN(past_the_source, -1);
  RUN(not_aligned, -1), RUN(too_many_zeros, -1), RUN(to_global, -1), RUN(odd_size, -1);
  RUN(across_the_end, -1);
  return failures;
}
