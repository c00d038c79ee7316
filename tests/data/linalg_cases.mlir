// Programs at the edges of the tensor compiler. test_linalg_cases.py has what each must give.

// ----- torch_argmax
func.func @main(%x: tensor<?x?xf32>, %best: tensor<?xf32>, %at: tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>) {
  %r:2 = linalg.generic {indexing_maps = [#id2, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<?x?xf32>) outs(%best, %at : tensor<?xf32>, tensor<?xi64>) {
  ^bb0(%in: f32, %out: f32, %index: i64):
    %i = linalg.index 1 : index
    %j = arith.index_cast %i : index to i64
    %max = arith.maximumf %in, %out : f32
    %wins = arith.cmpf ogt, %in, %out : f32
    %k = arith.select %wins, %j, %index : i64
    linalg.yield %max, %k : f32, i64
  } -> (tensor<?xf32>, tensor<?xi64>)
  return %r#0, %r#1 : tensor<?xf32>, tensor<?xi64>
}

// ----- jax_argmin
func.func @main(%x: tensor<5x40xf32>) -> tensor<5xi32> {
  %inf = arith.constant dense<0x7F800000> : tensor<5xf32>
  %zero = arith.constant dense<0> : tensor<5xi32>
  %iota = tensor.generate {
  ^bb0(%i: index, %j: index):
    %k = arith.index_cast %j : index to i32
    tensor.yield %k : i32
  } : tensor<5x40xi32>
  %r:2 = linalg.reduce ins(%x, %iota : tensor<5x40xf32>, tensor<5x40xi32>)
      outs(%inf, %zero : tensor<5xf32>, tensor<5xi32>) dimensions = [1]
    (%in: f32, %i: i32, %best: f32, %at: i32) {
      %less = arith.cmpf olt, %best, %in : f32
      %nan = arith.cmpf une, %best, %best : f32
      %keep = arith.ori %less, %nan : i1
      %tie = arith.cmpf oeq, %best, %in : f32
      %earlier = arith.cmpi slt, %at, %i : i32
      %both = arith.andi %tie, %earlier : i1
      %stay = arith.ori %keep, %both : i1
      %value = arith.select %keep, %best, %in : f32
      %index = arith.select %stay, %at, %i : i32
      linalg.yield %value, %index : f32, i32
    }
  return %r#1 : tensor<5xi32>
}

// ----- horner
func.func @main(%x: tensor<3x21xi32>, %first: tensor<3xi32>) -> tensor<3xi32> {
  %r = linalg.reduce ins(%x : tensor<3x21xi32>) outs(%first : tensor<3xi32>) dimensions = [1]
    (%in: i32, %out: i32) {
      %three = arith.constant 3 : i32
      %scaled = arith.muli %out, %three : i32
      %sum = arith.addi %scaled, %in : i32
      linalg.yield %sum : i32
    }
  return %r : tensor<3xi32>
}

// ----- overlapping_output
func.func @main(%x: tensor<5xi32>, %w: tensor<3xi32>, %first: tensor<12xi32>) -> tensor<12xi32> {
  %r = linalg.generic {indexing_maps = [#row, #column, affine_map<(i, j) -> (2 * i + j)>],
                       iterator_types = ["parallel", "reduction"]}
      ins(%x, %w : tensor<5xi32>, tensor<3xi32>) outs(%first : tensor<12xi32>) {
  ^bb0(%a: i32, %b: i32, %out: i32):
    %p = arith.muli %a, %b : i32
    %s = arith.addi %out, %p : i32
    linalg.yield %s : i32
  } -> tensor<12xi32>
  return %r : tensor<12xi32>
}

// ----- diagonal
func.func @main(%x: tensor<6x6xi32>, %y: tensor<6x6xi32>) -> tensor<6x6xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (5 - i, i)>, affine_map<(i) -> (i, i)>],
                       iterator_types = ["parallel"]}
      ins(%x : tensor<6x6xi32>) outs(%y : tensor<6x6xi32>) {
  ^bb0(%a: i32, %out: i32):
    linalg.yield %a : i32
  } -> tensor<6x6xi32>
  return %r : tensor<6x6xi32>
}

