// RUN: musa-opt %s --load-pass-plugin %S/../../examples/passes/double_buffer.py --double-buffer \
// RUN:   --remarks --verify-diagnostics | FileCheck %s

// CHECK:      %[[EVEN:.+]] = simt.shared "buf"
// CHECK-NEXT: %[[ODD:.+]] = simt.shared "buf"
// CHECK-NEXT: scf.for
// CHECK:        %[[THIS:.+]] = arith.select %[[IS_ODD:.+]], %[[ODD]], %[[EVEN]]
// CHECK:        %[[OTHER:.+]] = arith.select %[[IS_ODD]], %[[EVEN]], %[[ODD]]
// CHECK:        tme.load
// CHECK:        tme.barrier_wait
// CHECK-NEXT:   %[[START:.+]] = musa.pointer_of %[[OTHER]]
// CHECK:        tme.load %[[START]],
// CHECK:        memref.load %[[THIS]][%r, %t]
simt.kernel @colsum(%d: !musa.tensor_desc, %out: memref<128xf32, 1>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %bar = arith.constant 1 : i32
  %warps = arith.constant 4 : i32
  %w = arith.constant 32 : index
  %size = arith.constant 2048 : i32
  %zero = arith.constant 0.0 : f32
  %t = simt.thread_id x : index
  %first = arith.cmpi ult, %t, %w : index
  %buf = simt.shared "buf" align 128 : memref<4x128xf32, 3>
  scf.if %first {
    tme.barrier_init %bar warps %warps
  }
  simt.barrier
  %sum = scf.for %k = %c0 to %n step %c4 iter_args(%acc = %zero) -> f32 {
    %p = musa.pointer_of %buf : memref<4x128xf32, 3> -> !musa.ptr<shared>
    %row = arith.index_cast %k : index to i32
    // expected-remark @+1 {{double-buffered}}
    scf.if %first {
      tme.load %p, %d box [128, 4] at [0, %row] barrier %bar bytes %size : !musa.tensor_desc
    }
    %phase = tme.barrier_arrive %bar
    tme.barrier_wait %bar phase %phase
    %s = scf.for %r = %c0 to %c4 step %c1 iter_args(%a = %acc) -> f32 {
      %v = memref.load %buf[%r, %t] : memref<4x128xf32, 3>
      %b = arith.addf %a, %v : f32
      scf.yield %b : f32
    }
    simt.barrier
    scf.yield %s : f32
  }
  memref.store %sum, %out[%t] : memref<128xf32, 1>
  simt.return
}
