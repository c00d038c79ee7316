// RUN: musa-run %s | FileCheck %s
// CHECK-ALL RUN: musa-run %s | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}wmma 290 145{{$}}
// CHECK-ALL-NEXT: {{^}}sqmma 5 -288{{$}}
// CHECK-ALL-NEXT: {{^}}conv 583 871{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]

// Every operand is all threes, so each step adds 9 to a sum. Only the corner of each result is shown.

// WMMA, 16 steps from 1. Thread 0 doubles its first element.
// CHECK:      wmma 290 145
// SQMMA, 32 steps from 5, and then 32 negated ones from zero. Thread 0 adds the two first elements.
// CHECK-NEXT: sqmma 5 -288
// CONV, 3 taps of 32 channels from 7. The first pixel has one tap in the padding.
// CHECK-NEXT: conv 583 871

!a = !tce.fragment<a, 16x16x16, i8, row>
!b = !tce.fragment<b, 16x16x16, i8, col>
!c = !tce.fragment<acc, 16x16x16, i32>
!acc = !tce.acc<sqmma, 32x32x32, i32>
!left = !tce.desc<sqmma, a, i8>
!right = !tce.desc<sqmma, b, i8>
!sums = !tce.acc<conv, 32x32x32, i32>
!input = !tce.desc<conv, a, i8>
!weights = !tce.desc<conv, b, i8>

simt.kernel @multiply(%conv: !musa.conv_params) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c5 = arith.constant 5 : i32
  %c7 = arith.constant 7 : i32
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %no = arith.constant false
  %origin = arith.constant 0 : index
  %threes = arith.constant dense<3> : vector<32xi8>
  %operands = simt.shared align 4096 : memref<128x32xi8, 3>
  %results = simt.shared : memref<1024xi32, 3>
  %tile = musa.pointer_of %operands : memref<128x32xi8, 3> -> !musa.ptr<shared>
  %out = musa.pointer_of %results : memref<1024xi32, 3> -> !musa.ptr<shared>
  %row = simt.thread_id x : index
  %thread = simt.thread_id x : i32
  %is_first = arith.cmpi eq, %thread, %c0 : i32
  %is_first_warp = arith.cmpi ult, %thread, %c32 : i32
  vector.store %threes, %operands[%row, %origin] : memref<128x32xi8, 3>, vector<32xi8>
  simt.barrier

  scf.if %is_first_warp {
    %a = tce.wmma.load %tile ldm %c32 : !musa.ptr<shared> -> !a
    %b = tce.wmma.load %tile ldm %c32 : !musa.ptr<shared> -> !b
    %c = tce.wmma.fill %c1 : i32 -> !c
    %d = tce.wmma.mma %a, %b, %c : !a, !b, !c
    %x = tce.wmma.to_vector %d : !c -> vector<8xi32>
    %doubled = arith.addi %x, %x : vector<8xi32>
    %y = arith.select %is_first, %doubled, %x : vector<8xi32>
    %e = tce.wmma.from_vector %y : vector<8xi32> -> !c
    tce.wmma.store %e, %out ldm %c16 order row : !c, !musa.ptr<shared>
  }
  simt.barrier
  scf.if %is_first {
    %corner = simt.load %out : !musa.ptr<shared> -> vector<2xi32>
    %x:2 = vector.to_elements %corner : vector<2xi32>
    %n = simt.printf "wmma %d %d\n", %x#0, %x#1 : i32, i32
  }
  simt.barrier

  %storage = simt.local : memref<8xi32, 5>
  %mine = musa.pointer_of %storage : memref<8xi32, 5> -> !musa.ptr<local>
  %early = tce.accumulator_at %mine : !acc
  %late = tce.accumulator : !acc
  tce.fill %early, %c5 : !acc, i32
  %left = tce.sqmma.desc %tile stride %c32 granularity %c16 : !left
  %right = tce.sqmma.desc %tile stride %c32 granularity %c16 : !right
  tce.sqmma.mma %early, %left, %right order row, col : !acc, !left, !right
  tce.commit
  tce.sqmma.mma %late, %left, %right order col, row accumulate %no negate_a : !acc, !left, !right
  tce.commit
  tce.wait pending 1
  %sums = tce.read %early : !acc -> vector<8xi32>
  tce.wait
  scf.if %is_first {
    %others = tce.read %late : !acc -> vector<8xi32>
    %both = arith.addi %sums, %others : vector<8xi32>
    tce.write %late, %both : !acc, vector<8xi32>
  }
  tce.store %late, %out ldm %c32 order row : !acc, !musa.ptr<shared>
  simt.barrier
  scf.if %is_first {
    %corner = simt.load %out : !musa.ptr<shared> -> vector<2xi32>
    %x:2 = vector.to_elements %corner : vector<2xi32>
    %n = simt.printf "sqmma %d %d\n", %x#0, %x#1 : i32, i32
  }
  simt.barrier

  %pixels = tce.accumulator : !sums
  tce.fill %pixels, %c7 : !sums, i32
  %input = tce.conv.desc %tile : !input
  %weights = tce.conv.desc %tile : !weights
  tce.conv.mma %pixels, %input, %weights params %conv : !sums, !input, !weights
  tce.wait
  tce.store %pixels, %out ldm %c32 order col : !sums, !musa.ptr<shared>
  simt.barrier
  scf.if %is_first {
    %corner = simt.load %out : !musa.ptr<shared> -> vector<2xi32>
    %x:2 = vector.to_elements %corner : vector<2xi32>
    %n = simt.printf "conv %d %d\n", %x#0, %x#1 : i32, i32
  }
  simt.return
}

func.func @main() {
  %conv = musa.encode_conv input_dims [32, 32, 1] input_strides [32, 1024]
      weight_dims [32, 3, 32] weight_strides [32, 96] padding [1, 1] stride [1]
  musa.launch @multiply grid [1] block [128] args(%conv : !musa.conv_params)
  musa.device_synchronize
  return
}
