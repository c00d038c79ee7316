// RUN: not musa-run %s --keep-going 2>&1 | FileCheck %s

simt.kernel @block_scope(%p: !musa.ptr<global>) {
  %one = arith.constant 1 : i32
  // CHECK: causes.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: block-scoped atomic write of {{.*}} [race]
  // CHECK: note: a block-scoped atomic is not atomic between blocks
  %old = simt.atomic add %p, %one scope block : !musa.ptr<global>, i32
  simt.return
}

simt.kernel @volatile_counter(%p: !musa.ptr<global>) {
  %one = arith.constant 1 : i32
  %old = simt.load volatile %p : !musa.ptr<global> -> i32
  %new = arith.addi %old, %one : i32
  // CHECK: causes.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: volatile update of {{.*}} [race]
  // CHECK: note: volatile does not make a load and a store one step; use an atomic
  simt.store volatile %new, %p : i32, !musa.ptr<global>
  simt.return
}

simt.kernel @acquire_fence(%p: !musa.ptr<global>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  %flag = musa.ptr_add %p, %four : !musa.ptr<global>, i32
  %block = simt.block_id x : i32
  %is_first = arith.cmpi eq, %block, %zero : i32
  scf.if %is_first {
    simt.store %four, %p : i32, !musa.ptr<global>
    simt.fence device order acquire
    simt.store %one, %flag order relaxed : i32, !musa.ptr<global>
  } else {
    scf.while : () -> () {
      %seen = simt.load %flag order acquire : !musa.ptr<global> -> i32
      %is_unset = arith.cmpi eq, %seen, %zero : i32
      scf.condition(%is_unset)
    } do {
      scf.yield
    }
    // CHECK: causes.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: read of {{.*}} [race]
    // CHECK: note: {{.*}}the fence must release
    %data = simt.load %p : !musa.ptr<global> -> i32
  }
  simt.return
}

// Each iteration has a barrier after its write, but none after its read.
simt.kernel @loop(%p: !musa.ptr<global>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %t = simt.thread_id x : index
  %other = arith.subi %c63, %t : index
  %row = simt.shared : memref<64xindex, 3>
  // CHECK: causes.mlir:[[#@LINE+6]]:{{[0-9]+}}: error: write of {{.*}} [race]
  // CHECK: causes.mlir:[[#@LINE+4]]:{{[0-9]+}}: note: this write is in iteration 1 of this loop
  // CHECK: note: this write comes after 1 block barrier
  // CHECK: causes.mlir:[[#@LINE+2]]:{{[0-9]+}}: note: the read is in iteration 0 of this loop
  // CHECK: note: the read comes after 1 block barrier
  scf.for %i = %c0 to %c63 step %c1 {
    memref.store %i, %row[%t] : memref<64xindex, 3>
    simt.barrier
    %x = memref.load %row[%other] : memref<64xindex, 3>
  }
  simt.return
}

func.func @main() {
  %zero = arith.constant 0 : i8
  %size = arith.constant 1024 : index
  %p = musa.malloc(%size) : !musa.ptr<global>
  musa.memset %p, %zero bytes %size : !musa.ptr<global>
  musa.launch @block_scope grid [2] block [32] args(%p : !musa.ptr<global>)
  musa.launch @volatile_counter grid [1] block [32] args(%p : !musa.ptr<global>)
  musa.launch @acquire_fence grid [2] block [1] args(%p : !musa.ptr<global>)
  musa.launch @loop grid [1] block [64] args(%p : !musa.ptr<global>)
  return
}
