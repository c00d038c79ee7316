// RUN: musa-opt %s --lower-tile | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --lower-tile | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}

// The grid shows that the tiles lie inside, so each thread moves one run of eight. Only x is
// known to be aligned.
// CHECK-LABEL: simt.kernel @scale(
// CHECK:         %[[X:.+]] = simt.load %{{[0-9]+}} : !musa.ptr<global> -> vector<8xf32>
// CHECK-NEXT:    %[[Y:.+]] = arith.mulf %[[X]], %[[X]] : vector<8xf32>
// CHECK-NOT:     simt.barrier
// CHECK:         simt.store %[[Y]], %{{.*}} align 4
// CHECK-ALL-NEXT: {{^}}  simt.kernel @scale(%[[X:[-.$0-9A-Z_a-z]+]]: memref<2048xf32, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<2048xf32, 1>) attributes {musa.max_threads = 128 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1024:[-.$0-9A-Z_a-z]+]] = arith.constant 1024 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BLOCK:[-.$0-9A-Z_a-z]+]] = simt.block_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[AT:[-.$0-9A-Z_a-z]+]] = arith.muli %[[BLOCK]], %[[C1024]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[X]] : memref<2048xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.muli %[[AT]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V0]], %[[V1]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V2]], %[[V4]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = simt.load %[[V5]] : !musa.ptr<global> -> vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.mulf %[[V6]], %[[V6]] : vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[Y]] : memref<2048xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V8]], %[[V1]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V9]], %[[V4]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.store %[[V7]], %[[V10]] align 4 : vector<8xf32>, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @scale(%x: memref<2048xf32, 1>, %y: memref<2048xf32, 1>) {
  %c1024 = arith.constant 1024 : index
  %block = tile.block_id x
  %at = arith.muli %block, %c1024 : index
  %t = tile.load %x[%at] : memref<2048xf32, 1> -> tensor<1024xf32>
  %u = arith.mulf %t, %t : tensor<1024xf32>
  tile.store %u, %y[%at] : tensor<1024xf32>, memref<2048xf32, 1>
  tile.return
}

// CHECK:         musa.launch @scale grid [2] block [128] args(%x, %y :
// CHECK-ALL-NEXT: {{^}}  func.func @main(%[[Y:[-.$0-9A-Z_a-z]+]]: memref<2048xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[X:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<2048xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @scale grid [2] block [128] args(%[[X]], %[[Y]] : memref<2048xf32, 1>, memref<2048xf32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @main(%y: memref<2048xf32, 1>) {
  %x = musa.malloc() : memref<2048xf32, 1>
  musa.launch @scale grid [2] args(%x, %y : memref<2048xf32, 1>, memref<2048xf32, 1>)
  return
}

