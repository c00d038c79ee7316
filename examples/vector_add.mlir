// Adds two vectors of any length, with a grid-stride loop.
//
//   musa-run examples/vector_add.mlir --seed 1

simt.kernel @add(%x: memref<?xf32, 1> {musa.restrict}, %y: memref<?xf32, 1> {musa.restrict},
                 %z: memref<?xf32, 1> {musa.restrict}) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %z, %c0 : memref<?xf32, 1>
  %thread = simt.thread_id x : index
  %block = simt.block_id x : index
  %threads = simt.block_dim x : index
  %blocks = simt.grid_dim x : index
  %before = arith.muli %block, %threads : index
  %first = arith.addi %before, %thread : index
  %stride = arith.muli %blocks, %threads : index
  scf.for %i = %first to %n step %stride {
    %a = memref.load %x[%i] : memref<?xf32, 1>
    %b = memref.load %y[%i] : memref<?xf32, 1>
    %sum = arith.addf %a, %b : f32
    memref.store %sum, %z[%i] : memref<?xf32, 1>
  }
  simt.return
}

func.func @main(%x: memref<?xf32>, %y: memref<?xf32>) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %device_x = musa.malloc(%n) : memref<?xf32, 1>
  %device_y = musa.malloc(%n) : memref<?xf32, 1>
  %device_z = musa.malloc(%n) : memref<?xf32, 1>
  musa.memcpy host_to_device %device_x, %x : memref<?xf32, 1>, memref<?xf32>
  musa.memcpy host_to_device %device_y, %y : memref<?xf32, 1>, memref<?xf32>
  musa.launch @add grid [32] block [256]
      args(%device_x, %device_y, %device_z : memref<?xf32, 1>, memref<?xf32, 1>, memref<?xf32, 1>)
  %z = memref.alloc(%n) : memref<?xf32>
  musa.memcpy device_to_host %z, %device_z : memref<?xf32>, memref<?xf32, 1>
  musa.free %device_x : memref<?xf32, 1>
  musa.free %device_y : memref<?xf32, 1>
  musa.free %device_z : memref<?xf32, 1>
  return %z : memref<?xf32>
}
