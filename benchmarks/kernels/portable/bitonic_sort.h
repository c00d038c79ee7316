// Sorts each block's keys in shared memory.
#include "portable.h"

KERNEL bitonic_sort(GLOBAL int *keys) {
  SHARED int part[BLOCK];
  int t = THREAD_X;
  part[t] = keys[GLOBAL_X];
  SYNC();
  for (int size = 2; size <= BLOCK; size <<= 1)
    for (int stride = size >> 1; stride > 0; stride >>= 1) {
      int other = t ^ stride;
      if (other > t) {
        int a = part[t], b = part[other];
        if ((a > b) == ((t & size) == 0)) {
          part[t] = b;
          part[other] = a;
        }
      }
      SYNC();
    }
  keys[GLOBAL_X] = part[t];
}
