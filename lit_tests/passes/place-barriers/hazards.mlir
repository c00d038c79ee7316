// RUN: musa-opt %s --place-barriers --place-barriers | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --place-barriers --place-barriers | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

!buffer = memref<64xf32, 3>

// One barrier serves both buffers, and reads do not wait for reads.
// CHECK-LABEL: @straight(
// CHECK:         memref.store %x, %a[%t]
// CHECK-NEXT:    memref.store %x, %b[%t]
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    memref.load %a[%i]
// CHECK-NEXT:    memref.load %b[%i]
// CHECK-NEXT:    memref.load %a[%t]
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    memref.store %x, %b[%t]
// CHECK-ALL-NEXT: {{^}}  simt.kernel @straight(%[[X:[-.$0-9A-Z_a-z]+]]: f32, %[[I:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[B:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[X]], %[[A]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[X]], %[[B]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = memref.load %[[A]][%[[I]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Q:[-.$0-9A-Z_a-z]+]] = memref.load %[[B]][%[[I]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[R:[-.$0-9A-Z_a-z]+]] = memref.load %[[A]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[X]], %[[B]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @straight(%x: f32, %i: index) {
  %a = simt.shared : !buffer
  %b = simt.shared : !buffer
  %t = simt.thread_id x : index
  memref.store %x, %a[%t] : !buffer
  memref.store %x, %b[%t] : !buffer
  %p = memref.load %a[%i] : !buffer
  %q = memref.load %b[%i] : !buffer
  %r = memref.load %a[%t] : !buffer
  memref.store %x, %b[%t] : !buffer
  simt.return
}

// What only the first iteration would need stands before the loop.
// CHECK-LABEL: @loops(
// CHECK:         memref.store %x, %table[%t]
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    scf.for %i =
// CHECK-NEXT:      %v = memref.load %table[%i]
// CHECK-NEXT:      simt.barrier
// CHECK-NEXT:      memref.store %v, %work[%t]
// CHECK-NEXT:      simt.barrier
// CHECK-NEXT:      memref.load %work[%i]
// CHECK-NEXT:    }
// CHECK-ALL-NEXT: {{^}}  simt.kernel @loops(%[[X:[-.$0-9A-Z_a-z]+]]: f32, %[[FROM:[-.$0-9A-Z_a-z]+]]: index, %[[TO:[-.$0-9A-Z_a-z]+]]: index, %[[STEP:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[TABLE:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[WORK:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[X]], %[[TABLE]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[FROM]] to %[[TO]] step %[[STEP]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V:[-.$0-9A-Z_a-z]+]] = memref.load %[[TABLE]][%[[I]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}      simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[V]], %[[WORK]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}      simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[W:[-.$0-9A-Z_a-z]+]] = memref.load %[[WORK]][%[[I]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @loops(%x: f32, %from: index, %to: index, %step: index) {
  %table = simt.shared : !buffer
  %work = simt.shared : !buffer
  %t = simt.thread_id x : index
  memref.store %x, %table[%t] : !buffer
  scf.for %i = %from to %to step %step {
    %v = memref.load %table[%i] : !buffer
    memref.store %v, %work[%t] : !buffer
    %w = memref.load %work[%i] : !buffer
  }
  simt.return
}

