// RUN: musa-translate --import-musa %s | musa-opt | FileCheck %s

// Locals become block arguments, and what the loop does not change is computed before it.
// CHECK-LABEL: simt.kernel @sum(
// CHECK-NOT:     simt.local
// CHECK:         %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK:         %[[AREA:.+]] = arith.muli %width, %height overflow<nsw> : i32
// CHECK-NEXT:    cf.br ^[[TEST:.+]](%[[ZERO]], %[[ZERO]] : i32, i32)
// CHECK-NEXT:  ^[[TEST]](%total: i32, %i: i32):
// CHECK-NEXT:    %[[MORE:.+]] = arith.cmpi slt, %i, %[[AREA]] : i32
// CHECK-NEXT:    cf.cond_br %[[MORE]], ^[[BODY:.+]], ^[[DONE:.+]]
// CHECK-NEXT:  ^[[BODY]]:
// CHECK-NEXT:    %[[TOTAL:.+]] = arith.addi %total, %i overflow<nsw> : i32
// CHECK-NEXT:    %[[NEXT:.+]] = arith.addi %i, %{{.+}} : i32
// CHECK-NEXT:    cf.br ^[[TEST]](%[[TOTAL]], %[[NEXT]] : i32, i32)
// CHECK-NEXT:  ^[[DONE]]:
// CHECK-NEXT:    simt.store %total, %out
__global__ void sum(int* out, int width, int height) {
  int total = 0;
  for (int i = 0; i < width * height; ++i) total += i;
  *out = total;
}
