// RUN: musa-opt %s -o %t && FileCheck %s < %t
// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | diff %t -
// RUN: %if mlir-opt %{ musa-opt %s --mlir-print-op-generic | mlir-opt --allow-unregistered-dialect --mlir-print-op-generic | musa-opt | FileCheck %s %}

// Released syntax: add to this file, and change nothing in it.

// CHECK-LABEL: tile.kernel @memory(
tile.kernel @memory(%m: memref<?x8xf32, 1>, %one: memref<f32, 1>, %pad: f32) {
  // CHECK-NEXT: %{{.+}} = tile.block_id z
  %b = tile.block_id z
  // CHECK-NEXT: %{{.+}} = tile.load %{{.+}}[%{{.+}}, -1] dims [0] pad(%{{.+}} : f32) : memref<?x8xf32, 1{{.*}}> -> tensor<4xf32>
  %t = tile.load %m[%b, -1] dims [0] pad(%pad : f32) : memref<?x8xf32, 1> -> tensor<4xf32>
  // CHECK-NEXT: tile.store %{{.+}}, %{{.+}}[0, %{{.+}}] : tensor<4xf32>, memref
  tile.store %t, %m[0, %b] : tensor<4xf32>, memref<?x8xf32, 1>
  // CHECK-NEXT: %{{.+}} = tile.iota axis 0 : tensor<4xindex>
  %i = tile.iota axis 0 : tensor<4xindex>
  %ok = arith.constant dense<true> : tensor<4xi1>
  // CHECK: %{{.+}} = tile.gather %{{.+}}[%{{.+}}, %{{.+}} : tensor<4xindex>, index] mask(%{{.+}} : tensor<4xi1>) pad(%{{.+}} : f32)
  %g = tile.gather %m[%i, %b : tensor<4xindex>, index] mask(%ok : tensor<4xi1>) pad(%pad : f32)
      : memref<?x8xf32, 1> -> tensor<4xf32>
  // CHECK-NEXT: %{{.+}} = tile.gather %{{.+}}[] : memref<f32, 1{{.*}}> -> tensor<4xf32>
  %h = tile.gather %one[] : memref<f32, 1> -> tensor<4xf32>
  // CHECK-NEXT: tile.return
  tile.return
}

// CHECK-LABEL: tile.kernel @compute(
tile.kernel @compute(%s: f32) {
  // CHECK-NEXT: %{{.+}} = tile.broadcast %{{.+}} : f32 -> tensor<4xf32>
  %v = tile.broadcast %s : f32 -> tensor<4xf32>
  // CHECK-NEXT: %{{.+}} = tile.broadcast %{{.+}} dims [0] : tensor<4xf32> -> tensor<4x2xf32>
  %w = tile.broadcast %v dims [0] : tensor<4xf32> -> tensor<4x2xf32>
  // CHECK-NEXT: %{{.+}} = tile.transpose %{{.+}} dims [1, 0] : tensor<4x2xf32> -> tensor<2x4xf32>
  %t = tile.transpose %w dims [1, 0] : tensor<4x2xf32> -> tensor<2x4xf32>
  // CHECK-NEXT: %{{.+}} = tile.reshape %{{.+}} : tensor<4xf32> -> tensor<2x2xf32>
  %r = tile.reshape %v : tensor<4xf32> -> tensor<2x2xf32>
  // CHECK-NEXT: %{{.+}} = tile.dot %{{.+}}, %{{.+}}, %{{.+}} tf32 : tensor<2x4xf32>, tensor<4x2xf32> -> tensor<2x2xf32>
  %d = tile.dot %t, %w, %r tf32 : tensor<2x4xf32>, tensor<4x2xf32> -> tensor<2x2xf32>
  // CHECK-NEXT: %{{.+}} = tile.map () {note} -> tensor<4xf32> {
  // CHECK-NEXT:   tile.yield %{{.+}} : f32
  %u = tile.map () {note} -> tensor<4xf32> { tile.yield %s : f32 }
  // CHECK: %{{.+}}, %{{.+}} = tile.reduce (%{{.+}}, %{{.+}} = %{{.+}}, %{{.+}}, %{{.+}} = %{{.+}}) axis 0 : tensor<4xf32>, tensor<4xf32> -> f32, f32 {
  // CHECK-NEXT:   tile.yield %{{.+}}, %{{.+}} : f32, f32
  %x, %y = tile.reduce (%a, %b = %v, %i, %j = %u) axis 0 : tensor<4xf32>, tensor<4xf32> -> f32, f32 {
    tile.yield %b, %i : f32, f32
  }
  tile.return
}

// CHECK-LABEL: tile.kernel @convolutions(
tile.kernel @convolutions(%x: memref<2x9x16xf16, 1>, %w: memref<32x3x16xf16, 1>, %n: index) {
  // CHECK-NEXT: %{{.+}} = tile.im2col %{{.+}}[%{{.+}}, 0] tap [%{{.+}}] output [7] strides [2] dilations [3] padding [1] :
  %t = tile.im2col %x[%n, 0] tap [%n] output [7] strides [2] dilations [3] padding [1]
      : memref<2x9x16xf16, 1> -> tensor<64x16xf16>
  %c = arith.constant dense<0.0> : tensor<64x32xf32>
  // CHECK: %{{.+}} = tile.conv %{{.+}}, %{{.+}}, %{{.+}} at [%{{.+}}, 0, 0] strides [2] padding [1] :
  %d = tile.conv %x, %w, %c at [%n, 0, 0] strides [2] padding [1]
      : memref<2x9x16xf16, 1>, memref<32x3x16xf16, 1> -> tensor<64x32xf32>
  tile.return
}

// CHECK-LABEL: tile.kernel @printing(
tile.kernel @printing(%s: f32) {
  %t = tile.broadcast %s : f32 -> tensor<2x4xf32>
  // CHECK: tile.print "a tile", %{{.+}} : tensor<2x4xf32>
  tile.print "a tile", %t : tensor<2x4xf32>
  // CHECK-NEXT: tile.print "", %{{.+}} {note} : f32
  tile.print "", %s {note} : f32
  // CHECK-NEXT: %{{.+}} = simt.printf "%f", %{{.+}} : f32
  %n = simt.printf "%f", %s : f32
  tile.return
}
