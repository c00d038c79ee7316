// RUN: musa-opt %s --split-input-file --verify-diagnostics

tile.kernel @count(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{a count must be a power of two up to 262144, got 24}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<24 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @diagonal(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{a step must be a power of two along one axis, or all zeros, got [1, 1]}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 1]>>
  tile.return
}

// -----

tile.kernel @same_step(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{two digits of the thread number both move by [4, 0]}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<16 x [1, 0], 2 x [4, 0]>>
  tile.return
}

// -----

tile.kernel @outside(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{the step [32, 0] of its layout leads out of a tile of [32, 32]}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [2, 0]>>
  tile.return
}

// -----

tile.kernel @overlap(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{each stride must pass the elements that the shorter ones reach}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.shared<[32 x 16], [32 x 1]>>
  tile.return
}

// -----

tile.kernel @swizzle(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{is not a mode of the hardware}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1], swizzle [8, 256, 256]>>
  tile.return
}

// -----

tile.kernel @short_swizzle(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{'swizzle' is [granularity, stride, line]}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1], swizzle [16]>>
  tile.return
}

// -----

tile.kernel @shared_shape(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{its layout is for a tile of [16, 32], not [32, 32]}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.shared<[16 x 32], [32 x 1]>>
  tile.return
}

// -----

// expected-error @+1 {{'musa.threads' must be a power of two from 32 to 1024 on mp_31, got 48}}
tile.kernel @threads(%x: memref<64x64xf16, 1>) attributes {musa.threads = 48} {
  tile.return
}

// -----

tile.kernel @no_threads(%x: memref<64x64xf16, 1>) {
  // expected-error @+1 {{needs the attribute 'musa.threads'}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @other_threads(%x: memref<64x64xf16, 1>) attributes {musa.threads = 64} {
  // expected-error @+1 {{is for 32 threads, but 'musa.threads' is 64}}
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @half_done(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{has no layout, though other tiles of this kernel have}}
  %u = arith.constant dense<0.0> : tensor<32x32xf16>
  tile.return
}

// -----

tile.kernel @crowded(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{a thread holds at most 1024 elements of a tile, got 2048 of 65536}}
  %t = arith.constant dense<0.0> : tensor<256x256xf16, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @unlike(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{the tiles of this op must have one layout}}
  %u = tile.map (%a = %t) : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.layout<32 x [0, 1]>> { tile.yield %a : f16 }
  tile.return
}

// -----

tile.kernel @store_shared(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  // expected-error @+1 {{this op needs its tiles in registers}}
  tile.store %t, %x[0, 0] : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>, memref<64x64xf16, 1>
  tile.return
}

// -----

tile.kernel @carry_shared(%is: i1) attributes {musa.threads = 32} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  // expected-error @+1 {{this op needs its tiles in registers}}
  %u = scf.if %is -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>> { scf.yield %t : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>> } else { scf.yield %t : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>> }
  tile.return
}

// -----

tile.kernel @transpose(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{for this result, the source must have the layout #tile.layout<32 x [0, 1]>}}
  %u = tile.transpose %t dims [1, 0] : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @broadcast(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32xf16, #tile.layout<32 x [1]>>
  // expected-error @+1 {{the source must have the layout #tile.layout<32 x [0]>}}
  %u = tile.broadcast %t : tensor<32xf16, #tile.layout<32 x [1]>> -> tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @reduce(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [0, 1]>>
  // expected-error @+1 {{for these inputs, the result must have the layout #tile.layout<32 x [0]>}}
  %u = tile.reduce (%a, %b = %t) axis 1 : tensor<32x32xf16, #tile.layout<32 x [0, 1]>> -> tensor<32xf16, #tile.layout<32 x [1]>> { tile.yield %a : f16 }
  tile.return
}

// -----

tile.kernel @convert_element(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{only the layout may change}}
  %u = tile.convert_layout %t : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf32, #tile.layout<32 x [0, 1]>>
  tile.return
}

// -----

tile.kernel @convert_plain(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32x32xf16>
  // expected-error @+1 {{the tiles of a tile.convert_layout need layouts}}
  %u = tile.convert_layout %t : tensor<32x32xf16> -> tensor<32x32xf16>
  tile.return
}

// -----

tile.kernel @shared_to_shared(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  // expected-error @+1 {{the source or the result must be in registers}}
  %u = tile.convert_layout %t : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1], swizzle [16, 256, 256]>>
  tile.return
}

// -----

tile.kernel @load_shared(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{only TME loads into shared memory}}
  %t = tile.load %x[0, 0] : memref<64x64xf16, 1> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  tile.return
}

// -----

