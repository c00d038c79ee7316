memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0]]> {alignment = 64 : i64}
memref.global @scratch : memref<4xi32, 3> = uninitialized
memref.global "private" @outside : memref<4xi32>
memref.global "private" constant @weights : memref<2xi16> = dense_resource<blob>

func.func @ops(%a: memref<8x16xf32>, %d: memref<?x16xf32>, %bytes: memref<64xi8>, %k: memref<4xi32>, %i: index, %f: f32, %n: i32) {
  memref.get_global @table : memref<2x2xf32>
  %b = memref.alloc(%i) {alignment = 64 : i64} : memref<?x16xf32>
  memref.alloca() : memref<4xf32, 5>
  memref.copy %d, %b : memref<?x16xf32> to memref<?x16xf32>
  memref.cast %a : memref<8x16xf32> to memref<?x?xf32, strided<[?, 1], offset: ?>>
  memref.memory_space_cast %a : memref<8x16xf32> to memref<8x16xf32, 1>
  %c0 = arith.constant 0 : index
  memref.dim %d, %c0 : memref<?x16xf32>
  memref.dim {note} %d, %i : memref<?x16xf32>
  memref.rank %a : memref<8x16xf32>
  memref.load %a[%i, %i] {alignment = 4 : i64} : memref<8x16xf32>
  memref.store %f, %a[%i, %i] : memref<8x16xf32>
  memref.atomic_rmw addf %f, %a[%i, %i] : (f32, memref<8x16xf32>) -> f32
  memref.atomic_rmw addi %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw andi %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw assign %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw maximumf %f, %a[%i, %i] : (f32, memref<8x16xf32>) -> f32
  memref.atomic_rmw maxnumf %f, %a[%i, %i] : (f32, memref<8x16xf32>) -> f32
  memref.atomic_rmw maxs %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw maxu %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw minimumf %f, %a[%i, %i] : (f32, memref<8x16xf32>) -> f32
  memref.atomic_rmw minnumf %f, %a[%i, %i] : (f32, memref<8x16xf32>) -> f32
  memref.atomic_rmw mins %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw minu %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw mulf %f, %a[%i, %i] : (f32, memref<8x16xf32>) -> f32
  memref.atomic_rmw muli %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw ori %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.atomic_rmw xori %n, %k[%i] : (i32, memref<4xi32>) -> i32
  memref.view %bytes[%i][] : memref<64xi8> to memref<4xf32>
  memref.subview %a[2, 4] [4, 4] [1, 2] : memref<8x16xf32> to memref<4x4xf32, strided<[16, 2], offset: 36>>
  memref.subview %a[%i, 0] [1, %i] [1, 1] : memref<8x16xf32> to memref<?xf32, strided<[1], offset: ?>>
  memref.subview %a[0, 0] [1, 16] [1, 1] : memref<8x16xf32> to memref<16xf32>
  memref.reinterpret_cast %a to offset: [%i], sizes: [4, %i], strides: [16, 1] : memref<8x16xf32> to memref<4x?xf32, strided<[16, 1], offset: ?>>
  memref.collapse_shape %d [[0, 1]] : memref<?x16xf32> into memref<?xf32>
  memref.expand_shape %d [[0], [1, 2]] output_shape [%i, 4, 4] : memref<?x16xf32> into memref<?x4x4xf32>
  memref.extract_aligned_pointer_as_index %a : memref<8x16xf32> -> index
  memref.extract_strided_metadata %k : memref<4xi32> -> memref<i32>, index, index, index
  memref.dealloc %b : memref<?x16xf32>
  return
}

{-#
  dialect_resources: { builtin: { blob: "0x020000000100FFFF" } }
#-}
