// RUN: musa-opt %s --dce | FileCheck %s

// CHECK-LABEL: @erases(
// CHECK-NEXT:    return %x
// CHECK-NEXT:  }
func.func @erases(%x: i32, %c: i1, %m: memref<i32>) -> i32 {
  %a = arith.addi %x, %x : i32
  %buffer = memref.alloc() : memref<4xf32>
  %r = scf.if %c -> i32 {
    %v = memref.load %m[] : memref<i32>
    scf.yield %v : i32
  } else {
    scf.yield %a : i32
  }
  return %x : i32
^unreachable:
  memref.store %r, %m[] : memref<i32>
  cf.br ^unreachable
}

// CHECK-LABEL: @keeps(
// CHECK-NEXT:    simt.vote any %mask, %c
// CHECK-NEXT:    simt.load volatile %p
// CHECK-NEXT:    scf.while
// CHECK-NEXT:      scf.condition(%c)
func.func @keeps(%mask: i32, %c: i1, %p: !musa.ptr<global>) attributes {musa.device} {
  %any = simt.vote any %mask, %c : i1
  %v = simt.load volatile %p : !musa.ptr<global> -> i32
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  return
}
