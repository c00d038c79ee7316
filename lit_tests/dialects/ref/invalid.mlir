// RUN: musa-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a kernel has no results}}
ref.kernel @k() -> i32 {
  ref.return
}

// -----

// expected-error @+1 {{a kernel needs a body}}
ref.kernel @k()

// -----

// expected-error @+1 {{kernel parameter 0 must point to global memory (space 1), got !musa.ptr<shared>}}
ref.kernel @k(%p: !musa.ptr<shared>) {
  ref.return
}

// -----

// expected-error @+1 {{kernel parameter 0 must point to global memory (space 1), got !musa.ptr<local>}}
ref.kernel @k(%s: !musa.struct<i32, !musa.array<2 x !musa.ptr<local>>>) {
  ref.return
}

// -----

// expected-error @+1 {{kernel parameter 1 must be a scalar, a vector, a struct, a descriptor or a pointer}}
ref.kernel @k(%n: i32, %s: !musa.stream) {
  ref.return
}

// -----

// expected-error @+1 {{'musa.max_threads' must be a positive integer, got 0}}
ref.kernel @k() attributes {musa.max_threads = 0} {
  ref.return
}

// -----

// expected-error @+1 {{the arguments of a kernel's first block must have the types of its parameters}}
"ref.kernel"() <{sym_name = "k", function_type = (i32) -> ()}> ({
^entry(%x: f32):
  ref.return
}) : () -> ()

// -----

func.func @f() attributes {musa.device} {
  // expected-error @+1 {{a function ends with func.return}}
  ref.return
}

// -----

func.func @id_on_host() {
  // expected-error @+1 {{is device code, but stands in a host function}}
  %x = ref.thread_id x : i32
  return
}

// -----

func.func @id_type() attributes {musa.device} {
  // expected-error @+1 {{the result must be i32 or index, got i64}}
  %x = ref.block_id x : i64
  return
}

// -----

func.func @load_host(%h: !musa.ptr<host>) attributes {musa.device} {
  // expected-error @+1 {{device code cannot use a host pointer}}
  %x = ref.load %h : !musa.ptr<host> -> f32
  return
}

// -----

func.func @load_type(%g: !musa.ptr<global>) attributes {musa.device} {
  // expected-error @+1 {{i128 cannot be held in memory}}
  %x = ref.load %g : !musa.ptr<global> -> i128
  return
}

// -----

func.func @load_align(%g: !musa.ptr<global>) attributes {musa.device} {
  // expected-error @+1 {{'align' must be a power of two, got 12}}
  %x = ref.load %g align 12 : !musa.ptr<global> -> f32
  return
}

// -----

func.func @store_constant(%f: f32, %k: !musa.ptr<constant>) attributes {musa.device} {
  // expected-error @+1 {{device code cannot write constant memory}}
  ref.store %f, %k : f32, !musa.ptr<constant>
  return
}

// -----

func.func @gather_shape(%g: !musa.ptr<global>, %at: vector<4xi32>) attributes {musa.device} {
  // expected-error @+1 {{offsets and values must have one shape}}
  %x = ref.gather %g[%at] : !musa.ptr<global>, vector<4xi32> -> vector<2xf32>
  return
}

// -----

func.func @gather_offsets(%g: !musa.ptr<global>, %v: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{offsets must be integers, got f32}}
  %x = ref.gather %g[%v] : !musa.ptr<global>, vector<4xf32> -> vector<4xf32>
  return
}

// -----

func.func @gather_else(%g: !musa.ptr<global>, %at: vector<4xi32>, %v: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{'else' needs a mask}}
  %x = ref.gather %g[%at] else %v : !musa.ptr<global>, vector<4xi32> -> vector<4xf32>
  return
}

// -----

func.func @scatter_mask(%v: vector<4xf32>, %g: !musa.ptr<global>, %at: vector<4xi32>, %short: vector<2xi1>) attributes {musa.device} {
  // expected-error @+1 {{the mask must be vector<4xi1>, got vector<2xi1>}}
  ref.scatter %v, %g[%at] mask(%short : vector<2xi1>) : vector<4xf32>, !musa.ptr<global>, vector<4xi32>
  return
}

// -----

func.func @scatter_constant(%v: vector<4xf32>, %k: !musa.ptr<constant>, %at: vector<4xi32>) attributes {musa.device} {
  // expected-error @+1 {{device code cannot write constant memory}}
  ref.scatter %v, %k[%at] : vector<4xf32>, !musa.ptr<constant>, vector<4xi32>
  return
}

