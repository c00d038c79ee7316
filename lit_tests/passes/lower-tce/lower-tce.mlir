// RUN: musa-opt %s --lower-tce -o %t && FileCheck %s < %t
// CHECK-ALL RUN: musa-opt %s --lower-tce -o %t && FileCheck %s < %t --check-prefix=CHECK-ALL
// RUN: FileCheck %s --check-prefix=GONE < %t
// CHECK-ALL RUN: FileCheck %s < %t --check-prefix=CHECK-ALL
// RUN: musa-opt %t --mlir-print-op-generic -o %t.generic && musa-opt %t.generic | diff %t -
// RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-opt | FileCheck %s --check-prefix=GONE %}
// CHECK-ALL RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-opt | FileCheck %s --check-prefix=CHECK-ALL %}
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// GONE-NOT: tce.
// GONE: ref.conv_async
// GONE-NOT: tce.

!a = !tce.fragment<a, 16x8x8, f16, row>
!b = !tce.fragment<b, 16x8x8, f16, col>
!c = !tce.fragment<acc, 16x8x8, f32>
!acc = !tce.acc<sqmma, 32x32x16, f32>
!a_desc = !tce.desc<sqmma, a, f16>
!b_desc = !tce.desc<sqmma, b, f16>

// Thread t starts at row t / 4 and column 2 * (t % 4), and rows are 80 bytes apart.
// CHECK-LABEL: func.func @load(%p: !musa.ptr<global>) -> vector<4xf16>
// CHECK-DAG:     %[[C3:.+]] = arith.constant 3 : i64
// CHECK-DAG:     %[[C4:.+]] = arith.constant 4 : i64
// CHECK-DAG:     %[[C2:.+]] = arith.constant 2 : i64
// CHECK-DAG:     %[[C7:.+]] = arith.constant 7 : i64
// CHECK-DAG:     %[[C80:.+]] = arith.constant 80 : i64
// CHECK:         ref.meet 32
// CHECK-NEXT:    %[[T:.+]] = ref.linear_thread_id
// CHECK-NEXT:    %[[THREAD:.+]] = arith.extui %[[T]]
// CHECK-NEXT:    %[[PAIR:.+]] = arith.andi %[[THREAD]], %[[C3]]
// CHECK-NEXT:    %[[ACROSS:.+]] = arith.muli %[[PAIR]], %[[C4]]
// CHECK-NEXT:    %[[HIGH:.+]] = arith.shrui %[[THREAD]], %[[C2]]
// CHECK-NEXT:    %[[ROW:.+]] = arith.andi %[[HIGH]], %[[C7]]
// CHECK-NEXT:    %[[DOWN:.+]] = arith.muli %[[ROW]], %[[C80]]
// CHECK-NEXT:    %[[FIRST:.+]] = arith.addi %[[ACROSS]], %[[DOWN]]
// CHECK-NEXT:    %[[OFFSETS:.+]] = arith.constant dense<[0, 1, 320, 321]> : vector<4xi64>
// CHECK-NEXT:    %mine = musa.ptr_add %p, %[[FIRST]]
// CHECK-NEXT:    %a = ref.gather %mine{{.}}%[[OFFSETS]]{{.}} : !musa.ptr<global>, vector<4xi64> -> vector<4xf16>
// CHECK-NEXT:    func.return %a
// CHECK-ALL-NEXT: {{^}}  func.func @load(%[[P:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>) -> vector<4xf16> attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 80 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[LDM:[-.$0-9A-Z_a-z]+]] = arith.constant 40 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.meet 32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = ref.linear_thread_id{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.extui %[[V5]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V6]], %[[V4]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V7]], %[[V3]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[V6]], %[[V2]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V9]], %[[V1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V10]], %[[V0]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V8]], %[[V11]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 320, 321]> : vector<4xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MINE:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[P]], %[[V12]] : !musa.ptr<global>, i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = ref.gather %[[MINE]][%[[V13]]] : !musa.ptr<global>, vector<4xi64> -> vector<4xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[A]] : vector<4xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @load(%p: !musa.ptr<global>) -> !a attributes {musa.device} {
  %ldm = arith.constant 40 : i32
  %a = tce.wmma.load %p ldm %ldm : !musa.ptr<global> -> !a
  return %a : !a
}

