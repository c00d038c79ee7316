// RUN: musa-opt %s --lower-tile --remarks -o %t 2>&1 | FileCheck %s
// RUN: musa-opt %s --lower-tile --remarks --target mp_22 -o %t 2>&1 | FileCheck %s --check-prefix=OLD

!half = memref<64x64xf16, 1>
!single = memref<64x64xf32, 1>
!image = memref<1x8x8x16xf16, 1>
!filters = memref<32x3x3x16xf16, 1>

tile.kernel @dots(%h: !half, %s: !single, %y: !single) {
  %a = tile.load %h[0, 0] : !half -> tensor<64x64xf16>
  %b = arith.negf %a : tensor<64x64xf16>
  %c = tile.load %s[0, 0] : !single -> tensor<64x64xf32>
  // CHECK: remarks.mlir:15:3: remark: 64x64x64 in f16 runs on SQMMA 64x64x64; A comes by TME; B comes by way of registers, since it is computed in the kernel
  // OLD: remark: 64x64x64 in f16 runs on WMMA 32x32x16, since mp_22 has no SQMMA
  %d = tile.dot %a, %b, %c : tensor<64x64xf16>, tensor<64x64xf16> -> tensor<64x64xf32>
  // CHECK: remark: 64x64x64 in f32 runs on FMA with 4x8 sums per thread, since f32 may be rounded to TF32 only where that is allowed
  %e = tile.dot %c, %c, %d : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
  %old = tile.load %y[0, 0] : !single -> tensor<64x64xf32>
  // CHECK: remark: 64x64x64 in tf32 runs on SQMMA 64x64x32; A comes by TME; B comes by way of registers, since the kernel also writes its memref
  %f = tile.dot %c, %old, %e tf32 : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
  tile.store %f, %y[0, 0] : tensor<64x64xf32>, !single
  tile.return
}

tile.kernel @small(%h: !half, %y: !single) {
  %a = tile.load %h[0, 0] : !half -> tensor<16x16xf16>
  %c = arith.constant dense<0.0> : tensor<16x16xf32>
  // CHECK: remark: 16x16x16 in f16 runs on WMMA 16x16x16, since the tile is too small for SQMMA, which needs 32x32x16 or so
  %d = tile.dot %a, %a, %c : tensor<16x16xf16>, tensor<16x16xf16> -> tensor<16x16xf32>
  tile.store %d, %y[0, 0] : tensor<16x16xf32>, !single
  tile.return
}

tile.kernel @conv(%x: !image, %w: !filters, %y: memref<8x8x32xf32, 1>) {
  %c = arith.constant dense<0.0> : tensor<8x8x32xf32>
  // CHECK: remark: 64x32x16 in f16 runs on CONV 64x32x16
  // OLD: remark: the convolution becomes a loop of dots: mp_22 has no direct CONV
  %d = tile.conv %x, %w, %c at [0, 0, 0, 0] strides [1, 1] padding [1, 1]
      : !image, !filters -> tensor<8x8x32xf32>
  tile.store %d, %y[0, 0, 0] : tensor<8x8x32xf32>, memref<8x8x32xf32, 1>
  tile.return
}