tile.kernel @tme_plain(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{'tme' needs a #tile.shared layout on the result}}
  %t = tile.load %x[0, 0] tme : memref<64x64xf16, 1> -> tensor<32x32xf16>
  tile.return
}

// -----

tile.kernel @tme_registers(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{a tile from TME must have a #tile.shared layout}}
  %t = tile.load %x[0, 0] tme : memref<64x64xf16, 1> -> tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @tme_gaps(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{TME writes a matrix as panels without gaps, at least 32 bytes wide}}
  %t = tile.load %x[0, 0] tme : memref<64x64xf16, 1> -> tensor<32x32xf16, #tile.shared<[32 x 40], [32 x 1]>>
  tile.return
}

// -----

tile.kernel @tme_small_panels(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{a swizzled panel has at least 256 bytes, got 64}}
  %t = tile.load %x[0, 0] tme : memref<64x64xf16, 1> -> tensor<2x32xf16, #tile.shared<[2 x 16], [16 x 1, 2 x 32], swizzle [16, 256, 256]>>
  tile.return
}

// -----

tile.kernel @tme_written(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %z = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  tile.store %z, %x[0, 0] : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>, memref<64x64xf16, 1>
  // expected-error @+1 {{TME cannot do this load, since the kernel also writes its memref}}
  %t = tile.load %x[0, 0] tme : memref<64x64xf16, 1> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  tile.return
}

// -----

module attributes {musa.target = "mp_22"} {
tile.kernel @tme_target(%x: memref<64x64xf16, 1>) attributes {musa.threads = 128} {
  // expected-error @+1 {{mp_22 has no TME}}
  %t = tile.load %x[0, 0] tme : memref<64x64xf16, 1> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  tile.return
}
}

// -----

tile.kernel @im2col_threads(%x: memref<1x32x32xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{with layouts, a tile.im2col is done by 'tme'}}
  %t = tile.im2col %x[0, 0] tap [0] output [32] strides [1] dilations [1] padding [0] : memref<1x32x32xf16, 1> -> tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @im2col_order(%x: memref<1x32x32xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{im2col needs a layout in which the channels are contiguous}}
  %t = tile.im2col %x[0, 0] tap [0] output [32] strides [1] dilations [1] padding [0] tme : memref<1x32x32xf16, 1> -> tensor<32x32xf16, #tile.shared<[32 x 1], [32 x 32]>>
  tile.return
}

// -----

