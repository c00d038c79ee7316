// The part of the driver API that encodes descriptors.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "musa_runtime_api.h"

typedef enum MUresult { MUSA_SUCCESS = 0, MUSA_ERROR_INVALID_VALUE = 1 } MUresult;
typedef unsigned long long MUdeviceptr;

// The contents of all three are musair's own.
typedef struct __align__(64) MUtensorDescriptor { uint64_t opaque[8]; } MUtensorDescriptor;
typedef struct MUconvParamer { uint32_t params[3]; } MUconvParamer;
typedef struct MUdirectConvParamer { uint32_t params[32]; } MUdirectConvParamer;

#define MUSAIR_TYPE(name) MU_TENSOR_DESCRIPTOR_DATA_TYPE_##name
// In the order of the descriptor's own codes.
MUSAIR_ENUM(MUtensorDescriptorDataType, MUSAIR_TYPE(INT8), MUSAIR_TYPE(UINT8), MUSAIR_TYPE(INT16),
            MUSAIR_TYPE(UINT16), MUSAIR_TYPE(FLOAT16), MUSAIR_TYPE(BFLOAT16), MUSAIR_TYPE(INT32),
            MUSAIR_TYPE(UINT32), MUSAIR_TYPE(FLOAT32), MUSAIR_TYPE(TFLOAT32), MUSAIR_TYPE(INT64),
            MUSAIR_TYPE(UINT64), MUSAIR_TYPE(FLOAT64));
#undef MUSAIR_TYPE
MUSAIR_ENUM(MUtensorDescriptorInterleave, MU_TENSOR_DESCRIPTOR_INTERLEAVE_NONE,
            MU_TENSOR_DESCRIPTOR_INTERLEAVE_16B, MU_TENSOR_DESCRIPTOR_INTERLEAVE_32B,
            MU_TENSOR_DESCRIPTOR_INTERLEAVE_64B, MU_TENSOR_DESCRIPTOR_INTERLEAVE_128B,
            MU_TENSOR_DESCRIPTOR_INTERLEAVE_256B);
// Placeholders: the vendor's enumerators are not published.
MUSAIR_ENUM(MUdirectConvInterleave, MU_DIRECT_CONV_INTERLEAVE_NONE);
MUSAIR_ENUM(MUdirectConvBasicShape, MU_DIRECT_CONV_BASIC_SHAPE_DEFAULT);

static __inline__ MUresult muInit(unsigned flags) { return flags ? MUSA_ERROR_INVALID_VALUE : MUSA_SUCCESS; }
static __inline__ MUresult muGetErrorString(MUresult result, const char** text) {
  *text = musaGetErrorString((musaError_t)result);
  return MUSA_SUCCESS;
}

#define MUSAIR_CALL(name, parameters, names) MUSAIR_DECLARE(MUresult, name, parameters)
#include "musair/encoders.def"
#undef MUSAIR_CALL
