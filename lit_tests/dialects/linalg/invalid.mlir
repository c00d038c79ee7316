// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<4x8xf32>, %c: tensor<4x2xf32>) {
  // expected-error @below {{dimension 0 of operand #1 must be 8, found 4}}
  %0 = linalg.matmul ins(%a, %c : tensor<4x8xf32>, tensor<4x2xf32>) outs(%c : tensor<4x2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %c: tensor<4x2xf32>, %v: tensor<4xf32>) {
  // expected-error @below {{operand #1 must have rank 2, found 1}}
  %0 = linalg.matmul ins(%a, %v : tensor<4x8xf32>, tensor<4xf32>) outs(%c : tensor<4x2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %c: tensor<4x2xf32>) {
  // expected-error @below {{takes 2 'ins' and 1 'outs', found 1 and 1}}
  %0 = linalg.matmul ins(%a : tensor<4x8xf32>) outs(%c : tensor<4x2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{results must have the types of the tensors in 'outs'}}
  %0 = linalg.exp ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%i: tensor<4xi32>) {
  // expected-error @below {{'exp' is not defined on i32}}
  %0 = linalg.exp ins(%i : tensor<4xi32>) outs(%i : tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %m: memref<4xf32>) {
  // expected-error @below {{all tensors or all memrefs}}
  %0 = linalg.copy ins(%m : memref<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %w: tensor<3xf32>) {
  // expected-error @below {{reaches 5, but dimension 0 of operand #0 has size 4}}
  %0 = linalg.conv_1d ins(%v, %w : tensor<4xf32>, tensor<3xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<1x4x1xf32>, %one: tensor<1x1x1xf32>) {
  // expected-error @below {{'strides' must be 1 positive numbers}}
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<0> : tensor<1xi64>} ins(%x, %one : tensor<1x4x1xf32>, tensor<1x1x1xf32>) outs(%x : tensor<1x4x1xf32>) -> tensor<1x4x1xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{needs a kind}}
  %0 = linalg.elementwise ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{needs 2 indexing maps, found 1}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{indexing map #0 must have 1 dimensions and no symbols}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{loop d1 has no extent}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %i: tensor<4xi32>) {
  // expected-error @below {{the body must take one element of each operand, (i32, f32), found (f32, f32)}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%i : tensor<4xi32>) outs(%v : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %i: tensor<4xi32>) {
  // expected-error @below {{the body must yield one element of each output, (f32), found (i32)}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%i : tensor<4xi32>) outs(%v : tensor<4xf32>) {
  ^bb0(%in: i32, %out: f32):
    linalg.yield %in : i32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>) {
  // expected-error @below {{expected a permutation of 2 dimensions, found [0, 0]}}
  %0 = linalg.transpose ins(%a : tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) permutation = [0, 0]
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %v: tensor<4xf32>) {
  // expected-error @below {{'dimensions' must be distinct and below 2, found [2]}}
  %0 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%a : tensor<4x8xf32>) dimensions = [2]
  return
}

// -----

func.func @f() {
  // expected-error @below {{must be inside a structured linalg op}}
  %0 = linalg.index 0 : index
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{the enclosing op has 1 loops, found loop 1}}
  %0 = linalg.map outs(%v : tensor<4xf32>) (%out: f32) { %1 = linalg.index 1 : index linalg.yield %out : f32 }
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{'dimension' must be below 1, found 1}}
  %0 = linalg.softmax dimension(1) ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%i: tensor<4xi32>) {
  // expected-error @below {{must be one float tensor type}}
  %0 = linalg.softmax dimension(0) ins(%i : tensor<4xi32>) outs(%i : tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %p: tensor<4x2x4xf32>) {
  // expected-error @below {{the packed shape must be [4, 4, 2], found [4, 2, 4]}}
  %0 = linalg.pack %a inner_dims_pos = [1] inner_tiles = [2] into %p : tensor<4x8xf32> -> tensor<4x2x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf32>, %p: tensor<4x2x4xf32>) {
  // expected-error @below {{must give each tile its own dimension}}
  %0 = linalg.unpack %p inner_dims_pos = [2] inner_tiles = [4] into %a : tensor<4x2x4xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  // expected-error @below {{'linalg.softmax' on memrefs is not supported}}
  linalg.softmax dimension(0) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @below {{needs one result, found none}}
  linalg.softmax dimension(0) ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>)
  return
}

// -----

func.func @f(%m: memref<4xf32>, %p: memref<2x2xf32>) {
  // expected-error @below {{'linalg.pack' on memrefs is not supported}}
  linalg.pack %m inner_dims_pos = [0] inner_tiles = [2] into %p : memref<4xf32> -> memref<2x2xf32>
  return
}
