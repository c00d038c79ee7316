// A histogram of bytes, counted in shared memory by a loop that strides over the grid.
#include "portable.h"

KERNEL shared_histogram(GLOBAL const unsigned char *x, GLOBAL unsigned *out, int n) {
  SHARED unsigned counts[BLOCK];
  counts[THREAD_X] = 0;
  SYNC();
  for (int i = GLOBAL_X; i < n; i += THREADS_X) atomicAdd(&counts[x[i]], 1u);
  SYNC();
  atomicAdd(&out[THREAD_X], counts[THREAD_X]);
}
