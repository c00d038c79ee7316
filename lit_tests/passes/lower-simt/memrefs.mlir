// RUN: musa-opt %s --lower-simt | FileCheck %s

// Static strides and a zero offset fold, and a load and a store share their address and
// their check. That of a row follows the access, which reports one outside the allocation itself.
// CHECK-LABEL: ref.kernel @static(%x: !musa.ptr<global> {musa.restrict}, %i: index) attributes {musa.max_threads = 64 : i64}
// CHECK-DAG:     %[[ROW:.+]] = arith.constant 8 : index
// CHECK-DAG:     %[[SIZE:.+]] = arith.constant 4 : index
// CHECK:         %[[INSIDE:.+]] = arith.cmpi ult, %i,
// CHECK-NEXT:    %[[ELEMENTS:.+]] = arith.muli %i, %[[ROW]]
// CHECK-NEXT:    %[[BYTES:.+]] = arith.muli %[[ELEMENTS]], %[[SIZE]]
// CHECK-NEXT:    %[[AT:.+]] = musa.ptr_add %x, %[[BYTES]]
// CHECK-NEXT:    %v = ref.load %[[AT]] : !musa.ptr<global> -> f32
// CHECK-NEXT:    ref.check %[[INSIDE]], "out-of-bounds", "index [{}, 0] is outside a memref of shape [4, 8]", %i
// CHECK-NEXT:    ref.store %v, %[[AT]]
// CHECK-NEXT:    ref.store %v, %x :
// CHECK-NEXT:    ref.return
simt.kernel @static(%x: memref<4x8xf32, 1> {musa.restrict}, %i: index) attributes {musa.max_threads = 64} {
  %c0 = arith.constant 0 : index
  %v = memref.load %x[%i, %c0] : memref<4x8xf32, 1>
  memref.store %v, %x[%i, %c0] : memref<4x8xf32, 1>
  memref.store %v, %x[%c0, %c0] : memref<4x8xf32, 1>
  simt.return
}

// CHECK-LABEL: ref.kernel @strided(%x: !musa.ptr<global>, %x_offset: index, %x_size0: index, %x_stride0: index, %y: !musa.ptr<global>, %y_size0: index)
// CHECK:         %[[STEP:.+]] = arith.muli %y_size0, %x_stride0
// CHECK-NEXT:    %[[BYTES:.+]] = arith.addi %x_offset, %[[STEP]]
// CHECK-NEXT:    %[[AT:.+]] = musa.ptr_add %x, %[[BYTES]]
// CHECK-NEXT:    ref.load %[[AT]]
simt.kernel @strided(%x: memref<?xi8, strided<[?], offset: ?>, 1>, %y: memref<?xi8, 1>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %y, %c0 : memref<?xi8, 1>
  %v = memref.load %x[%n] : memref<?xi8, strided<[?], offset: ?>, 1>
  simt.return
}

// CHECK-LABEL: func.func @launch(
// CHECK:         %[[BASE:[^,]+]], %[[OFFSET:[^,]+]], %[[SIZE:[^,]+]], %[[STRIDE:[^ ]+]] = memref.extract_strided_metadata %x
// CHECK-NEXT:    %[[X:.+]] = musa.pointer_of %[[BASE]] :
// CHECK-NEXT:    %[[N:.+]] = memref.dim %y,
// CHECK-NEXT:    %[[Y:.+]] = musa.pointer_of %y :
// CHECK-NEXT:    musa.launch @strided grid [%n] block [32] stream %s args(%[[X]], %[[OFFSET]], %[[SIZE]], %[[STRIDE]], %[[Y]], %[[N]] :
func.func @launch(%x: memref<?xi8, strided<[?], offset: ?>, 1>, %y: memref<?xi8, 1>, %n: index, %s: !musa.stream) {
  musa.launch @strided grid [%n] block [32] stream %s args(%x, %y : memref<?xi8, strided<[?], offset: ?>, 1>, memref<?xi8, 1>)
  return
}

// A buffer is named by its label, or else by its value.
// CHECK-LABEL: func.func @buffers(
// CHECK-NEXT:    %a = ref.alloc "stage" 64 of f16 align 256 offset 512 : !musa.ptr<shared>
// CHECK-NEXT:    %tile = ref.alloc "tile" 4 of i32 align 16 : !musa.ptr<ubuf>
// CHECK-NEXT:    %window = ref.alloc "window" 9 of f32 align 4 : !musa.ptr<local>
// CHECK-NEXT:    %rest, %[[BYTES:.+]] = ref.dynamic_shared "rest" align 16
// CHECK-NEXT:    %[[GENERIC:.+]] = musa.ptr_cast %window : !musa.ptr<local> to !musa.ptr
// CHECK-NEXT:    func.return %[[GENERIC]], %rest, %[[BYTES]] : !musa.ptr, !musa.ptr<shared>, index
func.func @buffers() -> (memref<3x3xf32>, memref<?xi8, 3>) attributes {musa.device} {
  %a = simt.shared "stage" align 256 offset 512 : memref<8x8xf16, 3>
  %tile = simt.shared : memref<4xi32, 6>
  %window = memref.alloca() : memref<3x3xf32>
  %rest = simt.dynamic_shared : memref<?xi8, 3>
  return %window, %rest : memref<3x3xf32>, memref<?xi8, 3>
}

// A contiguous vector is one load, which needs no more than an element's alignment.
// CHECK-LABEL: func.func @vectors(
// CHECK:         %rows = ref.load %m align 4 : !musa.ptr<shared> -> vector<2x4xf32>
// CHECK:         %part = ref.gather %m[%{{.+}}] : !musa.ptr<shared>, vector<2x2xindex> -> vector<2x2xf32>
// CHECK:         ref.scatter %row, %m[%{{.+}}] mask(%mask : vector<4xi1>)
func.func @vectors(%m: memref<4x4xf32, 3>, %row: vector<4xf32>, %mask: vector<4xi1>) attributes {musa.device} {
  %c0 = arith.constant 0 : index
  %rows = vector.load %m[%c0, %c0] : memref<4x4xf32, 3>, vector<2x4xf32>
  %part = vector.load %m[%c0, %c0] : memref<4x4xf32, 3>, vector<2x2xf32>
  vector.maskedstore %m[%c0, %c0], %mask, %row : memref<4x4xf32, 3>, vector<4xi1>, vector<4xf32>
  return
}

// The host keeps its memrefs, so the device gets a copy of a function of both.
// CHECK-LABEL: func.func @both(%m: memref<f32>) -> f32 attributes {musa.host}
// CHECK-NEXT:    memref.load %m[]
// CHECK-LABEL: func.func @both_device(%m: !musa.ptr) -> f32 attributes {musa.device}
// CHECK-NEXT:    ref.load %m :
// CHECK-LABEL: func.func @calls_both(%m: !musa.ptr)
// CHECK-NEXT:    func.call @both_device(%m)
func.func @both(%m: memref<f32>) -> f32 attributes {musa.host, musa.device} {
  %v = memref.load %m[] : memref<f32>
  return %v : f32
}
func.func @calls_both(%m: memref<f32>) attributes {musa.device} {
  %v = func.call @both(%m) : (memref<f32>) -> f32
  return
}

// CHECK-LABEL: func.func @engines_stay(%tile: !musa.ptr<shared>, %id: i32)
// CHECK-NEXT:    tme.barrier_arrive %id
func.func @engines_stay(%tile: memref<4xf32, 3>, %id: i32) attributes {musa.device} {
  %phase = tme.barrier_arrive %id
  return
}
