// C = A x B with WMMA. Each block is one warp, and computes a 16x16 tile of C in registers.
//
//   musa-run examples/wmma_gemm.mlir --seed 1

!a = !tce.fragment<a, 16x16x16, f16, row>
!b = !tce.fragment<b, 16x16x16, f16, row>
!acc = !tce.fragment<acc, 16x16x16, f32>

simt.kernel @gemm(%a: memref<64x96xf16, 1>, %b: memref<96x48xf16, 1>, %c: memref<64x48xf32, 1>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %depth = arith.constant 96 : index
  %a_ldm = arith.constant 96 : i32
  %ldm = arith.constant 48 : i32
  %zero = arith.constant 0.0 : f32
  %x = simt.block_id x : index
  %y = simt.block_id y : index
  %column = arith.muli %x, %c16 : index
  %row = arith.muli %y, %c16 : index

  %empty = tce.wmma.fill %zero : f32 -> !acc
  %sum = scf.for %k = %c0 to %depth step %c16 iter_args(%partial = %empty) -> (!acc) {
    %a_tile = musa.pointer_of %a[%row, %k] : memref<64x96xf16, 1> -> !musa.ptr<global>
    %b_tile = musa.pointer_of %b[%k, %column] : memref<96x48xf16, 1> -> !musa.ptr<global>
    %a_fragment = tce.wmma.load %a_tile ldm %a_ldm : !musa.ptr<global> -> !a
    %b_fragment = tce.wmma.load %b_tile ldm %ldm : !musa.ptr<global> -> !b
    %next = tce.wmma.mma %a_fragment, %b_fragment, %partial : !a, !b, !acc
    scf.yield %next : !acc
  }
  %c_tile = musa.pointer_of %c[%row, %column] : memref<64x48xf32, 1> -> !musa.ptr<global>
  tce.wmma.store %sum, %c_tile ldm %ldm order row : !acc, !musa.ptr<global>
  simt.return
}

func.func @main(%a_host: memref<64x96xf16>, %b_host: memref<96x48xf16>) -> memref<64x48xf32> {
  %a = musa.malloc() : memref<64x96xf16, 1>
  %b = musa.malloc() : memref<96x48xf16, 1>
  %c = musa.malloc() : memref<64x48xf32, 1>
  musa.memcpy host_to_device %a, %a_host : memref<64x96xf16, 1>, memref<64x96xf16>
  musa.memcpy host_to_device %b, %b_host : memref<96x48xf16, 1>, memref<96x48xf16>
  musa.launch @gemm grid [3, 4] block [32]
      args(%a, %b, %c : memref<64x96xf16, 1>, memref<96x48xf16, 1>, memref<64x48xf32, 1>)
  %c_host = memref.alloc() : memref<64x48xf32>
  musa.memcpy device_to_host %c_host, %c : memref<64x48xf32>, memref<64x48xf32, 1>
  musa.free %a : memref<64x96xf16, 1>
  musa.free %b : memref<96x48xf16, 1>
  musa.free %c : memref<64x48xf32, 1>
  return %c_host : memref<64x48xf32>
}
