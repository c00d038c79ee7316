// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @element_size(%tile: !musa.ptr<shared>, %p: !musa.ptr<global>) attributes {musa.device} {
  %c3 = arith.constant 3 : i32
  // expected-error @+1 {{'element' must be one of 1, 2, 4, 8, got 3}}
  ref.box_copy store %tile, %p element %c3 dims [8, 8] strides [32] box [8, 8] at [0, 0]
  return
}

// -----

func.func @dims(%tile: !musa.ptr<shared>, %p: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{'dims' must have 2 entries, got 1}}
  ref.box_copy store %tile, %p element %n dims [8] strides [32] box [8, 8] at [0, 0]
  return
}

// -----

func.func @strides(%tile: !musa.ptr<shared>, %p: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{'strides' must have 1 entries, got 0}}
  ref.box_copy store %tile, %p element %n dims [8, 8] box [8, 8] at [0, 0]
  return
}

// -----

func.func @im2col_barrier(%tile: !musa.ptr<shared>, %p: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{an im2col copy needs a barrier}}
  ref.im2col_copy %tile, %p element %n dims [16, 8, 2] strides [32, 256] box [16, 8] at [0, 0, 0] tap [0] output [8] padding [0] step [1] dilation [1]
  return
}

// -----

func.func @im2col_padding(%id: i32, %tile: !musa.ptr<shared>, %p: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{'padding' must have 1 entries, got 2}}
  ref.im2col_copy barrier %id %tile, %p element %n dims [16, 8, 2] strides [32, 256] box [16, 8] at [0, 0, 0] tap [0] output [8] padding [0, 0] step [1] dilation [1]
  return
}

// -----

func.func @drain_pending() attributes {musa.device} {
  // expected-error @+1 {{'pending' must be between 0 and 2, got 3}}
  ref.drain multiplies pending 3
  return
}

// -----

func.func @layout_rank(%a: vector<4xf16>, %b: vector<2xf16>, %c: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{a matrix has 2 extents, got 1}}
  %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %b <[8, 8], thread [2, 4, 8, 16, 32], element [1]>, %c <[128], thread [1, 2, 4, 8, 16], element [32, 64]> : vector<4xf16>, vector<2xf16>, vector<4xf32>
  return
}

// -----

func.func @layout_extent(%a: vector<4xf16>, %b: vector<2xf16>, %c: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{each extent must be between 1 and 256, got 512}}
  %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %b <[8, 8], thread [2, 4, 8, 16, 32], element [1]>, %c <[512, 1], thread [1, 2, 4, 8, 16], element [32, 64, 128, 256]> : vector<4xf16>, vector<2xf16>, vector<4xf32>
  return
}

// -----

func.func @layout_holders(%a: vector<4xf16>, %b: vector<2xf16>, %c: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{each element of the matrix must have exactly one holder}}
  %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %b <[8, 8], thread [2, 4, 8, 16, 32], element [1]>, %c <[16, 8], thread [1, 2, 4, 8, 16], element [32, 32]> : vector<4xf16>, vector<2xf16>, vector<4xf32>
  return
}

// -----

func.func @layout_threads(%a: vector<4xf16>, %b: vector<2xf16>, %c: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{the number of threads must be one of 32, 128, got 16}}
  %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %b <[8, 8], thread [2, 4, 8, 16, 32], element [1]>, %c <[16, 8], thread [1, 2, 4, 8], element [16, 32, 64]> : vector<4xf16>, vector<2xf16>, vector<4xf32>
  return
}

// -----

func.func @mma_extents(%a: vector<4xf16>, %b: vector<2xf16>, %c: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{the layouts must be M x K, N x K and M x N}}
  %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %b <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, %c <[16, 8], thread [1, 2, 4, 8, 16], element [32, 64]> : vector<4xf16>, vector<2xf16>, vector<4xf32>
  return
}

// -----

func.func @mma_threads(%a: vector<4xf16>, %b: vector<2xf16>, %c: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{the layouts must have the same threads}}
  %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %b <[8, 8], thread [2, 4, 8, 16, 32], element [1]>, %c <[16, 8], thread [1, 2, 4, 8, 16, 32, 64], element []> : vector<4xf16>, vector<2xf16>, vector<4xf32>
  return
}

// -----

func.func @mma_registers(%a: vector<4xf16>, %b: vector<2xbf16>, %c: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{expected an operand of vector<2xf16>, got vector<2xbf16>}}
  %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %b <[8, 8], thread [2, 4, 8, 16, 32], element [1]>, %c <[16, 8], thread [1, 2, 4, 8, 16], element [32, 64]> : vector<4xf16>, vector<2xbf16>, vector<4xf32>
  return
}

// -----

func.func @async_element(%tile: !musa.ptr<shared>, %n: i32, %local: !musa.ptr<local>) attributes {musa.device} {
  // expected-error @+1 {{a matrix operand must hold one of}}
  ref.mma_async f64 row %tile stride %n granularity %n, f16 col %tile stride %n granularity %n depth 16 into %local from %local <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>
  return
}

// -----

