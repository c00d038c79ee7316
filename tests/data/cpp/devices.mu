// Bad arguments, limits, resets, per-thread streams and two devices. Expected codes and values are
// those that CUDA documents.
#include <cooperative_groups.h>

#include "ways.h"

constexpr auto UP = musaMemcpyHostToDevice;

__device__ int counter = 5;
__device__ int* to_counter = &counter;
__managed__ int total = 7;
int *cells, *other;

__global__ void put(int* to, int value) { *to = value; }
__global__ void add(int* to, int amount) { *to += amount; }
__global__ void bump() { ++*to_counter, ++total; }
__global__ void gate(volatile int* open) { while (!*open) {} }
__global__ void meet(int* count) { atomicAdd(count, 1), cooperative_groups::this_grid().sync(); }
__global__ void grab(int** to, size_t size) { *to = (int*)malloc(size); }
__global__ void release(int** block) { free(*block); }
__global__ void release_hosts(int* block) { free(block); }  // kernel_frees_hosts
__global__ void after_reset(int* to) { *to = 1; }  // kernel_after_reset
__global__ void remote(int* to) { *to = 1; }  // no_peer_access
__global__ void in_pool(int* to) { *to = 1; }  // no_pool_access
__global__ void racing_a(int* to) { ++*to; }  // thread_that_has_ended
__global__ void racing_b(int* to) { ++*to; }  // two_devices

int* from_heap(size_t size) {
  int* block;
  grab<<<1, 1>>>((int**)cells, size), musaMemcpy(&block, cells, sizeof block, musaMemcpyDefault);
  return block;
}
int count() {
  int value;
  return musaMemcpyFromSymbol(&value, counter, sizeof value), value;
}

const Ways FAULTY = {
    {"kernel_frees_hosts", [] { release_hosts<<<1, 1>>>(cells); }},
    {"host_frees_kernels", [] { musaFree(from_heap(4)); }},  // host_frees_kernels
    {"kernel_after_reset", [] { musaDeviceReset(), after_reset<<<1, 1>>>(cells); }},
    {"copy_after_reset", [] { musaDeviceReset(), musaMemcpy(cells, &failures, 4, UP); }},  // copy_after_reset
    {"no_peer_access", [] { musaSetDevice(1), remote<<<1, 1>>>(cells); }},
    {"no_pool_access", [] {
       musaMallocAsync(&other, 4, 0), musaDeviceSynchronize(), musaSetDevice(1), musaDeviceEnablePeerAccess(0, 0);
       in_pool<<<1, 1>>>(other), musaFree(other);
     }},
    {"thread_that_has_ended", [] {
       std::thread([] { add<<<1, 1, 0, musaStreamPerThread>>>(cells, 1); }).join();
       racing_a<<<1, 1, 0, musaStreamPerThread>>>(cells);
     }},
    {"two_devices", [] { add<<<1, 1>>>(cells, 1), musaSetDevice(1), musaDeviceEnablePeerAccess(0, 0), racing_b<<<1, 1>>>(cells); }},
    {"async_peer_copy", [] {
       musaSetDevice(1), musaMalloc(&other, 4), put<<<1, 1>>>(other, 1), musaSetDevice(0);
       musaMemcpyPeerAsync(cells, 0, other, 1, 4);  // async_peer_copy
     }},
    {"host_after_reset", [] {
       musaMallocHost(&other, 4), musaDeviceReset();
       *other = 1;  // host_after_reset
     }},
};

