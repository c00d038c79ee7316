// Captures, graphs and pools. Expected codes and values are those that CUDA documents.
#include <stdint.h>

#include "ways.h"

constexpr auto GLOBAL = musaStreamCaptureModeGlobal, LOCAL = musaStreamCaptureModeThreadLocal,
               RELAXED = musaStreamCaptureModeRelaxed;
constexpr auto DOWN = musaMemcpyDeviceToHost;

__device__ int variable;
int *cells, *scratch;
musaStream_t stream, side;
musaEvent_t forked, joined;
musaGraph_t graph;
musaGraphExec_t executable;

__global__ void add(int* to, int amount) { *to += amount; }
__global__ void scale(int* to, int factor) { *to *= factor; }
__global__ void put(int* to, int value) { *to = value; }
__global__ void add_from(int* to, const int* from) { *to += *from; }
__global__ void gate(volatile int* open) { while (!*open) {} }
__global__ void racing_a(int* to, int amount) { *to += amount; }  // captured_branches
__global__ void racing_b(int* to, int amount) { *to += amount; }  // missing_edge
__global__ void racing_c(int* to, int amount) { *to += amount; }  // child_and_sibling
__global__ void racing_d(int* to, int amount) { *to += amount; }  // two_executables
__global__ void too_late(int* to, int) { *to = 1; }  // after_free_node
__global__ void stale(int* to, int) { *to = 1 / *to; }  // left_by_last_launch

void begin(musaStreamCaptureMode mode = GLOBAL) { OK(musaStreamBeginCapture(stream, mode)); }
void end() { OK(musaStreamEndCapture(stream, &graph)); }
void end_invalid() {
  FAILS(StreamCaptureInvalidated, musaStreamEndCapture(stream, &graph));
  CHECK(!graph);
}
void split() { OK(musaEventRecord(forked, stream)), OK(musaStreamWaitEvent(side, forked)); }
void join() { OK(musaEventRecord(joined, side)), OK(musaStreamWaitEvent(stream, joined)); }
void run(int times = 1, unsigned flags = 0) {
  OK(musaGraphInstantiate(&executable, graph, flags));
  while (times--) OK(musaGraphLaunch(executable, stream));
}
void count_call(void* count) { ++*(int*)count; }

struct Kernel {
  int* to;
  int value;
  void* arguments[2] = {&to, &value};
  musaKernelNodeParams parameters;
  Kernel(void (*kernel)(int*, int), int* to, int value) : to(to), value(value) {
    parameters = {(void*)kernel, 1, 1, 0, arguments};
  }
};
musaGraphNode_t node(Kernel&& kernel, std::vector<musaGraphNode_t> after = {}, musaGraph_t in = graph) {
  musaGraphNode_t made;
  OK(musaGraphAddKernelNode(&made, in, after.data(), after.size(), &kernel.parameters));
  return made;
}
uint64_t bytes(musaMemPool_t pool, musaMemPoolAttr attribute) {
  uint64_t value = -1;
  OK(musaMemPoolGetAttribute(pool, attribute, &value));
  return value;
}
const musaMemPoolProps ON_FIRST = {musaMemAllocationTypePinned, musaMemHandleTypeNone, {musaMemLocationTypeDevice, 0}};

const Ways FAULTY = {
    {"captured_branches", [] {
       begin(), split();
       racing_a<<<1, 1, 0, stream>>>(cells, 1), racing_a<<<1, 1, 0, side>>>(cells, 2);
       join(), end(), run();
     }},
    {"missing_edge", [] {
       auto root = node({put, cells, 1});
       node({add, cells, 1}, {root}), node({racing_b, cells, 2}, {node({put, cells + 1, 1}, {root})}), run();
     }},
    {"child_and_sibling", [] {
       musaGraph_t inner;
       musaGraphNode_t child;
       musaGraphCreate(&inner, 0), node({add, cells, 1}, {}, inner);
       musaGraphAddChildGraphNode(&child, graph, nullptr, 0, inner), node({racing_c, cells, 2}), run();
     }},
    {"two_executables", [] {
       node({racing_d, cells, 1}), run();
       musaGraphInstantiate(&executable, graph), musaGraphLaunch(executable, side);
     }},
    {"after_free_node", [] {
       begin(), musaMallocAsync(&scratch, 4, stream), musaFreeAsync(scratch, stream), end(), run();
       too_late<<<1, 1, 0, stream>>>(scratch, 0);
     }},
    {"left_by_last_launch", [] {
       begin(), musaMallocAsync(&scratch, 4, stream), end(), run(1, musaGraphInstantiateFlagAutoFreeOnLaunch);
       put<<<1, 1, 0, stream>>>(scratch, 1), musaGraphLaunch(executable, stream), stale<<<1, 1, 0, stream>>>(scratch, 0);
     }},
    {"free_beside_use", [] {
       begin(), musaMallocAsync(&scratch, 4, stream), split(), put<<<1, 1, 0, side>>>(scratch, 1);
       musaFreeAsync(scratch, stream);  // free_beside_use
       join(), end(), run();
     }},
    {"captured_copy", [] {
       begin();
       musaMemcpyAsync(cells, cells + 15, 8,  // captured_copy
                       musaMemcpyDeviceToDevice /* :) */, stream);
       end(), run();
     }},
};

