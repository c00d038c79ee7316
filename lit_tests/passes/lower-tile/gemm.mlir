// RUN: musa-opt %s --lower-tile=stages=1 | FileCheck %s --check-prefix=SQMMA
// SQMMA-ALL RUN: musa-opt %s --lower-tile=stages=1 | FileCheck %s --check-prefix=SQMMA-ALL
// RUN: musa-opt %s --lower-tile --target mp_22 | FileCheck %s --check-prefix=WMMA
// WMMA-ALL RUN: musa-opt %s --lower-tile --target mp_22 | FileCheck %s --check-prefix=WMMA-ALL
// RUN: musa-opt %s --lower-tile --target mp_21 | FileCheck %s --check-prefix=FMA
// FMA-ALL RUN: musa-opt %s --lower-tile --target mp_21 | FileCheck %s --check-prefix=FMA-ALL
// SQMMA-ALL:      {{^}}
// SQMMA-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}
// WMMA-ALL:      {{^}}
// WMMA-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_22"} {{[{]$}}
// FMA-ALL:      {{^}}
// FMA-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_21"} {{[{]$}}

!a = memref<64x96xf16, 1>
// Its rows are 120 bytes apart, which TME cannot take.
!b = memref<96x60xf16, 1>
!c = memref<64x64xf32, 1>

