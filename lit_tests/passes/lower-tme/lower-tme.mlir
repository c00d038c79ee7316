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
// GONE: ref.tensor_im2col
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

// CHECK-LABEL: func.func @load_in_a_loop(
// CHECK-NEXT:    scf.for %k
// CHECK-NEXT:      ref.phase_expect %id bytes %size
// CHECK-NEXT:      ref.tensor_copy load barrier %id %tile, %desc box [64, %n] at [%k, -1] swizzle [16, 256, 256]
// CHECK-NEXT:    }
// CHECK-NEXT:    ref.tensor_copy store %tile, %desc box [64, 2] at [0, %n]
// CHECK-NEXT:    ref.commit stores
// CHECK-NEXT:    ref.drain stores pending 0
// CHECK-NEXT:    ref.drain stores
// CHECK-NEXT:    func.return
// CHECK-ALL-NEXT: {{^}}  func.func @load_in_a_loop(%[[TILE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[DESC:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc, %[[ID:[-.$0-9A-Z_a-z]+]]: i32, %[[N:[-.$0-9A-Z_a-z]+]]: i32, %[[SIZE:[-.$0-9A-Z_a-z]+]]: i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[K:[-.$0-9A-Z_a-z]+]] = %[[ID]] to %[[N]] step %[[SIZE]] : i32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      ref.phase_expect %[[ID]] bytes %[[SIZE]]{{$}}
// CHECK-ALL-NEXT: {{^}}      ref.tensor_copy load barrier %[[ID]] %[[TILE]], %[[DESC]] box [64, %[[N]]] at [%[[K]], -1] swizzle [16, 256, 256]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.tensor_copy store %[[TILE]], %[[DESC]] box [64, 2] at [0, %[[N]]]{{$}}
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
// CHECK-NEXT:    ref.tensor_copy load barrier %id %tile, %descriptor box [64] at [0]
// CHECK-NEXT:    %[[AGAIN:.+]] = ref.load %where
// CHECK-NEXT:    ref.tensor_copy store %tile, %[[AGAIN]] box [64] at [0]
// CHECK-ALL-NEXT: {{^}}  simt.kernel @by_pointer(%[[WHERE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[ID:[-.$0-9A-Z_a-z]+]]: i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[TILE:[-.$0-9A-Z_a-z]+]] = simt.dynamic_shared : !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[DESCRIPTOR:[-.$0-9A-Z_a-z]+]] = ref.load %[[WHERE]] : !musa.ptr<global> -> !musa.tensor_desc{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.tensor_copy load barrier %[[ID]] %[[TILE]], %[[DESCRIPTOR]] box [64] at [0]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[DESCRIPTOR_1:[-.$0-9A-Z_a-z]+]] = ref.load %[[WHERE]] : !musa.ptr<global> -> !musa.tensor_desc{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.tensor_copy store %[[TILE]], %[[DESCRIPTOR_1]] box [64] at [0]{{$}}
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
// CHECK:       ^copy:
// CHECK-NEXT:    ref.tensor_im2col barrier %id %tile, %desc box [16, 8] at [0, %q, 1] tap [2] output [9] params %conv
// CHECK-NEXT:    func.return
// CHECK-ALL-NEXT: {{^}}  func.func @im2col(%[[TILE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[DESC:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc, %[[CONV:[-.$0-9A-Z_a-z]+]]: !musa.im2col_params, %[[ID:[-.$0-9A-Z_a-z]+]]: i32, %[[Q:[-.$0-9A-Z_a-z]+]]: i32) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[COPY:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[COPY]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.tensor_im2col barrier %[[ID]] %[[TILE]], %[[DESC]] box [16, 8] at [0, %[[Q]], 1] tap [2] output [9] params %[[CONV]]{{$}}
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
