// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @operand_without_order() attributes {musa.device} {
  // expected-error @+1 {{an operand fragment ends in 'row' or 'col', and an accumulator in neither}}
  %u = simt.undef : !tce.fragment<a, 16x16x16, f16>
  return
}

// -----

func.func @accumulator_with_order() attributes {musa.device} {
  // expected-error @+1 {{an operand fragment ends in 'row' or 'col', and an accumulator in neither}}
  %u = simt.undef : !tce.fragment<acc, 16x16x16, f32, row>
  return
}

// -----

func.func @fragment_shape() attributes {musa.device} {
  // expected-error @+1 {{no target has the shape 32x8x16 for f16; there are 8x16x16}}
  %u = simt.undef : !tce.fragment<a, 32x8x16, f16, row>
  return
}

// -----

func.func @fragment_element() attributes {musa.device} {
  // expected-error @+1 {{a matrix operand must hold one of f16, bf16, tf32}}
  %u = simt.undef : !tce.fragment<a, 16x16x16, f64, row>
  return
}

// -----

func.func @half_accumulator() attributes {musa.device} {
  // expected-error @+1 {{an accumulator must hold f32 or i32, got f16}}
  %u = simt.undef : !tce.fragment<acc, 16x16x16, f16>
  return
}

// -----

func.func @accumulator_shape() attributes {musa.device} {
  // expected-error @+1 {{no target has the shape 16x16x16 for f32}}
  %u = simt.undef : !tce.acc<sqmma, 16x16x16, f32>
  return
}

// -----

func.func @descriptor_role() attributes {musa.device} {
  // expected-error @+1 {{a descriptor is for operand 'a' or 'b'}}
  %u = simt.undef : !tce.desc<sqmma, acc, f16>
  return
}

// -----

func.func @descriptor_element() attributes {musa.device} {
  // expected-error @+1 {{a matrix operand must hold one of}}
  %u = simt.undef : !tce.desc<sqmma, a, f32>
  return
}

// -----

func.func @wmma_fill_type(%n: i32) attributes {musa.device} {
  // expected-error @+1 {{the value must be f32, got i32}}
  %c = tce.wmma.fill %n : i32 -> !tce.fragment<acc, 16x16x16, f32>
  return
}

// -----

func.func @wmma_load_local(%local: !musa.ptr<local>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{a matrix must be in global or shared memory, got !musa.ptr<local>}}
  %a = tce.wmma.load %local ldm %n : !musa.ptr<local> -> !tce.fragment<a, 16x16x16, f16, row>
  return
}

// -----

func.func @wmma_load_ldm(%p: !musa.ptr<global>) attributes {musa.device} {
  %m16 = arith.constant -16 : i32
  // expected-error @+1 {{'ldm' must be between 0 and 2147483647, got -16}}
  %a = tce.wmma.load %p ldm %m16 : !musa.ptr<global> -> !tce.fragment<a, 16x16x16, f16, row>
  return
}

// -----

func.func @wmma_load_operand_order(%p: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{an operand takes neither}}
  %a = tce.wmma.load %p ldm %n order row : !musa.ptr<global> -> !tce.fragment<a, 16x16x16, f16, row>
  return
}

// -----

func.func @wmma_load_accumulator_order(%p: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{loading an accumulator needs 'order row' or 'order col'}}
  %c = tce.wmma.load %p ldm %n : !musa.ptr<global> -> !tce.fragment<acc, 16x16x16, f32>
  return
}

// -----

func.func @wmma_roles(%b: !tce.fragment<b, 16x16x16, f16, col>, %a: !tce.fragment<a, 16x16x16, f16, row>, %c: !tce.fragment<acc, 16x16x16, f32>) attributes {musa.device} {
  // expected-error @+1 {{the fragments must be a, b, acc; got b, a, acc}}
  %d = tce.wmma.mma %b, %a, %c : !tce.fragment<b, 16x16x16, f16, col>, !tce.fragment<a, 16x16x16, f16, row>, !tce.fragment<acc, 16x16x16, f32>
  return
}

// -----

func.func @wmma_shapes(%a: !tce.fragment<a, 16x16x16, f16, row>, %b: !tce.fragment<b, 16x16x32, f16, col>, %c: !tce.fragment<acc, 16x16x16, f32>) attributes {musa.device} {
  // expected-error @+1 {{the fragments must have one shape, got 16x16x16, 16x16x32 and 16x16x16}}
  %d = tce.wmma.mma %a, %b, %c : !tce.fragment<a, 16x16x16, f16, row>, !tce.fragment<b, 16x16x32, f16, col>, !tce.fragment<acc, 16x16x16, f32>
  return
}

// -----

