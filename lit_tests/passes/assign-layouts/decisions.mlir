// RUN: musa-opt %s --assign-layouts | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --assign-layouts | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module attributes {musa.target = "mp_31"} {{[{]$}}

// Each thread loads runs of eight along the rows of x, and stores along the rows of y.
// CHECK-LABEL: tile.kernel @transpose(
// CHECK-SAME:    attributes {musa.threads = 256 : i64}
// CHECK-NEXT:    %[[ROWS:.+]] = tile.load %x[0, 0] : {{.*}} -> tensor<64x128xf32, #tile.layout<16 x [0, 8], 16 x [1, 0]>>
// CHECK-NEXT:    %[[COLUMNS:.+]] = tile.convert_layout %[[ROWS]] : {{.*}} -> tensor<64x128xf32, #tile.layout<8 x [8, 0], 32 x [0, 1]>>
// CHECK-NEXT:    tile.store %[[COLUMNS]], %y[0, 0] dims [1, 0]
// CHECK-ALL-NEXT: {{^}}  tile.kernel @transpose(%[[X:[-.$0-9A-Z_a-z]+]]: memref<64x128xf32, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<128x64xf32, 1>) attributes {musa.threads = 256 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = tile.load %[[X]][0, 0] : memref<64x128xf32, 1> -> tensor<64x128xf32, #tile.layout<16 x [0, 8], 16 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T_1:[-.$0-9A-Z_a-z]+]] = tile.convert_layout %[[T]] : tensor<64x128xf32, #tile.layout<16 x [0, 8], 16 x [1, 0]>> -> tensor<64x128xf32, #tile.layout<8 x [8, 0], 32 x [0, 1]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[T_1]], %[[Y]][0, 0] dims [1, 0] : tensor<64x128xf32, #tile.layout<8 x [8, 0], 32 x [0, 1]>>, memref<128x64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @transpose(%x: memref<64x128xf32, 1>, %y: memref<128x64xf32, 1>) {
  %t = tile.load %x[0, 0] : memref<64x128xf32, 1> -> tensor<64x128xf32>
  tile.store %t, %y[0, 0] dims [1, 0] : tensor<64x128xf32>, memref<128x64xf32, 1>
  tile.return
}

// A tile that is wanted in two layouts is made twice, and not converted.
// CHECK-LABEL: tile.kernel @twice(
// CHECK-DAG:     tile.iota axis 0 : tensor<16x16xindex, #tile.layout<2 x [0, 8], 16 x [1, 0]>>
// CHECK-DAG:     tile.iota axis 0 : tensor<16x16xindex, #tile.layout<2 x [8, 0], 16 x [0, 1]>>
// CHECK-NOT:     tile.convert_layout
// CHECK:         tile.return
// CHECK-ALL-NEXT: {{^}}  tile.kernel @twice(%[[X:[-.$0-9A-Z_a-z]+]]: memref<16x16xi32, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<16x16xi32, 1>) attributes {musa.threads = 32 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[ROWS:[-.$0-9A-Z_a-z]+]] = tile.iota axis 0 : tensor<16x16xindex, #tile.layout<2 x [8, 0], 16 x [0, 1]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ROWS_1:[-.$0-9A-Z_a-z]+]] = tile.iota axis 0 : tensor<16x16xindex, #tile.layout<2 x [0, 8], 16 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[ROWS]] : tensor<16x16xindex, #tile.layout<2 x [8, 0], 16 x [0, 1]>> to tensor<16x16xi32, #tile.layout<2 x [8, 0], 16 x [0, 1]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T_1:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[ROWS_1]] : tensor<16x16xindex, #tile.layout<2 x [0, 8], 16 x [1, 0]>> to tensor<16x16xi32, #tile.layout<2 x [0, 8], 16 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[T_1]], %[[X]][0, 0] : tensor<16x16xi32, #tile.layout<2 x [0, 8], 16 x [1, 0]>>, memref<16x16xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[T]], %[[Y]][0, 0] dims [1, 0] : tensor<16x16xi32, #tile.layout<2 x [8, 0], 16 x [0, 1]>>, memref<16x16xi32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @twice(%x: memref<16x16xi32, 1>, %y: memref<16x16xi32, 1>) {
  %rows = tile.iota axis 0 : tensor<16x16xindex>
  %t = arith.index_cast %rows : tensor<16x16xindex> to tensor<16x16xi32>
  tile.store %t, %x[0, 0] : tensor<16x16xi32>, memref<16x16xi32, 1>
  tile.store %t, %y[0, 0] dims [1, 0] : tensor<16x16xi32>, memref<16x16xi32, 1>
  tile.return
}

