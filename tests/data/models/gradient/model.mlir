#map = affine_map<(d0, d1) -> ()>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<() -> ()>
#map3 = affine_map<(d0, d1, d2) -> (d2, d0)>
#map4 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map5 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map6 = affine_map<(d0, d1) -> (d1, d0)>
#map7 = affine_map<(d0, d1) -> (d0)>
#map8 = affine_map<(d0) -> ()>
#map9 = affine_map<(d0) -> (d0)>
#map10 = affine_map<(d0, d1) -> (d0, 0)>
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<12x10xf32>, %arg1: tensor<7x12xf32>) -> (tensor<12x10xf32> {jax.result_info = "result"}) {
    %0 = tensor.empty() : tensor<7x10xf32>
    %cst = arith.constant 0.000000e+00 : f32
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<7x10xf32>) -> tensor<7x10xf32>
    %2 = linalg.matmul ins(%arg1, %arg0 : tensor<7x12xf32>, tensor<12x10xf32>) outs(%1 : tensor<7x10xf32>) -> tensor<7x10xf32>
    %3 = call @relu(%2) : (tensor<7x10xf32>) -> tensor<7x10xf32>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<f32>
    %4 = tensor.empty() : tensor<7x10xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<f32>) outs(%4 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x10xf32>
    %6 = tensor.empty() : tensor<7x10xi1>
    %7 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%2, %5 : tensor<7x10xf32>, tensor<7x10xf32>) outs(%6 : tensor<7x10xi1>) {
    ^bb0(%in: f32, %in_7: f32, %out: i1):
      %23 = arith.cmpf ogt, %in, %in_7 : f32
      linalg.yield %23 : i1
    } -> tensor<7x10xi1>
    %8:2 = call @log_softmax(%3) : (tensor<7x10xf32>) -> (tensor<7x10xf32>, tensor<7x1xf32>)
    %cst_1 = arith.constant dense<1.000000e+00> : tensor<f32>
    %cst_2 = arith.constant dense<7.000000e+01> : tensor<f32>
    %9 = tensor.empty() : tensor<f32>
    %cst_3 = arith.constant 1.000000e+00 : f32
    %cst_4 = arith.constant 7.000000e+01 : f32
    %10 = linalg.generic {indexing_maps = [#map2], iterator_types = []} outs(%9 : tensor<f32>) {
    ^bb0(%out: f32):
      %23 = arith.divf %cst_3, %cst_4 : f32
      linalg.yield %23 : f32
    } -> tensor<f32>
    %11 = tensor.empty() : tensor<7x10xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<f32>) outs(%11 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x10xf32>
    %13 = call @log_softmax_0(%8#0, %8#1, %12) : (tensor<7x10xf32>, tensor<7x1xf32>, tensor<7x10xf32>) -> tensor<7x10xf32>
    %cst_5 = arith.constant dense<0.000000e+00> : tensor<f32>
    %14 = tensor.empty() : tensor<7x10xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_5 : tensor<f32>) outs(%14 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x10xf32>
    %16 = tensor.empty() : tensor<7x10xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%7, %13, %15 : tensor<7x10xi1>, tensor<7x10xf32>, tensor<7x10xf32>) outs(%16 : tensor<7x10xf32>) {
    ^bb0(%in: i1, %in_7: f32, %in_8: f32, %out: f32):
      %23 = arith.select %in, %in_7, %in_8 : f32
      linalg.yield %23 : f32
    } -> tensor<7x10xf32>
    %18 = tensor.empty() : tensor<10x12xf32>
    %cst_6 = arith.constant 0.000000e+00 : f32
    %19 = linalg.fill ins(%cst_6 : f32) outs(%18 : tensor<10x12xf32>) -> tensor<10x12xf32>
    %20 = linalg.generic {indexing_maps = [#map3, #map4, #map5], iterator_types = ["parallel", "parallel", "reduction"]} ins(%17, %arg1 : tensor<7x10xf32>, tensor<7x12xf32>) outs(%19 : tensor<10x12xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %23 = arith.mulf %in, %in_7 : f32
      %24 = arith.addf %out, %23 : f32
      linalg.yield %24 : f32
    } -> tensor<10x12xf32>
    %21 = tensor.empty() : tensor<12x10xf32>
    %22 = linalg.generic {indexing_maps = [#map6, #map1], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<10x12xf32>) outs(%21 : tensor<12x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<12x10xf32>
    return %22 : tensor<12x10xf32>
  }
  func.func private @relu(%arg0: tensor<7x10xf32>) -> tensor<7x10xf32> {
    %cst = arith.constant dense<0.000000e+00> : tensor<f32>
    %0 = tensor.empty() : tensor<7x10xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<f32>) outs(%0 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x10xf32>
    %2 = tensor.empty() : tensor<7x10xf32>
    %3 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg0, %1 : tensor<7x10xf32>, tensor<7x10xf32>) outs(%2 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %4 = arith.maximumf %in, %in_0 : f32
      linalg.yield %4 : f32
    } -> tensor<7x10xf32>
    return %3 : tensor<7x10xf32>
  }
  func.func private @log_softmax(%arg0: tensor<7x10xf32>) -> (tensor<7x10xf32>, tensor<7x1xf32>) {
    %cst = arith.constant dense<0xFF800000> : tensor<f32>
    %cst_0 = arith.constant 0xFF800000 : f32
    %0 = tensor.empty() : tensor<7xf32>
    %1 = linalg.fill ins(%cst_0 : f32) outs(%0 : tensor<7xf32>) -> tensor<7xf32>
    %2 = linalg.generic {indexing_maps = [#map1, #map7], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<7x10xf32>) outs(%1 : tensor<7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_4 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_4[] : tensor<f32>
      %extracted_5 = tensor.extract %from_elements[] : tensor<f32>
      %20 = arith.maximumf %extracted, %extracted_5 : f32
      %from_elements_6 = tensor.from_elements %20 : tensor<f32>
      %extracted_7 = tensor.extract %from_elements_6[] : tensor<f32>
      linalg.yield %extracted_7 : f32
    } -> tensor<7xf32>
    %cst_1 = arith.constant dense<0xFF800000> : tensor<f32>
    %3 = tensor.empty() : tensor<7xf32>
    %4 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel"]} ins(%cst_1 : tensor<f32>) outs(%3 : tensor<7xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7xf32>
    %5 = tensor.empty() : tensor<7xf32>
    %6 = linalg.generic {indexing_maps = [#map9, #map9, #map9], iterator_types = ["parallel"]} ins(%4, %2 : tensor<7xf32>, tensor<7xf32>) outs(%5 : tensor<7xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %20 = arith.maximumf %in, %in_4 : f32
      linalg.yield %20 : f32
    } -> tensor<7xf32>
    %7 = tensor.empty() : tensor<7x1xf32>
    %8 = linalg.generic {indexing_maps = [#map7, #map1], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<7xf32>) outs(%7 : tensor<7x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x1xf32>
    %9 = tensor.empty() : tensor<7x10xf32>
    %10 = linalg.generic {indexing_maps = [#map10, #map1], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<7x1xf32>) outs(%9 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x10xf32>
    %11 = tensor.empty() : tensor<7x10xf32>
    %12 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg0, %10 : tensor<7x10xf32>, tensor<7x10xf32>) outs(%11 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %20 = arith.subf %in, %in_4 : f32
      linalg.yield %20 : f32
    } -> tensor<7x10xf32>
    %13 = tensor.empty() : tensor<7x10xf32>
    %14 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<7x10xf32>) outs(%13 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %20 = math.exp %in : f32
      linalg.yield %20 : f32
    } -> tensor<7x10xf32>
    %cst_2 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_3 = arith.constant 0.000000e+00 : f32
    %15 = tensor.empty() : tensor<7xf32>
    %16 = linalg.fill ins(%cst_3 : f32) outs(%15 : tensor<7xf32>) -> tensor<7xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map7], iterator_types = ["parallel", "reduction"]} ins(%14 : tensor<7x10xf32>) outs(%16 : tensor<7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_4 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_4[] : tensor<f32>
      %extracted_5 = tensor.extract %from_elements[] : tensor<f32>
      %20 = arith.addf %extracted, %extracted_5 : f32
      %from_elements_6 = tensor.from_elements %20 : tensor<f32>
      %extracted_7 = tensor.extract %from_elements_6[] : tensor<f32>
      linalg.yield %extracted_7 : f32
    } -> tensor<7xf32>
    %18 = tensor.empty() : tensor<7x1xf32>
    %19 = linalg.generic {indexing_maps = [#map7, #map1], iterator_types = ["parallel", "parallel"]} ins(%17 : tensor<7xf32>) outs(%18 : tensor<7x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x1xf32>
    return %14, %19 : tensor<7x10xf32>, tensor<7x1xf32>
  }
  func.func private @log_softmax_0(%arg0: tensor<7x10xf32>, %arg1: tensor<7x1xf32>, %arg2: tensor<7x10xf32>) -> tensor<7x10xf32> {
    %0 = tensor.empty() : tensor<7x10xf32>
    %1 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg2 : tensor<7x10xf32>) outs(%0 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %16 = arith.negf %in : f32
      linalg.yield %16 : f32
    } -> tensor<7x10xf32>
    %cst = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_0 = arith.constant 0.000000e+00 : f32
    %2 = tensor.empty() : tensor<7xf32>
    %3 = linalg.fill ins(%cst_0 : f32) outs(%2 : tensor<7xf32>) -> tensor<7xf32>
    %4 = linalg.generic {indexing_maps = [#map1, #map7], iterator_types = ["parallel", "reduction"]} ins(%1 : tensor<7x10xf32>) outs(%3 : tensor<7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_3 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_3[] : tensor<f32>
      %extracted_4 = tensor.extract %from_elements[] : tensor<f32>
      %16 = arith.addf %extracted, %extracted_4 : f32
      %from_elements_5 = tensor.from_elements %16 : tensor<f32>
      %extracted_6 = tensor.extract %from_elements_5[] : tensor<f32>
      linalg.yield %extracted_6 : f32
    } -> tensor<7xf32>
    %expanded = tensor.expand_shape %4 [[0, 1]] output_shape [7, 1] : tensor<7xf32> into tensor<7x1xf32>
    %5 = tensor.empty() : tensor<7x1xf32>
    %6 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%expanded, %arg1 : tensor<7x1xf32>, tensor<7x1xf32>) outs(%5 : tensor<7x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %16 = arith.divf %in, %in_3 : f32
      linalg.yield %16 : f32
    } -> tensor<7x1xf32>
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_2 = arith.constant 0.000000e+00 : f32
    %7 = tensor.empty() : tensor<7xf32>
    %8 = linalg.fill ins(%cst_2 : f32) outs(%7 : tensor<7xf32>) -> tensor<7xf32>
    %9 = linalg.generic {indexing_maps = [#map1, #map7], iterator_types = ["parallel", "reduction"]} ins(%6 : tensor<7x1xf32>) outs(%8 : tensor<7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_3 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_3[] : tensor<f32>
      %extracted_4 = tensor.extract %from_elements[] : tensor<f32>
      %16 = arith.addf %extracted, %extracted_4 : f32
      %from_elements_5 = tensor.from_elements %16 : tensor<f32>
      %extracted_6 = tensor.extract %from_elements_5[] : tensor<f32>
      linalg.yield %extracted_6 : f32
    } -> tensor<7xf32>
    %10 = tensor.empty() : tensor<7x10xf32>
    %11 = linalg.generic {indexing_maps = [#map7, #map1], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<7xf32>) outs(%10 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x10xf32>
    %12 = tensor.empty() : tensor<7x10xf32>
    %13 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%11, %arg0 : tensor<7x10xf32>, tensor<7x10xf32>) outs(%12 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %16 = arith.mulf %in, %in_3 : f32
      linalg.yield %16 : f32
    } -> tensor<7x10xf32>
    %14 = tensor.empty() : tensor<7x10xf32>
    %15 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg2, %13 : tensor<7x10xf32>, tensor<7x10xf32>) outs(%14 : tensor<7x10xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %16 = arith.addf %in, %in_3 : f32
      linalg.yield %16 : f32
    } -> tensor<7x10xf32>
    return %15 : tensor<7x10xf32>
  }
}

