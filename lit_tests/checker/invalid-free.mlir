// RUN: not musa-run %s 2>&1 | FileCheck %s

// The buffer is freed twice.
func.func @main() {
  %counts = musa.malloc() : memref<8xi32, 1>
  musa.free %counts : memref<8xi32, 1>
  // CHECK: invalid-free.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}'counts'{{.*}} [invalid-free]
  musa.free %counts : memref<8xi32, 1>
  return
}