!a = memref<64x32xf16, 1>
// Its rows are 120 bytes apart, which TME cannot take.
!b = memref<32x60xf16, 1>
!c = memref<64x64xf32, 1>

// A is computed, so the threads stage it. B comes by TME, from a padded copy.
// CHECK-LABEL: tile.kernel @product(
// CHECK-SAME:    %desc: !musa.tensor_desc {musa.describes = #tile.descriptor<parameter 1, order [1, 0]>}
// CHECK:         %[[NEGATED:.+]] = arith.negf
// CHECK-NEXT:    %[[A:.+]] = tile.convert_layout %[[NEGATED]] : {{.*}} -> tensor<64x32xf16, #tile.shared<[64 x 32], [32 x 1], swizzle [16, 256, 256]>>
// CHECK-NEXT:    %[[B:.+]] = tile.load %b[0, 0] tme : {{.*}} -> tensor<32x64xf16, #tile.shared<[32 x 64], [64 x 1], swizzle [32, 256, 256]>>
// CHECK:         tile.dot %[[A]], %[[B]], %zeros on <sqmma 64x64x32> : {{.*}} -> tensor<64x64xf32, #tile.layout<8 x [0, 1], 16 x [1, 0]>>
// CHECK-ALL-NEXT: {{^}}  tile.kernel @product(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x32xf16, 1>, %[[B:[-.$0-9A-Z_a-z]+]]: memref<32x60xf16, 1>, %[[C:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>, %[[DESC:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc {musa.describes = #tile.descriptor<parameter 1, order [1, 0]>}) attributes {musa.threads = 128 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[LOADED:[-.$0-9A-Z_a-z]+]] = tile.load %[[A]][0, 0] : memref<64x32xf16, 1> -> tensor<64x32xf16, #tile.layout<4 x [0, 8], 32 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[LEFT:[-.$0-9A-Z_a-z]+]] = arith.negf %[[LOADED]] : tensor<64x32xf16, #tile.layout<4 x [0, 8], 32 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[LEFT_1:[-.$0-9A-Z_a-z]+]] = tile.convert_layout %[[LEFT]] : tensor<64x32xf16, #tile.layout<4 x [0, 8], 32 x [1, 0]>> -> tensor<64x32xf16, #tile.shared<[64 x 32], [32 x 1], swizzle [16, 256, 256]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[RIGHT:[-.$0-9A-Z_a-z]+]] = tile.load %[[B]][0, 0] tme : memref<32x60xf16, 1> -> tensor<32x64xf16, #tile.shared<[32 x 64], [64 x 1], swizzle [32, 256, 256]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ZEROS:[-.$0-9A-Z_a-z]+]] = arith.constant dense<0.000000e+00> : tensor<64x64xf32, #tile.layout<8 x [0, 1], 16 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[D:[-.$0-9A-Z_a-z]+]] = tile.dot %[[LEFT_1]], %[[RIGHT]], %[[ZEROS]] on <sqmma 64x64x32> : tensor<64x32xf16, #tile.shared<[64 x 32], [32 x 1], swizzle [16, 256, 256]>>, tensor<32x64xf16, #tile.shared<[32 x 64], [64 x 1], swizzle [32, 256, 256]>> -> tensor<64x64xf32, #tile.layout<8 x [0, 1], 16 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[D]], %[[C]][0, 0] : tensor<64x64xf32, #tile.layout<8 x [0, 1], 16 x [1, 0]>>, memref<64x64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @product(%a: !a, %b: !b, %c: !c) {
  %loaded = tile.load %a[0, 0] : !a -> tensor<64x32xf16>
  %left = arith.negf %loaded : tensor<64x32xf16>
  %right = tile.load %b[0, 0] : !b -> tensor<32x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %d = tile.dot %left, %right, %zeros : tensor<64x32xf16>, tensor<32x64xf16> -> tensor<64x64xf32>
  tile.store %d, %c[0, 0] : tensor<64x64xf32>, !c
  tile.return
}

