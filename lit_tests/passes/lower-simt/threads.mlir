// RUN: musa-opt %s --lower-simt --target mp_22 | FileCheck %s
// RUN: musa-opt %s --lower-simt --mlir-print-debuginfo | FileCheck %s --check-prefix=LOC

// CHECK-LABEL: func.func @votes(
// CHECK-DAG:     %[[TRUE:.+]] = arith.constant true
// CHECK-DAG:     %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-DAG:     %lanes = arith.constant 128 : i32
// CHECK:         %[[NOT:.+]] = arith.xori %p, %[[TRUE]]
// CHECK-NEXT:    %[[AGAINST:.+]] = ref.ballot %mask, %[[NOT]]
// CHECK-NEXT:    %all = arith.cmpi eq, %[[AGAINST]], %[[ZERO]]
// CHECK-NEXT:    %[[COUNT:.+]] = ref.barrier first %lanes count %p
// CHECK-NEXT:    %or = arith.cmpi ne, %[[COUNT]], %[[ZERO]]
// LOC: ref.ballot {{.*}}threads.mlir":15:3)
func.func @votes(%mask: i32, %p: i1) -> (i1, i1) attributes {musa.device} {
  %all = simt.vote all %mask, %p : i1
  %lanes = simt.warp_size
  %or = simt.barrier_vote or %p first %lanes : i1
  return %all, %or : i1, i1
}

// CHECK-LABEL: func.func @shuffles(
// CHECK:         %a = ref.exchange %mask, %x from %lane
// CHECK-NEXT:    %[[OWN:.+]] = ref.linear_thread_id
// CHECK-NEXT:    %[[PARTNER:.+]] = arith.xori %[[OWN]], %four
// CHECK-NEXT:    %b = ref.exchange %mask, %a from %[[PARTNER]]
// CHECK:         ref.check %{{.+}}, "warp-misuse", "{{.+}}", %width : i32
// CHECK:         %c = ref.exchange %mask, %b from
func.func @shuffles(%mask: i32, %x: f32, %lane: i32, %width: i32) attributes {musa.device} {
  %four = arith.constant 4 : i32
  %a = simt.shuffle index %mask, %x, %lane : f32
  %b = simt.shuffle xor %mask, %a, %four : f32
  %c = simt.shuffle up %mask, %b, %four width %width : f32
  return
}

// Blocks stay in source order, with the loop's latch last.
// CHECK-LABEL: func.func @loop(
// CHECK-NEXT:    %step = arith.constant 1
// CHECK-NEXT:    cf.br ^[[HEADER:.+]](%from, %x : i32, f32)
// CHECK-NEXT:  ^[[HEADER]](%i: i32, %sum: f32):
// CHECK-NEXT:    %[[MORE:.+]] = arith.cmpi ult, %i, %to
// CHECK-NEXT:    cf.cond_br %[[MORE]], ^[[BODY:.+]], ^[[DONE:.+]]
// CHECK-NEXT:  ^[[BODY]]:
// CHECK-NEXT:    cf.cond_br %p, ^[[THEN:.+]], ^[[MERGE:.+]](%sum : f32)
// CHECK-NEXT:  ^[[THEN]]:
// CHECK-NEXT:    %more = arith.addf %sum, %x
// CHECK-NEXT:    cf.br ^[[MERGE]](%more : f32)
// CHECK-NEXT:  ^[[MERGE]](%next: f32):
// CHECK-NEXT:    %[[FOLLOWING:.+]] = arith.addi %i, %step
// CHECK-NEXT:    cf.br ^[[HEADER]](%[[FOLLOWING]], %next : i32, f32)
// CHECK-NEXT:  ^[[DONE]]:
// CHECK-NEXT:    func.return %sum
func.func @loop(%from: i32, %to: i32, %x: f32, %p: i1) -> f32 {
  %step = arith.constant 1 : i32
  %total = scf.for unsigned %i = %from to %to step %step iter_args(%sum = %x) -> (f32) : i32 {
    %next = scf.if %p -> (f32) {
      %more = arith.addf %sum, %x : f32
      scf.yield %more : f32
    } else {
      scf.yield %sum : f32
    }
    scf.yield %next : f32
  }
  return %total : f32
}

// Any step must be positive, and may take the counter past the largest number of its type.
// CHECK-LABEL: func.func @any_step(
// CHECK:         %[[POSITIVE:.+]] = arith.cmpi sgt, %step,
// CHECK-NEXT:    cf.assert %[[POSITIVE]], "the step of a loop must be positive
// CHECK-NEXT:    %[[STARTS:.+]] = arith.cmpi slt, %from, %to
// CHECK-NEXT:    cf.br ^[[HEADER:.+]](%from, %[[STARTS]] : i8, i1)
// CHECK-NEXT:  ^[[HEADER]](%i: i8, %more: i1):
// CHECK-NEXT:    cf.cond_br %more,
// CHECK:         %[[LEFT:.+]] = arith.subi %to, %i
// CHECK-NEXT:    %[[GOES_ON:.+]] = arith.cmpi ugt, %[[LEFT]], %step
// CHECK-NEXT:    %[[FOLLOWING:.+]] = arith.addi %i, %step
// CHECK-NEXT:    cf.br ^[[HEADER]](%[[FOLLOWING]], %[[GOES_ON]] : i8, i1)
func.func @any_step(%from: i8, %to: i8, %step: i8) {
  scf.for %i = %from to %to step %step : i8 {
  }
  return
}
