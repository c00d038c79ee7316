// RUN: not musa-run %s 2>&1 | FileCheck %s

// Four bytes are written two bytes into a buffer.
simt.kernel @k() {
  %c2 = arith.constant 2 : i32
  %buffer = simt.shared : memref<4xi32, 3>
  %start = musa.pointer_of %buffer : memref<4xi32, 3> -> !musa.ptr<shared>
  %odd = musa.ptr_add %start, %c2 : !musa.ptr<shared>, i32
  // CHECK: misaligned.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}4{{.*}} [misaligned]
  simt.store %c2, %odd : i32, !musa.ptr<shared>
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [1]
  return
}
