// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @outside_a_kernel() {
  // expected-error @+1 {{must stand in a tile.kernel, or in its loops and branches; got 'func.func'}}
  %b = tile.block_id x
  return
}

// -----

simt.kernel @wrong_return() {
  // expected-error @+1 {{'tile.return' must stand directly in a tile.kernel}}
  tile.return
}

// -----

// expected-error @+1 {{a tile.kernel has one block, got 2; use scf for control flow}}
tile.kernel @two_blocks() {
  cf.br ^next
^next:
  tile.return
}

// -----

tile.kernel @extent() {
  // expected-error @+1 {{extents of a tile must be powers of two, got tensor<6xindex>}}
  %t = tile.iota axis 0 : tensor<6xindex>
  tile.return
}

// -----

tile.kernel @size() {
  // expected-error @+1 {{a tile has at most 262144 elements}}
  %t = tile.iota axis 0 : tensor<1024x1024xindex>
  tile.return
}

// -----

tile.kernel @rank_0(%s: f32) {
  // expected-error @+1 {{a tile has at least one dimension}}
  %t = tile.broadcast %s : f32 -> tensor<f32>
  tile.return
}

// -----

tile.kernel @vector_elements(%s: vector<2xf32>) {
  // expected-error @+1 {{a tile holds integers or floats}}
  %t = tile.broadcast %s : vector<2xf32> -> tensor<2xvector<2xf32>>
  tile.return
}

// -----

tile.kernel @iota_axis() {
  // expected-error @+1 {{'axis' must be between 0 and 0, got 1}}
  %t = tile.iota axis 1 : tensor<8xindex>
  tile.return
}

// -----

tile.kernel @shared() {
  %m = simt.shared : memref<8xf32, 3>
  // expected-error @+1 {{must be in global memory (space 1)}}
  %t = tile.load %m[0] : memref<8xf32, 3> -> tensor<8xf32>
  tile.return
}

// -----

musa.symbol @table : memref<8x8xf32, 4>
tile.kernel @constant(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  %k = musa.symbol_address @table : memref<8x8xf32, 4>
  // expected-error @+1 {{a kernel cannot write constant memory}}
  tile.store %t, %k[0, 0] : tensor<8x8xf32>, memref<8x8xf32, 4>
  tile.return
}

// -----

tile.kernel @load_element(%m: memref<8x8xf32, 1>) {
  // expected-error @+1 {{must have one element type}}
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8xf16>
  tile.return
}

// -----

tile.kernel @load_indices(%m: memref<8x8xf32, 1>) {
  // expected-error @+1 {{needs 2 indices, got 1}}
  %t = tile.load %m[0] : memref<8x8xf32, 1> -> tensor<8xf32>
  tile.return
}

// -----

tile.kernel @load_rank(%m: memref<8x8xf32, 1>) {
  // expected-error @+1 {{has more dimensions than}}
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<2x2x2xf32>
  tile.return
}

// -----

tile.kernel @store_dims(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{'dims' must name 2 different dimensions below 2, got [1, 1]}}
  tile.store %t, %m[0, 0] dims [1, 1] : tensor<8x8xf32>, memref<8x8xf32, 1>
  tile.return
}

// -----

tile.kernel @pad(%m: memref<8x8xf32, 1>, %p: i32) {
  // expected-error @+1 {{'pad' must be f32, got i32}}
  %t = tile.load %m[0, 0] pad(%p : i32) : memref<8x8xf32, 1> -> tensor<8x8xf32>
  tile.return
}

// -----

tile.kernel @gather_index(%m: memref<8x8xf32, 1>, %i: i32) {
  // expected-error @+1 {{each index must be tensor<8xindex> or index, got i32}}
  %t = tile.gather %m[%i, %i : i32, i32] : memref<8x8xf32, 1> -> tensor<8xf32>
  tile.return
}

// -----

tile.kernel @gather_mask(%m: memref<8x8xf32, 1>, %i: index) {
  %ok = arith.constant dense<true> : tensor<4xi1>
  // expected-error @+1 {{the mask must be tensor<8xi1>, got tensor<4xi1>}}
  %t = tile.gather %m[%i, %i : index, index] mask(%ok : tensor<4xi1>)
      : memref<8x8xf32, 1> -> tensor<8xf32>
  tile.return
}

// -----

