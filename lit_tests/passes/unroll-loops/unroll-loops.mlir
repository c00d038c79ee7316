// RUN: musa-opt %s --unroll-loops --remarks --verify-diagnostics | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --unroll-loops --remarks --verify-diagnostics | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// A shared buffer stays one buffer.
// CHECK-LABEL: simt.kernel @fully(
// CHECK-DAG:     %[[FIRST:.+]] = arith.constant 2 : i32
// CHECK-DAG:     %[[SECOND:.+]] = arith.constant 5 : i32
// CHECK:         %from = arith.constant
// CHECK:         simt.shared
// CHECK-NEXT:    %[[A:.+]] = arith.muli %x, %[[FIRST]]
// CHECK-NEXT:    %[[B:.+]] = arith.muli %[[A]], %[[SECOND]]
// CHECK-NEXT:    simt.warp_sync %[[B]]
// CHECK-ALL-NEXT: {{^}}  simt.kernel @fully(%[[X:[-.$0-9A-Z_a-z]+]]: i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 5 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ONE:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FROM:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[TO:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STEP:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BUFFER:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<4xi32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[NEXT:[-.$0-9A-Z_a-z]+]] = arith.muli %[[X]], %[[V1]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[NEXT_1:[-.$0-9A-Z_a-z]+]] = arith.muli %[[NEXT]], %[[V0]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.warp_sync %[[NEXT_1]]{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  simt.kernel @by_two(%[[FROM:[-.$0-9A-Z_a-z]+]]: i32, %[[TO:[-.$0-9A-Z_a-z]+]]: i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ONE:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.cmpi slt, %[[FROM]], %[[TO]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.subi %[[TO]], %[[FROM]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V2]], %[[V0]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.subi %[[TO]], %[[V3]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.select %[[V1]], %[[V4]], %[[FROM]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[FROM]] to %[[V5]] step %[[V0]] : i32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.warp_sync %[[I]]{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = arith.addi %[[I]], %[[ONE]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}      simt.warp_sync %[[V6]]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I_1:[-.$0-9A-Z_a-z]+]] = %[[V5]] to %[[TO]] step %[[ONE]] : i32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.warp_sync %[[I_1]]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @by_two(%from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  scf.for %i = %from to %to step %one : i32 {
    simt.warp_sync %i
  } {musa.unroll = 2}
  simt.return
}

// CHECK-LABEL:   simt.kernel @stays(
// CHECK-COUNT-5:   musa.unroll
// CHECK-ALL-NEXT: {{^}}  simt.kernel @stays(%[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[ONE:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MANY:[-.$0-9A-Z_a-z]+]] = arith.constant 1000000 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[ONE]] to %[[N]] step %[[ONE]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.unroll = 1 : i64}{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I_1:[-.$0-9A-Z_a-z]+]] = %[[ONE]] to %[[N]] step %[[ONE]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.unroll = -4 : i64}{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I_2:[-.$0-9A-Z_a-z]+]] = %[[ONE]] to %[[N]] step %[[ONE]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.unroll}{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I_3:[-.$0-9A-Z_a-z]+]] = %[[ONE]] to %[[MANY]] step %[[ONE]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.unroll}{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I_4:[-.$0-9A-Z_a-z]+]] = %[[T]] to %[[N]] step %[[ONE]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[MASK:[-.$0-9A-Z_a-z]+]] = simt.activemask{{$}}
// CHECK-ALL-NEXT: {{^}}    } {musa.unroll = 4 : i64}{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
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
