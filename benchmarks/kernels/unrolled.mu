// A long kernel that one warp runs once: templates unroll its rounds over a small local array.
const int ROUNDS = 180, WORDS = 4, THREADS = 32;

template <int Round> __host__ __device__ __forceinline__ void mix(unsigned (&words)[WORDS]) {
  if constexpr (Round > 0) {
    mix<Round - 1>(words);
    for (int i = 0; i < WORDS; i++) words[i] = words[i] * 5 + words[(i + Round) % WORDS];
  }
}

__host__ __device__ unsigned mixed(unsigned seed) {
  unsigned words[WORDS] = {seed, 1, 2, 3};
  mix<ROUNDS>(words);
  return words[0];
}

__global__ void mix_each(unsigned *out) { out[threadIdx.x] = mixed(threadIdx.x); }

int main() {
  unsigned *out, found[THREADS];
  musaMalloc(&out, sizeof found);
  mix_each<<<1, THREADS>>>(out);
  musaMemcpy(found, out, sizeof found, musaMemcpyDeviceToHost);
  for (int thread = 0; thread < THREADS; thread++)
    if (found[thread] != mixed(thread)) return 1;
}
