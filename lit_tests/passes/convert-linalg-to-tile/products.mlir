// RUN: musa-opt %s --convert-linalg-to-tile | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --convert-linalg-to-tile | FileCheck %s --check-prefix=CHECK-ALL
// RUN: musa-opt %s --convert-linalg-to-tile='tile-m=32 tile-n=16 tile-k=8 allow-tf32 direct-conv' | FileCheck %s --check-prefix=CHOSEN
// CHOSEN-ALL RUN: musa-opt %s --convert-linalg-to-tile='tile-m=32 tile-n=16 tile-k=8 allow-tf32 direct-conv' | FileCheck %s --check-prefix=CHOSEN-ALL
// RUN: musa-opt %s --convert-linalg-to-tile --remarks 2>&1 >/dev/null | FileCheck %s --check-prefix=REMARK
// REMARK-ALL RUN: musa-opt %s --convert-linalg-to-tile --remarks 2>&1 >/dev/null | FileCheck %s --check-prefix=REMARK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @einsum_generic_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<3x200x100xf16, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<3x200x60xf16, 1>, %[[V2:[-.$0-9A-Z_a-z]+]]: memref<3x100x60xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V4]] : f32 -> tensor<128x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = scf.for %[[V7:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C4]] step %[[C1]] iter_args(%[[V8:[-.$0-9A-Z_a-z]+]] = %[[V5]]) -> (tensor<128x64xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V9:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V7]], %[[C64]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V10:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V3]], %[[V9]], %[[C0]]] dims [2, 1] : memref<3x200x100xf16, 1> -> tensor<128x64xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V11:[-.$0-9A-Z_a-z]+]] = tile.load %[[V1]][%[[V3]], %[[V9]], %[[C0]]] : memref<3x200x60xf16, 1> -> tensor<64x64xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V12:[-.$0-9A-Z_a-z]+]] = tile.dot %[[V10]], %[[V11]], %[[V8]] : tensor<128x64xf16>, tensor<64x64xf16> -> tensor<128x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[V12]] : tensor<128x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V6]], %[[V2]][%[[V3]], %[[C0]], %[[C0]]] : tensor<128x64xf32>, memref<3x100x60xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHOSEN-ALL:      {{^}}
// CHOSEN-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}  tile.kernel @einsum_generic_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<3x200x100xf16, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<3x200x60xf16, 1>, %[[V2:[-.$0-9A-Z_a-z]+]]: memref<3x100x60xf32, 1>) {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V3]], %[[C4]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V3]], %[[C4]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V4]], %[[C4]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V4]], %[[C4]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V7]], %[[C32]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C16:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V5]], %[[C16]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V10:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V11:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V10]] : f32 -> tensor<32x16xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C8:[-.$0-9A-Z_a-z]+]] = arith.constant 8 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C25:[-.$0-9A-Z_a-z]+]] = arith.constant 25 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V12:[-.$0-9A-Z_a-z]+]] = scf.for %[[V13:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C25]] step %[[C1]] iter_args(%[[V14:[-.$0-9A-Z_a-z]+]] = %[[V11]]) -> (tensor<32x16xf32>) {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V15:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V13]], %[[C8]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V16:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V6]], %[[V15]], %[[V8]]] dims [2, 1] : memref<3x200x100xf16, 1> -> tensor<32x8xf16>{{$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V17:[-.$0-9A-Z_a-z]+]] = tile.load %[[V1]][%[[V6]], %[[V15]], %[[V9]]] : memref<3x200x60xf16, 1> -> tensor<8x16xf16>{{$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V18:[-.$0-9A-Z_a-z]+]] = tile.dot %[[V16]], %[[V17]], %[[V14]] : tensor<32x8xf16>, tensor<8x16xf16> -> tensor<32x16xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}      scf.yield %[[V18]] : tensor<32x16xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    }{{$}}
// CHOSEN-ALL-NEXT: {{^}}    tile.store %[[V12]], %[[V2]][%[[V6]], %[[V8]], %[[V9]]] : tensor<32x16xf32>, memref<3x100x60xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    tile.return{{$}}
// CHOSEN-ALL-NEXT: {{^}}  }{{$}}
// REMARK-ALL:      {{^}}
// REMARK-ALL-SAME: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 'linalg.generic' becomes tile.dot, on tiles of 128x64x64 (M, N, K){{$}}
// REMARK-ALL-NEXT: {{^}}  %[[C:[-.$0-9A-Z_a-z]+]] = linalg.generic {{[{]$}}
// REMARK-ALL-NEXT: {{^}}  ^{{$}}
// REMARK-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 'linalg.conv_2d_nchw_fchw' becomes im2col and tile.dot, on tiles of 32x32x16 (M, N, K){{$}}
// REMARK-ALL-NEXT: {{^}}  %[[Y:[-.$0-9A-Z_a-z]+]] = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>}{{$}}
// REMARK-ALL-NEXT: {{^}}  ^{{$}}
// REMARK-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 'linalg.matvec' is not a matrix product, since one factor has no dimension of its own, so no element of the other is reused{{$}}
// REMARK-ALL-NEXT: {{^}}  %[[Y]] = linalg.matvec ins(%[[A:[-.$0-9A-Z_a-z]+]], %[[X:[-.$0-9A-Z_a-z]+]] : tensor<64x64xf32>, tensor<64xf32>) outs(%
// REMARK-ALL-SAME: {{^}}[[X]] : tensor<64xf32>) -> tensor<64xf32>{{$}}
// REMARK-ALL-NEXT: {{^}}  ^{{$}}
// REMARK-ALL-NEXT: {{^}}{{/.*:[0-9]+:[0-9]+}}: remark: 'linalg.matmul' is not a matrix product, since its body is not a sum of products of integers or floats{{$}}
// REMARK-ALL-NEXT: {{^}}  %[[Y]] = linalg.matmul ins(%[[A]], %[[A]] : tensor<16x16xi1>, tensor<16x16xi1>) outs(%[[A]] : tensor<16x16xi1>) -> tensor<16x16xi1>{{$}}
// REMARK-ALL-NEXT: {{^}}  ^{{$}}
// REMARK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// REMARK-ALL-SAME: {{^}}[[NO_MORE]]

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
// CHECK-ALL-NEXT: {{^}}  func.func @einsum(%[[A:[-.$0-9A-Z_a-z]+]]: memref<3x200x100xf16>, %[[B:[-.$0-9A-Z_a-z]+]]: memref<3x200x60xf16>) -> memref<3x100x60xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<3x200x60xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[B]] : memref<3x200x60xf16, 1>, memref<3x200x60xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<3x200x100xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V1]], %[[A]] : memref<3x200x100xf16, 1>, memref<3x200x100xf16>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<3x100x60xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @einsum_generic_0 grid [3] args(%[[V1]], %[[V0]], %[[V2]] : memref<3x200x100xf16, 1>, memref<3x200x60xf16, 1>, memref<3x100x60xf32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<3x200x100xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<3x200x60xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<3x100x60xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V3]], %[[V2]] : memref<3x100x60xf32>, memref<3x100x60xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V2]] : memref<3x100x60xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V3]] : memref<3x100x60xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @conv_conv_2d_nchw_fchw_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<32x16x3x3xf32, 1>, %[[V2:[-.$0-9A-Z_a-z]+]]: memref<32x25xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V3]] : f32 -> tensor<32x32xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C3:[-.$0-9A-Z_a-z]+]] = arith.constant 3 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C9:[-.$0-9A-Z_a-z]+]] = arith.constant 9 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = scf.for %[[V6:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C9]] step %[[C1]] iter_args(%[[V7:[-.$0-9A-Z_a-z]+]] = %[[V4]]) -> (tensor<32x32xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V8:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V6]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V9:[-.$0-9A-Z_a-z]+]] = arith.remui %[[V6]], %[[C3]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V10:[-.$0-9A-Z_a-z]+]] = tile.im2col %[[V0]][%[[C0]], %[[C0]]] tap [%[[V8]], %[[V9]]] output [5, 5] strides [2, 2] dilations [1, 1] padding [1, 1] : memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>, 1> -> tensor<32x16xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V11:[-.$0-9A-Z_a-z]+]] = tile.load %[[V1]][%[[C0]], %[[C0]], %[[V8]], %[[V9]]] dims [1, 0] : memref<32x16x3x3xf32, 1> -> tensor<16x32xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V12:[-.$0-9A-Z_a-z]+]] = tile.dot %[[V10]], %[[V11]], %[[V7]] : tensor<32x16xf32>, tensor<16x32xf32> -> tensor<32x32xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[V12]] : tensor<32x32xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V5]], %[[V2]][%[[C0]], %[[C0]]] dims [1, 0] : tensor<32x32xf32>, memref<32x25xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHOSEN-ALL-NEXT: {{^}}  func.func @einsum(%[[A:[-.$0-9A-Z_a-z]+]]: memref<3x200x100xf16>, %[[B:[-.$0-9A-Z_a-z]+]]: memref<3x200x60xf16>) -> memref<3x100x60xf32> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<3x200x60xf16, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[B]] : memref<3x200x60xf16, 1>, memref<3x200x60xf16>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<3x200x100xf16, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V1]], %[[A]] : memref<3x200x100xf16, 1>, memref<3x200x100xf16>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<3x100x60xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.launch @einsum_generic_0 grid [48] args(%[[V1]], %[[V0]], %[[V2]] : memref<3x200x100xf16, 1>, memref<3x200x60xf16, 1>, memref<3x100x60xf32, 1>){{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<3x200x100xf16, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<3x200x60xf16, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<3x100x60xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V3]], %[[V2]] : memref<3x100x60xf32>, memref<3x100x60xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V2]] : memref<3x100x60xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    func.return %[[V3]] : memref<3x100x60xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}  }{{$}}
// CHOSEN-ALL-NEXT: {{^}}  tile.kernel @conv_conv_2d_nchw_fchw_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<32x3x3x16xf32, strided<[144, 3, 1, 9]>, 1>, %[[V2:[-.$0-9A-Z_a-z]+]]: memref<32x5x5xf32, 1>) {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C16:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C16]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V5]] : f32 -> tensor<8x8x16xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = tile.conv %[[V0]], %[[V1]], %[[V6]] at [%[[C0]], %[[C0]], %[[C0]], %[[V4]]] strides [2, 2] padding [1, 1] tf32 : memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>, 1>, memref<32x3x3x16xf32, strided<[144, 3, 1, 9]>, 1> -> tensor<8x8x16xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    tile.store %[[V7]], %[[V2]][%[[V4]], %[[C0]], %[[C0]]] dims [1, 2, 0] : tensor<8x8x16xf32>, memref<32x5x5xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    tile.return{{$}}
// CHOSEN-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @conv(%[[X:[-.$0-9A-Z_a-z]+]]: memref<1x16x9x9xf32>, %[[W:[-.$0-9A-Z_a-z]+]]: memref<32x16x3x3xf32>) -> memref<1x32x5x5xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<1x16x9x9xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[X]] : memref<1x16x9x9xf32, 1>, memref<1x16x9x9xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<32x16x3x3xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V1]], %[[W]] : memref<32x16x3x3xf32, 1>, memref<32x16x3x3xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<1x32x5x5xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = memref.reinterpret_cast %[[V0]] to offset: [0], sizes: [1, 9, 9, 16], strides: [1296, 9, 1, 81] : memref<1x16x9x9xf32, 1> to memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = memref.reinterpret_cast %[[V2]] to offset: [0], sizes: [32, 25], strides: [25, 1] : memref<1x32x5x5xf32, 1> to memref<32x25xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @conv_conv_2d_nchw_fchw_0 grid [1] args(%[[V3]], %[[V1]], %[[V4]] : memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>, 1>, memref<32x16x3x3xf32, 1>, memref<32x25xf32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<1x16x9x9xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<32x16x3x3xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<1x32x5x5xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V5]], %[[V2]] : memref<1x32x5x5xf32>, memref<1x32x5x5xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V2]] : memref<1x32x5x5xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V5]] : memref<1x32x5x5xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @matvec_matvec_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>, %[[V2:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C16:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C16]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V4]]] : memref<64xf32, 1> -> tensor<16xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = tile.load %[[V1]][%[[V4]], %[[C0]]] : memref<64x64xf32, 1> -> tensor<16x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[C0]]] : memref<64xf32, 1> -> tensor<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V7]] dims [1] : tensor<64xf32> -> tensor<16x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V10:[-.$0-9A-Z_a-z]+]] = %[[V6]], %[[V11:[-.$0-9A-Z_a-z]+]] = %[[V8]]) : tensor<16x64xf32>, tensor<16x64xf32> -> tensor<16x64xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V12:[-.$0-9A-Z_a-z]+]] = arith.mulf %[[V10]], %[[V11]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V12]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = tile.reduce (%[[V14:[-.$0-9A-Z_a-z]+]], %[[V15:[-.$0-9A-Z_a-z]+]] = %[[V9]]) axis 1 : tensor<16x64xf32> -> tensor<16xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V16:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V14]], %[[V15]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V16]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V18:[-.$0-9A-Z_a-z]+]] = %[[V5]], %[[V19:[-.$0-9A-Z_a-z]+]] = %[[V13]]) : tensor<16xf32>, tensor<16xf32> -> tensor<16xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V20:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V18]], %[[V19]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V20]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V17]], %[[V2]][%[[V4]]] : tensor<16xf32>, memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHOSEN-ALL-NEXT: {{^}}  func.func @conv(%[[X:[-.$0-9A-Z_a-z]+]]: memref<1x16x9x9xf32>, %[[W:[-.$0-9A-Z_a-z]+]]: memref<32x16x3x3xf32>) -> memref<1x32x5x5xf32> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<1x16x9x9xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[X]] : memref<1x16x9x9xf32, 1>, memref<1x16x9x9xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<32x16x3x3xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V1]], %[[W]] : memref<32x16x3x3xf32, 1>, memref<32x16x3x3xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<1x32x5x5xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = memref.reinterpret_cast %[[V0]] to offset: [0], sizes: [1, 9, 9, 16], strides: [1296, 9, 1, 81] : memref<1x16x9x9xf32, 1> to memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = memref.reinterpret_cast %[[V1]] to offset: [0], sizes: [32, 3, 3, 16], strides: [144, 3, 1, 9] : memref<32x16x3x3xf32, 1> to memref<32x3x3x16xf32, strided<[144, 3, 1, 9]>, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = memref.reinterpret_cast %[[V2]] to offset: [0], sizes: [32, 5, 5], strides: [25, 5, 1] : memref<1x32x5x5xf32, 1> to memref<32x5x5xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.launch @conv_conv_2d_nchw_fchw_0 grid [2] args(%[[V3]], %[[V4]], %[[V5]] : memref<1x9x9x16xf32, strided<[1296, 9, 1, 81]>, 1>, memref<32x3x3x16xf32, strided<[144, 3, 1, 9]>, 1>, memref<32x5x5xf32, 1>){{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<1x16x9x9xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<32x16x3x3xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<1x32x5x5xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V6]], %[[V2]] : memref<1x32x5x5xf32>, memref<1x32x5x5xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V2]] : memref<1x32x5x5xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    func.return %[[V6]] : memref<1x32x5x5xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}  }{{$}}
// CHOSEN-ALL-NEXT: {{^}}  tile.kernel @matvec_matvec_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>, %[[V2:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>) {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C16:[-.$0-9A-Z_a-z]+]] = arith.constant 16 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C16]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V4]]] : memref<64xf32, 1> -> tensor<16xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = tile.load %[[V1]][%[[V4]], %[[C0]]] : memref<64x64xf32, 1> -> tensor<16x64xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[C0]]] : memref<64xf32, 1> -> tensor<64xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V7]] dims [1] : tensor<64xf32> -> tensor<16x64xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V10:[-.$0-9A-Z_a-z]+]] = %[[V6]], %[[V11:[-.$0-9A-Z_a-z]+]] = %[[V8]]) : tensor<16x64xf32>, tensor<16x64xf32> -> tensor<16x64xf32> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V12:[-.$0-9A-Z_a-z]+]] = arith.mulf %[[V10]], %[[V11]] : f32{{$}}
// CHOSEN-ALL-NEXT: {{^}}      tile.yield %[[V12]] : f32{{$}}
// CHOSEN-ALL-NEXT: {{^}}    }{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = tile.reduce (%[[V14:[-.$0-9A-Z_a-z]+]], %[[V15:[-.$0-9A-Z_a-z]+]] = %[[V9]]) axis 1 : tensor<16x64xf32> -> tensor<16xf32> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V16:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V14]], %[[V15]] : f32{{$}}
// CHOSEN-ALL-NEXT: {{^}}      tile.yield %[[V16]] : f32{{$}}
// CHOSEN-ALL-NEXT: {{^}}    }{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V18:[-.$0-9A-Z_a-z]+]] = %[[V5]], %[[V19:[-.$0-9A-Z_a-z]+]] = %[[V13]]) : tensor<16xf32>, tensor<16xf32> -> tensor<16xf32> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V20:[-.$0-9A-Z_a-z]+]] = arith.addf %[[V18]], %[[V19]] : f32{{$}}
// CHOSEN-ALL-NEXT: {{^}}      tile.yield %[[V20]] : f32{{$}}
// CHOSEN-ALL-NEXT: {{^}}    }{{$}}
// CHOSEN-ALL-NEXT: {{^}}    tile.store %[[V17]], %[[V2]][%[[V4]]] : tensor<16xf32>, memref<64xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    tile.return{{$}}
// CHOSEN-ALL-NEXT: {{^}}  }{{$}}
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
// CHECK-ALL-NEXT: {{^}}  func.func @matvec(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32>, %[[X:[-.$0-9A-Z_a-z]+]]: memref<64xf32>) -> memref<64xf32> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64x64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[A]] : memref<64x64xf32, 1>, memref<64x64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V1]], %[[X]] : memref<64xf32, 1>, memref<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @matvec_matvec_0 grid [4] args(%[[V1]], %[[V0]], %[[V2]] : memref<64xf32, 1>, memref<64x64xf32, 1>, memref<64xf32, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<64x64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V3]], %[[V2]] : memref<64xf32>, memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V2]] : memref<64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V3]] : memref<64xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @booleans_matmul_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<16x16xi1, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<16x16xi1, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V2]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V3]], %[[C0]]] : memref<16x16xi1, 1> -> tensor<4x16xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V3]], %[[C0]]] : memref<16x16xi1, 1> -> tensor<4x16xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V5]] dims [0, 1] : tensor<4x16xi1> -> tensor<4x16x16xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[C0]], %[[C0]]] : memref<16x16xi1, 1> -> tensor<16x16xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V7]] dims [1, 2] : tensor<16x16xi1> -> tensor<4x16x16xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V10:[-.$0-9A-Z_a-z]+]] = %[[V6]], %[[V11:[-.$0-9A-Z_a-z]+]] = %[[V8]]) : tensor<4x16x16xi1>, tensor<4x16x16xi1> -> tensor<4x16x16xi1> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V12:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V10]], %[[V11]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V12]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = tile.reduce (%[[V14:[-.$0-9A-Z_a-z]+]], %[[V15:[-.$0-9A-Z_a-z]+]] = %[[V9]]) axis 1 : tensor<4x16x16xi1> -> tensor<4x16xi1> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V16:[-.$0-9A-Z_a-z]+]] = arith.ori %[[V14]], %[[V15]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V16]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V18:[-.$0-9A-Z_a-z]+]] = %[[V4]], %[[V19:[-.$0-9A-Z_a-z]+]] = %[[V13]]) : tensor<4x16xi1>, tensor<4x16xi1> -> tensor<4x16xi1> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V20:[-.$0-9A-Z_a-z]+]] = arith.ori %[[V18]], %[[V19]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}      tile.yield %[[V20]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V17]], %[[V1]][%[[V3]], %[[C0]]] : tensor<4x16xi1>, memref<16x16xi1, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHOSEN-ALL-NEXT: {{^}}  func.func @matvec(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32>, %[[X:[-.$0-9A-Z_a-z]+]]: memref<64xf32>) -> memref<64xf32> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64x64xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[A]] : memref<64x64xf32, 1>, memref<64x64xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V1]], %[[X]] : memref<64xf32, 1>, memref<64xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.launch @matvec_matvec_0 grid [4] args(%[[V1]], %[[V0]], %[[V2]] : memref<64xf32, 1>, memref<64x64xf32, 1>, memref<64xf32, 1>){{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<64x64xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<64xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<64xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V3]], %[[V2]] : memref<64xf32>, memref<64xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V2]] : memref<64xf32, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    func.return %[[V3]] : memref<64xf32>{{$}}
// CHOSEN-ALL-NEXT: {{^}}  }{{$}}
// CHOSEN-ALL-NEXT: {{^}}  tile.kernel @booleans_matmul_0(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<16x16xi1, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<16x16xi1, 1>) {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V2]], %[[C4]] : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V3]], %[[C0]]] : memref<16x16xi1, 1> -> tensor<4x16xi1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V3]], %[[C0]]] : memref<16x16xi1, 1> -> tensor<4x16xi1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V5]] dims [0, 1] : tensor<4x16xi1> -> tensor<4x16x16xi1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V7:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[C0]], %[[C0]]] : memref<16x16xi1, 1> -> tensor<16x16xi1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V8:[-.$0-9A-Z_a-z]+]] = tile.broadcast %[[V7]] dims [1, 2] : tensor<16x16xi1> -> tensor<4x16x16xi1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V9:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V10:[-.$0-9A-Z_a-z]+]] = %[[V6]], %[[V11:[-.$0-9A-Z_a-z]+]] = %[[V8]]) : tensor<4x16x16xi1>, tensor<4x16x16xi1> -> tensor<4x16x16xi1> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V12:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V10]], %[[V11]] : i1{{$}}
// CHOSEN-ALL-NEXT: {{^}}      tile.yield %[[V12]] : i1{{$}}
// CHOSEN-ALL-NEXT: {{^}}    }{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V13:[-.$0-9A-Z_a-z]+]] = tile.reduce (%[[V14:[-.$0-9A-Z_a-z]+]], %[[V15:[-.$0-9A-Z_a-z]+]] = %[[V9]]) axis 1 : tensor<4x16x16xi1> -> tensor<4x16xi1> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V16:[-.$0-9A-Z_a-z]+]] = arith.ori %[[V14]], %[[V15]] : i1{{$}}
// CHOSEN-ALL-NEXT: {{^}}      tile.yield %[[V16]] : i1{{$}}
// CHOSEN-ALL-NEXT: {{^}}    }{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V17:[-.$0-9A-Z_a-z]+]] = tile.map (%[[V18:[-.$0-9A-Z_a-z]+]] = %[[V4]], %[[V19:[-.$0-9A-Z_a-z]+]] = %[[V13]]) : tensor<4x16xi1>, tensor<4x16xi1> -> tensor<4x16xi1> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}      %[[V20:[-.$0-9A-Z_a-z]+]] = arith.ori %[[V18]], %[[V19]] : i1{{$}}
// CHOSEN-ALL-NEXT: {{^}}      tile.yield %[[V20]] : i1{{$}}
// CHOSEN-ALL-NEXT: {{^}}    }{{$}}
// CHOSEN-ALL-NEXT: {{^}}    tile.store %[[V17]], %[[V1]][%[[V3]], %[[C0]]] : tensor<4x16xi1>, memref<16x16xi1, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    tile.return{{$}}
// CHOSEN-ALL-NEXT: {{^}}  }{{$}}
func.func @matvec(%a: tensor<64x64xf32>, %x: tensor<64xf32>) -> tensor<64xf32> {
  %y = linalg.matvec ins(%a, %x : tensor<64x64xf32>, tensor<64xf32>) outs(%x : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// REMARK: remark: 'linalg.matmul' is not a matrix product, since its body is not a sum of products
// CHECK-ALL-NEXT: {{^}}  func.func @booleans(%[[A:[-.$0-9A-Z_a-z]+]]: memref<16x16xi1>) -> memref<16x16xi1> {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<16x16xi1, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[A]] : memref<16x16xi1, 1>, memref<16x16xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<16x16xi1, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @booleans_matmul_0 grid [4] args(%[[V0]], %[[V1]] : memref<16x16xi1, 1>, memref<16x16xi1, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<16x16xi1, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<16x16xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V2]], %[[V1]] : memref<16x16xi1>, memref<16x16xi1, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<16x16xi1, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[V2]] : memref<16x16xi1>{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
// CHOSEN-ALL-NEXT: {{^}}  func.func @booleans(%[[A:[-.$0-9A-Z_a-z]+]]: memref<16x16xi1>) -> memref<16x16xi1> {{[{]$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<16x16xi1, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy host_to_device %[[V0]], %[[A]] : memref<16x16xi1, 1>, memref<16x16xi1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<16x16xi1, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.launch @booleans_matmul_0 grid [4] args(%[[V0]], %[[V1]] : memref<16x16xi1, 1>, memref<16x16xi1, 1>){{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<16x16xi1, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<16x16xi1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.memcpy device_to_host %[[V2]], %[[V1]] : memref<16x16xi1>, memref<16x16xi1, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    musa.free %[[V1]] : memref<16x16xi1, 1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}    func.return %[[V2]] : memref<16x16xi1>{{$}}
// CHOSEN-ALL-NEXT: {{^}}  }{{$}}
// CHOSEN-ALL-NEXT: {{^}}}{{$}}
// CHOSEN-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHOSEN-ALL-SAME: {{^}}[[NO_MORE]]
func.func @booleans(%a: tensor<16x16xi1>) -> tensor<16x16xi1> {
  %y = linalg.matmul ins(%a, %a : tensor<16x16xi1>, tensor<16x16xi1>) outs(%a : tensor<16x16xi1>) -> tensor<16x16xi1>
  return %y : tensor<16x16xi1>
}