func.func @wmma_pair(%a: !tce.fragment<a, 16x16x16, f16, row>, %b: !tce.fragment<b, 16x16x16, bf16, col>, %c: !tce.fragment<acc, 16x16x16, f32>) attributes {musa.device} {
  // expected-error @+1 {{no target multiplies f16 by bf16}}
  %d = tce.wmma.mma %a, %b, %c : !tce.fragment<a, 16x16x16, f16, row>, !tce.fragment<b, 16x16x16, bf16, col>, !tce.fragment<acc, 16x16x16, f32>
  return
}

// -----

func.func @wmma_accumulator(%a: !tce.fragment<a, 16x16x16, f16, row>, %b: !tce.fragment<b, 16x16x16, f16, col>, %c: !tce.fragment<acc, 16x16x16, i32>) attributes {musa.device} {
  // expected-error @+1 {{f16 by f16 accumulates in f32, got i32}}
  %d = tce.wmma.mma %a, %b, %c : !tce.fragment<a, 16x16x16, f16, row>, !tce.fragment<b, 16x16x16, f16, col>, !tce.fragment<acc, 16x16x16, i32>
  return
}

// -----

func.func @wmma_store_operand(%a: !tce.fragment<a, 16x16x16, f16, row>, %p: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{only an accumulator is stored}}
  tce.wmma.store %a, %p ldm %n order row : !tce.fragment<a, 16x16x16, f16, row>, !musa.ptr<global>
  return
}

// -----

func.func @wmma_store_constant(%c: !tce.fragment<acc, 16x16x16, f32>, %const: !musa.ptr<constant>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{a matrix must be in global or shared memory, got !musa.ptr<constant>}}
  tce.wmma.store %c, %const ldm %n order row : !tce.fragment<acc, 16x16x16, f32>, !musa.ptr<constant>
  return
}

// -----

func.func @wmma_store_order(%c: !tce.fragment<acc, 16x8x4, f32>, %p: !musa.ptr<global>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{the shape 16x8x4 is stored only with 'order row'}}
  tce.wmma.store %c, %p ldm %n order col : !tce.fragment<acc, 16x8x4, f32>, !musa.ptr<global>
  return
}

// -----

func.func @to_vector(%c: !tce.fragment<acc, 16x16x16, f32>) attributes {musa.device} {
  // expected-error @+1 {{each thread holds vector<8xf32>}}
  %x = tce.wmma.to_vector %c : !tce.fragment<acc, 16x16x16, f32> -> vector<4xf32>
  return
}

// -----

func.func @from_vector(%x: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{each thread holds vector<8xf32>}}
  %c = tce.wmma.from_vector %x : vector<4xf32> -> !tce.fragment<acc, 16x16x16, f32>
  return
}

// -----

func.func @fill_type(%acc: !tce.acc<sqmma, 64x64x32, f32>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{the value must be f32, got i32}}
  tce.fill %acc, %n : !tce.acc<sqmma, 64x64x32, f32>, i32
  return
}

// -----

func.func @read_type(%acc: !tce.acc<sqmma, 64x64x32, f32>) attributes {musa.device} {
  // expected-error @+1 {{each thread holds vector<32xf32>}}
  %x = tce.read %acc : !tce.acc<sqmma, 64x64x32, f32> -> vector<4xf32>
  return
}

// -----

func.func @write_type(%acc: !tce.acc<sqmma, 64x64x32, f32>, %x: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{each thread holds vector<32xf32>}}
  tce.write %acc, %x : !tce.acc<sqmma, 64x64x32, f32>, vector<4xf32>
  return
}

// -----

func.func @store_local(%acc: !tce.acc<sqmma, 64x64x32, f32>, %local: !musa.ptr<local>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{a matrix must be in global or shared memory}}
  tce.store %acc, %local ldm %n order row : !tce.acc<sqmma, 64x64x32, f32>, !musa.ptr<local>
  return
}

// -----

func.func @wait_pending() attributes {musa.device} {
  // expected-error @+1 {{'pending' must be between 0 and 2, got 3}}
  tce.wait pending 3
  return
}

// -----

func.func @desc_unit(%tile: !musa.ptr<shared>, %n: i32) attributes {musa.device} {
  // expected-error @+1 {{expected a type for 'sqmma', got !tce.desc<conv, a, f16>}}
  %a = tce.sqmma.desc %tile stride %n granularity %n : !tce.desc<conv, a, f16>
  return
}

// -----

func.func @desc_stride(%tile: !musa.ptr<shared>, %n: i32) attributes {musa.device} {
  %c96 = arith.constant 96 : i32
  // expected-error @+1 {{'stride' must be one of 8, 16, 32, 64, 128, 256, got 96}}
  %a = tce.sqmma.desc %tile stride %c96 granularity %n : !tce.desc<sqmma, a, f16>
  return
}

// -----

func.func @desc_granularity(%tile: !musa.ptr<shared>, %n: i32) attributes {musa.device} {
  %c128 = arith.constant 128 : i32
  // expected-error @+1 {{'granularity' must be one of 0, 16, 32, 64, got 128}}
  %a = tce.sqmma.desc %tile stride %n granularity %c128 : !tce.desc<sqmma, a, f16>
  return
}

