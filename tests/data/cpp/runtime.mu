// The runtime API.
#include <thread>

#include "check.h"
#define OK(call) CHECK((call) == musaSuccess)

__managed__ int counter = 40;
__device__ __managed__ float shared_row[3];
__constant__ int scale[2] = {1, 1};
static __device__ int visits;

__global__ void __launch_bounds__(256) add(int* data, int amount) {
  __shared__ float unused[1000];
  unused[threadIdx.x] = 0;
  data[threadIdx.x] += amount * scale[1];
  if (threadIdx.x == 0) ++visits, ++counter, shared_row[1] = shared_row[0] * 2;
}
__global__ void number(musaPitchedPtr p) {
  ((int*)((char*)p.ptr + (blockIdx.x * p.ysize + threadIdx.y) * p.pitch))[threadIdx.x] +=
      100 * blockIdx.x + 10 * threadIdx.y + threadIdx.x;
}
namespace { __global__ void greet(const char* who) { printf("%s %d %.1f %lld\n", "hello", int(*who), 1.5f, 1ll << 40); } }

void errors() {
  int* p;
  CHECK(musaMalloc(&p, size_t(1) << 50) == musaErrorMemoryAllocation && !p);
  CHECK(musaPeekAtLastError() == musaErrorMemoryAllocation);
  std::thread([] { OK(musaGetLastError()); }).join();
  CHECK(musaGetLastError() == musaErrorMemoryAllocation && musaGetLastError() == musaSuccess);
  add<<<1, 512>>>(nullptr, 0);
  CHECK(!strcmp(musaGetErrorName(musaGetLastError()), "musaErrorInvalidConfiguration"));
  CHECK(musaSetDevice(7) == musaErrorInvalidDevice);
  CHECK(musaMemcpyToSymbol(p, &p, 4) == musaErrorInvalidSymbol);
  CHECK(musaStreamSynchronize((musaStream_t)12345) == musaErrorInvalidResourceHandle);
  CHECK(musaMemcpy(&p, &p, 1, (musaMemcpyKind)7) == musaErrorInvalidMemcpyDirection);
  CHECK(musaGetDeviceCount(nullptr) == musaErrorInvalidValue);
}

void queries() {
  musaDeviceProp p;
  musaFuncAttributes attributes;
  int value, blocks;
  OK(musaGetDeviceProperties(&p, 0));
  CHECK(!strcmp(p.name, "MTT S3000") && p.warpSize == 128 && p.totalGlobalMem == 34273656832);
  CHECK(p.maxGridSize[2] == 2147483647 && p.sharedMemPerBlock == 28672 && p.clockRate > 0);
  OK(musaDeviceGetAttribute(&value, musaDevAttrMaxThreadsPerMultiProcessor, 0));
  CHECK(value == 6144);
  OK(musaFuncGetAttributes(&attributes, add));
  CHECK(attributes.sharedSizeBytes == 4000 && attributes.maxThreadsPerBlock == 256);
  OK(musaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0));
  CHECK(blocks == 28672 / 4000);
  OK(musaOccupancyMaxPotentialBlockSize(&blocks, &value, add));
  CHECK(value == 256 && blocks == 7 * 32);
}

void pitched() {
  int host[2][3][5];
  musaMemcpy3DParms copy = {};
  copy.extent = make_musaExtent(sizeof host[0][0], 3, 2);
  OK(musaMalloc3D(&copy.srcPtr, copy.extent));
  OK(musaMemset3D(copy.srcPtr, 0, copy.extent));
  int ones[2] = {1000, 2000};
  OK(musaMemcpy2D(copy.srcPtr.ptr, copy.srcPtr.pitch, ones, 4, 4, 2, musaMemcpyHostToDevice));
  number<<<2, dim3(5, 3)>>>(copy.srcPtr);
  copy.dstPtr = make_musaPitchedPtr(host, sizeof host[0][0], 5, 3);
  copy.kind = musaMemcpyDeviceToHost;
  OK(musaMemcpy3D(&copy));
  CHECK(host[1][2][4] == 124 && host[0][1][0] == 2010 && copy.srcPtr.pitch > sizeof host[0][0]);
}

void host_memory() {
  int *pinned, *mapped, plain[2] = {1, 2}, three = 3, seen;
  CHECK(counter == 40);
  OK(musaMemcpyToSymbol(scale, &three, 4, 4));
  OK(musaHostAlloc(&pinned, 8, musaHostAllocMapped));
  pinned[0] = 5, shared_row[0] = 1.5f;
  add<<<1, 1>>>(pinned, 1);
  OK(musaHostRegister(plain, sizeof plain, musaHostRegisterMapped));
  OK(musaHostGetDevicePointer(&mapped, plain, 0));
  add<<<1, 2>>>(mapped, 2);
  OK(musaMemcpyFromSymbol(&seen, visits, 4));
  CHECK(pinned[0] == 8 && plain[1] == 8 && seen == 2 && counter == 42 && shared_row[1] == 3);
  musaPointerAttributes attributes;
  OK(musaPointerGetAttributes(&attributes, pinned));
  CHECK(attributes.type == musaMemoryTypeHost);
  OK(musaHostUnregister(plain));
  OK(musaFreeHost(pinned));
}

void streams() {
  musaStream_t stream;
  musaEvent_t start, end;
  musaGraph_t graph;
  musaGraphExec_t executable;
  int *data, calls = 0;
  float milliseconds = 0;
  OK(musaMallocManaged(&data, 4));
  OK(musaStreamCreateWithFlags(&stream, musaStreamNonBlocking));
  musaEventCreate(&start), musaEventCreate(&end);
  OK(musaEventRecord(start, stream));
  OK(musaMemsetAsync(data, 0, 4, stream));
  OK(musaStreamBeginCapture(stream, musaStreamCaptureModeGlobal));
  add<<<1, 1, 0, stream>>>(data, 1);
  OK(musaLaunchHostFunc(stream, [](void* count) { ++*(int*)count; }, &calls));
  OK(musaStreamEndCapture(stream, &graph));
  OK(musaGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int i = 0; i < 4; ++i) OK(musaGraphLaunch(executable, stream));
  OK(musaEventRecord(end, stream));
  OK(musaEventSynchronize(end));
  OK(musaEventElapsedTime(&milliseconds, start, end));
  CHECK(*data == 12 && calls == 4 && milliseconds > 0);
  printf("before\n");
  greet<<<1, 1>>>((const char*)data);
  cudaDeviceSynchronize();
  printf("after\n");
}

// Freed after main has returned.
struct Owner { void* p; Owner() { musaMalloc(&p, 4); } ~Owner() { printf("%d\n", musaFree(p)); } } owner;

int main() {
  host_memory(), errors(), queries(), pitched(), streams();
  return failures;
}
