// RUN: musa-opt %s --convert-linalg-to-tile=fuse=false | FileCheck %s
// RUN: musa-opt %s --convert-linalg-to-tile=fuse=false --remarks 2>&1 >/dev/null | FileCheck %s --check-prefix=REMARK
// RUN: musa-opt %s --convert-linalg-to-tile=fuse=false --mlir-print-debuginfo | FileCheck %s --check-prefix=PLACE
// RUN: musa-opt %s --convert-linalg-to-tile=fuse=false --check-each --entry asserts 2>&1 | FileCheck %s --check-prefix=TRIALS

!v = tensor<64xf32>

// CHECK:       tile.kernel @same_exp_0(
// CHECK-NOT:   tile.kernel
// CHECK-LABEL: func.func @same(
// CHECK:         musa.launch @same_exp_0
// CHECK-NEXT:    musa.launch @same_exp_0
func.func @same(%x: !v) -> !v {
  // PLACE: musa.launch @same_exp_0 {{.*}}twins.mlir":[[@LINE+1]]:
  %e = math.exp %x : !v
  // REMARK-NOT: shares
  // REMARK: twins.mlir:[[@LINE+2]]:{{.*}} 'math.exp' shares the kernel @same_exp_0 with an earlier op
  // PLACE-NEXT: musa.launch @same_exp_0 {{.*}}twins.mlir":[[@LINE+1]]:
  %y = math.exp %e : !v
  return %y : !v
}

// REMARK-NOT: shares
// CHECK-LABEL: func.func @signed_zeros(
// CHECK:         musa.launch @signed_zeros_addf_0
// CHECK-NEXT:    musa.launch @signed_zeros_addf_1
func.func @signed_zeros(%x: !v) -> !v {
  %plus = arith.constant dense<0.0> : !v
  %minus = arith.constant dense<-0.0> : !v
  %a = arith.addf %x, %plus : !v
  %y = arith.addf %a, %minus : !v
  return %y : !v
}

// CHECK-LABEL: func.func @operand_order(
// CHECK:         musa.launch @operand_order_subf_0
// CHECK-NEXT:    musa.launch @operand_order_subf_1
func.func @operand_order(%x: !v) -> !v {
  %one = arith.constant dense<1.0> : !v
  %a = arith.subf %x, %one : !v
  %y = arith.subf %one, %a : !v
  return %y : !v
}

// Each division by zero is reported at its own line.
// CHECK-LABEL: func.func @may_fault(
// CHECK:         musa.launch @may_fault_divsi_0
// CHECK:         musa.launch @may_fault_divsi_1
func.func @may_fault(%x: tensor<64xi32>, %d: tensor<64xi32>) -> tensor<64xi32> {
  %q = arith.divsi %x, %d : tensor<64xi32>
  %y = arith.divsi %q, %d : tensor<64xi32>
  return %y : tensor<64xi32>
}

// What a loop carries is not known to be aligned, which must not narrow the other launch's loads.
// CHECK-LABEL: func.func @alignment(
// CHECK:         musa.launch @alignment_exp_0
// CHECK:         scf.for
// CHECK:           musa.launch @alignment_exp_1
func.func @alignment(%x: !v, %n: index) -> !v {
  %c1 = arith.constant 1 : index
  %e = math.exp %x : !v
  %y = scf.for %i = %c1 to %n step %c1 iter_args(%carried = %e) -> !v {
    %next = math.exp %carried : !v
    scf.yield %next : !v
  }
  return %y : !v
}

// TRIALS-NOT: no trial reached
// TRIALS: func.func @asserts

// An assertion looks at who launched the kernel once it has failed.
// CHECK-LABEL: tile.kernel @asserts_map_0(
// CHECK-SAME:    %[[SITE:[a-z_0-9]+]]: index)
// CHECK:         scf.if
// CHECK-NEXT:    } else {
// CHECK:           %[[FIRST:.+]] = arith.cmpi ne, %[[SITE]]
// CHECK-NEXT:      cf.assert %[[FIRST]], "NaN"
// CHECK:           %[[SECOND:.+]] = arith.cmpi ne, %[[SITE]]
// CHECK-NEXT:      cf.assert %[[SECOND]], "NaN"
// CHECK-LABEL: func.func @asserts(
// CHECK:         musa.launch @asserts_map_0 {{.*}}, %c0 :
// CHECK:         musa.launch @asserts_map_0 {{.*}}, %c1 :
// REMARK: shares the kernel @asserts_map_0
func.func @asserts(%x: !v) -> !v {
  %a = linalg.map ins(%x : !v) outs(%x : !v) (%e: f32, %old: f32) {
    %ok = arith.cmpf ord, %e, %e : f32
    // PLACE: cf.assert {{.*}}twins.mlir":[[@LINE+1]]:
    cf.assert %ok, "NaN"
    linalg.yield %e : f32
  }
  %y = linalg.map ins(%a : !v) outs(%x : !v) (%e: f32, %old: f32) {
    %ok = arith.cmpf ord, %e, %e : f32
    // PLACE: cf.assert {{.*}}twins.mlir":[[@LINE+1]]:
    cf.assert %ok, "NaN"
    linalg.yield %e : f32
  }
  return %y : !v
}
