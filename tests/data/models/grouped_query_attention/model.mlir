#map = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map1 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map2 = affine_map<(d0) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
#map4 = affine_map<(d0, d1) -> (d1)>
#map5 = affine_map<(d0, d1) -> (d0, d1)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map8 = affine_map<(d0, d1) -> (0, d1)>
#map9 = affine_map<(d0, d1) -> ()>
#map10 = affine_map<(d0, d1, d2, d3) -> ()>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map12 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
module {
  func.func @main(%arg0: tensor<2x4x9x16xf32>, %arg1: tensor<2x2x9x16xf32>, %arg2: tensor<2x2x9x16xf32>) -> tensor<2x9x64xf32> {
    %c0_i64 = arith.constant 0 : i64
    %c2_i64 = arith.constant 2 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %true = arith.constant true
    %cst_1 = arith.constant 0xFF800000 : f32
    %cst_2 = arith.constant dense<-1.000000e+09> : tensor<f32>
    %cst_3 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_4 = arith.constant dense<1.000000e+00> : tensor<9x9xf32>
    %cst_5 = arith.constant 1.600000e+01 : f32
    %cst_6 = arith.constant 1.000000e+02 : f32
    %cst_7 = arith.constant 4.000000e+00 : f32
    %0 = tensor.empty() : tensor<2x2x2x9x16xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg1 : tensor<2x2x9x16xf32>) outs(%0 : tensor<2x2x2x9x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x9x16xf32>
    %collapsed = tensor.collapse_shape %1 [[0], [1, 2], [3], [4]] : tensor<2x2x2x9x16xf32> into tensor<2x4x9x16xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg2 : tensor<2x2x9x16xf32>) outs(%0 : tensor<2x2x2x9x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x2x9x16xf32>
    %3 = tensor.empty() : tensor<9xi64>
    %4 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%3 : tensor<9xi64>) {
    ^bb0(%out: i64):
      %60 = linalg.index 0 : index
      %61 = arith.index_cast %60 : index to i64
      linalg.yield %61 : i64
    } -> tensor<9xi64>
    %expanded = tensor.expand_shape %4 [[0, 1]] output_shape [9, 1] : tensor<9xi64> into tensor<9x1xi64>
    %5 = tensor.empty() : tensor<8xi64>
    %6 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%5 : tensor<8xi64>) {
    ^bb0(%out: i64):
      %60 = linalg.index 0 : index
      %61 = arith.index_cast %60 : index to i64
      %62 = arith.muli %61, %c2_i64 : i64
      linalg.yield %62 : i64
    } -> tensor<8xi64>
    %7 = tensor.empty() : tensor<8xf32>
    %8 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%6 : tensor<8xi64>) outs(%7 : tensor<8xf32>) {
    ^bb0(%in: i64, %out: f32):
      %60 = arith.sitofp %in : i64 to f32
      %61 = arith.divf %60, %cst_5 : f32
      linalg.yield %61 : f32
    } -> tensor<8xf32>
    %9 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%8 : tensor<8xf32>) outs(%7 : tensor<8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = math.powf %cst_6, %in : f32
      linalg.yield %60 : f32
    } -> tensor<8xf32>
    %10 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%9 : tensor<8xf32>) outs(%7 : tensor<8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.cmpf one, %in, %cst : f32
      cf.assert %60, "unimplemented: tensor with zero element"
      %61 = arith.divf %cst_0, %in : f32
      linalg.yield %61 : f32
    } -> tensor<8xf32>
    %11 = tensor.empty() : tensor<9x8xf32>
    %12 = linalg.generic {indexing_maps = [#map3, #map4, #map5], iterator_types = ["parallel", "parallel"]} ins(%expanded, %10 : tensor<9x1xi64>, tensor<8xf32>) outs(%11 : tensor<9x8xf32>) {
    ^bb0(%in: i64, %in_24: f32, %out: f32):
      %60 = arith.sitofp %in : i64 to f32
      %61 = arith.mulf %60, %in_24 : f32
      linalg.yield %61 : f32
    } -> tensor<9x8xf32>
    %concat = tensor.concat dim(1) %12, %12 : (tensor<9x8xf32>, tensor<9x8xf32>) -> tensor<9x16xf32>
    %extracted_slice = tensor.extract_slice %arg0[0, 0, 0, 0] [2, 4, 9, 8] [1, 1, 1, 1] : tensor<2x4x9x16xf32> to tensor<2x4x9x8xf32>
    %extracted_slice_8 = tensor.extract_slice %arg0[0, 0, 0, 8] [2, 4, 9, 8] [1, 1, 1, 1] : tensor<2x4x9x16xf32> to tensor<2x4x9x8xf32>
    %13 = tensor.empty() : tensor<9x16xf32>
    %14 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%concat : tensor<9x16xf32>) outs(%13 : tensor<9x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = math.cos %in : f32
      linalg.yield %60 : f32
    } -> tensor<9x16xf32>
    %15 = tensor.empty() : tensor<2x4x9x16xf32>
    %16 = linalg.generic {indexing_maps = [#map6, #map7, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0, %14 : tensor<2x4x9x16xf32>, tensor<9x16xf32>) outs(%15 : tensor<2x4x9x16xf32>) {
    ^bb0(%in: f32, %in_24: f32, %out: f32):
      %60 = arith.mulf %in, %in_24 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x16xf32>
    %17 = tensor.empty() : tensor<2x4x9x8xf32>
    %18 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_8 : tensor<2x4x9x8xf32>) outs(%17 : tensor<2x4x9x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.negf %in : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x8xf32>
    %concat_9 = tensor.concat dim(3) %18, %extracted_slice : (tensor<2x4x9x8xf32>, tensor<2x4x9x8xf32>) -> tensor<2x4x9x16xf32>
    %19 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%concat : tensor<9x16xf32>) outs(%13 : tensor<9x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = math.sin %in : f32
      linalg.yield %60 : f32
    } -> tensor<9x16xf32>
    %20 = linalg.generic {indexing_maps = [#map6, #map7, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat_9, %19 : tensor<2x4x9x16xf32>, tensor<9x16xf32>) outs(%15 : tensor<2x4x9x16xf32>) {
    ^bb0(%in: f32, %in_24: f32, %out: f32):
      %60 = arith.mulf %in, %in_24 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x16xf32>
    %21 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%16, %20 : tensor<2x4x9x16xf32>, tensor<2x4x9x16xf32>) outs(%15 : tensor<2x4x9x16xf32>) {
    ^bb0(%in: f32, %in_24: f32, %out: f32):
      %60 = arith.addf %in, %in_24 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x16xf32>
    %22 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%9 : tensor<8xf32>) outs(%7 : tensor<8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.cmpf one, %in, %cst : f32
      cf.assert %60, "unimplemented: tensor with zero element"
      %61 = arith.divf %cst_0, %in : f32
      linalg.yield %61 : f32
    } -> tensor<8xf32>
    %23 = linalg.generic {indexing_maps = [#map3, #map4, #map5], iterator_types = ["parallel", "parallel"]} ins(%expanded, %22 : tensor<9x1xi64>, tensor<8xf32>) outs(%11 : tensor<9x8xf32>) {
    ^bb0(%in: i64, %in_24: f32, %out: f32):
      %60 = arith.sitofp %in : i64 to f32
      %61 = arith.mulf %60, %in_24 : f32
      linalg.yield %61 : f32
    } -> tensor<9x8xf32>
    %concat_10 = tensor.concat dim(1) %23, %23 : (tensor<9x8xf32>, tensor<9x8xf32>) -> tensor<9x16xf32>
    %extracted_slice_11 = tensor.extract_slice %collapsed[0, 0, 0, 0] [2, 4, 9, 8] [1, 1, 1, 1] : tensor<2x4x9x16xf32> to tensor<2x4x9x8xf32>
    %extracted_slice_12 = tensor.extract_slice %collapsed[0, 0, 0, 8] [2, 4, 9, 8] [1, 1, 1, 1] : tensor<2x4x9x16xf32> to tensor<2x4x9x8xf32>
    %24 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%concat_10 : tensor<9x16xf32>) outs(%13 : tensor<9x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = math.cos %in : f32
      linalg.yield %60 : f32
    } -> tensor<9x16xf32>
    %25 = linalg.generic {indexing_maps = [#map6, #map7, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%collapsed, %24 : tensor<2x4x9x16xf32>, tensor<9x16xf32>) outs(%15 : tensor<2x4x9x16xf32>) {
    ^bb0(%in: f32, %in_24: f32, %out: f32):
      %60 = arith.mulf %in, %in_24 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x16xf32>
    %26 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_12 : tensor<2x4x9x8xf32>) outs(%17 : tensor<2x4x9x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.negf %in : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x8xf32>
    %concat_13 = tensor.concat dim(3) %26, %extracted_slice_11 : (tensor<2x4x9x8xf32>, tensor<2x4x9x8xf32>) -> tensor<2x4x9x16xf32>
    %27 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%concat_10 : tensor<9x16xf32>) outs(%13 : tensor<9x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = math.sin %in : f32
      linalg.yield %60 : f32
    } -> tensor<9x16xf32>
    %28 = linalg.generic {indexing_maps = [#map6, #map7, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat_13, %27 : tensor<2x4x9x16xf32>, tensor<9x16xf32>) outs(%15 : tensor<2x4x9x16xf32>) {
    ^bb0(%in: f32, %in_24: f32, %out: f32):
      %60 = arith.mulf %in, %in_24 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x16xf32>
    %29 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%25, %28 : tensor<2x4x9x16xf32>, tensor<2x4x9x16xf32>) outs(%15 : tensor<2x4x9x16xf32>) {
    ^bb0(%in: f32, %in_24: f32, %out: f32):
      %60 = arith.addf %in, %in_24 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x16xf32>
    %30 = tensor.empty() : tensor<2x4x16x9xf32>
    %transposed = linalg.transpose ins(%29 : tensor<2x4x9x16xf32>) outs(%30 : tensor<2x4x16x9xf32>) permutation = [0, 1, 3, 2] 
    %collapsed_14 = tensor.collapse_shape %21 [[0, 1], [2], [3]] : tensor<2x4x9x16xf32> into tensor<8x9x16xf32>
    %collapsed_15 = tensor.collapse_shape %transposed [[0, 1], [2], [3]] : tensor<2x4x16x9xf32> into tensor<8x16x9xf32>
    %31 = tensor.empty() : tensor<8x9x9xf32>
    %32 = linalg.fill ins(%cst : f32) outs(%31 : tensor<8x9x9xf32>) -> tensor<8x9x9xf32>
    %33 = linalg.batch_matmul ins(%collapsed_14, %collapsed_15 : tensor<8x9x16xf32>, tensor<8x16x9xf32>) outs(%32 : tensor<8x9x9xf32>) -> tensor<8x9x9xf32>
    %expanded_16 = tensor.expand_shape %33 [[0, 1], [2], [3]] output_shape [2, 4, 9, 9] : tensor<8x9x9xf32> into tensor<2x4x9x9xf32>
    %34 = tensor.empty() : tensor<2x4x9x9xf32>
    %35 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_16 : tensor<2x4x9x9xf32>) outs(%34 : tensor<2x4x9x9xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.divf %in, %cst_7 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x9xf32>
    %expanded_17 = tensor.expand_shape %4 [[0, 1]] output_shape [1, 9] : tensor<9xi64> into tensor<1x9xi64>
    %36 = tensor.empty() : tensor<9x9xi64>
    %37 = linalg.generic {indexing_maps = [#map8, #map3, #map5], iterator_types = ["parallel", "parallel"]} ins(%expanded_17, %expanded : tensor<1x9xi64>, tensor<9x1xi64>) outs(%36 : tensor<9x9xi64>) {
    ^bb0(%in: i64, %in_24: i64, %out: i64):
      %60 = arith.subi %in, %in_24 : i64
      linalg.yield %60 : i64
    } -> tensor<9x9xi64>
    %38 = tensor.empty() : tensor<9x9xi1>
    %39 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%37 : tensor<9x9xi64>) outs(%38 : tensor<9x9xi1>) {
    ^bb0(%in: i64, %out: i1):
      %60 = arith.cmpi sle, %in, %c0_i64 : i64
      linalg.yield %60 : i1
    } -> tensor<9x9xi1>
    %40 = tensor.empty() : tensor<9x9xf32>
    %41 = linalg.generic {indexing_maps = [#map5, #map5, #map9, #map5], iterator_types = ["parallel", "parallel"]} ins(%39, %cst_4, %cst_3 : tensor<9x9xi1>, tensor<9x9xf32>, tensor<f32>) outs(%40 : tensor<9x9xf32>) {
    ^bb0(%in: i1, %in_24: f32, %in_25: f32, %out: f32):
      %60 = arith.select %in, %in_24, %in_25 : f32
      linalg.yield %60 : f32
    } -> tensor<9x9xf32>
    %42 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%41 : tensor<9x9xf32>) outs(%38 : tensor<9x9xi1>) {
    ^bb0(%in: f32, %out: i1):
      %60 = arith.cmpf une, %in, %cst : f32
      linalg.yield %60 : i1
    } -> tensor<9x9xi1>
    %43 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%42 : tensor<9x9xi1>) outs(%38 : tensor<9x9xi1>) {
    ^bb0(%in: i1, %out: i1):
      %60 = arith.xori %in, %true : i1
      linalg.yield %60 : i1
    } -> tensor<9x9xi1>
    %44 = linalg.generic {indexing_maps = [#map7, #map10, #map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%43, %cst_2, %35 : tensor<9x9xi1>, tensor<f32>, tensor<2x4x9x9xf32>) outs(%34 : tensor<2x4x9x9xf32>) {
    ^bb0(%in: i1, %in_24: f32, %in_25: f32, %out: f32):
      %60 = arith.select %in, %in_24, %in_25 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x9xf32>
    %45 = tensor.empty() : tensor<2x4x9xi64>
    %46 = linalg.fill ins(%c0_i64 : i64) outs(%45 : tensor<2x4x9xi64>) -> tensor<2x4x9xi64>
    %47 = tensor.empty() : tensor<2x4x9xf32>
    %48 = linalg.fill ins(%cst_1 : f32) outs(%47 : tensor<2x4x9xf32>) -> tensor<2x4x9xf32>
    %49:2 = linalg.generic {indexing_maps = [#map6, #map11, #map11], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%44 : tensor<2x4x9x9xf32>) outs(%48, %46 : tensor<2x4x9xf32>, tensor<2x4x9xi64>) {
    ^bb0(%in: f32, %out: f32, %out_24: i64):
      %60 = linalg.index 3 : index
      %61 = arith.index_cast %60 : index to i64
      %62 = arith.maximumf %in, %out : f32
      %63 = arith.cmpf ogt, %in, %out : f32
      %64 = arith.select %63, %61, %out_24 : i64
      linalg.yield %62, %64 : f32, i64
    } -> (tensor<2x4x9xf32>, tensor<2x4x9xi64>)
    %expanded_18 = tensor.expand_shape %49#0 [[0], [1], [2, 3]] output_shape [2, 4, 9, 1] : tensor<2x4x9xf32> into tensor<2x4x9x1xf32>
    %50 = linalg.generic {indexing_maps = [#map6, #map12, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%44, %expanded_18 : tensor<2x4x9x9xf32>, tensor<2x4x9x1xf32>) outs(%34 : tensor<2x4x9x9xf32>) {
    ^bb0(%in: f32, %in_24: f32, %out: f32):
      %60 = arith.subf %in, %in_24 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x9xf32>
    %51 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%50 : tensor<2x4x9x9xf32>) outs(%34 : tensor<2x4x9x9xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = math.exp %in : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x9xf32>
    %52 = tensor.empty() : tensor<2x4x9x1xf32>
    %53 = linalg.fill ins(%cst : f32) outs(%52 : tensor<2x4x9x1xf32>) -> tensor<2x4x9x1xf32>
    %54 = linalg.generic {indexing_maps = [#map6, #map12], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%51 : tensor<2x4x9x9xf32>) outs(%53 : tensor<2x4x9x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.addf %in, %out : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x1xf32>
    %55 = linalg.generic {indexing_maps = [#map6, #map12, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%51, %54 : tensor<2x4x9x9xf32>, tensor<2x4x9x1xf32>) outs(%34 : tensor<2x4x9x9xf32>) {
    ^bb0(%in: f32, %in_24: f32, %out: f32):
      %60 = arith.divf %in, %in_24 : f32
      linalg.yield %60 : f32
    } -> tensor<2x4x9x9xf32>
    %collapsed_19 = tensor.collapse_shape %55 [[0, 1], [2], [3]] : tensor<2x4x9x9xf32> into tensor<8x9x9xf32>
    %collapsed_20 = tensor.collapse_shape %2 [[0, 1, 2], [3], [4]] : tensor<2x2x2x9x16xf32> into tensor<8x9x16xf32>
    %56 = tensor.empty() : tensor<8x9x16xf32>
    %57 = linalg.fill ins(%cst : f32) outs(%56 : tensor<8x9x16xf32>) -> tensor<8x9x16xf32>
    %58 = linalg.batch_matmul ins(%collapsed_19, %collapsed_20 : tensor<8x9x9xf32>, tensor<8x9x16xf32>) outs(%57 : tensor<8x9x16xf32>) -> tensor<8x9x16xf32>
    %expanded_21 = tensor.expand_shape %58 [[0, 1], [2], [3]] output_shape [2, 4, 9, 16] : tensor<8x9x16xf32> into tensor<2x4x9x16xf32>
    %59 = tensor.empty() : tensor<2x9x4x16xf32>
    %transposed_22 = linalg.transpose ins(%expanded_21 : tensor<2x4x9x16xf32>) outs(%59 : tensor<2x9x4x16xf32>) permutation = [0, 2, 1, 3] 
    %collapsed_23 = tensor.collapse_shape %transposed_22 [[0], [1], [2, 3]] : tensor<2x9x4x16xf32> into tensor<2x9x64xf32>
    return %collapsed_23 : tensor<2x9x64xf32>
  }
}
