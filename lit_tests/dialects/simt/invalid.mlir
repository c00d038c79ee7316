// RUN: musa-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a kernel has no results}}
simt.kernel @k() -> i32 {
  simt.return
}

// -----

// expected-error @+1 {{a kernel needs a body}}
simt.kernel @k()

// -----

// expected-error @+1 {{kernel parameter 0 must point to global memory (space 1), got !musa.ptr<shared>}}
simt.kernel @k(%p: !musa.ptr<shared>) {
  simt.return
}

// -----

// expected-error @+1 {{kernel parameter 0 must point to global memory (space 1), got !musa.ptr<local>}}
simt.kernel @k(%s: !musa.struct<i32, !musa.array<2 x !musa.ptr<local>>>) {
  simt.return
}

// -----

// expected-error @+1 {{kernel parameter 1 must be a scalar, a vector, a struct, a descriptor or a pointer}}
simt.kernel @k(%n: i32, %s: !musa.stream) {
  simt.return
}

// -----

// expected-error @+1 {{'musa.max_threads' must be a positive integer, got 0}}
simt.kernel @k() attributes {musa.max_threads = 0} {
  simt.return
}

// -----

// expected-error @+1 {{the arguments of a kernel's first block must have the types of its parameters}}
"simt.kernel"() <{sym_name = "k", function_type = (i32) -> ()}> ({
^entry(%x: f32):
  simt.return
}) : () -> ()

// -----

func.func @f() attributes {musa.device} {
  // expected-error @+1 {{a function ends with func.return}}
  simt.return
}

// -----

func.func @id_on_host() {
  // expected-error @+1 {{is device code, but stands in a host function}}
  %x = simt.thread_id x : i32
  return
}

// -----

func.func @id_type() attributes {musa.device} {
  // expected-error @+1 {{the result must be i32 or index, got i64}}
  %x = simt.block_id x : i64
  return
}

// -----

func.func @load_host(%h: !musa.ptr<host>) attributes {musa.device} {
  // expected-error @+1 {{device code cannot use a host pointer}}
  %x = simt.load %h : !musa.ptr<host> -> f32
  return
}

// -----

func.func @load_type(%g: !musa.ptr<global>) attributes {musa.device} {
  // expected-error @+1 {{i128 cannot be held in memory}}
  %x = simt.load %g : !musa.ptr<global> -> i128
  return
}

// -----

func.func @load_align(%g: !musa.ptr<global>) attributes {musa.device} {
  // expected-error @+1 {{'align' must be a power of two, got 12}}
  %x = simt.load %g align 12 : !musa.ptr<global> -> f32
  return
}

// -----

func.func @store_constant(%f: f32, %k: !musa.ptr<constant>) attributes {musa.device} {
  // expected-error @+1 {{device code cannot write constant memory}}
  simt.store %f, %k : f32, !musa.ptr<constant>
  return
}

// -----

func.func @gather_shape(%g: !musa.ptr<global>, %at: vector<4xi32>) attributes {musa.device} {
  // expected-error @+1 {{offsets and values must have one shape}}
  %x = simt.gather %g[%at] : !musa.ptr<global>, vector<4xi32> -> vector<2xf32>
  return
}

// -----

func.func @gather_offsets(%g: !musa.ptr<global>, %v: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{offsets must be integers, got f32}}
  %x = simt.gather %g[%v] : !musa.ptr<global>, vector<4xf32> -> vector<4xf32>
  return
}

// -----

func.func @gather_else(%g: !musa.ptr<global>, %at: vector<4xi32>, %v: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{'else' needs a mask}}
  %x = simt.gather %g[%at] else %v : !musa.ptr<global>, vector<4xi32> -> vector<4xf32>
  return
}

// -----

func.func @scatter_mask(%v: vector<4xf32>, %g: !musa.ptr<global>, %at: vector<4xi32>, %short: vector<2xi1>) attributes {musa.device} {
  // expected-error @+1 {{the mask must be vector<4xi1>, got vector<2xi1>}}
  simt.scatter %v, %g[%at] mask(%short : vector<2xi1>) : vector<4xf32>, !musa.ptr<global>, vector<4xi32>
  return
}