// SQMMA-ALL-NEXT: {{^}}  simt.kernel @gemm(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x96xf16, 1>, %[[B:[-.$0-9A-Z_a-z]+]]: memref<96x60xf16, 1>, %[[C:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>, %[[DESC:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc, %[[DESC_1:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc) attributes {musa.max_threads = 128 : i64} {{[{]$}}
// SQMMA-ALL-NEXT: {{^}}    tme.barrier_record 1{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C96:[-.$0-9A-Z_a-z]+]] = arith.constant 96 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = tce.accumulator : !tce.acc<sqmma, 64x64x32, f32>{{$}}
// SQMMA-ALL-NEXT: {{^}}    tce.fill %[[V1]], %[[V0]] : !tce.acc<sqmma, 64x64x32, f32>, f32{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C4096_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 4096 : i32{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C1_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[THREAD]], %[[C32]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    scf.if %[[V2]] {{[{]$}}
// SQMMA-ALL-NEXT: {{^}}      %[[C4_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i32{{$}}
// SQMMA-ALL-NEXT: {{^}}      %[[C1_I32_1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// SQMMA-ALL-NEXT: {{^}}      tme.barrier_init %[[C1_I32_1]] warps %[[C4_I32]]{{$}}
// SQMMA-ALL-NEXT: {{^}}    }{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C64_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : i32{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C16_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : i32{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C128_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 128 : i32{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C32_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : i32{{$}}
// SQMMA-ALL-NEXT: {{^}}    scf.for %[[K:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C96]] step %[[C32]] {{[{]$}}
// SQMMA-ALL-NEXT: {{^}}      %[[V3:[-.$0-9A-Z_a-z]+]] = simt.shared "left" align 4096 offset 0 : memref<64x32xf16, 3>{{$}}
// SQMMA-ALL-NEXT: {{^}}      %[[V4:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V3]] : memref<64x32xf16, 3> -> !musa.ptr<shared>{{$}}
// SQMMA-ALL-NEXT: {{^}}      %[[V5:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[K]] : index to i32{{$}}
// SQMMA-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = simt.shared "right" align 2048 offset 4096 : memref<32x64xf16, 3>{{$}}
// SQMMA-ALL-NEXT: {{^}}      %[[V7:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V6]] : memref<32x64xf16, 3> -> !musa.ptr<shared>{{$}}
// SQMMA-ALL-NEXT: {{^}}      simt.barrier{{$}}
// SQMMA-ALL-NEXT: {{^}}      scf.if %[[V2]] {{[{]$}}
// SQMMA-ALL-NEXT: {{^}}        tme.load %[[V4]], %[[DESC]] box [32, 64] at [%[[V5]], 0] barrier %[[C1_I32]] bytes %[[C4096_I32]] swizzle [16, 256, 256] : !musa.tensor_desc{{$}}
// SQMMA-ALL-NEXT: {{^}}        tme.load %[[V7]], %[[DESC_1]] box [64, 32] at [0, %[[V5]]] barrier %[[C1_I32]] bytes %[[C4096_I32]] swizzle [32, 256, 256] : !musa.tensor_desc{{$}}
// SQMMA-ALL-NEXT: {{^}}      }{{$}}
// SQMMA-ALL-NEXT: {{^}}      %[[V8:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[C1_I32]]{{$}}
// SQMMA-ALL-NEXT: {{^}}      tme.barrier_wait %[[C1_I32]] phase %[[V8]]{{$}}
// SQMMA-ALL-NEXT: {{^}}      %[[V9:[-.$0-9A-Z_a-z]+]] = tce.sqmma.desc %[[V4]] stride %[[C64_I32]] granularity %[[C16_I32]] : !tce.desc<sqmma, a, f16>{{$}}
// SQMMA-ALL-NEXT: {{^}}      %[[V10:[-.$0-9A-Z_a-z]+]] = tce.sqmma.desc %[[V7]] stride %[[C128_I32]] granularity %[[C32_I32]] : !tce.desc<sqmma, b, f16>{{$}}
// SQMMA-ALL-NEXT: {{^}}      tce.sqmma.mma %[[V1]], %[[V9]], %[[V10]] order row, row : !tce.acc<sqmma, 64x64x32, f32>, !tce.desc<sqmma, a, f16>, !tce.desc<sqmma, b, f16>{{$}}
// SQMMA-ALL-NEXT: {{^}}      tce.wait{{$}}
// SQMMA-ALL-NEXT: {{^}}    }{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = tce.read %[[V1]] : !tce.acc<sqmma, 64x64x32, f32> -> vector<32xf32>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[C]] : memref<64x64xf32, 1> -> !musa.ptr<global>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C7:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C7]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C3]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V14]], %[[C64]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V13]], %[[V15]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V16]], %[[C4]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V12]], %[[V17]] : !musa.ptr<global>, index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 8, 16, 24, 32, 40, 48, 56, 1024, 1032, 1040, 1048, 1056, 1064, 1072, 1080, 2048, 2056, 2064, 2072, 2080, 2088, 2096, 2104, 3072, 3080, 3088, 3096, 3104, 3112, 3120, 3128]> : vector<32xindex>{{$}}
// SQMMA-ALL-NEXT: {{^}}    simt.scatter %[[V11]], %[[V18]][%[[V19]]] : vector<32xf32>, !musa.ptr<global>, vector<32xindex>{{$}}
// SQMMA-ALL-NEXT: {{^}}    simt.return{{$}}
// SQMMA-ALL-NEXT: {{^}}  }{{$}}
// WMMA-ALL-NEXT: {{^}}  simt.kernel @gemm(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x96xf16, 1>, %[[B:[-.$0-9A-Z_a-z]+]]: memref<96x60xf16, 1>, %[[C:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>) attributes {musa.max_threads = 128 : i64} {{[{]$}}
// WMMA-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C96:[-.$0-9A-Z_a-z]+]] = arith.constant 96 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = tce.wmma.fill %[[V0]] : f32 -> !tce.fragment<acc, 32x32x16, f32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[A]] : memref<64x96xf16, 1> -> !musa.ptr<global>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C3]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C8]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C2]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V5]], %[[C96]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V4]], %[[V6]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V7]], %[[C2]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 3072, 3073, 3074, 3075, 3076, 3077, 3078, 3079]> : vector<16xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = simt.shared "left" offset 0 : memref<64x40xf16, 3>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V10]][%[[V5]], %[[V4]]] : memref<64x40xf16, 3> -> !musa.ptr<shared>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 1280, 1281, 1282, 1283, 1284, 1285, 1286, 1287]> : vector<16xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C7:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C7]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V14]], %[[C8]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V15]] : index to vector<8xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V12]], %[[V16]] : vector<8xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C60:[-.$0-9A-Z_a-z]+]] = arith.constant 60 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = arith.constant dense<60> : vector<8xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[V17]], %[[V18]] : vector<8xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[B]] : memref<96x60xf16, 1> -> !musa.ptr<global>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C3]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V22:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V21]], %[[C60]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V23:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V15]], %[[V22]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V24:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V23]], %[[C2]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V25:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 960, 961, 962, 963, 964, 965, 966, 967]> : vector<16xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V26:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f16{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V27:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V19]] : vector<8xi1> to vector<1x8xi1>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V28:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V27]] : vector<1x8xi1> to vector<2x8xi1>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V29:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V28]] : vector<2x8xi1> to vector<16xi1>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V30:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V26]] : f16 to vector<16xf16>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V31:[-.$0-9A-Z_a-z]+]] = simt.shared "right" offset 5120 : memref<32x72xf16, 3>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V32:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V31]][%[[V21]], %[[V15]]] : memref<32x72xf16, 3> -> !musa.ptr<shared>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V33:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 1152, 1153, 1154, 1155, 1156, 1157, 1158, 1159]> : vector<16xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V34:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V10]][%[[C0]], %[[C0]]] : memref<64x40xf16, 3> -> !musa.ptr<shared>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C40_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 40 : i32{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V35:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V31]][%[[C0]], %[[C0]]] : memref<32x72xf16, 3> -> !musa.ptr<shared>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C144:[-.$0-9A-Z_a-z]+]] = arith.constant 144 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C72_I32:[-.$0-9A-Z_a-z]+]] = arith.constant 72 : i32{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V36:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V31]][%[[C0]], %[[C32]]] : memref<32x72xf16, 3> -> !musa.ptr<shared>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V37:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V10]][%[[C32]], %[[C0]]] : memref<64x40xf16, 3> -> !musa.ptr<shared>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C16:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V38:[-.$0-9A-Z_a-z]+]], %[[V39:[-.$0-9A-Z_a-z]+]], %[[V40:[-.$0-9A-Z_a-z]+]], %[[V41:[-.$0-9A-Z_a-z]+]] = scf.for %[[K:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C96]] step %[[C32]] iter_args(%[[V42:[-.$0-9A-Z_a-z]+]] = %[[V1]], %[[V43:[-.$0-9A-Z_a-z]+]] = %[[V1]], %[[V44:[-.$0-9A-Z_a-z]+]] = %[[V1]], %[[V45:[-.$0-9A-Z_a-z]+]] = %[[V1]]) -> (!tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>) {{[{]$}}
// WMMA-ALL-NEXT: {{^}}      %[[V46:[-.$0-9A-Z_a-z]+]] = arith.muli %[[K]], %[[C2]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V47:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V2]], %[[V46]] : !musa.ptr<global>, index{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V48:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V47]], %[[V8]] : !musa.ptr<global>, index{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V49:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V48]][%[[V9]]] : !musa.ptr<global>, vector<16xindex> -> vector<16xf16>{{$}}
// WMMA-ALL-NEXT: {{^}}      simt.barrier{{$}}
// WMMA-ALL-NEXT: {{^}}      simt.scatter %[[V49]], %[[V11]][%[[V13]]] : vector<16xf16>, !musa.ptr<shared>, vector<16xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V50:[-.$0-9A-Z_a-z]+]] = arith.muli %[[K]], %[[C60]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V51:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V50]], %[[C2]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V52:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V20]], %[[V51]] : !musa.ptr<global>, index{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V53:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V52]], %[[V24]] : !musa.ptr<global>, index{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V54:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V53]][%[[V25]]] mask(%[[V29]] : vector<16xi1>) else %[[V30]] : !musa.ptr<global>, vector<16xindex> -> vector<16xf16>{{$}}
// WMMA-ALL-NEXT: {{^}}      simt.scatter %[[V54]], %[[V32]][%[[V33]]] : vector<16xf16>, !musa.ptr<shared>, vector<16xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}      simt.barrier{{$}}
// WMMA-ALL-NEXT: {{^}}      %[[V55:[-.$0-9A-Z_a-z]+]], %[[V56:[-.$0-9A-Z_a-z]+]], %[[V57:[-.$0-9A-Z_a-z]+]], %[[V58:[-.$0-9A-Z_a-z]+]] = scf.for %[[V59:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C32]] step %[[C16]] iter_args(%[[V60:[-.$0-9A-Z_a-z]+]] = %[[V42]], %[[V61:[-.$0-9A-Z_a-z]+]] = %[[V43]], %[[V62:[-.$0-9A-Z_a-z]+]] = %[[V44]], %[[V63:[-.$0-9A-Z_a-z]+]] = %[[V45]]) -> (!tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>) {{[{]$}}
// WMMA-ALL-NEXT: {{^}}        %[[V64:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V59]], %[[C2]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V65:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V34]], %[[V64]] : !musa.ptr<shared>, index{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V66:[-.$0-9A-Z_a-z]+]] = tce.wmma.load %[[V65]] ldm %[[C40_I32]] : !musa.ptr<shared> -> !tce.fragment<a, 32x32x16, f16, row>{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V67:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V59]], %[[C144]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V68:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V35]], %[[V67]] : !musa.ptr<shared>, index{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V69:[-.$0-9A-Z_a-z]+]] = tce.wmma.load %[[V68]] ldm %[[C72_I32]] : !musa.ptr<shared> -> !tce.fragment<b, 32x32x16, f16, row>{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V70:[-.$0-9A-Z_a-z]+]] = tce.wmma.mma %[[V66]], %[[V69]], %[[V60]] : !tce.fragment<a, 32x32x16, f16, row>, !tce.fragment<b, 32x32x16, f16, row>, !tce.fragment<acc, 32x32x16, f32>{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V71:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V36]], %[[V67]] : !musa.ptr<shared>, index{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V72:[-.$0-9A-Z_a-z]+]] = tce.wmma.load %[[V71]] ldm %[[C72_I32]] : !musa.ptr<shared> -> !tce.fragment<b, 32x32x16, f16, row>{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V73:[-.$0-9A-Z_a-z]+]] = tce.wmma.mma %[[V66]], %[[V72]], %[[V61]] : !tce.fragment<a, 32x32x16, f16, row>, !tce.fragment<b, 32x32x16, f16, row>, !tce.fragment<acc, 32x32x16, f32>{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V74:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V37]], %[[V64]] : !musa.ptr<shared>, index{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V75:[-.$0-9A-Z_a-z]+]] = tce.wmma.load %[[V74]] ldm %[[C40_I32]] : !musa.ptr<shared> -> !tce.fragment<a, 32x32x16, f16, row>{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V76:[-.$0-9A-Z_a-z]+]] = tce.wmma.mma %[[V75]], %[[V69]], %[[V62]] : !tce.fragment<a, 32x32x16, f16, row>, !tce.fragment<b, 32x32x16, f16, row>, !tce.fragment<acc, 32x32x16, f32>{{$}}
// WMMA-ALL-NEXT: {{^}}        %[[V77:[-.$0-9A-Z_a-z]+]] = tce.wmma.mma %[[V75]], %[[V72]], %[[V63]] : !tce.fragment<a, 32x32x16, f16, row>, !tce.fragment<b, 32x32x16, f16, row>, !tce.fragment<acc, 32x32x16, f32>{{$}}
// WMMA-ALL-NEXT: {{^}}        scf.yield %[[V70]], %[[V73]], %[[V76]], %[[V77]] : !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>{{$}}
// WMMA-ALL-NEXT: {{^}}      }{{$}}
// WMMA-ALL-NEXT: {{^}}      scf.yield %[[V55]], %[[V56]], %[[V57]], %[[V58]] : !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>, !tce.fragment<acc, 32x32x16, f32>{{$}}
// WMMA-ALL-NEXT: {{^}}    }{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V78:[-.$0-9A-Z_a-z]+]] = tce.wmma.to_vector %[[V38]] : !tce.fragment<acc, 32x32x16, f32> -> vector<8xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V79:[-.$0-9A-Z_a-z]+]] = tce.wmma.to_vector %[[V39]] : !tce.fragment<acc, 32x32x16, f32> -> vector<8xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V80:[-.$0-9A-Z_a-z]+]] = tce.wmma.to_vector %[[V40]] : !tce.fragment<acc, 32x32x16, f32> -> vector<8xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V81:[-.$0-9A-Z_a-z]+]] = tce.wmma.to_vector %[[V41]] : !tce.fragment<acc, 32x32x16, f32> -> vector<8xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V82:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V78]] : vector<8xf32> to vector<4x8xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V83:[-.$0-9A-Z_a-z]+]] = vector.insert %[[V79]], %[[V82]] [1] : vector<8xf32> into vector<4x8xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V84:[-.$0-9A-Z_a-z]+]] = vector.insert %[[V80]], %[[V83]] [2] : vector<8xf32> into vector<4x8xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V85:[-.$0-9A-Z_a-z]+]] = vector.insert %[[V81]], %[[V84]] [3] : vector<8xf32> into vector<4x8xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V86:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V85]] : vector<4x8xf32> to vector<32xf32>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V87:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[C]] : memref<64x64xf32, 1> -> !musa.ptr<global>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V88:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V21]], %[[C3]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V89:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V88]], %[[C64]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C5:[-.$0-9A-Z_a-z]+]] = arith.constant 5 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V90:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C5]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V91:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V90]], %[[C1]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V92:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V91]], %[[C8]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C6:[-.$0-9A-Z_a-z]+]] = arith.constant 6 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V93:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C6]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C256:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V94:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V93]], %[[C256]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V95:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V14]], %[[V89]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V96:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V95]], %[[V92]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V97:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V96]], %[[V94]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V98:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V97]], %[[C4]] : index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V99:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V87]], %[[V98]] : !musa.ptr<global>, index{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[V100:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 16, 512, 528, 1024, 1040, 1536, 1552, 32, 48, 544, 560, 1056, 1072, 1568, 1584, 2048, 2064, 2560, 2576, 3072, 3088, 3584, 3600, 2080, 2096, 2592, 2608, 3104, 3120, 3616, 3632]> : vector<32xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    simt.scatter %[[V86]], %[[V99]][%[[V100]]] : vector<32xf32>, !musa.ptr<global>, vector<32xindex>{{$}}
// WMMA-ALL-NEXT: {{^}}    simt.return{{$}}
// WMMA-ALL-NEXT: {{^}}  }{{$}}
// FMA-ALL-NEXT: {{^}}  simt.kernel @gemm(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x96xf16, 1>, %[[B:[-.$0-9A-Z_a-z]+]]: memref<96x60xf16, 1>, %[[C:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>) attributes {musa.max_threads = 128 : i64} {{[{]$}}
// FMA-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C96:[-.$0-9A-Z_a-z]+]] = arith.constant 96 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V0]] : f32 to vector<4x8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[A]] : memref<64x96xf16, 1> -> !musa.ptr<global>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C3]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C8]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C2]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V5]], %[[C96]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V4]], %[[V6]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V7]], %[[C2]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 3072, 3073, 3074, 3075, 3076, 3077, 3078, 3079]> : vector<16xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = simt.shared "left" offset 0 : memref<16x136xf16, 3>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C4]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C32]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V5]], %[[C3]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V12]], %[[V13]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V10]][%[[V11]], %[[V14]]] : memref<16x136xf16, 3> -> !musa.ptr<shared>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 4, 8, 12, 16, 20, 24, 28, 1088, 1092, 1096, 1100, 1104, 1108, 1112, 1116]> : vector<16xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C7:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C7]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V17]], %[[C8]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V18]] : index to vector<8xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V19]], %[[V20]] : vector<8xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C60:[-.$0-9A-Z_a-z]+]] = arith.constant 60 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V22:[-.$0-9A-Z_a-z]+]] = arith.constant dense<60> : vector<8xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V23:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[V21]], %[[V22]] : vector<8xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V24:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[B]] : memref<96x60xf16, 1> -> !musa.ptr<global>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V25:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C3]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V26:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V25]], %[[C60]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V27:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V18]], %[[V26]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V28:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V27]], %[[C2]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V29:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 960, 961, 962, 963, 964, 965, 966, 967]> : vector<16xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V30:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f16{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V31:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V23]] : vector<8xi1> to vector<1x8xi1>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V32:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V31]] : vector<1x8xi1> to vector<2x8xi1>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V33:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V32]] : vector<2x8xi1> to vector<16xi1>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V34:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V30]] : f16 to vector<16xf16>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V35:[-.$0-9A-Z_a-z]+]] = simt.shared "right" offset 4352 : memref<8x264xf16, 3>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V36:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V25]], %[[C8]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V37:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V35]][%[[V17]], %[[V36]]] : memref<8x264xf16, 3> -> !musa.ptr<shared>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V38:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 128, 129, 130, 131, 132, 133, 134, 135]> : vector<16xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V39:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V10]][%[[V25]], %[[C0]]] : memref<16x136xf16, 3> -> !musa.ptr<shared>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V40:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V35]][%[[V17]], %[[C0]]] : memref<8x264xf16, 3> -> !musa.ptr<shared>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C16:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V41:[-.$0-9A-Z_a-z]+]] = scf.for %[[K:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C96]] step %[[C32]] iter_args(%[[V42:[-.$0-9A-Z_a-z]+]] = %[[V1]]) -> (vector<4x8xf32>) {{[{]$}}
// FMA-ALL-NEXT: {{^}}      %[[V43:[-.$0-9A-Z_a-z]+]] = arith.muli %[[K]], %[[C2]] : index{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V44:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V2]], %[[V43]] : !musa.ptr<global>, index{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V45:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V44]], %[[V8]] : !musa.ptr<global>, index{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V46:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V45]][%[[V9]]] : !musa.ptr<global>, vector<16xindex> -> vector<16xf16>{{$}}
// FMA-ALL-NEXT: {{^}}      simt.barrier{{$}}
// FMA-ALL-NEXT: {{^}}      simt.scatter %[[V46]], %[[V15]][%[[V16]]] : vector<16xf16>, !musa.ptr<shared>, vector<16xindex>{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V47:[-.$0-9A-Z_a-z]+]] = arith.muli %[[K]], %[[C60]] : index{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V48:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V47]], %[[C2]] : index{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V49:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V24]], %[[V48]] : !musa.ptr<global>, index{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V50:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V49]], %[[V28]] : !musa.ptr<global>, index{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V51:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V50]][%[[V29]]] mask(%[[V33]] : vector<16xi1>) else %[[V34]] : !musa.ptr<global>, vector<16xindex> -> vector<16xf16>{{$}}
// FMA-ALL-NEXT: {{^}}      simt.scatter %[[V51]], %[[V37]][%[[V38]]] : vector<16xf16>, !musa.ptr<shared>, vector<16xindex>{{$}}
// FMA-ALL-NEXT: {{^}}      simt.barrier{{$}}
// FMA-ALL-NEXT: {{^}}      %[[V52:[-.$0-9A-Z_a-z]+]] = scf.for %[[V53:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C32]] step %[[C4]] iter_args(%[[V54:[-.$0-9A-Z_a-z]+]] = %[[V42]]) -> (vector<4x8xf32>) {{[{]$}}
// FMA-ALL-NEXT: {{^}}        %[[V55:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V53]], %[[C8]] : index{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V56:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V39]], %[[V55]] : !musa.ptr<shared>, index{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V57:[-.$0-9A-Z_a-z]+]] = simt.load %[[V56]] : !musa.ptr<shared> -> vector<16xf16>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V58:[-.$0-9A-Z_a-z]+]] = arith.extf %[[V57]] : vector<16xf16> to vector<16xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V59:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V58]] : vector<16xf32> to vector<4x4xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V60:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V53]], %[[C16]] : index{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V61:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V40]], %[[V60]] : !musa.ptr<shared>, index{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V62:[-.$0-9A-Z_a-z]+]] = simt.load %[[V61]] : !musa.ptr<shared> -> vector<32xf16>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V63:[-.$0-9A-Z_a-z]+]] = arith.extf %[[V62]] : vector<32xf16> to vector<32xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V64:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V63]] : vector<32xf32> to vector<4x8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V65:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V59]][0] : vector<4xf32> from vector<4x4xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V66:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V64]][0] : vector<8xf32> from vector<4x8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V67:[-.$0-9A-Z_a-z]+]] = vector.outerproduct %[[V65]], %[[V66]], %[[V54]] : vector<4xf32>, vector<8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V68:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V59]][1] : vector<4xf32> from vector<4x4xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V69:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V64]][1] : vector<8xf32> from vector<4x8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V70:[-.$0-9A-Z_a-z]+]] = vector.outerproduct %[[V68]], %[[V69]], %[[V67]] : vector<4xf32>, vector<8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V71:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V59]][2] : vector<4xf32> from vector<4x4xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V72:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V64]][2] : vector<8xf32> from vector<4x8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V73:[-.$0-9A-Z_a-z]+]] = vector.outerproduct %[[V71]], %[[V72]], %[[V70]] : vector<4xf32>, vector<8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V74:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V59]][3] : vector<4xf32> from vector<4x4xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V75:[-.$0-9A-Z_a-z]+]] = vector.extract %[[V64]][3] : vector<8xf32> from vector<4x8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        %[[V76:[-.$0-9A-Z_a-z]+]] = vector.outerproduct %[[V74]], %[[V75]], %[[V73]] : vector<4xf32>, vector<8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}        scf.yield %[[V76]] : vector<4x8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}      }{{$}}
// FMA-ALL-NEXT: {{^}}      scf.yield %[[V52]] : vector<4x8xf32>{{$}}
// FMA-ALL-NEXT: {{^}}    }{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V77:[-.$0-9A-Z_a-z]+]] = vector.shape_cast %[[V41]] : vector<4x8xf32> to vector<32xf32>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V78:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[C]] : memref<64x64xf32, 1> -> !musa.ptr<global>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[C256:[-.$0-9A-Z_a-z]+]] = arith.constant 256 : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V79:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V25]], %[[C256]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V80:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V18]], %[[V79]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V81:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V80]], %[[C4]] : index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V82:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V78]], %[[V81]] : !musa.ptr<global>, index{{$}}
// FMA-ALL-NEXT: {{^}}    %[[V83:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 64, 65, 66, 67, 68, 69, 70, 71, 128, 129, 130, 131, 132, 133, 134, 135, 192, 193, 194, 195, 196, 197, 198, 199]> : vector<32xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    simt.scatter %[[V77]], %[[V82]][%[[V83]]] : vector<32xf32>, !musa.ptr<global>, vector<32xindex>{{$}}
// FMA-ALL-NEXT: {{^}}    simt.return{{$}}
// FMA-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @gemm(%a: !a, %b: !b, %c: !c) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c96 = arith.constant 96 : index
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %sums = scf.for %k = %c0 to %c96 step %c32 iter_args(%so_far = %zeros) -> tensor<64x64xf32> {
    %left = tile.load %a[0, %k] : !a -> tensor<64x32xf16>
    %right = tile.load %b[%k, 0] : !b -> tensor<32x64xf16>
    %next = tile.dot %left, %right, %so_far
        : tensor<64x32xf16>, tensor<32x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tile.store %sums, %c[0, 0] : tensor<64x64xf32>, !c
  tile.return
}

