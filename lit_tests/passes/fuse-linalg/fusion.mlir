// RUN: musa-opt %s --fuse-linalg | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --fuse-linalg | FileCheck %s --check-prefix=CHECK-ALL
// RUN: musa-opt %s --fuse-linalg | musa-opt --fuse-linalg | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --fuse-linalg | musa-opt --fuse-linalg | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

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
// CHECK-ALL-NEXT: {{^}}  func.func @product(%[[A:[-.$0-9A-Z_a-z]+]]: tensor<8x8xf32>, %[[B:[-.$0-9A-Z_a-z]+]]: tensor<8x8xf16>, %[[BIAS:[-.$0-9A-Z_a-z]+]]: tensor<8xf32>) -> tensor<8x8xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[Y:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8x8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[ZERO:[-.$0-9A-Z_a-z]+]] = arith.constant dense<0.000000e+00> : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V0:[-.$0-9A-Z_a-z]+]] = tensor.empty() : tensor<8x8xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[T:[-.$0-9A-Z_a-z]+]] = linalg.transpose ins(%[[B]] : tensor<8x8xf16>) outs(%[[V0]] : tensor<8x8xf16>) permutation = [1, 0]{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[WIDE:[-.$0-9A-Z_a-z]+]] = arith.extf %[[T]] : tensor<8x8xf16> to tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V1:[-.$0-9A-Z_a-z]+]] = tensor.empty() : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[ROWS:[-.$0-9A-Z_a-z]+]] = linalg.broadcast ins(%[[BIAS]] : tensor<8xf32>) outs(%[[V1]] : tensor<8x8xf32>) dimensions = [0]{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[P:[-.$0-9A-Z_a-z]+]] = linalg.matmul ins(%[[A]], %[[WIDE]] : tensor<8x8xf32>, tensor<8x8xf32>) outs(%[[ZERO]] : tensor<8x8xf32>) -> tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[SUM:[-.$0-9A-Z_a-z]+]] = arith.addf %[[P]], %[[ROWS]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[Y_1:[-.$0-9A-Z_a-z]+]] = math.tanh %[[SUM]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[Y_1]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[Y]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @softmax(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<8x8xf32>) -> tensor<8x8xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0xFF800000 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Y:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8x8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V2:[-.$0-9A-Z_a-z]+]] = tensor.empty() : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V3:[-.$0-9A-Z_a-z]+]] = linalg.fill ins(%[[V0]] : f32) outs(%[[V2]] : tensor<8xf32>) -> tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V4:[-.$0-9A-Z_a-z]+]] = tensor.empty() : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V5:[-.$0-9A-Z_a-z]+]] = linalg.fill ins(%[[V1]] : f32) outs(%[[V2]] : tensor<8xf32>) -> tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = tensor.empty() : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V7:[-.$0-9A-Z_a-z]+]] = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%[[X]] : tensor<8x8xf32>) outs(%[[V3]] : tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      ^[[BB0:[-.$0-9A-Z_a-z]+]](%[[V8:[-.$0-9A-Z_a-z]+]]: f32, %[[V9:[-.$0-9A-Z_a-z]+]]: f32):{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V10:[-.$0-9A-Z_a-z]+]] = arith.maximumf %[[V8]], %[[V9]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        linalg.yield %[[V10]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      } -> tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V11:[-.$0-9A-Z_a-z]+]] = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%[[X]], %[[V7]] : tensor<8x8xf32>, tensor<8xf32>) outs(%[[V4]] : tensor<8x8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      ^[[BB0:[-.$0-9A-Z_a-z]+]](%[[V12:[-.$0-9A-Z_a-z]+]]: f32, %[[V13:[-.$0-9A-Z_a-z]+]]: f32, %[[V14:[-.$0-9A-Z_a-z]+]]: f32):{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V15:[-.$0-9A-Z_a-z]+]] = arith.subf %[[V12]], %[[V13]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V16:[-.$0-9A-Z_a-z]+]] = math.exp %[[V15]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        linalg.yield %[[V16]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      } -> tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V17:[-.$0-9A-Z_a-z]+]] = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%[[V11]] : tensor<8x8xf32>) outs(%[[V5]] : tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      ^[[BB0:[-.$0-9A-Z_a-z]+]](%[[V18:[-.$0-9A-Z_a-z]+]]: f32, %[[V19:[-.$0-9A-Z_a-z]+]]: f32):{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V20:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V18]], %[[V19]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        linalg.yield %[[V20]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      } -> tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[Y_1:[-.$0-9A-Z_a-z]+]] = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%[[V11]], %[[V17]] : tensor<8x8xf32>, tensor<8xf32>) outs(%[[V6]] : tensor<8x8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      ^[[BB0:[-.$0-9A-Z_a-z]+]](%[[V21:[-.$0-9A-Z_a-z]+]]: f32, %[[V22:[-.$0-9A-Z_a-z]+]]: f32, %[[V23:[-.$0-9A-Z_a-z]+]]: f32):{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V24:[-.$0-9A-Z_a-z]+]] = arith.divf %[[V21]], %[[V22]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        linalg.yield %[[V24]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      } -> tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[Y_1]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[Y]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @transposed_use(%[[A:[-.$0-9A-Z_a-z]+]]: tensor<8x8xf32>) -> tensor<8x8xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8x8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[P_1:[-.$0-9A-Z_a-z]+]] = linalg.matmul ins(%[[A]], %[[A]] : tensor<8x8xf32>, tensor<8x8xf32>) outs(%[[A]] : tensor<8x8xf32>) -> tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[P_1]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Y:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8x8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V0:[-.$0-9A-Z_a-z]+]] = tensor.empty() : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[T:[-.$0-9A-Z_a-z]+]] = linalg.transpose ins(%[[P]] : tensor<8x8xf32>) outs(%[[V0]] : tensor<8x8xf32>) permutation = [1, 0]{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[Y_1:[-.$0-9A-Z_a-z]+]] = arith.addf %[[P]], %[[T]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[Y_1]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[Y]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @narrow_operand(%[[A:[-.$0-9A-Z_a-z]+]]: tensor<8x8xf16>, %[[C:[-.$0-9A-Z_a-z]+]]: tensor<8x8xf32>) -> tensor<8x8xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[E:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8x8xf16>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[E_1:[-.$0-9A-Z_a-z]+]] = math.exp %[[A]] : tensor<8x8xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[E_1]] : tensor<8x8xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8x8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[P_1:[-.$0-9A-Z_a-z]+]] = linalg.matmul ins(%[[E]], %[[A]] : tensor<8x8xf16>, tensor<8x8xf16>) outs(%[[C]] : tensor<8x8xf32>) -> tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[P_1]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[P]] : tensor<8x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @shared_producer(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<8xf32>, %[[N:[-.$0-9A-Z_a-z]+]]: index) -> (tensor<8xf32>, tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[SIN:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[MINUS:[-.$0-9A-Z_a-z]+]] = arith.negf %[[X]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[SIN_1:[-.$0-9A-Z_a-z]+]] = math.sin %[[MINUS]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[SIN_1]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[COS:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[MINUS_1:[-.$0-9A-Z_a-z]+]] = arith.negf %[[X]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[COS_1:[-.$0-9A-Z_a-z]+]] = math.cos %[[MINUS_1]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[COS_1]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[E:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[E_1:[-.$0-9A-Z_a-z]+]] = math.exp %[[X]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[E_1]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Y:[-.$0-9A-Z_a-z]+]] = scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[C1]] to %[[N]] step %[[C1]] iter_args(%[[V:[-.$0-9A-Z_a-z]+]] = %[[COS]]) -> (tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[NEXT:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        %[[NEXT_1:[-.$0-9A-Z_a-z]+]] = arith.mulf %[[V]], %[[E]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}        scf.yield %[[NEXT_1]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[NEXT]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[SIN]], %[[Y]] : tensor<8xf32>, tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @two_results(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[S:[-.$0-9A-Z_a-z]+]], %[[S_1:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8xf32>, tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[E:[-.$0-9A-Z_a-z]+]] = math.exp %[[X]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[S_2:[-.$0-9A-Z_a-z]+]] = math.sin %[[E]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[S_2]], %[[E]] : tensor<8xf32>, tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[S_1]], %[[S]] : tensor<8xf32>, tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @siblings(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<8x8xf32>, %[[FIRST:[-.$0-9A-Z_a-z]+]]: tensor<8xf32>) -> tensor<8xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANGE:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<8xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[HIGH:[-.$0-9A-Z_a-z]+]] = linalg.reduce ins(%[[X]] : tensor<8x8xf32>) outs(%[[FIRST]] : tensor<8xf32>) dimensions = [1] (%[[V0:[-.$0-9A-Z_a-z]+]]: f32, %[[V1:[-.$0-9A-Z_a-z]+]]: f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        %[[V2:[-.$0-9A-Z_a-z]+]] = arith.maximumf %[[V1]], %[[V0]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        linalg.yield %[[V2]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[LOW:[-.$0-9A-Z_a-z]+]] = linalg.reduce ins(%[[X]] : tensor<8x8xf32>) outs(%[[FIRST]] : tensor<8xf32>) dimensions = [1] (%[[V3:[-.$0-9A-Z_a-z]+]]: f32, %[[V4:[-.$0-9A-Z_a-z]+]]: f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        %[[V5:[-.$0-9A-Z_a-z]+]] = arith.minimumf %[[V4]], %[[V3]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        linalg.yield %[[V5]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[RANGE_1:[-.$0-9A-Z_a-z]+]] = arith.subf %[[HIGH]], %[[LOW]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[RANGE_1]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[RANGE]] : tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @long_sum(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<1000000xf32>, %[[FIRST:[-.$0-9A-Z_a-z]+]]: tensor<f32>) -> tensor<f32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant -0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<250xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V2:[-.$0-9A-Z_a-z]+]] = tensor.expand_shape %[[X]] {{\[\[}}0 : i64, 1 : i64]] output_shape [250, 4000] : tensor<1000000xf32> into tensor<250x4000xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V3:[-.$0-9A-Z_a-z]+]] = tensor.empty() : tensor<250xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V4:[-.$0-9A-Z_a-z]+]] = linalg.fill ins(%[[V0]] : f32) outs(%[[V3]] : tensor<250xf32>) -> tensor<250xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V5:[-.$0-9A-Z_a-z]+]] = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d1)>], iterator_types = ["reduction", "parallel"]} ins(%[[V2]] : tensor<250x4000xf32>) outs(%[[V4]] : tensor<250xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      ^[[BB0:[-.$0-9A-Z_a-z]+]](%[[V6:[-.$0-9A-Z_a-z]+]]: f32, %[[V7:[-.$0-9A-Z_a-z]+]]: f32):{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V8:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V7]], %[[V6]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        linalg.yield %[[V8]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      } -> tensor<250xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[V5]] : tensor<250xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SUM:[-.$0-9A-Z_a-z]+]] = scf.execute_region -> (tensor<f32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[SUM_1:[-.$0-9A-Z_a-z]+]] = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"]} ins(%[[V1]] : tensor<250xf32>) outs(%[[FIRST]] : tensor<f32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      ^[[BB0:[-.$0-9A-Z_a-z]+]](%[[V9:[-.$0-9A-Z_a-z]+]]: f32, %[[V10:[-.$0-9A-Z_a-z]+]]: f32):{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V11:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V9]], %[[V10]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        linalg.yield %[[V11]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      } -> tensor<f32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[SUM_1]] : tensor<f32>{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.fused}{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[SUM]] : tensor<f32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @sizes(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<?xf32>, %[[Y:[-.$0-9A-Z_a-z]+]]: tensor<?xf32>) -> index {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = tensor.dim %[[Y]], %[[C0]] : tensor<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = tensor.dim %[[X]], %[[C0]] : tensor<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SIZE:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V0]], %[[V1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[SIZE]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @sizes(%x: tensor<?xf32>, %y: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %both = tensor.concat dim(0) %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %size = tensor.dim %both, %c0 : tensor<?xf32>
  return %size : index
}