tile.kernel @broadcast(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{axes [1, 2] of the result have the extents [8, 2]}}
  %b = tile.broadcast %t : tensor<8x8xf32> -> tensor<8x8x2xf32>
  tile.return
}

// -----

tile.kernel @transpose(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{the result must be tensor<8x8xf32>, got tensor<4x16xf32>}}
  %b = tile.transpose %t dims [1, 0] : tensor<8x8xf32> -> tensor<4x16xf32>
  tile.return
}

// -----

tile.kernel @reshape(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{the source has 64 elements, but the result 32}}
  %b = tile.reshape %t : tensor<8x8xf32> -> tensor<32xf32>
  tile.return
}

// -----

tile.kernel @map_empty() {
  // expected-error @+1 {{needs at least one tile}}
  "tile.map"() ({ tile.yield }) : () -> ()
  tile.return
}

// -----

tile.kernel @map_shapes(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{all tiles must have one shape}}
  %b = tile.map (%e = %t) : tensor<8x8xf32> -> tensor<8xf32> { tile.yield %e : f32 }
  tile.return
}

// -----

tile.kernel @map_yield(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{the body must end in a tile.yield of (f16)}}
  %b = tile.map (%e = %t) : tensor<8x8xf32> -> tensor<8x8xf16> { tile.yield %e : f32 }
  tile.return
}

// -----

tile.kernel @map_arguments(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{the body must take (f32), got ()}}
  "tile.map"(%t) ({ tile.yield }) : (tensor<8x8xf32>) -> ()
  tile.return
}

// -----

tile.kernel @in_map(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  tile.map (%e = %t) : tensor<8x8xf32> {
  // expected-error @+1 {{must stand in a tile.kernel, or in its loops and branches; got 'tile.map'}}
  %b = tile.block_id x
  tile.yield }
  tile.return
}

// -----

tile.kernel @reduce_axis(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{'axis' must be between 0 and 1, got 2}}
  %r = tile.reduce (%a, %b = %t) axis 2 : tensor<8x8xf32> -> tensor<8xf32> { tile.yield %a : f32 }
  tile.return
}

// -----

tile.kernel @reduce_result(%m: memref<8x8xf32, 1>) {
  %t = tile.load %m[0, 0] : memref<8x8xf32, 1> -> tensor<8x8xf32>
  // expected-error @+1 {{the results must be (tensor<8xf32>), got (f32)}}
  %r = tile.reduce (%a, %b = %t) axis 0 : tensor<8x8xf32> -> f32 { tile.yield %a : f32 }
  tile.return
}

// -----

tile.kernel @dot_shapes() {
  %a = arith.constant dense<0.0> : tensor<8x4xf32>
  %b = arith.constant dense<0.0> : tensor<8x8xf32>
  %c = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{the shapes must be MxK, KxN and MxN}}
  %d = tile.dot %a, %b, %c : tensor<8x4xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  tile.return
}

// -----

tile.kernel @dot_narrows() {
  %a = arith.constant dense<0.0> : tensor<8x8xf32>
  %b = arith.constant dense<0.0> : tensor<8x8xf32>
  %c = arith.constant dense<0.0> : tensor<8x8xf16>
  // expected-error @+1 {{f32 cannot be accumulated in f16}}
  %d = tile.dot %a, %b, %c : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf16>
  tile.return
}

// -----

tile.kernel @dot_kinds() {
  %a = arith.constant dense<0> : tensor<8x8xi8>
  %b = arith.constant dense<0.0> : tensor<8x8xf32>
  %c = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{i8 cannot be accumulated in f32}}
  %d = tile.dot %a, %b, %c : tensor<8x8xi8>, tensor<8x8xf32> -> tensor<8x8xf32>
  tile.return
}

// -----

tile.kernel @dot_tf32() {
  %a = arith.constant dense<0.0> : tensor<8x8xf16>
  %b = arith.constant dense<0.0> : tensor<8x8xf32>
  %c = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{'tf32' is for f32 operands, got f16 and f32}}
  %d = tile.dot %a, %b, %c tf32 : tensor<8x8xf16>, tensor<8x8xf32> -> tensor<8x8xf32>
  tile.return
}

// -----

tile.kernel @image_rank(%x: memref<8x16xf16, 1>) {
  // expected-error @+1 {{an image has 1 to 3 spatial dimensions}}
  %t = tile.im2col %x[0, 0] tap [0, 0] output [8, 8] strides [1, 1] dilations [1, 1]
      padding [0, 0] : memref<8x16xf16, 1> -> tensor<64x16xf16>
  tile.return
}

