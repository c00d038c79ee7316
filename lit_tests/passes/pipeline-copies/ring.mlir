// RUN: musa-opt %s --pipeline-copies | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --pipeline-copies | FileCheck %s --check-prefix=CHECK-ALL
// RUN: musa-opt %s --pipeline-copies='stages=2 warp-specialize' | FileCheck %s --check-prefix=SPLIT
// SPLIT-ALL RUN: musa-opt %s --pipeline-copies='stages=2 warp-specialize' | FileCheck %s --check-prefix=SPLIT-ALL
// RUN: musa-opt %s --pipeline-copies | musa-run - | FileCheck %s --check-prefix=SUM
// SUM-ALL RUN: musa-opt %s --pipeline-copies | musa-run - | FileCheck %s --check-prefix=SUM-ALL
// RUN: musa-opt %s --pipeline-copies='stages=2 warp-specialize' | musa-run - | FileCheck %s --check-prefix=SUM
// SUM-ALL RUN: musa-opt %s --pipeline-copies='stages=2 warp-specialize' | musa-run - | FileCheck %s --check-prefix=SUM-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}
// SPLIT-ALL:      {{^}}
// SPLIT-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}
// SUM-ALL:      {{^}}
// SUM-ALL-SAME: {{^}}result 0: 64xi32{{$}}
// SUM-ALL-NEXT: {{^}}[1785, 1778, 1771, 1764, 1757, 1750, 1743, 1736, 1729, 1722, 1715, 1708, 1701, 1694, 1687, 1680, 1673, 1666, 1659, 1652, 1645, 1638, 1631, 1624, 1617, 1610, 1603, 1596, 1589, 1582, 1575, 1568, 1561, 1554, 1547, 1540, 1533, 1526, 1519, 1512, 1505, 1498, 1491, 1484, 1477, 1470, 1463, 1456, 1449, 1442, 1435, 1428, 1421, 1414, 1407, 1400, 1393, 1386, 1379, 1372, 1365, 1358, 1351, 1344]{{$}}
// SUM-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// SUM-ALL-SAME: {{^}}[[NO_MORE]]

