// RUN: musa-opt %s --place-barriers --remarks -o /dev/null 2>&1 | FileCheck %s

simt.kernel @some_threads(%x: f32, %other: index) {
  %c16 = arith.constant 16 : index
  %buffer = simt.shared : memref<64xf32, 3>
  %t = simt.thread_id x : index
  %is_low = arith.cmpi ult, %t, %c16 : index
  // One access alone can be ordered from outside.
  scf.if %is_low {
    memref.store %x, %buffer[%t] : memref<64xf32, 3>
  }
  // CHECK-NOT: remark:
  // CHECK: remarks.mlir:[[#@LINE+1]]:3: remark: accesses in here may conflict, but get no barrier
  scf.if %is_low {
    memref.store %x, %buffer[%t] : memref<64xf32, 3>
    %y = memref.load %buffer[%other] : memref<64xf32, 3>
  }
  // CHECK-NOT: remark:
  simt.return
}
