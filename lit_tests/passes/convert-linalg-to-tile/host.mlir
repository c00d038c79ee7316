// RUN: musa-opt %s --convert-linalg-to-tile=fuse=false | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --convert-linalg-to-tile=fuse=false | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @reuse_exp_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V2]]] : memref<64xf32, 1> -> tensor<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V5:[-.$0-9A-Z_a-z]+]] = %[[V3]]) : tensor<64xf32> -> tensor<64xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = math.exp %[[V5]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V6]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V4]], %[[V1]][%[[V2]]] : tensor<64xf32>, memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @reuse_sin_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V2]]] : memref<64xf32, 1> -> tensor<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V5:[-.$0-9A-Z_a-z]+]] = %[[V3]]) : tensor<64xf32> -> tensor<64xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = math.sin %[[V5]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V6]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V4]], %[[V1]][%[[V2]]] : tensor<64xf32>, memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}

// CHECK: attributes {musa.target = "mp_31"}

// The first buffer is free again when the third tensor needs one.
// CHECK-LABEL: func.func @reuse(%x: memref<64xf32>) -> memref<64xf32> {
// CHECK-NEXT:    %[[A:.+]] = musa.malloc() : memref<64xf32, 1
// CHECK-NEXT:    musa.memcpy host_to_device %[[A]], %x :
// CHECK-NEXT:    %[[B:.+]] = musa.malloc() : memref<64xf32, 1
// CHECK-NEXT:    musa.launch @reuse_exp_0 grid [1] args(%[[A]], %[[B]] :
// CHECK-NEXT:    musa.launch @reuse_sin_0 grid [1] args(%[[B]], %[[A]] :
// CHECK-NEXT:    musa.free %[[B]] :
// CHECK-NEXT:    %[[Y:.+]] = memref.alloc() : memref<64xf32>
// CHECK-NEXT:    musa.memcpy device_to_host %[[Y]], %[[A]] :
// CHECK-NEXT:    musa.free %[[A]] :
// CHECK-NEXT:    return %[[Y]] :
// CHECK-ALL-NEXT: {{^}}  func.func @reuse(%[[X:[-.$0-9A-Z_a-z]+]]: memref<64xf32>) -> memref<64xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[X]] : memref<64xf32, 1>, memref<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @reuse_exp_0 grid [1] args(%[[V0]], %[[V1]] : memref<64xf32, 1>, memref<64xf32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @reuse_sin_0 grid [1] args(%[[V1]], %[[V0]] : memref<64xf32, 1>, memref<64xf32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V2]], %[[V0]] : memref<64xf32>, memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V2]] : memref<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  memref.global "private" constant @reshape_weight_0 : memref<4xi32> = dense<[1, 2, 3, 4]>{{$}}
func.func @reuse(%x: tensor<64xf32>) -> tensor<64xf32> {
  %e = math.exp %x : tensor<64xf32>
  %y = math.sin %e : tensor<64xf32>
  return %y : tensor<64xf32>
}

// CHECK:       memref.global "private" constant @reshape_weight_0 : memref<4xi32> = dense<[1, 2, 3, 4]>
// CHECK-LABEL: func.func @reshape(
// CHECK-NEXT:    %[[W:.+]] = memref.get_global @reshape_weight_0
// CHECK-NEXT:    %[[D:.+]] = musa.malloc()
// CHECK-NEXT:    musa.memcpy host_to_device %[[D]], %[[W]] :
// CHECK-NEXT:    %[[Y:.+]] = memref.alloc() : memref<2x2xi32>
// CHECK-NEXT:    %[[VIEW:.+]] = memref.reinterpret_cast %[[D]] to offset: [0], sizes: [2, 2], strides: [2, 1]
// CHECK-NEXT:    musa.memcpy device_to_host %[[Y]], %[[VIEW]] :
// CHECK-ALL-NEXT: {{^}}  func.func @reshape() -> memref<2x2xi32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = memref.get_global @reshape_weight_0 : memref<4xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<4xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V1]], %[[V0]] : memref<4xi32, 1>, memref<4xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<2x2xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = memref.reinterpret_cast %[[V1]] to offset: [0], sizes: [2, 2], strides: [2, 1] : memref<4xi32, 1> to memref<2x2xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V2]], %[[V3]] : memref<2x2xi32>, memref<2x2xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<4xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V2]] : memref<2x2xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @dynamic_exp_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<?xf32, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<?xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V2]], %[[V3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V4]]] : memref<?xf32, 1> -> tensor<256xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V7:[-.$0-9A-Z_a-z]+]] = %[[V5]]) : tensor<256xf32> -> tensor<256xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V8:[-.$0-9A-Z_a-z]+]] = math.exp %[[V7]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V8]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V6]], %[[V1]][%[[V4]]] : tensor<256xf32>, memref<?xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @reshape() -> tensor<2x2xi32> {
  %w = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %y = tensor.expand_shape %w [[0, 1]] output_shape [2, 2] : tensor<4xi32> into tensor<2x2xi32>
  return %y : tensor<2x2xi32>
}