// A row lies in two warps: five shuffles, then shared memory.
// CHECK-LABEL: simt.kernel @row_sums(
// CHECK:         %[[OTHER:.+]] = simt.shuffle xor %{{.*}}, %[[OWN:[0-9]+]], %c1_i32 : f32
// CHECK-NEXT:    arith.addf %[[OWN]], %[[OTHER]]
// CHECK:         %[[LAST:.+]] = simt.shuffle xor %{{.*}}, %c16_i32 : f32
// CHECK-NEXT:    %[[PART:.+]] = arith.addf %{{.*}}, %[[LAST]]
// CHECK-NEXT:    simt.shared "partials" offset 0 : memref<1x4xf32
// CHECK:         simt.store %[[PART]], %{{.*}} : f32, !musa.ptr<shared>
// CHECK:         simt.barrier
// CHECK-NEXT:    simt.load %{{.*}} : !musa.ptr<shared> -> vector<2xf32>
// CHECK-NOT:     simt.barrier
// CHECK:         simt.return
// CHECK-ALL-NEXT: {{^}}  simt.kernel @row_sums(%[[X:[-.$0-9A-Z_a-z]+]]: memref<2x512xf32, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<2xf32, 1>) attributes {musa.max_threads = 128 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[X]] : memref<2x512xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V1]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V0]], %[[V2]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = simt.load %[[V3]] align 4 : !musa.ptr<global> -> vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V4]] : vector<8xf32> to vector<2x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V5]][0] : vector<4xf32> from vector<2x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V5]][1] : vector<4xf32> from vector<2x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V6]], %[[V7]] : vector<4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V8]] : vector<4xf32> to vector<2x2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V9]][0] : vector<2xf32> from vector<2x2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V9]][1] : vector<2xf32> from vector<2x2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V10]], %[[V11]] : vector<2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V12]][0] : f32 from vector<2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V12]][1] : f32 from vector<2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V13]], %[[V14]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = arith.constant -1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = simt.shuffle xor %[[V16]], %[[V15]], %[[C1_I32]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V15]], %[[V17]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C2_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = simt.shuffle xor %[[V16]], %[[V18]], %[[C2_I32]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V18]], %[[V19]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = simt.shuffle xor %[[V16]], %[[V20]], %[[C4_I32]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V22:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V20]], %[[V21]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V23:[-.$0-9A-Z_a-z]+]] = simt.shuffle xor %[[V16]], %[[V22]], %[[C8_I32]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V24:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V22]], %[[V23]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C16_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V25:[-.$0-9A-Z_a-z]+]] = simt.shuffle xor %[[V16]], %[[V24]], %[[C16_I32]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V26:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V24]], %[[V25]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V27:[-.$0-9A-Z_a-z]+]] = simt.shared "partials" offset 0 : memref<1x4xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C5:[-.$0-9A-Z_a-z]+]] = arith.constant 5 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V28:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C5]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V29:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V27]][%[[C0]], %[[V28]]] : memref<1x4xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C6:[-.$0-9A-Z_a-z]+]] = arith.constant 6 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V30:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C6]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V31:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V30]], %[[C2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V32:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V27]][%[[C0]], %[[V31]]] : memref<1x4xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C31:[-.$0-9A-Z_a-z]+]] = arith.constant 31 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V33:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C31]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V34:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V33]], %[[C0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V34]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.store %[[V26]], %[[V29]] : f32, !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V35:[-.$0-9A-Z_a-z]+]] = simt.load %[[V32]] : !musa.ptr<shared> -> vector<2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V36:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V35]][0] : f32 from vector<2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V37:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V35]][1] : f32 from vector<2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V38:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V36]], %[[V37]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C63:[-.$0-9A-Z_a-z]+]] = arith.constant 63 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V39:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C63]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V40:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V39]], %[[C0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V41:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[Y]] : memref<2xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V42:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V30]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V43:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V41]], %[[V42]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V40]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.store %[[V38]], %[[V43]] : f32, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @row_sums(%x: memref<2x512xf32, 1>, %y: memref<2xf32, 1>) {
  %t = tile.load %x[0, 0] : memref<2x512xf32, 1> -> tensor<2x512xf32>
  %sums = tile.reduce (%a, %b = %t) axis 1 : tensor<2x512xf32> -> tensor<2xf32> {
    %sum = arith.addf %a, %b : f32
    tile.yield %sum : f32
  }
  tile.store %sums, %y[0] : tensor<2xf32>, memref<2xf32, 1>
  tile.return
}

