func.func @scalars(%i: i32, %j: i32, %f: f32, %g: f32, %n: index, %c: i1) {
  math.absf %f : f32
  math.acos %f : f32
  math.acosh %f : f32
  math.asin %f : f32
  math.asinh %f : f32
  math.atan %f : f32
  math.atanh %f : f32
  math.cbrt %f : f32
  math.ceil %f : f32
  math.cos %f : f32
  math.cosh %f : f32
  math.erf %f : f32
  math.erfc %f : f32
  math.exp %f : f32
  math.exp2 %f : f32
  math.expm1 %f : f32
  math.floor %f : f32
  math.log %f : f32
  math.log10 %f : f32
  math.log1p %f : f32
  math.log2 %f : f32
  math.round %f : f32
  math.roundeven %f : f32
  math.rsqrt %f : f32
  math.sin %f : f32
  math.sinh %f : f32
  math.sqrt %f : f32
  math.tan %f : f32
  math.tanh %f : f32
  math.trunc %f : f32
  math.isfinite %f : f32
  math.isinf %f : f32
  math.isnan %f : f32
  math.isnormal %f : f32
  math.sincos %f : f32
  math.absi %i : i32
  math.ctlz %i : i32
  math.cttz %i : i32
  math.ctpop %i : i32
  math.atan2 %f, %g : f32
  math.copysign %f, %g : f32
  math.powf %f, %g : f32
  math.ipowi %i, %j : i32
  math.fpowi %f, %i : f32, i32
  math.fma %f, %g, %f fastmath<fast> : f32
  math.clampf %f to [%f, %g] : f32
  return
}

func.func @vectors(%i: vector<2x4xi32>, %j: vector<2x4xi32>, %f: vector<2x4xf32>, %g: vector<2x4xf32>, %n: vector<2x4xindex>, %c: i1) {
  math.absf %f : vector<2x4xf32>
  math.acos %f : vector<2x4xf32>
  math.acosh %f : vector<2x4xf32>
  math.asin %f : vector<2x4xf32>
  math.asinh %f : vector<2x4xf32>
  math.atan %f : vector<2x4xf32>
  math.atanh %f : vector<2x4xf32>
  math.cbrt %f : vector<2x4xf32>
  math.ceil %f : vector<2x4xf32>
  math.cos %f : vector<2x4xf32>
  math.cosh %f : vector<2x4xf32>
  math.erf %f : vector<2x4xf32>
  math.erfc %f : vector<2x4xf32>
  math.exp %f : vector<2x4xf32>
  math.exp2 %f : vector<2x4xf32>
  math.expm1 %f : vector<2x4xf32>
  math.floor %f : vector<2x4xf32>
  math.log %f : vector<2x4xf32>
  math.log10 %f : vector<2x4xf32>
  math.log1p %f : vector<2x4xf32>
  math.log2 %f : vector<2x4xf32>
  math.round %f : vector<2x4xf32>
  math.roundeven %f : vector<2x4xf32>
  math.rsqrt %f : vector<2x4xf32>
  math.sin %f : vector<2x4xf32>
  math.sinh %f : vector<2x4xf32>
  math.sqrt %f : vector<2x4xf32>
  math.tan %f : vector<2x4xf32>
  math.tanh %f : vector<2x4xf32>
  math.trunc %f : vector<2x4xf32>
  math.isfinite %f : vector<2x4xf32>
  math.isinf %f : vector<2x4xf32>
  math.isnan %f : vector<2x4xf32>
  math.isnormal %f : vector<2x4xf32>
  math.sincos %f : vector<2x4xf32>
  math.absi %i : vector<2x4xi32>
  math.ctlz %i : vector<2x4xi32>
  math.cttz %i : vector<2x4xi32>
  math.ctpop %i : vector<2x4xi32>
  math.atan2 %f, %g : vector<2x4xf32>
  math.copysign %f, %g : vector<2x4xf32>
  math.powf %f, %g : vector<2x4xf32>
  math.ipowi %i, %j : vector<2x4xi32>
  math.fpowi %f, %i : vector<2x4xf32>, vector<2x4xi32>
  math.fma %f, %g, %f fastmath<fast> : vector<2x4xf32>
  math.clampf %f to [%f, %g] : vector<2x4xf32>
  return
}

func.func @tensors(%i: tensor<?x4xi32>, %j: tensor<?x4xi32>, %f: tensor<?x4xf32>, %g: tensor<?x4xf32>, %n: tensor<?x4xindex>, %c: i1) {
  math.absf %f : tensor<?x4xf32>
  math.acos %f : tensor<?x4xf32>
  math.acosh %f : tensor<?x4xf32>
  math.asin %f : tensor<?x4xf32>
  math.asinh %f : tensor<?x4xf32>
  math.atan %f : tensor<?x4xf32>
  math.atanh %f : tensor<?x4xf32>
  math.cbrt %f : tensor<?x4xf32>
  math.ceil %f : tensor<?x4xf32>
  math.cos %f : tensor<?x4xf32>
  math.cosh %f : tensor<?x4xf32>
  math.erf %f : tensor<?x4xf32>
  math.erfc %f : tensor<?x4xf32>
  math.exp %f : tensor<?x4xf32>
  math.exp2 %f : tensor<?x4xf32>
  math.expm1 %f : tensor<?x4xf32>
  math.floor %f : tensor<?x4xf32>
  math.log %f : tensor<?x4xf32>
  math.log10 %f : tensor<?x4xf32>
  math.log1p %f : tensor<?x4xf32>
  math.log2 %f : tensor<?x4xf32>
  math.round %f : tensor<?x4xf32>
  math.roundeven %f : tensor<?x4xf32>
  math.rsqrt %f : tensor<?x4xf32>
  math.sin %f : tensor<?x4xf32>
  math.sinh %f : tensor<?x4xf32>
  math.sqrt %f : tensor<?x4xf32>
  math.tan %f : tensor<?x4xf32>
  math.tanh %f : tensor<?x4xf32>
  math.trunc %f : tensor<?x4xf32>
  math.isfinite %f : tensor<?x4xf32>
  math.isinf %f : tensor<?x4xf32>
  math.isnan %f : tensor<?x4xf32>
  math.isnormal %f : tensor<?x4xf32>
  math.sincos %f : tensor<?x4xf32>
  math.absi %i : tensor<?x4xi32>
  math.ctlz %i : tensor<?x4xi32>
  math.cttz %i : tensor<?x4xi32>
  math.ctpop %i : tensor<?x4xi32>
  math.atan2 %f, %g : tensor<?x4xf32>
  math.copysign %f, %g : tensor<?x4xf32>
  math.powf %f, %g : tensor<?x4xf32>
  math.ipowi %i, %j : tensor<?x4xi32>
  math.fpowi %f, %i : tensor<?x4xf32>, tensor<?x4xi32>
  math.fma %f, %g, %f fastmath<fast> : tensor<?x4xf32>
  math.clampf %f to [%f, %g] : tensor<?x4xf32>
  return
}
