// RUN: musa-opt %s --convert-linalg-to-tile | FileCheck %s
// RUN: musa-opt %s --convert-linalg-to-tile='tile-m=32 tile-n=16 tile-k=8 allow-tf32 direct-conv' | FileCheck %s --check-prefix=CHOSEN
// RUN: musa-opt %s --convert-linalg-to-tile --remarks 2>&1 >/dev/null | FileCheck %s --check-prefix=REMARK

// An einsum is known by its maps. A is transposed, and both factors are widened.
// CHECK-LABEL: tile.kernel @einsum_generic_0(
// CHECK-SAME:    %[[A:[^:]+]]: memref<3x200x100xf16, {{[^%]*}}%[[B:[^:]+]]: memref<3x200x60xf16, {{[^%]*}}%[[C:[^:]+]]: memref<3x100x60xf32
// CHECK:         %[[SUM:.+]] = scf.for {{.*}} iter_args(%[[ACC:[^ ]+]] = {{.*}} -> (tensor<128x64xf32>)
// CHECK:           %[[LEFT:.+]] = tile.load %[[A]][%[[BATCH:[^,]+]], %[[K:[^,]+]], %[[M:[^,]+]]] dims [2, 1] : {{.*}} -> tensor<128x64xf16>
// CHECK-NEXT:      %[[RIGHT:.+]] = tile.load %[[B]][%[[BATCH]], %[[K]], %[[N:[^,]+]]] : {{.*}} -> tensor<64x64xf16>
// CHECK-NEXT:      tile.dot %[[LEFT]], %[[RIGHT]], %[[ACC]] :
// CHECK:         tile.store %[[SUM]], %[[C]][%[[BATCH]], %[[M]], %[[N]]] :
// CHECK:       musa.launch @einsum_generic_0 grid [3]
// CHOSEN-LABEL: tile.kernel @einsum_generic_0(
// CHOSEN:         tile.dot {{[^ ]+}}, {{[^ ]+}}, {{[^ ]+}} : tensor<32x8xf16>, tensor<8x16xf16> -> tensor<32x16xf32>
// CHOSEN:       musa.launch @einsum_generic_0 grid [48]
// REMARK: remark: 'linalg.generic' becomes tile.dot, on tiles of 128x64x64 (M, N, K)
func.func @einsum(%a: tensor<3x200x100xf16>, %b: tensor<3x200x60xf16>) -> tensor<3x100x60xf32> {
  %zero = arith.constant dense<0.0> : tensor<3x100x60xf32>
  %c = linalg.generic {
      indexing_maps = [affine_map<(k, n, m, b) -> (b, k, n)>, affine_map<(k, n, m, b) -> (b, k, m)>,
                       affine_map<(k, n, m, b) -> (b, m, n)>],
      iterator_types = ["reduction", "parallel", "parallel", "parallel"]}
      ins(%b, %a : tensor<3x200x60xf16>, tensor<3x200x100xf16>) outs(%zero : tensor<3x100x60xf32>) {
  ^bb0(%x: f16, %y: f16, %sum: f32):
    %wx = arith.extf %x : f16 to f32
    %wy = arith.extf %y : f16 to f32
    %p = arith.mulf %wx, %wy : f32
    %s = arith.addf %p, %sum : f32
    linalg.yield %s : f32
  } -> tensor<3x100x60xf32>
  return %c : tensor<3x100x60xf32>
}

// The pad disappears into the window, and the image is read as it lies: channels first.
// CHECK-LABEL: tile.kernel @conv_conv_2d_nchw_fchw_0(
// CHECK-SAME:    %[[X:[^:]+]]: memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>
// CHECK:         tile.im2col %[[X]][{{.*}}] tap [{{.*}}] output [5, 5] strides [2, 2] dilations [1, 1] padding [1, 1]
// CHECK-NOT:     tf32
// CHOSEN-LABEL: tile.kernel @conv_conv_2d_nchw_fchw_0(
// CHOSEN:         tile.conv {{.*}} strides [2, 2] padding [1, 1] tf32 : {{.*}}, memref<32x3x3x16xf32, strided<[144, 3, 1, 9]>, {{.*}} -> tensor<8x8x16xf32>
// REMARK: remark: 'linalg.conv_2d_nchw_fchw' becomes im2col and tile.dot
func.func @conv(%x: tensor<1x16x9x9xf32>, %w: tensor<32x16x3x3xf32>) -> tensor<1x32x5x5xf32> {
  %nothing = arith.constant 0.0 : f32
  %zero = arith.constant dense<0.0> : tensor<1x32x5x5xf32>
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %h: index, %v: index):
    tensor.yield %nothing : f32
  } : tensor<1x16x9x9xf32> to tensor<1x16x11x11xf32>
  %y = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>}
      ins(%padded, %w : tensor<1x16x11x11xf32>, tensor<32x16x3x3xf32>)
      outs(%zero : tensor<1x32x5x5xf32>) -> tensor<1x32x5x5xf32>
  return %y : tensor<1x32x5x5xf32>
}

// CHECK-LABEL: tile.kernel @matvec_matvec_0(
// CHECK-NOT:     tile.dot
// CHECK:         tile.reduce {{.*}} axis 1 : tensor<16x64xf32> -> tensor<16xf32>
// REMARK: remark: 'linalg.matvec' is not a matrix product, since one factor has no dimension of its own
func.func @matvec(%a: tensor<64x64xf32>, %x: tensor<64xf32>) -> tensor<64xf32> {
  %y = linalg.matvec ins(%a, %x : tensor<64x64xf32>, tensor<64xf32>) outs(%x : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// REMARK: remark: 'linalg.matmul' is not a matrix product, since its body is not a sum of products
func.func @booleans(%a: tensor<16x16xi1>) -> tensor<16x16xi1> {
  %y = linalg.matmul ins(%a, %a : tensor<16x16xi1>, tensor<16x16xi1>) outs(%a : tensor<16x16xi1>) -> tensor<16x16xi1>
  return %y : tensor<16x16xi1>
}