// Thread t sums column 63 - t of seven rows of the numbers 0, 1, 2, ...
// CHECK-ALL-NEXT: {{^}}  simt.kernel @sum(%[[ROWS:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[SUMS:[-.$0-9A-Z_a-z]+]]: memref<64xi32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[ZERO:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FULL:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[WARPS:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BYTES:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C63:[-.$0-9A-Z_a-z]+]] = arith.constant 63 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STEP:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[END:[-.$0-9A-Z_a-z]+]] = arith.constant 1792 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[COLUMN:[-.$0-9A-Z_a-z]+]] = arith.subi %[[C63]], %[[T]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[PLACE:[-.$0-9A-Z_a-z]+]] = arith.muli %[[COLUMN]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FIRST:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[T]], %[[C32]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[FIRST]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      tme.barrier_init %[[FULL]] warps %[[WARPS]]{{$}}
// CHECK-ALL-NEXT: {{^}}      tme.barrier_init %[[WARPS]] warps %[[WARPS]]{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[C3_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}      tme.barrier_init %[[C3_I32]] warps %[[WARPS]]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = simt.shared "row" align 128 : memref<3x64xi32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C512:[-.$0-9A-Z_a-z]+]] = arith.constant 512 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[FIRST]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      scf.for %[[V1:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C512]] step %[[STEP]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        %[[V2:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V1]], %[[STEP]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V3:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V2]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V4:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]][%[[V3]], %[[C0]]] : memref<3x64xi32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[SOURCE:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[ROWS]], %[[V1]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V5:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V3]], %[[C1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V6:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V5]] : index to i32{{$}}
// CHECK-ALL-NEXT: {{^}}        tme.load_bulk %[[V4]], %[[SOURCE]] bytes %[[BYTES]] barrier %[[V6]]{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[VSUM_:[-.$0-9A-Z_a-z]+]] = scf.for %[[AT:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[END]] step %[[STEP]] iter_args(%[[SO_FAR:[-.$0-9A-Z_a-z]+]] = %[[ZERO]]) -> (i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V7:[-.$0-9A-Z_a-z]+]] = arith.divui %[[AT]], %[[STEP]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V8:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V7]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[START:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]][%[[V8]], %[[C0]]] : memref<3x64xi32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}      simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V9:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V8]], %[[C1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V10:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V9]] : index to i32{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V11:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[V10]]{{$}}
// CHECK-ALL-NEXT: {{^}}      tme.barrier_wait %[[V10]] phase %[[V11]]{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V12:[-.$0-9A-Z_a-z]+]] = arith.addi %[[AT]], %[[C512]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V13:[-.$0-9A-Z_a-z]+]] = arith.cmpi slt, %[[V12]], %[[END]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V14:[-.$0-9A-Z_a-z]+]] = arith.andi %[[FIRST]], %[[V13]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V15:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V12]], %[[STEP]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V16:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V15]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V17:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]][%[[V16]], %[[C0]]] : memref<3x64xi32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[SOURCE_1:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[ROWS]], %[[V12]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V18:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V16]], %[[C1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V19:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V18]] : index to i32{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.if %[[V14]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        tme.load_bulk %[[V17]], %[[SOURCE_1]] bytes %[[BYTES]] barrier %[[V19]]{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[OWN:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[START]], %[[PLACE]] : !musa.ptr<shared>, index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[X:[-.$0-9A-Z_a-z]+]] = simt.load %[[OWN]] : !musa.ptr<shared> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[NEXT:[-.$0-9A-Z_a-z]+]] = arith.addi %[[SO_FAR]], %[[X]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[NEXT]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[VSUM_]], %[[SUMS]][%[[T]]] : memref<64xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// SPLIT-ALL-NEXT: {{^}}  simt.kernel @sum(%[[ROWS:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[SUMS:[-.$0-9A-Z_a-z]+]]: memref<64xi32, 1>) {{[{]$}}
// SPLIT-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = simt.shared "row" align 128 : memref<2x64xi32, 3>{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.cmpi uge, %[[T]], %[[C64]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C1_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C2_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C3_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C4_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C5_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 5 : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}    scf.if %[[V1]] {{[{]$}}
// SPLIT-ALL-NEXT: {{^}}      tme.barrier_init %[[C1_I32]] warps %[[C2_I32]]{{$}}
// SPLIT-ALL-NEXT: {{^}}      tme.barrier_init %[[C2_I32]] warps %[[C1_I32]]{{$}}
// SPLIT-ALL-NEXT: {{^}}      tme.barrier_init %[[C3_I32]] warps %[[C1_I32]]{{$}}
// SPLIT-ALL-NEXT: {{^}}      tme.barrier_init %[[C4_I32]] warps %[[C2_I32]]{{$}}
// SPLIT-ALL-NEXT: {{^}}      tme.barrier_init %[[C5_I32]] warps %[[C2_I32]]{{$}}
// SPLIT-ALL-NEXT: {{^}}    }{{$}}
// SPLIT-ALL-NEXT: {{^}}    simt.barrier{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[BYTES:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[STEP:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[END:[-.$0-9A-Z_a-z]+]] = arith.constant 1792 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    scf.if %[[V1]] {{[{]$}}
// SPLIT-ALL-NEXT: {{^}}      scf.for %[[V2:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[END]] step %[[STEP]] {{[{]$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V3:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V2]], %[[STEP]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V4:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V3]], %[[C2]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V5:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V3]], %[[C2]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V6:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V5]], %[[C4]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V7:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V6]] : index to i32{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V8:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V4]], %[[C1]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V9:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V8]], %[[C1]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V10:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V9]] : index to i32{{$}}
// SPLIT-ALL-NEXT: {{^}}        tme.barrier_wait %[[V7]] phase %[[V10]]{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V11:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]][%[[V5]], %[[C0]]] : memref<2x64xi32, 3> -> !musa.ptr<shared>{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[SOURCE:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[ROWS]], %[[V2]] : !musa.ptr<global>, index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V12:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V5]], %[[C2]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V13:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V12]] : index to i32{{$}}
// SPLIT-ALL-NEXT: {{^}}        tme.load_bulk %[[V11]], %[[SOURCE]] bytes %[[BYTES]] barrier %[[V13]]{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V14:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[V13]]{{$}}
// SPLIT-ALL-NEXT: {{^}}      }{{$}}
// SPLIT-ALL-NEXT: {{^}}    }{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[T]], %[[C64]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    scf.if %[[V15]] {{[{]$}}
// SPLIT-ALL-NEXT: {{^}}      %[[ZERO:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}      %[[C63:[-.$0-9A-Z_a-z]+]] = arith.constant 63 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}      %[[COLUMN:[-.$0-9A-Z_a-z]+]] = arith.subi %[[C63]], %[[T]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}      %[[PLACE:[-.$0-9A-Z_a-z]+]] = arith.muli %[[COLUMN]], %[[C4]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}      %[[VSUM_:[-.$0-9A-Z_a-z]+]] = scf.for %[[AT:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[END]] step %[[STEP]] iter_args(%[[SO_FAR:[-.$0-9A-Z_a-z]+]] = %[[ZERO]]) -> (i32) {{[{]$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V16:[-.$0-9A-Z_a-z]+]] = arith.divui %[[AT]], %[[STEP]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V17:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V16]], %[[C2]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V18:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V16]], %[[C2]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[START:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]][%[[V18]], %[[C0]]] : memref<2x64xi32, 3> -> !musa.ptr<shared>{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V19:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[C1_I32]]{{$}}
// SPLIT-ALL-NEXT: {{^}}        tme.barrier_wait %[[C1_I32]] phase %[[V19]]{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V20:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V18]], %[[C2]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V21:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V20]] : index to i32{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V22:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V17]], %[[C1]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V23:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V22]] : index to i32{{$}}
// SPLIT-ALL-NEXT: {{^}}        tme.barrier_wait %[[V21]] phase %[[V23]]{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[OWN:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[START]], %[[PLACE]] : !musa.ptr<shared>, index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[X:[-.$0-9A-Z_a-z]+]] = simt.load %[[OWN]] : !musa.ptr<shared> -> i32{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[NEXT:[-.$0-9A-Z_a-z]+]] = arith.addi %[[SO_FAR]], %[[X]] : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V24:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V18]], %[[C4]] : index{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V25:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V24]] : index to i32{{$}}
// SPLIT-ALL-NEXT: {{^}}        %[[V26:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[V25]]{{$}}
// SPLIT-ALL-NEXT: {{^}}        scf.yield %[[NEXT]] : i32{{$}}
// SPLIT-ALL-NEXT: {{^}}      }{{$}}
// SPLIT-ALL-NEXT: {{^}}      memref.store %[[VSUM_]], %[[SUMS]][%[[T]]] : memref<64xi32, 1>{{$}}
// SPLIT-ALL-NEXT: {{^}}    }{musa.team_barrier = 1 : i64}{{$}}
// SPLIT-ALL-NEXT: {{^}}    simt.return{{$}}
// SPLIT-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @sum(%rows: !musa.ptr<global>, %sums: memref<64xi32, 1>) {
  %zero = arith.constant 0 : i32
  %full = arith.constant 1 : i32
  %warps = arith.constant 2 : i32
  %bytes = arith.constant 256 : i32
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c63 = arith.constant 63 : index
  %step = arith.constant 256 : index
  %end = arith.constant 1792 : index
  %t = simt.thread_id x : index
  %column = arith.subi %c63, %t : index
  %place = arith.muli %column, %c4 : index
  %first = arith.cmpi ult, %t, %c32 : index
  %row = simt.shared "row" align 128 : memref<64xi32, 3>
  scf.if %first {
    tme.barrier_init %full warps %warps
  }
  %sum = scf.for %at = %c0 to %end step %step iter_args(%so_far = %zero) -> i32 {
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    simt.barrier
    scf.if %first {
      %source = musa.ptr_add %rows, %at : !musa.ptr<global>, index
      tme.load_bulk %start, %source bytes %bytes barrier %full
    }
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
    %own = musa.ptr_add %start, %place : !musa.ptr<shared>, index
    %x = simt.load %own : !musa.ptr<shared> -> i32
    %next = arith.addi %so_far, %x : i32
    scf.yield %next : i32
  }
  memref.store %sum, %sums[%t] : memref<64xi32, 1>
  simt.return
}

