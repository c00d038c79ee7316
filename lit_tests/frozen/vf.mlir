// RUN: musa-run %s | FileCheck %s
// RUN: musa-opt %s -o %t && musa-opt %t --mlir-print-op-generic -o %t.generic
// RUN: musa-opt %t.generic | diff %t -
// RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-run - | FileCheck %s %}

// Released syntax: add to this file, and change nothing in it.

!Pair = !musa.struct<i32, f32>

func.func private @from_global(%p: !musa.ptr<global>) -> !Pair attributes {musa.device} {
  %four = arith.constant 4 : index
  %second = musa.ptr_add %p, %four : !musa.ptr<global>, index
  %a = simt.load %p : !musa.ptr<global> -> i32
  %b = simt.load %second : !musa.ptr<global> -> f32
  %pair = musa.pack %a, %b : i32, f32 -> !Pair
  return %pair : !Pair
}

vf.func @fill(%pair: !musa.ptr<global>, %table: memref<2x24xi32, 6>, %scale: i32)
    attributes {musa.max_threads = 64} {
  %x = simt.thread_id x : index
  %y = simt.thread_id y : index
  %column = simt.thread_id x : i32
  %copy = vf.load_struct %pair using @from_global : !musa.ptr<global> -> !Pair
  %base = musa.extract %copy[0] : !Pair -> i32
  %scaled = arith.muli %column, %scale : i32
  %value = arith.addi %scaled, %base : i32
  memref.store %value, %table[%y, %x] : memref<2x24xi32, 6>
  vf.return
}

// The scalar core runs once, so one line is printed: 23 * 10 + 5.
// CHECK: last 235
// CHECK-NOT: last
vf.kernel @core(%pair: !musa.ptr<global>) {
  %c1 = arith.constant 1 : index
  %c23 = arith.constant 23 : index
  %five = arith.constant 5 : i64
  %ten = arith.constant 10 : i32
  %table = simt.shared : memref<2x24xi32, 6>
  simt.store %five, %pair : i64, !musa.ptr<global>
  vf.call @fill threads [24, 2] args(%pair, %table, %ten : !musa.ptr<global>, memref<2x24xi32, 6>, i32)
  %last = memref.load %table[%c1, %c23] : memref<2x24xi32, 6>
  %0 = simt.printf "last %d\n", %last : i32
  vf.return
}

func.func @main() {
  %bytes = arith.constant 8 : index
  %pair = musa.malloc(%bytes) : !musa.ptr<global>
  musa.launch @core grid [1] args(%pair : !musa.ptr<global>)
  musa.free %pair : !musa.ptr<global>
  return
}
