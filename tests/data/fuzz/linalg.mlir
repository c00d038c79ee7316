#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%x: tensor<?x8xf32>, %w: tensor<6x4xf32>, %at: tensor<3xindex>, %n: index) -> (tensor<?xf32>, tensor<3xf32>, tensor<2x12xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x8xf32>
  %padded = tensor.pad %w low[1, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<6x4xf32> to tensor<8x4xf32>
  %empty = tensor.empty(%rows) : tensor<?x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x4xf32>) -> tensor<?x4xf32>
  %product = linalg.matmul ins(%x, %padded : tensor<?x8xf32>, tensor<8x4xf32>) outs(%zeros : tensor<?x4xf32>) -> tensor<?x4xf32>
  %first = tensor.extract_slice %x[0, 1] [%rows, 1] [1, 1] : tensor<?x8xf32> to tensor<?xf32>
  %sums = linalg.generic {indexing_maps = [#both, #row], iterator_types = ["parallel", "reduction"]} ins(%product : tensor<?x4xf32>) outs(%first : tensor<?xf32>) {
  ^bb0(%e: f32, %sum: f32):
    %power = math.exp %e : f32
    %next = arith.addf %sum, %power : f32
    linalg.yield %next : f32
  } -> tensor<?xf32>
  %three = tensor.empty() : tensor<3xf32>
  %picked = linalg.map ins(%at : tensor<3xindex>) outs(%three : tensor<3xf32>) (%k: index, %old: f32) {
    %i = linalg.index 0 : index
    %e = tensor.extract %w[%k, %i] : tensor<6x4xf32>
    linalg.yield %e : f32
  }
  %flat = tensor.collapse_shape %w [[0, 1]] : tensor<6x4xf32> into tensor<24xf32>
  %wide = tensor.expand_shape %flat [[0, 1]] output_shape [2, 12] : tensor<24xf32> into tensor<2x12xf32>
  %filled = scf.for %i = %c0 to %n step %c1 iter_args(%all = %wide) -> tensor<2x12xf32> {
    %next = tensor.insert_slice %picked into %all[1, %i] [1, 3] [1, 2] : tensor<3xf32> into tensor<2x12xf32>
    scf.yield %next : tensor<2x12xf32>
  }
  return %sums, %picked, %filled : tensor<?xf32>, tensor<3xf32>, tensor<2x12xf32>
}
