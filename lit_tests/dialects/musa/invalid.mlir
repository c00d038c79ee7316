// RUN: musa-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a struct needs at least one field}}
func.func private @f(!musa.struct<>)

// -----

// expected-error @+1 {{a struct's alignment must be a power of two, got 6}}
func.func private @f(!musa.struct<i32, align 6>)

// -----

// expected-error @+1 {{an array needs a positive length, got 0}}
func.func private @f(!musa.array<0 x f32>)

// -----

func.func @pointer_of_indices(%tile: memref<8x8xf32, 3>, %n: index) {
  // expected-error @+1 {{expected 2 indices, got 1}}
  %x = musa.pointer_of %tile[%n] : memref<8x8xf32, 3> -> !musa.ptr<shared>
  return
}

// -----

func.func @pointer_of_space(%dev: memref<8xf32, 1>) {
  // expected-error @+1 {{the result must be !musa.ptr<global>, got !musa.ptr}}
  %x = musa.pointer_of %dev : memref<8xf32, 1> -> !musa.ptr
  return
}

// -----

func.func @add_bool(%g: !musa.ptr<global>, %b: i1) {
  // expected-error @+1 {{an offset cannot be an i1}}
  %x = musa.ptr_add %g, %b : !musa.ptr<global>, i1
  return
}

// -----

func.func @cast(%g: !musa.ptr<global>) {
  // expected-error @+1 {{a global pointer cannot become a shared one}}
  %x = musa.ptr_cast %g : !musa.ptr<global> to !musa.ptr<shared>
  return
}

// -----

func.func @is_generic(%p: !musa.ptr) {
  // expected-error @+1 {{name a space to test for}}
  %x = musa.ptr_is %p, <generic> : !musa.ptr
  return
}

// -----

func.func @pack_scalar(%i: i32) {
  // expected-error @+1 {{the result must be a struct or array, got i32}}
  %x = musa.pack %i : i32 -> i32
  return
}

// -----

func.func @pack_count(%i: i32) {
  // expected-error @+1 {{has 2 members, got 1}}
  %x = musa.pack %i : i32 -> !musa.struct<i32, f32>
  return
}

// -----

func.func @pack_type(%i: i32) {
  // expected-error @+1 {{member [1] of !musa.struct<i32, f32> is f32, got i32}}
  %x = musa.pack %i, %i : i32, i32 -> !musa.struct<i32, f32>
  return
}

// -----

func.func @pack_tensor(%t: tensor<4xf32>) {
  // expected-error @+1 {{cannot be held in memory}}
  %x = musa.pack %t : tensor<4xf32> -> !musa.struct<tensor<4xf32>>
  return
}

// -----

func.func @extract_nothing(%pair: !musa.struct<i32, f32>) {
  // expected-error @+1 {{the position needs at least one index}}
  %x = musa.extract %pair[] : !musa.struct<i32, f32> -> f32
  return
}

// -----

func.func @extract_beyond(%pair: !musa.struct<i32, f32>) {
  // expected-error @+1 {{has 2 members, so there is no member 2}}
  %x = musa.extract %pair[2] : !musa.struct<i32, f32> -> f32
  return
}

// -----

func.func @extract_deep(%pair: !musa.struct<i32, f32>) {
  // expected-error @+1 {{goes into i32, which has no members}}
  %x = musa.extract %pair[0, 0] : !musa.struct<i32, f32> -> f32
  return
}

// -----

func.func @insert_type(%f: f32, %pair: !musa.struct<i32, f32>) {
  // expected-error @+1 {{is i32, got f32}}
  %x = musa.insert %f, %pair[0] : f32 into !musa.struct<i32, f32>
  return
}

// -----

func.func @malloc_space() {
  // expected-error @+1 {{the result must be in global memory}}
  %x = musa.malloc() : memref<4xf32>
  return
}

// -----

func.func @malloc_sizes() {
  // expected-error @+1 {{needs 1 size operands, got 0}}
  %x = musa.malloc() : memref<?xf32, 1>
  return
}

// -----

func.func @malloc_memref() attributes {musa.device} {
  // expected-error @+1 {{device code allocates by pointer}}
  %x = musa.malloc() : memref<4xf32, 1>
  return
}

// -----

func.func @pinned_space() {
  // expected-error @+1 {{the result must be in host memory}}
  %x = musa.malloc_host() : memref<4xf32, 1>
  return
}

// -----

func.func @free_space(%host: memref<8xf32>) {
  // expected-error @+1 {{the operand must be in global memory}}
  musa.free %host : memref<8xf32>
  return
}

// -----

func.func @free_host_space(%dev: memref<8xf32, 1>) {
  // expected-error @+1 {{the operand must be in host memory}}
  musa.free_host %dev : memref<8xf32, 1>
  return
}

// -----

func.func @copy_source(%host: memref<8xf32>) {
  // expected-error @+1 {{the source of a device_to_host copy must be in global or constant memory}}
  musa.memcpy device_to_host %host, %host : memref<8xf32>, memref<8xf32>
  return
}

// -----

func.func @copy_destination(%host: memref<8xf32>) {
  // expected-error @+1 {{the destination of a host_to_device copy must be in global or constant memory}}
  musa.memcpy host_to_device %host, %host : memref<8xf32>, memref<8xf32>
  return
}

// -----

func.func @copy_layout(%odd: memref<8xf32, strided<[2]>, 1>, %host: memref<8xf32>) {
  // expected-error @+1 {{must be a row-major memref with no layout}}
  musa.memcpy host_to_device %odd, %host : memref<8xf32, strided<[2]>, 1>, memref<8xf32>
  return
}

// -----