// Both sides of a transposition touch global memory along its rows.
// CHECK-LABEL: simt.kernel @transpose(
// CHECK:         %[[ROWS:.+]] = simt.gather %{{.*}} : !musa.ptr<global>
// CHECK:         simt.store %[[ROWS]], %{{.*}} : vector<32xf32>, !musa.ptr<shared>
// CHECK-NEXT:    simt.barrier
// CHECK-NEXT:    %[[COLUMNS:.+]] = simt.gather %{{.*}} : !musa.ptr<shared>
// CHECK:         simt.scatter %[[COLUMNS]], %{{.*}} : vector<32xf32>, !musa.ptr<global>
// CHECK-ALL-NEXT: {{^}}  simt.kernel @transpose(%[[X:[-.$0-9A-Z_a-z]+]]: memref<64x128xf32, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<128x64xf32, 1>) attributes {musa.max_threads = 256 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[X]] : memref<64x128xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V1]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V0]], %[[V2]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 2048, 2049, 2050, 2051, 2052, 2053, 2054, 2055, 4096, 4097, 4098, 4099, 4100, 4101, 4102, 4103, 6144, 6145, 6146, 6147, 6148, 6149, 6150, 6151]> : vector<32xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V3]][%[[V4]]] : !musa.ptr<global>, vector<32xindex> -> vector<32xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = simt.shared "t" offset 0 : memref<256x36xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V6]][%[[THREAD]], %[[C0]]] : memref<256x36xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C128:[-.$0-9A-Z_a-z]+]] = arith.constant 128 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V8]], %[[C128]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C6:[-.$0-9A-Z_a-z]+]] = arith.constant 6 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C6]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V9]], %[[V10]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V12]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V13]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C7:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V15]], %[[C7]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V14]], %[[V16]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V6]][%[[V11]], %[[V17]]] : memref<256x36xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 144, 288, 432, 576, 720, 864, 1008, 1152, 1296, 1440, 1584, 1728, 1872, 2016, 2160, 2304, 2448, 2592, 2736, 2880, 3024, 3168, 3312, 3456, 3600, 3744, 3888, 4032, 4176, 4320, 4464]> : vector<32xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.store %[[V5]], %[[V7]] : vector<32xf32>, !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V18]][%[[V19]]] : !musa.ptr<shared>, vector<32xindex> -> vector<32xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[Y]] : memref<128x64xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V22:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V21]], %[[V2]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V23:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 2048, 4096, 6144, 1, 2049, 4097, 6145, 2, 2050, 4098, 6146, 3, 2051, 4099, 6147, 4, 2052, 4100, 6148, 5, 2053, 4101, 6149, 6, 2054, 4102, 6150, 7, 2055, 4103, 6151]> : vector<32xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.scatter %[[V20]], %[[V22]][%[[V23]]] : vector<32xf32>, !musa.ptr<global>, vector<32xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @transpose(%x: memref<64x128xf32, 1>, %y: memref<128x64xf32, 1>) {
  %t = tile.load %x[0, 0] : memref<64x128xf32, 1> -> tensor<64x128xf32>
  tile.store %t, %y[0, 0] dims [1, 0] : tensor<64x128xf32>, memref<128x64xf32, 1>
  tile.return
}

// Each iteration writes other elements, so none waits for the one before.
// CHECK-LABEL: simt.kernel @fill(
// CHECK-NOT:     simt.barrier
// CHECK:         simt.return
// CHECK-ALL-NEXT: {{^}}  simt.kernel @fill(%[[Y:[-.$0-9A-Z_a-z]+]]: memref<?xf32, 1>, %[[N:[-.$0-9A-Z_a-z]+]]: index) attributes {musa.max_threads = 32 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C256:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 1.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[Y]] : memref<?xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V1]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V0]] : f32 to vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[N]] step %[[C256]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = memref.dim %[[Y]], %[[C0]] : memref<?xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V7:[-.$0-9A-Z_a-z]+]] = arith.addi %[[I]], %[[V1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V8:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V7]] : index to vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V9:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V2]], %[[V8]] : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V10:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V6]] : index to vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V11:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[V9]], %[[V10]] : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V12:[-.$0-9A-Z_a-z]+]] = arith.muli %[[I]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V13:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V3]], %[[V12]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V14:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V13]], %[[V4]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}      simt.scatter %[[V5]], %[[V14]][%[[V2]]] mask(%[[V11]] : vector<8xi1>) : vector<8xf32>, !musa.ptr<global>, vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @fill(%y: memref<?xf32, 1>, %n: index) {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %ones = arith.constant dense<1.0> : tensor<256xf32>
  scf.for %i = %c0 to %n step %c256 {
    tile.store %ones, %y[%i] : tensor<256xf32>, memref<?xf32, 1>
  }
  tile.return
}