// SQMMA-ALL-NEXT: {{^}}  func.func @main() {{[{]$}}
// SQMMA-ALL-NEXT: {{^}}    %[[DA:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64x96xf16, 1>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[DB:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<96x60xf16, 1>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[DC:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64x64xf32, 1>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.encode_tensor f16, %[[DA]] dims [96, 64] strides [192] : memref<64x96xf16, 1>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<96x64xf16, 1>{{$}}
// SQMMA-ALL-NEXT: {{^}}    musa.launch @pad_rows grid [1, 3, 1] block [256] args(%[[DB]], %[[V1]] : memref<96x60xf16, 1>, memref<96x64xf16, 1>){{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.encode_tensor f16, %[[V1]] dims [60, 96] strides [128] : memref<96x64xf16, 1>{{$}}
// SQMMA-ALL-NEXT: {{^}}    musa.launch @gemm grid [1] block [128] args(%[[DA]], %[[DB]], %[[DC]], %[[V0]], %[[V2]] : memref<64x96xf16, 1>, memref<96x60xf16, 1>, memref<64x64xf32, 1>, !musa.tensor_desc, !musa.tensor_desc){{$}}
// SQMMA-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<96x64xf16, 1>{{$}}
// SQMMA-ALL-NEXT: {{^}}    func.return{{$}}
// SQMMA-ALL-NEXT: {{^}}  }{{$}}
// SQMMA-ALL-NEXT: {{^}}  simt.kernel @pad_rows(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<96x60xf16, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<96x64xf16, 1>) attributes {musa.max_threads = 256 : i64} {{[{]$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = simt.block_id x : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = simt.block_id y : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C32]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V2]], %[[C64]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[THREAD:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C7:[-.$0-9A-Z_a-z]+]] = arith.constant 7 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.andi %[[THREAD]], %[[C7]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V6]], %[[C8]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V5]], %[[V7]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xindex>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V8]] : index to vector<8xindex>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V9]], %[[V10]] : vector<8xindex>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C60:[-.$0-9A-Z_a-z]+]] = arith.constant 60 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = arith.constant dense<60> : vector<8xindex>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[V11]], %[[V12]] : vector<8xindex>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V14:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V4]], %[[C60]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V15:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V14]], %[[V5]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V16:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V0]] : memref<96x60xf16, 1> -> !musa.ptr<global>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V15]], %[[C2]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V18:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V16]], %[[V17]] : !musa.ptr<global>, index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V19:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[THREAD]], %[[C3]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V20:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V19]], %[[C60]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V21:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V7]], %[[V20]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V22:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V21]], %[[C2]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V23:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V18]], %[[V22]] : !musa.ptr<global>, index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V24:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f16{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V25:[-.$0-9A-Z_a-z]+]] = vector.broadcast %[[V24]] : f16 to vector<8xf16>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V26:[-.$0-9A-Z_a-z]+]] = simt.gather %[[V23]][%[[V9]]] mask(%[[V13]] : vector<8xi1>) else %[[V25]] : !musa.ptr<global>, vector<8xindex> -> vector<8xf16>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V27:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V4]], %[[C64]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V28:[-.$0-9A-Z_a-z]+]] = arith.addi %[[V27]], %[[V5]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V29:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V1]] : memref<96x64xf16, 1> -> !musa.ptr<global>{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V30:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V28]], %[[C2]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V31:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V29]], %[[V30]] : !musa.ptr<global>, index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V32:[-.$0-9A-Z_a-z]+]] = arith.muli %[[THREAD]], %[[C8]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V33:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V32]], %[[C2]] : index{{$}}
// SQMMA-ALL-NEXT: {{^}}    %[[V34:[-.$0-9A-Z_a-z]+]] = musa.ptr_add %[[V31]], %[[V33]] : !musa.ptr<global>, index{{$}}
// SQMMA-ALL-NEXT: {{^}}    simt.store %[[V26]], %[[V34]] : vector<8xf16>, !musa.ptr<global>{{$}}
// SQMMA-ALL-NEXT: {{^}}    simt.return{{$}}
// SQMMA-ALL-NEXT: {{^}}  }{{$}}
// SQMMA-ALL-NEXT: {{^}}}{{$}}
// SQMMA-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// SQMMA-ALL-SAME: {{^}}[[NO_MORE]]
// WMMA-ALL-NEXT: {{^}}  func.func @main() {{[{]$}}
// WMMA-ALL-NEXT: {{^}}    %[[DA:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64x96xf16, 1>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[DB:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<96x60xf16, 1>{{$}}
// WMMA-ALL-NEXT: {{^}}    %[[DC:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64x64xf32, 1>{{$}}
// WMMA-ALL-NEXT: {{^}}    musa.launch @gemm grid [1] block [128] args(%[[DA]], %[[DB]], %[[DC]] : memref<64x96xf16, 1>, memref<96x60xf16, 1>, memref<64x64xf32, 1>){{$}}
// WMMA-ALL-NEXT: {{^}}    func.return{{$}}
// WMMA-ALL-NEXT: {{^}}  }{{$}}
// WMMA-ALL-NEXT: {{^}}}{{$}}
// WMMA-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// WMMA-ALL-SAME: {{^}}[[NO_MORE]]
// FMA-ALL-NEXT: {{^}}  func.func @main() {{[{]$}}
// FMA-ALL-NEXT: {{^}}    %[[DA:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64x96xf16, 1>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[DB:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<96x60xf16, 1>{{$}}
// FMA-ALL-NEXT: {{^}}    %[[DC:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64x64xf32, 1>{{$}}
// FMA-ALL-NEXT: {{^}}    musa.launch @gemm grid [1] block [128] args(%[[DA]], %[[DB]], %[[DC]] : memref<64x96xf16, 1>, memref<96x60xf16, 1>, memref<64x64xf32, 1>){{$}}
// FMA-ALL-NEXT: {{^}}    func.return{{$}}
// FMA-ALL-NEXT: {{^}}  }{{$}}
// FMA-ALL-NEXT: {{^}}}{{$}}
// FMA-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// FMA-ALL-SAME: {{^}}[[NO_MORE]]
func.func @main() {
  %da = musa.malloc() : !a
  %db = musa.malloc() : !b
  %dc = musa.malloc() : !c
  musa.launch @gemm grid [1] args(%da, %db, %dc : !a, !b, !c)
  return
}

