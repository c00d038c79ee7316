// A loop over time steps: each is a tiny launch, and a copy of one result to the host.
const int STEPS = 10000, CELLS = 64;

__global__ void advance(const int *before, int *after) {
  after[threadIdx.x] = before[(threadIdx.x + 1) % CELLS] + 1;
}

int main() {
  int *cells[2], first;
  for (int *&each : cells) musaMalloc(&each, CELLS * sizeof(int));
  musaMemset(cells[0], 0, CELLS * sizeof(int));
  for (int step = 1; step <= STEPS; step++) {
    advance<<<1, CELLS>>>(cells[1 - step % 2], cells[step % 2]);
    musaMemcpy(&first, cells[step % 2], sizeof first, musaMemcpyDeviceToHost);
    if (first != step) return 1;
  }
}
