// Each block's sum, by a tree in shared memory.
#include "portable.h"

KERNEL reduce(GLOBAL const float *x, GLOBAL float *out, int n) {
  SHARED float part[BLOCK];
  int t = THREAD_X, i = GLOBAL_X;
  part[t] = i < n ? x[i] : 0.0f;
  SYNC();
  for (int step = BLOCK / 2; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    SYNC();
  }
  if (t == 0) out[BLOCK_X] = part[0];
}
