// RUN: musa-run %s | FileCheck %s
// RUN: musa-opt %s -o %t && musa-opt %t --mlir-print-op-generic -o %t.generic
// RUN: musa-opt %t.generic | diff %t -
// RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-run - | FileCheck %s %}

// Released syntax: add to this file, and change nothing in it.

musa.symbol @format readonly : memref<8xi8, 1> init dense<[97, 116, 32, 37, 100, 10, 0, 0]> : tensor<8xi8>

func.func private @is_thread(%wanted: i32) -> i1 attributes {musa.device, musa.inline = "never"} {
  %t = simt.thread_id x : i32
  %is = arith.cmpi eq, %t, %wanted : i32
  return %is : i1
}

// Of a 2x3x4 grid of 5x6x7 blocks, only the last thread of the last block has ids that sum to 21.
// CHECK: thread 4 5 6 of 5 6 7, block 1 2 3 of 2 3 4, warp 32
simt.kernel @ids() attributes {musa.max_threads = 210} {
  %tx = simt.thread_id x : i32
  %ty = simt.thread_id y : i32
  %tz = simt.thread_id z : i32
  %bx = simt.block_id x : i32
  %by = simt.block_id y : i32
  %bz = simt.block_id z : i32
  %nx = simt.block_dim x : i32
  %ny = simt.block_dim y : i32
  %nz = simt.block_dim z : i32
  %gx = simt.grid_dim x : i32
  %gy = simt.grid_dim y : i32
  %gz = simt.grid_dim z : index
  %warp = simt.warp_size
  %all = vector.from_elements %tx, %ty, %tz, %bx, %by, %bz : vector<6xi32>
  %sum = vector.reduction <add>, %all : vector<6xi32> into i32
  %most = arith.constant 21 : i32
  %is_last = arith.cmpi eq, %sum, %most : i32
  cf.cond_br %is_last, ^report, ^done
^report:
  %n = simt.printf "thread %d %d %d of %d %d %d, block %d %d %d of %d %d %ld, warp %d\n",
      %tx, %ty, %tz, %nx, %ny, %nz, %bx, %by, %bz, %gx, %gy, %gz, %warp
      : i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, index, i32
  cf.br ^done
^done:
  simt.return
}

