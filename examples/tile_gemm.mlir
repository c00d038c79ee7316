// C = A x B as a tile kernel that takes any sizes. Each block computes 64x64 of C.
//
//   musa-opt examples/tile_gemm.mlir --lower-tile='stages=4 warp-specialize' --remarks

!half = memref<?x?xf16, 1>
!single = memref<?x?xf32, 1>

tile.kernel @gemm(%a: !half, %b: !half, %c: !single) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %x = tile.block_id x
  %y = tile.block_id y
  %column = arith.muli %x, %c64 : index
  %row = arith.muli %y, %c64 : index
  %depth = memref.dim %a, %c1 : !half
  %sums = scf.for %k = %c0 to %depth step %c32 iter_args(%so_far = %zeros) -> tensor<64x64xf32> {
    %left = tile.load %a[%row, %k] : !half -> tensor<64x32xf16>
    %right = tile.load %b[%k, %column] : !half -> tensor<32x64xf16>
    %next = tile.dot %left, %right, %so_far
        : tensor<64x32xf16>, tensor<32x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tile.store %sums, %c[%row, %column] : tensor<64x64xf32>, !single
  tile.return
}

func.func @main(%a: memref<100x203xf16>, %b: memref<203x72xf16>) -> memref<100x72xf32> {
  %m = arith.constant 100 : index
  %n = arith.constant 72 : index
  %k = arith.constant 203 : index
  %da = musa.malloc(%m, %k) : !half
  %db = musa.malloc(%k, %n) : !half
  %dc = musa.malloc(%m, %n) : !single
  musa.memcpy host_to_device %da, %a : !half, memref<100x203xf16>
  musa.memcpy host_to_device %db, %b : !half, memref<203x72xf16>
  musa.launch @gemm grid [2, 2] args(%da, %db, %dc : !half, !half, !single)
  %c = memref.alloc() : memref<100x72xf32>
  musa.memcpy device_to_host %c, %dc : memref<100x72xf32>, !single
  musa.free %da : !half
  musa.free %db : !half
  musa.free %dc : !single
  return %c : memref<100x72xf32>
}
