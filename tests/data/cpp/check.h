// What the self-checking programs share. A failed check prints its line; main returns `failures`.
#include <cstdio>
#include <cstring>
#include <vector>

static int failures;
#define CHECK(...) (void)((__VA_ARGS__) || (printf("line %d: %s\n", __LINE__, #__VA_ARGS__), ++failures))

template <class F, class T> __global__ void tabulate(F f, T* out) { out[threadIdx.x] = f(threadIdx.x); }

// f(0), f(1), ... from the threads of one block.
template <class T, class F> std::vector<T> on_device(F f, int count = 32) {
  std::vector<T> values(count);
  T* out;
  musaMalloc(&out, count * sizeof(T));
  tabulate<<<1, count>>>(f, out);
  musaMemcpy(values.data(), out, count * sizeof(T), musaMemcpyDeviceToHost);
  musaFree(out);
  return values;
}

// Compares a device expression in `i` with a host one.
#define EXPECT(T, device, host)                                                               \
  do {                                                                                        \
    auto got = on_device<T>([=] __device__(int i) -> T { return device; });                   \
    for (int i = 0; i < 32; ++i)                                                              \
      if (!(got[i] == T(host))) {                                                             \
        printf("line %d, i = %d: %.17g, not %.17g\n", __LINE__, i, double(got[i]), double(T(host))); \
        ++failures;                                                                           \
        break;                                                                                \
      }                                                                                       \
  } while (0)
#define SAME(T, ...) EXPECT(T, (__VA_ARGS__), (__VA_ARGS__))
