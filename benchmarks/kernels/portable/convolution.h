// A square filter over an image of bytes, whose edge is repeated.
#include "portable.h"

KERNEL convolution(GLOBAL const unsigned char *image, GLOBAL const float *filter, GLOBAL float *out,
                   int side, int radius) {
  int x = GLOBAL_X, y = GLOBAL_Y;
  if (x >= side || y >= side) return;
  float sum = 0.0f;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      int row = min(max(y + dy, 0), side - 1), col = min(max(x + dx, 0), side - 1);
      sum += image[row * side + col] * filter[(dy + radius) * (2 * radius + 1) + dx + radius];
    }
  out[y * side + x] = sum;
}
