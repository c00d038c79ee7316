// RUN: not musa-run %s 2>&1 | FileCheck %s

// The tile is read before the wait for its copy.
simt.kernel @k(%desc: !musa.tensor_desc) {
  %c1 = arith.constant 1 : i32
  %bytes = arith.constant 1024 : i32
  %buffer = simt.shared : memref<32x32xi8, 3>
  %tile = musa.pointer_of %buffer : memref<32x32xi8, 3> -> !musa.ptr<shared>
  tme.barrier_record 1
  tme.barrier_init %c1 warps %c1
  simt.barrier
  tme.load %tile, %desc box [32, 32] at [0, 0] barrier %c1 bytes %bytes : !musa.tensor_desc
  %phase = tme.barrier_arrive %c1
  // CHECK: async-hazard.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}is not ordered with a write [async-hazard]
  %early = simt.load %tile : !musa.ptr<shared> -> i8
  tme.barrier_wait %c1 phase %phase
  simt.return
}

func.func @main() {
  %zero = arith.constant 0 : i8
  %x = musa.malloc() : memref<32x32xi8, 1>
  musa.memset %x, %zero : memref<32x32xi8, 1>
  %desc = musa.encode_tensor i8, %x dims [32, 32] strides [32] : memref<32x32xi8, 1>
  musa.launch @k grid [1] block [32] args(%desc : !musa.tensor_desc)
  return
}
