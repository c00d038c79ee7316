builtin.module {
  func.func @main(%x: tensor<?x8xf32>, %w: tensor<6x4xf32>, %at: tensor<3xindex>, %n: index) -> (tensor<?xf32>, tensor<3xf32>, tensor<2x12xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.000000e+00 : f32
    %c0_1 = arith.constant 0 : index
    %rows = tensor.dim %x, %c0_1 : tensor<?x8xf32>
    %product = scf.execute_region -> (tensor<?x4xf32>) {
      %padded = tensor.pad %w low[1, 0] high[1, 0] {
      ^bb0(%i: index, %j: index):
        tensor.yield %zero : f32
      } : tensor<6x4xf32> to tensor<8x4xf32>
      %empty = tensor.empty(%rows) : tensor<?x4xf32>
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x4xf32>) -> tensor<?x4xf32>
      %product_1 = linalg.matmul ins(%x, %padded : tensor<?x8xf32>, tensor<8x4xf32>) outs(%zeros : tensor<?x4xf32>) -> tensor<?x4xf32>
      scf.yield %product_1 : tensor<?x4xf32>
    } {musa.fused}
    %0 = arith.cmpi ult, %c0_1, %rows : index
    %1 = arith.cmpi eq, %rows, %c0_1 : index
    %2 = arith.ori %0, %1 : i1
    cf.assert %2, "tensor.extract_slice: the slice must lie inside the tensor"
    %3 = arith.constant -1 : index
    %4 = arith.addi %rows, %3 : index
    %5 = arith.cmpi ult, %4, %rows : index
    %6 = arith.ori %5, %1 : i1
    cf.assert %6, "tensor.extract_slice: the slice must lie inside the tensor"
    %sums = scf.execute_region -> (tensor<?xf32>) {
      %first = tensor.extract_slice %x[0, 1] [%rows, 1] [1, 1] : tensor<?x8xf32> to tensor<?xf32>
      %sums_1 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%product : tensor<?x4xf32>) outs(%first : tensor<?xf32>) {
      ^bb0(%e: f32, %sum: f32):
        %power = math.exp %e : f32
        %next = arith.addf %sum, %power : f32
        linalg.yield %next : f32
      } -> tensor<?xf32>
      scf.yield %sums_1 : tensor<?xf32>
    } {musa.fused}
    %picked = scf.execute_region -> (tensor<3xf32>) {
      %three = tensor.empty() : tensor<3xf32>
      %picked_1 = linalg.map ins(%at : tensor<3xindex>) outs(%three : tensor<3xf32>) (%k: index, %old: f32) {
        %i_1 = linalg.index 0 : index
        %e_1 = tensor.extract %w[%k, %i_1] : tensor<6x4xf32>
        linalg.yield %e_1 : f32
      }
      scf.yield %picked_1 : tensor<3xf32>
    } {musa.fused}
    %flat = tensor.collapse_shape %w [[0 : i64, 1 : i64]] : tensor<6x4xf32> into tensor<24xf32>
    %wide = tensor.expand_shape %flat [[0 : i64, 1 : i64]] output_shape [2, 12] : tensor<24xf32> into tensor<2x12xf32>
    %filled = scf.for %i_2 = %c0 to %n step %c1 iter_args(%all = %wide) -> (tensor<2x12xf32>) {
      %c12 = arith.constant 12 : index
      %7 = arith.cmpi ult, %i_2, %c12 : index
      cf.assert %7, "tensor.insert_slice: the slice must lie inside the tensor"
      %c4 = arith.constant 4 : index
      %8 = arith.addi %i_2, %c4 : index
      %9 = arith.cmpi ult, %8, %c12 : index
      cf.assert %9, "tensor.insert_slice: the slice must lie inside the tensor"
      %next_1 = scf.execute_region -> (tensor<2x12xf32>) {
        %next_2 = tensor.insert_slice %picked into %all[1, %i_2] [1, 3] [1, 2] : tensor<3xf32> into tensor<2x12xf32>
        scf.yield %next_2 : tensor<2x12xf32>
      } {musa.fused}
      scf.yield %next_1 : tensor<2x12xf32>
    }
    func.return %sums, %picked, %filled : tensor<?xf32>, tensor<3xf32>, tensor<2x12xf32>
  }
}