func.func @async_depth(%tile: !musa.ptr<shared>, %n: i32, %local: !musa.ptr<local>) attributes {musa.device} {
  // expected-error @+1 {{'depth' must be one of 8, 16, 32, 64, 128, got 24}}
  ref.mma_async f16 row %tile stride %n granularity %n, f16 col %tile stride %n granularity %n depth 24 into %local from %local <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>
  return
}

// -----

func.func @async_threads(%tile: !musa.ptr<shared>, %n: i32, %local: !musa.ptr<local>) attributes {musa.device} {
  // expected-error @+1 {{the number of threads must be one of 128, got 32}}
  ref.mma_async f16 row %tile stride %n granularity %n, f16 col %tile stride %n granularity %n depth 16 into %local from %local <[16, 8], thread [1, 2, 4, 8, 16], element [32, 64]>
  return
}

// -----

func.func @async_stride(%tile: !musa.ptr<shared>, %n: i32, %local: !musa.ptr<local>) attributes {musa.device} {
  %c512 = arith.constant 512 : i32
  // expected-error @+1 {{'stride' must be one of 8, 16, 32, 64, 128, 256, got 512}}
  ref.mma_async f16 row %tile stride %c512 granularity %n, f16 col %tile stride %n granularity %n depth 16 into %local from %local <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>
  return
}

// -----

func.func @async_granularity(%tile: !musa.ptr<shared>, %n: i32, %local: !musa.ptr<local>) attributes {musa.device} {
  %c8 = arith.constant 8 : i32
  // expected-error @+1 {{'granularity' must be one of 0, 16, 32, 64, got 8}}
  ref.mma_async f16 row %tile stride %n granularity %c8, f16 col %tile stride %n granularity %n depth 16 into %local from %local <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>
  return
}

// -----

func.func @conv_nibbles(%tile: !musa.ptr<shared>, %geometry: !musa.conv_params, %local: !musa.ptr<local>) attributes {musa.device} {
  // expected-error @+1 {{direct CONV has no i4 operands}}
  ref.conv_async f16 %tile, i4 %tile params %geometry depth 32 into %local from %local <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>
  return
}

// -----

func.func @f(%tile: !musa.ptr<shared>, %base: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{each of 'dims' must be between 1 and}}
  ref.box_copy store %tile, %base element %n dims [-64] box [64] at [0]
  return
}

// -----

func.func @f(%tile: !musa.ptr<shared>, %base: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{each of 'step' must be between 1 and}}
  ref.im2col_copy barrier %n %tile, %base element %n dims [16, 8, 2] strides [32, 256] box [16, 8] at [0, 0, 0] tap [0] output [8] padding [1] step [0] dilation [1]
  return
}

// -----

func.func @tensor_rank(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{a box has 1 to 5 extents, got 6}}
  ref.tensor_copy store %tile, %desc box [8, 1, 1, 1, 1, 1] at [0, 0, 0, 0, 0, 0]
  return
}

// -----

func.func @tensor_at(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{the box has 2 extents, but 'at' has 1}}
  ref.tensor_copy store %tile, %desc box [8, 8] at [0]
  return
}

// -----

func.func @tensor_extent(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{each extent of the box must be between 1 and 2147483647, got 0}}
  ref.tensor_copy store %tile, %desc box [0] at [0]
  return
}

// -----

func.func @tensor_position(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{each position must be between -2147483648 and 2147483647, got 2147483648}}
  ref.tensor_copy store %tile, %desc box [64] at [2147483648]
  return
}

// -----

func.func @tensor_swizzle(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{'swizzle' is [granularity, stride, line], got 2 values}}
  ref.tensor_copy store %tile, %desc box [64] at [0] swizzle [16, 256]
  return
}

// -----

func.func @tensor_barrier(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  %c64 = arith.constant 64 : i32
  // expected-error @+1 {{a barrier id must be between 1 and 63, got 64}}
  ref.tensor_copy load barrier %c64 %tile, %desc box [64] at [0]
  return
}

// -----

func.func @tensor_im2col_rank(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{im2col has 1 to 3 spatial dimensions, but 'tap' has 4}}
  ref.tensor_im2col barrier %id %tile, %desc box [16, 8] at [0, 0, 0] tap [0, 0, 0, 0] output [8] params %conv
  return
}

// -----

func.func @tensor_im2col_at(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{'at' must have 3 entries, got 2}}
  ref.tensor_im2col barrier %id %tile, %desc box [16, 8] at [0, 0] tap [0] output [8] params %conv
  return
}

// -----

func.func @tensor_im2col_tap(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{each tap must be between 0 and 127, got 128}}
  ref.tensor_im2col barrier %id %tile, %desc box [16, 8] at [0, 0, 0] tap [128] output [8] params %conv
  return
}

// -----

func.func @tensor_im2col_output(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{each output extent must be between 1 and 2147483647, got 0}}
  ref.tensor_im2col barrier %id %tile, %desc box [16, 8] at [0, 0, 0] tap [0] output [0] params %conv
  return
}

// -----

func.func @tensor_im2col_swizzle(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{'swizzle' is [granularity, stride, line], got 1 values}}
  ref.tensor_im2col barrier %id %tile, %desc box [16, 8] at [0, 0, 0] tap [0] output [8] params %conv swizzle [16]
  return
}
