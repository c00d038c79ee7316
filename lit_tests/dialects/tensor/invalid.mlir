// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{needs 1 sizes, found 0}}
  %0 = tensor.empty() : tensor<?xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{element types must agree}}
  %0 = tensor.cast %v : tensor<4xf32> to tensor<4xi32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{element types must have one width}}
  %0 = tensor.bitcast %v : tensor<4xf32> to tensor<4xf16>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>) {
  // expected-error @below {{must have shape [32], found [31]}}
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<4x8xf32> into tensor<31xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>) {
  // expected-error @below {{the groups must list the dimensions}}
  %0 = tensor.collapse_shape %a [[0]] : tensor<4x8xf32> into tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{must have shape [6], found [4]}}
  %0 = tensor.expand_shape %v [[0, 1]] output_shape [2, 3] : tensor<4xf32> into tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %n: index) {
  // expected-error @below {{needs 2 indices, found 1}}
  %0 = tensor.extract %a[%n] : tensor<4x8xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %n: index, %f: f32) {
  // expected-error @below {{needs 2 indices, found 1}}
  %0 = tensor.insert %f into %a[%n] : tensor<4x8xf32>
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @below {{needs 4 elements, found 1}}
  %0 = tensor.from_elements %f : tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{the slice reaches index 4 of dimension 0, which has size 4}}
  %0 = tensor.extract_slice %v[2] [3] [1] : tensor<4xf32> to tensor<3xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %w: tensor<3xf32>) {
  // expected-error @below {{the slice must have shape [2], or that less some ones, found [3]}}
  %0 = tensor.insert_slice %w into %v[0] [2] [1] : tensor<3xf32> into tensor<4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %i: tensor<4xi32>) {
  // expected-error @below {{cannot reshape 32 elements into 4}}
  %0 = tensor.reshape %a(%i) : (tensor<4x8xf32>, tensor<4xi32>) -> tensor<1x1x1x4xf32>
  return
}

// -----

func.func @f(%w: tensor<3xf32>, %f: f32) {
  // expected-error @below {{the result must have shape [5], found [4]}}
  %0 = tensor.pad %w low[1] high[1] {
  ^bb0(%j: index):
    tensor.yield %f : f32
  } : tensor<3xf32> to tensor<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{must end in a tensor.yield of one f32}}
  %0 = tensor.generate {
  ^bb0(%j: index):
    tensor.yield %j : index
  } : tensor<4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %at: tensor<3x1xindex>) {
  // expected-error @below {{the slices must have shape [3, 8], found [4, 8]}}
  %0 = tensor.gather %a[%at] gather_dims([0]) : (tensor<4x8xf32>, tensor<3x1xindex>) -> tensor<4x8xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %w: tensor<3xf32>, %at: tensor<3x1xindex>) {
  // expected-error @below {{the indices must be integers in rows of 2}}
  %0 = tensor.scatter %w into %a[%at] scatter_dims([0, 1]) unique : (tensor<3xf32>, tensor<4x8xf32>, tensor<3x1xindex>) -> tensor<4x8xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>, %f: f32, %i: index) {
  // expected-error @+1 {{the dimension cannot be negative}}
  %0 = tensor.concat dim(-1) %t, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>, %f: f32, %i: index) {
  // expected-error @+1 {{needs 1 operands in 'high', found 0}}
  %0 = tensor.pad %t low[0] high[-9223372036854775808] { ^bb0(%j: index): tensor.yield %f : f32 } : tensor<?xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>, %f: f32) {
  // expected-error @+1 {{a size cannot be negative}}
  %0 = tensor.pad %t low[-3] high[0] { ^bb0(%j: index): tensor.yield %f : f32 } : tensor<2xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>, %f: f32, %i: index) {
  // expected-error @+1 {{a size cannot be negative}}
  %0 = tensor.expand_shape %t [[0, 1]] output_shape [-1, 2] : tensor<?xf32> into tensor<?x2xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>, %f: f32, %i: index) {
  // expected-error @+1 {{a group cannot be empty}}
  %0 = tensor.collapse_shape %t [[0], []] : tensor<?xf32> into tensor<?x1xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>, %f: f32, %i: index) {
  // expected-error @+1 {{cannot start at -1}}
  %0 = tensor.extract_slice %t[-1] [%i] [1] : tensor<?xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>, %f: f32, %i: index) {
  // expected-error @+1 {{expects parent op}}
  tensor.yield %f : f32
}
