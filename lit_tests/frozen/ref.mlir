// RUN: musa-run %s | FileCheck %s
// RUN: musa-opt %s -o %t && musa-opt %t --mlir-print-op-generic -o %t.generic
// RUN: musa-opt %t.generic | diff %t -
// RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-run - | FileCheck %s %}

// Released syntax: add to this file, and change nothing in it.

// In a block of 32x2, thread (10, 1) has the number 42 and is lane 10 of its group.
// The predicate `number < 40` holds for lanes 0 to 7 of that group.
// CHECK: thread 10 1 of 32, block 0 of 1, 48 dynamic bytes
// CHECK-NEXT: count 40, ballot ff, lane 3 has 35, active ffffffff, total 2016
ref.kernel @meetings(%total: !musa.ptr<global>) {
  %t = ref.linear_thread_id
  %x = ref.thread_id x : i32
  %y = ref.thread_id y : i32
  %threads = ref.block_dim x : i32
  %block = ref.block_id z : i32
  %blocks = ref.grid_dim y : i32
  %rest, %bytes = ref.dynamic_shared "rest" align 16
  %everyone = arith.constant -1 : i32
  %three = arith.constant 3 : i32
  %forty = arith.constant 40 : i32
  %reporter = arith.constant 42 : i32
  %all = arith.constant 64 : i32
  %inside = arith.cmpi slt, %t, %all : i32
  ref.check %inside, "assert", "there is no thread {}", %t : i32
  %low = arith.cmpi slt, %t, %forty : i32
  %old = ref.atomic add %total, %t : !musa.ptr<global>, i32
  ref.fence device
  ref.meet 32
  ref.warp_sync %everyone
  ref.barrier first %all
  %count = ref.barrier count %low -> i32
  %ballot = ref.ballot %everyone, %low
  %third = ref.exchange %everyone, %t from %three : i32
  %active = ref.activemask
  %reports = arith.cmpi eq, %t, %reporter : i32
  cf.cond_br %reports, ^report, ^done
^report:
  %sum = ref.atomic_cas %total, %three, %three : !musa.ptr<global>, i32
  %0 = ref.print "thread %d %d of %d, block %d of %d, %ld dynamic bytes\n",
      %x, %y, %threads, %block, %blocks, %bytes : i32, i32, i32, i32, i32, index
  %1 = ref.print "count %d, ballot %x, lane 3 has %d, active %x, total %d\n",
      %count, %ballot, %third, %active, %sum : i32, i32, i32, i32, i32
  cf.br ^done
^done:
  ref.return
}

// CHECK-NEXT: swapped 2 1, gathered 1
ref.kernel @memory() {
  %tile = ref.alloc "tile" 2 of i32 align 16 offset 32 : !musa.ptr<shared>
  %own = ref.alloc "own" 2 of i32 align 8 : !musa.ptr<local>
  %values = arith.constant dense<[1, 2]> : vector<2xi32>
  %swap = arith.constant dense<[1, 0]> : vector<2xi32>
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %nothing = ref.undef : vector<2xi32>
  ref.scatter %values, %tile[%swap] : vector<2xi32>, !musa.ptr<shared>, vector<2xi32>
  %swapped = ref.load %tile : !musa.ptr<shared> -> vector<2xi32>
  ref.store %swapped, %own : vector<2xi32>, !musa.ptr<local>
  %gathered = ref.gather %own[%swap] mask(%mask : vector<2xi1>) else %nothing
      : !musa.ptr<local>, vector<2xi32> -> vector<2xi32>
  %a = vector.extract %swapped[0] : i32 from vector<2xi32>
  %b = vector.extract %swapped[1] : i32 from vector<2xi32>
  %c = vector.extract %gathered[0] : i32 from vector<2xi32>
  %0 = ref.print "swapped %d %d, gathered %d\n", %a, %b, %c : i32, i32, i32
  ref.return
}

// The copy fills its last half with zeros.
// CHECK-NEXT: cooperative 0, found 9 10 7, copied 7 0
ref.kernel @orders(%p: !musa.ptr<global>) {
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  %seven = arith.constant 7 : i32
  %nine = arith.constant 9 : i32
  %ten = arith.constant 10 : i32
  %is = ref.is_cooperative
  ref.store %nine, %p scope system order release : i32, !musa.ptr<global>
  %a = ref.atomic add %p, %one scope block order acq_rel : !musa.ptr<global>, i32
  %b = ref.atomic_cas %p, %ten, %seven scope system order seq_cst : !musa.ptr<global>, i32
  %c = ref.load %p scope device order relaxed : !musa.ptr<global> -> i32
  ref.fence device order acquire
  %cell = ref.alloc "cell" 2 of i32 align 8 : !musa.ptr<shared>
  ref.copy_async %cell, %p bytes 8 reads %four align 4
  ref.copy_commit
  ref.copy_wait pending 0
  ref.copy_wait
  %pair = ref.load %cell : !musa.ptr<shared> -> vector<2xi32>
  %d = vector.extract %pair[0] : i32 from vector<2xi32>
  %e = vector.extract %pair[1] : i32 from vector<2xi32>
  %0 = ref.print "cooperative %d, found %d %d %d, copied %d %d\n", %is, %a, %b, %c, %d, %e
      : i1, i32, i32, i32, i32, i32
  ref.return
}

func.func @main() {
  %bytes = arith.constant 48 : index
  %zero = arith.constant 0 : i8
  %total = musa.malloc(%bytes) : !musa.ptr<global>
  musa.memset %total, %zero bytes %bytes : !musa.ptr<global>
  musa.launch @meetings grid [1] block [32, 2] shared %bytes args(%total : !musa.ptr<global>)
  musa.launch @memory grid [1] block [1]
  musa.launch @orders grid [1] block [1] args(%total : !musa.ptr<global>)
  musa.free %total : !musa.ptr<global>
  return
}
