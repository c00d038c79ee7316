// A transpose through a padded tile of 32 x 32, in blocks of 32 x 8 threads.
#include "portable.h"

KERNEL transpose(GLOBAL const float *in, GLOBAL float *out, int side) {
  SHARED float tile[32][33];
  int x = BLOCK_X * 32 + THREAD_X, y = BLOCK_Y * 32 + THREAD_Y;
  for (int j = 0; j < 32; j += 8) tile[THREAD_Y + j][THREAD_X] = in[(y + j) * side + x];
  SYNC();
  x = BLOCK_Y * 32 + THREAD_X;
  y = BLOCK_X * 32 + THREAD_Y;
  for (int j = 0; j < 32; j += 8) out[(y + j) * side + x] = tile[THREAD_X][THREAD_Y + j];
}
