// RUN: not musa-run %s 2>&1 | FileCheck %s

// TME writes the tile plainly, and SQMMA reads it as swizzled.
!acc = !tce.acc<sqmma, 32x32x32, i32>
!left = !tce.desc<sqmma, a, i8>
!right = !tce.desc<sqmma, b, i8>

simt.kernel @k(%desc: !musa.tensor_desc) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %bytes = arith.constant 1024 : i32
  %buffer = simt.shared align 4096 : memref<32x32xi8, 3>
  %tile = musa.pointer_of %buffer : memref<32x32xi8, 3> -> !musa.ptr<shared>
  %t = simt.thread_id x : i32
  %is_first_warp = arith.cmpi ult, %t, %c32 : i32
  tme.barrier_record 1
  scf.if %is_first_warp {
    tme.barrier_init %c1 warps %c4
  }
  simt.barrier
  scf.if %is_first_warp {
    tme.load %tile, %desc box [32, 32] at [0, 0] barrier %c1 bytes %bytes : !musa.tensor_desc
  }
  %phase = tme.barrier_arrive %c1
  tme.barrier_wait %c1 phase %phase
  %sums = tce.accumulator : !acc
  tce.fill %sums, %c0 : !acc, i32
  %a = tce.sqmma.desc %tile stride %c32 granularity %c16 : !left
  %b = tce.sqmma.desc %tile stride %c32 granularity %c16 : !right
  // CHECK: layout-mismatch.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}no swizzle{{.*}} [layout-mismatch]
  tce.sqmma.mma %sums, %a, %b order row, col : !acc, !left, !right
  tce.wait
  simt.return
}

func.func @main() {
  %zero = arith.constant 0 : i8
  %x = musa.malloc() : memref<32x32xi8, 1>
  musa.memset %x, %zero : memref<32x32xi8, 1>
  %desc = musa.encode_tensor i8, %x dims [32, 32] strides [32] : memref<32x32xi8, 1>
  musa.launch @k grid [1] block [128] args(%desc : !musa.tensor_desc)
  return
}
