// RUN: musa-opt %s --pipeline-copies | FileCheck %s
// RUN: musa-opt %s --pipeline-copies='stages=2 warp-specialize' | FileCheck %s --check-prefix=SPLIT
// RUN: musa-opt %s --pipeline-copies | musa-run - | FileCheck %s --check-prefix=SUM
// RUN: musa-opt %s --pipeline-copies='stages=2 warp-specialize' | musa-run - | FileCheck %s --check-prefix=SUM

// Thread t sums column 63 - t of seven rows of the numbers 0, 1, 2, ...
simt.kernel @sum(%rows: !musa.ptr<global>, %sums: memref<64xi32, 1>) {
  %zero = arith.constant 0 : i32
  %full = arith.constant 1 : i32
  %warps = arith.constant 2 : i32
  %bytes = arith.constant 256 : i32
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c63 = arith.constant 63 : index
  %step = arith.constant 256 : index
  %end = arith.constant 1792 : index
  %t = simt.thread_id x : index
  %column = arith.subi %c63, %t : index
  %place = arith.muli %column, %c4 : index
  %first = arith.cmpi ult, %t, %c32 : index
  %row = simt.shared "row" align 128 : memref<64xi32, 3>
  scf.if %first {
    tme.barrier_init %full warps %warps
  }
  %sum = scf.for %at = %c0 to %end step %step iter_args(%so_far = %zero) -> i32 {
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    simt.barrier
    scf.if %first {
      %source = musa.ptr_add %rows, %at : !musa.ptr<global>, index
      tme.load_bulk %start, %source bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
    %own = musa.ptr_add %start, %place : !musa.ptr<shared>, index
    %x = simt.load %own : !musa.ptr<shared> -> i32
    %next = arith.addi %so_far, %x : i32
    scf.yield %next : i32
  }
  memref.store %sum, %sums[%t] : memref<64xi32, 1>
  simt.return
}

func.func @main() -> memref<64xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 448 : index
  %numbers = memref.alloc() : memref<448xi32>
  scf.for %i = %c0 to %count step %c1 {
    %number = arith.index_cast %i : index to i32
    memref.store %number, %numbers[%i] : memref<448xi32>
  }
  %rows = musa.malloc() : memref<448xi32, 1>
  %sums = musa.malloc() : memref<64xi32, 1>
  musa.memcpy host_to_device %rows, %numbers : memref<448xi32, 1>, memref<448xi32>
  %p = musa.pointer_of %rows : memref<448xi32, 1> -> !musa.ptr<global>
  musa.launch @sum grid [1] block [64] args(%p, %sums : !musa.ptr<global>, memref<64xi32, 1>)
  %result = memref.alloc() : memref<64xi32>
  musa.memcpy device_to_host %result, %sums : memref<64xi32>, memref<64xi32, 1>
  return %result : memref<64xi32>
}

// 7 * 63 + 64 * 21, and then 7 less each.
// SUM: [1785, 1778, 1771,

// CHECK:      tme.barrier_init %{{.*}} warps %warps
// CHECK:      tme.barrier_init %c3_i32 warps %warps
// CHECK:      %[[RING:.+]] = simt.shared "row" align 128 : memref<3x64xi32
// CHECK:      simt.barrier
// CHECK-NEXT: scf.if %first {
// CHECK-NEXT:   scf.for %[[EARLY:.+]] = %c0 to %c512 step %step {
// CHECK:          musa.ptr_add %rows, %[[EARLY]]
// CHECK:      scf.for %at = %c0 to %end step %step
// CHECK-NEXT:   %[[TURN:.+]] = arith.divui %at, %step
// CHECK-NEXT:   %[[SLOT:.+]] = arith.remui %[[TURN]], %c3
// CHECK-NEXT:   %start = musa.pointer_of %[[RING]][%[[SLOT]], %c0]
// CHECK:        %[[PHASE:.+]] = tme.barrier_arrive %[[FULL:.+]]
// CHECK-NEXT:   tme.barrier_wait %[[FULL]] phase %[[PHASE]]
// CHECK-NEXT:   %[[AHEAD:.+]] = arith.addi %at, %c512
// CHECK-NEXT:   %[[MORE:.+]] = arith.cmpi slt, %[[AHEAD]], %end
// CHECK-NEXT:   %[[ISSUES:.+]] = arith.andi %first, %[[MORE]]
// CHECK:        %[[FREE:.+]] = musa.pointer_of %[[RING]]
// CHECK-NEXT:   %[[SOURCE:.+]] = musa.ptr_add %rows, %[[AHEAD]]
// CHECK:        scf.if %[[ISSUES]] {
// CHECK-NEXT:     tme.load_bulk %[[FREE]], %[[SOURCE]] bytes %bytes
// CHECK:        musa.ptr_add %start, %place

// SPLIT:      simt.shared "row" align 128 : memref<2x64xi32
// SPLIT:      %[[PRODUCER:.+]] = arith.cmpi uge, %[[T:.+]], %c64
// SPLIT:      simt.barrier
// SPLIT:      scf.if %[[PRODUCER]] {
// SPLIT-NEXT:   scf.for
// SPLIT:          tme.barrier_wait
// SPLIT:          tme.load_bulk {{.*}} barrier %[[FULL:.+]]
// SPLIT-NEXT:     tme.barrier_arrive %[[FULL]]
// SPLIT:      %[[CONSUMER:.+]] = arith.cmpi ult, %[[T]], %c64
// SPLIT-NEXT: scf.if %[[CONSUMER]] {
// SPLIT-NOT:    simt.barrier
// SPLIT-NOT:    tme.load_bulk
// SPLIT:      {musa.team_barrier = 1 : i64}
// SPLIT:      musa.launch @sum grid [1] block [96]
