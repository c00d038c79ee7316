// Causal attention, softmax(Q K^T / 8) V, fused into one tile kernel. A block takes 64 queries of
// one head and walks the keys 64 at a time, keeping each row's maximum and sum so far. The scores
// never reach global memory. 200 is no multiple of 64: loads pad and the store clips.
//
//   musa-run examples/flash_attention.mlir --seed 1 --target mp_22
//   musa-opt examples/flash_attention.mlir --lower-tile --remarks

!host = memref<2x200x64xf16>
!heads = memref<2x200x64xf16, 1>
!half = tensor<64x64xf16>
!wide = tensor<64x64xf32>
!rows = tensor<64xf32>

tile.kernel @attention(%queries: !heads, %keys: !heads, %values: !heads, %result: !heads) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %zeros = arith.constant dense<0.0> : !wide
  %scale = arith.constant dense<0.125> : !wide
  %hidden = arith.constant dense<0xFF800000> : !wide
  %no_maximum = arith.constant dense<0xFF800000> : !rows
  %no_sum = arith.constant dense<0.0> : !rows
  %block = tile.block_id x
  %head = tile.block_id y
  %first = arith.muli %block, %c64 : index
  %end = arith.addi %first, %c64 : index
  %query_number = tile.iota axis 0 : tensor<64x64xindex>
  %key_number = tile.iota axis 1 : tensor<64x64xindex>
  %q = tile.load %queries[%head, %first, 0] : !heads -> !half

  %maxima, %sums, %total = scf.for %start = %c0 to %end step %c64
      iter_args(%old_maxima = %no_maximum, %old_sums = %no_sum, %old_total = %zeros)
      -> (!rows, !rows, !wide) {
    %k = tile.load %keys[%head, %start, 0] dims [2, 1] : !heads -> !half
    %v = tile.load %values[%head, %start, 0] : !heads -> !half
    %products = tile.dot %q, %k, %zeros : !half, !half -> !wide
    %visible = tile.map (%i = %query_number, %j = %key_number)
        : tensor<64x64xindex>, tensor<64x64xindex> -> tensor<64x64xi1> {
      %query = arith.addi %first, %i : index
      %key = arith.addi %start, %j : index
      %is_past = arith.cmpi ule, %key, %query : index
      tile.yield %is_past : i1
    }
    %scaled = arith.mulf %products, %scale : !wide
    %scores = arith.select %visible, %scaled, %hidden : tensor<64x64xi1>, !wide

    %highest = tile.reduce (%a, %b = %scores) axis 1 : !wide -> !rows {
      %larger = arith.maximumf %a, %b : f32
      tile.yield %larger : f32
    }
    %new_maxima = arith.maximumf %old_maxima, %highest : !rows
    %shift = tile.broadcast %new_maxima dims [0] : !rows -> !wide
    %shifted = arith.subf %scores, %shift : !wide
    %weights = math.exp %shifted : !wide
    %added = tile.reduce (%a, %b = %weights) axis 1 : !wide -> !rows {
      %sum = arith.addf %a, %b : f32
      tile.yield %sum : f32
    }

    // What was summed under the old maxima shrinks to match the new ones.
    %rise = arith.subf %old_maxima, %new_maxima : !rows
    %decay = math.exp %rise : !rows
    %new_sums = math.fma %old_sums, %decay, %added : !rows
    %decays = tile.broadcast %decay dims [0] : !rows -> !wide
    %kept = arith.mulf %old_total, %decays : !wide
    %p = arith.truncf %weights : !wide to !half
    %new_total = tile.dot %p, %v, %kept : !half, !half -> !wide
    scf.yield %new_maxima, %new_sums, %new_total : !rows, !rows, !wide
  }

  %divisors = tile.broadcast %sums dims [0] : !rows -> !wide
  %mean = arith.divf %total, %divisors : !wide
  %rounded = arith.truncf %mean : !wide to !half
  tile.store %rounded, %result[%head, %first, 0] : !half, !heads
  tile.return
}

func.func @main(%q: !host, %k: !host, %v: !host) -> !host {
  %queries = musa.malloc() : !heads
  %keys = musa.malloc() : !heads
  %values = musa.malloc() : !heads
  %result = musa.malloc() : !heads
  musa.memcpy host_to_device %queries, %q : !heads, !host
  musa.memcpy host_to_device %keys, %k : !heads, !host
  musa.memcpy host_to_device %values, %v : !heads, !host
  musa.launch @attention grid [4, 2]
      args(%queries, %keys, %values, %result : !heads, !heads, !heads, !heads)
  %out = memref.alloc() : !host
  musa.memcpy device_to_host %out, %result : !host, !heads
  musa.free %queries : !heads
  musa.free %keys : !heads
  musa.free %values : !heads
  musa.free %result : !heads
  return %out : !host
}