// CHECK-LABEL: func.func @fragments_as_values(
// CHECK:         %a = func.call @load(%p) : (!musa.ptr<global>) -> vector<4xf16>
// CHECK-NEXT:    %c = vector.broadcast %zero : f32 to vector<4xf32>
// CHECK-NEXT:    %sum = scf.for {{.*}} iter_args(%partial = %c) -> (vector<4xf32>)
// CHECK-NEXT:      %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %x <[8, 8], thread [2, 4, 8, 16, 32], element [1]>, %partial <[16, 8], thread [1, 2, 4, 8, 16], element [32, 64]>
// CHECK-NEXT:      scf.yield %d : vector<4xf32>
// CHECK:         %chosen = arith.select %keep, %sum, %c : vector<4xf32>
// CHECK-NEXT:    cf.br ^out(%chosen : vector<4xf32>)
// CHECK:       ^out(%result: vector<4xf32>):
// CHECK-NEXT:    ref.meet 32
// CHECK:         arith.extui %n : i32 to i64
// CHECK:         ref.scatter %result, %mine
// CHECK-NEXT:    func.return %result
// CHECK-ALL-NEXT: {{^}}  func.func @fragments_as_values(%[[P:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>, %[[X:[-.$0-9A-Z_a-z]+]]: vector<2xf16>, %[[ZERO:[-.$0-9A-Z_a-z]+]]: f32, %[[N:[-.$0-9A-Z_a-z]+]]: i32, %[[KEEP:[-.$0-9A-Z_a-z]+]]: i1) -> vector<4xf32> attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = func.call @load(%[[P]]) : (!musa.ptr<global>) -> vector<4xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[ZERO]] : f32 to vector<4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SUM:[-.$0-9A-Z_a-z]+]] = scf.for %[[K:[-.$0-9A-Z_a-z]+]] = %[[N]] to %[[N]] step %[[N]] iter_args(%[[PARTIAL:[-.$0-9A-Z_a-z]+]] = %[[C]]) -> (vector<4xf32>) : i32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[D:[-.$0-9A-Z_a-z]+]] = ref.mma f16 %[[A]] <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>, f16 %[[X]] <[8, 8], thread [2, 4, 8, 16, 32], element [1]>, %[[PARTIAL]] <[16, 8], thread [1, 2, 4, 8, 16], element [32, 64]> : vector<4xf16>, vector<2xf16>, vector<4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[D]] : vector<4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[CHOSEN:[-.$0-9A-Z_a-z]+]] = arith.select %[[KEEP]], %[[SUM]], %[[C]] : vector<4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[OUT:[-.$0-9A-Z_a-z]+]](%[[CHOSEN]] : vector<4xf32>){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[OUT]](%[[RESULT:[-.$0-9A-Z_a-z]+]]: vector<4xf32>):{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.meet 32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.extui %[[N]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = ref.linear_thread_id{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.extui %[[V4]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V5]], %[[V2]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V6]], %[[V1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[V5]], %[[V0]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V8]], %[[V0]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V9]], %[[V1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.constant dense<0> : vector<4xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 4, 8, 12]> : vector<4xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V3]] : i64 to vector<4xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V11]], %[[V13]] : vector<4xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V14]], %[[V12]] : vector<4xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V7]], %[[V3]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V16]], %[[V10]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MINE:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[P]], %[[V17]] : !musa.ptr<global>, i64{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.scatter %[[RESULT]], %[[MINE]][%[[V15]]] : vector<4xf32>, !musa.ptr<global>, vector<4xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[RESULT]] : vector<4xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @fragments_as_values(%p: !musa.ptr<global>, %x: vector<2xf16>, %zero: f32, %n: i32, %keep: i1) -> vector<4xf32> attributes {musa.device} {
  %a = func.call @load(%p) : (!musa.ptr<global>) -> !a
  %b = tce.wmma.from_vector %x : vector<2xf16> -> !b
  %c = tce.wmma.fill %zero : f32 -> !c
  %sum = scf.for %k = %n to %n step %n iter_args(%partial = %c) -> (!c) : i32 {
    %d = tce.wmma.mma %a, %b, %partial : !a, !b, !c
    scf.yield %d : !c
  }
  %chosen = arith.select %keep, %sum, %c : !c
  cf.br ^out(%chosen : !c)
