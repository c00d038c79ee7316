// RUN: musa-opt %s --lower-vf | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --lower-vf | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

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
// CHECK-ALL-NEXT: {{^}}  func.func private @threads(%[[P:[-.$0-9A-Z_a-z]+]]: !musa.ptr<ubuf>, %[[N:[-.$0-9A-Z_a-z]+]]: i32, %[[THREADS_X:[-.$0-9A-Z_a-z]+]]: i32, %[[THREADS_Y:[-.$0-9A-Z_a-z]+]]: i32, %[[THREADS_Z:[-.$0-9A-Z_a-z]+]]: i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant true{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V1]], %[[THREADS_X]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Y:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V2]], %[[THREADS_Y]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREADS_X]], %[[THREADS_Y]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[THREADS_Z]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier first %[[V4]]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FAR:[-.$0-9A-Z_a-z]+]] = simt.load %[[P]] : !musa.ptr<ubuf> -> !musa.ptr{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = musa.ptr_is %[[FAR]], <local> : !musa.ptr{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.xori %[[V5]], %[[V0]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[V6]], "invalid-access", "a VF function uses an address on the scalar core's stack; put the data in the unified buffer"{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.store %[[Y]], %[[FAR]] : i32, !musa.ptr{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  simt.kernel @core(%[[X:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>) attributes {musa.max_threads = 96 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 96 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[IS_SCALAR_CORE:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[THREAD]], %[[V5]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BUFFER:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<8xi8, 6>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[BUFFER]] : memref<8xi8, 6> -> !musa.ptr<ubuf>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BLOCK:[-.$0-9A-Z_a-z]+]] = simt.block_id x : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[N:[-.$0-9A-Z_a-z]+]] = scf.if %[[IS_SCALAR_CORE]] -> (i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[N_1:[-.$0-9A-Z_a-z]+]] = simt.load %[[X]] : !musa.ptr<global> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[N_1]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    } else {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = simt.undef : i32{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[V6]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = simt.shared "vf" : memref<4xi8, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V7]] : memref<4xi8, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[IS_SCALAR_CORE]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.store %[[N]], %[[V8]] : i32, !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = simt.load %[[V8]] : !musa.ptr<shared> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[THREAD]], %[[V1]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V10]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      func.call @threads(%[[P]], %[[V9]], %[[V4]], %[[V3]], %[[V2]]) : (!musa.ptr<ubuf>, i32, i32, i32, i32) -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    func.call @threads(%[[P]], %[[BLOCK]], %[[V0]], %[[V2]], %[[V2]]) : (!musa.ptr<ubuf>, i32, i32, i32, i32) -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @main(%[[X:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @core grid [4] block [96] args(%[[X]] : !musa.ptr<global>){{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @main(%x: !musa.ptr<global>) {
  musa.launch @core grid [4] args(%x : !musa.ptr<global>)
  return
}
