// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @record_too_high() attributes {musa.device} {
  // expected-error @+1 {{a barrier id must be between 1 and 63, got 64}}
  tme.barrier_record 64
  return
}

// -----

func.func @init_block_barrier(%n: i32) attributes {musa.device} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{a barrier id must be between 1 and 63, got 0}}
  tme.barrier_init %c0 warps %n
  return
}

// -----

func.func @init_no_warps(%id: i32) attributes {musa.device} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{'warps' must be between 1 and 2147483647, got 0}}
  tme.barrier_init %id warps %c0
  return
}

// -----

func.func @init_phase(%id: i32, %n: i32) attributes {musa.device} {
  %c2 = arith.constant 2 : i32
  // expected-error @+1 {{'phase' must be one of 0, 1, got 2}}
  tme.barrier_init %id warps %n phase %c2
  return
}

// -----

func.func @arrive_id() attributes {musa.device} {
  %c64 = arith.constant 64 : i32
  // expected-error @+1 {{got 64}}
  %phase = tme.barrier_arrive %c64
  return
}

// -----

func.func @wait_id(%n: i32) attributes {musa.device} {
  %c64 = arith.constant 64 : i32
  // expected-error @+1 {{got 64}}
  tme.barrier_wait %c64 phase %n
  return
}

// -----

func.func @wait_phase(%id: i32) attributes {musa.device} {
  %c2 = arith.constant 2 : i32
  // expected-error @+1 {{'phase' must be one of 0, 1, got 2}}
  tme.barrier_wait %id phase %c2
  return
}

// -----

func.func @add_trans_id(%n: i32) attributes {musa.device} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{a barrier id must be between 1 and 63, got 0}}
  tme.barrier_add_trans %c0 bytes %n
  return
}

// -----

func.func @dec_trans_negative(%id: i32) attributes {musa.device} {
  %m1 = arith.constant -1 : i32
  // expected-error @+1 {{'bytes' must be between 0 and 2147483647, got -1}}
  tme.barrier_dec_trans %id bytes %m1
  return
}

// -----

func.func @load_id(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc) attributes {musa.device} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{a barrier id must be between 1 and 63, got 0}}
  tme.load %tile, %desc box [64] at [0] barrier %c0 : !musa.tensor_desc
  return
}

// -----

func.func @load_negative_bytes(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32) attributes {musa.device} {
  %m4 = arith.constant -4 : i32
  // expected-error @+1 {{'bytes' must be between 0 and 2147483647, got -4}}
  tme.load %tile, %desc box [64] at [0] barrier %id bytes %m4 : !musa.tensor_desc
  return
}

// -----

func.func @load_rank(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{a box has 1 to 5 extents, got 6}}
  tme.load %tile, %desc box [8, 1, 1, 1, 1, 1] at [0, 0, 0, 0, 0, 0] barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @load_positions(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{the box has 2 extents, but 'at' has 1}}
  tme.load %tile, %desc box [8, 8] at [0] barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @load_empty_box(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{each extent of the box must be between 1 and 2147483647, got 0}}
  tme.load %tile, %desc box [8, 0] at [0, 0] barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @load_far_position(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{each position must be between -2147483648 and 2147483647, got 2147483648}}
  tme.load %tile, %desc box [64] at [2147483648] barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @load_short_swizzle(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{'swizzle' is [granularity, stride, line], got 1 values}}
  tme.load %tile, %desc box [64] at [0] barrier %id swizzle [16] : !musa.tensor_desc
  return
}

// -----

func.func @load_unknown_swizzle(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{swizzle [64, 64, 256] is not a mode of the hardware}}
  tme.load %tile, %desc box [64] at [0] barrier %id swizzle [64, 64, 256] : !musa.tensor_desc
  return
}

// -----

func.func @load_prefetch(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{'prefetch' must be one of 64, 128, 256, got 32}}
  tme.load %tile, %desc box [64] at [0] barrier %id prefetch 32 : !musa.tensor_desc
  return
}

// -----

func.func @load_host_descriptor(%tile: !musa.ptr<shared>, %host: !musa.ptr<host>, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{a kernel cannot read a descriptor in host memory}}
  tme.load %tile, %host box [64] at [0] barrier %id : !musa.ptr<host>
  return
}

// -----

func.func @store_host_descriptor(%tile: !musa.ptr<shared>, %host: !musa.ptr<host>) attributes {musa.device} {
  // expected-error @+1 {{a kernel cannot read a descriptor in host memory}}
  tme.store %tile, %host box [64] at [0] : !musa.ptr<host>
  return
}

// -----

func.func @store_swizzle(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc) attributes {musa.device} {
  // expected-error @+1 {{swizzle [16, 256, 128] is not a mode}}
  tme.store %tile, %desc box [64] at [0] swizzle [16, 256, 128] : !musa.tensor_desc
  return
}

// -----

func.func @store_positions(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc) attributes {musa.device} {
  // expected-error @+1 {{the box has 1 extents, but 'at' has 2}}
  tme.store %tile, %desc box [64] at [0, 0] : !musa.tensor_desc
  return
}

// -----

func.func @prefetch_positions(%desc: !musa.tensor_desc) attributes {musa.device} {
  // expected-error @+1 {{the box has 1 extents, but 'at' has 2}}
  tme.prefetch %desc box [64] at [0, 0] : !musa.tensor_desc
  return
}

// -----

func.func @load_bulk_nothing(%tile: !musa.ptr<shared>, %p: !musa.ptr<global>, %id: i32) attributes {musa.device} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{'bytes' must be between 1 and 2147483647, got 0}}
  tme.load_bulk %tile, %p bytes %c0 barrier %id
  return
}

// -----

func.func @store_bulk_nothing(%tile: !musa.ptr<shared>, %p: !musa.ptr<global>) attributes {musa.device} {
  %c0 = arith.constant 0 : i32
  // expected-error @+1 {{'bytes' must be between 1 and 2147483647, got 0}}
  tme.store_bulk %tile, %p bytes %c0
  return
}

// -----

func.func @im2col_rank(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{im2col has 1 to 3 spatial dimensions, but 'tap' has 4}}
  tme.load_im2col %tile, %desc box [16, 8] at [0, 0, 0, 0, 0, 0] tap [0, 0, 0, 0] output [1, 1, 1, 1] params %conv barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @im2col_box(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{'box' must have 2 entries, got 3}}
  tme.load_im2col %tile, %desc box [16, 8, 1] at [0, 0, 0] tap [0] output [8] params %conv barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @im2col_positions(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{'at' must have 3 entries, got 2}}
  tme.load_im2col %tile, %desc box [16, 8] at [0, 0] tap [0] output [8] params %conv barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @im2col_outputs(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{'output' must have 1 entries, got 2}}
  tme.load_im2col %tile, %desc box [16, 8] at [0, 0, 0] tap [0] output [8, 8] params %conv barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @im2col_tap(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{each tap must be between 0 and 127, got 128}}
  tme.load_im2col %tile, %desc box [16, 8] at [0, 0, 0] tap [128] output [8] params %conv barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @im2col_empty_output(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32) attributes {musa.device} {
  // expected-error @+1 {{each output extent must be between 1 and 2147483647, got 0}}
  tme.load_im2col %tile, %desc box [16, 8] at [0, 0, 0] tap [0] output [0] params %conv barrier %id : !musa.tensor_desc
  return
}

// -----

func.func @on_the_host() {
  // expected-error @+1 {{'tme.store_commit' is device code, but stands in a host function}}
  tme.store_commit
  return
}
