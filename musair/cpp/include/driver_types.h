// The types and flags of the runtime API. musair/musart/c_types.py reads the enums, the flags and
// those structs that api.def passes on.
#pragma once
#include <stddef.h>

#include "vector_types.h"

#define __DRIVER_TYPES_H__
#define MUSART_VERSION 11000
#define MUSA_VERSION MUSART_VERSION
#define MUSAIR_ENUM(name, ...) typedef enum name { __VA_ARGS__ } name
// The name is for api.def. Flags of one set are often given for another, so all are plain numbers.
#define MUSAIR_FLAGS(name, ...) enum { __VA_ARGS__ }

typedef enum musaError {
#define MUSAIR_ERROR(name, code, text) name = code,
#include "musair/errors.def"
#undef MUSAIR_ERROR
} musaError, musaError_t;

typedef enum musaDeviceAttr {
  musaDevAttrMaxBlockDimX = 1, musaDevAttrMaxBlockDimY, musaDevAttrMaxBlockDimZ,
  musaDevAttrMaxGridDimX, musaDevAttrMaxGridDimY, musaDevAttrMaxGridDimZ,
#define MUSAIR_PROPERTY(type, field, attribute) musaDevAttr##attribute,
#include "musair/properties.def"
#undef MUSAIR_PROPERTY
} musaDeviceAttr;

typedef struct musaUUID_t { char bytes[16]; } musaUUID_t;

typedef struct musaDeviceProp {
  char name[256];
  musaUUID_t uuid;
  size_t totalGlobalMem;
  int maxThreadsDim[3], maxGridSize[3];
  // Zeros, since there are no textures.
  int maxTexture1D, maxTexture2D[2], maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3];
#define MUSAIR_PROPERTY(type, field, attribute) type field;
#include "musair/properties.def"
#undef MUSAIR_PROPERTY
} musaDeviceProp;

MUSAIR_ENUM(musaMemcpyKind, musaMemcpyHostToHost, musaMemcpyHostToDevice, musaMemcpyDeviceToHost,
            musaMemcpyDeviceToDevice, musaMemcpyDefault);
MUSAIR_ENUM(musaMemoryType, musaMemoryTypeUnregistered, musaMemoryTypeHost, musaMemoryTypeDevice,
            musaMemoryTypeManaged);
MUSAIR_ENUM(musaMemoryAdvise, musaMemAdviseSetReadMostly = 1, musaMemAdviseUnsetReadMostly,
            musaMemAdviseSetPreferredLocation, musaMemAdviseUnsetPreferredLocation,
            musaMemAdviseSetAccessedBy, musaMemAdviseUnsetAccessedBy);
MUSAIR_ENUM(musaComputeMode, musaComputeModeDefault, musaComputeModeExclusive,
            musaComputeModeProhibited, musaComputeModeExclusiveProcess);
MUSAIR_ENUM(musaLimit, musaLimitStackSize, musaLimitPrintfFifoSize, musaLimitMallocHeapSize,
            musaLimitDevRuntimeSyncDepth, musaLimitDevRuntimePendingLaunchCount,
            musaLimitMaxL2FetchGranularity, musaLimitPersistingL2CacheSize);
MUSAIR_ENUM(musaFuncCache, musaFuncCachePreferNone, musaFuncCachePreferShared,
            musaFuncCachePreferL1, musaFuncCachePreferEqual);
MUSAIR_ENUM(musaSharedMemConfig, musaSharedMemBankSizeDefault, musaSharedMemBankSizeFourByte,
            musaSharedMemBankSizeEightByte);
MUSAIR_ENUM(musaSharedCarveout, musaSharedmemCarveoutDefault = -1, musaSharedmemCarveoutMaxL1 = 0,
            musaSharedmemCarveoutMaxShared = 100);
MUSAIR_ENUM(musaFuncAttribute, musaFuncAttributeMaxDynamicSharedMemorySize = 8,
            musaFuncAttributePreferredSharedMemoryCarveout);
MUSAIR_ENUM(musaStreamCaptureMode, musaStreamCaptureModeGlobal, musaStreamCaptureModeThreadLocal,
            musaStreamCaptureModeRelaxed);
MUSAIR_ENUM(musaStreamCaptureStatus, musaStreamCaptureStatusNone, musaStreamCaptureStatusActive,
            musaStreamCaptureStatusInvalidated);
MUSAIR_ENUM(musaDeviceP2PAttr, musaDevP2PAttrPerformanceRank = 1, musaDevP2PAttrAccessSupported,
            musaDevP2PAttrNativeAtomicSupported);
MUSAIR_ENUM(musaMemLocationType, musaMemLocationTypeInvalid, musaMemLocationTypeDevice,
            musaMemLocationTypeHost);
