// Changes between the steps reach the kernel, and leave its result alone.

// RUN: musa-run %s --stats %t.json | FileCheck %s
// RUN: FileCheck %s --check-prefix=PLAIN < %t.json
// PLAIN: "shared_bytes": 4096

// Another layout for the load: each thread takes eight rows of a column, not a run in a row.
// RUN: musa-opt %s --assign-layouts \
// RUN:   | sed 's/#tile.layout<2 x .0, 8., 64 x .1, 0.>/#tile.layout<16 x [0, 1], 8 x [8, 0]>/g' > %t.layout.mlir
// RUN: musa-opt %t.layout.mlir --distribute-tiles | FileCheck %s --check-prefix=LAYOUT
// RUN: musa-run %t.layout.mlir | FileCheck %s
// LAYOUT:      %[[ROWS:.+]] = arith.constant dense<[0, 16, 32, 48, 64, 80, 96, 112]>
// LAYOUT:      simt.gather %{{.*}}[%[[ROWS]]] : !musa.ptr<global>

// Rows of 9 elements in the buffer, where there were 8. Their stores are no longer aligned.
// RUN: musa-opt %s --assign-layouts --distribute-tiles \
// RUN:   | sed 's/memref<128x8xi32, 3>/memref<128x9xi32, 3>/g' > %t.padded.mlir
// RUN: musa-opt %t.padded.mlir --pack-shared --place-barriers | FileCheck %s --check-prefix=PADDED
// RUN: musa-run %t.padded.mlir --stats %t.json | FileCheck %s
// RUN: FileCheck %s --check-prefix=LARGER < %t.json
// PADDED-DAG:  %[[BUFFER:.+]] = simt.shared "t" offset 0 : memref<128x9xi32, 3>
// PADDED-DAG:  simt.store {{.*}} align 4 : vector<8xi32>, !musa.ptr<shared>
// PADDED-DAG:  arith.constant dense<[0, 18, 36, 54, 72, 90, 108, 126]>
// LARGER: "shared_bytes": 4608

// Element (r, c) of x is 100 * r + c. The result is every ninth column of y.
// CHECK:      [0, 900, 1800, 2700, 3600, 4500, 5400, 6300]
// CHECK:      [9, 909, 1809, 2709, 3609, 4509, 5409, 6309]
// CHECK:      [15, 915, 1815, 2715, 3615, 4515, 5415, 6315]

!x = memref<64x16xi32, 1>
!y = memref<16x64xi32, 1>
!sample = memref<16x8xi32, strided<[64, 9]>>

tile.kernel @transpose(%x: !x, %y: !y) {
  %t = tile.load %x[0, 0] : !x -> tensor<64x16xi32>
  tile.store %t, %y[0, 0] dims [1, 0] : tensor<64x16xi32>, !y
  tile.return
}

func.func @main() -> memref<16x8xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %in = memref.alloc() : memref<64x16xi32>
  scf.parallel (%r, %c) = (%c0, %c0) to (%c64, %c16) step (%c1, %c1) {
    %number = affine.apply affine_map<(r, c) -> (100 * r + c)>(%r, %c)
    %element = arith.index_cast %number : index to i32
    memref.store %element, %in[%r, %c] : memref<64x16xi32>
    scf.reduce
  }
  %x = musa.malloc() : !x
  %y = musa.malloc() : !y
  musa.memcpy host_to_device %x, %in : !x, memref<64x16xi32>
  musa.launch @transpose grid [1] args(%x, %y : !x, !y)
  %out = memref.alloc() : memref<16x64xi32>
  musa.memcpy device_to_host %out, %y : memref<16x64xi32>, !y
  %sample = memref.subview %out[0, 0] [16, 8] [1, 9] : memref<16x64xi32> to !sample
  %result = memref.alloc() : memref<16x8xi32>
  memref.copy %sample, %result : !sample to memref<16x8xi32>
  return %result : memref<16x8xi32>
}
