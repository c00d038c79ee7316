// Vectors, views, structs and control flow, in functions that would also run on the host.
// Each appends its findings to `out`, and gives the next free place.

!out = memref<512xi32, 1>
!pair = !musa.struct<i8, !musa.array<2 x !musa.struct<i32, f64>>, align 16>

func.func private @put(%out: !out, %at: index, %v: vector<12xi32>) -> index attributes {musa.device} {
  %c12 = arith.constant 12 : index
  vector.store %v, %out[%at] : !out, vector<12xi32>
  %next = arith.addi %at, %c12 : index
  return %next : index
}

func.func private @put_one(%out: !out, %at: index, %x: i32) -> index attributes {musa.device, musa.inline = "never"} {
  %c1 = arith.constant 1 : index
  memref.store %x, %out[%at] : !out
  %next = arith.addi %at, %c1 : index
  return %next : index
}

func.func private @vectors(%in: memref<4x6xi32, 1>, %out: !out, %at0: index) -> index attributes {musa.device} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = vector.load %in[%c1, %c2] : memref<4x6xi32, 1>, vector<3x4xi32>
  %flat = vector.shape_cast %m : vector<3x4xi32> to vector<12xi32>
  %at1 = func.call @put(%out, %at0, %flat) : (!out, index, vector<12xi32>) -> index

  %cube = vector.shape_cast %m : vector<3x4xi32> to vector<2x3x2xi32>
  %turned = vector.transpose %cube, [1, 2, 0] : vector<2x3x2xi32> to vector<3x2x2xi32>
  %turned_flat = vector.shape_cast %turned : vector<3x2x2xi32> to vector<12xi32>
  %at2 = func.call @put(%out, %at1, %turned_flat) : (!out, index, vector<12xi32>) -> index

  %column = vector.extract_strided_slice %m {offsets = [0, 2], sizes = [3, 1], strides = [1, 1]} : vector<3x4xi32> to vector<3x1xi32>
  %wide = vector.broadcast %column : vector<3x1xi32> to vector<2x3x2xi32>
  %corner = vector.extract %cube[1] : vector<3x2xi32> from vector<2x3x2xi32>
  %placed = vector.insert_strided_slice %corner, %m {offsets = [0, 1], strides = [1, 1]} : vector<3x2xi32> into vector<3x4xi32>
  %wide_flat = vector.shape_cast %wide : vector<2x3x2xi32> to vector<12xi32>
  %placed_flat = vector.shape_cast %placed : vector<3x4xi32> to vector<12xi32>
  %at3 = func.call @put(%out, %at2, %wide_flat) : (!out, index, vector<12xi32>) -> index
  %at4 = func.call @put(%out, %at3, %placed_flat) : (!out, index, vector<12xi32>) -> index

  %seven = arith.constant dense<7> : vector<2x2xi32>
  %sums = vector.multi_reduction <add>, %cube, %seven [1] : vector<2x3x2xi32> to vector<2x2xi32>
  %row = vector.shape_cast %sums : vector<2x2xi32> to vector<4xi32>
  %late = arith.remui %at4, %c2 : index
  %changed = vector.insert %row, %m[%late] : vector<4xi32> into vector<3x4xi32>
  %three = vector.shape_cast %column : vector<3x1xi32> to vector<3xi32>
  %outer = vector.outerproduct %three, %row, %changed : vector<3xi32>, vector<4xi32>
  %mixed = vector.shuffle %outer, %m [4, 0, 2] : vector<3x4xi32>, vector<3x4xi32>
  %mixed_flat = vector.shape_cast %mixed : vector<3x4xi32> to vector<12xi32>
  %at5 = func.call @put(%out, %at4, %mixed_flat) : (!out, index, vector<12xi32>) -> index

  %least = vector.reduction <minsi>, %flat : vector<12xi32> into i32
  %parity = vector.reduction <xor>, %flat, %least : vector<12xi32> into i32
  %at6 = func.call @put_one(%out, %at5, %parity) : (!out, index, i32) -> index

  %mask = vector.create_mask %c2, %c1 : vector<3x4xi1>
  %steps = vector.step : vector<12xindex>
  %numbers = arith.index_cast %steps : vector<12xindex> to vector<12xi32>
  %flat_mask = vector.shape_cast %mask : vector<3x4xi1> to vector<12xi1>
  %picked = vector.maskedload %in[%c0, %c1], %flat_mask, %numbers : memref<4x6xi32, 1>, vector<12xi1>, vector<12xi32> into vector<12xi32>
  %bytes = vector.bitcast %picked : vector<12xi32> to vector<48xi8>
  %ones = arith.constant dense<1> : vector<48xi8>
  %raised = arith.addi %bytes, %ones : vector<48xi8>
  %words = vector.bitcast %raised : vector<48xi8> to vector<12xi32>
  %at7 = func.call @put(%out, %at6, %words) : (!out, index, vector<12xi32>) -> index

  %e0, %e1, %e2 = vector.to_elements %three : vector<3xi32>
  %back = vector.from_elements %e2, %e0 : vector<2xi32>
  %last = vector.extract %back[%late] : i32 from vector<2xi32>
  %at8 = func.call @put_one(%out, %at7, %last) : (!out, index, i32) -> index
  return %at8 : index
}