// TME counts dimensions from the channels outwards.
// CHECK-LABEL: simt.kernel @im2col(
// CHECK:         tme.load_im2col %{{.*}}, %desc box [16, 64] at [16, 2, 4, 1] tap [2, 1] output [7, 8] params %im2col
// CHECK-LABEL: func.func @convolve
// CHECK:         musa.encode_im2col padding [0, 1] stride [1, 2] dilation [4, 3]
// CHECK-ALL-NEXT: {{^}}  simt.kernel @im2col(%[[X:[-.$0-9A-Z_a-z]+]]: memref<4x20x20x32xf16, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>, %[[DESC:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc, %[[IM2COL:[-.$0-9A-Z_a-z]+]]: !musa.im2col_params) attributes {musa.max_threads = 128 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    tme.barrier_record 1{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = simt.shared "a" align 4096 offset 0 : memref<64x16xf16, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]] : memref<64x16xf16, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C16_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C2048_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 2048 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 1.000000e+00 : f16{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = simt.shared "b" align 2048 offset 2048 : memref<16x64xf16, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V3]] : memref<16x64xf16, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V5]] : index to vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V6]], %[[V7]] : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.constant dense<3> : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[V8]], %[[V9]] : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.constant dense<112> : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V10]], %[[V11]] : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.xori %[[V8]], %[[V12]] : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V2]] : f16 to vector<8xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.scatter %[[V14]], %[[V4]][%[[V13]]] : vector<8xf16>, !musa.ptr<shared>, vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = tce.accumulator : !tce.acc<sqmma, 64x64x16, f32>{{$}}
// CHECK-ALL-NEXT: {{^}}    tce.fill %[[V16]], %[[V15]] : !tce.acc<sqmma, 64x64x16, f32>, f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[THREAD]], %[[C32]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V17]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[C4_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[C1_I32_1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}      tme.barrier_init %[[C1_I32_1]] warps %[[C4_I32]]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V17]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      tme.load_im2col %[[V1]], %[[DESC]] box [16, 64] at [16, 2, 4, 1] tap [2, 1] output [7, 8] params %[[IM2COL]] barrier %[[C1_I32]] bytes %[[C2048_I32]] swizzle [16, 256, 256] : !musa.tensor_desc{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[C1_I32]]{{$}}
// CHECK-ALL-NEXT: {{^}}    tme.barrier_wait %[[C1_I32]] phase %[[V18]]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C32_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = tce.sqmma.desc %[[V1]] stride %[[C32_I32]] granularity %[[C16_I32]] : !tce.desc<sqmma, a, f16>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C128_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 128 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = tce.sqmma.desc %[[V4]] stride %[[C128_I32]] granularity %[[C32_I32]] : !tce.desc<sqmma, b, f16>{{$}}
// CHECK-ALL-NEXT: {{^}}    tce.sqmma.mma %[[V16]], %[[V19]], %[[V20]] order row, row : !tce.acc<sqmma, 64x64x16, f32>, !tce.desc<sqmma, a, f16>, !tce.desc<sqmma, b, f16>{{$}}
// CHECK-ALL-NEXT: {{^}}    tce.wait{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = tce.read %[[V16]] : !tce.acc<sqmma, 64x64x16, f32> -> vector<32xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V22:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[Y]] : memref<64x64xf32, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C7:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V23:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C7]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V24:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V25:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V24]], %[[C64]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V26:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V23]], %[[V25]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V27:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V26]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V28:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V22]], %[[V27]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V29:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 8, 16, 24, 32, 40, 48, 56, 1024, 1032, 1040, 1048, 1056, 1064, 1072, 1080, 2048, 2056, 2064, 2072, 2080, 2088, 2096, 2104, 3072, 3080, 3088, 3096, 3104, 3112, 3120, 3128]> : vector<32xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.scatter %[[V21]], %[[V28]][%[[V29]]] : vector<32xf32>, !musa.ptr<global>, vector<32xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @im2col(%x: memref<4x20x20x32xf16, 1>, %y: memref<64x64xf32, 1>) {
  %a = tile.im2col %x[86, 16] tap [1, 2] output [8, 7] strides [2, 1] dilations [3, 4]
      padding [1, 0] : memref<4x20x20x32xf16, 1> -> tensor<64x16xf16>
  %b = arith.constant dense<1.0> : tensor<16x64xf16>
  %c = arith.constant dense<0.0> : tensor<64x64xf32>
  %d = tile.dot %a, %b, %c : tensor<64x16xf16>, tensor<16x64xf16> -> tensor<64x64xf32>
  tile.store %d, %y[0, 0] : tensor<64x64xf32>, memref<64x64xf32, 1>
  tile.return
}

