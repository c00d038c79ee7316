// The ops and properties that the other samples lack.

func.func @host(%p: !musa.ptr<global>, %m: memref<8xf32>, %d: memref<8xf32, 1>, %tag: memref<1xi32>, %i: index) {
  musa.encode_tensor f16, %p dims [8, 8, 8] strides [16, 128] interleave 16 : !musa.ptr<global>
  musa.encode_conv input_dims [16, 8, 8, 1] input_strides [16, 128, 1024] weight_dims [16, 3, 3, 32]
      weight_strides [16, 48, 144] padding [1, 1, 1, 1] stride [1, 1] input_swizzle weight_swizzle
  "memref.dma_start"(%m, %i, %d, %i, %i, %tag, %i) {operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1, 1>}
      : (memref<8xf32>, index, memref<8xf32, 1>, index, index, memref<1xi32>, index) -> ()
  return
}

tile.kernel @tiles(%x: memref<2x9x16xf32, 1>, %w: memref<32x3x16xf32, 1>) {
  %zero = arith.constant 0.0 : f32
  %c = tile.broadcast %zero : f32 -> tensor<64x32xf32>
  %d = tile.conv %x, %w, %c at [0, 0, 0] strides [2] padding [1] tf32
      : memref<2x9x16xf32, 1>, memref<32x3x16xf32, 1> -> tensor<64x32xf32>
  tile.store %d, %x[0, 0, 0] dims [2, 0] : tensor<64x32xf32>, memref<2x9x16xf32, 1>
  tile.return
}

!columns = tensor<32x32xf16, #tile.shared<[32 x 1], [32 x 32]>>
!panels = tensor<32x32xf16, #tile.shared<[32 x 16], [16 x 1, 2 x 512], swizzle [16, 256, 256]>>
!copies = tensor<32x32xf16, #tile.layout<4 x [0, 0], 32 x [1, 0]>>
!sums = tensor<32x32xf32, #tile.layout<8 x [0, 1], 16 x [1, 0]>>

tile.kernel @layouts(%x: memref<2x32x32xf16, 1>, %w: memref<32x3x32xf16, 1>,
    %desc: !musa.tensor_desc {musa.describes = #tile.descriptor<parameter 0, order [1, 2, 0]>})
    attributes {musa.threads = 128} {
  %a = tile.load %x[0, 0, 0] tme : memref<2x32x32xf16, 1> -> !columns
  %b = tile.im2col %x[0, 0] tap [0] output [32] strides [1] dilations [1] padding [0] tme
      : memref<2x32x32xf16, 1> -> !panels
  %held = tile.convert_layout %b : !panels -> !copies
  %zeros = arith.constant dense<0.0> : !sums
  %c = tile.dot %a, %a, %zeros on <fma> : !columns, !columns -> !sums
  %d = tile.conv %x, %w, %c at [0, 0, 0] strides [1] padding [0] on <conv 32x32x16>
      : memref<2x32x32xf16, 1>, memref<32x3x32xf16, 1> -> !sums
  tile.return
}

func.func @units(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %window: !musa.im2col_params,
                 %conv: !musa.conv_params, %n: i32, %acc: !tce.acc<conv, 64x32x16, f32>,
                 %a: !tce.desc<conv, a, bf16>, %b: !tce.desc<conv, b, bf16>) attributes {musa.device} {
  tme.load_im2col %tile, %desc box [16, 64] at [0, %n, 1] tap [1] output [8] params %window barrier %n
      prefetch 64 : !musa.tensor_desc
  tce.conv.mma %acc, %a, %b params %conv negate_a
      : !tce.acc<conv, 64x32x16, f32>, !tce.desc<conv, a, bf16>, !tce.desc<conv, b, bf16>
  return
}

ref.kernel @last(%base: !musa.ptr<global>, %conv: !musa.conv_params, %n: i32,
                 %desc: !musa.tensor_desc, %window: !musa.im2col_params,
                 %a: vector<4xf16>, %b: vector<2xf16>, %c: vector<4xf32>) {
  %tile = ref.alloc "tile" 4096 of f16 align 256 : !musa.ptr<shared>
  %acc = ref.alloc "acc" 8 of f32 align 4 : !musa.ptr<local>
  %x = ref.load volatile %base align 8 : !musa.ptr<global> -> f32
  ref.store volatile %x, %base align 8 : f32, !musa.ptr<global>
  ref.phase_init %n warps %n phase %n
  ref.phase_expect %n bytes %n
  ref.phase_retire %n bytes %n
  %phase = ref.phase_arrive %n
  ref.phase_wait %n phase %phase
  ref.box_copy load barrier %n %tile, %base element %n dims [64, 8] strides [128] box [64, 32] at [0, %n]
      swizzle [16, 256, 256]
  ref.box_copy store %tile, %base element %n dims [64] box [64] at [0]
  ref.im2col_copy barrier %n %tile, %base element %n dims [16, 8, 2] strides [32, 256]
      box [16, 8] at [0, %n, %n] tap [%n] output [8] padding [1] step [1] dilation [1]
  ref.tensor_copy load barrier %n %tile, %desc box [64, %n] at [0, %n] swizzle [16, 256, 256]
  ref.tensor_copy store %tile, %desc box [64] at [-1]
  ref.tensor_im2col barrier %n %tile, %desc box [16, 8] at [0, %n, %n] tap [%n] output [8] params %window
      swizzle [%n, 256, 256]
  ref.commit stores
  ref.drain multiplies pending 1
  ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>,
      f16 %b <[8, 8], thread [2, 4, 8, 16, 32], element [1]>,
      %c <[16, 8], thread [1, 2, 4, 8, 16], element [32, 64]> : vector<4xf16>, vector<2xf16>, vector<4xf32>
  ref.mma_async f16 row %tile stride %n granularity %n, f16 col %tile stride %n granularity %n
      depth 16 into %acc from %acc <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]> negate
  ref.conv_async f16 %tile, f16 %tile params %conv depth 16 into %acc from %acc
      <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]> negate
  ref.return
}
