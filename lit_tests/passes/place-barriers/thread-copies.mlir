// RUN: musa-opt %s --place-barriers | FileCheck %s

// A barrier that comes before the wait does not end the copy.
// CHECK-LABEL: simt.kernel @after_the_wait(
// CHECK:         simt.copy_commit
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    simt.copy_wait pending 0
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    simt.load
simt.kernel @after_the_wait(%p: !musa.ptr<global>) attributes {musa.from_tiles = "packed"} {
  %buffer = simt.shared align 256 : memref<64xi32, 3>
  %cell = musa.pointer_of %buffer : memref<64xi32, 3> -> !musa.ptr<shared>
  simt.copy_async %cell, %p bytes 4
  simt.copy_commit
  simt.barrier
  simt.copy_wait pending 0
  %x = simt.load %cell : !musa.ptr<shared> -> i32
  simt.return
}

// A copy only reads its source, and writes its destination.
// CHECK-LABEL: simt.kernel @before_the_copy(
// CHECK:         simt.load
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    simt.copy_async
// CHECK-NEXT:    simt.copy_wait
// CHECK-NEXT:    simt.load
simt.kernel @before_the_copy(%p: !musa.ptr<global>) attributes {musa.from_tiles = "packed"} {
  %buffer = simt.shared align 256 : memref<64xi32, 3>
  %cell = musa.pointer_of %buffer : memref<64xi32, 3> -> !musa.ptr<shared>
  %x = simt.load %cell : !musa.ptr<shared> -> i32
  simt.copy_async %cell, %p bytes 4
  simt.copy_wait
  %y = simt.load %p : !musa.ptr<global> -> i32
  simt.return
}
