// RUN: musa-run %s
// RUN: not musa-run %s --leak-check 2>&1 | FileCheck %s

// Each lap allocates two buffers and frees one.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %lap = %c0 to %c3 step %c1 {
    %freed = musa.malloc() : memref<8xi32, 1>
    // CHECK: leak.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: 'lost' (32 bytes {{.*}} 2 more {{.*}} 64 bytes {{.*}} [leak]
    %lost = musa.malloc() : memref<8xi32, 1>
    musa.free %freed : memref<8xi32, 1>
  }
  return
}
