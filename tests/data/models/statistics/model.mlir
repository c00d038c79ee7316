#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0, 0)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0) -> (d0)>
#map4 = affine_map<(d0, d1) -> (0, 0)>
#map5 = affine_map<(d0, d1) -> ()>
#map6 = affine_map<() -> ()>
#map7 = affine_map<(d0, d1) -> (d1)>
#map8 = affine_map<(d0) -> ()>
module {
  func.func @main(%arg0: tensor<9x17xf32>) -> (tensor<9xf32>, tensor<f32>, tensor<17xf32>, tensor<9xf32>, tensor<17xi64>, tensor<i64>, tensor<9xf32>, tensor<9xi1>, tensor<i1>, tensor<f32>) {
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0.000000e+00 : f64
    %cst_0 = arith.constant 0.000000e+00 : f32
    %cst_1 = arith.constant 1.000000e+00 : f32
    %cst_2 = arith.constant 0xFF800000 : f32
    %cst_3 = arith.constant 0x7F800000 : f32
    %false = arith.constant false
    %true = arith.constant true
    %cst_4 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_5 = arith.constant 1.520000e+02 : f64
    %cst_6 = arith.constant 1.600000e+01 : f64
    %cst_7 = arith.constant 0x7FF0000000000000 : f64
    %cst_8 = arith.constant 1.700000e+01 : f64
    %cst_9 = arith.constant 1.530000e+02 : f64
    %cst_10 = arith.constant 5.000000e-01 : f32
    %cst_11 = arith.constant -3.000000e+00 : f32
    %cst_12 = arith.constant 2.000000e+00 : f32
    %0 = tensor.empty() : tensor<9x17xf64>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<9x17xf32>) outs(%0 : tensor<9x17xf64>) {
    ^bb0(%in: f32, %out: f64):
      %67 = arith.extf %in : f32 to f64
      linalg.yield %67 : f64
    } -> tensor<9x17xf64>
    %2 = tensor.empty() : tensor<9x1xf64>
    %3 = linalg.fill ins(%cst : f64) outs(%2 : tensor<9x1xf64>) -> tensor<9x1xf64>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%1 : tensor<9x17xf64>) outs(%3 : tensor<9x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %67 = arith.addf %in, %out : f64
      linalg.yield %67 : f64
    } -> tensor<9x1xf64>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%4 : tensor<9x1xf64>) outs(%2 : tensor<9x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %67 = arith.divf %in, %cst_8 : f64
      linalg.yield %67 : f64
    } -> tensor<9x1xf64>
    %6 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %5 : tensor<9x17xf64>, tensor<9x1xf64>) outs(%0 : tensor<9x17xf64>) {
    ^bb0(%in: f64, %in_14: f64, %out: f64):
      %67 = arith.subf %in, %in_14 : f64
      linalg.yield %67 : f64
    } -> tensor<9x17xf64>
    %7 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %6 : tensor<9x17xf64>, tensor<9x17xf64>) outs(%0 : tensor<9x17xf64>) {
    ^bb0(%in: f64, %in_14: f64, %out: f64):
      %67 = arith.mulf %in, %in_14 : f64
      linalg.yield %67 : f64
    } -> tensor<9x17xf64>
    %8 = tensor.empty() : tensor<9xf64>
    %9 = linalg.fill ins(%cst : f64) outs(%8 : tensor<9xf64>) -> tensor<9xf64>
    %10 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction"]} ins(%7 : tensor<9x17xf64>) outs(%9 : tensor<9xf64>) {
    ^bb0(%in: f64, %out: f64):
      %67 = arith.addf %in, %out : f64
      linalg.yield %67 : f64
    } -> tensor<9xf64>
    %11 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%10 : tensor<9xf64>) outs(%8 : tensor<9xf64>) {
    ^bb0(%in: f64, %out: f64):
      %67 = arith.divf %in, %cst_6 : f64
      linalg.yield %67 : f64
    } -> tensor<9xf64>
    %12 = tensor.empty() : tensor<9xf32>
    %13 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%11 : tensor<9xf64>) outs(%12 : tensor<9xf32>) {
    ^bb0(%in: f64, %out: f32):
      %67 = arith.truncf %in : f64 to f32
      linalg.yield %67 : f32
    } -> tensor<9xf32>
    %14 = tensor.empty() : tensor<1x1xf64>
    %15 = linalg.fill ins(%cst : f64) outs(%14 : tensor<1x1xf64>) -> tensor<1x1xf64>
    %16 = linalg.generic {indexing_maps = [#map, #map4], iterator_types = ["reduction", "reduction"]} ins(%1 : tensor<9x17xf64>) outs(%15 : tensor<1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %67 = arith.addf %in, %out : f64
      linalg.yield %67 : f64
    } -> tensor<1x1xf64>
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<1x1xf64>) outs(%14 : tensor<1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %67 = arith.divf %in, %cst_9 : f64
      linalg.yield %67 : f64
    } -> tensor<1x1xf64>
    %18 = linalg.generic {indexing_maps = [#map, #map4, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %17 : tensor<9x17xf64>, tensor<1x1xf64>) outs(%0 : tensor<9x17xf64>) {
    ^bb0(%in: f64, %in_14: f64, %out: f64):
      %67 = arith.subf %in, %in_14 : f64
      linalg.yield %67 : f64
    } -> tensor<9x17xf64>
    %19 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%18, %18 : tensor<9x17xf64>, tensor<9x17xf64>) outs(%0 : tensor<9x17xf64>) {
    ^bb0(%in: f64, %in_14: f64, %out: f64):
      %67 = arith.mulf %in, %in_14 : f64
      linalg.yield %67 : f64
    } -> tensor<9x17xf64>
    %20 = tensor.empty() : tensor<f64>
    %21 = linalg.fill ins(%cst : f64) outs(%20 : tensor<f64>) -> tensor<f64>
    %22 = linalg.generic {indexing_maps = [#map, #map5], iterator_types = ["reduction", "reduction"]} ins(%19 : tensor<9x17xf64>) outs(%21 : tensor<f64>) {
    ^bb0(%in: f64, %out: f64):
      %67 = arith.addf %in, %out : f64
      linalg.yield %67 : f64
    } -> tensor<f64>
    %23 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = []} ins(%22 : tensor<f64>) outs(%20 : tensor<f64>) {
    ^bb0(%in: f64, %out: f64):
      %67 = arith.divf %in, %cst_5 : f64
      linalg.yield %67 : f64
    } -> tensor<f64>
    %24 = tensor.empty() : tensor<f32>
    %25 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = []} ins(%23 : tensor<f64>) outs(%24 : tensor<f32>) {
    ^bb0(%in: f64, %out: f32):
      %67 = arith.truncf %in : f64 to f32
      linalg.yield %67 : f32
    } -> tensor<f32>
    %26 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = []} ins(%25 : tensor<f32>) outs(%24 : tensor<f32>) {
    ^bb0(%in: f32, %out: f32):
      %67 = math.sqrt %in : f32
      linalg.yield %67 : f32
    } -> tensor<f32>
    %27 = tensor.empty() : tensor<17xf32>
    %28 = linalg.fill ins(%cst_0 : f32) outs(%27 : tensor<17xf32>) -> tensor<17xf32>
    %29 = linalg.generic {indexing_maps = [#map, #map7], iterator_types = ["reduction", "parallel"]} ins(%arg0 : tensor<9x17xf32>) outs(%28 : tensor<17xf32>) {
    ^bb0(%in: f32, %out: f32):
      %67 = math.absf %in : f32
      %68 = math.powf %67, %cst_12 : f32
      %69 = arith.addf %68, %out : f32
      linalg.yield %69 : f32
    } -> tensor<17xf32>
    %30 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%29 : tensor<17xf32>) outs(%27 : tensor<17xf32>) {
    ^bb0(%in: f32, %out: f32):
      %67 = math.powf %in, %cst_10 : f32
      linalg.yield %67 : f32
    } -> tensor<17xf32>
    %31 = tensor.empty() : tensor<9xi64>
    %32 = linalg.fill ins(%c0_i64 : i64) outs(%31 : tensor<9xi64>) -> tensor<9xi64>
    %33 = linalg.fill ins(%cst_2 : f32) outs(%12 : tensor<9xf32>) -> tensor<9xf32>
    %34:2 = linalg.generic {indexing_maps = [#map, #map2, #map2], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<9x17xf32>) outs(%33, %32 : tensor<9xf32>, tensor<9xi64>) {
    ^bb0(%in: f32, %out: f32, %out_14: i64):
      %67 = linalg.index 1 : index
      %68 = arith.index_cast %67 : index to i64
      %69 = arith.maximumf %in, %out : f32
      %70 = arith.cmpf ogt, %in, %out : f32
      %71 = arith.select %70, %68, %out_14 : i64
      linalg.yield %69, %71 : f32, i64
    } -> (tensor<9xf32>, tensor<9xi64>)
    %expanded = tensor.expand_shape %34#0 [[0, 1]] output_shape [9, 1] : tensor<9xf32> into tensor<9x1xf32>
    %35 = tensor.empty() : tensor<9x1xf32>
    %36 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%expanded : tensor<9x1xf32>) outs(%35 : tensor<9x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %67 = math.absf %in : f32
      linalg.yield %67 : f32
    } -> tensor<9x1xf32>
    %37 = tensor.empty() : tensor<9x1xi1>
    %38 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%36 : tensor<9x1xf32>) outs(%37 : tensor<9x1xi1>) {
    ^bb0(%in: f32, %out: i1):
      %67 = arith.extf %in : f32 to f64
      %68 = arith.cmpf oeq, %67, %cst_7 : f64
      linalg.yield %68 : i1
    } -> tensor<9x1xi1>
    %39 = linalg.generic {indexing_maps = [#map, #map5, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%38, %cst_4, %expanded : tensor<9x1xi1>, tensor<f32>, tensor<9x1xf32>) outs(%35 : tensor<9x1xf32>) {
    ^bb0(%in: i1, %in_14: f32, %in_15: f32, %out: f32):
      %67 = arith.select %in, %in_14, %in_15 : f32
      linalg.yield %67 : f32
    } -> tensor<9x1xf32>
    %collapsed = tensor.collapse_shape %39 [[0, 1]] : tensor<9x1xf32> into tensor<9xf32>
    %40 = tensor.empty() : tensor<9x17xf32>
    %41 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %39 : tensor<9x17xf32>, tensor<9x1xf32>) outs(%40 : tensor<9x17xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %67 = arith.subf %in, %in_14 : f32
      linalg.yield %67 : f32
    } -> tensor<9x17xf32>
    %42 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%41 : tensor<9x17xf32>) outs(%40 : tensor<9x17xf32>) {
    ^bb0(%in: f32, %out: f32):
      %67 = math.exp %in : f32
      linalg.yield %67 : f32
    } -> tensor<9x17xf32>
    %43 = linalg.fill ins(%cst_0 : f32) outs(%12 : tensor<9xf32>) -> tensor<9xf32>
    %44 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction"]} ins(%42 : tensor<9x17xf32>) outs(%43 : tensor<9xf32>) {
    ^bb0(%in: f32, %out: f32):
      %67 = arith.addf %in, %out : f32
      linalg.yield %67 : f32
    } -> tensor<9xf32>
    %45 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%44 : tensor<9xf32>) outs(%12 : tensor<9xf32>) {
    ^bb0(%in: f32, %out: f32):
      %67 = math.log %in : f32
      linalg.yield %67 : f32
    } -> tensor<9xf32>
    %46 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel"]} ins(%45, %collapsed : tensor<9xf32>, tensor<9xf32>) outs(%12 : tensor<9xf32>) {
    ^bb0(%in: f32, %in_14: f32, %out: f32):
      %67 = arith.addf %in, %in_14 : f32
      linalg.yield %67 : f32
    } -> tensor<9xf32>
    %47 = tensor.empty() : tensor<17xi64>
    %48 = linalg.fill ins(%c0_i64 : i64) outs(%47 : tensor<17xi64>) -> tensor<17xi64>
    %49 = linalg.fill ins(%cst_3 : f32) outs(%27 : tensor<17xf32>) -> tensor<17xf32>
    %50:2 = linalg.generic {indexing_maps = [#map, #map7, #map7], iterator_types = ["reduction", "parallel"]} ins(%arg0 : tensor<9x17xf32>) outs(%49, %48 : tensor<17xf32>, tensor<17xi64>) {
    ^bb0(%in: f32, %out: f32, %out_14: i64):
      %67 = linalg.index 0 : index
      %68 = arith.index_cast %67 : index to i64
      %69 = arith.minimumf %in, %out : f32
      %70 = arith.cmpf olt, %in, %out : f32
      %71 = arith.select %70, %68, %out_14 : i64
      linalg.yield %69, %71 : f32, i64
    } -> (tensor<17xf32>, tensor<17xi64>)
    %collapsed_13 = tensor.collapse_shape %arg0 [[0, 1]] : tensor<9x17xf32> into tensor<153xf32>
    %51 = tensor.empty() : tensor<i64>
    %52 = linalg.fill ins(%c0_i64 : i64) outs(%51 : tensor<i64>) -> tensor<i64>
    %53 = linalg.fill ins(%cst_2 : f32) outs(%24 : tensor<f32>) -> tensor<f32>
    %54:2 = linalg.generic {indexing_maps = [#map3, #map8, #map8], iterator_types = ["reduction"]} ins(%collapsed_13 : tensor<153xf32>) outs(%53, %52 : tensor<f32>, tensor<i64>) {
    ^bb0(%in: f32, %out: f32, %out_14: i64):
      %67 = linalg.index 0 : index
      %68 = arith.index_cast %67 : index to i64
      %69 = arith.maximumf %in, %out : f32
      %70 = arith.cmpf ogt, %in, %out : f32
      %71 = arith.select %70, %68, %out_14 : i64
      linalg.yield %69, %71 : f32, i64
    } -> (tensor<f32>, tensor<i64>)
    %55 = linalg.fill ins(%cst_1 : f32) outs(%12 : tensor<9xf32>) -> tensor<9xf32>
    %56 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<9x17xf32>) outs(%55 : tensor<9xf32>) {
    ^bb0(%in: f32, %out: f32):
      %67 = arith.mulf %in, %out : f32
      linalg.yield %67 : f32
    } -> tensor<9xf32>
    %57 = tensor.empty() : tensor<9x17xi1>
    %58 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<9x17xf32>) outs(%57 : tensor<9x17xi1>) {
    ^bb0(%in: f32, %out: i1):
      %67 = arith.cmpf ogt, %in, %cst_0 : f32
      linalg.yield %67 : i1
    } -> tensor<9x17xi1>
    %59 = tensor.empty() : tensor<9xi1>
    %60 = linalg.fill ins(%false : i1) outs(%59 : tensor<9xi1>) -> tensor<9xi1>
    %61 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction"]} ins(%58 : tensor<9x17xi1>) outs(%60 : tensor<9xi1>) {
    ^bb0(%in: i1, %out: i1):
      %67 = arith.ori %in, %out : i1
      linalg.yield %67 : i1
    } -> tensor<9xi1>
    %62 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<9x17xf32>) outs(%57 : tensor<9x17xi1>) {
    ^bb0(%in: f32, %out: i1):
      %67 = arith.cmpf ogt, %in, %cst_11 : f32
      linalg.yield %67 : i1
    } -> tensor<9x17xi1>
    %63 = tensor.empty() : tensor<i1>
    %64 = linalg.fill ins(%true : i1) outs(%63 : tensor<i1>) -> tensor<i1>
    %65 = linalg.generic {indexing_maps = [#map, #map5], iterator_types = ["reduction", "reduction"]} ins(%62 : tensor<9x17xi1>) outs(%64 : tensor<i1>) {
    ^bb0(%in: i1, %out: i1):
      %67 = arith.andi %in, %out : i1
      linalg.yield %67 : i1
    } -> tensor<i1>
    %66:2 = linalg.generic {indexing_maps = [#map3, #map8, #map8], iterator_types = ["reduction"]} ins(%34#0 : tensor<9xf32>) outs(%53, %52 : tensor<f32>, tensor<i64>) {
    ^bb0(%in: f32, %out: f32, %out_14: i64):
      %67 = linalg.index 0 : index
      %68 = arith.index_cast %67 : index to i64
      %69 = arith.maximumf %in, %out : f32
      %70 = arith.cmpf ogt, %in, %out : f32
      %71 = arith.select %70, %68, %out_14 : i64
      linalg.yield %69, %71 : f32, i64
    } -> (tensor<f32>, tensor<i64>)
    return %13, %26, %30, %46, %50#1, %54#1, %56, %61, %65, %66#0 : tensor<9xf32>, tensor<f32>, tensor<17xf32>, tensor<9xf32>, tensor<17xi64>, tensor<i64>, tensor<9xf32>, tensor<9xi1>, tensor<i1>, tensor<f32>
  }
}
