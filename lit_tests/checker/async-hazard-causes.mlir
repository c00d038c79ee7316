// RUN: not musa-run %s --keep-going 2>&1 | FileCheck %s

simt.kernel @barrier_for_wait(%p: !musa.ptr<global>) {
  %buffer = simt.shared align 256 : memref<64xi32, 3>
  %cell = musa.pointer_of %buffer : memref<64xi32, 3> -> !musa.ptr<shared>
  simt.copy_async %cell, %p bytes 16
  simt.copy_commit
  simt.barrier
  // CHECK: causes.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: read of {{.*}} [async-hazard]
  // CHECK: note: the write is by an asynchronous copy of thread (0, 0, 0)
  // CHECK: note: a copy owns its bytes until its own thread waits for its group
  %early = simt.load %cell : !musa.ptr<shared> -> i32
  simt.copy_wait pending 0
  simt.return
}

simt.kernel @copy_at_exit(%p: !musa.ptr<global>) {
  %buffer = simt.shared align 256 : memref<64xi32, 3>
  %cell = musa.pointer_of %buffer : memref<64xi32, 3> -> !musa.ptr<shared>
  // CHECK: causes.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}may end while this asynchronous copy is in flight{{.*}} [async-hazard]
  simt.copy_async %cell, %p bytes 16
  simt.copy_commit
  simt.copy_wait pending 1
  simt.return
}

simt.kernel @store_at_exit(%p: !musa.ptr<global>) {
  %bytes = arith.constant 256 : i32
  %zeros = arith.constant dense<0> : vector<64xi32>
  %buffer = simt.shared align 256 : memref<64xi32, 3>
  %cell = musa.pointer_of %buffer : memref<64xi32, 3> -> !musa.ptr<shared>
  simt.store %zeros, %cell : vector<64xi32>, !musa.ptr<shared>
  // CHECK: causes.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}may end while this TME store is in flight{{.*}} [async-hazard]
  tme.store_bulk %cell, %p bytes %bytes
  tme.store_commit
  simt.return
}

// Each round waits for the load of the round before, so nothing waits for the last.
simt.kernel @prefetch_at_exit(%p: !musa.ptr<global>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i32
  %bytes = arith.constant 256 : i32
  %buffer = simt.shared align 256 : memref<64xi32, 3>
  %cell = musa.pointer_of %buffer : memref<64xi32, 3> -> !musa.ptr<shared>
  tme.barrier_init %one warps %one
  simt.barrier
  scf.for %round = %c0 to %c3 step %c1 {
    %phase = tme.barrier_arrive %one
    tme.barrier_wait %one phase %phase
    // CHECK: causes.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: {{.*}}may end while this TME load is in flight{{.*}} [async-hazard]
    // CHECK: note: this TME load is in iteration 2 of this loop
    tme.load_bulk %cell, %p bytes %bytes barrier %one
  }
  simt.return
}

func.func @main() {
  %zero = arith.constant 0 : i8
  %size = arith.constant 1024 : index
  %p = musa.malloc(%size) : !musa.ptr<global>
  musa.memset %p, %zero bytes %size : !musa.ptr<global>
  musa.launch @barrier_for_wait grid [1] block [1] args(%p : !musa.ptr<global>)
  musa.launch @copy_at_exit grid [1] block [1] args(%p : !musa.ptr<global>)
  musa.launch @store_at_exit grid [1] block [1] args(%p : !musa.ptr<global>)
  musa.launch @prefetch_at_exit grid [1] block [1] args(%p : !musa.ptr<global>)
  return
}
