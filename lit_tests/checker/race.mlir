// RUN: not musa-run %s 2>&1 | FileCheck %s

// Each thread reads what a thread of the other warp writes, with no barrier between.
simt.kernel @k() {
  %c63 = arith.constant 63 : index
  %t = simt.thread_id x : index
  %row = simt.shared : memref<64xindex, 3>
  memref.store %t, %row[%t] : memref<64xindex, 3>
  %other = arith.subi %c63, %t : index
  // CHECK: race.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}of 'row' in shared memory is not ordered with a write{{.*}} [race]
  %x = memref.load %row[%other] : memref<64xindex, 3>
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [64]
  return
}
