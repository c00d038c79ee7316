// Where each key is in a sorted table, or -1.
#include "portable.h"

KERNEL binary_search(GLOBAL const int *table, GLOBAL const int *keys, GLOBAL int *out, int size, int n) {
  int i = GLOBAL_X;
  if (i >= n) return;
  int key = keys[i], low = 0, high = size - 1, found = -1;
  while (low <= high) {
    int middle = low + (high - low) / 2;
    if (table[middle] == key) {
      found = middle;
      break;
    }
    if (table[middle] < key)
      low = middle + 1;
    else
      high = middle - 1;
  }
  out[i] = found;
}
