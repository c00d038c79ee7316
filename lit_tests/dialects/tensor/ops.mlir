// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-ALL-NEXT: {{^}}  func.func @added(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<8x4xf32>, %[[AT:[-.$0-9A-Z_a-z]+]]: tensor<3x1xindex>, %[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[BITS:[-.$0-9A-Z_a-z]+]] = tensor.bitcast %[[X]] : tensor<8x4xf32> to tensor<8x4xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK:[-.$0-9A-Z_a-z]+]] = tensor.rank %[[X]] : tensor<8x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ROWS:[-.$0-9A-Z_a-z]+]] = tensor.gather %[[X]][%[[AT]]] gather_dims([0]) : (tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Y:[-.$0-9A-Z_a-z]+]] = tensor.scatter %[[ROWS]] into %[[X]][%[[AT]]] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<8x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[IOTA:[-.$0-9A-Z_a-z]+]] = tensor.generate %[[N]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    ^[[BB0:[-.$0-9A-Z_a-z]+]](%[[I:[-.$0-9A-Z_a-z]+]]: index):{{$}}
// CHECK-ALL-NEXT: {{^}}      tensor.yield %[[I]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    } : tensor<?xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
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
