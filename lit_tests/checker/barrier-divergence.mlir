// RUN: not musa-run %s 2>&1 | FileCheck %s

// The two warps wait at different barriers.
simt.kernel @k() {
  %c32 = arith.constant 32 : index
  %t = simt.thread_id x : index
  %is_first_warp = arith.cmpi ult, %t, %c32 : index
  scf.if %is_first_warp {
    // CHECK: barrier-divergence.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}barrier{{.*}} [barrier-divergence]
    simt.barrier
  } else {
    simt.barrier
  }
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [64]
  return
}
