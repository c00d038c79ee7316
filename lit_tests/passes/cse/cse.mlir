// RUN: musa-opt %s --cse | FileCheck %s

// CHECK-LABEL: @follows_dominance(
// CHECK-NEXT:    %a = arith.addi %x, %x
// CHECK:       ^left:
// CHECK-NEXT:    %l = arith.muli %a, %a
// CHECK:       ^right:
// CHECK-NEXT:    %r = arith.muli %a, %a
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
func.func @keeps_zeros_apart() -> (f32, f32) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  return %plus, %minus : f32, f32
}

// CHECK-LABEL: @loads(
// CHECK:         return %a, %a, %after_barrier, %after_store, %v, %w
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
