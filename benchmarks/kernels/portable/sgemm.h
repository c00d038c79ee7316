// A matrix product, with tiles in shared memory.
#include "portable.h"

KERNEL sgemm(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *out, int n) {
  SHARED float sa[TILE][TILE], sb[TILE][TILE];
  int tx = THREAD_X, ty = THREAD_Y;
  int col = BLOCK_X * TILE + tx, row = BLOCK_Y * TILE + ty;
  float acc = 0.0f;
  for (int k0 = 0; k0 < n; k0 += TILE) {
    sa[ty][tx] = a[row * n + k0 + tx];
    sb[ty][tx] = b[(k0 + ty) * n + col];
    SYNC();
    for (int k = 0; k < TILE; k++) acc += sa[ty][k] * sb[k][tx];
    SYNC();
  }
  out[row * n + col] = acc;
}
