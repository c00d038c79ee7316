// RUN: musa-opt %s --pack-shared | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --pack-shared | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

!buffer = memref<64xf32, 3>

// CHECK-LABEL: @in_turn(
// CHECK-NEXT:    %a = simt.shared offset 0
// CHECK-NEXT:    %b = simt.shared offset 256
// CHECK-NEXT:    %c = simt.shared offset 0
// CHECK:         %x = memref.load %a[%t]
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    memref.store %x, %c[%t]
// CHECK-NEXT:    memref.load %b[%t]
// CHECK-ALL-NEXT: {{^}}  simt.kernel @in_turn(%[[V:[-.$0-9A-Z_a-z]+]]: f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = simt.shared offset 0 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[B:[-.$0-9A-Z_a-z]+]] = simt.shared offset 256 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C:[-.$0-9A-Z_a-z]+]] = simt.shared offset 0 : memref<32xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[V]], %[[A]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[V]], %[[B]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[X:[-.$0-9A-Z_a-z]+]] = memref.load %[[A]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[X]], %[[C]][%[[T]]] : memref<32xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Y:[-.$0-9A-Z_a-z]+]] = memref.load %[[B]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  simt.kernel @loop(%[[V:[-.$0-9A-Z_a-z]+]]: f32, %[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = simt.shared offset 0 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[B:[-.$0-9A-Z_a-z]+]] = simt.shared offset 256 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[AFTER:[-.$0-9A-Z_a-z]+]] = simt.shared offset 0 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[N]] to %[[N]] step %[[N]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[X:[-.$0-9A-Z_a-z]+]] = memref.load %[[A]][%[[I]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[X]], %[[B]][%[[I]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[V]], %[[AFTER]][%[[N]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  simt.kernel @arms(%[[V:[-.$0-9A-Z_a-z]+]]: f32, %[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = simt.shared offset 0 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[B:[-.$0-9A-Z_a-z]+]] = simt.shared offset 256 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[LOW:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[T]], %[[N]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[LOW]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[V]], %[[A]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    } else {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[V]], %[[B]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  simt.kernel @kept(%[[V:[-.$0-9A-Z_a-z]+]]: f32, %[[N:[-.$0-9A-Z_a-z]+]]: index, %[[G:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[BYTES:[-.$0-9A-Z_a-z]+]]: i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[FIXED:[-.$0-9A-Z_a-z]+]] = simt.shared offset 16 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ESCAPES:[-.$0-9A-Z_a-z]+]] = simt.shared align 128 offset 384 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SENT:[-.$0-9A-Z_a-z]+]] = simt.shared offset 640 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[LATE:[-.$0-9A-Z_a-z]+]] = simt.shared offset 896 : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[ESCAPES]] : memref<64xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.store %[[P]], %[[G]] : !musa.ptr<shared>, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Q:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[SENT]] : memref<64xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    tme.store_bulk %[[Q]], %[[G]] bytes %[[BYTES]]{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[V]], %[[LATE]][%[[N]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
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