// -----

func.func @atomic_space(%l: !musa.ptr<local>, %i: i32) attributes {musa.device} {
  // expected-error @+1 {{atomics act on global or shared memory, got a local pointer}}
  %x = ref.atomic add %l, %i : !musa.ptr<local>, i32
  return
}

// -----

func.func @atomic_width(%g: !musa.ptr<global>, %c: i8) attributes {musa.device} {
  // expected-error @+1 {{takes an integer or float of 16, 32 or 64 bits, got i8}}
  %x = ref.atomic add %g, %c : !musa.ptr<global>, i8
  return
}

// -----

func.func @atomic_bits_of_float(%g: !musa.ptr<global>, %f: f32) attributes {musa.device} {
  // expected-error @+1 {{takes an integer of 16, 32 or 64 bits, got f32}}
  %x = ref.atomic xor %g, %f : !musa.ptr<global>, f32
  return
}

// -----

func.func @swap_float(%g: !musa.ptr<global>, %f: f32) attributes {musa.device} {
  // expected-error @+1 {{takes an integer of 16, 32 or 64 bits, got f32}}
  %x = ref.atomic_cas %g, %f, %f : !musa.ptr<global>, f32
  return
}

// -----

func.func @print_no_format() attributes {musa.device} {
  // expected-error @+1 {{give the format either as a string or as 'at(pointer)'}}
  %x = ref.print
  return
}

// -----

func.func @print_vector(%v: vector<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{only numbers and pointers can be printed, got vector<4xf32>}}
  %x = ref.print "%e", %v : vector<4xf32>
  return
}

// -----

// expected-error @+1 {{parameter 0 of a ref.kernel must be a pointer}}
ref.kernel @k(%x: memref<4xf32, 1>) {
  ref.return
}

// -----

func.func @alloc_space() attributes {musa.device} {
  // expected-error @+1 {{must be a local, shared or ubuf pointer, got !musa.ptr<global>}}
  %x = ref.alloc "x" 4 of f32 align 4 : !musa.ptr<global>
  return
}

// -----

func.func @alloc_count() attributes {musa.device} {
  // expected-error @+1 {{the count must not be negative, got -4}}
  %x = ref.alloc "x" -4 of f32 align 4 : !musa.ptr<shared>
  return
}

// -----

func.func @alloc_align() attributes {musa.device} {
  // expected-error @+1 {{'align' must be a power of two, got 0}}
  %x = ref.alloc "x" 4 of f32 align 0 : !musa.ptr<shared>
  return
}

// -----

func.func @local_offset() attributes {musa.device} {
  // expected-error @+1 {{local memory takes no 'offset'}}
  %x = ref.alloc "x" 4 of f32 align 4 offset 0 : !musa.ptr<local>
  return
}

// -----

func.func @alloc_offset() attributes {musa.device} {
  // expected-error @+1 {{'offset' must be 0 or a positive multiple of 4, got 2}}
  %x = ref.alloc "x" 4 of f32 align 4 offset 2 : !musa.ptr<shared>
  return
}

// -----

func.func @dynamic_align() attributes {musa.device} {
  // expected-error @+1 {{'align' must be a power of two, got 6}}
  %x, %y = ref.dynamic_shared "x" align 6
  return
}

// -----

func.func @check_kind(%b: i1) attributes {musa.device} {
  // expected-error @+1 {{there is no fault kind "oops"; there are out-of-bounds}}
  ref.check %b, "oops", "message"
  return
}

// -----

func.func @check_places(%b: i1) attributes {musa.device} {
  // expected-error @+1 {{the message has places for 1 values, got 0}}
  ref.check %b, "assert", "found {} here"
  return
}

// -----

func.func @barrier_result() attributes {musa.device} {
  // expected-error @+1 {{a barrier has a result exactly when it counts a predicate}}
  %x = "ref.barrier"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> i32
  return
}

// -----

func.func @meet() attributes {musa.device} {
  // expected-error @+1 {{the number of threads must be one of 32, 128, got 64}}
  ref.meet 64
  return
}

// -----

func.func @exchange(%i: i32, %t: tensor<4xf32>) attributes {musa.device} {
  // expected-error @+1 {{cannot be held in memory}}
  %x = ref.exchange %i, %t from %i : tensor<4xf32>
  return
}
