// RUN: not musa-run %s 2>&1 | FileCheck %s

// Shared memory starts undefined, and here decides a branch.
simt.kernel @k() {
  %c0 = arith.constant 0 : index
  %flags = simt.shared : memref<1xi1, 3>
  %flag = memref.load %flags[%c0] : memref<1xi1, 3>
  // CHECK: uninitialized.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}branch{{.*}} [uninitialized]
  scf.if %flag {
    %n = simt.printf "set\n"
  }
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [1]
  return
}
