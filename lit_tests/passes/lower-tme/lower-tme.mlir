// RUN: musa-opt %s --lower-tme -o %t && FileCheck %s < %t
// CHECK-ALL RUN: musa-opt %s --lower-tme -o %t && FileCheck %s < %t --check-prefix=CHECK-ALL
// RUN: FileCheck %s --check-prefix=GONE < %t
// CHECK-ALL RUN: FileCheck %s < %t --check-prefix=CHECK-ALL
// RUN: musa-opt %t --mlir-print-op-generic -o %t.generic && musa-opt %t.generic | diff %t -
// RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-opt | FileCheck %s --check-prefix=GONE %}
// CHECK-ALL RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-opt | FileCheck %s --check-prefix=CHECK-ALL %}
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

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
// CHECK-ALL-NEXT: {{^}}  func.func @barriers(%[[ID:[-.$0-9A-Z_a-z]+]]: i32, %[[WARPS:[-.$0-9A-Z_a-z]+]]: i32, %[[FIRST:[-.$0-9A-Z_a-z]+]]: i32, %[[SIZE:[-.$0-9A-Z_a-z]+]]: i32) -> i32 attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    ref.phase_init %[[ID]] warps %[[WARPS]] phase %[[FIRST]]{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.phase_expect %[[ID]] bytes %[[SIZE]]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[PHASE:[-.$0-9A-Z_a-z]+]] = ref.phase_arrive %[[ID]]{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.phase_wait %[[ID]] phase %[[PHASE]]{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.phase_retire %[[ID]] bytes %[[SIZE]]{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[PHASE]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @load_in_a_loop(%[[TILE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[DESC:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc, %[[ID:[-.$0-9A-Z_a-z]+]]: i32, %[[N:[-.$0-9A-Z_a-z]+]]: i32, %[[SIZE:[-.$0-9A-Z_a-z]+]]: i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant 1297437505 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MAGIC:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][9] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MAGIC_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[MAGIC]], %[[V4]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][7] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[RANK]], %[[V3]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[INTERLEAVE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][8] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[INTERLEAVE_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[INTERLEAVE]], %[[V2]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BASE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][0] : !musa.tensor_desc -> i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[TENSOR:[-.$0-9A-Z_a-z]+]] = musa.int_to_ptr %[[BASE]] : !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ELEMENT_BYTES:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][5] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ELEMENT_BYTES_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[ELEMENT_BYTES]] : i8 to i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][2, 0] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[EXTENTS_MINUS_ONE]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENT:[-.$0-9A-Z_a-z]+]] = arith.addi %[[EXTENTS_MINUS_ONE_1]], %[[V1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_2:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][2, 1] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_3:[-.$0-9A-Z_a-z]+]] = arith.extui %[[EXTENTS_MINUS_ONE_2]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENT_1:[-.$0-9A-Z_a-z]+]] = arith.addi %[[EXTENTS_MINUS_ONE_3]], %[[V1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_LOW:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][3, 0] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_LOW_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[STRIDES_LOW]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_HIGH:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][4, 0] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_HIGH_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[STRIDES_HIGH]] : i8 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.shli %[[STRIDES_HIGH_1]], %[[V0]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDE:[-.$0-9A-Z_a-z]+]] = arith.ori %[[V5]], %[[STRIDES_LOW_1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FILL:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][1] : !musa.tensor_desc -> i64{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[K:[-.$0-9A-Z_a-z]+]] = %[[ID]] to %[[N]] step %[[SIZE]] : i32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      ref.check %[[MAGIC_OK]], "invalid-access", "these 64 bytes are not an encoded tensor descriptor"{{$}}
// CHECK-ALL-NEXT: {{^}}      ref.check %[[RANK_OK]], "invalid-access", "the copy has rank 2, but its descriptor has rank {}", %[[RANK]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}      ref.check %[[INTERLEAVE_OK]], "invalid-access", "a copy needs a descriptor with no interleave"{{$}}
// CHECK-ALL-NEXT: {{^}}      ref.phase_expect %[[ID]] bytes %[[SIZE]]{{$}}
// CHECK-ALL-NEXT: {{^}}      ref.box_copy load barrier %[[ID]] %[[TILE]], %[[TENSOR]] element %[[ELEMENT_BYTES_1]] dims [%[[EXTENT]], %[[EXTENT_1]]] strides [%[[STRIDE]]] fill %[[FILL]] box [64, %[[N]]] at [%[[K]], -1] swizzle [16, 256, 256]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[MAGIC_OK]], "invalid-access", "these 64 bytes are not an encoded tensor descriptor"{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[RANK_OK]], "invalid-access", "the copy has rank 2, but its descriptor has rank {}", %[[RANK]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[INTERLEAVE_OK]], "invalid-access", "a copy needs a descriptor with no interleave"{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.box_copy store %[[TILE]], %[[TENSOR]] element %[[ELEMENT_BYTES_1]] dims [%[[EXTENT]], %[[EXTENT_1]]] strides [%[[STRIDE]]] fill %[[FILL]] box [64, 2] at [0, %[[N]]]{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.commit stores{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.drain stores pending 0{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.drain stores{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  simt.kernel @by_pointer(%[[WHERE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[ID:[-.$0-9A-Z_a-z]+]]: i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.constant 1297437505 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[TILE:[-.$0-9A-Z_a-z]+]] = simt.dynamic_shared : !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[DESCRIPTOR:[-.$0-9A-Z_a-z]+]] = ref.load %[[WHERE]] : !musa.ptr<global> -> !musa.tensor_desc{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MAGIC:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR]][9] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MAGIC_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[MAGIC]], %[[V3]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR]][7] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[RANK]], %[[V2]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[INTERLEAVE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR]][8] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[INTERLEAVE_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[INTERLEAVE]], %[[V1]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BASE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR]][0] : !musa.tensor_desc -> i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[TENSOR:[-.$0-9A-Z_a-z]+]] = musa.int_to_ptr %[[BASE]] : !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ELEMENT_BYTES:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR]][5] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ELEMENT_BYTES_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[ELEMENT_BYTES]] : i8 to i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR]][2, 0] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[EXTENTS_MINUS_ONE]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENT:[-.$0-9A-Z_a-z]+]] = arith.addi %[[EXTENTS_MINUS_ONE_1]], %[[V0]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FILL:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR]][1] : !musa.tensor_desc -> i64{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[MAGIC_OK]], "invalid-access", "these 64 bytes are not an encoded tensor descriptor"{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[RANK_OK]], "invalid-access", "the copy has rank 1, but its descriptor has rank {}", %[[RANK]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[INTERLEAVE_OK]], "invalid-access", "a copy needs a descriptor with no interleave"{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.box_copy load barrier %[[ID]] %[[TILE]], %[[TENSOR]] element %[[ELEMENT_BYTES_1]] dims [%[[EXTENT]]] fill %[[FILL]] box [64] at [0]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[DESCRIPTOR_1:[-.$0-9A-Z_a-z]+]] = ref.load %[[WHERE]] : !musa.ptr<global> -> !musa.tensor_desc{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MAGIC_1:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR_1]][9] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MAGIC_OK_1:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[MAGIC_1]], %[[V3]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK_1:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR_1]][7] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK_OK_1:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[RANK_1]], %[[V2]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[INTERLEAVE_1:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR_1]][8] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[INTERLEAVE_OK_1:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[INTERLEAVE_1]], %[[V1]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BASE_1:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR_1]][0] : !musa.tensor_desc -> i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[TENSOR_1:[-.$0-9A-Z_a-z]+]] = musa.int_to_ptr %[[BASE_1]] : !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ELEMENT_BYTES_2:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR_1]][5] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ELEMENT_BYTES_3:[-.$0-9A-Z_a-z]+]] = arith.extui %[[ELEMENT_BYTES_2]] : i8 to i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_2:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR_1]][2, 0] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_3:[-.$0-9A-Z_a-z]+]] = arith.extui %[[EXTENTS_MINUS_ONE_2]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENT_1:[-.$0-9A-Z_a-z]+]] = arith.addi %[[EXTENTS_MINUS_ONE_3]], %[[V0]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FILL_1:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESCRIPTOR_1]][1] : !musa.tensor_desc -> i64{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[MAGIC_OK_1]], "invalid-access", "these 64 bytes are not an encoded tensor descriptor"{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[RANK_OK_1]], "invalid-access", "the copy has rank 1, but its descriptor has rank {}", %[[RANK_1]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[INTERLEAVE_OK_1]], "invalid-access", "a copy needs a descriptor with no interleave"{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.box_copy store %[[TILE]], %[[TENSOR_1]] element %[[ELEMENT_BYTES_3]] dims [%[[EXTENT_1]]] fill %[[FILL_1]] box [64] at [0]{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @bulk(%[[TILE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[FROM:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[TO:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[ID:[-.$0-9A-Z_a-z]+]]: i32, %[[SIZE:[-.$0-9A-Z_a-z]+]]: i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C96:[-.$0-9A-Z_a-z]+]] = arith.constant 96 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.extsi %[[SIZE]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.phase_expect %[[ID]] bytes %[[SIZE]]{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.box_copy load barrier %[[ID]] %[[TILE]], %[[FROM]] element %[[V0]] dims [%[[V1]]] box [%[[SIZE]]] at [0] swizzle [32, 128, 128]{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.box_copy store %[[TILE]], %[[TO]] element %[[V0]] dims [96] box [%[[C96]]] at [0]{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @im2col(%[[TILE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[DESC:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc, %[[CONV:[-.$0-9A-Z_a-z]+]]: !musa.im2col_params, %[[ID:[-.$0-9A-Z_a-z]+]]: i32, %[[Q:[-.$0-9A-Z_a-z]+]]: i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.constant 1297437505 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK:[-.$0-9A-Z_a-z]+]] = musa.extract %[[CONV]][1] : !musa.im2col_params -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[RANK]], %[[V0]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[PADDING:[-.$0-9A-Z_a-z]+]] = musa.extract %[[CONV]][0, 0] : !musa.im2col_params -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[PADDING_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[PADDING]] : i8 to i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[CONV]][2, 0] : !musa.im2col_params -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDE_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[STRIDE]] : i8 to i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[DILATION:[-.$0-9A-Z_a-z]+]] = musa.extract %[[CONV]][3, 0] : !musa.im2col_params -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[DILATION_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[DILATION]] : i8 to i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MAGIC:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][9] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MAGIC_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[MAGIC]], %[[V5]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK_1:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][7] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RANK_OK_1:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[RANK_1]], %[[V4]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[INTERLEAVE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][8] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[INTERLEAVE_OK:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[INTERLEAVE]], %[[V3]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BASE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][0] : !musa.tensor_desc -> i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[TENSOR:[-.$0-9A-Z_a-z]+]] = musa.int_to_ptr %[[BASE]] : !musa.ptr<global>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ELEMENT_BYTES:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][5] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ELEMENT_BYTES_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[ELEMENT_BYTES]] : i8 to i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][2, 0] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[EXTENTS_MINUS_ONE]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENT:[-.$0-9A-Z_a-z]+]] = arith.addi %[[EXTENTS_MINUS_ONE_1]], %[[V2]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_2:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][2, 1] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_3:[-.$0-9A-Z_a-z]+]] = arith.extui %[[EXTENTS_MINUS_ONE_2]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENT_1:[-.$0-9A-Z_a-z]+]] = arith.addi %[[EXTENTS_MINUS_ONE_3]], %[[V2]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_4:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][2, 2] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENTS_MINUS_ONE_5:[-.$0-9A-Z_a-z]+]] = arith.extui %[[EXTENTS_MINUS_ONE_4]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[EXTENT_2:[-.$0-9A-Z_a-z]+]] = arith.addi %[[EXTENTS_MINUS_ONE_5]], %[[V2]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_LOW:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][3, 0] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_LOW_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[STRIDES_LOW]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_HIGH:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][4, 0] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_HIGH_1:[-.$0-9A-Z_a-z]+]] = arith.extui %[[STRIDES_HIGH]] : i8 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.shli %[[STRIDES_HIGH_1]], %[[V1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDE_2:[-.$0-9A-Z_a-z]+]] = arith.ori %[[V6]], %[[STRIDES_LOW_1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_LOW_2:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][3, 1] : !musa.tensor_desc -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_LOW_3:[-.$0-9A-Z_a-z]+]] = arith.extui %[[STRIDES_LOW_2]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_HIGH_2:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][4, 1] : !musa.tensor_desc -> i8{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDES_HIGH_3:[-.$0-9A-Z_a-z]+]] = arith.extui %[[STRIDES_HIGH_2]] : i8 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.shli %[[STRIDES_HIGH_3]], %[[V1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[STRIDE_3:[-.$0-9A-Z_a-z]+]] = arith.ori %[[V7]], %[[STRIDES_LOW_3]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FILL:[-.$0-9A-Z_a-z]+]] = musa.extract %[[DESC]][1] : !musa.tensor_desc -> i64{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[COPY:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[COPY]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[MAGIC_OK]], "invalid-access", "these 64 bytes are not an encoded tensor descriptor"{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[RANK_OK_1]], "invalid-access", "the copy has rank 3, but its descriptor has rank {}", %[[RANK_1]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[INTERLEAVE_OK]], "invalid-access", "a copy needs a descriptor with no interleave"{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.check %[[RANK_OK]], "invalid-access", "the copy has 1 spatial dimensions, but its parameters have {}", %[[RANK]] : i8{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.im2col_copy barrier %[[ID]] %[[TILE]], %[[TENSOR]] element %[[ELEMENT_BYTES_1]] dims [%[[EXTENT]], %[[EXTENT_1]], %[[EXTENT_2]]] strides [%[[STRIDE_2]], %[[STRIDE_3]]] fill %[[FILL]] box [16, 8] at [0, %[[Q]], 1] tap [2] output [9] padding [%[[PADDING_1]]] step [%[[STRIDE_1]]] dilation [%[[DILATION_1]]]{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @im2col(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %conv: !musa.im2col_params, %id: i32, %q: i32) attributes {musa.device} {
  cf.br ^copy
^copy:
  tme.load_im2col %tile, %desc box [16, 8] at [0, %q, 1] tap [2] output [9] params %conv barrier %id : !musa.tensor_desc
  return
}
