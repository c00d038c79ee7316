// RUN: musa-opt %s --outline-kernels | FileCheck %s
// RUN: musa-opt %s --outline-kernels='tile-m=32 tile-n=16 tile-k=8' | FileCheck %s --check-prefix=CHOSEN

// Each region is one kernel, though fusion would have joined the two.
// CHECK-LABEL: tile.kernel @as_written_sin_0(
// CHECK:         math.exp
// CHECK-NEXT:    math.sin
// CHECK-LABEL: tile.kernel @as_written_cos_0(
// CHECK-LABEL: func.func @as_written(%x: memref<64xf32>) -> memref<64xf32> {
// CHECK:         musa.launch @as_written_sin_0 grid [1] args(%[[A:.+]], %[[B:.+]] :
// CHECK-NEXT:    musa.launch @as_written_cos_0 grid [1] args(%[[B]], %[[A]] :
func.func @as_written(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = scf.execute_region -> tensor<64xf32> {
    %e = math.exp %x : tensor<64xf32>
    %s = math.sin %e : tensor<64xf32>
    scf.yield %s : tensor<64xf32>
  } {musa.fused}
  %z = scf.execute_region -> tensor<64xf32> {
    %c = math.cos %y : tensor<64xf32>
    scf.yield %c : tensor<64xf32>
  } {musa.fused}
  return %z : tensor<64xf32>
}

// CHECK-LABEL:  func.func @product(
// CHECK:          musa.launch @product_matmul_0 grid [1]
// CHOSEN-LABEL: tile.kernel @product_matmul_0(
// CHOSEN:         tile.dot {{.*}}tensor<32x8xf16>, tensor<8x16xf16>
// CHOSEN:         musa.launch @product_matmul_0 grid [8]
func.func @product(%a: tensor<64x64xf16>, %c: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %y = scf.execute_region -> tensor<64x64xf32> {
    %p = linalg.matmul ins(%a, %a : tensor<64x64xf16>, tensor<64x64xf16>) outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
    scf.yield %p : tensor<64x64xf32>
  } {musa.fused}
  return %y : tensor<64x64xf32>
}