// ----- unlike_outputs
func.func @main(%x: tensor<7x19xi32>, %sums: tensor<7xi32>) -> (tensor<19x7xi32>, tensor<7xi32>) {
  %empty = tensor.empty() : tensor<19x7xi32>
  %r:2 = linalg.generic {indexing_maps = [#id2, affine_map<(i, j) -> (j, i)>, #row],
                         iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<7x19xi32>) outs(%empty, %sums : tensor<19x7xi32>, tensor<7xi32>) {
  ^bb0(%a: i32, %unused: i32, %sum: i32):
    %square = arith.muli %a, %a : i32
    %s = arith.addi %sum, %square : i32
    linalg.yield %square, %s : i32, i32
  } -> (tensor<19x7xi32>, tensor<7xi32>)
  return %r#0, %r#1 : tensor<19x7xi32>, tensor<7xi32>
}

// ----- guarded_lookup
func.func @main(%at: tensor<37xi32>, %table: tensor<5xi32>) -> tensor<37xi32> {
  %r = linalg.map ins(%at : tensor<37xi32>) outs(%at : tensor<37xi32>) (%i: i32, %out: i32) {
    %five = arith.constant 5 : i32
    %inside = arith.cmpi ult, %i, %five : i32
    %v = scf.if %inside -> i32 {
      %j = arith.index_cast %i : i32 to index
      %found = tensor.extract %table[%j] : tensor<5xi32>
      scf.yield %found : i32
    } else {
      %q = func.call @hundred_over(%i) : (i32) -> i32
      scf.yield %q : i32
    }
    linalg.yield %v : i32
  }
  return %r : tensor<37xi32>
}
func.func private @hundred_over(%i: i32) -> i32 {
  %hundred = arith.constant 100 : i32
  %q = arith.divsi %hundred, %i : i32
  return %q : i32
}

// ----- prefix_sums
func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
  %twice = arith.addi %x, %x : tensor<?xi32>
  %r = linalg.map outs(%x : tensor<?xi32>) (%out: i32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %i = linalg.index 0 : index
    %sum = scf.for %j = %c0 to %i step %c1 iter_args(%s = %zero) -> i32 {
      %v = tensor.extract %twice[%j] : tensor<?xi32>
      %next = arith.addi %s, %v : i32
      scf.yield %next : i32
    }
    linalg.yield %sum : i32
  }
  return %r : tensor<?xi32>
}

// ----- positive
func.func @main(%x: tensor<13xi32>) -> tensor<13xi32> {
  %r = linalg.map ins(%x : tensor<13xi32>) outs(%x : tensor<13xi32>) (%v: i32, %out: i32) {
    %zero = arith.constant 0 : i32
    %holds = arith.cmpi sgt, %v, %zero : i32
    cf.assert %holds, "not positive"
    linalg.yield %v : i32
  }
  return %r : tensor<13xi32>
}

// ----- while_loop
func.func @main(%x: tensor<9xi32>, %limit: tensor<i32>) -> (tensor<i32>, tensor<9xi32>) {
  %zero = arith.constant dense<0> : tensor<i32>
  %one = arith.constant dense<1> : tensor<i32>
  %r:2 = scf.while (%i = %zero, %v = %x) : (tensor<i32>, tensor<9xi32>) -> (tensor<i32>, tensor<9xi32>) {
    %more = arith.cmpi slt, %i, %limit : tensor<i32>
    %go = tensor.extract %more[] : tensor<i1>
    scf.condition(%go) %i, %v : tensor<i32>, tensor<9xi32>
  } do {
  ^bb0(%i: tensor<i32>, %v: tensor<9xi32>):
    %next = arith.addi %i, %one : tensor<i32>
    %c4 = arith.constant 4 : index
    %middle = tensor.extract %v[%c4] : tensor<9xi32>
    %odd = arith.trunci %middle : i32 to i1
    %w = scf.if %odd -> tensor<9xi32> {
      %sum = arith.addi %v, %x : tensor<9xi32>
      scf.yield %sum : tensor<9xi32>
    } else {
      scf.yield %x : tensor<9xi32>
    }
    scf.yield %next, %w : tensor<i32>, tensor<9xi32>
  }
  return %r#0, %r#1 : tensor<i32>, tensor<9xi32>
}

