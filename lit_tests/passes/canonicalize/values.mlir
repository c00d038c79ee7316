// RUN: musa-opt %s --canonicalize | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --canonicalize | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-LABEL: @identities(
// CHECK-NEXT:    %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-NEXT:    %[[TRUE:.+]] = arith.constant true
// CHECK-NEXT:    return %x, %[[ZERO]], %[[TRUE]], %f
// CHECK-ALL-NEXT: {{^}}  func.func @identities(%[[X:[-.$0-9A-Z_a-z]+]]: i32, %[[F:[-.$0-9A-Z_a-z]+]]: f32) -> (i32, i32, i1, f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[NONE:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SAME:[-.$0-9A-Z_a-z]+]] = arith.constant true{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[X]], %[[NONE]], %[[SAME]], %[[F]] : i32, i32, i1, f32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @identities(%x: i32, %f: f32) -> (i32, i32, i1, f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %one = arith.constant 1.0 : f32
  %a = arith.addi %c0, %x : i32
  %b = arith.divsi %a, %c1 : i32
  %wide = arith.index_cast %b : i32 to index
  %back = arith.index_cast %wide : index to i32
  %none = arith.subi %back, %x : i32
  %same = arith.cmpi sle, %x, %back : i32
  %g = arith.mulf %f, %one : f32
  return %back, %none, %same, %g : i32, i32, i1, f32
}

// -0.0 + 0.0 is 0.0, a narrow detour loses bits, and a division by zero is the engine's to report.
// CHECK-LABEL: @not_identities(
// CHECK:         arith.addf %f,
// CHECK-NEXT:    %[[NARROW:.+]] = arith.index_cast %i : index to i32
// CHECK-NEXT:    arith.index_cast %[[NARROW]] : i32 to index
// CHECK-NEXT:    arith.divsi %[[ZERO:.+]], %[[ZERO]]
// CHECK-ALL-NEXT: {{^}}  func.func @not_identities(%[[F:[-.$0-9A-Z_a-z]+]]: f32, %[[I:[-.$0-9A-Z_a-z]+]]: index) -> (f32, index, i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[ZERO:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[G:[-.$0-9A-Z_a-z]+]] = arith.addf %[[F]], %[[ZERO]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[NARROW:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[I]] : index to i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BACK:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[NARROW]] : i32 to index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[Q:[-.$0-9A-Z_a-z]+]] = arith.divsi %[[C0]], %[[C0]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[G]], %[[BACK]], %[[Q]] : f32, index, i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @not_identities(%f: f32, %i: index) -> (f32, index, i32) {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : i32
  %g = arith.addf %f, %zero : f32
  %narrow = arith.index_cast %i : index to i32
  %back = arith.index_cast %narrow : i32 to index
  %q = arith.divsi %c0, %c0 : i32
  return %g, %back, %q : f32, index, i32
}

// CHECK-LABEL: @constants_go_right_and_combine(
// CHECK-DAG:     %[[THREE:.+]] = arith.constant 3 : i32
// CHECK-DAG:     %[[SIX:.+]] = arith.constant 6 : i32
// CHECK:         arith.muli %x, %[[THREE]] overflow<nsw> {note} : i32
// CHECK:         arith.addi %x, %[[SIX]] : i32
// CHECK-ALL-NEXT: {{^}}  func.func @constants_go_right_and_combine(%[[X:[-.$0-9A-Z_a-z]+]]: i32) -> (i32, i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 6 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[M:[-.$0-9A-Z_a-z]+]] = arith.muli %[[X]], %[[C3]] overflow<nsw> {note} : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[B:[-.$0-9A-Z_a-z]+]] = arith.addi %[[X]], %[[V0]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[M]], %[[B]] : i32, i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @constants_go_right_and_combine(%x: i32) -> (i32, i32) {
  %c3 = arith.constant 3 : i32
  %m = arith.muli %c3, %x overflow<nsw> {note} : i32
  %a = arith.addi %x, %c3 overflow<nsw> : i32
  %b = arith.addi %c3, %a overflow<nsw> : i32
  return %m, %b : i32, i32
}

// CHECK-LABEL: @vectors_and_memrefs(
// CHECK-NEXT:    %[[SQUARE:.+]] = arith.constant dense<9> : vector<8xi32>
// CHECK-NEXT:    %[[COLUMNS:.+]] = arith.constant 16 : index
// CHECK-NEXT:    return %[[SQUARE]], %s, %[[COLUMNS]], %n
// CHECK-ALL-NEXT: {{^}}  func.func @vectors_and_memrefs(%[[S:[-.$0-9A-Z_a-z]+]]: f32, %[[N:[-.$0-9A-Z_a-z]+]]: index) -> (vector<8xi32>, f32, index, index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[FLAT:[-.$0-9A-Z_a-z]+]] = arith.constant dense<9> : vector<8xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ROWS:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[FLAT]], %[[S]], %[[ROWS]], %[[N]] : vector<8xi32>, f32, index, index{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @vectors_and_memrefs(%s: f32, %n: index) -> (vector<8xi32>, f32, index, index) {
  %c3 = arith.constant 3 : i32
  %v = vector.broadcast %c3 : i32 to vector<2x4xi32>
  %square = arith.muli %v, %v : vector<2x4xi32>
  %flat = vector.shape_cast %square : vector<2x4xi32> to vector<8xi32>
  %w = vector.broadcast %s : f32 to vector<4xf32>
  %e = vector.extract %w[2] : f32 from vector<4xf32>
  %m = memref.alloc(%n) : memref<16x?xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : memref<16x?xf32>
  %columns = memref.dim %m, %c1 : memref<16x?xf32>
  return %flat, %e, %rows, %columns : vector<8xi32>, f32, index, index
}
