#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
#map2 = affine_map<() -> ()>
module @jit__lambda {
  func.func public @main(%arg0: tensor<5x7xf32>) -> (tensor<5x7xf32>, tensor<i32>) {
    %c1_i32 = arith.constant 1 : i32
    %cst = arith.constant 1.500000e+00 : f32
    %cst_0 = arith.constant 5.000000e+02 : f32
    %cst_1 = arith.constant 0.000000e+00 : f32
    %cst_2 = arith.constant dense<0> : tensor<i32>
    %0:2 = scf.while (%arg1 = %arg0, %arg2 = %cst_2) : (tensor<5x7xf32>, tensor<i32>) -> (tensor<5x7xf32>, tensor<i32>) {
      %1 = tensor.empty() : tensor<f32>
      %2 = linalg.fill ins(%cst_1 : f32) outs(%1 : tensor<f32>) -> tensor<f32>
      %3 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "reduction"]} ins(%arg1 : tensor<5x7xf32>) outs(%2 : tensor<f32>) {
      ^bb0(%in: f32, %out: f32):
        %6 = arith.addf %out, %in : f32
        linalg.yield %6 : f32
      } -> tensor<f32>
      %4 = tensor.empty() : tensor<i1>
      %5 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = []} ins(%3 : tensor<f32>) outs(%4 : tensor<i1>) {
      ^bb0(%in: f32, %out: i1):
        %6 = arith.cmpf olt, %in, %cst_0 : f32
        linalg.yield %6 : i1
      } -> tensor<i1>
      %extracted = tensor.extract %5[] : tensor<i1>
      scf.condition(%extracted) %arg1, %arg2 : tensor<5x7xf32>, tensor<i32>
    } do {
    ^bb0(%arg1: tensor<5x7xf32>, %arg2: tensor<i32>):
      %1 = tensor.empty() : tensor<5x7xf32>
      %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<5x7xf32>) outs(%1 : tensor<5x7xf32>) {
      ^bb0(%in: f32, %out: f32):
        %7 = math.absf %in : f32
        linalg.yield %7 : f32
      } -> tensor<5x7xf32>
      %3 = tensor.empty() : tensor<5x7xf32>
      %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%2 : tensor<5x7xf32>) outs(%3 : tensor<5x7xf32>) {
      ^bb0(%in: f32, %out: f32):
        %7 = arith.mulf %in, %cst : f32
        linalg.yield %7 : f32
      } -> tensor<5x7xf32>
      %5 = tensor.empty() : tensor<i32>
      %6 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = []} ins(%arg2 : tensor<i32>) outs(%5 : tensor<i32>) {
      ^bb0(%in: i32, %out: i32):
        %7 = arith.addi %in, %c1_i32 : i32
        linalg.yield %7 : i32
      } -> tensor<i32>
      scf.yield %4, %6 : tensor<5x7xf32>, tensor<i32>
    }
    return %0#0, %0#1 : tensor<5x7xf32>, tensor<i32>
  }
}

