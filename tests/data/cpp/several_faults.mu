// A program with many faults. The letters of its argument choose them, in order.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <unistd.h>

struct Table { int** rows; };

__device__ __forceinline__ void put(int* to, int value) {
  /* 竞争 */ *to = value;  // race
}

__global__ void tolerated(int* out) { put(out, threadIdx.x); }

__global__ void overrun(Table table) {
  table.rows[0][threadIdx.x + 1] = 1;  // out-of-bounds
}

__global__ void doubled(int* x) { x[threadIdx.x] *= 2; }

__global__ void unset(int* x) {
  x[threadIdx.x] *= 3;  // uninitialized
}

__global__ void stale(int* x) {
  x[threadIdx.x] = 0;  // use-after-free
}

int main(int, char** argv) {
  int *out, *row, *fresh, *freed, **rows, host[64];
  for (int** each : {&out, &row, &fresh, &freed}) musaMalloc(each, 128);
  musaMalloc(&rows, 8);
  musaMemcpy(rows, &row, 8, musaMemcpyHostToDevice);
  musaFree(freed);
  for (const char* step = argv[1]; *step; ++step) {
    switch (*step) {
      case 'r': tolerated<<<2, 32>>>(out); break;
      case 'o':
        overrun<<<1, 32>>>(Table{rows});
        doubled<<<1, 32>>>(row);
        musaMemcpy(host, row, 128, musaMemcpyDeviceToHost);
        break;
      case 'u': unset<<<1, 32>>>(fresh); break;
      case 's': stale<<<1, 32>>>(freed); break;
      case 'f':
        musaFree(freed);  // invalid-free
        break;
      case 'c':
        musaMemcpy(row, host, sizeof host, musaMemcpyHostToDevice);  // long copy
        doubled<<<1, 32>>>(row);
        break;
      case '7': return 7;
      case 'A': abort();
      case 'E': _exit(0);
      case 'W': for (;;) pause();
    }
    musaDeviceSynchronize();
    fprintf(stderr, "after %c\n", *step);
  }
}
