func.func @structured(%x: tensor<4x2xf32>, %y: tensor<2x4xf32>, %v: tensor<4xf32>, %m: memref<4xf32>, %f: f32) {
  linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"], doc = "sums", library_call = "sum"}
      ins(%y : tensor<2x4xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %j = linalg.index 1 : index
    %sum = arith.addf %in, %out : f32
    linalg.yield %sum : f32
  } -> tensor<4xf32>
  linalg.map { math.exp {fastmath = #arith.fastmath<afn>} } ins(%x : tensor<4x2xf32>) outs(%x : tensor<4x2xf32>)
  linalg.reduce { arith.subf } ins(%x : tensor<4x2xf32>) outs(%v : tensor<4xf32>) dimensions = [1]
  linalg.broadcast ins(%v : tensor<4xf32>) outs(%x : tensor<4x2xf32>) dimensions = [1]
  linalg.transpose ins(%x : tensor<4x2xf32>) outs(%y : tensor<2x4xf32>) permutation = [1, 0]
  linalg.fill ins(%f : f32) outs(%m : memref<4xf32>)
  return
}

func.func @aggregate(%x: tensor<3x4xf32>, %p: tensor<2x2x2x2xf32>, %f: f32) {
  linalg.softmax dimension(1) ins(%x : tensor<3x4xf32>) outs(%x : tensor<3x4xf32>) -> tensor<3x4xf32>
  linalg.pack %x padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %p : tensor<3x4xf32> -> tensor<2x2x2x2xf32>
  linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %x : tensor<2x2x2x2xf32> -> tensor<3x4xf32>
  return
}
