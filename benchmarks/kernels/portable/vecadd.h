// The sum of two vectors.
#include "portable.h"

KERNEL vecadd(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *out, int n) {
  int i = GLOBAL_X;
  if (i < n) out[i] = a[i] + b[i];
}
