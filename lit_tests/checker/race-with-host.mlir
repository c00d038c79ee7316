// RUN: not musa-run %s 2>&1 | FileCheck %s

// The staging buffer is filled again while its upload may still be reading it.
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %stream = musa.stream_create
  %staging = musa.malloc_host() : memref<1xi32>
  %cell = musa.malloc() : memref<1xi32, 1>
  memref.store %one, %staging[%c0] : memref<1xi32>
  // CHECK: race-with-host.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: write of {{.*}}'staging' by the host {{.*}} [race]
  // CHECK: race-with-host.mlir:[[#@LINE+1]]:{{[0-9]+}}: note: the read was by a copy in stream 1
  musa.memcpy host_to_device %cell, %staging stream %stream : memref<1xi32, 1>, memref<1xi32>
  memref.store %one, %staging[%c0] : memref<1xi32>
  return
}
