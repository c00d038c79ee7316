// Blelloch's exclusive sums, of two values for each thread of a block.
#include "portable.h"

KERNEL scan(GLOBAL const int *in, GLOBAL int *out) {
  SHARED int sums[2 * BLOCK];
  int t = THREAD_X, first = 2 * BLOCK * BLOCK_X, stride = 1;
  sums[t] = in[first + t];
  sums[t + BLOCK] = in[first + t + BLOCK];
  for (int active = BLOCK; active > 0; active >>= 1) {
    SYNC();
    if (t < active) sums[stride * (2 * t + 2) - 1] += sums[stride * (2 * t + 1) - 1];
    stride <<= 1;
  }
  if (t == 0) sums[2 * BLOCK - 1] = 0;
  for (int active = 1; active <= BLOCK; active <<= 1) {
    stride >>= 1;
    SYNC();
    if (t < active) {
      int left = stride * (2 * t + 1) - 1, right = left + stride, kept = sums[left];
      sums[left] = sums[right];
      sums[right] += kept;
    }
  }
  SYNC();
  out[first + t] = sums[t];
  out[first + t + BLOCK] = sums[t + BLOCK];
}