// A barrier may stand in a branch only if all threads take it.
// CHECK-LABEL: @branches(
// CHECK:         scf.if %all {
// CHECK-NEXT:      memref.store %x, %a[%t]
// CHECK-NEXT:      simt.barrier
// CHECK-NEXT:      memref.load %a[%i]
// CHECK-NEXT:    }
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    scf.if %some {
// CHECK-NEXT:      memref.store %x, %a[%t]
// CHECK-NEXT:      memref.load %a[%t]
// CHECK-ALL-NEXT: {{^}}  simt.kernel @branches(%[[X:[-.$0-9A-Z_a-z]+]]: f32, %[[I:[-.$0-9A-Z_a-z]+]]: index, %[[ALL:[-.$0-9A-Z_a-z]+]]: i1) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SOME:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[T]], %[[I]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[ALL]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[X]], %[[A]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}      simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[P:[-.$0-9A-Z_a-z]+]] = memref.load %[[A]][%[[I]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[SOME]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[X]], %[[A]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[Q:[-.$0-9A-Z_a-z]+]] = memref.load %[[A]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @branches(%x: f32, %i: index, %all: i1) {
  %a = simt.shared : !buffer
  %t = simt.thread_id x : index
  %some = arith.cmpi ult, %t, %i : index
  scf.if %all {
    memref.store %x, %a[%t] : !buffer
    %p = memref.load %a[%i] : !buffer
  }
  scf.if %some {
    memref.store %x, %a[%t] : !buffer
    %q = memref.load %a[%t] : !buffer
  }
  simt.return
}

// Atomics do not race with each other, and global memory is not this pass's concern.
// CHECK-LABEL: @atomics(
// CHECK-NOT:     simt.barrier
// CHECK:         simt.store %x, %g
// CHECK-NEXT:    simt.load %g
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    simt.load %p
// CHECK-ALL-NEXT: {{^}}  simt.kernel @atomics(%[[X:[-.$0-9A-Z_a-z]+]]: f32, %[[G:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[A]] : memref<64xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = simt.atomic add %[[P]], %[[X]] : !musa.ptr<shared>, f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = simt.atomic add %[[P]], %[[X]] : !musa.ptr<shared>, f32{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.store %[[X]], %[[G]] : f32, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = simt.load %[[G]] : !musa.ptr<global> -> f32{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = simt.load %[[P]] : !musa.ptr<shared> -> f32{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @atomics(%x: f32, %g: !musa.ptr<global>) {
  %a = simt.shared : !buffer
  %p = musa.pointer_of %a : !buffer -> !musa.ptr<shared>
  %0 = simt.atomic add %p, %x : !musa.ptr<shared>, f32
  %1 = simt.atomic add %p, %x : !musa.ptr<shared>, f32
  simt.store %x, %g : f32, !musa.ptr<global>
  %2 = simt.load %g : !musa.ptr<global> -> f32
  %3 = simt.load %p : !musa.ptr<shared> -> f32
  simt.return
}

// The copy waits for the barrier's initialisation. The read has the async barrier to order it.
// CHECK-LABEL: @copy(
// CHECK:         tme.barrier_init %id
// CHECK-NEXT:    }
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    scf.if %first {
// CHECK-NOT:     simt.barrier
// CHECK:         simt.return
// CHECK-ALL-NEXT: {{^}}  simt.kernel @copy(%[[G:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[BYTES:[-.$0-9A-Z_a-z]+]]: i32, %[[PHASE:[-.$0-9A-Z_a-z]+]]: i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[ID:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<64xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[A]] : memref<64xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FIRST:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[T]], %[[ID]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[FIRST]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      tme.barrier_init %[[ID]] warps %[[ID]]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[FIRST]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      tme.load_bulk %[[P]], %[[G]] bytes %[[BYTES]] barrier %[[ID]]{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[ARRIVED:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[ID]]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    tme.barrier_wait %[[ID]] phase %[[PHASE]]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V:[-.$0-9A-Z_a-z]+]] = simt.load %[[P]] : !musa.ptr<shared> -> f32{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
simt.kernel @copy(%g: !musa.ptr<global>, %bytes: i32, %phase: i32) {
  %id = arith.constant 1 : i32
  %a = simt.shared : !buffer
  %p = musa.pointer_of %a : !buffer -> !musa.ptr<shared>
  %t = simt.thread_id x : i32
  %first = arith.cmpi ult, %t, %id : i32
  scf.if %first {
    tme.barrier_init %id warps %id
  }
  scf.if %first {
    tme.load_bulk %p, %g bytes %bytes barrier %id
    %arrived = tme.barrier_arrive %id
  }
  tme.barrier_wait %id phase %phase
  %v = simt.load %p : !musa.ptr<shared> -> f32
  simt.return
}
