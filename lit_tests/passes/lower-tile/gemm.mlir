// RUN: musa-opt %s --lower-tile=stages=1 | FileCheck %s --check-prefix=SQMMA
// RUN: musa-opt %s --lower-tile --target mp_22 | FileCheck %s --check-prefix=WMMA
// RUN: musa-opt %s --lower-tile --target mp_21 | FileCheck %s --check-prefix=FMA

!a = memref<64x96xf16, 1>
// Its rows are 120 bytes apart, which TME cannot take.
!b = memref<96x60xf16, 1>
!c = memref<64x64xf32, 1>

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
// SQMMA-NEXT:     %[[A:.+]] = simt.shared "left" align 4096 offset 0 : memref<2048xf16
// SQMMA-NEXT:     %[[PA:.+]] = musa.pointer_of %[[A]]
// SQMMA-NEXT:     %[[K:.+]] = arith.index_cast %k
// SQMMA-NEXT:     %[[B:.+]] = simt.shared "right" align 2048 offset 4096 : memref<2048xf16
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
// WMMA:      scf.for %k = {{.*}} -> (!tce.fragment<acc, 32x32x16, f32>,
// WMMA:        %[[LEFT:.+]] = simt.gather %{{[0-9]+}}[%{{[0-9]+}}] : !musa.ptr<global>
// WMMA-NEXT:   simt.shared "left" offset 0
// WMMA:        simt.barrier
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