// -----

func.func @conv_desc_unit(%tile: !musa.ptr<shared>) attributes {musa.device} {
  // expected-error @+1 {{expected a type for 'conv', got !tce.desc<sqmma, a, f16>}}
  %a = tce.conv.desc %tile : !tce.desc<sqmma, a, f16>
  return
}

// -----

func.func @sqmma_unit(%acc: !tce.acc<conv, 64x64x32, f32>, %a: !tce.desc<sqmma, a, f16>, %b: !tce.desc<sqmma, b, f16>) attributes {musa.device} {
  // expected-error @+1 {{expected a type for 'sqmma', got !tce.acc<conv, 64x64x32, f32>}}
  tce.sqmma.mma %acc, %a, %b order row, col : !tce.acc<conv, 64x64x32, f32>, !tce.desc<sqmma, a, f16>, !tce.desc<sqmma, b, f16>
  return
}

// -----

func.func @sqmma_roles(%acc: !tce.acc<sqmma, 64x64x32, f32>, %a: !tce.desc<sqmma, a, f16>, %b: !tce.desc<sqmma, a, f16>) attributes {musa.device} {
  // expected-error @+1 {{the descriptors must be for a and b, got a and a}}
  tce.sqmma.mma %acc, %a, %b order row, col : !tce.acc<sqmma, 64x64x32, f32>, !tce.desc<sqmma, a, f16>, !tce.desc<sqmma, a, f16>
  return
}

// -----

func.func @sqmma_pair(%acc: !tce.acc<sqmma, 64x64x32, f32>, %a: !tce.desc<sqmma, a, i8>, %b: !tce.desc<sqmma, b, ui8>) attributes {musa.device} {
  // expected-error @+1 {{no target multiplies i8 by ui8}}
  tce.sqmma.mma %acc, %a, %b order row, col : !tce.acc<sqmma, 64x64x32, f32>, !tce.desc<sqmma, a, i8>, !tce.desc<sqmma, b, ui8>
  return
}

// -----

func.func @sqmma_depth(%acc: !tce.acc<sqmma, 64x16x128, f32>, %a: !tce.desc<sqmma, a, f16>, %b: !tce.desc<sqmma, b, f16>) attributes {musa.device} {
  // expected-error @+1 {{no target multiplies f16 by f16 in the shape 64x16x128}}
  tce.sqmma.mma %acc, %a, %b order row, col : !tce.acc<sqmma, 64x16x128, f32>, !tce.desc<sqmma, a, f16>, !tce.desc<sqmma, b, f16>
  return
}

// -----

func.func @sqmma_accumulator(%acc: !tce.acc<sqmma, 64x64x32, i32>, %a: !tce.desc<sqmma, a, f16>, %b: !tce.desc<sqmma, b, f16>) attributes {musa.device} {
  // expected-error @+1 {{f16 by f16 accumulates in f32, got i32}}
  tce.sqmma.mma %acc, %a, %b order row, col : !tce.acc<sqmma, 64x64x32, i32>, !tce.desc<sqmma, a, f16>, !tce.desc<sqmma, b, f16>
  return
}

// -----

func.func @sqmma_wide_tf32(%acc: !tce.acc<sqmma, 128x64x32, f32>, %a: !tce.desc<sqmma, a, tf32>, %b: !tce.desc<sqmma, b, tf32>) attributes {musa.device} {
  // expected-error @+1 {{tf32 with M = 128 needs 'order row, col', got row, row}}
  tce.sqmma.mma %acc, %a, %b order row, row : !tce.acc<sqmma, 128x64x32, f32>, !tce.desc<sqmma, a, tf32>, !tce.desc<sqmma, b, tf32>
  return
}

// -----

func.func @conv_unit(%acc: !tce.acc<sqmma, 64x64x32, f32>, %a: !tce.desc<sqmma, a, f16>, %b: !tce.desc<sqmma, b, f16>, %geometry: !musa.conv_params) attributes {musa.device} {
  // expected-error @+1 {{expected a type for 'conv', got !tce.acc<sqmma, 64x64x32, f32>}}
  tce.conv.mma %acc, %a, %b params %geometry : !tce.acc<sqmma, 64x64x32, f32>, !tce.desc<sqmma, a, f16>, !tce.desc<sqmma, b, f16>
  return
}

// -----

func.func @conv_nibbles(%acc: !tce.acc<conv, 64x64x32, f32>, %a: !tce.desc<conv, a, f16>, %b: !tce.desc<conv, b, i4>, %geometry: !musa.conv_params) attributes {musa.device} {
  // expected-error @+1 {{direct CONV has no i4 operands}}
  tce.conv.mma %acc, %a, %b params %geometry : !tce.acc<conv, 64x64x32, f32>, !tce.desc<conv, a, f16>, !tce.desc<conv, b, i4>
  return
}
