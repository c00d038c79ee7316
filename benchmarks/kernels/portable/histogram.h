// A histogram, by atomics on global memory.
#include "portable.h"

KERNEL histogram(GLOBAL const int *x, GLOBAL int *out, int n) {
  int i = GLOBAL_X;
  if (i < n) atomicAdd(&out[x[i]], 1);
}
