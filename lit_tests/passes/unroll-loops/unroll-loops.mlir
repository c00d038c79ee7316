// RUN: musa-opt %s --unroll-loops --remarks --verify-diagnostics | FileCheck %s

// A shared buffer stays one buffer.
// CHECK-LABEL: simt.kernel @fully(
// CHECK-DAG:     %[[FIRST:.+]] = arith.constant 2 : i32
// CHECK-DAG:     %[[SECOND:.+]] = arith.constant 5 : i32
// CHECK:         %from = arith.constant
// CHECK:         simt.shared
// CHECK-NEXT:    %[[A:.+]] = arith.muli %x, %[[FIRST]]
// CHECK-NEXT:    %[[B:.+]] = arith.muli %[[A]], %[[SECOND]]
// CHECK-NEXT:    simt.warp_sync %[[B]]
simt.kernel @fully(%x: i32) {
  %one = arith.constant 1 : i32
  %from = arith.constant 2 : i32
  %to = arith.constant 7 : i32
  %step = arith.constant 3 : i32
  %product = scf.for %i = %from to %to step %step iter_args(%p = %x) -> (i32) : i32 {
    %buffer = simt.shared : memref<4xi32, 3>
    %next = arith.muli %p, %i : i32
    scf.yield %next : i32
  } {musa.unroll}
  simt.warp_sync %product
  simt.return
}

// CHECK-LABEL: simt.kernel @by_two(
// CHECK:         %[[STRIDE:.+]] = arith.constant 2 : i32
// CHECK:         %[[END:.+]] = arith.select
// CHECK-NEXT:    scf.for %[[I:.+]] = %from to %[[END]] step %[[STRIDE]]
// CHECK-NEXT:      simt.warp_sync %[[I]]
// CHECK-NEXT:      %[[NEXT:.+]] = arith.addi %[[I]], %one
// CHECK-NEXT:      simt.warp_sync %[[NEXT]]
// CHECK-NEXT:    }
// CHECK-NEXT:    scf.for %[[REST:.+]] = %[[END]] to %to step %one
// CHECK-NEXT:      simt.warp_sync %[[REST]]
// CHECK-NOT:     musa.unroll
simt.kernel @by_two(%from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  scf.for %i = %from to %to step %one : i32 {
    simt.warp_sync %i
  } {musa.unroll = 2}
  simt.return
}

// CHECK-LABEL:   simt.kernel @stays(
// CHECK-COUNT-5:   musa.unroll
simt.kernel @stays(%n: index) {
  %one = arith.constant 1 : index
  %many = arith.constant 1000000 : index
  %t = simt.thread_id x : index
  // expected-remark @+1 {{its hint is 1}}
  scf.for %i = %one to %n step %one {
  } {musa.unroll = 1}
  // expected-remark @+1 {{its hint is -4}}
  scf.for %i = %one to %n step %one {
  } {musa.unroll = -4}
  // expected-remark @+1 {{its trip count is not a constant}}
  scf.for %i = %one to %n step %one {
  } {musa.unroll}
  // expected-remark @+1 {{it would have over 100000 ops}}
  scf.for %i = %one to %many step %one {
  } {musa.unroll}
  // expected-remark @+1 {{threads meet in it, and its trip count may differ between them}}
  scf.for %i = %t to %n step %one {
    %mask = simt.activemask
  } {musa.unroll = 4}
  simt.return
}