const Ways RIGHT = {
    {"diamonds", [] {
       begin();
       for (int i = 0; i < 3; ++i) {
         add<<<1, 1, 0, stream>>>(cells, 1), split();
         add_from<<<1, 1, 0, stream>>>(cells + 1, cells), add_from<<<1, 1, 0, side>>>(cells + 2, cells), join();
       }
       end(), run();
       // The launches of one executable take turns, in whatever streams.
       OK(musaGraphLaunch(executable, side)), OK(musaGraphLaunch(executable, 0));
       CHECK(fetch(cells) == 9 && fetch(cells + 1) == 45 && fetch(cells + 2) == 45);
     }},
    {"branches_run_at_once", [] {
       int* open;
       musaMallocManaged(&open, 4), *open = 0;
       begin(), split(), gate<<<1, 1, 0, stream>>>(open), musaMemsetAsync(open, 1, 4, side), join(), end(), run();
       OK(musaStreamSynchronize(stream)), OK(musaFree(open));
     }},
    {"data_is_read_at_launch", [] {
       int source = 1, result = 0;
       begin(), musaMemcpyAsync(cells, &source, 4, musaMemcpyHostToDevice, stream), add<<<1, 1, 0, stream>>>(cells, source);
       musaMemcpyAsync(&result, cells, 4, DOWN, stream), end();
       source = 20, run(), OK(musaStreamSynchronize(stream));
       CHECK(result == 21);
     }},
    {"illegal_calls", [] {
       musaStreamCaptureStatus status;
       FAILS(StreamCaptureUnsupported, musaStreamBeginCapture(0, GLOBAL));
       FAILS(IllegalState, musaStreamEndCapture(stream, &graph));
       begin(), FAILS(IllegalState, musaStreamBeginCapture(stream, GLOBAL));
       FAILS(StreamCaptureImplicit, musaStreamIsCapturing(0, &status)), end();
       begin(), FAILS(StreamCaptureImplicit, musaMemset(cells, 0, 4));
       add<<<1, 1, 0, stream>>>(cells, 1), CHECK(musaGetLastError() == musaErrorStreamCaptureInvalidated), end_invalid();
       begin(), FAILS(StreamCaptureUnsupported, musaStreamQuery(stream)), end_invalid();
       begin(RELAXED), FAILS(StreamCaptureUnsupported, musaDeviceSynchronize()), end_invalid();
       begin(), FAILS(StreamCaptureUnsupported, musaStreamAddCallback(stream, [](auto...) {}, nullptr, 0)), end_invalid();
       begin(), musaEventRecord(forked, stream), FAILS(CapturedEvent, musaEventQuery(forked)), end_invalid();
       musaEventRecord(joined, side), begin(), FAILS(StreamCaptureIsolation, musaStreamWaitEvent(stream, joined)), end_invalid();
       begin(), split(), FAILS(StreamCaptureUnmatched, musaStreamEndCapture(side, &graph)), end_invalid();
       begin(), split(), add<<<1, 1, 0, side>>>(cells, 1), FAILS(StreamCaptureUnjoined, musaStreamEndCapture(stream, &graph));
       begin(), musaStreamBeginCapture(side, GLOBAL), musaEventRecord(forked, stream);
       FAILS(StreamCaptureMerge, musaStreamWaitEvent(side, forked)), end_invalid();
       FAILS(StreamCaptureInvalidated, musaStreamEndCapture(side, &graph));
       OK(musaStreamIsCapturing(side, &status)), CHECK(status == musaStreamCaptureStatusNone && fetch(cells) == 0);
     }},
    {"modes", [] {
       static auto allocate = [] { return musaMalloc(&scratch, 4) ?: musaFree(scratch); };
       begin(RELAXED), OK(allocate()), end();
       begin(LOCAL), std::thread([] { OK(allocate()); }).join(), end();
       begin(LOCAL), FAILS(StreamCaptureUnsupported, allocate()), end_invalid();
       begin(), std::thread([] { FAILS(StreamCaptureUnsupported, allocate()); }).join(), end_invalid();
       musaStreamCaptureMode mode = RELAXED;
       begin(), musaThreadExchangeStreamCaptureMode(&mode), OK(allocate()), CHECK(mode == GLOBAL);
       musaThreadExchangeStreamCaptureMode(&mode), end();
       begin(), std::thread([] { FAILS(StreamCaptureWrongThread, musaStreamEndCapture(stream, &graph)); }).join();
       begin(RELAXED), std::thread(end).join();
     }},
    {"thread_ends_in_capture", [] {
       std::thread([] {
         musaStreamCaptureStatus status;
         musaStreamBeginCapture(musaStreamPerThread, GLOBAL), put<<<1, 1, 0, musaStreamPerThread>>>(cells, 1);
         OK(musaStreamGetCaptureInfo(musaStreamPerThread, &status));
       }).join();
       CHECK(fetch(cells) == 0);
     }},
    {"legacy_beside_non_blocking", [] {
       musaStream_t apart;
       musaStreamCreateWithFlags(&apart, musaStreamNonBlocking), musaStreamBeginCapture(apart, GLOBAL);
       put<<<1, 1>>>(cells, 4), CHECK(fetch(cells) == 4), OK(musaStreamEndCapture(apart, &graph));
     }},
    {"node_in_capture", [] {
       musaStreamCaptureStatus status;
       const musaGraphNode_t* last;
       size_t count;
       begin(), put<<<1, 1, 0, stream>>>(cells, 3);
       OK(musaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, &count));
       CHECK(status == musaStreamCaptureStatusActive && count == 1), FAILS(InvalidValue, musaGraphDestroy(graph));
       auto made = node({scale, cells, 5}, {*last});
       OK(musaStreamUpdateCaptureDependencies(stream, &made, 1, musaStreamSetCaptureDependencies));
       add<<<1, 1, 0, stream>>>(cells, 1), end(), run();
       CHECK(fetch(cells) == 16);
     }},
    {"edges", [] {
       musaGraphNode_t last = node({add, cells, 1}), first = node({put, cells, 4}), found[3], from[1], to[1];
       size_t count = 3;
       OK(musaGraphAddDependencies(graph, &first, &last, 1));
       FAILS(InvalidValue, musaGraphAddDependencies(graph, &first, &last, nullptr, 1));
       OK(musaGraphGetRootNodes(graph, found, &count)), CHECK(count == 1 && found[0] == first && !found[2]);
       OK(musaGraphGetEdges(graph, from, to, &count)), CHECK(*from == first && *to == last);
       OK(musaGraphNodeGetDependentNodes(first, found, &count)), CHECK(*found == last);
       OK(musaGraphAddDependencies(graph, &last, &first, 1));
       FAILS(InvalidValue, musaGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
       OK(musaGraphRemoveDependencies(graph, &last, &first, 1)), run(), CHECK(fetch(cells) == 5);
       musaGraph_t clone;
       OK(musaGraphClone(&clone, graph)), OK(musaGraphNodeFindInClone(found, first, clone)), OK(musaGraphDestroyNode(*found));
       OK(musaGraphGetNodes(graph, nullptr, &count)), CHECK(count == 2);
       FAILS(InvalidValue, musaGraphAddEmptyNode(found, clone, &first, 1));
       OK(musaGraphDestroy(graph)), FAILS(InvalidValue, musaGraphDestroyNode(first));
       OK(musaGraphLaunch(executable, stream)), graph = clone, run(), CHECK(fetch(cells) == 6);
     }},
    {"kinds_of_node", [] {
       musaGraphNode_t n[7];
       musaGraph_t inner;
       musaGraphNodeType type;
       int calls = 0, rows[2][2] = {};
       musaMemsetParams set = {cells, 16, 0x10007, 2, 4, 2}, got;
       musaMemcpy3DParms copy = {};
       copy.srcPtr = {cells, 16, 4, 2}, copy.dstPtr = {rows, 8, 2, 2}, copy.extent = {8, 2, 1}, copy.kind = DOWN;
       musaHostNodeParams host = {count_call, &calls};
       musaGraphCreate(&inner, 0), node({add, cells, 1}, {}, inner), node({add, cells + 5, 2}, {}, inner);
       OK(musaGraphAddMemsetNode(n, graph, nullptr, 0, &set));
       OK(musaGraphAddChildGraphNode(n + 1, graph, n, 1, inner)), OK(musaGraphDestroy(inner));
       OK(musaGraphAddMemcpyNode(n + 2, graph, n + 1, 1, &copy));
       OK(musaGraphAddMemcpyNodeToSymbol(n + 3, graph, n + 1, 1, variable, cells, 4, 0, musaMemcpyDefault));
       OK(musaGraphAddEmptyNode(n + 4, graph, n + 2, 2));
       OK(musaGraphAddHostNode(n + 5, graph, n + 4, 1, &host));
       OK(musaGraphAddEventRecordNode(n + 6, graph, n + 5, 1, joined));
       OK(musaGraphNodeGetType(n[6], &type)), CHECK(type == musaGraphNodeTypeEventRecord);
       OK(musaGraphMemsetNodeGetParams(*n, &got)), CHECK(got.value == 7 && got.width == 4 && got.pitch == 16);
       OK(musaGraphMemcpyNodeGetParams(n[3], &copy)), CHECK(copy.srcPtr.ptr == cells && copy.extent.width == 4);
       FAILS(InvalidValue, musaGraphHostNodeGetParams(*n, &host));
       musaGraphInstantiateParams how = {};
       OK(musaGraphInstantiateWithParams(&executable, graph, &how)), CHECK(how.result_out == musaGraphInstantiateSuccess);
       OK(musaGraphLaunch(executable, stream)), OK(musaGraphLaunch(executable, stream)), OK(musaEventSynchronize(joined));
       CHECK(calls == 2 && rows[0][0] == 0x70008 && rows[1][1] == 0x70009);
       musaMemcpyFromSymbol(&calls, variable, 4), CHECK(calls == 0x70008);
     }},
    {"external_events", [] {
       begin(), OK(musaStreamWaitEvent(stream, forked, musaEventWaitExternal)), scale<<<1, 1, 0, stream>>>(cells, 3);
       OK(musaEventRecordWithFlags(joined, stream, musaEventRecordExternal)), end();
       put<<<1, 1, 0, side>>>(cells, 2), musaEventRecord(forked, side), run();
       musaStreamWaitEvent(side, joined), add<<<1, 1, 0, side>>>(cells, 1), CHECK(fetch(cells) == 7);
     }},
    {"updates", [] {
       auto first = node({put, cells, 1}), second = node({add, cells, 2}, {first});
       musaKernelNodeParams parameters;
       run(), OK(musaGraphKernelNodeGetParams(second, &parameters)), CHECK(*(int*)parameters.kernelParams[1] == 2);
       *(int*)parameters.kernelParams[1] = 10, OK(musaGraphKernelNodeSetParams(second, &parameters));
       musaGraphLaunch(executable, stream), CHECK(fetch(cells) == 3);
       musaGraphExecUpdateResultInfo info;
       OK(musaGraphExecUpdate(executable, graph, &info)), musaGraphLaunch(executable, stream), CHECK(fetch(cells) == 11);
       Kernel other(scale, cells, 4);
       OK(musaGraphExecKernelNodeSetParams(executable, second, &other.parameters));
       OK(musaGraphNodeSetEnabled(executable, first, 0)), musaGraphLaunch(executable, stream), CHECK(fetch(cells) == 44);
       node({add, cells, 2}), FAILS(GraphExecUpdateFailure, musaGraphExecUpdate(executable, graph, &info));
       CHECK(info.result == musaGraphExecUpdateErrorTopologyChanged);
       musaGraphExecUpdateResult result;
       begin(), musaMemsetAsync(cells, 0, 4, stream), add<<<1, 1, 0, stream>>>(cells, 1), end();
       FAILS(GraphExecUpdateFailure, musaGraphExecUpdate(executable, graph, &first, &result));
       CHECK(result == musaGraphExecUpdateErrorNodeTypeChanged && first);
       musaGraphLaunch(executable, stream), CHECK(fetch(cells) == 176);
     }},
    {"memory_behind_callbacks", [] {
       int calls = 0;
       begin(), FAILS(InvalidValue, musaFreeAsync(cells, stream)), musaLaunchHostFunc(stream, count_call, &calls);
       musaMallocAsync(&scratch, 4, stream), musaMemsetAsync(scratch, 1, 4, stream);
       add_from<<<1, 1, 0, stream>>>(cells, scratch), musaFreeAsync(scratch, stream), end(), run(3);
       CHECK(fetch(cells) == 0x03030303 && calls == 3);
       musaGraphExec_t second;
       FAILS(InvalidValue, musaGraphInstantiateWithFlags(&second, graph, 0));
     }},
    {"memory_that_outlives_a_launch", [] {
       musaGraphNode_t allocation, release;
       musaMemAllocNodeParams wanted = {ON_FIRST, nullptr, 0, 4}, got;
       OK(musaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &wanted));
       OK(musaGraphMemAllocNodeGetParams(allocation, &got)), CHECK(got.dptr == wanted.dptr && got.bytesize == 4);
       node({put, scratch = (int*)wanted.dptr, 8}, {allocation}), run(), CHECK(fetch(scratch) == 8);
       FAILS(InvalidValue, musaGraphLaunch(executable, stream));
       OK(musaFree(scratch)), OK(musaGraphLaunch(executable, stream)), CHECK(fetch(scratch) == 8);
       musaGraphCreate(&graph, 0), OK(musaGraphAddMemFreeNode(&release, graph, nullptr, 0, scratch));
       FAILS(InvalidValue, musaGraphAddMemFreeNode(&release, graph, nullptr, 0, scratch)), run();
     }},
    {"pools", [] {
       musaMemPool_t pool, current;
       musaMemPoolProps properties = ON_FIRST;
       uint64_t threshold = 600, zero = 0;
       int* other;
       properties.maxSize = 2000, OK(musaMemPoolCreate(&pool, &properties)), OK(musaDeviceSetMemPool(0, pool));
       OK(musaMemPoolSetAttribute(pool, musaMemPoolAttrReleaseThreshold, &threshold));
       OK(musaMallocAsync(&scratch, 1000, stream)), OK(musaMallocFromPoolAsync(&other, 200, pool, stream));
       void* more;
       FAILS(MemoryAllocation, musaMallocAsync(&more, 1000, pool, stream)), OK(musaFreeAsync(scratch, stream));
       CHECK(bytes(pool, musaMemPoolAttrUsedMemCurrent) == 200 && bytes(pool, musaMemPoolAttrReservedMemCurrent) == 1200);
       musaStreamSynchronize(stream), CHECK(bytes(pool, musaMemPoolAttrReservedMemCurrent) == 600);
       musaMemPoolTrimTo(pool, 0), CHECK(bytes(pool, musaMemPoolAttrReservedMemCurrent) == 200);
       CHECK(bytes(pool, musaMemPoolAttrUsedMemHigh) == 1200);
       FAILS(InvalidValue, musaMemPoolSetAttribute(pool, musaMemPoolAttrUsedMemHigh, &threshold));
       OK(musaMemPoolSetAttribute(pool, musaMemPoolAttrUsedMemHigh, &zero)), CHECK(bytes(pool, musaMemPoolAttrUsedMemHigh) == 200);
       musaMemAccessDesc access = {{musaMemLocationTypeDevice, 1}, musaMemAccessFlagsProtReadWrite};
       // The other device has run a kernel before it is given access.
       int* own;
       musaSetDevice(1), musaMalloc(&own, 4), put<<<1, 1>>>(own, 0), musaFree(own), musaSetDevice(0);
       OK(musaMemPoolSetAccess(pool, &access, 1));
       musaSetDevice(1), put<<<1, 1>>>(other, 6), CHECK(fetch(other) == 6), musaSetDevice(0);
       OK(musaMemPoolDestroy(pool)), OK(musaFree(other)), OK(musaDeviceGetMemPool(&current, 0));
       OK(musaDeviceGetDefaultMemPool(&pool, 0)), CHECK(pool == current), FAILS(InvalidValue, musaMemPoolDestroy(pool));
     }},
};

int main(int count, char** words) {
  musaStreamCreate(&stream), musaStreamCreate(&side), musaEventCreate(&forked), musaEventCreate(&joined);
  return run_ways(count, words, RIGHT, FAULTY, [](void (*way)()) {
    musaMalloc(&cells, 64), musaMemset(cells, 0, 64), musaGraphCreate(&graph, 0);
    way();
    musaFree(cells);
  });
}
