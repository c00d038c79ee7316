// A 3x3 convolution with padding 1, as nine matrix products: for each tap, TME gathers what that tap
// sees of an image. The input is NHWC and the weights are KRSC. Each block computes one image.
//
//   musa-run examples/im2col_conv.mlir --seed 1

!acc = !tce.acc<sqmma, 64x32x16, f32>
!a_desc = !tce.desc<sqmma, a, f16>
!b_desc = !tce.desc<sqmma, b, f16>

simt.kernel @conv(%x: !musa.tensor_desc, %w: !musa.tensor_desc, %params: !musa.im2col_params,
                  %y: memref<2x8x8x32xf32, 1>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %taps = arith.constant 9 : i32
  %full = arith.constant 1 : i32
  %bytes = arith.constant 3072 : i32
  %zero = arith.constant 0.0 : f32
  %pixel_buffer = simt.shared "pixels" align 4096 : memref<64x16xf16, 3>
  %filter_buffer = simt.shared "filters" align 4096 : memref<32x16xf16, 3>
  %pixels = musa.pointer_of %pixel_buffer : memref<64x16xf16, 3> -> !musa.ptr<shared>
  %filters = musa.pointer_of %filter_buffer : memref<32x16xf16, 3> -> !musa.ptr<shared>
  %image = simt.block_id x : i32
  %thread = simt.thread_id x : i32
  %is_first_warp = arith.cmpi ult, %thread, %c32 : i32
  scf.if %is_first_warp {
    tme.barrier_init %full warps %c1
  }
  simt.barrier

  %acc = tce.accumulator : !acc
  tce.fill %acc, %zero : !acc, f32
  scf.for %tap = %c0 to %taps step %c1 : i32 {
    scf.if %is_first_warp {
      %s = arith.remui %tap, %c3 : i32
      %r = arith.divui %tap, %c3 : i32
      tme.barrier_add_trans %full bytes %bytes
      tme.load_im2col %pixels, %x box [16, 64] at [0, 0, 0, %image] tap [%s, %r] output [8, 8]
          params %params barrier %full swizzle [16, 256, 256] : !musa.tensor_desc
      tme.load %filters, %w box [16, 1, 1, 32] at [0, %s, %r, 0] barrier %full
          swizzle [16, 256, 256] : !musa.tensor_desc
      %arrived = tme.barrier_arrive %full
    }
    %phase = arith.andi %tap, %c1 : i32
    tme.barrier_wait %full phase %phase
    %a = tce.sqmma.desc %pixels stride %c32 granularity %c16 : !a_desc
    %b = tce.sqmma.desc %filters stride %c32 granularity %c16 : !b_desc
    tce.sqmma.mma %acc, %a, %b order row, col : !acc, !a_desc, !b_desc
    tce.wait
    // All four warps must be done with the tiles before the next loads overwrite them.
    simt.barrier
  }
  %n = simt.block_id x : index
  %origin = arith.constant 0 : index
  %out = musa.pointer_of %y[%n, %origin, %origin, %origin] : memref<2x8x8x32xf32, 1> -> !musa.ptr<global>
  tce.store %acc, %out ldm %c32 order row : !acc, !musa.ptr<global>
  simt.return
}

func.func @main(%x_host: memref<2x8x8x16xf16>, %w_host: memref<32x3x3x16xf16>) -> memref<2x8x8x32xf32> {
  %x = musa.malloc() : memref<2x8x8x16xf16, 1>
  %w = musa.malloc() : memref<32x3x3x16xf16, 1>
  %y = musa.malloc() : memref<2x8x8x32xf32, 1>
  musa.memcpy host_to_device %x, %x_host : memref<2x8x8x16xf16, 1>, memref<2x8x8x16xf16>
  musa.memcpy host_to_device %w, %w_host : memref<32x3x3x16xf16, 1>, memref<32x3x3x16xf16>
  %x_desc = musa.encode_tensor f16, %x dims [16, 8, 8, 2] strides [32, 256, 2048]
      : memref<2x8x8x16xf16, 1>
  %w_desc = musa.encode_tensor f16, %w dims [16, 3, 3, 32] strides [32, 96, 288]
      : memref<32x3x3x16xf16, 1>
  %params = musa.encode_im2col padding [1, 1] stride [1, 1] dilation [1, 1]
  musa.launch @conv grid [2] block [128] args(%x_desc, %w_desc, %params, %y
      : !musa.tensor_desc, !musa.tensor_desc, !musa.im2col_params, memref<2x8x8x32xf32, 1>)
  %y_host = memref.alloc() : memref<2x8x8x32xf32>
  musa.memcpy device_to_host %y_host, %y : memref<2x8x8x32xf32>, memref<2x8x8x32xf32, 1>
  musa.free %x : memref<2x8x8x16xf16, 1>
  musa.free %w : memref<32x3x3x16xf16, 1>
  musa.free %y : memref<2x8x8x32xf32, 1>
  return %y_host : memref<2x8x8x32xf32>
}
