func.func @values(%v: vector<4xf32>, %m: vector<2x4xf32>, %k: vector<2x4xi32>, %s: f32, %i: index) {
  vector.broadcast %s : f32 to vector<2x4xf32>
  vector.broadcast %v : vector<4xf32> to vector<3x2x4xf32>
  vector.extract %m[1, 3] : f32 from vector<2x4xf32>
  vector.extract %m[%i] : vector<4xf32> from vector<2x4xf32>
  vector.insert %s, %m[%i, 2] : f32 into vector<2x4xf32>
  vector.insert %v, %m[0] : vector<4xf32> into vector<2x4xf32>
  vector.shape_cast %m : vector<2x4xf32> to vector<8xf32>
  vector.step : vector<4xindex>
  vector.fma %m, %m, %m : vector<2x4xf32>
  vector.reduction <add>, %v : vector<4xf32> into f32
  vector.reduction <maximumf>, %v, %s : vector<4xf32> into f32
  vector.multi_reduction <add>, %m, %v [0] : vector<2x4xf32> to vector<4xf32>
  vector.multi_reduction <minnumf>, %m, %s [0, 1] : vector<2x4xf32> to f32
  vector.transpose %m, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  vector.shuffle %v, %v [0, 7, 2] : vector<4xf32>, vector<4xf32>
  vector.shuffle %m, %m [3, 0, 1] : vector<2x4xf32>, vector<2x4xf32>
  vector.extract_strided_slice %m {offsets = [0, 2], sizes = [2, 2], strides = [1, 1]} : vector<2x4xf32> to vector<2x2xf32>
  vector.extract_strided_slice %m {offsets = [1], sizes = [1], strides = [1]} : vector<2x4xf32> to vector<1x4xf32>
  vector.insert_strided_slice %v, %m {offsets = [1, 0], strides = [1]} : vector<4xf32> into vector<2x4xf32>
  vector.bitcast %k : vector<2x4xi32> to vector<2x8xf16>
  vector.from_elements %s, %s : vector<1x2xf32>
  vector.to_elements %v : vector<4xf32>
  %o = vector.outerproduct %v, %v : vector<4xf32>, vector<4xf32>
  vector.outerproduct %v, %v, %o {kind = #vector.kind<maxnumf>} : vector<4xf32>, vector<4xf32>
  vector.outerproduct %v, %s, %v {kind = #vector.kind<add>} : vector<4xf32>, f32
  return
}

func.func @memory(%a: memref<8x8xf32, 1>, %i: index, %mask: vector<4xi1>, %wide: vector<2x4xi1>) {
  %v = vector.load %a[%i, %i] : memref<8x8xf32, 1>, vector<4xf32>
  %m = vector.load %a[%i, %i] {alignment = 16 : i64} : memref<8x8xf32, 1>, vector<2x4xf32>
  vector.store %v, %a[%i, %i] {alignment = 16 : i64} : memref<8x8xf32, 1>, vector<4xf32>
  vector.maskedload %a[%i, %i], %mask, %v : memref<8x8xf32, 1>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %a[%i, %i], %mask, %v : memref<8x8xf32, 1>, vector<4xi1>, vector<4xf32>
  vector.maskedload %a[%i, %i], %wide, %m : memref<8x8xf32, 1>, vector<2x4xi1>, vector<2x4xf32> into vector<2x4xf32>
  vector.create_mask %i : vector<4xi1>
  return
}
