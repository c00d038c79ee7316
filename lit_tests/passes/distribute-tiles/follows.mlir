// RUN: musa-opt %s --distribute-tiles | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --distribute-tiles | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}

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
// CHECK-ALL-NEXT: {{^}}  simt.kernel @through_shared(%[[X:[-.$0-9A-Z_a-z]+]]: memref<32x8xf32, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<32x8xf32, 1>) attributes {musa.max_threads = 32 : i64, musa.from_tiles = "distributed"} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[X]] : memref<32x8xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V1]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V0]], %[[V2]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = simt.load %[[V3]] align 4 : !musa.ptr<global> -> vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = simt.shared "t" {musa.scratch} : memref<32x12xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = memref.dim %[[V6]], %[[C1]] : memref<32x12xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V6]][%[[THREAD]], %[[C0]]] : memref<32x12xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.store %[[V5]], %[[V8]] : vector<8xf32>, !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V9]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C7:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C7]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V6]][%[[V10]], %[[V11]]] : memref<32x12xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V7]] : index to vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V4]], %[[V13]] : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V12]][%[[V14]]] : !musa.ptr<shared>, vector<8xindex> -> vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[Y]] : memref<32x8xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V9]], %[[C64]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V11]], %[[V17]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V18]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V16]], %[[V19]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 8, 16, 24, 32, 40, 48, 56]> : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.scatter %[[V15]], %[[V20]][%[[V21]]] {musa.disjoint} : vector<8xf32>, !musa.ptr<global>, vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @through_shared(%x: !x, %y: !x) attributes {musa.threads = 32} {
  %t = tile.load %x[0, 0] : !x -> !by_rows
  %staged = tile.convert_layout %t : !by_rows -> !padded
  %u = tile.convert_layout %staged : !padded -> !by_columns
  tile.store %u, %y[0, 0] : !by_columns, !x
  tile.return
}

// CHECK:         musa.launch @through_shared grid [1] block [32] args(%x, %y :
// CHECK-ALL-NEXT: {{^}}  func.func @main(%[[X:[-.$0-9A-Z_a-z]+]]: memref<32x8xf32, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<32x8xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @through_shared grid [1] block [32] args(%[[X]], %[[Y]] : memref<32x8xf32, 1>, memref<32x8xf32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @main(%x: !x, %y: !x) {
  musa.launch @through_shared grid [1] args(%x, %y : !x, !x)
  return
}

// Four threads hold each element, and only the first of them stores it.
// CHECK-LABEL: simt.kernel @copies(
// CHECK:         %[[COPY:.+]] = arith.andi %thread, %c3
// CHECK:         %[[FIRST:.+]] = arith.cmpi eq, %[[COPY]], %c0
// CHECK:         scf.if %[[FIRST]] {
// CHECK-NEXT:      simt.store {{.*}} : f32
!fourfold = tensor<8xf32, #tile.layout<4 x [0], 8 x [1]>>
// CHECK-ALL-NEXT: {{^}}  simt.kernel @copies(%[[Y:[-.$0-9A-Z_a-z]+]]: memref<8xf32, 1>) attributes {musa.max_threads = 32 : i64, musa.from_tiles = "distributed"} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 1.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V1]], %[[C0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[Y]] : memref<8xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V4]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V3]], %[[V5]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V2]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.store %[[V0]], %[[V6]] {musa.disjoint} : f32, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
tile.kernel @copies(%y: memref<8xf32, 1>) attributes {musa.threads = 32} {
  %ones = arith.constant dense<1.0> : !fourfold
  tile.store %ones, %y[0] : !fourfold, memref<8xf32, 1>
  tile.return
}