^out(%result: !c):
  tce.wmma.store %result, %p ldm %n order col : !c, !musa.ptr<global>
  %elements = tce.wmma.to_vector %result : !c -> vector<4xf32>
  return %elements : vector<4xf32>
}

// A descriptor that the multiply can see is never built. One that is passed in is taken apart.
// CHECK-LABEL: func.func @squad(%b: !musa.struct<!musa.ptr<shared>, i32, i32>, %from: !musa.ptr<local>
// CHECK:         %acc = ref.alloc "acc" 8 of f32 align 16 : !musa.ptr<local>
// CHECK-NEXT:    %[[ZEROS:.+]] = vector.broadcast %zero : f32 to vector<8xf32>
// CHECK-NEXT:    ref.store %[[ZEROS]], %acc
// CHECK-NEXT:    %[[START:.+]] = musa.extract %b[0]
// CHECK-NEXT:    %[[STRIDE:.+]] = musa.extract %b[1]
// CHECK-NEXT:    %[[G:.+]] = musa.extract %b[2]
// CHECK-NEXT:    ref.mma_async f16 col %tile stride %s granularity %g, f16 row %[[START]] stride %[[STRIDE]] granularity %[[G]] depth 16 into %acc from %from <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]> accumulate %keep negate
// CHECK-NEXT:    ref.commit multiplies
// CHECK-NEXT:    ref.drain multiplies pending 1
// CHECK-NEXT:    ref.drain multiplies
// CHECK-NEXT:    %x = ref.load %acc align 4 : !musa.ptr<local> -> vector<8xf32>
// CHECK-NEXT:    ref.store %x, %from
// CHECK-NEXT:    %[[ALL:.+]] = ref.load %acc
// CHECK-NEXT:    ref.meet 128
// CHECK:         %mine = musa.ptr_add %tile
// CHECK-NEXT:    ref.scatter %[[ALL]], %mine
// CHECK-ALL-NEXT: {{^}}  func.func @squad(%[[B:[-.$0-9A-Z_a-z]+]]: !musa.struct<!musa.ptr<shared>, i32, i32>, %[[FROM:[-.$0-9A-Z_a-z]+]]: !musa.ptr<local>, %[[TILE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[S:[-.$0-9A-Z_a-z]+]]: i32, %[[G:[-.$0-9A-Z_a-z]+]]: i32, %[[ZERO:[-.$0-9A-Z_a-z]+]]: f32, %[[KEEP:[-.$0-9A-Z_a-z]+]]: i1) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = arith.constant 15 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ACC:[-.$0-9A-Z_a-z]+]] = ref.alloc "acc" 8 of f32 align 16 : !musa.ptr<local>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[ZERO]] : f32 to vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.store %[[V4]], %[[ACC]] align 4 : vector<8xf32>, !musa.ptr<local>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = musa.extract %[[B]][0] : !musa.struct<!musa.ptr<shared>, i32, i32> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = musa.extract %[[B]][1] : !musa.struct<!musa.ptr<shared>, i32, i32> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = musa.extract %[[B]][2] : !musa.struct<!musa.ptr<shared>, i32, i32> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.mma_async f16 col %[[TILE]] stride %[[S]] granularity %[[G]], f16 row %[[V5]] stride %[[V6]] granularity %[[V7]] depth 16 into %[[ACC]] from %[[FROM]] <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]> accumulate %[[KEEP]] negate{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.commit multiplies{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.drain multiplies pending 1{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.drain multiplies{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[X:[-.$0-9A-Z_a-z]+]] = ref.load %[[ACC]] align 4 : !musa.ptr<local> -> vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.store %[[X]], %[[FROM]] align 4 : vector<8xf32>, !musa.ptr<local>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = ref.load %[[ACC]] align 4 : !musa.ptr<local> -> vector<8xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.meet 128{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.extui %[[S]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = ref.linear_thread_id{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.extui %[[V10]] : i32 to i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V11]], %[[V3]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[V11]], %[[V2]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V13]], %[[V1]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V14]], %[[V0]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V12]], %[[V0]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 0, 0, 0, 16, 16, 16, 16]> : vector<8xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 8, 16, 24, 0, 8, 16, 24]> : vector<8xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V9]] : i64 to vector<8xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V17]], %[[V19]] : vector<8xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V20]], %[[V18]] : vector<8xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V22:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V15]], %[[V9]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V23:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V22]], %[[V16]] : i64{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[MINE:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[TILE]], %[[V23]] : !musa.ptr<shared>, i64{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.scatter %[[V8]], %[[MINE]][%[[V21]]] : vector<8xf32>, !musa.ptr<shared>, vector<8xi64>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @squad(%b: !b_desc, %from: !acc, %tile: !musa.ptr<shared>, %s: i32, %g: i32, %zero: f32, %keep: i1) attributes {musa.device} {
  %acc = tce.accumulator : !acc
  tce.fill %acc, %zero : !acc, f32
  %a = tce.sqmma.desc %tile stride %s granularity %g : !a_desc
  tce.sqmma.mma %acc, %a, %b order col, row from %from accumulate %keep negate_b : !acc, !a_desc, !b_desc
  tce.commit
  tce.wait pending 1
  tce.wait
  %x = tce.read %acc : !acc -> vector<8xf32>
  tce.write %from, %x : !acc, vector<8xf32>
  tce.store %acc, %tile ldm %s order row : !acc, !musa.ptr<shared>
  return
}

