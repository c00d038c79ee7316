// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s

func.func @added(%x: tensor<8x4xf32>, %at: tensor<3x1xindex>, %n: index) {
  // CHECK: tensor.bitcast %x : tensor<8x4xf32> to tensor<8x4xi32>
  %bits = tensor.bitcast %x : tensor<8x4xf32> to tensor<8x4xi32>
  // CHECK: tensor.rank %x : tensor<8x4xf32>
  %rank = tensor.rank %x : tensor<8x4xf32>
  // CHECK: %rows = tensor.gather %x[%at] gather_dims([0]) : (tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
  %rows = tensor.gather %x[%at] gather_dims([0]) : (tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
  // CHECK: tensor.scatter %rows into %x[%at] scatter_dims([0]) unique : (
  %y = tensor.scatter %rows into %x[%at] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<8x4xf32>
  // CHECK:      tensor.generate %n {
  // CHECK-NEXT: (%i: index):
  // CHECK-NEXT:   tensor.yield %i : index
  // CHECK-NEXT: } : tensor<?xindex>
  %iota = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  return
}
