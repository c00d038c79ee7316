// RUN: not musa-run %s 2>&1 | FileCheck %s

// A write through a null pointer.
simt.kernel @k() {
  %zero = arith.constant 0 : i64
  %null = musa.int_to_ptr %zero : !musa.ptr<global>
  // CHECK: invalid-access.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}null{{.*}} [invalid-access]
  simt.store %zero, %null : i64, !musa.ptr<global>
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [1]
  return
}