// CHECK-LABEL: func.func @describe(
// CHECK-NEXT:    %a = musa.pack %tile, %s, %g
// CHECK-NEXT:    func.return %a : !musa.struct<!musa.ptr<shared>, i32, i32>
// CHECK-ALL-NEXT: {{^}}  func.func @describe(%[[TILE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[S:[-.$0-9A-Z_a-z]+]]: i32, %[[G:[-.$0-9A-Z_a-z]+]]: i32) -> !musa.struct<!musa.ptr<shared>, i32, i32> attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = musa.pack %[[TILE]], %[[S]], %[[G]] : !musa.ptr<shared>, i32, i32 -> !musa.struct<!musa.ptr<shared>, i32, i32>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[A]] : !musa.struct<!musa.ptr<shared>, i32, i32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @describe(%tile: !musa.ptr<shared>, %s: i32, %g: i32) -> !a_desc attributes {musa.device} {
  %a = tce.sqmma.desc %tile stride %s granularity %g : !a_desc
  return %a : !a_desc
}

// Two signs cancel.
// CHECK-LABEL: func.func @conv(
// CHECK-NEXT:    ref.conv_async i8 %input, i8 %weights params %conv depth 32 into %storage from %storage <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>
// CHECK-NOT:     negate
// CHECK:         func.return
// CHECK-ALL-NEXT: {{^}}  func.func @conv(%[[INPUT:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[WEIGHTS:[-.$0-9A-Z_a-z]+]]: !musa.ptr<shared>, %[[CONV:[-.$0-9A-Z_a-z]+]]: !musa.conv_params, %[[STORAGE:[-.$0-9A-Z_a-z]+]]: !musa.ptr<local>) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    ref.conv_async i8 %[[INPUT]], i8 %[[WEIGHTS]] params %[[CONV]] depth 32 into %[[STORAGE]] from %[[STORAGE]] <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @conv(%input: !musa.ptr<shared>, %weights: !musa.ptr<shared>, %conv: !musa.conv_params, %storage: !musa.ptr<local>) attributes {musa.device} {
  %acc = tce.accumulator_at %storage : !tce.acc<conv, 32x32x32, i32>
  %a = tce.conv.desc %input : !tce.desc<conv, a, i8>
  %b = tce.conv.desc %weights : !tce.desc<conv, b, i8>
  tce.conv.mma %acc, %a, %b params %conv negate_a negate_b : !tce.acc<conv, 32x32x32, i32>, !tce.desc<conv, a, i8>, !tce.desc<conv, b, i8>
  return
}
