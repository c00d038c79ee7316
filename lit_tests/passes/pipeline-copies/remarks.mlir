// RUN: musa-opt %s --pipeline-copies=warp-specialize --remarks --verify-diagnostics

simt.kernel @short(%rows: !musa.ptr<global>, %n: index, %first: i1, %bytes: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %full = arith.constant 1 : i32
  %row = simt.shared align 128 : memref<64xi32, 3>
  tme.barrier_init %full warps %full
  // expected-remark @+1 {{not pipelined: the loop has no more iterations}}
  scf.for %i = %c0 to %c1 step %c1 {
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    scf.if %first {
      tme.load_bulk %start, %rows bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
  }
  simt.return
}

simt.kernel @large(%rows: !musa.ptr<global>, %n: index, %first: i1, %bytes: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %full = arith.constant 1 : i32
  %row = simt.shared align 128 : memref<20000xi32, 3>
  tme.barrier_init %full warps %full
  // expected-remark @+1 {{run in 2 stages on a producer warp, since shared memory holds no more}}
  scf.for %i = %c0 to %n step %c1 {
    %start = musa.pointer_of %row : memref<20000xi32, 3> -> !musa.ptr<shared>
    scf.if %first {
      tme.load_bulk %start, %rows bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
  }
  simt.return
}

simt.kernel @indirect(%rows: !musa.ptr<global>, %n: index, %first: i1, %bytes: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %full = arith.constant 1 : i32
  %row = simt.shared align 128 : memref<64xi32, 3>
  tme.barrier_init %full warps %full
  // expected-remark @+1 {{where it copies from depends on memory or on earlier iterations}}
  scf.for %i = %c0 to %n step %c1 {
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    %from = simt.load %rows : !musa.ptr<global> -> !musa.ptr<global>
    scf.if %first {
      tme.load_bulk %start, %from bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
  }
  simt.return
}

simt.kernel @writes_global(%rows: !musa.ptr<global>, %n: index, %first: i1, %bytes: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %full = arith.constant 1 : i32
  %row = simt.shared align 128 : memref<64xi32, 3>
  tme.barrier_init %full warps %full
  // expected-remark @+1 {{it writes global memory, which a copy might read}}
  scf.for %i = %c0 to %n step %c1 {
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    scf.if %first {
      tme.load_bulk %start, %rows bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
    simt.store %bytes, %rows : i32, !musa.ptr<global>
  }
  simt.return
}

simt.kernel @writes_buffer(%rows: !musa.ptr<global>, %n: index, %first: i1, %bytes: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %full = arith.constant 1 : i32
  %row = simt.shared align 128 : memref<64xi32, 3>
  tme.barrier_init %full warps %full
  // expected-remark @+1 {{its buffers must only be read}}
  scf.for %i = %c0 to %n step %c1 {
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    scf.if %first {
      tme.load_bulk %start, %rows bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
    simt.store %bytes, %start : i32, !musa.ptr<shared>
  }
  simt.return
}

simt.kernel @shares_barrier(%rows: !musa.ptr<global>, %n: index, %first: i1, %bytes: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %full = arith.constant 1 : i32
  %row = simt.shared align 128 : memref<64xi32, 3>
  tme.barrier_init %full warps %full
  %early = tme.barrier_arrive %full
  // expected-remark @+1 {{its copies need a barrier of their own}}
  scf.for %i = %c0 to %n step %c1 {
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    scf.if %first {
      tme.load_bulk %start, %rows bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
  }
  simt.return
}

simt.kernel @writes_before(%rows: !musa.ptr<global>, %n: index, %first: i1, %bytes: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %full = arith.constant 1 : i32
  %row = simt.shared align 128 : memref<64xi32, 3>
  tme.barrier_init %full warps %full
  simt.store %bytes, %rows : i32, !musa.ptr<global>
  // expected-remark @+2 {{no producer warp: the kernel writes global memory before it}}
  // expected-remark @+1 {{run in 3 stages}}
  scf.for %i = %c0 to %n step %c1 {
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    scf.if %first {
      tme.load_bulk %start, %rows bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
  }
  simt.return
}
