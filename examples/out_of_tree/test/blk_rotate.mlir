// RUN: musa-run %s | FileCheck %s
// RUN: musa-opt %s --lower-to=ref --check-each
// RUN: not musa-run %s --insert-before lower-simt 'lower-blk{reusable=false}' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=RACE

// Three rotations by 2 give thread t the number t + 6.
// CHECK: [6, 7, 8, {{.*}}, 63, 0, 1, 2, 3, 4, 5]

// Without the second barrier, a thread writes its cell again while another still reads it.
// RACE:      error: {{.*}} [race]
// RACE-NEXT: blk.rotate

simt.kernel @k(%out: memref<64xi32, 1>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %t = simt.thread_id x : index
  %own = arith.index_cast %t : index to i32
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%v = %own) -> i32 {
    %next = blk.rotate %v by 2 : i32 -> i32
    scf.yield %next : i32
  }
  memref.store %last, %out[%t] : memref<64xi32, 1>
  simt.return
}
func.func @main() -> memref<64xi32> {
  %d = musa.malloc() : memref<64xi32, 1>
  musa.launch @k grid [1] block [64] args(%d : memref<64xi32, 1>)
  %h = memref.alloc() : memref<64xi32>
  musa.memcpy device_to_host %h, %d : memref<64xi32>, memref<64xi32, 1>
  return %h : memref<64xi32>
}
