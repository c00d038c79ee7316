// Copies a matrix through shared memory, one 32x32 tile per block, with TME alone.
// Loads fill and stores clip, so the edges of the 70x100 matrix need no code.
//
//   musa-opt --lower-tme examples/tme_copy.mlir
//   musa-run examples/tme_copy.mlir --seed 1

simt.kernel @copy(%from: !musa.tensor_desc, %to: !musa.tensor_desc) {
  %one = arith.constant 1 : i32
  %side = arith.constant 32 : i32
  %size = arith.constant 4096 : i32
  %full = arith.constant 1 : i32
  %buffer = simt.shared "tile" align 128 : memref<32x32xf32, 3>
  %tile = musa.pointer_of %buffer : memref<32x32xf32, 3> -> !musa.ptr<shared>
  %x = simt.block_id x : i32
  %y = simt.block_id y : i32
  %column = arith.muli %x, %side : i32
  %row = arith.muli %y, %side : i32

  // The block is one warp, and each tme op happens once per warp.
  tme.barrier_init %full warps %one
  simt.barrier
  tme.load %tile, %from box [32, 32] at [%column, %row] barrier %full bytes %size : !musa.tensor_desc
  %phase = tme.barrier_arrive %full
  tme.barrier_wait %full phase %phase
  tme.store %tile, %to box [32, 32] at [%column, %row] : !musa.tensor_desc
  tme.store_commit
  tme.store_wait
  tme.flush_l2
  simt.return
}

func.func @main(%input: memref<70x100xf32>) -> memref<70x100xf32> {
  %source = musa.malloc() : memref<70x100xf32, 1>
  %copy = musa.malloc() : memref<70x100xf32, 1>
  musa.memcpy host_to_device %source, %input : memref<70x100xf32, 1>, memref<70x100xf32>
  %from = musa.encode_tensor f32, %source dims [100, 70] strides [400] : memref<70x100xf32, 1>
  %to = musa.encode_tensor f32, %copy dims [100, 70] strides [400] : memref<70x100xf32, 1>
  musa.launch @copy grid [4, 3] block [32] args(%from, %to : !musa.tensor_desc, !musa.tensor_desc)
  %output = memref.alloc() : memref<70x100xf32>
  musa.memcpy device_to_host %output, %copy : memref<70x100xf32>, memref<70x100xf32, 1>
  musa.free %source : memref<70x100xf32, 1>
  musa.free %copy : memref<70x100xf32, 1>
  return %output : memref<70x100xf32>
}