// -----

func.func @scatter_constant(%v: vector<4xf32>, %k: !musa.ptr<constant>, %at: vector<4xi32>) attributes {musa.device} {
  // expected-error @+1 {{device code cannot write constant memory}}
  simt.scatter %v, %k[%at] : vector<4xf32>, !musa.ptr<constant>, vector<4xi32>
  return
}

// -----

func.func @atomic_space(%l: !musa.ptr<local>, %i: i32) attributes {musa.device} {
  // expected-error @+1 {{atomics act on global or shared memory, got a local pointer}}
  %x = simt.atomic add %l, %i : !musa.ptr<local>, i32
  return
}

// -----

func.func @atomic_width(%g: !musa.ptr<global>, %c: i8) attributes {musa.device} {
  // expected-error @+1 {{takes an integer or float of 16, 32 or 64 bits, got i8}}
  %x = simt.atomic add %g, %c : !musa.ptr<global>, i8
  return
}

// -----

func.func @atomic_bits_of_float(%g: !musa.ptr<global>, %f: f32) attributes {musa.device} {
  // expected-error @+1 {{takes an integer of 16, 32 or 64 bits, got f32}}
  %x = simt.atomic xor %g, %f : !musa.ptr<global>, f32
  return
}

// -----

func.func @swap_float(%g: !musa.ptr<global>, %f: f32) attributes {musa.device} {
  // expected-error @+1 {{takes an integer of 16, 32 or 64 bits, got f32}}
  %x = simt.atomic_cas %g, %f, %f : !musa.ptr<global>, f32
  return
}

// -----

func.func @print_no_format() attributes {musa.device} {
  // expected-error @+1 {{give the format either as a string or as 'at(pointer)'}}
  %x = simt.printf
  return
}

// -----

func.func @print_vector(%v: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{only numbers and pointers can be printed, got vector<4xf32>}}
  %x = simt.printf "%e", %v : vector<4xf32>
  return
}

// -----

// expected-error @+1 {{kernel parameter 0 must point to global memory (space 1), got memref<4xf32>}}
simt.kernel @k(%x: memref<4xf32>) {
  simt.return
}

// -----

// expected-error @+1 {{a memory space must be none (host), 1 (global)}}
simt.kernel @k(%x: memref<4xf32, 2>) {
  simt.return
}

// -----

simt.kernel @k(%b: i1) {
  scf.execute_region {
    // expected-error @+1 {{to leave early, branch with cf.cond_br}}
    simt.return
  }
  simt.return
}

// -----

func.func @shared_space() attributes {musa.device} {
  // expected-error @+1 {{the result must be in shared or ubuf memory}}
  %x = simt.shared : memref<4xf32, 1>
  return
}

// -----

func.func @shared_dynamic() attributes {musa.device} {
  // expected-error @+1 {{the result needs a static shape}}
  %x = simt.shared : memref<?xf32, 3>
  return
}

// -----

func.func @shared_layout() attributes {musa.device} {
  // expected-error @+1 {{must be a row-major memref with no layout}}
  %x = simt.shared : memref<4xf32, strided<[2]>, 3>
  return
}

// -----

func.func @shared_align() attributes {musa.device} {
  // expected-error @+1 {{'align' must be a power of two, got 24}}
  %x = simt.shared align 24 : memref<4xf32, 3>
  return
}

// -----

func.func @shared_offset() attributes {musa.device} {
  // expected-error @+1 {{'offset' must be 0 or a positive multiple of 16, got 8}}
  %x = simt.shared offset 8 : memref<4xf32, 3>
  return
}

// -----

func.func @dynamic_generic() attributes {musa.device} {
  // expected-error @+1 {{the result must be shared, got !musa.ptr}}
  %x = simt.dynamic_shared : !musa.ptr
  return
}

// -----

func.func @dynamic_static() attributes {musa.device} {
  // expected-error @+1 {{a pointer or a memref with one dynamic extent}}
  %x = simt.dynamic_shared : memref<4xf32, 3>
  return
}

// -----

func.func @dynamic_align() attributes {musa.device} {
  // expected-error @+1 {{'align' must be a power of two, got 3}}
  %x = simt.dynamic_shared align 3 : !musa.ptr<shared>
  return
}