// SQMMA:      musa.target = "mp_31"
// SQMMA:      simt.kernel @gemm({{.*}}, %desc: !musa.tensor_desc, %desc_1: !musa.tensor_desc)
// SQMMA-NEXT:   tme.barrier_record 1
// SQMMA:        %[[ACC:.+]] = tce.accumulator : !tce.acc<sqmma, 64x64x32, f32>
// SQMMA-NEXT:   tce.fill %[[ACC]]
// SQMMA:        %[[FIRST:.+]] = arith.cmpi ult, %thread, %c32
// SQMMA-NEXT:   scf.if %[[FIRST]] {
// SQMMA:          tme.barrier_init %c1_i32{{.*}} warps %c4_i32
// SQMMA:        scf.for %k = %c0 to %c96 step %c32 {
// SQMMA-NEXT:     %[[A:.+]] = simt.shared "left" align 4096 offset 0 : memref<64x32xf16
// SQMMA-NEXT:     %[[PA:.+]] = musa.pointer_of %[[A]]
// SQMMA-NEXT:     %[[K:.+]] = arith.index_cast %k
// SQMMA-NEXT:     %[[B:.+]] = simt.shared "right" align 2048 offset 4096 : memref<32x64xf16
// SQMMA-NEXT:     %[[PB:.+]] = musa.pointer_of %[[B]]
// SQMMA-NEXT:     simt.barrier
// SQMMA-NEXT:     scf.if %[[FIRST]] {
// SQMMA-NEXT:       tme.load %[[PA]], %desc box [32, 64] at [%[[K]], 0] barrier %[[FULL:[^ ]+]] bytes %c4096_i32 swizzle [16, 256, 256]
// SQMMA-NEXT:       tme.load %[[PB]], %desc_1 box [64, 32] at [0, %[[K]]] barrier %[[FULL]] bytes %c4096_i32 swizzle [32, 256, 256]
// SQMMA-NEXT:     }
// SQMMA-NEXT:     %[[PHASE:.+]] = tme.barrier_arrive %[[FULL]]
// SQMMA-NEXT:     tme.barrier_wait %[[FULL]] phase %[[PHASE]]
// SQMMA-NEXT:     %[[DA:.+]] = tce.sqmma.desc %[[PA]] stride %c64_i32 granularity %c16_i32
// SQMMA-NEXT:     %[[DB:.+]] = tce.sqmma.desc %[[PB]] stride %c128_i32 granularity %c32_i32
// SQMMA-NEXT:     tce.sqmma.mma %[[ACC]], %[[DA]], %[[DB]] order row, row
// SQMMA-NEXT:     tce.wait
// SQMMA-NEXT:   }
// SQMMA-NEXT:   %[[SUMS:.+]] = tce.read %[[ACC]]
// SQMMA:        simt.scatter %[[SUMS]], %{{[0-9]+}}[%{{[0-9]+}}] : vector<32xf32>
// SQMMA:      func.func @main
// SQMMA:        %[[TA:.+]] = musa.encode_tensor f16, %da dims [96, 64] strides [192]
// SQMMA-NEXT:   %[[PADDED:.+]] = musa.malloc() : memref<96x64xf16
// SQMMA-NEXT:   musa.launch @pad_rows grid [1, 3, 1] block [256] args(%db, %[[PADDED]] :
// SQMMA-NEXT:   %[[TB:.+]] = musa.encode_tensor f16, %[[PADDED]] dims [60, 96] strides [128]
// SQMMA-NEXT:   musa.launch @gemm grid [1] block [128] args(%da, %db, %dc, %[[TA]], %[[TB]] :
// SQMMA-NEXT:   musa.free %[[PADDED]]
// SQMMA:      simt.kernel @pad_rows

