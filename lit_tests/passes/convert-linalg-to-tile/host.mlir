// RUN: musa-opt %s --convert-linalg-to-tile=fuse=false | FileCheck %s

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
func.func @in_place(%x: tensor<4x8xf32>, %row: tensor<8xf32>, %n: index) -> tensor<4x8xf32> {
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c1 to %n step %c1 iter_args(%rows = %x) -> tensor<4x8xf32> {
    %next = tensor.insert_slice %row into %rows[%i, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
    scf.yield %next : tensor<4x8xf32>
  }
  return %y : tensor<4x8xf32>
}
