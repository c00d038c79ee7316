// RUN: not musa-run %s 2>&1 | FileCheck %s

// All 32 lanes vote, with a mask that names only 16.
simt.kernel @k() {
  %low_half = arith.constant 0xffff : i32
  %true = arith.constant true
  // CHECK: warp-misuse.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}mask{{.*}} [warp-misuse]
  %any = simt.vote any %low_half, %true : i1
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [32]
  return
}