MUSAIR_ENUM(musaMemAllocationType, musaMemAllocationTypeInvalid, musaMemAllocationTypePinned);
MUSAIR_ENUM(musaMemAllocationHandleType, musaMemHandleTypeNone, musaMemHandleTypePosixFileDescriptor);
MUSAIR_ENUM(musaMemAccessFlags, musaMemAccessFlagsProtNone, musaMemAccessFlagsProtRead,
            musaMemAccessFlagsProtReadWrite = 3);
MUSAIR_ENUM(musaMemPoolAttr, musaMemPoolReuseFollowEventDependencies = 1,
            musaMemPoolReuseAllowOpportunistic, musaMemPoolReuseAllowInternalDependencies,
            musaMemPoolAttrReleaseThreshold, musaMemPoolAttrReservedMemCurrent,
            musaMemPoolAttrReservedMemHigh, musaMemPoolAttrUsedMemCurrent, musaMemPoolAttrUsedMemHigh);
MUSAIR_ENUM(musaGraphNodeType, musaGraphNodeTypeKernel, musaGraphNodeTypeMemcpy, musaGraphNodeTypeMemset,
            musaGraphNodeTypeHost, musaGraphNodeTypeGraph, musaGraphNodeTypeEmpty,
            musaGraphNodeTypeWaitEvent, musaGraphNodeTypeEventRecord, musaGraphNodeTypeMemAlloc = 10,
            musaGraphNodeTypeMemFree);
MUSAIR_ENUM(musaGraphExecUpdateResult, musaGraphExecUpdateSuccess, musaGraphExecUpdateError,
            musaGraphExecUpdateErrorTopologyChanged, musaGraphExecUpdateErrorNodeTypeChanged,
            musaGraphExecUpdateErrorFunctionChanged, musaGraphExecUpdateErrorParametersChanged,
            musaGraphExecUpdateErrorNotSupported, musaGraphExecUpdateErrorUnsupportedFunctionChange,
            musaGraphExecUpdateErrorAttributesChanged);
MUSAIR_ENUM(musaGraphInstantiateResult, musaGraphInstantiateSuccess, musaGraphInstantiateError,
            musaGraphInstantiateInvalidStructure);

MUSAIR_FLAGS(musaHostAllocFlags, musaHostAllocDefault = 0, musaHostAllocPortable = 1,
             musaHostAllocMapped = 2, musaHostAllocWriteCombined = 4);
MUSAIR_FLAGS(musaHostRegisterFlags, musaHostRegisterDefault = 0, musaHostRegisterPortable = 1,
             musaHostRegisterMapped = 2, musaHostRegisterIoMemory = 4, musaHostRegisterReadOnly = 8);
MUSAIR_FLAGS(musaMemAttachFlags, musaMemAttachGlobal = 1, musaMemAttachHost = 2, musaMemAttachSingle = 4);
MUSAIR_FLAGS(musaStreamFlags, musaStreamDefault = 0, musaStreamNonBlocking = 1);
MUSAIR_FLAGS(musaEventFlags, musaEventDefault = 0, musaEventBlockingSync = 1, musaEventDisableTiming = 2,
             musaEventInterprocess = 4);
MUSAIR_FLAGS(musaEventRecordFlags, musaEventRecordDefault = 0, musaEventRecordExternal = 1);
MUSAIR_FLAGS(musaEventWaitFlags, musaEventWaitDefault = 0, musaEventWaitExternal = 1);
MUSAIR_FLAGS(musaDeviceFlags, musaDeviceScheduleAuto = 0, musaDeviceScheduleSpin = 1,
             musaDeviceScheduleYield = 2, musaDeviceScheduleBlockingSync = 4, musaDeviceMapHost = 8,
             musaDeviceLmemResizeToMax = 16, musaDeviceSyncMemops = 128);
MUSAIR_FLAGS(musaInitDeviceFlags, musaInitDeviceFlagsAreValid = 1);
MUSAIR_FLAGS(musaOccupancyFlags, musaOccupancyDefault = 0, musaOccupancyDisableCachingOverride = 1);
MUSAIR_FLAGS(musaStreamUpdateCaptureDependenciesFlags, musaStreamAddCaptureDependencies = 0,
             musaStreamSetCaptureDependencies = 1);
MUSAIR_FLAGS(musaGraphInstantiateFlags, musaGraphInstantiateFlagAutoFreeOnLaunch = 1,
             musaGraphInstantiateFlagUpload = 2, musaGraphInstantiateFlagUseNodePriority = 8);
enum {
  musaDeviceBlockingSync = 4, musaDeviceScheduleMask = 7, musaPeerAccessDefault = 0,
  musaCpuDeviceId = -1, musaInvalidDeviceId = -2
};

typedef struct MUstream_st* musaStream_t;
typedef struct MUevent_st* musaEvent_t;
typedef struct MUgraph_st* musaGraph_t;
typedef struct MUgraphExec_st* musaGraphExec_t;
typedef struct MUgraphNode_st* musaGraphNode_t;
typedef struct MUmemPool_st* musaMemPool_t;
#define musaStreamLegacy ((musaStream_t)1)
#define musaStreamPerThread ((musaStream_t)2)
typedef void (*musaHostFn_t)(void* data);
typedef void (*musaStreamCallback_t)(musaStream_t stream, musaError_t status, void* data);