func.func private @put_matrix(%out: !out, %start: index, %m: memref<?x?xi32, strided<[?, ?], offset: ?>, 1>) -> index attributes {musa.device} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : memref<?x?xi32, strided<[?, ?], offset: ?>, 1>
  %columns = memref.dim %m, %c1 : memref<?x?xi32, strided<[?, ?], offset: ?>, 1>
  %end = scf.for %i = %c0 to %rows step %c1 iter_args(%outer = %start) -> (index) {
    %row_end = scf.for %j = %c0 to %columns step %c1 iter_args(%at = %outer) -> (index) {
      %x = memref.load %m[%i, %j] : memref<?x?xi32, strided<[?, ?], offset: ?>, 1>
      %next = func.call @put_one(%out, %at, %x) : (!out, index, i32) -> index
      scf.yield %next : index
    } {musa.unroll = 2}
    scf.yield %row_end : index
  }
  return %end : index
}

!any = memref<?x?xi32, strided<[?, ?], offset: ?>, 1>

func.func private @views(%in: memref<4x6xi32, 1>, %out: !out, %at0: index, %one: index) -> index attributes {musa.device} {
  %c2 = arith.constant 2 : index
  %fixed = memref.subview %in[1, 1] [2, 3] [2, 2] : memref<4x6xi32, 1> to memref<2x3xi32, strided<[12, 2], offset: 7>, 1>
  %fixed_any = memref.cast %fixed : memref<2x3xi32, strided<[12, 2], offset: 7>, 1> to !any
  %at1 = func.call @put_matrix(%out, %at0, %fixed_any) : (!out, index, !any) -> index

  %two = affine.apply affine_map<(d0) -> ((d0 - 6) floordiv 2 + (d0 - 3) mod 7)>(%one)
  %inner = memref.subview %fixed_any[0, %one] [%two, %two] [%one, %one] : !any to !any
  %at2 = func.call @put_matrix(%out, %at1, %inner) : (!out, index, !any) -> index

  %line = memref.collapse_shape %in [[0, 1]] : memref<4x6xi32, 1> into memref<24xi32, 1>
  %count = affine.min affine_map<(d0) -> (d0 * 6, 20)>(%two)
  %part = memref.subview %line[%one] [%count] [1] : memref<24xi32, 1> to memref<?xi32, strided<[1], offset: ?>, 1>
  %rows = arith.divui %count, %c2 : index
  %pairs = memref.expand_shape %part [[0, 1]] output_shape [%rows, 2] : memref<?xi32, strided<[1], offset: ?>, 1> into memref<?x2xi32, strided<[2, 1], offset: ?>, 1>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %pairs : memref<?x2xi32, strided<[2, 1], offset: ?>, 1> -> memref<i32, 1>, index, index, index, index, index
  %turned = memref.reinterpret_cast %base to offset: [%offset], sizes: [%sizes#1, %sizes#0], strides: [%strides#1, %strides#0] : memref<i32, 1> to !any
  %at3 = func.call @put_matrix(%out, %at2, %turned) : (!out, index, !any) -> index

  %room = memref.reinterpret_cast %out to offset: [%at3], sizes: [%two, %two], strides: [%one, %two] : !out to !any
  memref.copy %inner, %room : !any to !any
  %four = arith.muli %two, %two : index
  %at4 = arith.addi %at3, %four : index
  return %at4 : index
}

func.func private @fibonacci(%n: i8) -> (i32, i32) attributes {musa.device, musa.inline = "always"} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %from = arith.constant 120 : i8
  %step = arith.constant 3 : i8
  // The carried values change places, and the counter passes 127.
  %a, %b = scf.for unsigned %i = %from to %n step %step iter_args(%x = %zero, %y = %one) -> (i32, i32) : i8 {
    %0 = arith.addi %x, %y : i32
    scf.yield %y, %0 : i32, i32
  }
  return %a, %b : i32, i32
}

