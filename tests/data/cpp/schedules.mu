// Kernels without races, for a run in shuffled order. Each takes an array of zeros.

// These depend on the order.

__global__ void lanes_queue(int* x) { x[1 + atomicAdd(x, 1)] = threadIdx.x; }

__global__ void last_block(int* x) {
  if (threadIdx.x == 0) atomicExch(x, blockIdx.x);
}

__global__ void last_branch(int* x) {
  __syncthreads();
  if (threadIdx.x == 0) atomicExch(x, 1);
  if (threadIdx.x == 32) atomicExch(x, 2);
}

// In lockstep, all have counted themselves before any looks.
__global__ void count_too_early(int* x) {
  atomicAdd(x, 1);
  int seen = atomicAdd(x, 0);
  if (threadIdx.x == 0 && blockIdx.x == 0) x[1] = seen;
}

// These do not.

// x[2 * b + 1] is the sum of the numbers up to b. Each block waits for the one before.
__global__ void look_back(int* x) {
  int b = blockIdx.x, before = 0;
  if (threadIdx.x) return;
  if (b) {
    while (atomicAdd(&x[2 * b - 2], 0) == 0) {}
    __threadfence();
    before = x[2 * b - 1];
  }
  x[2 * b + 1] = before + b;
  __threadfence();
  atomicExch(&x[2 * b], 1);
}

// Each block waits for one that is far ahead, and yet resident.
__global__ void look_ahead(int* x) {
  atomicExch(&x[blockIdx.x], 1);
  if (blockIdx.x + 7 < gridDim.x)
    while (atomicAdd(&x[blockIdx.x + 7], 0) == 0) {}
}

__global__ void locked_count(int* x) {
  if (threadIdx.x % 32) return;
  while (atomicCAS(x, 0, 1)) {}
  __threadfence();
  x[1] += 1;
  __threadfence();
  atomicExch(x, 0);
}

__global__ void last_one_sums(int* x) {
  x[2 + blockIdx.x * blockDim.x + threadIdx.x] = 1;
  __threadfence();
  int all = gridDim.x * blockDim.x;
  if (atomicAdd(x, 1) != all - 1) return;
  __threadfence();
  for (int i = 0; i < all; ++i) x[1] += x[2 + i];
}

__global__ void block_sums(int* x) {
  __shared__ int part[128];
  part[threadIdx.x] = threadIdx.x;
  for (int half = blockDim.x / 2; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(x, part[0]);
}

__global__ void in_step(int* x) {
  for (int i = 0; i < threadIdx.x % 5; ++i) atomicAdd(x, 1);
  x[1 + threadIdx.x] = __activemask();
}

__global__ void never_set(int* x) {
  while (atomicAdd(x, 0) == 0) __syncthreads();
}
