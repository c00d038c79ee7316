// RUN: musa-opt %s --lower-tile --remarks -o %t 2>&1 | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --lower-tile --remarks -o %t 2>&1 | FileCheck %s --check-prefix=CHECK-ALL
// RUN: musa-opt %s --lower-tile --remarks --target mp_22 -o %t 2>&1 | FileCheck %s --check-prefix=OLD
// OLD-ALL RUN: musa-opt %s --lower-tile --remarks --target mp_22 -o %t 2>&1 | FileCheck %s --check-prefix=OLD-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 64x64x64 in f16 runs on SQMMA 64x64x64; A comes by TME; B comes by way of registers, since it is computed in the kernel{{$}}
// CHECK-ALL-NEXT: {{^}}  %[[D:[-.$0-9A-Z_a-z]+]] = tile.dot %[[A:[-.$0-9A-Z_a-z]+]], %[[B:[-.$0-9A-Z_a-z]+]], %[[C:[-.$0-9A-Z_a-z]+]] : tensor<64x64xf16>, tensor<64x64xf16> -> tensor<64x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  ^{{$}}
// CHECK-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 64x64x64 in f32 runs on FMA with 4x8 sums per thread, since f32 may be rounded to TF32 only where that is allowed (--allow-tf32){{$}}
// CHECK-ALL-NEXT: {{^}}  %[[E:[-.$0-9A-Z_a-z]+]] = tile.dot %[[C]], %[[C]], %[[D]] : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  ^{{$}}
// CHECK-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 64x64x64 in tf32 runs on SQMMA 64x64x32; A comes by TME; B comes by way of registers, since the kernel also writes its memref{{$}}
// CHECK-ALL-NEXT: {{^}}  %[[F:[-.$0-9A-Z_a-z]+]] = tile.dot %[[C]], %[[VOLD_:[-.$0-9A-Z_a-z]+]], %[[E]] tf32 : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  ^{{$}}
// CHECK-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 16x16x16 in f16 runs on WMMA 16x16x16, since the tile is too small for SQMMA, which needs 32x32x16 or so{{$}}
// CHECK-ALL-NEXT: {{^}}  %[[D]] = tile.dot %[[A]], %[[A]], %[[C]] : tensor<16x16xf16>, tensor<16x16xf16> -> tensor<16x16xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  ^{{$}}
// CHECK-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 64x32x16 in f16 runs on CONV 64x32x16{{$}}
// CHECK-ALL-NEXT: {{^}}  %[[D]] = tile.conv %[[X:[-.$0-9A-Z_a-z]+]], %[[W:[-.$0-9A-Z_a-z]+]], %[[C]] at [0, 0, 0, 0] strides [1, 1] padding [1, 1]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
// OLD-ALL:      {{^}}
// OLD-ALL-SAME: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 64x64x64 in f16 runs on WMMA 32x32x16, since mp_22 has no SQMMA{{$}}
// OLD-ALL-NEXT: {{^}}  %[[D:[-.$0-9A-Z_a-z]+]] = tile.dot %[[A:[-.$0-9A-Z_a-z]+]], %[[B:[-.$0-9A-Z_a-z]+]], %[[C:[-.$0-9A-Z_a-z]+]] : tensor<64x64xf16>, tensor<64x64xf16> -> tensor<64x64xf32>{{$}}
// OLD-ALL-NEXT: {{^}}  ^{{$}}
// OLD-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 64x64x64 in f32 runs on FMA with 4x8 sums per thread, since mp_22 has no SQMMA and f32 may be rounded to TF32 only where that is allowed (--allow-tf32){{$}}
// OLD-ALL-NEXT: {{^}}  %[[E:[-.$0-9A-Z_a-z]+]] = tile.dot %[[C]], %[[C]], %[[D]] : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>{{$}}
// OLD-ALL-NEXT: {{^}}  ^{{$}}
// OLD-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 64x64x64 in tf32 runs on WMMA 32x32x8, since mp_22 has no SQMMA{{$}}
// OLD-ALL-NEXT: {{^}}  %[[F:[-.$0-9A-Z_a-z]+]] = tile.dot %[[C]], %[[VOLD_:[-.$0-9A-Z_a-z]+]], %[[E]] tf32 : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>{{$}}
// OLD-ALL-NEXT: {{^}}  ^{{$}}
// OLD-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 16x16x16 in f16 runs on FMA with 1x2 sums per thread, since mp_22 has no SQMMA and the tile is too small for WMMA, which needs 32x32x16 or so{{$}}
// OLD-ALL-NEXT: {{^}}  %[[D]] = tile.dot %[[A]], %[[A]], %[[C]] : tensor<16x16xf16>, tensor<16x16xf16> -> tensor<16x16xf32>{{$}}
// OLD-ALL-NEXT: {{^}}  ^{{$}}
// OLD-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: the convolution becomes a loop of dots: mp_22 has no direct CONV{{$}}
// OLD-ALL-NEXT: {{^}}  %[[D]] = tile.conv %[[X:[-.$0-9A-Z_a-z]+]], %[[W:[-.$0-9A-Z_a-z]+]], %[[C]] at [0, 0, 0, 0] strides [1, 1] padding [1, 1]{{$}}
// OLD-ALL-NEXT: {{^}}  ^{{$}}
// OLD-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 64x32x32 in f16 runs on WMMA 32x32x16, since mp_22 has no SQMMA{{$}}
// OLD-ALL-NEXT: {{^}}  %[[D]] = tile.conv %[[X]], %[[W]], %[[C]] at [0, 0, 0, 0] strides [1, 1] padding [1, 1]{{$}}
// OLD-ALL-NEXT: {{^}}  ^{{$}}
// OLD-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// OLD-ALL-SAME: {{^}}[[NO_MORE]]

!half = memref<64x64xf16, 1>
!single = memref<64x64xf32, 1>
!image = memref<1x8x8x16xf16, 1>
!filters = memref<32x3x3x16xf16, 1>

tile.kernel @dots(%h: !half, %s: !single, %y: !single) {
  %a = tile.load %h[0, 0] : !half -> tensor<64x64xf16>
  %b = arith.negf %a : tensor<64x64xf16>
  %c = tile.load %s[0, 0] : !single -> tensor<64x64xf32>
  // CHECK: remarks.mlir:[[@LINE+2]]:3: remark: 64x64x64 in f16 runs on SQMMA 64x64x64; A comes by TME; B comes by way of registers, since it is computed in the kernel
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