func.func @copy_no_count(%g: !musa.ptr<global>, %host: memref<8xf32>) {
  // expected-error @+1 {{a pointer has no size, so 'bytes' is needed}}
  musa.memcpy host_to_device %g, %host : !musa.ptr<global>, memref<8xf32>
  return
}

// -----

func.func @copy_sizes(%big: memref<16xf32, 1>, %host: memref<8xf32>) {
  // expected-error @+1 {{the source has 32 bytes and the destination 64}}
  musa.memcpy host_to_device %big, %host : memref<16xf32, 1>, memref<8xf32>
  return
}

// -----

func.func @copy_on_device(%dev: memref<8xf32, 1>) attributes {musa.device} {
  // expected-error @+1 {{is host code, but stands in a kernel or device function}}
  musa.memcpy device_to_device %dev, %dev : memref<8xf32, 1>, memref<8xf32, 1>
  return
}

// -----

func.func @memset_space(%host: memref<8xf32>, %c: i8) {
  // expected-error @+1 {{the destination must be in global or constant memory}}
  musa.memset %host, %c : memref<8xf32>
  return
}

// -----

func.func @memset_no_count(%g: !musa.ptr<global>, %c: i8) {
  // expected-error @+1 {{a pointer has no size}}
  musa.memset %g, %c : !musa.ptr<global>
  return
}

// -----

func.func @grid_rank() {
  // expected-error @+1 {{a grid has 1 to 3 extents, got 4}}
  musa.launch @k grid [1, 1, 1, 1] block [1]
  return
}

// -----

func.func @block_rank() {
  // expected-error @+1 {{a block has 1 to 3 extents, got 4}}
  musa.launch @k grid [1] block [1, 1, 1, 1]
  return
}

// -----

func.func @grid_extent() {
  // expected-error @+1 {{each extent must be between 1 and 2147483647, got 2147483648}}
  musa.launch @k grid [2147483648] block [1]
  return
}

// -----

func.func @property() {
  // expected-error @+1 {{there is no device property "cores"; there are major}}
  %x = musa.device_property "cores"
  return
}

// -----

// expected-error @+1 {{a symbol must be in global or constant or shared memory}}
musa.symbol @x : memref<4xf32>

// -----

// expected-error @+1 {{a symbol needs a static shape}}
musa.symbol @x : memref<?xf32, 1>

// -----

// expected-error @+1 {{'align' must be a power of two, got 5}}
musa.symbol @x align 5 : memref<4xf32, 1>

// -----

// expected-error @+1 {{shared memory cannot have an initial value}}
musa.symbol @x : memref<1xf32, 3> init dense<1.0> : tensor<1xf32>

// -----

// expected-error @+1 {{'init' must hold f32 or i8, got i32}}
musa.symbol @x : memref<1xf32, 1> init dense<1> : tensor<1xi32>

// -----

// expected-error @+1 {{the symbol has 8 bytes, but 'init' has 4}}
musa.symbol @x : memref<2xf32, 1> init dense<1.0> : tensor<1xf32>

// -----

// expected-error @+1 {{each of 'addresses' must be [offset, @symbol, addend]}}
musa.symbol @x : memref<1xi64, 1> addresses [[0, @x]]

// -----

// expected-error @+1 {{a pointer at offset 4 does not fit in the symbol's 8 bytes}}
musa.symbol @x : memref<1xi64, 1> addresses [[4, @x, 0]]

// -----

func.func @symbol_copy_space(%s: !musa.ptr<shared>, %n: index) {
  // expected-error @+1 {{the other side of the copy must be in host or global memory}}
  musa.memcpy_to_symbol @x, %s bytes %n : !musa.ptr<shared>
  return
}

// -----

func.func @symbol_copy_count(%h: !musa.ptr<host>) {
  // expected-error @+1 {{a pointer has no size}}
  musa.memcpy_from_symbol @x, %h : !musa.ptr<host>
  return
}

// -----

func.func @tensor_element(%g: !musa.ptr<global>) {
  // expected-error @+1 {{TME has no element type i1}}
  %x = musa.encode_tensor i1, %g dims [64] : !musa.ptr<global>
  return
}

// -----

func.func @tensor_space(%host: memref<8xf32>) {
  // expected-error @+1 {{the tensor must be in global memory}}
  %x = musa.encode_tensor f32, %host dims [8] : memref<8xf32>
  return
}

// -----

func.func @tensor_rank(%g: !musa.ptr<global>) {
  // expected-error @+1 {{got 6}}
  %x = musa.encode_tensor f32, %g dims [4, 1, 1, 1, 1, 1] strides [16, 16, 16, 16, 16] : !musa.ptr<global>
  return
}

// -----

func.func @im2col_stride() {
  // expected-error @+1 {{stride}}
  %x = musa.encode_im2col padding [0] stride [0] dilation [1]
  return
}

// -----

func.func @conv_padding() {
  // expected-error @+1 {{padding}}
  %x = musa.encode_conv input_dims [16, 8, 1] input_strides [16, 128]
      weight_dims [16, 3, 32] weight_strides [16, 48] padding [1] stride [1]
  return
}

// -----

simt.kernel @assume_kind(%holds: i1) {
  // expected-error @+1 {{there is no fault kind "odd"}}
  musa.assume %holds, "it holds" kind "odd"
  simt.return
}

// -----

simt.kernel @subscript_of_one_bit(%i: i1) {
  // expected-error @+1 {{a subscript cannot be an i1}}
  musa.in_bounds %i, 2 : i1
  simt.return
}

// -----

simt.kernel @empty_extent(%i: i32) {
  // expected-error @+1 {{the extent must be positive, got 0}}
  musa.in_bounds %i, 0 : i32
  simt.return
}
