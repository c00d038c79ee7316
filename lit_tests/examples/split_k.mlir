// RUN: musa-opt %s --load-pass-plugin %S/../../examples/passes/split_k.py --split-k=ways=2 \
// RUN:   --remarks --verify-diagnostics | FileCheck %s

// The store keeps its constant indices.
// CHECK-LABEL: tile.kernel @main_matmul_0(
// CHECK-SAME:    %[[PARTS:[0-9]+]]: memref<2x128x128xf32, 1>)
// CHECK:         %[[Z:.+]] = tile.block_id z
// CHECK:         %[[SUM:.+]] = scf.for
// CHECK:         tile.store %[[SUM]], %[[PARTS]][%[[Z]], 0, 0]
// CHECK-LABEL: tile.kernel @main_matmul_0_sum(
// CHECK-NOT:     tile.dot
// CHECK:         tile.load %{{.+}}[0, 0, 0]
// CHECK:         tile.load %{{.+}}[1, 0, 0]
// CHECK:         tile.store %{{.+}}[0, 0]
// CHECK-LABEL: func.func @main(
// CHECK:         %[[WORKSPACE:.+]] = musa.malloc() : memref<2x128x128xf32, 1>
// CHECK-NEXT:    musa.launch @main_matmul_0 grid [1, 1, 2] args({{.+}}, %[[WORKSPACE]] :
// CHECK-NEXT:    musa.launch @main_matmul_0_sum grid [1] args({{.+}}, %[[WORKSPACE]] :
// CHECK-NEXT:    musa.free %[[WORKSPACE]]
builtin.module attributes {musa.target = "mp_31"} {
  tile.kernel @main_matmul_0(%0: memref<128x8192xf16, 1>, %1: memref<8192x128xf16, 1>, %2: memref<128x128xf32, 1>) {
    %3 = arith.constant 0 : index
    %4 = arith.constant 0.000000e+00 : f32
    %5 = tile.broadcast %4 : f32 -> tensor<128x128xf32>
    %6 = arith.constant 64 : index
    %7 = arith.constant 128 : index
    %8 = arith.constant 1 : index
    %9 = scf.for %10 = %3 to %7 step %8 iter_args(%11 = %5) -> (tensor<128x128xf32>) {
      %12 = arith.muli %10, %6 : index
      %13 = tile.load %0[%3, %12] : memref<128x8192xf16, 1> -> tensor<128x64xf16>
      %14 = tile.load %1[%12, %3] : memref<8192x128xf16, 1> -> tensor<64x128xf16>
      // expected-remark @+1 {{split 2 ways}}
      %15 = tile.dot %13, %14, %11 : tensor<128x64xf16>, tensor<64x128xf16> -> tensor<128x128xf32>
      scf.yield %15 : tensor<128x128xf32>
    }
    tile.store %9, %2[0, 0] : tensor<128x128xf32>, memref<128x128xf32, 1>
    tile.return
  }
  func.func @main(%a: memref<128x8192xf16>, %b: memref<8192x128xf16>) -> memref<128x128xf32> {
    %0 = musa.malloc() : memref<128x8192xf16, 1>
    musa.memcpy host_to_device %0, %a : memref<128x8192xf16, 1>, memref<128x8192xf16>
    %1 = musa.malloc() : memref<8192x128xf16, 1>
    musa.memcpy host_to_device %1, %b : memref<8192x128xf16, 1>, memref<8192x128xf16>
    %2 = musa.malloc() : memref<128x128xf32, 1>
    musa.launch @main_matmul_0 grid [1] args(%0, %1, %2 : memref<128x8192xf16, 1>, memref<8192x128xf16, 1>, memref<128x128xf32, 1>)
    musa.free %0 : memref<128x8192xf16, 1>
    musa.free %1 : memref<8192x128xf16, 1>
    %3 = memref.alloc() : memref<128x128xf32>
    musa.memcpy device_to_host %3, %2 : memref<128x128xf32>, memref<128x128xf32, 1>
    musa.free %2 : memref<128x128xf32, 1>
    func.return %3 : memref<128x128xf32>
  }
}
