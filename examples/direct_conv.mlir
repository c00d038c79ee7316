// A 3x3 convolution with padding 1, in one direct CONV instruction. The input is NHWC and the
// weights are KRSC. Each block computes one image. Experimental: little of CONV is published, and
// docs/hardware.md lists what musair assumes of it.
//
//   musa-run examples/direct_conv.mlir --seed 1

!acc = !tce.acc<conv, 64x32x16, f32>
!a_desc = !tce.desc<conv, a, f16>
!b_desc = !tce.desc<conv, b, f16>

simt.kernel @conv(%x: !musa.tensor_desc, %w: !musa.tensor_desc, %params: !musa.conv_params,
                  %y: memref<2x8x8x32xf32, 1>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  %full = arith.constant 1 : i32
  %image_bytes = arith.constant 2048 : i32
  %filter_bytes = arith.constant 9216 : i32
  %zero = arith.constant 0.0 : f32
  %pixel_buffer = simt.shared "pixels" align 256 : memref<8x8x16xf16, 3>
  %filter_buffer = simt.shared "filters" align 256 : memref<32x3x3x16xf16, 3>
  %pixels = musa.pointer_of %pixel_buffer : memref<8x8x16xf16, 3> -> !musa.ptr<shared>
  %filters = musa.pointer_of %filter_buffer : memref<32x3x3x16xf16, 3> -> !musa.ptr<shared>
  %image = simt.block_id x : i32
  %thread = simt.thread_id x : i32
  %is_first_warp = arith.cmpi ult, %thread, %c32 : i32
  scf.if %is_first_warp {
    tme.barrier_init %full warps %c1
  }
  simt.barrier

  scf.if %is_first_warp {
    tme.load %pixels, %x box [16, 8, 8, 1] at [0, 0, 0, %image] barrier %full bytes %image_bytes
        : !musa.tensor_desc
    tme.load %filters, %w box [16, 3, 3, 32] at [0, 0, 0, 0] barrier %full bytes %filter_bytes
        : !musa.tensor_desc
    %arrived = tme.barrier_arrive %full
  }
  tme.barrier_wait %full phase %c0

  %acc = tce.accumulator : !acc
  tce.fill %acc, %zero : !acc, f32
  %a = tce.conv.desc %pixels : !a_desc
  %b = tce.conv.desc %filters : !b_desc
  tce.conv.mma %acc, %a, %b params %params : !acc, !a_desc, !b_desc
  tce.wait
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
  %params = musa.encode_conv input_dims [16, 8, 8, 1] input_strides [16, 128, 1024]
      weight_dims [16, 3, 3, 32] weight_strides [16, 48, 144] padding [1, 1, 1, 1] stride [1, 1]
  musa.launch @conv grid [2] block [128] args(%x_desc, %w_desc, %params, %y
      : !musa.tensor_desc, !musa.tensor_desc, !musa.conv_params, memref<2x8x8x32xf32, 1>)
  %y_host = memref.alloc() : memref<2x8x8x32xf32>
  musa.memcpy device_to_host %y_host, %y : memref<2x8x8x32xf32>, memref<2x8x8x32xf32, 1>
  musa.free %x : memref<2x8x8x16xf16, 1>
  musa.free %w : memref<32x3x3x16xf16, 1>
  musa.free %y : memref<2x8x8x32xf32, 1>
  return %y_host : memref<2x8x8x32xf32>
}
