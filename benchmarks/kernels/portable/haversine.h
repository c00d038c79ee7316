// The distance over the globe from each place to one other.
#include "portable.h"

KERNEL haversine(GLOBAL const float *latitude, GLOBAL const float *longitude, GLOBAL float *out,
                 float to_latitude, float to_longitude, int n) {
  int i = GLOBAL_X;
  if (i < n) {
    float north = sinf(0.5f * (latitude[i] - to_latitude));
    float east = sinf(0.5f * (longitude[i] - to_longitude));
    float h = north * north + cosf(latitude[i]) * cosf(to_latitude) * east * east;
    out[i] = 2.0f * 6371.0f * asinf(sqrtf(h));
  }
}