// CHECK-NEXT: loaded 1 2 3 4, gathered 4 3 -1 1, 12 dynamic words
// CHECK-NEXT: sum 10, scattered 4 3 2 1, root 1.5
// CHECK-NEXT: at 7
// CHECK-NEXT: used 1
simt.kernel @memory(%out: !musa.ptr<global> {musa.restrict}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %tile = simt.shared "tile" align 32 offset 64 : memref<4xi32, 3>
  %rest = simt.dynamic_shared "rest" align 16 : memref<?xi32, 3>
  %own = simt.local "own" align 16 : memref<4xi32, 5>
  %s = musa.pointer_of %tile : memref<4xi32, 3> -> !musa.ptr<shared>
  %l = musa.pointer_of %own : memref<4xi32, 5> -> !musa.ptr<local>
  %values = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  %reversed = arith.constant dense<[3, 2, 1, 0]> : vector<4xi32>
  %mask = arith.constant dense<[true, true, false, true]> : vector<4xi1>
  %missing = arith.constant dense<-1> : vector<4xi32>
  simt.prefetch %out bytes 128 : !musa.ptr<global>
  simt.store %values, %s : vector<4xi32>, !musa.ptr<shared>
  %loaded = simt.load %s align 4 : !musa.ptr<shared> -> vector<4xi32>
  simt.store volatile %loaded, %l align 16 : vector<4xi32>, !musa.ptr<local>
  %gathered = simt.gather %l[%reversed] mask(%mask : vector<4xi1>) else %missing
      : !musa.ptr<local>, vector<4xi32> -> vector<4xi32>
  %words = memref.dim %rest, %c0 : memref<?xi32, 3>
  %a:4 = vector.to_elements %loaded : vector<4xi32>
  %b:4 = vector.to_elements %gathered : vector<4xi32>
  %0 = simt.printf "loaded %d %d %d %d, gathered %d %d %d %d, %ld dynamic words\n",
      %a#0, %a#1, %a#2, %a#3, %b#0, %b#1, %b#2, %b#3, %words
      : i32, i32, i32, i32, i32, i32, i32, i32, index

  %zero = arith.constant 0 : i32
  %sum = scf.for %i = %c0 to %c4 step %c1 iter_args(%partial = %zero) -> (i32) {
    %x = memref.load %own[%i] : memref<4xi32, 5>
    %next = arith.addi %partial, %x : i32
    scf.yield %next : i32
  } {musa.unroll = 2}
  %positive = arith.cmpi sgt, %sum, %zero : i32
  cf.assert %positive, "the sum is positive"
  simt.scatter %values, %out[%reversed] : vector<4xi32>, !musa.ptr<global>, vector<4xi32>
  %scattered = simt.load volatile %out : !musa.ptr<global> -> vector<4xi32>
  %c:4 = vector.to_elements %scattered : vector<4xi32>
  %bits = arith.constant 0x40100000 : i32
  %square = arith.bitcast %bits : i32 to f32 // 2.25
  %root = math.sqrt %square : f32
  %1 = simt.printf "sum %d, scattered %d %d %d %d, root %g\n", %sum, %c#0, %c#1, %c#2, %c#3, %root
      : i32, i32, i32, i32, i32, f32

  %nothing = simt.undef : i32
  %seven = arith.constant 7 : i32
  %chosen = arith.select %positive, %seven, %nothing : i32
  %text = musa.symbol_address @format : !musa.ptr
  %used = simt.printf at(%text : !musa.ptr), %chosen : i32
  %2 = simt.printf "used %d\n", %used : i32
  simt.return
}

// Thread 42 of 64 reports. It is lane 10 of its group, and third of its segment of 8.
// The predicate is `t < 40`, which holds for lanes 0 to 7 of that group.
// CHECK-NEXT: count 40, and 0, or 1, all 0, any 1, ballot ff, active ffffffff
// CHECK-NEXT: index 35, up 42, down 45, xor 41
simt.kernel @meetings() {
  %t = simt.thread_id x : i32
  %everyone = arith.constant -1 : i32
  %three = arith.constant 3 : i32
  %eight = arith.constant 8 : i32
  %forty = arith.constant 40 : i32
  %reporter = arith.constant 42 : i32
  %low = arith.cmpi slt, %t, %forty : i32
  simt.barrier
  scf.if %low {
    simt.barrier first %forty
  }
  simt.warp_sync %everyone
  simt.fence block
  simt.fence device
  simt.fence system
  %count = simt.barrier_vote count %low : i32
  %and = simt.barrier_vote and %low : i1
  %or = simt.barrier_vote or %low : i1
  %all = simt.vote all %everyone, %low : i1
  %any = simt.vote any %everyone, %low : i1
  %ballot = simt.vote ballot %everyone, %low : i32
  %active = simt.activemask
  %index = simt.shuffle index %everyone, %t, %three : i32
  %up = simt.shuffle up %everyone, %t, %three width %eight : i32
  %down = simt.shuffle down %everyone, %t, %three width %eight : i32
  %xor = simt.shuffle xor %everyone, %t, %three : i32
  %reports = func.call @is_thread(%reporter) : (i32) -> i1
  scf.if %reports {
    %0 = simt.printf "count %d, and %d, or %d, all %d, any %d, ballot %x, active %x\n",
        %count, %and, %or, %all, %any, %ballot, %active : i32, i1, i1, i1, i1, i32, i32
    %1 = simt.printf "index %d, up %d, down %d, xor %d\n", %index, %up, %down, %xor
        : i32, i32, i32, i32
  }
  simt.return
}