// An empty tensor launches nothing.
// CHECK-LABEL: func.func @dynamic(%x: memref<?xf32>) -> memref<?xf32> {
// CHECK:         %[[N:.+]] = memref.dim %x,
// CHECK:         musa.malloc(%[[N]])
// CHECK:         %[[BLOCKS:.+]] = arith.divui
// CHECK-NEXT:    %[[ANY:.+]] = arith.cmpi sgt, %[[BLOCKS]],
// CHECK-NEXT:    scf.if %[[ANY]] {
// CHECK-NEXT:      musa.launch @dynamic_exp_0 grid [%[[BLOCKS]]]
// CHECK-ALL-NEXT: {{^}}  func.func @dynamic(%[[X:[-.$0-9A-Z_a-z]+]]: memref<?xf32>) -> memref<?xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = memref.dim %[[X]], %[[V0]] : memref<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.malloc(%[[V1]]) : memref<?xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V2]], %[[X]] : memref<?xf32, 1>, memref<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = musa.malloc(%[[V1]]) : memref<?xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant 255 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V1]], %[[V4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V5]], %[[V6]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.cmpi sgt, %[[V7]], %[[V0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[V8]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      musa.launch @dynamic_exp_0 grid [%[[V7]]] args(%[[V2]], %[[V3]] : memref<?xf32, 1>, memref<?xf32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V2]] : memref<?xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = memref.alloc(%[[V1]]) : memref<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V9]], %[[V3]] : memref<?xf32>, memref<?xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V3]] : memref<?xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V9]] : memref<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @in_place_insert_slice_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<8xf32, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<8xf32, strided<[1], offset: ?>, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V2]]] : memref<8xf32, 1> -> tensor<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V3]], %[[V1]][%[[V2]]] : tensor<8xf32>, memref<8xf32, strided<[1], offset: ?>, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @dynamic(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = math.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
}

// The loop owns what it carries, so a row is written in place.
// CHECK-LABEL: func.func @in_place(
// CHECK:         scf.for {{.*}} iter_args(%rows = {{.*}}) -> (memref<4x8xf32, 1
// CHECK-NOT:       musa.m
// CHECK:           %[[ROW:.+]] = memref.reinterpret_cast %rows to offset: [%{{.+}}], sizes: [8], strides: [1]
// CHECK-NEXT:      musa.launch @in_place_insert_slice_0 grid [1] args(%{{.+}}, %[[ROW]] :
// CHECK-NEXT:      scf.yield %rows :
// CHECK-ALL-NEXT: {{^}}  func.func @in_place(%[[X:[-.$0-9A-Z_a-z]+]]: memref<4x8xf32>, %[[ROW:[-.$0-9A-Z_a-z]+]]: memref<8xf32>, %[[N:[-.$0-9A-Z_a-z]+]]: index) -> memref<4x8xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<4x8xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[X]] : memref<4x8xf32, 1>, memref<4x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<8xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V1]], %[[ROW]] : memref<8xf32, 1>, memref<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Y:[-.$0-9A-Z_a-z]+]] = scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[C1]] to %[[N]] step %[[C1]] iter_args(%[[ROWS:[-.$0-9A-Z_a-z]+]] = %[[V0]]) -> (memref<4x8xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V3:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[I]], %[[V2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      cf.assert %[[V3]], "tensor.insert_slice: the slice must lie inside the tensor"{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V5:[-.$0-9A-Z_a-z]+]] = arith.muli %[[I]], %[[V4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = memref.reinterpret_cast %[[ROWS]] to offset: [%[[V5]]], sizes: [8], strides: [1] : memref<4x8xf32, 1> to memref<8xf32, strided<[1], offset: ?>, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}      musa.launch @in_place_insert_slice_0 grid [1] args(%[[V1]], %[[V6]] : memref<8xf32, 1>, memref<8xf32, strided<[1], offset: ?>, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[ROWS]] : memref<4x8xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<8xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<4x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V7]], %[[Y]] : memref<4x8xf32>, memref<4x8xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[Y]] : memref<4x8xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V7]] : memref<4x8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @in_place(%x: tensor<4x8xf32>, %row: tensor<8xf32>, %n: index) -> tensor<4x8xf32> {
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c1 to %n step %c1 iter_args(%rows = %x) -> tensor<4x8xf32> {
    %next = tensor.insert_slice %row into %rows[%i, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
    scf.yield %next : tensor<4x8xf32>
  }
  return %y : tensor<4x8xf32>
}
