// RUN: not musa-run %s 2>&1 | FileCheck %s

// The async barrier has no init.
simt.kernel @k() {
  %c1 = arith.constant 1 : i32
  tme.barrier_record 1
  // CHECK: barrier-misuse.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}init{{.*}} [barrier-misuse]
  %phase = tme.barrier_arrive %c1
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [32]
  return
}
