// Gives each point to its nearest centre, and counts each centre's points.
#include "portable.h"

KERNEL kmeans(GLOBAL const float *points, GLOBAL const float *centres, GLOBAL int *nearest,
              GLOBAL int *counts, int n, int clusters, int features) {
  int i = GLOBAL_X;
  if (i >= n) return;
  int best = 0;
  float least = INFINITY;
  for (int c = 0; c < clusters; c++) {
    float distance = 0.0f;
    for (int f = 0; f < features; f++) {
      float d = points[i * features + f] - centres[c * features + f];
      distance += d * d;
    }
    if (distance < least) {
      least = distance;
      best = c;
    }
  }
  nearest[i] = best;
  atomicAdd(&counts[best], 1);
}