// CHECK-ALL-NEXT: {{^}}  func.func @main() -> memref<64xi32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[COUNT:[-.$0-9A-Z_a-z]+]] = arith.constant 448 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[NUMBERS:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<448xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[COUNT]] step %[[C1]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[NUMBER:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[I]] : index to i32{{$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[NUMBER]], %[[NUMBERS]][%[[I]]] : memref<448xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ROWS:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<448xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SUMS:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[ROWS]], %[[NUMBERS]] : memref<448xi32, 1>, memref<448xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[ROWS]] : memref<448xi32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @sum grid [1] block [64] args(%[[P]], %[[SUMS]] : !musa.ptr<global>, memref<64xi32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RESULT:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<64xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[RESULT]], %[[SUMS]] : memref<64xi32>, memref<64xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[RESULT]] : memref<64xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
// SPLIT-ALL-NEXT: {{^}}  func.func @main() -> memref<64xi32> {{[{]$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[COUNT:[-.$0-9A-Z_a-z]+]] = arith.constant 448 : index{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[NUMBERS:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<448xi32>{{$}}
// SPLIT-ALL-NEXT: {{^}}    scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[COUNT]] step %[[C1]] {{[{]$}}
// SPLIT-ALL-NEXT: {{^}}      %[[NUMBER:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[I]] : index to i32{{$}}
// SPLIT-ALL-NEXT: {{^}}      memref.store %[[NUMBER]], %[[NUMBERS]][%[[I]]] : memref<448xi32>{{$}}
// SPLIT-ALL-NEXT: {{^}}    }{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[ROWS:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<448xi32, 1>{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[SUMS:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xi32, 1>{{$}}
// SPLIT-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[ROWS]], %[[NUMBERS]] : memref<448xi32, 1>, memref<448xi32>{{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[P:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[ROWS]] : memref<448xi32, 1> -> !musa.ptr<global>{{$}}
// SPLIT-ALL-NEXT: {{^}}    musa.launch @sum grid [1] block [96] args(%[[P]], %[[SUMS]] : !musa.ptr<global>, memref<64xi32, 1>){{$}}
// SPLIT-ALL-NEXT: {{^}}    %[[RESULT:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<64xi32>{{$}}
// SPLIT-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[RESULT]], %[[SUMS]] : memref<64xi32>, memref<64xi32, 1>{{$}}
// SPLIT-ALL-NEXT: {{^}}    func.return %[[RESULT]] : memref<64xi32>{{$}}
// SPLIT-ALL-NEXT: {{^}}  }{{$}}
// SPLIT-ALL-NEXT: {{^}}}{{$}}
// SPLIT-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// SPLIT-ALL-SAME: {{^}}[[NO_MORE]]
func.func @main() -> memref<64xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 448 : index
  %numbers = memref.alloc() : memref<448xi32>
  scf.for %i = %c0 to %count step %c1 {
    %number = arith.index_cast %i : index to i32
    memref.store %number, %numbers[%i] : memref<448xi32>
  }
  %rows = musa.malloc() : memref<448xi32, 1>
  %sums = musa.malloc() : memref<64xi32, 1>
  musa.memcpy host_to_device %rows, %numbers : memref<448xi32, 1>, memref<448xi32>
  %p = musa.pointer_of %rows : memref<448xi32, 1> -> !musa.ptr<global>
  musa.launch @sum grid [1] block [64] args(%p, %sums : !musa.ptr<global>, memref<64xi32, 1>)
  %result = memref.alloc() : memref<64xi32>
  musa.memcpy device_to_host %result, %sums : memref<64xi32>, memref<64xi32, 1>
  return %result : memref<64xi32>
}

