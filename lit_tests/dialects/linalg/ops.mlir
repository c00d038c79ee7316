// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s

// CHECK-LABEL: func.func @named(
func.func @named(%a: tensor<8x4xi8>, %c: tensor<4x4xi32>, %x: tensor<4x4xf32>, %v: tensor<4xf32>) {
  // CHECK: linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0)>, {{.*}}] {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %a : tensor<8x4xi8>, tensor<8x4xi8>) outs(%c : tensor<4x4xi32>) -> tensor<4x4xi32>
  %0 = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
      {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<8x4xi8>, tensor<8x4xi8>) outs(%c : tensor<4x4xi32>) -> tensor<4x4xi32>
  // CHECK: linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [{{.*}}-> (d1)>, {{.*}}] ins(%x, %v :
  %1 = linalg.elementwise kind=#linalg.elementwise_kind<sub>
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]
      ins(%x, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// CHECK-LABEL: func.func @primitive(
func.func @primitive(%x: tensor<4x4xf32>, %v: tensor<4xf32>) {
  // CHECK:      linalg.map ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) (%[[IN:.+]]: f32, %{{.+}}: f32) {
  // CHECK-NEXT:   math.exp %[[IN]] : f32
  %0 = linalg.map { math.exp } ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>)
  // CHECK:      linalg.reduce ins(%x : tensor<4x4xf32>) outs(%v : tensor<4xf32>) dimensions = [1] (%[[IN:.+]]: f32, %[[OUT:.+]]: f32) {
  // CHECK-NEXT:   arith.subf %[[OUT]], %[[IN]] : f32
  %1 = linalg.reduce { arith.subf } ins(%x : tensor<4x4xf32>) outs(%v : tensor<4xf32>) dimensions = [1]
  // CHECK: linalg.broadcast ins(%v : tensor<4xf32>) outs(%x : tensor<4x4xf32>) dimensions = [0]
  %2 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%x : tensor<4x4xf32>) dimensions = [0]
  // CHECK: linalg.transpose ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) permutation = [1, 0]
  %3 = linalg.transpose ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) permutation = [1, 0]
  return
}

// CHECK-LABEL: func.func @aggregate(
func.func @aggregate(%x: tensor<3x4xf32>, %p: tensor<2x2x2x2xf32>, %f: f32) {
  // CHECK: linalg.softmax dimension(1) ins(%x : tensor<3x4xf32>) outs(%x : tensor<3x4xf32>) -> tensor<3x4xf32>
  %0 = linalg.softmax dimension(1) ins(%x : tensor<3x4xf32>) outs(%x : tensor<3x4xf32>) -> tensor<3x4xf32>
  // CHECK: linalg.pack %x padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %p : tensor<3x4xf32> -> tensor<2x2x2x2xf32>
  %1 = linalg.pack %x padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %p : tensor<3x4xf32> -> tensor<2x2x2x2xf32>
  // CHECK: linalg.unpack %p inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %x : tensor<2x2x2x2xf32> -> tensor<3x4xf32>
  %2 = linalg.unpack %p inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %x : tensor<2x2x2x2xf32> -> tensor<3x4xf32>
  return
}
