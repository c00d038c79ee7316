// RUN: musa-opt %s --canonicalize | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --canonicalize | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-LABEL: @known_course(
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %b, %b
// CHECK-NEXT:    return %[[SUM]]
// CHECK-ALL-NEXT: {{^}}  func.func @known_course(%[[A:[-.$0-9A-Z_a-z]+]]: f32, %[[B:[-.$0-9A-Z_a-z]+]]: f32) -> f32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = arith.addf %[[B]], %[[B]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[T]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @known_course(%a: f32, %b: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %no = arith.cmpi eq, %c0, %c1 : index
  %x = scf.if %no -> f32 {
    scf.yield %a : f32
  } else {
    scf.yield %b : f32
  }
  %once = scf.for %i = %c0 to %c1 step %c1 iter_args(%s = %x) -> f32 {
    %t = arith.addf %s, %s : f32
    scf.yield %t : f32
  }
  %never = scf.for %i = %c1 to %c0 step %c1 iter_args(%s = %once) -> f32 {
    scf.yield %a : f32
  }
  return %never : f32
}

// CHECK-LABEL: @unsigned_bounds(
// CHECK:         scf.for unsigned
// CHECK-ALL-NEXT: {{^}}  func.func @unsigned_bounds(%[[M:[-.$0-9A-Z_a-z]+]]: memref<i8>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C200:[-.$0-9A-Z_a-z]+]] = arith.constant -56 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for unsigned %[[I:[-.$0-9A-Z_a-z]+]] = %[[C1]] to %[[C200]] step %[[C1]] : i8 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[I]], %[[M]][] : memref<i8>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @unsigned_bounds(%m: memref<i8>) {
  %c1 = arith.constant 1 : i8
  %c200 = arith.constant 200 : i8
  scf.for unsigned %i = %c1 to %c200 step %c1 : i8 {
    memref.store %i, %m[] : memref<i8>
  }
  return
}

// CHECK-LABEL: @blocks_merge(
// CHECK-NEXT:    return %b
// CHECK-NEXT:  }
// CHECK-ALL-NEXT: {{^}}  func.func @blocks_merge(%[[A:[-.$0-9A-Z_a-z]+]]: i32, %[[B:[-.$0-9A-Z_a-z]+]]: i32) -> i32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[B]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @blocks_merge(%a: i32, %b: i32) -> i32 {
  %seven = arith.constant 7 : i32
  %true = arith.constant true
  cf.assert %true, "holds"
  cf.switch %seven : i32, [default: ^done(%a : i32), 7: ^seven]
^seven:
  cf.cond_br %true, ^done(%b : i32), ^done(%a : i32)
^done(%r: i32):
  return %r : i32
}

// Were ^outer bypassed, both loops would share a header, and lanes would meet differently.
// CHECK-LABEL: @nested_loops_stay_apart(
// CHECK:       ^outer:
// CHECK-NEXT:    cf.br ^inner
// CHECK:         simt.activemask
// CHECK:         cf.cond_br %again, ^inner, ^tail
// CHECK:         cf.cond_br %more, ^outer, ^done
// CHECK-ALL-NEXT: {{^}}  func.func @nested_loops_stay_apart(%[[AGAIN:[-.$0-9A-Z_a-z]+]]: i1, %[[MORE:[-.$0-9A-Z_a-z]+]]: i1) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[OUTER:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[OUTER]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[INNER:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[INNER]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MASK:[-.$0-9A-Z_a-z]+]] = simt.activemask{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.cond_br %[[AGAIN]], ^[[INNER]], ^[[TAIL:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[TAIL]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.cond_br %[[MORE]], ^[[OUTER]], ^[[DONE:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[DONE]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @nested_loops_stay_apart(%again: i1, %more: i1) attributes {musa.device} {
  cf.br ^outer
^outer:
  cf.br ^inner
^inner:
  %mask = simt.activemask
  cf.cond_br %again, ^inner, ^tail
^tail:
  cf.cond_br %more, ^outer, ^empty
^empty:
  cf.br ^done
^done:
  return
}

// CHECK-LABEL: @equal_arms_keep_their_barriers(
// CHECK:         scf.if %c {
// CHECK-NEXT:      simt.barrier
// CHECK-NEXT:    } else {
// CHECK-NEXT:      simt.barrier
// CHECK-ALL-NEXT: {{^}}  func.func @equal_arms_keep_their_barriers(%[[C:[-.$0-9A-Z_a-z]+]]: i1) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[C]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    } else {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @equal_arms_keep_their_barriers(%c: i1) attributes {musa.device} {
  scf.if %c {
    simt.barrier
  } else {
    simt.barrier
  }
  return
}