const Ways RIGHT = {
    {"bad_arguments", [] {
       musaStream_t stream;
       musaEvent_t event;
       musaMemcpy3DParms box = {};
       char host[64];
       int number, *managed;
       FAILS(InvalidValue, musaMalloc((void**)nullptr, 4));
       FAILS(MemoryAllocation, musaMalloc(&other, -4)), CHECK(!other);
       FAILS(InvalidValue, musaMallocManaged(&other, 4, musaMemAttachSingle));
       FAILS(InvalidValue, musaHostAlloc(&other, 4, 64));
       FAILS(InvalidValue, musaStreamCreateWithFlags(&stream, 2));
       FAILS(InvalidResourceHandle, musaStreamDestroy(0)), FAILS(InvalidResourceHandle, musaStreamDestroy(musaStreamPerThread));
       FAILS(InvalidValue, musaEventCreate(&event, musaEventInterprocess));
       OK(musaEventCreate(&event)), FAILS(InvalidResourceHandle, musaStreamQuery((musaStream_t)event));
       OK(musaEventDestroy(event)), FAILS(InvalidResourceHandle, musaEventRecord(event));
       FAILS(InvalidValue, musaLaunchHostFunc(0, nullptr, nullptr));
       FAILS(InvalidValue, musaLaunchKernel(put, 1, 1, nullptr));
       FAILS(InvalidDeviceFunction, musaFuncSetCacheConfig(count, musaFuncCachePreferL1));
       FAILS(InvalidValue, musaFuncSetCacheConfig(put, musaFuncCache(9)));
       FAILS(InvalidPitchValue, musaMemcpy2D(cells, 4, host, 8, 8, 1, UP));
       FAILS(InvalidValue, musaMemcpy2D(cells, 8, host, 8, 4, -1, UP));
       FAILS(InvalidValue, musaMemset2D(cells, 4, 0, 8, 2));
       FAILS(InvalidValue, musaMemcpy3D(nullptr)), FAILS(InvalidValue, musaMemcpy3D(&box));
       FAILS(InvalidMemcpyDirection, musaMemcpyToSymbol(counter, host, 4, 0, musaMemcpyDeviceToHost));
       FAILS(InvalidDevice, musaMemcpyPeer(cells, 0, cells, 2, 4)), FAILS(InvalidDevice, musaSetDevice(-1));
       FAILS(InvalidValue, musaSetDeviceFlags(musaDeviceScheduleSpin | musaDeviceScheduleYield));
       FAILS(UnsupportedLimit, musaDeviceSetLimit(musaLimit(99), 1));
       FAILS(InvalidValue, musaOccupancyMaxActiveBlocksPerMultiprocessor(&number, put, 0, 0));
       OK(musaMallocManaged(&managed, 8)), OK(musaMemPrefetchAsync(managed, 8, musaCpuDeviceId));
       OK(musaMemPrefetchAsync(&total, 4, {musaMemLocationTypeDevice, 1}, 0));
       FAILS(InvalidValue, musaMemPrefetchAsync(managed + 1, 8, 0)), FAILS(InvalidValue, musaMemPrefetchAsync(cells, 4, 0));
       FAILS(InvalidDevice, musaMemAdvise(managed, 8, musaMemAdviseSetAccessedBy, 5));
       FAILS(InvalidValue, musaStreamAttachMemAsync(0, managed));
     }},
    {"attributes", [] {
       musaFuncAttributes attributes;
       OK(musaFuncSetAttribute(put, musaFuncAttributeMaxDynamicSharedMemorySize, 100));
       FAILS(InvalidValue, musaFuncSetAttribute(put, musaFuncAttributePreferredSharedMemoryCarveout, 101));
       put<<<1, 1, 100>>>(cells, 1), OK(musaGetLastError());
       put<<<1, 1, 101>>>(cells, 2), CHECK(musaGetLastError() == musaErrorInvalidValue && fetch(cells) == 1);
       OK(musaFuncGetAttributes(&attributes, put)), CHECK(attributes.maxDynamicSharedSizeBytes == 100);
       musaSetDevice(1), musaFuncGetAttributes(&attributes, put), CHECK(attributes.maxDynamicSharedSizeBytes > 100);
     }},
    {"largest_cooperative_launch", [] {
       int each, processors;
       void* arguments[] = {&cells};
       musaOccupancyMaxActiveBlocksPerMultiprocessor(&each, meet, 1, 0);
       musaDeviceGetAttribute(&processors, musaDevAttrMultiProcessorCount, 0);
       FAILS(CooperativeLaunchTooLarge, musaLaunchCooperativeKernel(meet, each * processors + 1, 1, arguments));
       OK(musaLaunchCooperativeKernel(meet, each * processors, 1, arguments)), CHECK(fetch(cells) == each * processors);
     }},
    {"heap", [] {
       OK(musaDeviceSetLimit(musaLimitMallocHeapSize, 1000));
       CHECK(!from_heap(1001) && from_heap(600)), release<<<1, 1>>>((int**)cells);
       CHECK(from_heap(600) && !from_heap(600));
       FAILS(InvalidValue, musaDeviceSetLimit(musaLimitMallocHeapSize, 2000));
     }},
    {"reset", [] {
       static int registered[4];
       musaStream_t stream;
       musaEvent_t event;
       size_t limit, available, all;
       int *pinned, *managed;
       musaStreamCreate(&stream), musaEventCreate(&event), musaMallocHost(&pinned, 4), musaMallocManaged(&managed, 4);
       musaHostRegister(registered, sizeof registered, 0), musaDeviceSetLimit(musaLimitStackSize, 4096);
       musaMallocAsync(&other, 4, stream), put<<<1, 1, 0, stream>>>(other, 3), bump<<<1, 1, 0, musaStreamPerThread>>>();
       OK(musaDeviceReset()), CHECK(count() == 5 && total == 7 && fetch(other) == 3), OK(musaFree(other));
       musaDeviceGetLimit(&limit, musaLimitStackSize), musaMemGetInfo(&available, &all), CHECK(limit == 1024 && available == all);
       FAILS(InvalidValue, musaFree(cells)), FAILS(InvalidValue, musaFree(managed)), FAILS(InvalidValue, musaFreeHost(pinned));
       FAILS(HostMemoryNotRegistered, musaHostUnregister(registered));
       FAILS(InvalidResourceHandle, musaStreamDestroy(stream)), FAILS(InvalidResourceHandle, musaEventDestroy(event));
       bump<<<1, 1, 0, musaStreamPerThread>>>(), CHECK(count() == 6 && total == 8);
     }},
    {"per_thread_streams", [] {
       for (int i = 0; i < 20; ++i) {
         std::thread([] { add<<<1, 1, 0, musaStreamPerThread>>>(cells, 1); }).join();
         add<<<1, 1>>>(cells, 100);
       }
       CHECK(fetch(cells) == 2020);
     }},
    {"state_of_each_device", [] {
       musaStream_t stream;
       musaEvent_t event;
       musaPointerAttributes attributes;
       int device;
       musaStreamCreate(&stream), bump<<<1, 1>>>(), musaDeviceSynchronize(), musaSetDevice(1), musaEventCreate(&event);
       std::thread([&] { musaGetDevice(&device); }).join(), CHECK(device == 0);
       bump<<<1, 1, 0, stream>>>(), CHECK(musaGetLastError() == musaErrorInvalidResourceHandle);
       FAILS(InvalidResourceHandle, musaEventRecord(event, stream));
       bump<<<1, 1>>>(), bump<<<1, 1>>>(), CHECK(count() == 7 && total == 10);
       musaMalloc(&other, 4), musaPointerGetAttributes(&attributes, other), CHECK(attributes.device == 1);
       musaDeviceReset(), musaSetDevice(0), CHECK(count() == 6 && total == 10 && fetch(cells) == 0);
     }},
    {"peers", [] {
       int can, *pinned;
       musaEvent_t ready;
       musaMallocHost(&pinned, 4), musaEventCreate(&ready), put<<<1, 1>>>(cells, 2), musaEventRecord(ready), musaSetDevice(1);
       OK(musaDeviceCanAccessPeer(&can, 1, 0)), CHECK(can), FAILS(InvalidDevice, musaDeviceEnablePeerAccess(1, 0));
       FAILS(PeerAccessNotEnabled, musaDeviceDisablePeerAccess(0)), OK(musaDeviceEnablePeerAccess(0, 0));
       FAILS(PeerAccessAlreadyEnabled, musaDeviceEnablePeerAccess(0, 0));
       musaStreamWaitEvent(0, ready), add<<<1, 1>>>(cells, 3), put<<<1, 1>>>(pinned, 9), CHECK(fetch(cells) == 5 && *pinned == 9);
     }},
    {"peer_copies", [] {
       int* open;
       musaStream_t early, late;
       musaMallocHost(&open, 4), *open = 0, musaStreamCreateWithFlags(&early, musaStreamNonBlocking);
       gate<<<1, 1, 0, early>>>(open), put<<<1, 1, 0, early>>>(cells + 15, 4);
       musaSetDevice(1), musaMalloc(&other, 4), OK(musaMemcpyPeer(other, 1, cells + 15, 0, 4)), *(volatile int*)open = 1;
       musaStreamCreateWithFlags(&late, musaStreamNonBlocking), add<<<1, 1, 0, late>>>(other, 1), musaStreamSynchronize(late);
       add<<<1, 1>>>(other, 1), musaSetDevice(0), CHECK(fetch(other) == 6);
     }},
    {"graph_on_two_devices", [] {
       musaStream_t first, second;
       musaEvent_t forked, joined;
       musaGraph_t graph;
       musaGraphExec_t executable;
       musaSetDevice(1), musaStreamCreate(&second), musaEventCreate(&joined), musaMalloc(&other, 4);
       musaSetDevice(0), musaStreamCreate(&first), musaEventCreate(&forked);
       musaStreamBeginCapture(first, musaStreamCaptureModeGlobal), musaEventRecord(forked, first);
       musaSetDevice(1), musaStreamWaitEvent(second, forked), put<<<1, 1, 0, second>>>(other, 8), musaEventRecord(joined, second);
       musaSetDevice(0), musaStreamWaitEvent(first, joined), musaMemcpyPeerAsync(cells, 0, other, 1, 4, first);
       OK(musaStreamEndCapture(first, &graph)), musaGraphInstantiate(&executable, graph), musaGraphLaunch(executable, first);
       CHECK(fetch(cells) == 8);
     }},
};

int main(int count, char** words) {
  return run_ways(count, words, RIGHT, FAULTY, [](void (*way)()) {
    musaMalloc(&cells, 64), musaMemset(cells, 0, 64), musaDeviceSynchronize();
    way();
    for (int device : {1, 0}) musaSetDevice(device), musaDeviceReset();
    musaGetLastError();
  });
}
