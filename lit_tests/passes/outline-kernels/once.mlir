// RUN: musa-opt %s --convert-linalg-to-tile | FileCheck %s

// The sum needs the powers, and so do the quotients.
// CHECK-LABEL: tile.kernel @one_row_a_block
// CHECK:         math.exp
// CHECK-NOT:     math.exp
// CHECK:         tile.return
!rows = tensor<3x1500xf32>
func.func @one_row_a_block(%x: !rows) -> !rows {
  %y = linalg.softmax dimension(1) ins(%x : !rows) outs(%x : !rows) -> !rows
  return %y : !rows
}

// Each buffer is viewed as flat by a launch that writes it, and by one that reads it.
// CHECK-LABEL: func.func @views(
// CHECK:         %[[X:.+]] = memref.reinterpret_cast
// CHECK-NEXT:    %[[A:.+]] = memref.reinterpret_cast
// CHECK-NEXT:    musa.launch {{.*}} args(%[[X]], %[[A]] :
// CHECK-NOT:     memref.reinterpret_cast
// CHECK:         musa.launch {{.*}} args(%[[A]], %[[X]] :
!m = tensor<8x8xf32>
func.func @views(%x: !m) -> !m {
  %a = scf.execute_region -> !m {
    %e = math.exp %x : !m
    scf.yield %e : !m
  } {musa.fused}
  %y = scf.execute_region -> !m {
    %e = math.sin %a : !m
    scf.yield %e : !m
  } {musa.fused}
  return %y : !m
}
