// RUN: musa-opt %s --distribute-tiles | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --distribute-tiles | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}

// One call is never torn apart, so this kernel needs no lock.
// CHECK-LABEL: simt.kernel @scalars(
// CHECK-NOT:     simt.atomic
// CHECK:         scf.if
// CHECK-NEXT:      simt.printf "%f\0A", %x : f32
// CHECK-ALL-NEXT: {{^}}  simt.kernel @scalars(%[[X:[-.$0-9A-Z_a-z]+]]: f32) attributes {musa.max_threads = 32 : i64, musa.from_tiles = "distributed"} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[THREAD]], %[[C0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V0]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[N:[-.$0-9A-Z_a-z]+]] = simt.printf "%f\0A", %[[X]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  musa.symbol @tile_print_lock : memref<4xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}  musa.symbol @tile_print_lock2 : memref<1xi32, 1>{{$}}
tile.kernel @scalars(%x: f32) attributes {musa.threads = 32} {
  %n = simt.printf "%f\n", %x : f32
  tile.return
}

// The lock takes a name of its own if the program has the usual one.
musa.symbol @tile_print_lock : memref<4xf32, 1>

// CHECK:       musa.symbol @tile_print_lock2 : memref<1xi32, 1>
// CHECK-LABEL: simt.kernel @rows(
// CHECK:         simt.shared "printed" {musa.scratch} : memref<1x64xindex, 3>
// CHECK:         scf.while
// CHECK:           simt.atomic exch %{{.+}}, %c1_i32
// CHECK:         simt.printf "100%%, block (%lld, %lld, %lld): 32x2xindex\0A"
// CHECK:         scf.for
// CHECK:           simt.printf "%2lld: [%lld, %lld]\0A"
// CHECK:         simt.atomic exch %{{.+}}, %c0_i32
!rows = tensor<32x2xindex, #tile.layout<32 x [1, 0]>>
// CHECK-ALL-NEXT: {{^}}  simt.kernel @rows() attributes {musa.max_threads = 32 : i64, musa.from_tiles = "distributed"} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = simt.shared "printed" {musa.scratch} : memref<1x64xindex, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]][%[[C0]], %[[V1]]] : memref<1x64xindex, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]][%[[C0]], %[[C0]]] : memref<1x64xindex, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[THREAD]], %[[C0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V4]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      scf.while () : () -> () {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        %[[V5:[-.$0-9A-Z_a-z]+]] = musa.symbol_address @tile_print_lock2 : !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V6:[-.$0-9A-Z_a-z]+]] = simt.atomic exch %[[V5]], %[[C1_I32]] : !musa.ptr<global>, i32{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V7:[-.$0-9A-Z_a-z]+]] = arith.cmpi ne, %[[V6]], %[[C0_I32]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}        scf.condition(%[[V7]]){{$}}
// CHECK-ALL-NEXT: {{^}}      } do {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        scf.yield{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = simt.block_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = simt.block_id y : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = simt.block_id z : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V4]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V11:[-.$0-9A-Z_a-z]+]] = simt.printf "100%%, block (%lld, %lld, %lld): 32x2xindex\0A", %[[V8]], %[[V9]], %[[V10]] : index, index, index{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[THREAD]] : index to vector<2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.store %[[V12]], %[[V2]] : vector<2xindex>, !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V4]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      scf.for %[[V13:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C64]] step %[[C2]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        %[[V14:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V13]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V15:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V3]], %[[V14]] : !musa.ptr<shared>, index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V16:[-.$0-9A-Z_a-z]+]] = simt.load %[[V15]] : !musa.ptr<shared> -> vector<2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V17:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V16]][0] : index from vector<2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V18:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V16]][1] : index from vector<2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V19:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V13]], %[[C2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[V20:[-.$0-9A-Z_a-z]+]] = simt.printf "%2lld: [%lld, %lld]\0A", %[[V19]], %[[V17]], %[[V18]] : index, index, index{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V4]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V21:[-.$0-9A-Z_a-z]+]] = musa.symbol_address @tile_print_lock2 : !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V22:[-.$0-9A-Z_a-z]+]] = simt.atomic exch %[[V21]], %[[C0_I32]] : !musa.ptr<global>, i32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
tile.kernel @rows() attributes {musa.threads = 32} {
  %t = tile.iota axis 0 : !rows
  tile.print "100%", %t : !rows
  tile.return
}