// expected-error @+1 {{'musa.describes' is a #tile.descriptor on a !musa.tensor_desc parameter}}
tile.kernel @describes_type(%x: f32 {musa.describes = #tile.descriptor<parameter 0, order [0]>}) attributes {musa.threads = 32} {
  tile.return
}

// -----

// expected-error @+1 {{must name a memref parameter and each of its dimensions once}}
tile.kernel @describes_order(%x: memref<8x8xf32, 1>, %d: !musa.tensor_desc {musa.describes = #tile.descriptor<parameter 0, order [0]>}) attributes {musa.threads = 32} {
  tile.return
}

// -----

tile.kernel @no_engine(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  %c = arith.constant dense<0.0> : tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{with layouts, a tile.dot needs an engine}}
  %d = tile.dot %t, %t, %c : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>, tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>> -> tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @dot_on_conv(%x: memref<64x64xf16, 1>) {
  %t = arith.constant dense<0.0> : tensor<32x32xf16>
  %c = arith.constant dense<0.0> : tensor<32x32xf32>
  // expected-error @+1 {{a tile.dot cannot run on 'conv'}}
  %d = tile.dot %t, %t, %c on <conv 32x32x16> : tensor<32x32xf16>, tensor<32x32xf16> -> tensor<32x32xf32>
  tile.return
}

// -----

module attributes {musa.target = "mp_22"} {
tile.kernel @no_such_engine(%x: memref<64x64xf16, 1>) {
  %t = arith.constant dense<0.0> : tensor<32x32xf16>
  %c = arith.constant dense<0.0> : tensor<32x32xf32>
  // expected-error @+1 {{mp_22 has no SQMMA}}
  %d = tile.dot %t, %t, %c on <sqmma 32x32x16> : tensor<32x32xf16>, tensor<32x32xf16> -> tensor<32x32xf32>
  tile.return
}
}

// -----

tile.kernel @no_such_instruction(%x: memref<64x64xf16, 1>) {
  %t = arith.constant dense<0.0> : tensor<32x32xf16>
  %c = arith.constant dense<0.0> : tensor<32x32xf32>
  // expected-error @+1 {{mp_31 has no WMMA 4x4x4 for these types; it has}}
  %d = tile.dot %t, %t, %c on <wmma 4x4x4> : tensor<32x32xf16>, tensor<32x32xf16> -> tensor<32x32xf32>
  tile.return
}

// -----

tile.kernel @large_instruction(%x: memref<64x64xf16, 1>) {
  %t = arith.constant dense<0.0> : tensor<32x32xf16>
  %c = arith.constant dense<0.0> : tensor<32x32xf32>
  // expected-error @+1 {{the product is 32x32x32, which is too small for SQMMA 64x64x32}}
  %d = tile.dot %t, %t, %c on <sqmma 64x64x32> : tensor<32x32xf16>, tensor<32x32xf16> -> tensor<32x32xf32>
  tile.return
}

// -----

tile.kernel @no_squad(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32x32xf16>
  %c = arith.constant dense<0.0> : tensor<32x32xf32>
  // expected-error @+1 {{SQMMA needs 128 threads, got 32}}
  %d = tile.dot %t, %t, %c on <sqmma 32x32x32> : tensor<32x32xf16>, tensor<32x32xf16> -> tensor<32x32xf32>
  tile.return
}

// -----

tile.kernel @operand_in_registers(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %c = arith.constant dense<0.0> : tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{operand A must have a #tile.shared layout}}
  %d = tile.dot %t, %t, %c on <fma> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>, tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @swizzled_for_fma(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1], swizzle [16, 256, 256]>>
  %c = arith.constant dense<0.0> : tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{FMA cannot read a swizzled operand}}
  %d = tile.dot %t, %t, %c on <fma> : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1], swizzle [16, 256, 256]>>, tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1], swizzle [16, 256, 256]>> -> tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @uneven_for_fma(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 16], [16 x 1, 2 x 512]>>
  %c = arith.constant dense<0.0> : tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{FMA needs an evenly spaced K in operand A}}
  %d = tile.dot %t, %t, %c on <fma> : tensor<32x32xf16, #tile.shared<[32 x 16], [16 x 1, 2 x 512]>>, tensor<32x32xf16, #tile.shared<[32 x 16], [16 x 1, 2 x 512]>> -> tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @panels_for_wmma(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 16], [16 x 1, 2 x 512]>>
  %c = arith.constant dense<0.0> : tensor<32x32xf32, #tile.layout<8 x [0, 1], 4 x [1, 0]>>
  // expected-error @+1 {{WMMA reads operand A as contiguous rows or columns}}
  %d = tile.dot %t, %t, %c on <wmma 16x16x16> : tensor<32x32xf16, #tile.shared<[32 x 16], [16 x 1, 2 x 512]>>, tensor<32x32xf16, #tile.shared<[32 x 16], [16 x 1, 2 x 512]>> -> tensor<32x32xf32, #tile.layout<8 x [0, 1], 4 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @plain_for_sqmma(%x: memref<64x64xf16, 1>) attributes {musa.threads = 128} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<8 x [0, 1], 16 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<8 x [0, 1], 16 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  %c = arith.constant dense<0.0> : tensor<32x32xf32, #tile.layout<8 x [0, 1], 16 x [1, 0]>>
  // expected-error @+1 {{SQMMA reads operand A from #tile.shared<}}
  %d = tile.dot %t, %t, %c on <sqmma 32x32x32> : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>, tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>> -> tensor<32x32xf32, #tile.layout<8 x [0, 1], 16 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @result_of_wmma(%x: memref<64x64xf16, 1>) attributes {musa.threads = 32} {
  %t0 = arith.constant dense<0.0> : tensor<32x32xf16, #tile.layout<32 x [1, 0]>>
  %t = tile.convert_layout %t0 : tensor<32x32xf16, #tile.layout<32 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  %c = arith.constant dense<0.0> : tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  // expected-error @+1 {{the layout of this instruction's result starts as #tile.layout<8 x [0, 1], 4 x [1, 0]>}}
  %d = tile.dot %t, %t, %c on <wmma 16x16x16> : tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>, tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>> -> tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
  tile.return
}

// -----

tile.kernel @conv_taps(%x: memref<1x64x16xf16, 1>, %w: memref<32x?x16xf16, 1>) {
  %c = arith.constant dense<0.0> : tensor<32x32xf32>
  // expected-error @+1 {{direct CONV needs static taps}}
  %d = tile.conv %x, %w, %c at [0, 0, 0] strides [1] padding [0] on <conv 32x32x16> : memref<1x64x16xf16, 1>, memref<32x?x16xf16, 1> -> tensor<32x32xf32>
  tile.return
}

// -----

tile.kernel @conv_window(%x: memref<1x64x16xf16, 1>, %w: memref<32x3x16xf16, 1>) {
  %c = arith.constant dense<0.0> : tensor<32x32xf32>
  // expected-error @+1 {{the window is 32x32, but CONV does 64x32x16}}
  %d = tile.conv %x, %w, %c at [0, 0, 0] strides [1] padding [0] on <conv 64x32x16> : memref<1x64x16xf16, 1>, memref<32x3x16xf16, 1> -> tensor<32x32xf32>
  tile.return
}

// -----

tile.kernel @tme_element(%x: memref<32x32xindex, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{TME cannot do this load, since its elements are index}}
  %t = tile.load %x[0, 0] tme : memref<32x32xindex, 1> -> tensor<32x32xindex, #tile.shared<[32 x 32], [32 x 1]>>
  tile.return
}

// -----

tile.kernel @tme_extent(%x: memref<2147483648x32xf16, 1>) attributes {musa.threads = 32} {
  // expected-error @+1 {{its memref has more than 2146959360 elements in one dimension}}
  %t = tile.load %x[0, 0] tme : memref<2147483648x32xf16, 1> -> tensor<32x32xf16, #tile.shared<[32 x 32], [32 x 1]>>
  tile.return
}
