// A softmax, with a block for each row.
#include "portable.h"

KERNEL softmax(GLOBAL const float *in, GLOBAL float *out, int width) {
  SHARED float part[BLOCK];
  int t = THREAD_X;
  GLOBAL const float *x = in + BLOCK_X * width;
  GLOBAL float *y = out + BLOCK_X * width;
  float most = -INFINITY, sum = 0.0f;
  for (int j = t; j < width; j += BLOCK) most = fmaxf(most, x[j]);
  part[t] = most;
  SYNC();
  for (int step = BLOCK / 2; step > 0; step /= 2) {
    if (t < step) part[t] = fmaxf(part[t], part[t + step]);
    SYNC();
  }
  most = part[0];
  SYNC();
  for (int j = t; j < width; j += BLOCK) {
    y[j] = expf(x[j] - most);
    sum += y[j];
  }
  part[t] = sum;
  SYNC();
  for (int step = BLOCK / 2; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    SYNC();
  }
  for (int j = t; j < width; j += BLOCK) y[j] /= part[0];
}
