// RUN: not musa-run %s 2>&1 | FileCheck %s

// The size of the block is computed, so only the run finds it too large.
simt.kernel @k() {
  simt.return
}

func.func @main() {
  %c64 = arith.constant 64 : index
  %threads = arith.muli %c64, %c64 : index
  // CHECK: invalid-launch.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}4096{{.*}} [invalid-launch]
  musa.launch @k grid [1] block [%threads]
  return
}
