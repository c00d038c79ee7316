// C = A x B with a producer warp, a consumer squad and a ring of three stages between them.
// Each block computes a 64x64 tile of C. Stage s has barrier 1 + s for "full" and 4 + s for "empty".
//
//   musa-run examples/ring_gemm.mlir --seed 1

!acc = !tce.acc<sqmma, 64x64x32, f32>
!a_desc = !tce.desc<sqmma, a, f16>
!b_desc = !tce.desc<sqmma, b, f16>

simt.kernel @gemm(%a: !musa.tensor_desc, %b: !musa.tensor_desc, %c: memref<128x192xf32, 1>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %c64 = arith.constant 64 : i32
  %c128 = arith.constant 128 : i32
  %stages = arith.constant 3 : i32
  %steps = arith.constant 8 : i32
  %tile_bytes = arith.constant 4096 : i32
  %a_ring = simt.shared "a_ring" align 4096 : memref<3x64x32xf16, 3>
  %b_ring = simt.shared "b_ring" align 4096 : memref<3x32x64xf16, 3>
  %a_tiles = musa.pointer_of %a_ring : memref<3x64x32xf16, 3> -> !musa.ptr<shared>
  %b_tiles = musa.pointer_of %b_ring : memref<3x32x64xf16, 3> -> !musa.ptr<shared>
  %thread = simt.thread_id x : i32
  %x = simt.block_id x : i32
  %y = simt.block_id y : i32
  %column = arith.muli %x, %c64 : i32
  %row = arith.muli %y, %c64 : i32

  // Threads 0 to 127 are the squad. Barriers count warps: one fills a stage, and four empty it.
  tme.barrier_record 6
  %is_producer = arith.cmpi uge, %thread, %c128 : i32
  scf.if %is_producer {
    scf.for %stage = %c0 to %stages step %c1 : i32 {
      %full = arith.addi %stage, %c1 : i32
      %empty = arith.addi %stage, %c4 : i32
      tme.barrier_init %full warps %c1
      tme.barrier_init %empty warps %c4
    }
  }
  simt.barrier

  scf.if %is_producer {
    scf.for %step = %c0 to %steps step %c1 : i32 {
      %stage = arith.remui %step, %stages : i32
      %lap = arith.divui %step, %stages : i32
      %phase = arith.andi %lap, %c1 : i32
      %full = arith.addi %stage, %c1 : i32
      %empty = arith.addi %stage, %c4 : i32
      %offset = arith.muli %stage, %tile_bytes : i32
      %a_tile = musa.ptr_add %a_tiles, %offset : !musa.ptr<shared>, i32
      %b_tile = musa.ptr_add %b_tiles, %offset : !musa.ptr<shared>, i32
      %k = arith.muli %step, %c32 : i32

      // On the first lap this waits for phase 1 of a fresh barrier, which passes at once.
      %lap_before = arith.xori %phase, %c1 : i32
      tme.barrier_wait %empty phase %lap_before
      tme.load %a_tile, %a box [32, 64] at [%k, %row] barrier %full bytes %tile_bytes
          swizzle [16, 256, 256] : !musa.tensor_desc
      tme.load %b_tile, %b box [64, 32] at [%column, %k] barrier %full bytes %tile_bytes
          swizzle [32, 256, 256] : !musa.tensor_desc
      %filled = tme.barrier_arrive %full
    }
  } else {
    %zero = arith.constant 0.0 : f32
    %acc = tce.accumulator : !acc
    tce.fill %acc, %zero : !acc, f32
    scf.for %step = %c0 to %steps step %c1 : i32 {
      %stage = arith.remui %step, %stages : i32
      %lap = arith.divui %step, %stages : i32
      %phase = arith.andi %lap, %c1 : i32
      %full = arith.addi %stage, %c1 : i32
      %empty = arith.addi %stage, %c4 : i32
      %offset = arith.muli %stage, %tile_bytes : i32
      %a_tile = musa.ptr_add %a_tiles, %offset : !musa.ptr<shared>, i32
      %b_tile = musa.ptr_add %b_tiles, %offset : !musa.ptr<shared>, i32

      tme.barrier_wait %full phase %phase
      %a_operand = tce.sqmma.desc %a_tile stride %c64 granularity %c16 : !a_desc
      %b_operand = tce.sqmma.desc %b_tile stride %c128 granularity %c32 : !b_desc
      tce.sqmma.mma %acc, %a_operand, %b_operand order row, row : !acc, !a_desc, !b_desc
      tce.wait
      %released = tme.barrier_arrive %empty
    }
    %ldm = arith.constant 192 : i32
    %i = arith.index_cast %row : i32 to index
    %j = arith.index_cast %column : i32 to index
    %c_tile = musa.pointer_of %c[%i, %j] : memref<128x192xf32, 1> -> !musa.ptr<global>
    tce.store %acc, %c_tile ldm %ldm order row : !acc, !musa.ptr<global>
  }
  simt.return
}

func.func @main(%a_host: memref<128x256xf16>, %b_host: memref<256x192xf16>) -> memref<128x192xf32> {
  %a = musa.malloc() : memref<128x256xf16, 1>
  %b = musa.malloc() : memref<256x192xf16, 1>
  %c = musa.malloc() : memref<128x192xf32, 1>
  musa.memcpy host_to_device %a, %a_host : memref<128x256xf16, 1>, memref<128x256xf16>
  musa.memcpy host_to_device %b, %b_host : memref<256x192xf16, 1>, memref<256x192xf16>
  %a_desc = musa.encode_tensor f16, %a dims [256, 128] strides [512] : memref<128x256xf16, 1>
  %b_desc = musa.encode_tensor f16, %b dims [192, 256] strides [384] : memref<256x192xf16, 1>
  musa.launch @gemm grid [3, 2] block [160]
      args(%a_desc, %b_desc, %c : !musa.tensor_desc, !musa.tensor_desc, memref<128x192xf32, 1>)
  %c_host = memref.alloc() : memref<128x192xf32>
  musa.memcpy device_to_host %c_host, %c : memref<128x192xf32>, memref<128x192xf32, 1>
  musa.free %a : memref<128x256xf16, 1>
  musa.free %b : memref<256x192xf16, 1>
  musa.free %c : memref<128x192xf32, 1>
  return %c_host : memref<128x192xf32>
}