// Only B reaches beyond its memref, so only its load has a mask.
// WMMA:      simt.shared "left" offset 0 : memref<64x40xf16
// WMMA:      scf.for %k = {{.*}} -> (!tce.fragment<acc, 32x32x16, f32>,
// WMMA:        %[[LEFT:.+]] = simt.gather %{{[0-9]+}}[%{{[0-9]+}}] : !musa.ptr<global>
// WMMA-NEXT:   simt.barrier
// WMMA-NEXT:   simt.scatter %[[LEFT]]
// WMMA:        %[[RIGHT:.+]] = simt.gather {{.*}} mask(
// WMMA:        simt.scatter %[[RIGHT]]
// WMMA:        simt.barrier
// WMMA-NEXT:   scf.for %{{.*}} = %c0 to %c32 step %c16 iter_args(%[[OLD:[0-9]+]] =
// WMMA:          %[[A:.+]] = tce.wmma.load %{{.*}} ldm %c40_i32 {{.*}}<a, 32x32x16, f16, row>
// WMMA:          %[[B:.+]] = tce.wmma.load %{{.*}} ldm %c72_i32 {{.*}}<b, 32x32x16, f16, row>
// WMMA-NEXT:     tce.wmma.mma %[[A]], %[[B]], %[[OLD]]
// WMMA:      musa.launch @gemm grid [1] block [128] args(%da, %db, %dc :

// FMA:      scf.for %{{.*}} = %c0 to %c32 step %c4 iter_args(%[[OLD:[0-9]+]] = %{{.*}}) -> (vector<4x8xf32>)
// FMA:        %[[A:.+]] = simt.load %{{.*}} : !musa.ptr<shared> -> vector<16xf16>
// FMA-NEXT:   %[[WIDE:.+]] = arith.extf %[[A]]
// FMA-NEXT:   %[[ROWS:.+]] = vector.shape_cast %[[WIDE]] : vector<16xf32> to vector<4x4xf32>
// FMA:        %[[COLUMNS:.+]] = vector.shape_cast %{{.*}} : vector<32xf32> to vector<4x8xf32>
// FMA-NEXT:   %[[ROW:.+]] = vector.extract %[[ROWS]][0]
// FMA-NEXT:   %[[COLUMN:.+]] = vector.extract %[[COLUMNS]][0]
// FMA-NEXT:   vector.outerproduct %[[ROW]], %[[COLUMN]], %[[OLD]]
// FMA:      musa.launch @gemm grid [1] block [128] args(%da, %db, %dc :