// CHECK-ALL-NEXT: {{^}}  func.func @convolve(%[[X:[-.$0-9A-Z_a-z]+]]: memref<4x20x20x32xf16, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[X]] : memref<4x20x20x32xf16, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.ptr_to_int %[[V0]] : !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C16_I64:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V1]], %[[C16_I64]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0_I64:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V2]], %[[C0_I64]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]], %[[V5:[-.$0-9A-Z_a-z]+]] = scf.if %[[V3]] -> (!musa.tensor_desc, !musa.ptr<global>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = musa.encode_tensor f16, %[[X]] dims [32, 20, 20, 4] strides [64, 1280, 25600] : memref<4x20x20x32xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[V6]], %[[V0]] : !musa.tensor_desc, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    } else {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V7:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<4x20x20x32xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}      musa.launch @pad_rows grid [1, 1, 80] block [128] args(%[[X]], %[[V7]] : memref<4x20x20x32xf16, 1>, memref<4x20x20x32xf16, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V8:[-.$0-9A-Z_a-z]+]] = musa.encode_tensor f16, %[[V7]] dims [32, 20, 20, 4] strides [64, 1280, 25600] : memref<4x20x20x32xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V9:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V7]] : memref<4x20x20x32xf16, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[V8]], %[[V9]] : !musa.tensor_desc, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = musa.encode_im2col padding [0, 1] stride [1, 2] dilation [4, 3]{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @im2col grid [1] block [128] args(%[[X]], %[[Y]], %[[V4]], %[[V10]] : memref<4x20x20x32xf16, 1>, memref<64x64xf32, 1>, !musa.tensor_desc, !musa.im2col_params){{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0_I1:[-.$0-9A-Z_a-z]+]] = arith.constant false{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V3]], %[[C0_I1]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V11]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      musa.free %[[V5]] : !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  simt.kernel @pad_rows(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<4x20x20x32xf16, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<4x20x20x32xf16, 1>) attributes {musa.max_threads = 128 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = simt.block_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = simt.block_id y : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = simt.block_id z : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C20:[-.$0-9A-Z_a-z]+]] = arith.constant 20 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V4]], %[[C20]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V4]], %[[C20]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C32]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V2]], %[[C32]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V7]], %[[V9]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[V10]], %[[C20]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C12800:[-.$0-9A-Z_a-z]+]] = arith.constant 12800 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V5]], %[[C12800]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C640:[-.$0-9A-Z_a-z]+]] = arith.constant 640 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V6]], %[[C640]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V7]], %[[C32]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V12]], %[[V13]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V15]], %[[V14]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V16]], %[[V8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]] : memref<4x20x20x32xf16, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V17]], %[[C2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V18]], %[[V19]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C8]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V22:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V21]], %[[C2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V23:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V20]], %[[V22]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V24:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V25:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f16{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V26:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V11]] : i1 to vector<8xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V27:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V25]] : f16 to vector<8xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V28:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V23]][%[[V24]]] mask(%[[V26]] : vector<8xi1>) else %[[V27]] : !musa.ptr<global>, vector<8xindex> -> vector<8xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V29:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V1]] : memref<4x20x20x32xf16, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V30:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V29]], %[[V19]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V31:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V30]], %[[V22]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V11]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      simt.store %[[V28]], %[[V31]] : vector<8xf16>, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @convolve(%x: memref<4x20x20x32xf16, 1>, %y: memref<64x64xf32, 1>) {
  musa.launch @im2col grid [1] args(%x, %y : memref<4x20x20x32xf16, 1>, memref<64x64xf32, 1>)
  return
}
