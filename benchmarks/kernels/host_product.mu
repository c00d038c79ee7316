// A matrix product in host code. The managed variable makes musa-cc check the host's accesses.
#include <vector>

__managed__ int unused;

int main() {
  const int n = 400;
  std::vector<float> a(n * n, 1), b(n * n, 2), c(n * n);
  clock_t start = clock();
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  printf("%g\n", double(clock() - start) / CLOCKS_PER_SEC);
  return c != std::vector<float>(n * n, 2 * n);
}
