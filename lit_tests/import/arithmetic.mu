// RUN: musa-translate --import-musa %s | musa-opt | FileCheck %s

// The library's functions and clang's builtins become ops.
// CHECK-LABEL: simt.kernel @functions(
// CHECK-NEXT:    %[[A:.+]] = math.erfc %x : f32
// CHECK-NEXT:    %[[B:.+]] = math.absf %[[A]] : f32
// CHECK-NEXT:    %[[C:.+]] = math.roundeven %[[B]] : f32
// CHECK-NEXT:    simt.store %[[C]], %out
// CHECK-NEXT:    %[[ZEROS:.+]] = math.ctlz %n : i32
// CHECK-NEXT:    simt.store %[[ZEROS]], %count
__global__ void functions(float* out, int* count, float x, unsigned n) {
  *out = __builtin_rintf(__builtin_fabsf(erfcf(x)));
  *count = __builtin_clz(n);
}

// Each op reads its operands as signed or not, as the source does.
// CHECK-LABEL: simt.kernel @folded(
// CHECK-NEXT:    %[[QUOTIENT:.+]] = arith.constant -3 : i32
// CHECK-NEXT:    %[[SHIFTED:.+]] = arith.constant 1073741822 : i32
// CHECK-NEXT:    simt.store %[[QUOTIENT]], %a
// CHECK-NEXT:    simt.store %[[SHIFTED]], %b
__global__ void folded(int* a, unsigned* b) {
  int n = -7, two = 2;
  *a = n / two;
  *b = unsigned(n) >> two;
}

// What the checker should see stays: a division by zero, and a variable that nothing has set.
// CHECK-LABEL: simt.kernel @kept(
// CHECK-DAG:     %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-DAG:     %unset = simt.undef : i32
// CHECK:         arith.divsi %{{.+}}, %[[ZERO]] : i32
// CHECK-NEXT:    %[[PRODUCT:.+]] = arith.muli %unset, %[[ZERO]] : i32
// CHECK-NEXT:    simt.store %[[PRODUCT]], %out
__global__ void kept(int* out) {
  int zero = 0, unset;
  int unused = 1 / zero;
  *out = unset * zero;
}
