// The pull of all bodies on each, a tile of bodies at a time. A body's mass is its w.
#include "portable.h"

KERNEL nbody(GLOBAL const float4 *bodies, GLOBAL float *pull, int n) {
  SHARED float4 tile[BLOCK];
  int i = GLOBAL_X;
  float4 own = bodies[i];
  float ax = 0.0f, ay = 0.0f, az = 0.0f;
  for (int first = 0; first < n; first += BLOCK) {
    tile[THREAD_X] = bodies[first + THREAD_X];
    SYNC();
    for (int j = 0; j < BLOCK; j++) {
      float dx = tile[j].x - own.x, dy = tile[j].y - own.y, dz = tile[j].z - own.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      float scale = tile[j].w * inverse * inverse * inverse;
      ax += dx * scale;
      ay += dy * scale;
      az += dz * scale;
    }
    SYNC();
  }
  pull[3 * i] = ax;
  pull[3 * i + 1] = ay;
  pull[3 * i + 2] = az;
}
