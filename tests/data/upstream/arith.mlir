func.func @scalars(%i: i32, %j: i32, %f: f32, %g: f32, %n: index, %c: i1) {
  arith.addi %i, %j : i32
  arith.subi %i, %j : i32
  arith.muli %i, %j : i32
  arith.divsi %i, %j : i32
  arith.divui %i, %j : i32
  arith.ceildivsi %i, %j : i32
  arith.ceildivui %i, %j : i32
  arith.floordivsi %i, %j : i32
  arith.remsi %i, %j : i32
  arith.remui %i, %j : i32
  arith.minsi %i, %j : i32
  arith.minui %i, %j : i32
  arith.maxsi %i, %j : i32
  arith.maxui %i, %j : i32
  arith.andi %i, %j : i32
  arith.ori %i, %j : i32
  arith.xori %i, %j : i32
  arith.shli %i, %j : i32
  arith.shrsi %i, %j : i32
  arith.shrui %i, %j : i32
  arith.mulsi_extended %i, %j : i32
  arith.mului_extended %i, %j : i32
  arith.addui_extended %i, %j : i32, i1
  arith.addi %i, %j overflow<nsw, nuw> : i32
  arith.divsi %i, %j exact : i32
  arith.divui %i, %j exact : i32
  arith.shrsi %i, %j exact : i32
  arith.shrui %i, %j exact : i32
  arith.addf %f, %g : f32
  arith.subf %f, %g : f32
  arith.mulf %f, %g : f32
  arith.divf %f, %g : f32
  arith.remf %f, %g : f32
  arith.minimumf %f, %g : f32
  arith.maximumf %f, %g : f32
  arith.minnumf %f, %g : f32
  arith.maxnumf %f, %g : f32
  arith.mulf %f, %g fastmath<nnan,ninf> : f32
  arith.negf %f : f32
  %lt = arith.cmpi ult, %i, %j {note = 1 : i64} : i32
  arith.cmpf une, %f, %g fastmath<fast> : f32
  arith.select %c, %f, %g : f32
  arith.extsi %i : i32 to i64
  arith.extui %lt : i1 to i8
  arith.trunci %i : i32 to i1
  arith.trunci %i overflow<nsw> : i32 to i8
  arith.sitofp %i : i32 to bf16
  arith.uitofp %i : i32 to f64
  arith.fptosi %f : f32 to i8
  arith.fptoui %f : f32 to i64
  arith.extf %f : f32 to f64
  arith.extf %f fastmath<contract> : f32 to f64
  arith.truncf %f : f32 to f8E4M3FN
  arith.truncf %f toward_zero fastmath<contract> : f32 to f16
  arith.bitcast %f : f32 to i32
  arith.index_cast %i : i32 to index
  arith.index_cast %n : index to i8
  arith.index_castui %i : i32 to index
  return
}

