// RUN: not musa-run %s 2>&1 | FileCheck %s

// The buffer is cleared after it has been freed.
func.func @main() {
  %zero = arith.constant 0 : i8
  %counts = musa.malloc() : memref<8xi32, 1>
  musa.free %counts : memref<8xi32, 1>
  // CHECK: use-after-free.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}freed{{.*}} [use-after-free]
  musa.memset %counts, %zero : memref<8xi32, 1>
  return
}
