// RUN: musa-opt %s --fuse-linalg | FileCheck %s
// RUN: musa-opt %s --fuse-linalg | musa-opt --fuse-linalg | FileCheck %s

!matrix = tensor<8x8xf32>
!half = tensor<8x8xf16>
!vector = tensor<8xf32>

// A transpose, a cast and a fill go ahead of the product, and a bias and a call behind it.
// CHECK-LABEL: func.func @product(
// CHECK:         %[[Y:.+]] = scf.execute_region -> (tensor<8x8xf32>) {
// CHECK:           %[[T:.+]] = linalg.transpose ins(%b :
// CHECK:           %[[WIDE:.+]] = arith.extf %[[T]] :
// CHECK:           %[[BIAS:.+]] = linalg.broadcast ins(%bias :
// CHECK:           %[[P:.+]] = linalg.matmul ins(%a, %[[WIDE]] :
// CHECK-NEXT:      %[[SUM:.+]] = arith.addf %[[P]], %[[BIAS]] :
// CHECK-NEXT:      %[[ACT:.+]] = math.tanh %[[SUM]] :
// CHECK-NEXT:      scf.yield %[[ACT]] :
// CHECK-NEXT:    } {musa.fused}
// CHECK-NEXT:    return %[[Y]] :
// CHECK-NOT:   @activation
func.func @product(%a: !matrix, %b: !half, %bias: !vector) -> !matrix {
  %zero = arith.constant dense<0.0> : !matrix
  %t = linalg.transpose ins(%b : !half) outs(%b : !half) permutation = [1, 0]
  %wide = arith.extf %t : !half to !matrix
  %p = linalg.matmul ins(%a, %wide : !matrix, !matrix) outs(%zero : !matrix) -> !matrix
  %rows = linalg.broadcast ins(%bias : !vector) outs(%p : !matrix) dimensions = [0]
  %sum = arith.addf %p, %rows : !matrix
  %y = func.call @activation(%sum) : (!matrix) -> !matrix
  return %y : !matrix
}
func.func private @activation(%x: !matrix) -> !matrix {
  %y = math.tanh %x : !matrix
  return %y : !matrix
}

// Both reductions of a softmax run over the same rows.
// CHECK-LABEL: func.func @softmax(
// CHECK:         %[[Y:.+]] = scf.execute_region
// CHECK-NOT:     scf.execute_region
// CHECK:           arith.maximumf
// CHECK-NOT:     scf.execute_region
// CHECK:           arith.divf
// CHECK:         return %[[Y]] :
func.func @softmax(%x: !matrix) -> !matrix {
  %y = linalg.softmax dimension(1) ins(%x : !matrix) outs(%x : !matrix) -> !matrix
  return %y : !matrix
}

// The sum needs elements that other blocks compute.
// CHECK-LABEL: func.func @transposed_use(
// CHECK:         %[[P:.+]] = scf.execute_region
// CHECK:           linalg.matmul
// CHECK:         scf.execute_region
// CHECK:           %[[T:.+]] = linalg.transpose ins(%[[P]] :
// CHECK-NEXT:      arith.addf %[[P]], %[[T]] :
func.func @transposed_use(%a: !matrix) -> !matrix {
  %p = linalg.matmul ins(%a, %a : !matrix, !matrix) outs(%a : !matrix) -> !matrix
  %t = linalg.transpose ins(%p : !matrix) outs(%a : !matrix) permutation = [1, 0]
  %y = arith.addf %p, %t : !matrix
  return %y : !matrix
}

// Arithmetic on an f16 operand is stored, so that the product can copy it with the TME.
// CHECK-LABEL: func.func @narrow_operand(
// CHECK:         %[[E:.+]] = scf.execute_region -> (tensor<8x8xf16>) {
// CHECK-NEXT:      math.exp %a :
// CHECK:         scf.execute_region -> (tensor<8x8xf32>) {
// CHECK-NEXT:      linalg.matmul ins(%[[E]], %a :
func.func @narrow_operand(%a: !half, %c: !matrix) -> !matrix {
  %e = math.exp %a : !half
  %p = linalg.matmul ins(%e, %a : !half, !half) outs(%c : !matrix) -> !matrix
  return %p : !matrix
}

