// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-LABEL: func.func @named(
// CHECK-ALL-NEXT: {{^}}  func.func @named(%[[A:[-.$0-9A-Z_a-z]+]]: tensor<8x4xi8>, %[[C:[-.$0-9A-Z_a-z]+]]: tensor<4x4xi32>, %[[X:[-.$0-9A-Z_a-z]+]]: tensor<4x4xf32>, %[[V:[-.$0-9A-Z_a-z]+]]: tensor<4xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>] {cast = #linalg.type_fn<cast_unsigned>} ins(%[[A]], %[[A]] : tensor<8x4xi8>, tensor<8x4xi8>) outs(%[[C]] : tensor<4x4xi32>) -> tensor<4x4xi32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>] ins(%[[X]], %[[V]] : tensor<4x4xf32>, tensor<4xf32>) outs(%[[X]] : tensor<4x4xf32>) -> tensor<4x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @primitive(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<4x4xf32>, %[[V:[-.$0-9A-Z_a-z]+]]: tensor<4xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = linalg.map ins(%[[X]] : tensor<4x4xf32>) outs(%[[X]] : tensor<4x4xf32>) (%[[V1:[-.$0-9A-Z_a-z]+]]: f32, %[[V2:[-.$0-9A-Z_a-z]+]]: f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V3:[-.$0-9A-Z_a-z]+]] = math.exp %[[V1]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      linalg.yield %[[V3]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = linalg.reduce ins(%[[X]] : tensor<4x4xf32>) outs(%[[V]] : tensor<4xf32>) dimensions = [1] (%[[V5:[-.$0-9A-Z_a-z]+]]: f32, %[[V6:[-.$0-9A-Z_a-z]+]]: f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V7:[-.$0-9A-Z_a-z]+]] = arith.subf %[[V6]], %[[V5]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      linalg.yield %[[V7]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = linalg.broadcast ins(%[[V]] : tensor<4xf32>) outs(%[[X]] : tensor<4x4xf32>) dimensions = [0]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = linalg.transpose ins(%[[X]] : tensor<4x4xf32>) outs(%[[X]] : tensor<4x4xf32>) permutation = [1, 0]{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @aggregate(%[[X:[-.$0-9A-Z_a-z]+]]: tensor<3x4xf32>, %[[P:[-.$0-9A-Z_a-z]+]]: tensor<2x2x2x2xf32>, %[[F:[-.$0-9A-Z_a-z]+]]: f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = linalg.softmax dimension(1) ins(%[[X]] : tensor<3x4xf32>) outs(%[[X]] : tensor<3x4xf32>) -> tensor<3x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = linalg.pack %[[X]] padding_value(%[[F]] : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %[[P]] : tensor<3x4xf32> -> tensor<2x2x2x2xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = linalg.unpack %[[P]] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %[[X]] : tensor<2x2x2x2xf32> -> tensor<3x4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @aggregate(%x: tensor<3x4xf32>, %p: tensor<2x2x2x2xf32>, %f: f32) {
  // CHECK: linalg.softmax dimension(1) ins(%x : tensor<3x4xf32>) outs(%x : tensor<3x4xf32>) -> tensor<3x4xf32>
  %0 = linalg.softmax dimension(1) ins(%x : tensor<3x4xf32>) outs(%x : tensor<3x4xf32>) -> tensor<3x4xf32>
  // CHECK: linalg.pack %x padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %p : tensor<3x4xf32> -> tensor<2x2x2x2xf32>
  %1 = linalg.pack %x padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %p : tensor<3x4xf32> -> tensor<2x2x2x2xf32>
  // CHECK: linalg.unpack %p inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %x : tensor<2x2x2x2xf32> -> tensor<3x4xf32>
  %2 = linalg.unpack %p inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %x : tensor<2x2x2x2xf32> -> tensor<3x4xf32>
  return
}
