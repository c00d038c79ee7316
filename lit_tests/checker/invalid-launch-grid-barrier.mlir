// RUN: not musa-run %s 2>&1 | FileCheck %s
// RUN: not musa-run %s --engine native 2>&1 | FileCheck %s

simt.kernel @k() {
  // CHECK: barrier.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: a grid barrier needs a cooperative launch{{.*}} [invalid-launch]
  simt.require_cooperative
  simt.return
}

func.func @main() {
  musa.launch @k grid [2] block [32]
  return
}