func.func private @control(%out: !out, %at0: index, %seed: i32, %one: index) -> index attributes {musa.device} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c20 = arith.constant 20 : i32
  %limit = arith.constant 150 : i8
  %a, %b = func.call @fibonacci(%limit) : (i8) -> (i32, i32)
  %gcd:2 = scf.while (%x = %a, %y = %seed) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi ne, %y, %c0 : i32
    scf.condition(%more) %y, %x : i32, i32
  } do {
  ^step(%divisor: i32, %dividend: i32):
    %rest = arith.remui %dividend, %divisor : i32
    scf.yield %divisor, %rest : i32, i32
  }
  %chosen = scf.index_switch %one -> i32
  case -1 { scf.yield %a : i32 }
  case 1 {
    %inside = scf.execute_region -> i32 {
      %is_small = arith.cmpi slt, %gcd#1, %c3 : i32
      cf.cond_br %is_small, ^small, ^large
    ^small:
      scf.yield %b : i32
    ^large:
      scf.yield %gcd#1 : i32
    }
    scf.yield %inside : i32
  }
  default { scf.yield %c0 : i32 }
  %at1 = func.call @put_one(%out, %at0, %chosen) : (!out, index, i32) -> index
  cf.br ^head(%c0, %a, %b, %at1 : i32, i32, i32, index)
// This block is listed before those that define its values.
^done:
  %final = vector.extract %all[1] : i32 from vector<2xi32>
  %end = func.call @put_one(%out, %at, %final) : (!out, index, i32) -> index
  return %end : index
^head(%i: i32, %left: i32, %right: i32, %at: index):
  %difference = arith.subi %left, %right : i32
  %all = vector.broadcast %difference : i32 to vector<2xi32>
  %next = arith.addi %i, %c1 : i32
  %is_over = arith.cmpi sge, %i, %c20 : i32
  cf.cond_br %is_over, ^done, ^body
^body:
  %phase = arith.remsi %difference, %c3 : i32
  %at2 = func.call @put_one(%out, %at, %phase) : (!out, index, i32) -> index
  %0 = arith.addi %left, %i : i32
  cf.switch %phase : i32, [
    default: ^head(%next, %right, %left, %at2 : i32, i32, i32, index),
    -1: ^head(%next, %i, %0, %at2 : i32, i32, i32, index),
    0: ^head(%next, %next, %i, %at2 : i32, i32, i32, index)
  ]
^unreachable:
  cf.br ^unreachable
}

func.func private @structs(%out: !out, %at0: index, %seed: i32) -> index attributes {musa.device} {
  %tag = arith.constant -3 : i8
  %real = arith.sitofp %seed : i32 to f64
  %inner = musa.pack %seed, %real : i32, f64 -> !musa.struct<i32, f64>
  %both = musa.pack %inner, %inner : !musa.struct<i32, f64>, !musa.struct<i32, f64> -> !musa.array<2 x !musa.struct<i32, f64>>
  %whole = musa.pack %tag, %both : i8, !musa.array<2 x !musa.struct<i32, f64>> -> !pair
  %small = musa.extract %whole[0] : !pair -> i8
  %wide = arith.extsi %small : i8 to i32
  %changed = musa.insert %wide, %whole[1, 1, 0] : i32 into !pair
  %first = musa.extract %changed[1, 0, 0] : !pair -> i32
  %second = musa.extract %changed[1, 1, 0] : !pair -> i32
  %product = arith.muli %first, %second : i32
  %at1 = func.call @put_one(%out, %at0, %product) : (!out, index, i32) -> index
  return %at1 : index
}

func.func private @all(%in: memref<4x6xi32, 1>, %out: !out, %one: index) attributes {musa.device} {
  %c0 = arith.constant 0 : index
  %seed = memref.load %in[%one, %one] : memref<4x6xi32, 1>
  %at1 = func.call @vectors(%in, %out, %c0) : (memref<4x6xi32, 1>, !out, index) -> index
  %at2 = func.call @views(%in, %out, %at1, %one) : (memref<4x6xi32, 1>, !out, index, index) -> index
  %at3 = func.call @control(%out, %at2, %seed, %one) : (!out, index, i32, index) -> index
  %at4 = func.call @structs(%out, %at3, %seed) : (!out, index, i32) -> index
  return
}

simt.kernel @kernel(%in: memref<4x6xi32, 1> {musa.restrict}, %out: !out) {
  %one = simt.grid_dim x : index
  func.call @all(%in, %out, %one) : (memref<4x6xi32, 1>, !out, index) -> ()
  simt.return
}

func.func @main(%numbers: memref<4x6xi32>) -> memref<512xi32> {
  %zero = arith.constant 0 : i8
  %in = musa.malloc() : memref<4x6xi32, 1>
  %out = musa.malloc() : !out
  musa.memcpy host_to_device %in, %numbers : memref<4x6xi32, 1>, memref<4x6xi32>
  musa.memset %out, %zero : !out
  musa.launch @kernel grid [1] block [1] args(%in, %out : memref<4x6xi32, 1>, !out)
  %findings = memref.alloc() : memref<512xi32>
  musa.memcpy device_to_host %findings, %out : memref<512xi32>, !out
  return %findings : memref<512xi32>
}