// 7 * 63 + 64 * 21, and then 7 less each.
// SUM: [1785, 1778, 1771,

// CHECK:      tme.barrier_init %{{.*}} warps %warps
// CHECK:      tme.barrier_init %c3_i32 warps %warps
// CHECK:      %[[RING:.+]] = simt.shared "row" align 128 : memref<3x64xi32
// CHECK:      simt.barrier
// CHECK-NEXT: scf.if %first {
// CHECK-NEXT:   scf.for %[[EARLY:.+]] = %c0 to %c512 step %step {
// CHECK:          musa.ptr_add %rows, %[[EARLY]]
// CHECK:      scf.for %at = %c0 to %end step %step
// CHECK-NEXT:   %[[TURN:.+]] = arith.divui %at, %step
// CHECK-NEXT:   %[[SLOT:.+]] = arith.remui %[[TURN]], %c3
// CHECK-NEXT:   %start = musa.pointer_of %[[RING]][%[[SLOT]], %c0]
// CHECK:        %[[PHASE:.+]] = tme.barrier_arrive %[[FULL:.+]]
// CHECK-NEXT:   tme.barrier_wait %[[FULL]] phase %[[PHASE]]
// CHECK-NEXT:   %[[AHEAD:.+]] = arith.addi %at, %c512
// CHECK-NEXT:   %[[MORE:.+]] = arith.cmpi slt, %[[AHEAD]], %end
// CHECK-NEXT:   %[[ISSUES:.+]] = arith.andi %first, %[[MORE]]
// CHECK:        %[[FREE:.+]] = musa.pointer_of %[[RING]]
// CHECK-NEXT:   %[[SOURCE:.+]] = musa.ptr_add %rows, %[[AHEAD]]
// CHECK:        scf.if %[[ISSUES]] {
// CHECK-NEXT:     tme.load_bulk %[[FREE]], %[[SOURCE]] bytes %bytes
// CHECK:        musa.ptr_add %start, %place

// SPLIT:      simt.shared "row" align 128 : memref<2x64xi32
// SPLIT:      %[[PRODUCER:.+]] = arith.cmpi uge, %[[T:.+]], %c64
// SPLIT:      simt.barrier
// SPLIT:      scf.if %[[PRODUCER]] {
// SPLIT-NEXT:   scf.for
// SPLIT:          tme.barrier_wait
// SPLIT:          tme.load_bulk {{.*}} barrier %[[FULL:.+]]
// SPLIT-NEXT:     tme.barrier_arrive %[[FULL]]
// SPLIT:      %[[CONSUMER:.+]] = arith.cmpi ult, %[[T]], %c64
// SPLIT-NEXT: scf.if %[[CONSUMER]] {
// SPLIT-NOT:    simt.barrier
// SPLIT-NOT:    tme.load_bulk
// SPLIT:      {musa.team_barrier = 1 : i64}
// SPLIT:      musa.launch @sum grid [1] block [96]