// Cheap work is repeated in both readers, but stays out of a loop.
// CHECK-LABEL: func.func @shared_producer(
// CHECK:         scf.execute_region
// CHECK-NEXT:      %[[N:.+]] = arith.negf %x :
// CHECK-NEXT:      math.sin %[[N]] :
// CHECK:         scf.execute_region
// CHECK-NEXT:      %[[N:.+]] = arith.negf %x :
// CHECK-NEXT:      math.cos %[[N]] :
// CHECK:         %[[E:.+]] = scf.execute_region
// CHECK-NEXT:      math.exp %x :
// CHECK:         scf.for
// CHECK-NEXT:      scf.execute_region
// CHECK-NEXT:        arith.mulf %v, %[[E]] :
func.func @shared_producer(%x: !vector, %n: index) -> (!vector, !vector) {
  %minus = arith.negf %x : !vector
  %sin = math.sin %minus : !vector
  %cos = math.cos %minus : !vector
  %e = math.exp %x : !vector
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c1 to %n step %c1 iter_args(%v = %cos) -> !vector {
    %next = arith.mulf %v, %e : !vector
    scf.yield %next : !vector
  }
  return %sin, %y : !vector, !vector
}

// A kernel stores what it computes on the way, if others need that too.
// CHECK-LABEL: func.func @two_results(
// CHECK-NEXT:    %[[LAST:.+]], %[[FIRST:.+]] = scf.execute_region
// CHECK-NEXT:      %[[E:.+]] = math.exp %x :
// CHECK-NEXT:      %[[S:.+]] = math.sin %[[E]] :
// CHECK-NEXT:      scf.yield %[[S]], %[[E]] :
// CHECK:         return %[[FIRST]], %[[LAST]] :
func.func @two_results(%x: !vector) -> (!vector, !vector) {
  %e = math.exp %x : !vector
  %s = math.sin %e : !vector
  return %e, %s : !vector, !vector
}

// Independent reductions of the same rows share their loop.
// CHECK-LABEL: func.func @siblings(
// CHECK-NEXT:    scf.execute_region
// CHECK-NOT:     scf.execute_region
// CHECK:           arith.subf
func.func @siblings(%x: !matrix, %first: !vector) -> !vector {
  %high = linalg.reduce { arith.maximumf } ins(%x : !matrix) outs(%first : !vector) dimensions = [1]
  %low = linalg.reduce { arith.minimumf } ins(%x : !matrix) outs(%first : !vector) dimensions = [1]
  %range = arith.subf %high, %low : !vector
  return %range : !vector
}

// CHECK-LABEL: func.func @long_sum(
// CHECK:         %[[PARTS:.+]] = scf.execute_region -> (tensor<250xf32>)
// CHECK:           tensor.expand_shape %x {{.*}} into tensor<250x4000xf32>
// CHECK:         scf.execute_region -> (tensor<f32>)
// CHECK-NEXT:      linalg.generic {{.*}} ins(%[[PARTS]] : tensor<250xf32>) outs(%first :
func.func @long_sum(%x: tensor<1000000xf32>, %first: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<1000000xf32>) outs(%first : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

// Sizes come from the arguments, so asking for one stores nothing.
// CHECK-LABEL: func.func @sizes(
// CHECK-DAG:     %[[X:.+]] = tensor.dim %x,
// CHECK-DAG:     %[[Y:.+]] = tensor.dim %y,
// CHECK-NOT:     scf.execute_region
// CHECK:         %[[SUM:.+]] = arith.addi %[[Y]], %[[X]] :
// CHECK-NEXT:    return %[[SUM]] :
func.func @sizes(%x: tensor<?xf32>, %y: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %both = tensor.concat dim(0) %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %size = tensor.dim %both, %c0 : tensor<?xf32>
  return %size : index
}