// Each atomic gives what the one before it left, starting from the 4 that @memory scattered.
// CHECK-NEXT: 4 10 7 12 -1 6 3 12
// CHECK-NEXT: 0 6 2 14 13 6
simt.kernel @atomics(%p: !musa.ptr<global>) {
  %minus = arith.constant -1 : i32
  %three = arith.constant 3 : i32
  %six = arith.constant 6 : i32
  %twelve = arith.constant 12 : i32
  %a = simt.atomic add %p, %six : !musa.ptr<global>, i32
  %b = simt.atomic sub %p, %three : !musa.ptr<global>, i32
  %c = simt.atomic exch %p, %twelve : !musa.ptr<global>, i32
  %d = simt.atomic min %p, %minus : !musa.ptr<global>, i32
  %e = simt.atomic max %p, %six : !musa.ptr<global>, i32
  %f = simt.atomic umin %p, %three : !musa.ptr<global>, i32
  %g = simt.atomic umax %p, %twelve : !musa.ptr<global>, i32
  %h = simt.atomic inc %p, %twelve : !musa.ptr<global>, i32
  %i = simt.atomic dec %p, %six : !musa.ptr<global>, i32
  %j = simt.atomic and %p, %three : !musa.ptr<global>, i32
  %k = simt.atomic or %p, %twelve : !musa.ptr<global>, i32
  %l = simt.atomic xor %p, %three : !musa.ptr<global>, i32
  %thirteen = arith.constant 13 : i32
  %m = simt.atomic_cas %p, %thirteen, %six : !musa.ptr<global>, i32
  %n = simt.load %p : !musa.ptr<global> -> i32
  %0 = simt.printf "%d %d %d %d %d %d %d %d\n%d %d %d %d %d %d\n",
      %a, %b, %c, %d, %e, %f, %g, %h, %i, %j, %k, %l, %m, %n
      : i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32
  simt.return
}

// The copy fills its last half with zeros.
// CHECK-NEXT: cooperative 0, found 9 10 7, copied 7 0
simt.kernel @orders(%p: !musa.ptr<global>) {
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  %seven = arith.constant 7 : i32
  %nine = arith.constant 9 : i32
  %ten = arith.constant 10 : i32
  %is = simt.is_cooperative
  scf.if %is {
    simt.require_cooperative
  }
  simt.store %nine, %p scope system order release : i32, !musa.ptr<global>
  %a = simt.atomic add %p, %one scope block order acq_rel : !musa.ptr<global>, i32
  %b = simt.atomic_cas %p, %ten, %seven scope system order seq_cst : !musa.ptr<global>, i32
  %c = simt.load %p scope device order relaxed : !musa.ptr<global> -> i32
  simt.fence device order acquire
  %cells = simt.shared align 8 : memref<2xi32, 3>
  %cell = musa.pointer_of %cells : memref<2xi32, 3> -> !musa.ptr<shared>
  simt.copy_async %cell, %p bytes 8 reads %four align 4
  simt.copy_commit
  simt.copy_wait pending 0
  simt.copy_wait
  %pair = simt.load %cell : !musa.ptr<shared> -> vector<2xi32>
  %d = vector.extract %pair[0] : i32 from vector<2xi32>
  %e = vector.extract %pair[1] : i32 from vector<2xi32>
  %0 = simt.printf "cooperative %d, found %d %d %d, copied %d %d\n", %is, %a, %b, %c, %d, %e
      : i1, i32, i32, i32, i32, i32
  simt.return
}

func.func @main() {
  %bytes = arith.constant 48 : index
  %p = musa.malloc(%bytes) : !musa.ptr<global>
  musa.launch @ids grid [2, 3, 4] block [5, 6, 7]
  musa.launch @memory grid [1] block [1] shared %bytes args(%p : !musa.ptr<global>)
  musa.launch @meetings grid [1] block [64]
  musa.launch @atomics grid [1] block [1] args(%p : !musa.ptr<global>)
  musa.launch @orders grid [1] block [1] args(%p : !musa.ptr<global>)
  musa.free %p : !musa.ptr<global>
  return
}
