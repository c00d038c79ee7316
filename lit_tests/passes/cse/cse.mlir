// RUN: musa-opt %s --cse | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --cse | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-LABEL: @follows_dominance(
// CHECK-NEXT:    %a = arith.addi %x, %x
// CHECK:       ^left:
// CHECK-NEXT:    %l = arith.muli %a, %a
// CHECK:       ^right:
// CHECK-NEXT:    %r = arith.muli %a, %a
// CHECK-ALL-NEXT: {{^}}  func.func @follows_dominance(%[[X:[-.$0-9A-Z_a-z]+]]: i32, %[[C:[-.$0-9A-Z_a-z]+]]: i1) -> i32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = arith.addi %[[X]], %[[X]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.cond_br %[[C]], ^[[LEFT:[-.$0-9A-Z_a-z]+]], ^[[RIGHT:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[LEFT]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[L:[-.$0-9A-Z_a-z]+]] = arith.muli %[[A]], %[[A]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[L]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[RIGHT]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[R:[-.$0-9A-Z_a-z]+]] = arith.muli %[[A]], %[[A]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[R]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @follows_dominance(%x: i32, %c: i1) -> i32 {
  %a = arith.addi %x, %x : i32
  cf.cond_br %c, ^left, ^right
^left:
  %b = arith.addi %x, %x : i32
  %l = arith.muli %a, %b : i32
  return %l : i32
^right:
  %r = arith.muli %a, %a : i32
  return %r : i32
}

// CHECK-LABEL: @keeps_zeros_apart(
// CHECK:         return %plus, %minus
// CHECK-ALL-NEXT: {{^}}  func.func @keeps_zeros_apart() -> (f32, f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[PLUS:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MINUS:[-.$0-9A-Z_a-z]+]] = arith.constant -0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[PLUS]], %[[MINUS]] : f32, f32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @keeps_zeros_apart() -> (f32, f32) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  return %plus, %minus : f32, f32
}

// CHECK-LABEL: @loads(
// CHECK:         return %a, %a, %after_barrier, %after_store, %v, %w
// CHECK-ALL-NEXT: {{^}}  func.func @loads(%[[P:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[C:[-.$0-9A-Z_a-z]+]]: i1) -> (i32, i32, i32, i32, i32, i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = simt.load %[[P]] : !musa.ptr<global> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[AFTER_BARRIER:[-.$0-9A-Z_a-z]+]] = simt.load %[[P]] : !musa.ptr<global> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[C]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.store %[[A]], %[[P]] : i32, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[AFTER_STORE:[-.$0-9A-Z_a-z]+]] = simt.load %[[P]] : !musa.ptr<global> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V:[-.$0-9A-Z_a-z]+]] = simt.load volatile %[[P]] : !musa.ptr<global> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[W:[-.$0-9A-Z_a-z]+]] = simt.load volatile %[[P]] : !musa.ptr<global> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[A]], %[[A]], %[[AFTER_BARRIER]], %[[AFTER_STORE]], %[[V]], %[[W]] : i32, i32, i32, i32, i32, i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @loads(%p: !musa.ptr<global>, %c: i1) -> (i32, i32, i32, i32, i32, i32) attributes {musa.device} {
  %a = simt.load %p : !musa.ptr<global> -> i32
  %b = simt.load %p : !musa.ptr<global> -> i32
  simt.barrier
  %after_barrier = simt.load %p : !musa.ptr<global> -> i32
  scf.if %c {
    simt.store %a, %p : i32, !musa.ptr<global>
  }
  %after_store = simt.load %p : !musa.ptr<global> -> i32
  %v = simt.load volatile %p : !musa.ptr<global> -> i32
  %w = simt.load volatile %p : !musa.ptr<global> -> i32
  return %a, %b, %after_barrier, %after_store, %v, %w : i32, i32, i32, i32, i32, i32
}

// CHECK-LABEL: @convergent(
// CHECK:         scf.if
// CHECK-NEXT:      %some = simt.activemask
// CHECK-NEXT:      scf.yield %some
// CHECK-ALL-NEXT: {{^}}  func.func @convergent(%[[C:[-.$0-9A-Z_a-z]+]]: i1) -> i32 attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[ALL:[-.$0-9A-Z_a-z]+]] = simt.activemask{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[R:[-.$0-9A-Z_a-z]+]] = scf.if %[[C]] -> (i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[SOME:[-.$0-9A-Z_a-z]+]] = simt.activemask{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[SOME]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    } else {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[ALL]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[R]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @convergent(%c: i1) -> i32 attributes {musa.device} {
  %all = simt.activemask
  %r = scf.if %c -> i32 {
    %some = simt.activemask
    scf.yield %some : i32
  } else {
    scf.yield %all : i32
  }
  return %r : i32
}
