// usage: repeated LOOP COUNT. Does one thing again and again, for benchmarks/growth.py.
#include <stdlib.h>

#include <functional>
#include <map>
#include <string>

const int CELLS = 4096, BYTES = CELLS * sizeof(int), POOL = 4;

__global__ void step(int* cells) { cells[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main(int, char** words) {
  const std::string loop = words[1];
  static int host[CELLS];
  int *buffers[POOL], *passing;
  for (int*& buffer : buffers) musaMalloc(&buffer, BYTES), musaMemset(buffer, 0, BYTES);
  musaDeviceSynchronize();
  int* cells = buffers[0];
  musaStream_t pool[POOL], stream;
  if (loop == "launches_in_streams")
    for (musaStream_t& each : pool) musaStreamCreate(&each);
  musaEvent_t link, event;
  musaEventCreate(&link);

  auto launch = [](int* cells, musaStream_t in) { step<<<CELLS / 256, 256, 0, in>>>(cells); };
  auto clear = [&] { musaMemsetAsync(cells, 0, BYTES, stream); };
  std::map<std::string, std::function<void(int)>> loops = {
      {"launches", [&](int) { launch(cells, 0); }},
      {"launches_with_waits", [&](int) { launch(cells, 0), musaDeviceSynchronize(); }},
      {"launches_in_streams", [&](int i) { launch(buffers[i % POOL], pool[i % POOL]); }},
      {"streams",
       [&](int) { musaStreamCreate(&stream), clear(), musaStreamSynchronize(stream), musaStreamDestroy(stream); }},
      {"streams_without_waits", [&](int) { musaStreamCreate(&stream), clear(), musaStreamDestroy(stream); }},
      {"streams_in_a_chain",
       [&](int) {
         musaStreamCreateWithFlags(&stream, musaStreamNonBlocking), musaStreamWaitEvent(stream, link, 0);
         clear(), musaEventRecord(link, stream), musaStreamDestroy(stream);
       }},
      {"streams_that_are_joined",
       [&](int) {
         musaStreamCreateWithFlags(&stream, musaStreamNonBlocking), clear();
         musaEventRecord(link, stream), musaStreamWaitEvent(0, link, 0), musaStreamDestroy(stream);
       }},
      {"events", [&](int) { musaEventCreate(&event), musaEventRecord(event), musaEventDestroy(event); }},
      {"allocations", [&](int) { musaMalloc(&passing, BYTES), musaFree(passing); }},
      {"managed_allocations", [&](int) { musaMallocManaged(&passing, BYTES), *passing = 1, musaFree(passing); }},
      {"copies", [&](int) { musaMemcpyAsync(cells, host, BYTES, musaMemcpyHostToDevice); }},
  };
  for (int i = 0, count = atoi(words[2]); i < count; ++i) loops.at(loop)(i);
  return musaDeviceSynchronize() || musaGetLastError();
}
