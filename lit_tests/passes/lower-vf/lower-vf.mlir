// RUN: musa-opt %s --lower-vf | FileCheck %s

// CHECK-LABEL: func.func private @threads(%p: !musa.ptr<ubuf>, %n: i32, %threads_x: i32, %threads_y: i32, %threads_z: i32) attributes {musa.device}
// CHECK:         %[[NUMBER:.+]] = simt.thread_id x : i32
// CHECK-NEXT:    %[[ROWS:.+]] = arith.divui %[[NUMBER]], %threads_x
// CHECK-NEXT:    %y = arith.remui %[[ROWS]], %threads_y
// CHECK-NEXT:    %[[AREA:.+]] = arith.muli %threads_x, %threads_y
// CHECK-NEXT:    %[[COUNT:.+]] = arith.muli %[[AREA]], %threads_z
// CHECK-NEXT:    simt.barrier first %[[COUNT]]
// CHECK-NEXT:    %far = simt.load %p
// CHECK-NEXT:    %[[STACK:.+]] = musa.ptr_is %far, <local>
// CHECK-NEXT:    %[[FINE:.+]] = arith.xori %[[STACK]],
// CHECK-NEXT:    ref.check %[[FINE]], "invalid-access"
// CHECK-NEXT:    simt.store %y, %far
// CHECK-NEXT:    func.return
vf.func @threads(%p: !musa.ptr<ubuf>, %n: i32) {
  %y = simt.thread_id y : i32
  simt.barrier
  %far = simt.load %p : !musa.ptr<ubuf> -> !musa.ptr
  simt.store %y, %far : i32, !musa.ptr
  vf.return
}

// CHECK-LABEL: simt.kernel @core(%x: !musa.ptr<global>) attributes {musa.max_threads = 96 : i64}
// CHECK:         %n = scf.if %is_scalar_core -> (i32) {
// CHECK-NEXT:      simt.load %x
// CHECK:         } else {
// CHECK-NEXT:      simt.undef
// CHECK:         %[[MAILBOX:.+]] = musa.pointer_of
// CHECK-NEXT:    scf.if %is_scalar_core {
// CHECK-NEXT:      simt.store %n, %[[MAILBOX]]
// CHECK-NEXT:    }
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    %[[N:.+]] = simt.load %[[MAILBOX]]
// CHECK-NEXT:    %[[STARTED:.+]] = arith.cmpi ult, %thread,
// CHECK-NEXT:    scf.if %[[STARTED]] {
// CHECK-NEXT:      func.call @threads(%p, %[[N]],
// CHECK-NEXT:    }
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    func.call @threads(%p, %block,
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    simt.return
vf.kernel @core(%x: !musa.ptr<global>) {
  %buffer = simt.shared : memref<8xi8, 6>
  %n = simt.load %x : !musa.ptr<global> -> i32
  %p = musa.pointer_of %buffer : memref<8xi8, 6> -> !musa.ptr<ubuf>
  %block = simt.block_id x : i32
  vf.call @threads threads [8, 2] args(%p, %n : !musa.ptr<ubuf>, i32)
  vf.call @threads threads [96] args(%p, %block : !musa.ptr<ubuf>, i32)
  vf.return
}

// CHECK-LABEL: func.func @main(
// CHECK-NEXT:    musa.launch @core grid [4] block [96] args(%x :
func.func @main(%x: !musa.ptr<global>) {
  musa.launch @core grid [4] args(%x : !musa.ptr<global>)
  return
}