// CHECK-LABEL: func.func @main(
// CHECK:         %[[PADDED:.+]] = musa.malloc() : memref<32x64xf16
// CHECK-NEXT:    musa.launch @pad_rows grid [1, 1, 1] args(%b, %[[PADDED]] :
// CHECK-NEXT:    %[[DESC:.+]] = musa.encode_tensor f16, %[[PADDED]] dims [60, 32] strides [128]
// CHECK-NEXT:    musa.launch @product grid [1] args(%a, %b, %c, %[[DESC]] :
// CHECK-NEXT:    musa.free %[[PADDED]]
// CHECK-ALL-NEXT: {{^}}  func.func @main(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x32xf16, 1>, %[[B:[-.$0-9A-Z_a-z]+]]: memref<32x60xf16, 1>, %[[C:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<32x64xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @pad_rows grid [1, 1, 1] args(%[[B]], %[[V0]] : memref<32x60xf16, 1>, memref<32x64xf16, 1>){{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = musa.encode_tensor f16, %[[V0]] dims [60, 32] strides [128] : memref<32x64xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @product grid [1] args(%[[A]], %[[B]], %[[C]], %[[V1]] : memref<64x32xf16, 1>, memref<32x60xf16, 1>, memref<64x64xf32, 1>, !musa.tensor_desc){{$}}
// CHECK-ALL-NEXT: {{^}}    musa.free %[[V0]] : memref<32x64xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @main(%a: !a, %b: !b, %c: !c) {
  musa.launch @product grid [1] args(%a, %b, %c : !a, !b, !c)
  return
}

// Threads and engines that the kernel gives are kept. With one warp there is no squad.
// CHECK-LABEL: tile.kernel @given(
// CHECK-SAME:    attributes {musa.threads = 32 : i64}
// CHECK:         tile.dot {{.*}} on <fma>
// CHECK:         tile.dot {{.*}} on <wmma 16x16x32> : tensor<32x32xf16, #tile.shared<[32 x 40], [32 x 1]>>
// CHECK-ALL-NEXT: {{^}}  tile.kernel @given(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x32xf16, 1>, %[[C:[-.$0-9A-Z_a-z]+]]: memref<64x64xf32, 1>) attributes {musa.threads = 32 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = tile.load %[[A]][0, 0] : memref<64x32xf16, 1> -> tensor<32x32xf16, #tile.layout<4 x [0, 8], 8 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T_1:[-.$0-9A-Z_a-z]+]] = tile.convert_layout %[[T]] : tensor<32x32xf16, #tile.layout<4 x [0, 8], 8 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 40], [32 x 1]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T_2:[-.$0-9A-Z_a-z]+]] = tile.convert_layout %[[T]] : tensor<32x32xf16, #tile.layout<4 x [0, 8], 8 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[4 x 1, 8 x 136], [32 x 4]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T_3:[-.$0-9A-Z_a-z]+]] = tile.convert_layout %[[T]] : tensor<32x32xf16, #tile.layout<4 x [0, 8], 8 x [1, 0]>> -> tensor<32x32xf16, #tile.shared<[32 x 8], [8 x 1, 4 x 264]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ZEROS:[-.$0-9A-Z_a-z]+]] = arith.constant dense<0.000000e+00> : tensor<32x32xf32, #tile.layout<4 x [0, 8], 8 x [4, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[D:[-.$0-9A-Z_a-z]+]] = tile.dot %[[T_2]], %[[T_3]], %[[ZEROS]] on <fma> : tensor<32x32xf16, #tile.shared<[4 x 1, 8 x 136], [32 x 4]>>, tensor<32x32xf16, #tile.shared<[32 x 8], [8 x 1, 4 x 264]>> -> tensor<32x32xf32, #tile.layout<4 x [0, 8], 8 x [4, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[D_1:[-.$0-9A-Z_a-z]+]] = tile.convert_layout %[[D]] : tensor<32x32xf32, #tile.layout<4 x [0, 8], 8 x [4, 0]>> -> tensor<32x32xf32, #tile.layout<8 x [0, 1], 4 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[E:[-.$0-9A-Z_a-z]+]] = tile.dot %[[T_1]], %[[T_1]], %[[D_1]] on <wmma 16x16x32> : tensor<32x32xf16, #tile.shared<[32 x 40], [32 x 1]>>, tensor<32x32xf16, #tile.shared<[32 x 40], [32 x 1]>> -> tensor<32x32xf32, #tile.layout<8 x [0, 1], 4 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[E]], %[[C]][0, 0] : tensor<32x32xf32, #tile.layout<8 x [0, 1], 4 x [1, 0]>>, memref<64x64xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
tile.kernel @given(%a: !a, %c: !c) attributes {musa.threads = 32} {
  %t = tile.load %a[0, 0] : !a -> tensor<32x32xf16>
  %zeros = arith.constant dense<0.0> : tensor<32x32xf32>
  %d = tile.dot %t, %t, %zeros on <fma> : tensor<32x32xf16>, tensor<32x32xf16> -> tensor<32x32xf32>
  %e = tile.dot %t, %t, %d : tensor<32x32xf16>, tensor<32x32xf16> -> tensor<32x32xf32>
  tile.store %e, %c[0, 0] : tensor<32x32xf32>, !c
  tile.return
}

