// RUN: musa-opt %s --lower-tile | FileCheck %s

// The grid shows that the tiles lie inside, so each thread moves one run of eight. Only x is
// known to be aligned.
// CHECK-LABEL: simt.kernel @scale(
// CHECK:         %[[X:.+]] = simt.load %{{[0-9]+}} : !musa.ptr<global> -> vector<8xf32>
// CHECK-NEXT:    %[[Y:.+]] = arith.mulf %[[X]], %[[X]] : vector<8xf32>
// CHECK-NOT:     simt.barrier
// CHECK:         simt.store %[[Y]], %{{.*}} align 4
tile.kernel @scale(%x: memref<2048xf32, 1>, %y: memref<2048xf32, 1>) {
  %c1024 = arith.constant 1024 : index
  %block = tile.block_id x
  %at = arith.muli %block, %c1024 : index
  %t = tile.load %x[%at] : memref<2048xf32, 1> -> tensor<1024xf32>
  %u = arith.mulf %t, %t : tensor<1024xf32>
  tile.store %u, %y[%at] : tensor<1024xf32>, memref<2048xf32, 1>
  tile.return
}

// CHECK:         musa.launch @scale grid [2] block [128] args(%x, %y :
func.func @main(%y: memref<2048xf32, 1>) {
  %x = musa.malloc() : memref<2048xf32, 1>
  musa.launch @scale grid [2] args(%x, %y : memref<2048xf32, 1>, memref<2048xf32, 1>)
  return
}

// A row lies in two warps: five shuffles, then shared memory.
// CHECK-LABEL: simt.kernel @row_sums(
// CHECK:         %[[OTHER:.+]] = simt.shuffle xor %{{.*}}, %[[OWN:[0-9]+]], %c1_i32 : f32
// CHECK-NEXT:    arith.addf %[[OWN]], %[[OTHER]]
// CHECK:         %[[LAST:.+]] = simt.shuffle xor %{{.*}}, %c16_i32 : f32
// CHECK-NEXT:    %[[PART:.+]] = arith.addf %{{.*}}, %[[LAST]]
// CHECK-NEXT:    simt.shared "partials" offset 0 : memref<4xf32
// CHECK:         simt.store %[[PART]], %{{.*}} : f32, !musa.ptr<shared>
// CHECK:         simt.barrier
// CHECK-NEXT:    simt.load %{{.*}} : !musa.ptr<shared> -> vector<2xf32>
// CHECK-NOT:     simt.barrier
// CHECK:         simt.return
tile.kernel @row_sums(%x: memref<2x512xf32, 1>, %y: memref<2xf32, 1>) {
  %t = tile.load %x[0, 0] : memref<2x512xf32, 1> -> tensor<2x512xf32>
  %sums = tile.reduce (%a, %b = %t) axis 1 : tensor<2x512xf32> -> tensor<2xf32> {
    %sum = arith.addf %a, %b : f32
    tile.yield %sum : f32
  }
  tile.store %sums, %y[0] : tensor<2xf32>, memref<2xf32, 1>
  tile.return
}

// Both sides of a transposition touch global memory along its rows.
// CHECK-LABEL: simt.kernel @transpose(
// CHECK:         %[[ROWS:.+]] = simt.gather %{{.*}} : !musa.ptr<global>
// CHECK:         simt.store %[[ROWS]], %{{.*}} : vector<32xf32>, !musa.ptr<shared>
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    %[[COLUMNS:.+]] = simt.gather %{{.*}} : !musa.ptr<shared>
// CHECK:         simt.scatter %[[COLUMNS]], %{{.*}} : vector<32xf32>, !musa.ptr<global>
tile.kernel @transpose(%x: memref<64x128xf32, 1>, %y: memref<128x64xf32, 1>) {
  %t = tile.load %x[0, 0] : memref<64x128xf32, 1> -> tensor<64x128xf32>
  tile.store %t, %y[0, 0] dims [1, 0] : tensor<64x128xf32>, memref<128x64xf32, 1>
  tile.return
}

// Each iteration writes other elements, so none waits for the one before.
// CHECK-LABEL: simt.kernel @fill(
// CHECK-NOT:     simt.barrier
// CHECK:         simt.return
tile.kernel @fill(%y: memref<?xf32, 1>, %n: index) {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<256xf32>
  scf.for %i = %c0 to %n step %c256 {
    tile.store %ones, %y[%i] : tensor<256xf32>, memref<?xf32, 1>
  }
  tile.return
}

// TME counts dimensions from the channels outwards.
// CHECK-LABEL: simt.kernel @im2col(
// CHECK:         tme.load_im2col %{{.*}}, %desc box [16, 64] at [16, 2, 4, 1] tap [2, 1] output [7, 8] params %im2col
// CHECK-LABEL: func.func @convolve
// CHECK:         musa.encode_im2col padding [0, 1] stride [1, 2] dilation [4, 3]
tile.kernel @im2col(%x: memref<4x20x20x32xf16, 1>, %y: memref<64x64xf32, 1>) {
  %a = tile.im2col %x[86, 16] tap [1, 2] output [8, 7] strides [2, 1] dilations [3, 4]
      padding [1, 0] : memref<4x20x20x32xf16, 1> -> tensor<64x16xf16>
  %b = arith.constant dense<1.0> : tensor<16x64xf16>
  %c = arith.constant dense<0.0> : tensor<64x64xf32>
  %d = tile.dot %a, %b, %c : tensor<64x16xf16>, tensor<16x64xf16> -> tensor<64x64xf32>
  tile.store %d, %y[0, 0] : tensor<64x64xf32>, memref<64x64xf32, 1>
  tile.return
}

func.func @convolve(%x: memref<4x20x20x32xf16, 1>, %y: memref<64x64xf32, 1>) {
  musa.launch @im2col grid [1] args(%x, %y : memref<4x20x20x32xf16, 1>, memref<64x64xf32, 1>)
  return
}
