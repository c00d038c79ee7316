// RUN: musa-opt %s --pack-shared | FileCheck %s

!buffer = memref<64xf32, 3>

// CHECK-LABEL: @in_turn(
// CHECK-NEXT:    %a = simt.shared offset 0
// CHECK-NEXT:    %b = simt.shared offset 256
// CHECK-NEXT:    %c = simt.shared offset 0
// CHECK:         %x = memref.load %a[%t]
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    memref.store %x, %c[%t]
// CHECK-NEXT:    memref.load %b[%t]
simt.kernel @in_turn(%v: f32) {
  %a = simt.shared : !buffer
  %b = simt.shared : !buffer
  %c = simt.shared : memref<32xf32, 3>
  %t = simt.thread_id x : index
  memref.store %v, %a[%t] : !buffer
  memref.store %v, %b[%t] : !buffer
  %x = memref.load %a[%t] : !buffer
  memref.store %x, %c[%t] : memref<32xf32, 3>
  %y = memref.load %b[%t] : !buffer
  simt.return
}

// The next iteration may read what this one left.
// CHECK-LABEL: @loop(
// CHECK-NEXT:    %a = simt.shared offset 0
// CHECK-NEXT:    %b = simt.shared offset 256
// CHECK-NEXT:    %after = simt.shared offset 0
simt.kernel @loop(%v: f32, %n: index) {
  %a = simt.shared : !buffer
  %b = simt.shared : !buffer
  %after = simt.shared : !buffer
  scf.for %i = %n to %n step %n {
    %x = memref.load %a[%i] : !buffer
    memref.store %x, %b[%i] : !buffer
  }
  memref.store %v, %after[%n] : !buffer
  simt.return
}

// Different threads run the two arms at the same time.
// CHECK-LABEL: @arms(
// CHECK-NEXT:    %a = simt.shared offset 0
// CHECK-NEXT:    %b = simt.shared offset 256
simt.kernel @arms(%v: f32, %n: index) {
  %a = simt.shared : !buffer
  %b = simt.shared : !buffer
  %t = simt.thread_id x : index
  %low = arith.cmpi ult, %t, %n : index
  scf.if %low {
    memref.store %v, %a[%t] : !buffer
  } else {
    memref.store %v, %b[%t] : !buffer
  }
  simt.return
}

// A fixed buffer, one whose address escapes, and one that TME still reads all keep their bytes.
// CHECK-LABEL: @kept(
// CHECK-NEXT:    %fixed = simt.shared offset 16
// CHECK-NEXT:    %escapes = simt.shared align 128 offset 384
// CHECK-NEXT:    %sent = simt.shared offset 640
// CHECK-NEXT:    %late = simt.shared offset 896
simt.kernel @kept(%v: f32, %n: index, %g: !musa.ptr<global>, %bytes: i32) {
  %fixed = simt.shared offset 16 : !buffer
  %escapes = simt.shared align 128 : !buffer
  %sent = simt.shared : !buffer
  %late = simt.shared : !buffer
  %p = musa.pointer_of %escapes : !buffer -> !musa.ptr<shared>
  simt.store %p, %g : !musa.ptr<shared>, !musa.ptr<global>
  %q = musa.pointer_of %sent : !buffer -> !musa.ptr<shared>
  tme.store_bulk %q, %g bytes %bytes
  memref.store %v, %late[%n] : !buffer
  simt.return
}
