// Lanes that exchange values through volatile memory with no sync, as older samples do.
#include "check.h"

__device__ int reduced(int t) {
  __shared__ volatile int sums[64];
  sums[t] = t, sums[t + 32] = t + 32;
  sums[t] += sums[t + 32];
  sums[t] += sums[t + 16];
  sums[t] += sums[t + 8];
  sums[t] += sums[t + 4];
  sums[t] += sums[t + 2];
  sums[t] += sums[t + 1];
  return sums[0];
}

__device__ int scanned(int t) {
  __shared__ volatile int sums[32];
  sums[t] = t;
  for (int distance = 1; distance < 32; distance *= 2)
    if (t >= distance) sums[t] += sums[t - distance];
  return sums[t];
}

// Of the lanes that write one bin at once, the one whose tag stays has counted itself.
__device__ int counted(int t) {
  __shared__ volatile int bins[4];
  bins[t % 4] = 0;
  int tagged;
  do bins[t % 4] = tagged = t << 8 | ((bins[t % 4] & 255) + 1);
  while (bins[t % 4] != tagged);
  __syncthreads();
  return bins[t % 4] & 255;
}

int main() {
  EXPECT(int, reduced(i), 63 * 64 / 2);
  EXPECT(int, scanned(i), i * (i + 1) / 2);
  EXPECT(int, counted(i), 8);
  return failures;
}
