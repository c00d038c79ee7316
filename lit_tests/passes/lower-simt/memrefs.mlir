// RUN: musa-opt %s --lower-simt | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --lower-simt | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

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
// CHECK-ALL-NEXT: {{^}}  ref.kernel @static(%[[X:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global> {musa.restrict}, %[[I:[-.$0-9A-Z_a-z]+]]: index) attributes {musa.max_threads = 64 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[I]], %[[V2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[I]], %[[V1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V4]], %[[V0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[X]], %[[V5]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V:[-.$0-9A-Z_a-z]+]] = ref.load %[[V6]] : !musa.ptr<global> -> f32{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[V3]], "out-of-bounds", "index [{}, 0] is outside a memref of shape [4, 8]", %[[I]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.store %[[V]], %[[V6]] : f32, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.store %[[V]], %[[X]] : f32, !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  ref.kernel @strided(%[[X:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[X_OFFSET:[-.$0-9A-Z_a-z]+]]: index, %[[X_SIZE0:[-.$0-9A-Z_a-z]+]]: index, %[[X_STRIDE0:[-.$0-9A-Z_a-z]+]]: index, %[[Y:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[Y_SIZE0:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[Y_SIZE0]], %[[X_SIZE0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[V1]], "out-of-bounds", "index [{}] is outside a memref of shape [{}]", %[[Y_SIZE0]], %[[X_SIZE0]] : index, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.muli %[[Y_SIZE0]], %[[X_STRIDE0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.addi %[[X_OFFSET]], %[[V2]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[X]], %[[V3]] : !musa.ptr<global>, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V:[-.$0-9A-Z_a-z]+]] = ref.load %[[V4]] : !musa.ptr<global> -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @launch(%[[X:[-.$0-9A-Z_a-z]+]]: memref<?xi8, strided<[?], offset: ?>, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<?xi8, 1>, %[[N:[-.$0-9A-Z_a-z]+]]: index, %[[S:[-.$0-9A-Z_a-z]+]]: !musa.stream) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]], %[[V2:[-.$0-9A-Z_a-z]+]], %[[V3:[-.$0-9A-Z_a-z]+]], %[[V4:[-.$0-9A-Z_a-z]+]] = memref.extract_strided_metadata %[[X]] : memref<?xi8, strided<[?], offset: ?>, 1> -> memref<i8, 1>, index, index, index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V1]] : memref<i8, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = memref.dim %[[Y]], %[[V0]] : memref<?xi8, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[Y]] : memref<?xi8, 1> -> !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @strided grid [%[[N]]] block [32] stream %[[S]] args(%[[V5]], %[[V2]], %[[V3]], %[[V4]], %[[V7]], %[[V6]] : !musa.ptr<global>, index, index, index, !musa.ptr<global>, index){{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @buffers() -> (!musa.ptr, !musa.ptr<shared>, index) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = ref.alloc "stage" 64 of f16 align 256 offset 512 : !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[TILE:[-.$0-9A-Z_a-z]+]] = ref.alloc "tile" 4 of i32 align 16 : !musa.ptr<ubuf>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[WINDOW:[-.$0-9A-Z_a-z]+]] = ref.alloc "window" 9 of f32 align 4 : !musa.ptr<local>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[REST:[-.$0-9A-Z_a-z]+]], %[[V0:[-.$0-9A-Z_a-z]+]] = ref.dynamic_shared "rest" align 16{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.ptr_cast %[[WINDOW]] : !musa.ptr<local> to !musa.ptr{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V1]], %[[REST]], %[[V0]] : !musa.ptr, !musa.ptr<shared>, index{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @vectors(%[[M:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[ROW:[-.$0-9A-Z_a-z]+]]: vector<4xf32>, %[[MASK:[-.$0-9A-Z_a-z]+]]: vector<4xi1>) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ROWS:[-.$0-9A-Z_a-z]+]] = ref.load %[[M]] align 4 : !musa.ptr<shared> -> vector<2x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = vector.step : vector<2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V1]] : vector<2xindex> to vector<2x1xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V2]] : vector<2x1xindex> to vector<2x2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V0]] : index to vector<2x2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[V4]] : vector<2x2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V1]] : vector<2xindex> to vector<2x2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V5]], %[[V6]] : vector<2x2xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[PART:[-.$0-9A-Z_a-z]+]] = ref.gather %[[M]][%[[V7]]] : !musa.ptr<shared>, vector<2x2xindex> -> vector<2x2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = vector.step : vector<4xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.scatter %[[ROW]], %[[M]][%[[V8]]] mask(%[[MASK]] : vector<4xi1>) : vector<4xf32>, !musa.ptr<shared>, vector<4xindex>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @both(%[[M:[-.$0-9A-Z_a-z]+]]: memref<f32>) -> f32 attributes {musa.host} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V:[-.$0-9A-Z_a-z]+]] = memref.load %[[M]][] : memref<f32>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  func.func @both_device(%[[M:[-.$0-9A-Z_a-z]+]]: !musa.ptr) -> f32 attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V:[-.$0-9A-Z_a-z]+]] = ref.load %[[M]] : !musa.ptr -> f32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @both(%m: memref<f32>) -> f32 attributes {musa.host, musa.device} {
  %v = memref.load %m[] : memref<f32>
  return %v : f32
}
// CHECK-ALL-NEXT: {{^}}  func.func @calls_both(%[[M:[-.$0-9A-Z_a-z]+]]: !musa.ptr) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V:[-.$0-9A-Z_a-z]+]] = func.call @both_device(%[[M]]) : (!musa.ptr) -> f32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @calls_both(%m: memref<f32>) attributes {musa.device} {
  %v = func.call @both(%m) : (memref<f32>) -> f32
  return
}

// CHECK-LABEL: func.func @engines_stay(%tile: !musa.ptr<shared>, %id: i32)
// CHECK-NEXT:    tme.barrier_arrive %id
// CHECK-ALL-NEXT: {{^}}  func.func @engines_stay(%[[TILE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[ID:[-.$0-9A-Z_a-z]+]]: i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[PHASE:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[ID]]{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @engines_stay(%tile: memref<4xf32, 3>, %id: i32) attributes {musa.device} {
  %phase = tme.barrier_arrive %id
  return
}
