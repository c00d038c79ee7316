// RUN: musa-opt %s --lower-tile --mlir-print-ir-after-all -o %t.whole 2>&1 | FileCheck %s --check-prefix=STEPS
// RUN: musa-opt %s --assign-layouts --distribute-tiles --pipeline-copies --pack-shared --place-barriers | diff - %t.whole
// RUN: FileCheck %s --check-prefix=LEFT < %t.whole

// STEPS:      After assign-layouts
// STEPS:      tile.convert_layout
// STEPS:      After distribute-tiles
// STEPS:      musa.from_tiles = "distributed"
// STEPS:      After pipeline-copies
// STEPS:      musa.from_tiles = "pipelined"
// STEPS:      After pack-shared
// STEPS:      musa.from_tiles = "packed"
// STEPS:      simt.shared "t" offset 0
// STEPS-NOT:  simt.barrier
// STEPS:      After place-barriers
// STEPS-NOT:  musa.from_tiles
// STEPS:      simt.barrier

tile.kernel @transpose(%x: memref<64x64xf32, 1>, %y: memref<64x64xf32, 1>) {
  %t = tile.load %x[0, 0] : memref<64x64xf32, 1> -> tensor<64x64xf32>
  tile.store %t, %y[0, 0] dims [1, 0] : tensor<64x64xf32>, memref<64x64xf32, 1>
  tile.return
}

// A kernel that was written by hand keeps its race.
// LEFT-LABEL: simt.kernel @by_hand(
// LEFT-NEXT:    simt.shared : memref<64xf32, 3>
// LEFT-NOT:     simt.barrier
simt.kernel @by_hand(%x: f32, %other: index) {
  %buffer = simt.shared : memref<64xf32, 3>
  %thread = simt.thread_id x : index
  memref.store %x, %buffer[%thread] : memref<64xf32, 3>
  %y = memref.load %buffer[%other] : memref<64xf32, 3>
  simt.return
}