// ----- growing
func.func @main(%x: tensor<?xi32>, %n: index) -> (tensor<?xi32>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> tensor<?xi32> {
    %number = arith.index_cast %i : index to i32
    %pair = tensor.from_elements %number, %number : tensor<2xi32>
    %longer = tensor.concat dim(0) %v, %pair : (tensor<?xi32>, tensor<2xi32>) -> tensor<?xi32>
    scf.yield %longer : tensor<?xi32>
  }
  %size = tensor.dim %r, %c0 : tensor<?xi32>
  return %r, %size : tensor<?xi32>, index
}

// ----- shifted_in_place
func.func @main(%x: tensor<3000xi32>) -> tensor<3000xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%v = %x) -> tensor<3000xi32> {
    %head = tensor.extract_slice %v[0] [2999] [1] : tensor<3000xi32> to tensor<2999xi32>
    %next = tensor.insert_slice %head into %v[1] [2999] [1] : tensor<2999xi32> into tensor<3000xi32>
    scf.yield %next : tensor<3000xi32>
  }
  return %r : tensor<3000xi32>
}

// ----- matmul
func.func @main(%a: tensor<?x?xf16>, %b: tensor<?x?xf16>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf16>, tensor<?x?xf16>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// ----- reciprocal_factor
func.func @main(%a: tensor<5x7xf32>, %b: tensor<7x9xf32>, %c: tensor<5x9xf32>) -> tensor<5x9xf32> {
  %inverse = linalg.reciprocal ins(%a : tensor<5x7xf32>) outs(%a : tensor<5x7xf32>) -> tensor<5x7xf32>
  %r = linalg.matmul ins(%inverse, %b : tensor<5x7xf32>, tensor<7x9xf32>) outs(%c : tensor<5x9xf32>) -> tensor<5x9xf32>
  return %r : tensor<5x9xf32>
}

// ----- empty
func.func @main(%x: tensor<0x4xi32>, %first: tensor<4xi32>) -> (tensor<4xi32>, tensor<0x4xi32>, tensor<1x4xi32>) {
  %sum = linalg.reduce { arith.addi } ins(%x : tensor<0x4xi32>) outs(%first : tensor<4xi32>) dimensions = [0]
  %twice = arith.addi %x, %x : tensor<0x4xi32>
  %seven = arith.constant 7 : i32
  %padded = tensor.pad %twice low[1, 0] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %seven : i32
  } : tensor<0x4xi32> to tensor<1x4xi32>
  return %sum, %twice, %padded : tensor<4xi32>, tensor<0x4xi32>, tensor<1x4xi32>
}

// ----- softmax
func.func @main(%x: tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<?x?x?xf32>) outs(%x : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  return %r : tensor<?x?x?xf32>
}

// ----- packing
func.func @main(%x: tensor<5x7xi32>) -> (tensor<2x3x2x4xi32>, tensor<5x7xi32>) {
  %nine = arith.constant 9 : i32
  %empty = tensor.empty() : tensor<2x3x2x4xi32>
  %packed = linalg.pack %x padding_value(%nine : i32) outer_dims_perm = [1, 0]
      inner_dims_pos = [0, 1] inner_tiles = [2, 4] into %empty : tensor<5x7xi32> -> tensor<2x3x2x4xi32>
  %back = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 4]
      into %x : tensor<2x3x2x4xi32> -> tensor<5x7xi32>
  return %packed, %back : tensor<2x3x2x4xi32>, tensor<5x7xi32>
}

