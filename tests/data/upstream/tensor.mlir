func.func @shapes(%x: tensor<8x4xf32>, %d: tensor<?x4xf32>, %s: tensor<1xindex>, %n: index, %f: f32) {
  tensor.empty(%n) : tensor<?x4xf32>
  tensor.bitcast %x : tensor<8x4xf32> to tensor<8x4xi32>
  tensor.cast %x : tensor<8x4xf32> to tensor<?x4xf32>
  tensor.collapse_shape %x [[0, 1]] : tensor<8x4xf32> into tensor<32xf32>
  tensor.expand_shape %d [[0, 1], [2]] output_shape [%n, 2, 4] : tensor<?x4xf32> into tensor<?x2x4xf32>
  tensor.reshape %x(%s) : (tensor<8x4xf32>, tensor<1xindex>) -> tensor<32xf32>
  tensor.concat dim(1) %x, %x : (tensor<8x4xf32>, tensor<8x4xf32>) -> tensor<8x8xf32>
  tensor.dim %d, %n : tensor<? x 4 x f32>
  tensor.rank %x : tensor<8x4xf32>
  tensor.pad %x nofold low[1, 0] high[%n, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %f : f32
  } : tensor<8x4xf32> to tensor<?x6xf32>
  return
}

func.func @elements(%x: tensor<8x4xf32>, %at: tensor<3x1xindex>, %n: index, %f: f32) {
  tensor.extract %x[%n, %n] : tensor<8x4xf32>
  tensor.insert %f into %x[%n, %n] : tensor<8x4xf32>
  tensor.from_elements %f, %f : tensor<2xf32>
  tensor.splat %f[%n] : tensor<?x2xf32>
  %row = tensor.extract_slice %x[%n, 1] [1, 2] [1, 2] : tensor<8x4xf32> to tensor<2xf32>
  tensor.insert_slice %row into %x[2, 3] [2, 1] [3, 1] : tensor<2xf32> into tensor<8x4xf32>
  %rows = tensor.gather %x[%at] gather_dims([0]) unique : (tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
  tensor.scatter %rows into %x[%at] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<8x4xf32>, tensor<3x1xindex>) -> tensor<8x4xf32>
  tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  return
}
