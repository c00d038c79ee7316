// RUN: musa-opt %s --lower-simt --target mp_22 | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --lower-simt --target mp_22 | FileCheck %s --check-prefix=CHECK-ALL
// RUN: musa-opt %s --lower-simt --mlir-print-debuginfo | FileCheck %s --check-prefix=LOC
// LOC-ALL RUN: musa-opt %s --lower-simt --mlir-print-debuginfo | FileCheck %s --check-prefix=LOC-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_22"} {{[{]$}}
// LOC-ALL:      {{^}}
// LOC-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}

// CHECK-LABEL: func.func @votes(
// CHECK-DAG:     %[[TRUE:.+]] = arith.constant true
// CHECK-DAG:     %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-DAG:     %lanes = arith.constant 128 : i32
// CHECK:         %[[NOT:.+]] = arith.xori %p, %[[TRUE]]
// CHECK-NEXT:    %[[AGAINST:.+]] = ref.ballot %mask, %[[NOT]]
// CHECK-NEXT:    %all = arith.cmpi eq, %[[AGAINST]], %[[ZERO]]
// CHECK-NEXT:    %[[COUNT:.+]] = ref.barrier first %lanes count %p
// CHECK-NEXT:    %or = arith.cmpi ne, %[[COUNT]], %[[ZERO]]
// CHECK-ALL-NEXT: {{^}}  func.func @votes(%[[MASK:[-.$0-9A-Z_a-z]+]]: i32, %[[P:[-.$0-9A-Z_a-z]+]]: i1) -> (i1, i1) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[LANES:[-.$0-9A-Z_a-z]+]] = arith.constant 128 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant true{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.xori %[[P]], %[[V1]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = ref.ballot %[[MASK]], %[[V2]]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ALL:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V3]], %[[V0]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = ref.barrier first %[[LANES]] count %[[P]] -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[OR:[-.$0-9A-Z_a-z]+]] = arith.cmpi ne, %[[V4]], %[[V0]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[ALL]], %[[OR]] : i1, i1{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// LOC-ALL-NEXT: {{^}}  func.func @votes(%[[MASK:[-.$0-9A-Z_a-z]+]]: i32 loc(unknown), %[[P:[-.$0-9A-Z_a-z]+]]: i1 loc(unknown)) -> (i1, i1) attributes {musa.device} {{[{]$}}
// LOC-ALL-NEXT: {{^}}    %[[LANES:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant true loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.xori %[[P]], %[[V1]] : i1 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = ref.ballot %[[MASK]], %[[V2]] loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[ALL:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V3]], %[[V0]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = ref.barrier first %[[LANES]] count %[[P]] -> i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[OR:[-.$0-9A-Z_a-z]+]] = arith.cmpi ne, %[[V4]], %[[V0]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    func.return %[[ALL]], %[[OR]] : i1, i1 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  } loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
func.func @votes(%mask: i32, %p: i1) -> (i1, i1) attributes {musa.device} {
  // LOC: ref.ballot {{.*}}threads.mlir":[[@LINE+1]]:3)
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
// CHECK-ALL-NEXT: {{^}}  func.func @shuffles(%[[MASK:[-.$0-9A-Z_a-z]+]]: i32, %[[X:[-.$0-9A-Z_a-z]+]]: f32, %[[LANE:[-.$0-9A-Z_a-z]+]]: i32, %[[WIDTH:[-.$0-9A-Z_a-z]+]]: i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant -32 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant -1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FOUR:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = ref.exchange %[[MASK]], %[[X]] from %[[LANE]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = ref.linear_thread_id{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.xori %[[V3]], %[[FOUR]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[B:[-.$0-9A-Z_a-z]+]] = ref.exchange %[[MASK]], %[[A]] from %[[V4]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.addi %[[WIDTH]], %[[V2]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.ori %[[WIDTH]], %[[V1]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V5]], %[[V6]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V7]], %[[V0]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[V8]], "warp-misuse", "the width of a shuffle must be a power of two up to 32, got {}", %[[WIDTH]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V3]], %[[V5]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.subi %[[V3]], %[[FOUR]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.cmpi ule, %[[FOUR]], %[[V9]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.select %[[V11]], %[[V10]], %[[V3]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C:[-.$0-9A-Z_a-z]+]] = ref.exchange %[[MASK]], %[[B]] from %[[V12]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// LOC-ALL-NEXT: {{^}}  func.func @shuffles(%[[MASK:[-.$0-9A-Z_a-z]+]]: i32 loc(unknown), %[[X:[-.$0-9A-Z_a-z]+]]: f32 loc(unknown), %[[LANE:[-.$0-9A-Z_a-z]+]]: i32 loc(unknown), %[[WIDTH:[-.$0-9A-Z_a-z]+]]: i32 loc(unknown)) attributes {musa.device} {{[{]$}}
// LOC-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant -32 : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant -1 : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[FOUR:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = ref.exchange %[[MASK]], %[[X]] from %[[LANE]] : f32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = ref.linear_thread_id loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.xori %[[V3]], %[[FOUR]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[B:[-.$0-9A-Z_a-z]+]] = ref.exchange %[[MASK]], %[[A]] from %[[V4]] : f32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.addi %[[WIDTH]], %[[V2]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.ori %[[WIDTH]], %[[V1]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V5]], %[[V6]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V7]], %[[V0]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    ref.check %[[V8]], "warp-misuse", "the width of a shuffle must be a power of two up to 32, got {}", %[[WIDTH]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V3]], %[[V5]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.subi %[[V3]], %[[FOUR]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.cmpi ule, %[[FOUR]], %[[V9]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.select %[[V11]], %[[V10]], %[[V3]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[C:[-.$0-9A-Z_a-z]+]] = ref.exchange %[[MASK]], %[[B]] from %[[V12]] : f32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    func.return loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  } loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @loop(%[[FROM:[-.$0-9A-Z_a-z]+]]: i32, %[[TO:[-.$0-9A-Z_a-z]+]]: i32, %[[X:[-.$0-9A-Z_a-z]+]]: f32, %[[P:[-.$0-9A-Z_a-z]+]]: i1) -> f32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[STEP:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[FOR:[-.$0-9A-Z_a-z]+]](%[[FROM]], %[[X]] : i32, f32){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[FOR]](%[[I:[-.$0-9A-Z_a-z]+]]: i32, %[[SUM:[-.$0-9A-Z_a-z]+]]: f32):{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[I]], %[[TO]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.cond_br %[[V0]], ^[[BODY:[-.$0-9A-Z_a-z]+]], ^[[ENDFOR:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[BODY]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.cond_br %[[P]], ^[[THEN:[-.$0-9A-Z_a-z]+]], ^[[ENDIF:[-.$0-9A-Z_a-z]+]](%[[SUM]] : f32){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[THEN]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MORE:[-.$0-9A-Z_a-z]+]] = arith.addf %[[SUM]], %[[X]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[ENDIF]](%[[MORE]] : f32){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[ENDIF]](%[[NEXT:[-.$0-9A-Z_a-z]+]]: f32):{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.addi %[[I]], %[[STEP]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[FOR]](%[[V1]], %[[NEXT]] : i32, f32){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[ENDFOR]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[SUM]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// LOC-ALL-NEXT: {{^}}  func.func @loop(%[[FROM:[-.$0-9A-Z_a-z]+]]: i32 loc(unknown), %[[TO:[-.$0-9A-Z_a-z]+]]: i32 loc(unknown), %[[X:[-.$0-9A-Z_a-z]+]]: f32 loc(unknown), %[[P:[-.$0-9A-Z_a-z]+]]: i1 loc(unknown)) -> f32 {{[{]$}}
// LOC-ALL-NEXT: {{^}}    %[[STEP:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    cf.br ^[[FOR:[-.$0-9A-Z_a-z]+]](%[[FROM]], %[[X]] : i32, f32) loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  ^[[FOR]](%[[I:[-.$0-9A-Z_a-z]+]]: i32 loc(unknown), %[[SUM:[-.$0-9A-Z_a-z]+]]: f32 loc(unknown)):{{$}}
// LOC-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[I]], %[[TO]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    cf.cond_br %[[V0]], ^[[BODY:[-.$0-9A-Z_a-z]+]], ^[[ENDFOR:[-.$0-9A-Z_a-z]+]] loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  ^[[BODY]]:{{$}}
// LOC-ALL-NEXT: {{^}}    cf.cond_br %[[P]], ^[[THEN:[-.$0-9A-Z_a-z]+]], ^[[ENDIF:[-.$0-9A-Z_a-z]+]](%[[SUM]] : f32) loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  ^[[THEN]]:{{$}}
// LOC-ALL-NEXT: {{^}}    %[[MORE:[-.$0-9A-Z_a-z]+]] = arith.addf %[[SUM]], %[[X]] : f32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    cf.br ^[[ENDIF]](%[[MORE]] : f32) loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  ^[[ENDIF]](%[[NEXT:[-.$0-9A-Z_a-z]+]]: f32 loc(unknown)):{{$}}
// LOC-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.addi %[[I]], %[[STEP]] : i32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    cf.br ^[[FOR]](%[[V1]], %[[NEXT]] : i32, f32) loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  ^[[ENDFOR]]:{{$}}
// LOC-ALL-NEXT: {{^}}    func.return %[[SUM]] : f32 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  } loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @any_step(%[[FROM:[-.$0-9A-Z_a-z]+]]: i8, %[[TO:[-.$0-9A-Z_a-z]+]]: i8, %[[STEP:[-.$0-9A-Z_a-z]+]]: i8) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.cmpi sgt, %[[STEP]], %[[V0]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.assert %[[V1]], "the step of a loop must be positive; count down with scf.while"{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.cmpi slt, %[[FROM]], %[[TO]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[FOR:[-.$0-9A-Z_a-z]+]](%[[FROM]], %[[V2]] : i8, i1){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[FOR]](%[[I:[-.$0-9A-Z_a-z]+]]: i8, %[[MORE:[-.$0-9A-Z_a-z]+]]: i1):{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.cond_br %[[MORE]], ^[[BODY:[-.$0-9A-Z_a-z]+]], ^[[ENDFOR:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[BODY]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.subi %[[TO]], %[[I]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.cmpi ugt, %[[V3]], %[[STEP]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.addi %[[I]], %[[STEP]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[FOR]](%[[V5]], %[[V4]] : i8, i1){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[ENDFOR]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
// LOC-ALL-NEXT: {{^}}  func.func @any_step(%[[FROM:[-.$0-9A-Z_a-z]+]]: i8 loc(unknown), %[[TO:[-.$0-9A-Z_a-z]+]]: i8 loc(unknown), %[[STEP:[-.$0-9A-Z_a-z]+]]: i8 loc(unknown)) {{[{]$}}
// LOC-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i8 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.cmpi sgt, %[[STEP]], %[[V0]] : i8 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    cf.assert %[[V1]], "the step of a loop must be positive; count down with scf.while" loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.cmpi slt, %[[FROM]], %[[TO]] : i8 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    cf.br ^[[FOR:[-.$0-9A-Z_a-z]+]](%[[FROM]], %[[V2]] : i8, i1) loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  ^[[FOR]](%[[I:[-.$0-9A-Z_a-z]+]]: i8 loc(unknown), %[[MORE:[-.$0-9A-Z_a-z]+]]: i1 loc(unknown)):{{$}}
// LOC-ALL-NEXT: {{^}}    cf.cond_br %[[MORE]], ^[[BODY:[-.$0-9A-Z_a-z]+]], ^[[ENDFOR:[-.$0-9A-Z_a-z]+]] loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  ^[[BODY]]:{{$}}
// LOC-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.subi %[[TO]], %[[I]] : i8 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.cmpi ugt, %[[V3]], %[[STEP]] : i8 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.addi %[[I]], %[[STEP]] : i8 loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}    cf.br ^[[FOR]](%[[V5]], %[[V4]] : i8, i1) loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  ^[[ENDFOR]]:{{$}}
// LOC-ALL-NEXT: {{^}}    func.return loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}  } loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL-NEXT: {{^}}} loc("{{[^"]*}}":{{[0-9]+:[0-9]+}}){{$}}
// LOC-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// LOC-ALL-SAME: {{^}}[[NO_MORE]]
func.func @any_step(%from: i8, %to: i8, %step: i8) {
  scf.for %i = %from to %to step %step : i8 {
  }
  return
}