// ----- gather_scatter
func.func @main(%x: tensor<6x5xi32>, %from: tensor<3x1xi32>, %to: tensor<3x1xindex>) -> tensor<6x5xi32> {
  %rows = tensor.gather %x[%from] gather_dims([0]) : (tensor<6x5xi32>, tensor<3x1xi32>) -> tensor<3x5xi32>
  %r = tensor.scatter %rows into %x[%to] scatter_dims([0]) unique
      : (tensor<3x5xi32>, tensor<6x5xi32>, tensor<3x1xindex>) -> tensor<6x5xi32>
  return %r : tensor<6x5xi32>
}

// ----- reshape_insert
func.func @main(%x: tensor<4x6xf32>, %shape: tensor<2xi32>, %at: index, %v: f32) -> tensor<?x?xi32> {
  %y = tensor.reshape %x(%shape) : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %column = affine.min affine_map<(i) -> (i mod 4, 2)>(%at)
  %z = tensor.insert %v into %y[%at, %column] : tensor<?x?xf32>
  %bits = tensor.bitcast %z : tensor<?x?xf32> to tensor<?x?xi32>
  return %bits : tensor<?x?xi32>
}

// ----- unsigned
func.func @main(%x: tensor<10xui8>) -> (tensor<10xui8>, tensor<10xui8>) {
  %signless = builtin.unrealized_conversion_cast %x : tensor<10xui8> to tensor<10xi8>
  %three = arith.constant dense<3> : tensor<10xi8>
  %third = arith.divui %signless, %three : tensor<10xi8>
  %r = builtin.unrealized_conversion_cast %third : tensor<10xi8> to tensor<10xui8>
  return %r, %x : tensor<10xui8>, tensor<10xui8>
}

// ----- mean_by_f64_count
func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %count = arith.index_cast %n : index to i64
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  %r = linalg.map ins(%sum : tensor<f32>) outs(%zero : tensor<f32>) (%s: f32, %out: f32) {
    %wide = arith.sitofp %count : i64 to f64
    %narrow = arith.truncf %wide : f64 to f32
    %mean = arith.divf %s, %narrow : f32
    linalg.yield %mean : f32
  }
  return %r : tensor<f32>
}

// ----- long_dot
func.func @main(%x: tensor<5x2x30000xi32>, %w: tensor<30000xi32>, %first: tensor<2x1xi32>) -> (tensor<2x1xi32>) {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> (j, 0)>],
      iterator_types = ["reduction", "parallel", "reduction"]}
      ins(%x, %w : tensor<5x2x30000xi32>, tensor<30000xi32>) outs(%first : tensor<2x1xi32>) {
  ^bb0(%a: i32, %b: i32, %sum: i32):
    %p = arith.muli %a, %b : i32
    %s = arith.addi %p, %sum : i32
    linalg.yield %s : i32
  } -> tensor<2x1xi32>
  return %r : tensor<2x1xi32>
}

// ----- strided_insert
func.func @main(%part: tensor<3xi32>, %x: tensor<7xi32>, %start: index, %stride: index) -> tensor<7xi32> {
  %twice = arith.addi %x, %x : tensor<7xi32>
  %r = tensor.insert_slice %part into %twice[%start] [3] [%stride] : tensor<3xi32> into tensor<7xi32>
  return %r : tensor<7xi32>
}

// ----- symbolic_divisor
ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>
func.func @main(%x: tensor<9xindex>, %n: index) -> (tensor<9xindex>, index) {
  %r = linalg.map ins(%x : tensor<9xindex>) outs(%x : tensor<9xindex>) (%v: index, %out: index) {
    %e = affine.apply affine_map<(i)[s] -> (i mod s + s * (i ceildiv 4))>(%v)[%n]
    linalg.yield %e : index
  }
  %quotient = affine.apply affine_map<()[s] -> ((s * s - 20) floordiv s)>()[%n]
  return %r, %quotient : tensor<9xindex>, index
}
