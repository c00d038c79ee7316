// A 3 x 3 median filter, by insertion sort in a local array.
#include "portable.h"

KERNEL median(GLOBAL const float *image, GLOBAL float *out, int side) {
  int x = GLOBAL_X, y = GLOBAL_Y, count = 0;
  float window[9];
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      window[count++] = image[min(max(y + dy, 0), side - 1) * side + min(max(x + dx, 0), side - 1)];
  for (int i = 1; i < 9; i++) {
    float value = window[i];
    int j = i;
    for (; j > 0 && window[j - 1] > value; j--) window[j] = window[j - 1];
    window[j] = value;
  }
  out[y * side + x] = window[4];
}
