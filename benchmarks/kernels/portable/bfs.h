// One step of a breadth-first search: claims the frontier's new neighbours, and queues them.
#include "portable.h"

KERNEL bfs(GLOBAL const int *starts, GLOBAL const int *edges, GLOBAL const int *frontier,
           GLOBAL int *levels, GLOBAL int *queue, GLOBAL int *queued, int n, int level) {
  int i = GLOBAL_X;
  if (i >= n) return;
  int node = frontier[i];
  for (int e = starts[node]; e < starts[node + 1]; e++) {
    int next = edges[e];
    if (atomicCAS(&levels[next], -1, level + 1) == -1) queue[atomicAdd(queued, 1)] = next;
  }
}
