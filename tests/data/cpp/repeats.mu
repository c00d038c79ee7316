// usage: repeats WAY [SEED]. Makes the same calls again and again, while things change under them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <functional>
#include <map>
#include <string>

const int CELLS = 64, BYTES = CELLS * sizeof(int), PAGE = 4096;

struct Odd {
  char tag;
  short parts[5];
};

__global__ void add(int* cells, char small, Odd odd, long long wide) {
  cells[threadIdx.x] += small + odd.tag + odd.parts[4] + int(wide >> 32);  // kernel
}
__global__ void clash(int* cells) { cells[0] = threadIdx.x; }
__global__ void make(int** place) { *place = (int*)malloc(BYTES), **place = 7; }
__global__ void drop(int** place, int now) {
  if (now) free(*place);
}

int* device(int byte = 0) {
  int* cells;
  musaMalloc(&cells, BYTES), musaMemset(cells, byte, BYTES);
  return cells;
}

char* pages() { return (char*)mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

// The arguments and the host's bytes differ each time, and one copy lies across two pages.
void values() {
  int *cells = device(), *across = (int*)(pages() + PAGE - 8), host[CELLS], sum = 0;
  for (int i = 0; i < 50; ++i) {
    for (int& each : host) each = sum;
    musaMemcpy(cells, host, BYTES, musaMemcpyHostToDevice);
    add<<<1, CELLS>>>(cells, i, Odd{1, {0, 0, 0, 0, short(2 * i)}}, (long long)i << 32);
    musaMemcpy(&sum, cells + 9, sizeof sum, musaMemcpyDeviceToHost);
  }
  musaMemcpy(across, cells, BYTES, musaMemcpyDeviceToHost);
  printf("%d %d %d\n", sum, across[0], across[CELLS - 1]);
}

// The fourth time, something is wrong with a call that has worked.
void spoil(std::function<void()> call, std::function<void()> change) {
  for (int i = 0; i < 4; ++i) {
    if (i == 3) change();
    printf("%d", i), call();
  }
}

void shuffled(int seed) {
  srand(seed);
  int *buffers[] = {device(1), device(2), device(3)}, *pinned, host[2] = {}, which = 0;
  musaMallocHost(&pinned, 8);
  musaStream_t stream;
  musaStreamCreate(&stream);
  musaEvent_t event;
  musaEventCreate(&event);
  musaGraph_t graph;
  for (int step = 0; step < 1500; ++step) {
    int*& cells = buffers[rand() % 3];
    musaStream_t in = rand() % 2 ? stream : 0;
    int status = 0, what = rand() % 10 ? rand() % 9 : 9 + rand() % 9;
    switch (what) {
      case 0: case 1: add<<<1, rand() % 9 ? CELLS : 0, 0, in>>>(cells, step, Odd{}, 0); break;
      case 2: status = musaMemcpy(host, cells, 8, musaMemcpyDeviceToHost); break;
      case 3: host[1] = step, status = musaMemcpyAsync(cells, host, 8, musaMemcpyHostToDevice, in); break;
      case 4: status = musaMemsetAsync(cells, 5, 4, in); break;
      case 5: status = musaGetLastError(); break;
      case 6: status = musaEventRecord(event, in); break;
      case 7: status = rand() % 2 ? musaStreamWaitEvent(in, event, 0) : musaEventQuery(event); break;
      case 8: status = rand() % 2 ? musaStreamSynchronize(in) : musaMemcpyAsync(pinned, cells, 8, musaMemcpyDefault, in); break;
      case 9: if (step > 1200) status = musaFree(cells); break;
      case 10: status = musaSetDevice(which = !which && rand() % 3 == 0); break;
      case 11: status = musaStreamDestroy(stream); break;
      case 12: case 13: status = musaStreamCreateWithFlags(&stream, rand() % 2); break;
      case 14: status = musaStreamBeginCapture(stream, musaStreamCaptureModeRelaxed); break;
      case 15: case 16: status = musaStreamEndCapture(stream, &graph); break;
      case 17: clash<<<1, 2, 0, in>>>(cells); break;
    }
    printf("%d: %d %d %d\n", what, status, host[0], host[1]);
  }
}

int main(int, char** words) {
  int *cells = device(), first = 0, **place;
  char* page = pages();
  auto launch = [&] { add<<<1, CELLS>>>(cells, 0, Odd{}, 0); };
  auto fetch = [&] { musaMemcpy(page, cells, 4, musaMemcpyDeviceToHost); };  // fetch
  auto send = [&] { musaMemcpy(cells, page, 4, musaMemcpyHostToDevice); };   // send
  void* arguments[] = {&cells, page, page, page};
  void** listed = (void**)memcpy(page + PAGE, arguments, sizeof arguments);
  auto launch_listed = [&] { musaLaunchKernel((void*)add, 1, CELLS, listed, 0, 0); };  // listed
  auto ask = [&] { musaGetDevice((int*)page); };                                       // ask
  auto unmap = [&] { munmap(page, PAGE); };
  auto protect = [&] { mprotect(page, PAGE, PROT_READ); };
  std::map<std::string, std::function<void()>> ways = {
      {"values", values},
      {"shuffled", [&] { shuffled(atoi(words[2])); }},
      {"read_only_destination", [&] { spoil(fetch, protect); }},
      {"read_only_result", [&] { spoil(ask, protect); }},
      {"unmapped_source", [&] { spoil(send, unmap); }},
      {"unmapped_argument", [&] { spoil(launch_listed, unmap); }},
      {"unmapped_list", [&] { spoil(launch_listed, [&] { munmap(listed, PAGE); }); }},
      {"freed_source", [&] { spoil(fetch, [&] { musaFree(cells); }); }},
      {"freed_argument", [&] { spoil(launch, [&] { musaFree(cells); }); }},
      {"other_device", [&] { spoil(launch, [&] { musaSetDevice(1); }); }},
      {"freed_by_kernel",
       [&] {
         musaMalloc(&place, 8), make<<<1, 1>>>(place), musaMemcpy(&cells, place, 8, musaMemcpyDeviceToHost);
         spoil([&] { drop<<<1, 1>>>(place, first), fetch(); }, [&] { first = 1; });
       }},
  };
  ways.at(words[1])();
}
