// RUN: musa-run %s | FileCheck %s
// CHECK-ALL RUN: musa-run %s | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}tile: 99 99 30 31 32 33 34 35{{$}}
// CHECK-ALL-NEXT: {{^}}tile: 99 99 99 99 99 99 99 99{{$}}
// CHECK-ALL-NEXT: {{^}}phase 1{{$}}
// CHECK-ALL-NEXT: {{^}}tile: 10 11 12 13 14 15 16 17{{$}}
// CHECK-ALL-NEXT: {{^}}tile: 99 99 99 99 99 99 99 99{{$}}
// CHECK-ALL-NEXT: {{^}}tile: 10 11 12 13 14 15 16 17{{$}}
// CHECK-ALL-NEXT: {{^}}result 0: 4x8xi32{{$}}
// CHECK-ALL-NEXT: {{^}}[10, 11, 12, 13, 14, 15, 16, 17]{{$}}
// CHECK-ALL-NEXT: {{^}}[10, 11, 12, 13, 14, 15, 16, 17]{{$}}
// CHECK-ALL-NEXT: {{^}}[20, 21, 22, 23, 10, 11, 12, 13]{{$}}
// CHECK-ALL-NEXT: {{^}}[30, 31, 32, 33, 34, 35, 36, 37]{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]

// One warp moves parts of a 4x8 matrix, whose element (r, c) is 10 * r + c, through shared memory.

// A box of 2 rows at row 3, column -2: the fill value is 99.
// CHECK:      tile: 99 99 30 31 32 33 34 35
// CHECK-NEXT: tile: 99 99 99 99 99 99 99 99
// Row 1 by a bulk copy, in the second phase.
// CHECK-NEXT: phase 1
// CHECK-NEXT: tile: 10 11 12 13 14 15 16 17
// As an image of 4 pixels with 8 channels: tap 0 with padding 1 sees nothing, and then pixel 1.
// CHECK-NEXT: tile: 99 99 99 99 99 99 99 99
// CHECK-NEXT: tile: 10 11 12 13 14 15 16 17
// That last row is stored in row 0 by a bulk copy, and in row 2 from column 4 on, clipped.
// CHECK-NEXT: result 0: 4x8xi32
// CHECK-NEXT: [10, 11, 12, 13, 14, 15, 16, 17]
// CHECK-NEXT: [10, 11, 12, 13, 14, 15, 16, 17]
// CHECK-NEXT: [20, 21, 22, 23, 10, 11, 12, 13]
// CHECK-NEXT: [30, 31, 32, 33, 34, 35, 36, 37]

func.func private @show(%row: !musa.ptr<shared>) attributes {musa.device} {
  %c0 = arith.constant 0 : i32
  %thread = simt.thread_id x : i32
  %is_first = arith.cmpi eq, %thread, %c0 : i32
  scf.if %is_first {
    %v = simt.load %row : !musa.ptr<shared> -> vector<8xi32>
    %x:8 = vector.to_elements %v : vector<8xi32>
    %n = simt.printf "tile: %d %d %d %d %d %d %d %d\n", %x#0, %x#1, %x#2, %x#3, %x#4, %x#5, %x#6, %x#7
        : i32, i32, i32, i32, i32, i32, i32, i32
  }
  simt.barrier
  return
}

simt.kernel @move(%matrix: !musa.tensor_desc, %image: !musa.tensor_desc, %conv: !musa.im2col_params, %p: !musa.ptr<global>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  %c64 = arith.constant 64 : i32
  %buffer = simt.shared align 256 : memref<64xi32, 3>
  %tile = musa.pointer_of %buffer : memref<64xi32, 3> -> !musa.ptr<shared>
  %second = musa.ptr_add %tile, %c32 : !musa.ptr<shared>, i32
  %row1 = musa.ptr_add %p, %c32 : !musa.ptr<global>, i32
  tme.barrier_record 1
  tme.barrier_init %c1 warps %c1
  simt.barrier

  simt.prefetch %p bytes 128 : !musa.ptr<global>
  tme.prefetch %matrix box [8, 2] at [-2, 3] : !musa.tensor_desc
  tme.barrier_add_trans %c1 bytes %c64
  tme.load %tile, %matrix box [8, 2] at [-2, 3] barrier %c1 swizzle [16, 256, 256] prefetch 64 : !musa.tensor_desc
  %first_phase = tme.barrier_arrive %c1
  tme.barrier_wait %c1 phase %first_phase
  func.call @show(%tile) : (!musa.ptr<shared>) -> ()
  func.call @show(%second) : (!musa.ptr<shared>) -> ()
  tme.barrier_dec_trans %c1 bytes %c64

  tme.load_bulk %tile, %row1 bytes %c32 barrier %c1
  %second_phase = tme.barrier_arrive %c1
  tme.barrier_wait %c1 phase %second_phase
  %thread = simt.thread_id x : i32
  %is_first = arith.cmpi eq, %thread, %c0 : i32
  scf.if %is_first {
    %n = simt.printf "phase %d\n", %second_phase : i32
  }
  func.call @show(%tile) : (!musa.ptr<shared>) -> ()

  tme.load_im2col %tile, %image box [8, 2] at [0, 0, 0] tap [0] output [2] params %conv barrier %c1 bytes %c64 : !musa.tensor_desc
  %third_phase = tme.barrier_arrive %c1
  tme.barrier_wait %c1 phase %third_phase
  func.call @show(%tile) : (!musa.ptr<shared>) -> ()
  func.call @show(%second) : (!musa.ptr<shared>) -> ()

  tme.store_bulk %second, %p bytes %c32
  tme.store %second, %matrix box [8, 1] at [4, 2] : !musa.tensor_desc
  tme.store_commit
  tme.store_wait
  tme.flush_l2
  simt.return
}

memref.global constant @numbers : memref<4x8xi32> = dense<[
  [0, 1, 2, 3, 4, 5, 6, 7], [10, 11, 12, 13, 14, 15, 16, 17],
  [20, 21, 22, 23, 24, 25, 26, 27], [30, 31, 32, 33, 34, 35, 36, 37]]>

func.func @main() -> memref<4x8xi32> {
  %fill = arith.constant 99 : i64
  %numbers = memref.get_global @numbers : memref<4x8xi32>
  %data = musa.malloc() : memref<4x8xi32, 1>
  musa.memcpy host_to_device %data, %numbers : memref<4x8xi32, 1>, memref<4x8xi32>
  %p = musa.pointer_of %data : memref<4x8xi32, 1> -> !musa.ptr<global>
  %matrix = musa.encode_tensor i32, %p dims [8, 4] strides [32] fill %fill : !musa.ptr<global>
  %image = musa.encode_tensor i32, %p dims [8, 4, 1] strides [32, 128] fill %fill : !musa.ptr<global>
  %conv = musa.encode_im2col padding [1] stride [2] dilation [1]
  musa.launch @move grid [1] block [32] args(%matrix, %image, %conv, %p : !musa.tensor_desc, !musa.tensor_desc, !musa.im2col_params, !musa.ptr<global>)
  %result = memref.alloc() : memref<4x8xi32>
  musa.memcpy device_to_host %result, %data : memref<4x8xi32>, memref<4x8xi32, 1>
  return %result : memref<4x8xi32>
}
