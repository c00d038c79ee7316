// Sums a vector: within each group of 32 lanes by shuffles, within a block through shared memory,
// and across blocks by an atomic.
//
//   musa-run examples/reduction.mlir --seed 1

// Gives every lane of a group the sum over the group.
func.func private @group_sum(%value: f32) -> f32 attributes {musa.device} {
  %everyone = arith.constant -1 : i32
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c5 = arith.constant 5 : i32
  %sum = scf.for %bit = %c0 to %c5 step %c1 iter_args(%own = %value) -> (f32) : i32 {
    %distance = arith.shli %c1, %bit : i32
    %other = simt.shuffle xor %everyone, %own, %distance : f32
    %both = arith.addf %own, %other : f32
    scf.yield %both : f32
  } {musa.unroll}
  return %sum : f32
}

simt.kernel @reduce(%x: memref<?xf32, 1>, %total: memref<f32, 1>) attributes {musa.max_threads = 1024} {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %x, %c0 : memref<?xf32, 1>
  %thread = simt.thread_id x : index
  %block = simt.block_id x : index
  %threads = simt.block_dim x : index
  %blocks = simt.grid_dim x : index
  %before = arith.muli %block, %threads : index
  %first = arith.addi %before, %thread : index
  %stride = arith.muli %blocks, %threads : index
  %own = scf.for %i = %first to %n step %stride iter_args(%partial = %zero) -> (f32) {
    %value = memref.load %x[%i] : memref<?xf32, 1>
    %next = arith.addf %partial, %value : f32
    scf.yield %next : f32
  }

  // A block of 1024 threads has 32 groups, so the first group can add up their sums.
  %group_sums = simt.shared : memref<32xf32, 3>
  %group = arith.divui %thread, %c32 : index
  %lane = arith.remui %thread, %c32 : index
  %is_first_lane = arith.cmpi eq, %lane, %c0 : index
  %is_first_group = arith.cmpi eq, %group, %c0 : index
  %of_group = func.call @group_sum(%own) : (f32) -> f32
  scf.if %is_first_lane {
    memref.store %of_group, %group_sums[%group] : memref<32xf32, 3>
  }
  simt.barrier
  scf.if %is_first_group {
    %part = memref.load %group_sums[%lane] : memref<32xf32, 3>
    %of_block = func.call @group_sum(%part) : (f32) -> f32
    scf.if %is_first_lane {
      %old = memref.atomic_rmw addf %of_block, %total[] : (f32, memref<f32, 1>) -> f32
    }
  }
  simt.return
}

func.func @main(%x: memref<?xf32>) -> memref<f32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i8
  %n = memref.dim %x, %c0 : memref<?xf32>
  %device_x = musa.malloc(%n) : memref<?xf32, 1>
  %device_total = musa.malloc() : memref<f32, 1>
  musa.memcpy host_to_device %device_x, %x : memref<?xf32, 1>, memref<?xf32>
  musa.memset %device_total, %zero : memref<f32, 1>
  musa.launch @reduce grid [8] block [1024] args(%device_x, %device_total : memref<?xf32, 1>, memref<f32, 1>)
  %total = memref.alloc() : memref<f32>
  musa.memcpy device_to_host %total, %device_total : memref<f32>, memref<f32, 1>
  musa.free %device_x : memref<?xf32, 1>
  musa.free %device_total : memref<f32, 1>
  return %total : memref<f32>
}
