// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: i32) {
  // expected-error @+1 {{must be wider}}
  arith.extsi %a : i32 to i16
  return
}

// -----

func.func @f(%a: f16) {
  // expected-error @+1 {{must be narrower}}
  arith.truncf %a : f16 to bf16
  return
}

// -----

func.func @f(%a: vector<4xi32>) {
  // expected-error @+1 {{must have one shape}}
  arith.sitofp %a : vector<4xi32> to vector<2xf32>
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{use arith.index_cast first}}
  arith.sitofp %a : index to f32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{exactly one of the two types must be index}}
  arith.index_castui %a : i32 to i64
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{must have one width}}
  arith.bitcast %a : i32 to f16
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{unknown predicate 'less'; choose from eq}}
  arith.cmpi less, %a, %a : i32
  return
}

// -----

func.func @f(%a: vector<4xf32>) {
  // expected-error @+1 {{the result must be vector<4xi1>, got i1}}
  "arith.cmpf"(%a, %a) <{predicate = 1}> : (vector<4xf32>, vector<4xf32>) -> i1
  return
}

// -----

func.func @f(%c: vector<2xi1>, %a: vector<4xf32>) {
  // expected-error @+1 {{must be vector<4xi1>, got vector<2xi1>}}
  arith.select %c, %a, %a : vector<2xi1>, vector<4xf32>
  return
}

// -----

func.func @f(%a: vector<4xf32>, %n: i32) {
  // expected-error @+1 {{must have one shape}}
  math.fpowi %a, %n : vector<4xf32>, i32
  return
}

// -----

func.func @f(%a: f32) {
  // expected-error @+1 {{the result must have types (i1)}}
  "math.isnan"(%a) : (f32) -> vector<2xi1>
  return
}

// -----

func.func @f(%a: vector<3xf32>) {
  // expected-error @+1 {{cannot broadcast}}
  vector.broadcast %a : vector<3xf32> to vector<3x4xf32>
  return
}

// -----

func.func @f(%a: vector<4xf32>) {
  // expected-error @+1 {{position 4 lies outside}}
  vector.extract %a[4] : f32 from vector<4xf32>
  return
}

// -----

func.func @f(%a: vector<2x4xf32>, %b: vector<2xf32>) {
  // expected-error @+1 {{do not give vector<2xf32>}}
  vector.insert %b, %a[0] : vector<2xf32> into vector<2x4xf32>
  return
}

// -----

func.func @f(%a: vector<2x4xf32>) {
  // expected-error @+1 {{same number and type of elements}}
  vector.shape_cast %a : vector<2x4xf32> to vector<9xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{one dimension, got 2}}
  vector.step : vector<2x2xindex>
  return
}

// -----

func.func @f(%a: vector<2x4xf32>) {
  // expected-error @+1 {{use multi_reduction}}
  vector.reduction <add>, %a : vector<2x4xf32> into f32
  return
}

// -----

func.func @f(%a: vector<4xf32>) {
  // expected-error @+1 {{<maxsi> does not apply to f32}}
  vector.reduction <maxsi>, %a : vector<4xf32> into f32
  return
}

// -----

func.func @f(%a: vector<2x4xf32>, %s: f32) {
  // expected-error @+1 {{must be distinct dimensions}}
  vector.multi_reduction <add>, %a, %s [1, 1] : vector<2x4xf32> to f32
  return
}

// -----

func.func @f(%a: vector<2x4xf32>, %s: f32) {
  // expected-error @+1 {{must have types (vector<2xf32>), got (f32)}}
  vector.multi_reduction <add>, %a, %s [1] : vector<2x4xf32> to f32
  return
}

// -----

func.func @f(%a: vector<2x4xf32>) {
  // expected-error @+1 {{must list each dimension}}
  vector.transpose %a, [1, 1] : vector<2x4xf32> to vector<4x4xf32>
  return
}

// -----

