// RUN: not musa-run %s 2>&1 | FileCheck %s

// The barrier expects two warps, and the block has one.
simt.kernel @k() {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  tme.barrier_record 1
  tme.barrier_init %c1 warps %c2
  simt.barrier
  %phase = tme.barrier_arrive %c1
  // CHECK: deadlock.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: no thread can go on{{.*}} [deadlock]
  tme.barrier_wait %c1 phase %phase
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [32]
  return
}