func.func @vectors(%i: vector<2x4xi32>, %j: vector<2x4xi32>, %f: vector<2x4xf32>, %g: vector<2x4xf32>, %n: vector<2x4xindex>, %c: i1) {
  arith.addi %i, %j : vector<2x4xi32>
  arith.subi %i, %j : vector<2x4xi32>
  arith.muli %i, %j : vector<2x4xi32>
  arith.divsi %i, %j : vector<2x4xi32>
  arith.divui %i, %j : vector<2x4xi32>
  arith.ceildivsi %i, %j : vector<2x4xi32>
  arith.ceildivui %i, %j : vector<2x4xi32>
  arith.floordivsi %i, %j : vector<2x4xi32>
  arith.remsi %i, %j : vector<2x4xi32>
  arith.remui %i, %j : vector<2x4xi32>
  arith.minsi %i, %j : vector<2x4xi32>
  arith.minui %i, %j : vector<2x4xi32>
  arith.maxsi %i, %j : vector<2x4xi32>
  arith.maxui %i, %j : vector<2x4xi32>
  arith.andi %i, %j : vector<2x4xi32>
  arith.ori %i, %j : vector<2x4xi32>
  arith.xori %i, %j : vector<2x4xi32>
  arith.shli %i, %j : vector<2x4xi32>
  arith.shrsi %i, %j : vector<2x4xi32>
  arith.shrui %i, %j : vector<2x4xi32>
  arith.mulsi_extended %i, %j : vector<2x4xi32>
  arith.mului_extended %i, %j : vector<2x4xi32>
  arith.addui_extended %i, %j : vector<2x4xi32>, vector<2x4xi1>
  arith.addi %i, %j overflow<nsw, nuw> : vector<2x4xi32>
  arith.divsi %i, %j exact : vector<2x4xi32>
  arith.divui %i, %j exact : vector<2x4xi32>
  arith.shrsi %i, %j exact : vector<2x4xi32>
  arith.shrui %i, %j exact : vector<2x4xi32>
  arith.addf %f, %g : vector<2x4xf32>
  arith.subf %f, %g : vector<2x4xf32>
  arith.mulf %f, %g : vector<2x4xf32>
  arith.divf %f, %g : vector<2x4xf32>
  arith.remf %f, %g : vector<2x4xf32>
  arith.minimumf %f, %g : vector<2x4xf32>
  arith.maximumf %f, %g : vector<2x4xf32>
  arith.minnumf %f, %g : vector<2x4xf32>
  arith.maxnumf %f, %g : vector<2x4xf32>
  arith.mulf %f, %g fastmath<nnan,ninf> : vector<2x4xf32>
  arith.negf %f : vector<2x4xf32>
  %lt = arith.cmpi ult, %i, %j {note = 1 : i64} : vector<2x4xi32>
  arith.cmpf une, %f, %g fastmath<fast> : vector<2x4xf32>
  arith.select %c, %f, %g : vector<2x4xf32>
  arith.select %lt, %f, %g : vector<2x4xi1>, vector<2x4xf32>
  arith.extsi %i : vector<2x4xi32> to vector<2x4xi64>
  arith.extui %lt : vector<2x4xi1> to vector<2x4xi8>
  arith.trunci %i : vector<2x4xi32> to vector<2x4xi1>
  arith.trunci %i overflow<nsw> : vector<2x4xi32> to vector<2x4xi8>
  arith.sitofp %i : vector<2x4xi32> to vector<2x4xbf16>
  arith.uitofp %i : vector<2x4xi32> to vector<2x4xf64>
  arith.fptosi %f : vector<2x4xf32> to vector<2x4xi8>
  arith.fptoui %f : vector<2x4xf32> to vector<2x4xi64>
  arith.extf %f : vector<2x4xf32> to vector<2x4xf64>
  arith.extf %f fastmath<contract> : vector<2x4xf32> to vector<2x4xf64>
  arith.truncf %f : vector<2x4xf32> to vector<2x4xf8E4M3FN>
  arith.truncf %f toward_zero fastmath<contract> : vector<2x4xf32> to vector<2x4xf16>
  arith.bitcast %f : vector<2x4xf32> to vector<2x4xi32>
  arith.index_cast %i : vector<2x4xi32> to vector<2x4xindex>
  arith.index_cast %n : vector<2x4xindex> to vector<2x4xi8>
  arith.index_castui %i : vector<2x4xi32> to vector<2x4xindex>
  return
}

