// RUN: musa-opt %s --lower-tme -o %t && FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=GONE < %t
// RUN: musa-opt %t --mlir-print-op-generic -o %t.generic && musa-opt %t.generic | diff %t -
// RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-opt | FileCheck %s --check-prefix=GONE %}

// GONE-NOT: tme.
// GONE: ref.im2col_copy
// GONE-NOT: tme.

// CHECK-LABEL: func.func @barriers(
// CHECK-NEXT:    ref.phase_init %id warps %warps phase %first
// CHECK-NEXT:    ref.phase_expect %id bytes %size
// CHECK-NEXT:    %phase = ref.phase_arrive %id
// CHECK-NEXT:    ref.phase_wait %id phase %phase
// CHECK-NEXT:    ref.phase_retire %id bytes %size
// CHECK-NEXT:    func.return %phase
func.func @barriers(%id: i32, %warps: i32, %first: i32, %size: i32) -> i32 attributes {musa.device} {
  tme.barrier_record 2
  tme.barrier_init %id warps %warps phase %first
  tme.barrier_add_trans %id bytes %size
  %phase = tme.barrier_arrive %id
  tme.barrier_wait %id phase %phase
  tme.barrier_dec_trans %id bytes %size
  return %phase : i32
}

// A descriptor is decoded outside the loop, but checked only where a copy really runs.
// CHECK-LABEL: func.func @load_in_a_loop(
// CHECK-DAG:     %[[C1297437505:.+]] = arith.constant 1297437505 : i32
// CHECK-DAG:     %[[C2:.+]] = arith.constant 2 : i8
// CHECK-DAG:     %[[C0:.+]] = arith.constant 0 : i8
// CHECK-DAG:     %[[C1:.+]] = arith.constant 1 : i64
// CHECK-DAG:     %[[C32:.+]] = arith.constant 32 : i64
// CHECK:         %magic = musa.extract %desc[9]
// CHECK-NEXT:    %magic_ok = arith.cmpi eq, %magic, %[[C1297437505]]
// CHECK-NEXT:    %rank = musa.extract %desc[7]
// CHECK-NEXT:    %rank_ok = arith.cmpi eq, %rank, %[[C2]]
// CHECK-NEXT:    %interleave = musa.extract %desc[8]
// CHECK-NEXT:    %interleave_ok = arith.cmpi eq, %interleave, %[[C0]]
// CHECK-NEXT:    %base = musa.extract %desc[0]
// CHECK-NEXT:    %tensor = musa.int_to_ptr %base : !musa.ptr<global>
// CHECK-NEXT:    %[[BYTE:.+]] = musa.extract %desc[5]
// CHECK-NEXT:    %[[ELEMENT:.+]] = arith.extui %[[BYTE]] : i8 to i32
// CHECK-NEXT:    %[[LAST:.+]] = musa.extract %desc[2, 0]
// CHECK-NEXT:    %[[WIDE:.+]] = arith.extui %[[LAST]] : i32 to i64
// CHECK-NEXT:    %extent = arith.addi %[[WIDE]], %[[C1]]
// CHECK:         %[[LOW32:.+]] = musa.extract %desc[3, 0]
// CHECK-NEXT:    %[[LOW:.+]] = arith.extui %[[LOW32]] : i32 to i64
// CHECK-NEXT:    %[[HIGH8:.+]] = musa.extract %desc[4, 0]
// CHECK-NEXT:    %[[HIGH:.+]] = arith.extui %[[HIGH8]] : i8 to i64
// CHECK-NEXT:    %[[SHIFTED:.+]] = arith.shli %[[HIGH]], %[[C32]]
// CHECK-NEXT:    %stride = arith.ori %[[SHIFTED]], %[[LOW]]
// CHECK-NEXT:    %fill = musa.extract %desc[1]
// CHECK-NEXT:    scf.for %k
// CHECK-NEXT:      ref.check %magic_ok, "invalid-access"
// CHECK-NEXT:      ref.check %rank_ok, "invalid-access", "the copy has rank 2, but its descriptor has rank {}", %rank
// CHECK-NEXT:      ref.check %interleave_ok, "invalid-access"
// CHECK-NEXT:      ref.phase_expect %id bytes %size
// CHECK-NEXT:      ref.box_copy load barrier %id %tile, %tensor element %[[ELEMENT]] dims [%extent, %extent_1] strides [%stride] fill %fill box [64, %n] at [%k, -1] swizzle [16, 256, 256]
// CHECK-NEXT:    }
// CHECK-NOT:     musa.extract
// CHECK:         ref.box_copy store %tile, %tensor element %[[ELEMENT]] dims [%extent, %extent_1] strides [%stride] fill %fill box [64, 2] at [0, %n]
// CHECK-NEXT:    ref.commit stores
// CHECK-NEXT:    ref.drain stores pending 0
// CHECK-NEXT:    ref.drain stores
// CHECK-NEXT:    func.return
func.func @load_in_a_loop(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %id: i32, %n: i32, %size: i32) attributes {musa.device} {
  scf.for %k = %id to %n step %size : i32 {
    tme.prefetch %desc box [64, %n] at [%k, 0] : !musa.tensor_desc
    tme.load %tile, %desc box [64, %n] at [%k, -1] barrier %id bytes %size swizzle [16, 256, 256] prefetch 64 : !musa.tensor_desc
  }
  tme.store %tile, %desc box [64, 2] at [0, %n] : !musa.tensor_desc
  tme.store_commit
  tme.store_wait
  tme.flush_l2
  return
}

