// RUN: not musa-run %s 2>&1 | FileCheck %s

// The last of 33 threads has no element.
simt.kernel @k() {
  %t = simt.thread_id x : index
  %row = simt.shared : memref<32xindex, 3>
  // CHECK: out-of-bounds.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}32{{.*}} [out-of-bounds]
  memref.store %t, %row[%t] : memref<32xindex, 3>
  simt.return
}

func.func @main() {
  musa.launch @k grid [1] block [33]
  return
}
