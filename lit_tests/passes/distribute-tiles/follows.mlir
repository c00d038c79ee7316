// RUN: musa-opt %s --distribute-tiles | FileCheck %s

!x = memref<32x8xf32, 1>
!by_rows = tensor<32x8xf32, #tile.layout<32 x [1, 0]>>
!by_columns = tensor<32x8xf32, #tile.layout<8 x [0, 1], 4 x [8, 0]>>
!padded = tensor<32x8xf32, #tile.shared<[32 x 12], [8 x 1]>>

// The buffer keeps its rows, and has no offset. Nothing orders its two accesses yet.
// CHECK-LABEL: simt.kernel @through_shared(
// CHECK-SAME:    attributes {musa.max_threads = 32 : i64, musa.from_tiles = "distributed"}
// CHECK:         %[[ROW:.+]] = simt.load {{.*}} : !musa.ptr<global> -> vector<8xf32>
// CHECK-NEXT:    %[[BUFFER:.+]] = simt.shared "t" {musa.scratch} : memref<32x12xf32, 3>
// CHECK:         %[[PITCH:.+]] = memref.dim %[[BUFFER]], %c1
// CHECK:         %[[OWN:.+]] = musa.pointer_of %[[BUFFER]][%thread, %c0]
// CHECK:         simt.store %[[ROW]], %[[OWN]] : vector<8xf32>
// CHECK-NOT:     simt.barrier
// CHECK:         vector.broadcast %[[PITCH]] : index to vector<8xindex>
// CHECK:         %[[COLUMN:.+]] = simt.gather {{.*}} : !musa.ptr<shared>
// CHECK:         simt.scatter %[[COLUMN]], {{.*}} {musa.disjoint}
tile.kernel @through_shared(%x: !x, %y: !x) attributes {musa.threads = 32} {
  %t = tile.load %x[0, 0] : !x -> !by_rows
  %staged = tile.convert_layout %t : !by_rows -> !padded
  %u = tile.convert_layout %staged : !padded -> !by_columns
  tile.store %u, %y[0, 0] : !by_columns, !x
  tile.return
}

// CHECK:         musa.launch @through_shared grid [1] block [32] args(%x, %y :
func.func @main(%x: !x, %y: !x) {
  musa.launch @through_shared grid [1] args(%x, %y : !x, !x)
  return
}

// Four threads hold each element, and only the first of them stores it.
// CHECK-LABEL: simt.kernel @copies(
// CHECK:         %[[COPY:.+]] = arith.andi %thread, %c3
// CHECK-NEXT:    %[[FIRST:.+]] = arith.cmpi eq, %[[COPY]], %c0
// CHECK:         scf.if %[[FIRST]] {
// CHECK-NEXT:      simt.store {{.*}} : f32
!fourfold = tensor<8xf32, #tile.layout<4 x [0], 8 x [1]>>
tile.kernel @copies(%y: memref<8xf32, 1>) attributes {musa.threads = 32} {
  %ones = arith.constant dense<1.0> : !fourfold
  tile.store %ones, %y[0] : !fourfold, memref<8xf32, 1>
  tile.return
}
