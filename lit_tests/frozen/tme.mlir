// RUN: musa-opt %s -o %t && FileCheck %s < %t
// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | diff %t -
// RUN: %if mlir-opt %{ musa-opt %s --mlir-print-op-generic | mlir-opt --allow-unregistered-dialect --mlir-print-op-generic | musa-opt | FileCheck %s %}

// Released syntax: add to this file, and change nothing in it.

func.func @barriers(%id: i32, %n: i32) attributes {musa.device} {
  // CHECK: tme.barrier_record 6
  tme.barrier_record 6
  // CHECK: tme.barrier_init %{{.+}} warps %{{.+}}
  tme.barrier_init %id warps %n
  // CHECK: tme.barrier_init %{{.+}} warps %{{.+}} phase %{{.+}}
  tme.barrier_init %id warps %n phase %n
  // CHECK: tme.barrier_add_trans %{{.+}} bytes %{{.+}}
  tme.barrier_add_trans %id bytes %n
  // CHECK: %{{.+}} = tme.barrier_arrive %{{.+}}
  %phase = tme.barrier_arrive %id
  // CHECK: tme.barrier_wait %{{.+}} phase %{{.+}}
  tme.barrier_wait %id phase %phase
  // CHECK: tme.barrier_dec_trans %{{.+}} bytes %{{.+}}
  tme.barrier_dec_trans %id bytes %n
  return
}

func.func @copies(%tile: !musa.ptr<shared>, %desc: !musa.tensor_desc, %at: !musa.ptr<global>, %conv: !musa.im2col_params, %id: i32, %n: i32) attributes {musa.device} {
  // CHECK: tme.load %{{.+}}, %{{.+}} box [64] at [%{{.+}}] barrier %{{.+}} : !musa.tensor_desc
  tme.load %tile, %desc box [64] at [%n] barrier %id : !musa.tensor_desc
  // CHECK: tme.load %{{.+}}, %{{.+}} box [64, %{{.+}}] at [-1, %{{.+}}] barrier %{{.+}} bytes %{{.+}} swizzle [16, 256, 256] prefetch 128 : !musa.ptr<global>
  tme.load %tile, %at box [64, %n] at [-1, %n] barrier %id bytes %n swizzle [16, 256, 256] prefetch 128 : !musa.ptr<global>
  // CHECK: tme.load %{{.+}}, %{{.+}} box [8, 2, 2, 2, 2] at [0, 1, 2, 3, 4] barrier %{{.+}} swizzle [%{{.+}}, %{{.+}}, 128] : !musa.tensor_desc
  tme.load %tile, %desc box [8, 2, 2, 2, 2] at [0, 1, 2, 3, 4] barrier %id swizzle [%n, %n, 128] : !musa.tensor_desc
  // CHECK: tme.load_im2col %{{.+}}, %{{.+}} box [16, 64] at [0, %{{.+}}, 1, 2] tap [%{{.+}}, 1] output [8, %{{.+}}] params %{{.+}} barrier %{{.+}} bytes %{{.+}} : !musa.tensor_desc
  tme.load_im2col %tile, %desc box [16, 64] at [0, %n, 1, 2] tap [%n, 1] output [8, %n] params %conv barrier %id bytes %n : !musa.tensor_desc
  // CHECK: tme.load_bulk %{{.+}}, %{{.+}} bytes %{{.+}} barrier %{{.+}} swizzle [32, 128, 128] prefetch 64
  tme.load_bulk %tile, %at bytes %n barrier %id swizzle [32, 128, 128] prefetch 64
  // CHECK: tme.prefetch %{{.+}} box [64, 2] at [%{{.+}}, 0] : !musa.tensor_desc
  tme.prefetch %desc box [64, 2] at [%n, 0] : !musa.tensor_desc
  // CHECK: tme.store %{{.+}}, %{{.+}} box [64, 2] at [%{{.+}}, 0] swizzle [64, 128, 256] : !musa.tensor_desc
  tme.store %tile, %desc box [64, 2] at [%n, 0] swizzle [64, 128, 256] : !musa.tensor_desc
  // CHECK: tme.store_bulk %{{.+}}, %{{.+}} bytes %{{.+}}
  tme.store_bulk %tile, %at bytes %n
  // CHECK: tme.store_commit
  tme.store_commit
  // CHECK: tme.store_wait
  tme.store_wait
  // CHECK: tme.flush_l2
  tme.flush_l2
  return
}