func.func @tensors(%i: tensor<?x4xi32>, %j: tensor<?x4xi32>, %f: tensor<?x4xf32>, %g: tensor<?x4xf32>, %n: tensor<?x4xindex>, %c: i1) {
  arith.addi %i, %j : tensor<?x4xi32>
  arith.subi %i, %j : tensor<?x4xi32>
  arith.muli %i, %j : tensor<?x4xi32>
  arith.divsi %i, %j : tensor<?x4xi32>
  arith.divui %i, %j : tensor<?x4xi32>
  arith.ceildivsi %i, %j : tensor<?x4xi32>
  arith.ceildivui %i, %j : tensor<?x4xi32>
  arith.floordivsi %i, %j : tensor<?x4xi32>
  arith.remsi %i, %j : tensor<?x4xi32>
  arith.remui %i, %j : tensor<?x4xi32>
  arith.minsi %i, %j : tensor<?x4xi32>
  arith.minui %i, %j : tensor<?x4xi32>
  arith.maxsi %i, %j : tensor<?x4xi32>
  arith.maxui %i, %j : tensor<?x4xi32>
  arith.andi %i, %j : tensor<?x4xi32>
  arith.ori %i, %j : tensor<?x4xi32>
  arith.xori %i, %j : tensor<?x4xi32>
  arith.shli %i, %j : tensor<?x4xi32>
  arith.shrsi %i, %j : tensor<?x4xi32>
  arith.shrui %i, %j : tensor<?x4xi32>
  arith.mulsi_extended %i, %j : tensor<?x4xi32>
  arith.mului_extended %i, %j : tensor<?x4xi32>
  arith.addui_extended %i, %j : tensor<?x4xi32>, tensor<?x4xi1>
  arith.addi %i, %j overflow<nsw, nuw> : tensor<?x4xi32>
  arith.divsi %i, %j exact : tensor<?x4xi32>
  arith.divui %i, %j exact : tensor<?x4xi32>
  arith.shrsi %i, %j exact : tensor<?x4xi32>
  arith.shrui %i, %j exact : tensor<?x4xi32>
  arith.addf %f, %g : tensor<?x4xf32>
  arith.subf %f, %g : tensor<?x4xf32>
  arith.mulf %f, %g : tensor<?x4xf32>
  arith.divf %f, %g : tensor<?x4xf32>
  arith.remf %f, %g : tensor<?x4xf32>
  arith.minimumf %f, %g : tensor<?x4xf32>
  arith.maximumf %f, %g : tensor<?x4xf32>
  arith.minnumf %f, %g : tensor<?x4xf32>
  arith.maxnumf %f, %g : tensor<?x4xf32>
  arith.mulf %f, %g fastmath<nnan,ninf> : tensor<?x4xf32>
  arith.negf %f : tensor<?x4xf32>
  %lt = arith.cmpi ult, %i, %j {note = 1 : i64} : tensor<?x4xi32>
  arith.cmpf une, %f, %g fastmath<fast> : tensor<?x4xf32>
  arith.select %c, %f, %g : tensor<?x4xf32>
  arith.select %lt, %f, %g : tensor<?x4xi1>, tensor<?x4xf32>
  arith.extsi %i : tensor<?x4xi32> to tensor<?x4xi64>
  arith.extui %lt : tensor<?x4xi1> to tensor<?x4xi8>
  arith.trunci %i : tensor<?x4xi32> to tensor<?x4xi1>
  arith.trunci %i overflow<nsw> : tensor<?x4xi32> to tensor<?x4xi8>
  arith.sitofp %i : tensor<?x4xi32> to tensor<?x4xbf16>
  arith.uitofp %i : tensor<?x4xi32> to tensor<?x4xf64>
  arith.fptosi %f : tensor<?x4xf32> to tensor<?x4xi8>
  arith.fptoui %f : tensor<?x4xf32> to tensor<?x4xi64>
  arith.extf %f : tensor<?x4xf32> to tensor<?x4xf64>
  arith.extf %f fastmath<contract> : tensor<?x4xf32> to tensor<?x4xf64>
  arith.truncf %f : tensor<?x4xf32> to tensor<?x4xf8E4M3FN>
  arith.truncf %f toward_zero fastmath<contract> : tensor<?x4xf32> to tensor<?x4xf16>
  arith.bitcast %f : tensor<?x4xf32> to tensor<?x4xi32>
  arith.index_cast %i : tensor<?x4xi32> to tensor<?x4xindex>
  arith.index_cast %n : tensor<?x4xindex> to tensor<?x4xi8>
  arith.index_castui %i : tensor<?x4xi32> to tensor<?x4xindex>
  return
}
