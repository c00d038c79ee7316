// RUN: not musa-run %s 2>&1 | FileCheck %s

// Thread 0 divides by its number.
simt.kernel @k() {
  %c8 = arith.constant 8 : i32
  %t = simt.thread_id x : i32
  // CHECK: division-by-zero.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}zero{{.*}} [division-by-zero]
  %part = arith.divui %c8, %t : i32
  %n = simt.printf "%d\n", %part : i32
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [4]
  return
}