// -----

tile.kernel @im2col_result(%x: memref<1x8x8x16xf16, 1>) {
  // expected-error @+1 {{the result must be pixels x channels}}
  %t = tile.im2col %x[0, 0] tap [0, 0] output [8, 8] strides [1, 1] dilations [1, 1]
      padding [0, 0] : memref<1x8x8x16xf16, 1> -> tensor<64xf16>
  tile.return
}

// -----

tile.kernel @im2col_tap(%x: memref<1x8x8x16xf16, 1>) {
  // expected-error @+1 {{'tap' must have 2 entries, got 1}}
  %t = tile.im2col %x[0, 0] tap [0] output [8, 8] strides [1, 1] dilations [1, 1]
      padding [0, 0] : memref<1x8x8x16xf16, 1> -> tensor<64x16xf16>
  tile.return
}

// -----

tile.kernel @im2col_stride(%x: memref<1x8x8x16xf16, 1>) {
  // expected-error @+1 {{each of 'strides' must be at least 1, got 0}}
  %t = tile.im2col %x[0, 0] tap [0, 0] output [8, 8] strides [1, 0] dilations [1, 1]
      padding [0, 0] : memref<1x8x8x16xf16, 1> -> tensor<64x16xf16>
  tile.return
}

// -----

tile.kernel @im2col_padding(%x: memref<1x8x8x16xf16, 1>) {
  // expected-error @+1 {{each of 'padding' must be at least 0, got -1}}
  %t = tile.im2col %x[0, 0] tap [0, 0] output [8, 8] strides [1, 1] dilations [1, 1]
      padding [-1, 0] : memref<1x8x8x16xf16, 1> -> tensor<64x16xf16>
  tile.return
}

// -----

tile.kernel @conv_channels(%x: memref<1x8x8x16xf16, 1>, %w: memref<32x3x3x8xf16, 1>) {
  %c = arith.constant dense<0.0> : tensor<8x8x32xf32>
  // expected-error @+1 {{the filters must have the rank and channels of}}
  %d = tile.conv %x, %w, %c at [0, 0, 0, 0] strides [1, 1] padding [0, 0]
      : memref<1x8x8x16xf16, 1>, memref<32x3x3x8xf16, 1> -> tensor<8x8x32xf32>
  tile.return
}

// -----

tile.kernel @conv_sums(%x: memref<1x8x8x16xf16, 1>, %w: memref<32x3x3x16xf16, 1>) {
  %c = arith.constant dense<0.0> : tensor<64x32xf32>
  // expected-error @+1 {{C must have 2 spatial dimensions and the filters}}
  %d = tile.conv %x, %w, %c at [0, 0, 0, 0] strides [1, 1] padding [0, 0]
      : memref<1x8x8x16xf16, 1>, memref<32x3x3x16xf16, 1> -> tensor<64x32xf32>
  tile.return
}

// -----

tile.kernel @conv_at(%x: memref<1x8x8x16xf16, 1>, %w: memref<32x3x3x16xf16, 1>) {
  %c = arith.constant dense<0.0> : tensor<8x8x32xf32>
  // expected-error @+1 {{'at' must have 4 entries, got 2}}
  %d = tile.conv %x, %w, %c at [0, 0] strides [1, 1] padding [0, 0]
      : memref<1x8x8x16xf16, 1>, memref<32x3x3x16xf16, 1> -> tensor<8x8x32xf32>
  tile.return
}

// -----

func.func @f() {
  // expected-error @+1 {{must stand directly in a tile.map}}
  tile.yield
}

// -----

tile.kernel @print_memref(%m: memref<4xf32, 1>) {
  // expected-error @+1 {{only a tile or a number can be printed, got memref<4xf32, 1}}
  tile.print "m", %m : memref<4xf32, 1>
  tile.return
}

// -----

tile.kernel @null_in_label(%x: f32) {
  // expected-error @+1 {{a label cannot hold a null character}}
  tile.print "a\00b", %x : f32
  tile.return
}

// -----

simt.kernel @print_by_threads(%x: f32) {
  // expected-error @+1 {{'tile.print' must stand in a tile.kernel}}
  tile.print "x", %x : f32
  simt.return
}