// -----

func.func @local_space() attributes {musa.device} {
  // expected-error @+1 {{the result must be in local memory}}
  %x = simt.local : memref<4xf32, 3>
  return
}

// -----

func.func @prefetch_bytes(%g: !musa.ptr<global>) attributes {musa.device} {
  // expected-error @+1 {{128, 256, got 32}}
  simt.prefetch %g bytes 32 : !musa.ptr<global>
  return
}

// -----

func.func @tally_type(%b: i1) attributes {musa.device} {
  // expected-error @+1 {{'count' gives an i32, got i1}}
  %x = simt.barrier_vote count %b : i1
  return
}

// -----

func.func @vote_type(%i: i32, %b: i1) attributes {musa.device} {
  // expected-error @+1 {{'all' gives an i1, got i32}}
  %x = simt.vote all %i, %b : i32
  return
}

// -----

func.func @shuffle_struct(%i: i32, %pair: !musa.struct<i32, f32>) attributes {musa.device} {
  // expected-error @+1 {{shuffle the members of !musa.struct<i32, f32> one by one}}
  %x = simt.shuffle up %i, %pair, %i : !musa.struct<i32, f32>
  return
}

// -----

func.func @shuffle_tensor(%i: i32, %t: tensor<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{cannot be held in memory}}
  %x = simt.shuffle up %i, %t, %i : tensor<4xf32>
  return
}

// -----

func.func @shuffle_width(%i: i32, %f: f32) attributes {musa.device} {
  %c64 = arith.constant 64 : i32
  // expected-error @+1 {{'width' must be one of 1, 2, 4, 8, 16, 32, got 64}}
  %x = simt.shuffle up %i, %f, %i width %c64 : f32
  return
}

// -----

// expected-error @+1 {{a kernel's second region must be empty}}
"simt.kernel"() <{sym_name = "k", function_type = () -> ()}> ({
  simt.return
}, {
  simt.return
}) : () -> ()

// -----

// expected-error @+1 {{a kernel has no results}}
"simt.kernel"() <{sym_name = "generic", function_type = () -> i32}> ({
  simt.return
}, {
}) : () -> ()

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  // expected-error @+1 {{the order of a load must be relaxed, acquire or seq_cst, got release}}
  %x = simt.load %g order release : !musa.ptr<global> -> i32
  simt.return
}

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  // expected-error @+1 {{the order of a store must be relaxed, release or seq_cst, got acq_rel}}
  simt.store %i, %g order acq_rel : i32, !musa.ptr<global>
  simt.return
}

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  // expected-error @+1 {{only an atomic access has a scope; give it an 'order'}}
  %x = simt.load %g scope block : !musa.ptr<global> -> i32
  simt.return
}

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  // expected-error @+1 {{an atomic load takes 1, 2, 4 or 8 bytes, aligned to their size; got 16, aligned to 16}}
  %x = simt.load %g order relaxed : !musa.ptr<global> -> vector<4xi32>
  simt.return
}

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  // expected-error @+1 {{got 4, aligned to 2}}
  simt.store %i, %g align 2 order relaxed : i32, !musa.ptr<global>
  simt.return
}

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  %s = simt.dynamic_shared : !musa.ptr<shared>
  // expected-error @+1 {{'bytes' must be one of 1, 2, 4, 8, 16, 32, 64, 128, got 12}}
  simt.copy_async %s, %g bytes 12
  simt.return
}

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  %s = simt.dynamic_shared : !musa.ptr<shared>
  %five = arith.constant 5 : i32
  // expected-error @+1 {{'reads' must be between 0 and 4, got 5}}
  simt.copy_async %s, %g bytes 4 reads %five
  simt.return
}

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  %s = simt.dynamic_shared : !musa.ptr<shared>
  // expected-error @+1 {{'align' must be a power of two, got 3}}
  simt.copy_async %s, %g bytes 4 align 3
  simt.return
}

// -----

simt.kernel @k(%g: !musa.ptr<global>, %i: i32) {
  // expected-error @+1 {{'pending' must be between 0 and 8, got 9}}
  simt.copy_wait pending 9
  simt.return
}
