// One step of the heat equation, with the border held.
#include "portable.h"

KERNEL stencil(GLOBAL const float *in, GLOBAL float *out, int side) {
  int x = GLOBAL_X, y = GLOBAL_Y, at = y * side + x;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1)
    out[at] = in[at];
  else
    out[at] = in[at] + 0.2f * (in[at - 1] + in[at + 1] + in[at - side] + in[at + side] - 4.0f * in[at]);
}