func.func @f(%a: vector<4xf32>) {
  // expected-error @+1 {{2 elements from 3 on do not lie inside}}
  vector.extract_strided_slice %a {offsets = [3], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  return
}

// -----

func.func @f(%a: vector<4xf32>) {
  // expected-error @+1 {{strides must be 1}}
  vector.extract_strided_slice %a {offsets = [0], sizes = [2], strides = [2]} : vector<4xf32> to vector<2xf32>
  return
}

// -----

func.func @f(%a: vector<4xf32>, %b: vector<2x4xf32>) {
  // expected-error @+1 {{an offset for each of the whole}}
  vector.insert_strided_slice %a, %b {offsets = [0], strides = [1]} : vector<4xf32> into vector<2x4xf32>
  return
}

// -----

func.func @f(%a: vector<2x4xi32>) {
  // expected-error @+1 {{last size only}}
  vector.bitcast %a : vector<2x4xi32> to vector<4x4xi16>
  return
}

// -----

func.func @f(%s: f32) {
  // expected-error @+1 {{must have types (f32, f32), got (f32)}}
  vector.from_elements %s : vector<2xf32>
  return
}

// -----

func.func @f(%a: vector<2x4xf32>) {
  // expected-error @+1 {{must be 1-D}}
  vector.outerproduct %a, %a : vector<2x4xf32>, vector<2x4xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index, %k: vector<2xi1>, %a: vector<4xf32>) {
  // expected-error @+1 {{the mask must have types (vector<4xi1>)}}
  vector.maskedstore %m[%i], %k, %a : memref<8xf32>, vector<2xi1>, vector<4xf32>
  return
}

// -----

func.func @f(%m: memref<8x8xf32>, %i: index) {
  // expected-error @+1 {{takes 2 indices, got 1}}
  memref.load %m[%i] : memref<8x8xf32>
  return
}

// -----

func.func @f(%m: memref<8x8xf32>) {
  // expected-error @+1 {{must be memref<4x4xf32, strided<[8, 1]>>}}
  memref.subview %m[0, 0] [4, 4] [1, 1] : memref<8x8xf32> to memref<4x4xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>) {
  // expected-error @+1 {{one element type and memory space}}
  memref.subview %m[0] [4] [1] : memref<8xf32> to memref<4xi32>
  return
}

// -----

func.func @f(%m: memref<8xf32>) {
  // expected-error @+1 {{elements 6 to 9 leave a dimension of size 8}}
  memref.subview %m[6] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 6>>
  return
}

// -----

func.func @f(%m: memref<8xf32>) {
  // expected-error @+1 {{differ in a size, stride or offset}}
  memref.cast %m : memref<8xf32> to memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %n: memref<4xf32>) {
  // expected-error @+1 {{one shape and element type}}
  memref.copy %m, %n : memref<8xf32> to memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>) {
  // expected-error @+1 {{offset and strides given are not those}}
  memref.reinterpret_cast %m to offset: [2], sizes: [4], strides: [1] : memref<8xf32> to memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<4x4xf32, strided<[8, 1]>>) {
  // expected-error @+1 {{must be contiguous}}
  memref.collapse_shape %m [[0, 1]] : memref<4x4xf32, strided<[8, 1]>> into memref<16xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>) {
  // expected-error @+1 {{output_shape is not the shape}}
  memref.expand_shape %m [[0, 1]] output_shape [4, 2] : memref<8xf32> into memref<2x4xf32>
  return
}

// -----

func.func @f(%m: memref<f32>, %s: f32) {
  // expected-error @+1 {{'addi' does not apply to f32}}
  memref.atomic_rmw addi %s, %m[] : (f32, memref<f32>) -> f32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{no memref.global named @nowhere}}
  memref.get_global @nowhere : memref<4xf32>
  return
}

// -----

func.func @f(%c: i1, %s: f32) {
  // expected-error @+1 {{needs an else region}}
  scf.if %c -> f32 { scf.yield %s : f32 }
  return
}

// -----

