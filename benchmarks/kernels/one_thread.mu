// One thread's long serial loop: arithmetic with carries on a local array, in a helper.
const int ROUNDS = 5000, WORDS = 8;

__host__ __device__ void scramble(unsigned *words, unsigned round) {
  unsigned long long carry = round;
  for (int i = 0; i < WORDS; i++) {
    carry += 40503ull * words[i] + words[(i + round) % WORDS];
    words[i] = unsigned(carry);
    carry >>= 32;
  }
}

__host__ __device__ unsigned scrambled(int rounds) {
  unsigned words[WORDS] = {1, 2, 3, 4, 5, 6, 7, 8};
  for (int round = 0; round < rounds; round++) scramble(words, round);
  return words[0] ^ words[WORDS - 1];
}

__global__ void serial(unsigned *out, int rounds) { *out = scrambled(rounds); }

int main() {
  unsigned *out, found;
  musaMalloc(&out, sizeof found);
  serial<<<1, 1>>>(out, ROUNDS);
  musaMemcpy(&found, out, sizeof found, musaMemcpyDeviceToHost);
  return found != scrambled(ROUNDS);
}
