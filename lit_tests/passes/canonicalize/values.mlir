// RUN: musa-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @identities(
// CHECK-NEXT:    %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-NEXT:    %[[TRUE:.+]] = arith.constant true
// CHECK-NEXT:    return %x, %[[ZERO]], %[[TRUE]], %f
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
