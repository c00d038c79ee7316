// RUN: musa-opt %s --fuse-linalg=fuse=false | FileCheck %s

// CHECK-LABEL: func.func @one_op_each(
// CHECK-NEXT:    %[[E:.+]] = scf.execute_region
// CHECK-NEXT:      math.exp %x :
// CHECK-NEXT:      scf.yield
// CHECK-NEXT:    } {musa.fused}
// CHECK-NEXT:    scf.execute_region
// CHECK-NEXT:      math.sin %[[E]] :
func.func @one_op_each(%x: tensor<64xf32>) -> tensor<64xf32> {
  %e = math.exp %x : tensor<64xf32>
  %y = math.sin %e : tensor<64xf32>
  return %y : tensor<64xf32>
}

// The host measures a tensor for a region that was written by hand too.
// CHECK-LABEL: func.func @size_in_body(
// CHECK:         %[[N:.+]] = tensor.dim %x,
// CHECK:         scf.execute_region
// CHECK-NOT:       tensor.dim
// CHECK:           linalg.yield %[[N]] :
func.func @size_in_body(%x: tensor<?xindex>) -> tensor<?xindex> {
  %c0 = arith.constant 0 : index
  %y = scf.execute_region -> tensor<?xindex> {
    %r = linalg.map outs(%x : tensor<?xindex>) (%out: index) {
      %n = tensor.dim %x, %c0 : tensor<?xindex>
      linalg.yield %n : index
    }
    scf.yield %r : tensor<?xindex>
  } {musa.fused}
  return %y : tensor<?xindex>
}
