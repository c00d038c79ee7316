// Changes between the steps reach the kernel, and leave its result alone.

// RUN: musa-run %s --stats %t.json | FileCheck %s
// RUN: FileCheck %s --check-prefix=PLAIN < %t.json
// PLAIN: "shared_bytes": 1024

// Another layout for the load: each thread takes one column of a row, not a run of eight.
// RUN: musa-opt %s --assign-layouts \
// RUN:   | sed 's/#tile.layout<2 x .0, 8., 16 x .1, 0.>/#tile.layout<16 x [0, 1], 2 x [8, 0]>/g' > %t.layout.mlir
// RUN: musa-opt %t.layout.mlir --distribute-tiles | FileCheck %s --check-prefix=LAYOUT
// RUN: musa-run %t.layout.mlir | FileCheck %s
// LAYOUT:      %[[ROWS:.+]] = arith.constant dense<[0, 16, 32, 48, 64, 80, 96, 112]>
// LAYOUT:      simt.gather %{{.*}}[%[[ROWS]]] : !musa.ptr<global>

// Rows of 9 elements in the buffer, where there were 8. Their stores are no longer aligned.
// RUN: musa-opt %s --assign-layouts --distribute-tiles \
// RUN:   | sed 's/memref<32x8xi32, 3>/memref<32x9xi32, 3>/g' > %t.padded.mlir
// RUN: musa-opt %t.padded.mlir --pack-shared --place-barriers | FileCheck %s --check-prefix=PADDED
// RUN: musa-run %t.padded.mlir --stats %t.json | FileCheck %s
// RUN: FileCheck %s --check-prefix=LARGER < %t.json
// PADDED-DAG:  %[[BUFFER:.+]] = simt.shared "t" offset 0 : memref<32x9xi32, 3>
// PADDED-DAG:  simt.store {{.*}} align 4 : vector<8xi32>, !musa.ptr<shared>
// PADDED-DAG:  vector.broadcast %c9
// LARGER: "shared_bytes": 1152

// Element (r, c) of x is 100 * r + c.
// CHECK:      [0, 100, 200, 300, 400, 500, 600, 700, 800, 900, 1000, 1100, 1200, 1300, 1400, 1500]
// CHECK-NEXT: [1, 101, 201, 301, 401, 501, 601, 701, 801, 901, 1001, 1101, 1201, 1301, 1401, 1501]
// CHECK:      [9, 109, 209, 309, 409, 509, 609, 709, 809, 909, 1009, 1109, 1209, 1309, 1409, 1509]
// CHECK:      [15, 115, 215, 315, 415, 515, 615, 715, 815, 915, 1015, 1115, 1215, 1315, 1415, 1515]

!device = memref<16x16xi32, 1>
!host = memref<16x16xi32>

tile.kernel @transpose(%x: !device, %y: !device) {
  %t = tile.load %x[0, 0] : !device -> tensor<16x16xi32>
  tile.store %t, %y[0, 0] dims [1, 0] : tensor<16x16xi32>, !device
  tile.return
}

func.func @main() -> !host {
  %host = memref.alloc() : !host
  affine.for %r = 0 to 16 {
    affine.for %c = 0 to 16 {
      %number = affine.apply affine_map<(r, c) -> (100 * r + c)>(%r, %c)
      %element = arith.index_cast %number : index to i32
      memref.store %element, %host[%r, %c] : !host
    }
  }
  %x = musa.malloc() : !device
  %y = musa.malloc() : !device
  musa.memcpy host_to_device %x, %host : !device, !host
  musa.launch @transpose grid [1] args(%x, %y : !device, !device)
  musa.memcpy device_to_host %host, %y : !host, !device
  return %host : !host
}