// Memory may change between two copies, so each reads the descriptor again.
// CHECK-LABEL: simt.kernel @by_pointer(
// CHECK:         %descriptor = ref.load %where : !musa.ptr<global> -> !musa.tensor_desc
// CHECK:         %base = musa.extract %descriptor[0]
// CHECK-NOT:     ref.phase_expect
// CHECK:         ref.box_copy load barrier %id %tile, %tensor element
// CHECK-NEXT:    %[[AGAIN:.+]] = ref.load %where
// CHECK:         musa.extract %[[AGAIN]][0]
// CHECK:         ref.box_copy store %tile, %tensor_1 element
simt.kernel @by_pointer(%where: !musa.ptr<global>, %id: i32) {
  %tile = simt.dynamic_shared : !musa.ptr<shared>
  tme.load %tile, %where box [64] at [0] barrier %id : !musa.ptr<global>
  tme.store %tile, %where box [64] at [0] : !musa.ptr<global>
  simt.return
}

// CHECK-LABEL: func.func @bulk(
// CHECK-DAG:     %[[C1:.+]] = arith.constant 1 : i32
// CHECK:         %[[BYTES:.+]] = arith.extsi %size : i32 to i64
// CHECK-NEXT:    ref.phase_expect %id bytes %size
// CHECK-NEXT:    ref.box_copy load barrier %id %tile, %from element %[[C1]] dims {{.}}%[[BYTES]]{{.}} box [%size] at [0] swizzle [32, 128, 128]
// CHECK-NEXT:    ref.box_copy store %tile, %to element %[[C1]] dims [96] box [%c96] at [0]
func.func @bulk(%tile: !musa.ptr<shared>, %from: !musa.ptr<global>, %to: !musa.ptr<global>, %id: i32, %size: i32) attributes {musa.device} {
  %c96 = arith.constant 96 : i32
  tme.load_bulk %tile, %from bytes %size barrier %id swizzle [32, 128, 128]
  tme.store_bulk %tile, %to bytes %c96
  return
}

// CHECK-LABEL: func.func @im2col(
// CHECK:         %[[RANK:.+]] = musa.extract %conv[1]
// CHECK:         %[[P:.+]] = musa.extract %conv[0, 0]
// CHECK-NEXT:    %[[PADDING:.+]] = arith.extui %[[P]] : i8 to i32
// CHECK-NEXT:    %[[S:.+]] = musa.extract %conv[2, 0]
// CHECK-NEXT:    %[[STEP:.+]] = arith.extui %[[S]] : i8 to i32
// CHECK-NEXT:    %[[D:.+]] = musa.extract %conv[3, 0]
// CHECK-NEXT:    %[[DILATION:.+]] = arith.extui %[[D]] : i8 to i32
// CHECK:       ^copy:
// CHECK:         "the copy has rank 3, but its descriptor has rank {}"
// CHECK:         "the copy has 1 spatial dimensions, but its parameters have {}", %[[RANK]]
// CHECK-NEXT:    ref.im2col_copy barrier %id %tile, %tensor {{.*}} box [16, 8] at [0, %q, 1] tap [2] output [9] padding {{.}}%[[PADDING]]{{.}} step {{.}}%[[STEP]]{{.}} dilation {{.}}%[[DILATION]]{{.}}
func.func @im2col(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32, %q: i32) attributes {musa.device} {
  cf.br ^copy
^copy:
  tme.load_im2col %tile, %desc box [16, 8] at [0, %q, 1] tap [2] output [9] params %conv barrier %id : !musa.tensor_desc
  return
}
