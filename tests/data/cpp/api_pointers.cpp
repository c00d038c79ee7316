// The runtime's functions as values, for any C++ compiler, with a per-thread default stream.
#include <musa_runtime.h>

#include <functional>
#include <memory>

template <musaError_t (*destroy)(musaEvent_t)> struct Event {
  musaEvent_t handle;
  Event() { ::musaEventCreate(&handle, musaEventDisableTiming); }
  ~Event() { destroy(handle); }
};

int main() {
  musaError_t (*allocate)(void**, size_t) = musaMalloc;
  musaError_t (*allocate_ints)(int**, size_t) = musaMalloc;
  auto wait = musaDeviceSynchronize;
  decltype(musaMemset)* set = &musaMemset;
  std::function<musaError_t(void*, const void*, size_t, musaMemcpyKind)> copy = musaMemcpy;
  void* block;
  int *cells, *pinned, value;
  if (allocate(&block, 4) || allocate_ints(&cells, 4) || musaMallocHost<int>(&pinned, 4)) return 1;
  std::unique_ptr<void, decltype(&musaFree)> owner(block, musaFree);
  std::shared_ptr<int> sharer(pinned, musaFreeHost);
  Event<musaEventDestroy> event;
  if (set(cells, 1, 4) || wait() || copy(&value, cells, 4, musaMemcpyDefault) || value != 0x01010101) return 2;
  musaStream_t stream;
  musaStreamCreate(&stream);
  musaMemsetAsync(cells, 2, 4, stream);  // earlier
  musaMemset(cells, 3, 4);  // later
}