func.func @f(%c: i1, %s: f32) {
  // expected-error @+1 {{must have types (f32), got (i1)}}
  scf.if %c -> f32 { scf.yield %s : f32 } else { scf.yield %c : i1 }
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{'scf.condition' must have types (i1), got ()}}
  scf.while : () -> i1 { scf.condition(%c) } do { ^bb0(%x: i1): scf.yield }
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{arguments must have types (i32), got (i1)}}
  cf.br ^next(%c : i1)
^next(%x: i32):
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @+1 {{a case is repeated}}
  cf.switch %n : i32, [default: ^next, 1: ^next, 1: ^next]
^next:
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{must be a power of two, got 3}}
  memref.load %m[%i] {alignment = 3} : memref<8xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{must be a power of two, got -4}}
  vector.load %m[%i] {alignment = -4} : memref<8xf32>, vector<2xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{must be a power of two, got 12}}
  memref.assume_alignment %m, 12 : memref<8xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{cannot start at -1}}
  memref.subview %m[-1] [%i] [1] : memref<8xf32> to memref<?xf32, strided<[1], offset: -1>>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{a size cannot be negative}}
  memref.reinterpret_cast %m to offset: [0], sizes: [-2], strides: [1] : memref<8xf32> to memref<?xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{'sizes' needs 1 operands, got 0}}
  memref.reinterpret_cast %m to offset: [0], sizes: [-9223372036854775808], strides: [1] : memref<8xf32> to memref<?xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{the groups must start at 0}}
  memref.expand_shape %m [[1, 2]] output_shape [2, 4] : memref<8xf32> into memref<2x4xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{the results must have types (memref<f32>, index, index, index)}}
  memref.extract_strided_metadata %m : memref<8xf32> -> memref<f32>, index
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{may differ in the space only}}
  memref.memory_space_cast %m : memref<8xf32> to memref<8xf32, strided<[2]>, 1>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{differ in a size, stride or offset}}
  memref.cast %m : memref<8xf32> to memref<8xf32, affine_map<(d0) -> (d0 * 2)>>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{has more dimensions than}}
  vector.load %m[%i] : memref<8xf32>, vector<2x2xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{holds neither}}
  vector.load %m[%i] : memref<8xf32>, vector<2xi32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{memrefs cannot be cast}}
  arith.bitcast %m : memref<8xf32> to i32
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{cannot print a memref}}
  vector.print %m : memref<8xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{a string is printed alone}}
  vector.print %i : index str "a"
  return
}

// -----

func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @+1 {{takes 1 sizes, got 2}}
  vector.create_mask %i, %i : vector<i1>
  return
}

// -----

func.func @f(%v: vector<2xf32>) {
  // expected-error @+1 {{position -2 lies outside}}
  vector.extract %v[-2] : f32 from vector<2xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error @+1 {{cannot broadcast}}
  vector.broadcast %t : tensor<2xf32> to vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<2xf32>, %t: tensor<2xf32>, %i: index) {
  // expected-error @+1 {{the results must have types (tensor<2xf32>)}}
  "vector.transfer_write"(%v, %t, %i) <{in_bounds = [true], permutation_map = affine_map<(d) -> (d)>, operandSegmentSizes = array<i32: 1, 1, 1, 0>}> : (vector<2xf32>, tensor<2xf32>, index) -> ()
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{needs 2 weights, got 1}}
  cf.cond_br %c weights([1]), ^next, ^next
^next:
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @+1 {{must share the operands among 1 cases}}
  "cf.switch"(%n)[^next, ^next] <{case_operand_segments = array<i32: 1>, case_values = dense<1> : vector<1xi32>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()
^next:
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @+1 {{must hold 1 values of i32}}
  "cf.switch"(%n)[^next, ^next] <{case_operand_segments = array<i32: 0>, case_values = dense<1> : vector<2xi32>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()
^next:
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs at least one loop}}
  scf.parallel () = () to () step () {}
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{must stand directly in a structured}}
  linalg.yield %f : f32
}