typedef struct musaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA;
  int maxDynamicSharedSizeBytes, preferredShmemCarveout;
} musaFuncAttributes;

typedef struct musaPointerAttributes {
  musaMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
} musaPointerAttributes;

typedef struct musaExtent { size_t width, height, depth; } musaExtent;
typedef struct musaPos { size_t x, y, z; } musaPos;
typedef struct musaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; } musaPitchedPtr;
typedef struct musaMemcpy3DParms {
  struct MUarray_st* srcArray;
  musaPos srcPos;
  musaPitchedPtr srcPtr;
  struct MUarray_st* dstArray;
  musaPos dstPos;
  musaPitchedPtr dstPtr;
  musaExtent extent;
  musaMemcpyKind kind;
} musaMemcpy3DParms;

typedef struct musaMemLocation { musaMemLocationType type; int id; } musaMemLocation;
typedef struct musaMemAccessDesc { musaMemLocation location; musaMemAccessFlags flags; } musaMemAccessDesc;
typedef struct musaMemPoolProps {
  musaMemAllocationType allocType;
  musaMemAllocationHandleType handleTypes;
  musaMemLocation location;
  void* win32SecurityAttributes;
  size_t maxSize;
  unsigned char reserved[56];
} musaMemPoolProps;

typedef struct musaKernelNodeParams {
  void* func;
  dim3 gridDim, blockDim;
  unsigned sharedMemBytes;
  void **kernelParams, **extra;
} musaKernelNodeParams;
typedef struct musaMemsetParams {
  void* dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
} musaMemsetParams;
typedef struct musaHostNodeParams { musaHostFn_t fn; void* userData; } musaHostNodeParams;
typedef struct musaMemAllocNodeParams {
  musaMemPoolProps poolProps;
  const musaMemAccessDesc* accessDescs;
  size_t accessDescCount, bytesize;
  void* dptr;
} musaMemAllocNodeParams;
// Every edge is an ordinary one, whose data is all zeros.
typedef struct musaGraphEdgeData { unsigned char from_port, to_port, type, reserved[5]; } musaGraphEdgeData;
typedef struct musaGraphInstantiateParams {
  unsigned long long flags;
  musaStream_t uploadStream;
  musaGraphNode_t errNode_out;
  musaGraphInstantiateResult result_out;
} musaGraphInstantiateParams;
typedef struct musaGraphExecUpdateResultInfo {
  musaGraphExecUpdateResult result;
  musaGraphNode_t errorNode, errorFromNode;
} musaGraphExecUpdateResultInfo;

MUSAIR_MAKER musaExtent make_musaExtent(size_t width, size_t height, size_t depth) {
  musaExtent made = {width, height, depth};
  return made;
}
MUSAIR_MAKER musaPos make_musaPos(size_t x, size_t y, size_t z) {
  musaPos made = {x, y, z};
  return made;
}
MUSAIR_MAKER musaPitchedPtr make_musaPitchedPtr(void* ptr, size_t pitch, size_t x, size_t y) {
  musaPitchedPtr made = {ptr, pitch, x, y};
  return made;
}

// In C++ every call takes a last argument that says where it stands, for reports.
#ifdef __cplusplus
#ifdef __clang__
#define MUSAIR_COLUMN __builtin_COLUMN()
#else
#define MUSAIR_COLUMN 1
#endif
#ifdef MUSA_API_PER_THREAD_DEFAULT_STREAM
#define MUSAIR_IS_PER_THREAD true
#else
#define MUSAIR_IS_PER_THREAD false
#endif
// The tag changes with the layout, so that an object with another one does not link.
struct __attribute__((abi_tag("v3"))) __musair_site {
  const char *file, *function;
  int line, column;
  // Whether the null stream is the thread's own, in the file that makes the call.
  bool is_per_thread;
  MUSAIR_BOTH explicit __musair_site(const char* file = __builtin_FILE(), int line = __builtin_LINE(),
                                     int column = MUSAIR_COLUMN, const char* function = __builtin_FUNCTION(),
                                     bool is_per_thread = MUSAIR_IS_PER_THREAD)
      : file(file), function(function), line(line), column(column), is_per_thread(is_per_thread) {}
};
#ifndef MUSAIR_OR
#define MUSAIR_OR(value) = value
#endif
#define MUSAIR_SITE __musair_site __site MUSAIR_OR(__musair_site())
#define MUSAIR_DECLARE(R, name, parameters) \
  extern "C++" R name(MUSAIR_UNWRAP parameters, MUSAIR_SITE);
#define MUSAIR_DECLARE_0(R, name) extern "C++" R name(MUSAIR_SITE);
#else
#define MUSAIR_OR(value)
#define MUSAIR_DECLARE(R, name, parameters) R name parameters;
#define MUSAIR_DECLARE_0(R, name) R name(void);
#endif
