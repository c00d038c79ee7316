// RUN: not musa-run %s 2>&1 | FileCheck %s

// The kernel is written for one warp, and gets two.
simt.kernel @k() {
  %c32 = arith.constant 32 : index
  %t = simt.thread_id x : index
  %is_first_warp = arith.cmpi ult, %t, %c32 : index
  // CHECK: assert.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}one warp only{{.*}} [assert]
  cf.assert %is_first_warp, "one warp only"
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [64]
  return
}
