// Makes the mistake that its argument names, at the line that is marked with that name.
#include <unistd.h>

#include <string>

__constant__ int limit;
__global__ void local(int* out, int n) {
  int sum, window[4] = {};
  if (n == 4) *out = window[n];  // local_overrun
  for (int i = 0; i < n; ++i) sum += i;
  if (sum) *out = 1;  // unset_local
}
__global__ void store(int* out) { *out = 1; }  // host_pointer

int main(int, char** argv) {
  std::string mistake = argv[1];
  int *device, *pinned, host[8];
  musaMalloc(&device, 16);
  musaMallocHost(&pinned, 16);
  printf("started\n");
  if (mistake == "unset_local") local<<<1, 1>>>(device, 2);
  if (mistake == "local_overrun") local<<<1, 1>>>(device, 4);
  if (mistake == "host_pointer") store<<<1, 1>>>(host);
  if (mistake == "long_copy") musaMemcpy(host, device, 32, musaMemcpyDeviceToHost);  // long_copy
  if (mistake == "direction") musaMemcpy(device, host, 4, musaMemcpyDeviceToHost);  // direction
  if (mistake == "unmapped") musaMemcpyToSymbol(limit, (void*)64, 4);  // unmapped
  if (mistake == "wrong_free") musaFree(pinned);  // wrong_free
  if (mistake == "dereference") *device = 1;  // dereference
  if (mistake == "stale") musaFreeHost(pinned), *pinned = 1;  // stale
  if (mistake == "unfetched") store<<<1, 2048>>>(device);  // unfetched
  if (mistake == "own_crash") *(volatile int*)8 = 1;
  if (mistake == "idle") fflush(stdout), pause();
  store<<<2, 1>>>(pinned);
  return 42;
}
