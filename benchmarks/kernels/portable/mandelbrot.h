// The steps that each point takes to escape.
#include "portable.h"

KERNEL mandelbrot(GLOBAL int *out, int side, int limit) {
  int col = GLOBAL_X, row = GLOBAL_Y;
  if (col >= side || row >= side) return;
  float cx = -2.0f + 3.0f * col / side, cy = -1.5f + 3.0f * row / side;
  float x = 0.0f, y = 0.0f;
  int steps = 0;
  while (steps < limit && x * x + y * y <= 4.0f) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    steps++;
  }
  out[row * side + col] = steps;
}