// Layouts that it gives are kept too, and its TME load gets a descriptor.
// CHECK-LABEL: tile.kernel @laid_out(
// CHECK-SAME:    #tile.descriptor<parameter 0, order [1, 0]>
// CHECK-NEXT:    tile.load %a[0, 0] tme : {{.*}} #tile.shared<[64 x 16], [16 x 1, 2 x 1024]>>
// CHECK-NEXT:    tile.convert_layout {{.*}} -> tensor<64x32xf16, #tile.layout<64 x [1, 0]>>
!panels = tensor<64x32xf16, #tile.shared<[64 x 16], [16 x 1, 2 x 1024]>>
!rows = tensor<64x32xf16, #tile.layout<64 x [1, 0]>>
// CHECK-ALL-NEXT: {{^}}  tile.kernel @laid_out(%[[A:[-.$0-9A-Z_a-z]+]]: memref<64x32xf16, 1>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<64x32xf16, 1>, %[[DESC:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc {musa.describes = #tile.descriptor<parameter 0, order [1, 0]>}) attributes {musa.threads = 64 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[STAGED:[-.$0-9A-Z_a-z]+]] = tile.load %[[A]][0, 0] tme : memref<64x32xf16, 1> -> tensor<64x32xf16, #tile.shared<[64 x 16], [16 x 1, 2 x 1024]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = tile.convert_layout %[[STAGED]] : tensor<64x32xf16, #tile.shared<[64 x 16], [16 x 1, 2 x 1024]>> -> tensor<64x32xf16, #tile.layout<64 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[T]], %[[Y]][0, 0] : tensor<64x32xf16, #tile.layout<64 x [1, 0]>>, memref<64x32xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  tile.kernel @pad_rows(%[[V0:[-.$0-9A-Z_a-z]+]]: memref<32x60xf16, 1>, %[[V1:[-.$0-9A-Z_a-z]+]]: memref<32x64xf16, 1>) attributes {musa.threads = 256 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = tile.block_id x{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V3:[-.$0-9A-Z_a-z]+]] = tile.block_id y{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C32:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V4:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V3]], %[[C32]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C64:[-.$0-9A-Z_a-z]+]] = arith.constant 64 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V5:[-.$0-9A-Z_a-z]+]] = arith.muli %[[V2]], %[[C64]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V6:[-.$0-9A-Z_a-z]+]] = tile.load %[[V0]][%[[V4]], %[[V5]]] dims [0, 1] : memref<32x60xf16, 1> -> tensor<32x64xf16, #tile.layout<8 x [0, 8], 32 x [1, 0]>>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.store %[[V6]], %[[V1]][%[[V4]], %[[V5]]] : tensor<32x64xf16, #tile.layout<8 x [0, 8], 32 x [1, 0]>>, memref<32x64xf16, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    tile.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
tile.kernel @laid_out(%a: !a, %y: !a) attributes {musa.threads = 64} {
  %staged = tile.load %a[0, 0] tme : !a -> !panels
  %t = tile.convert_layout %staged : !panels -> !rows
  tile.store %t, %y[0, 0] : !rows, !a
  tile.return
}

// CHECK-LABEL: tile.kernel @pad_rows(
// CHECK-SAME:    musa.threads = 256
// CHECK:         tile.load {{.*}} #tile.layout<
