// RUN: musa-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{parameter 0 of a VF function needs an explicit address space, global (1) or ubuf (6), got !musa.ptr}}
vf.func @f(%p: !musa.ptr) {
  vf.return
}

// -----

// expected-error @+1 {{needs an explicit address space}}
vf.func @f(%m: memref<5xi32, 5>) {
  vf.return
}

// -----

// expected-error @+1 {{pass scalars by value}}
vf.func @f(%m: memref<i32, 1>) {
  vf.return
}

// -----

// expected-error @+1 {{parameter 1 of a VF function cannot be a struct or array}}
vf.func @f(%n: i32, %s: !musa.struct<i32, f32>) {
  vf.return
}

// -----

// expected-error @+1 {{must be a scalar or a pointer, got tensor<4xf32>}}
vf.func @f(%t: tensor<4xf32>) {
  vf.return
}

// -----

// expected-error @+1 {{is a function, but VF functions cannot be called indirectly}}
vf.func @f(%g: (i32) -> ()) {
  vf.return
}

// -----

vf.kernel @k(%p: !musa.ptr) {
  // expected-error @+1 {{VF functions cannot be called indirectly; name one}}
  vf.call %p threads [32]
  vf.return
}

// -----

vf.func @f(%p: !musa.ptr<global>) {
  vf.return
}
vf.kernel @k() {
  // expected-note @+1 {{defined here}}
  %array = simt.local : memref<5xi32, 5>
  %l = musa.pointer_of %array : memref<5xi32, 5> -> !musa.ptr<local>
  %p = musa.ptr_cast %l : !musa.ptr<local> to !musa.ptr
  %g = musa.ptr_cast %p : !musa.ptr to !musa.ptr<global>
  // expected-error @+1 {{argument 0 is a stack array, which threads cannot reach}}
  vf.call @f threads [256] args(%g : !musa.ptr<global>)
  vf.return
}

// -----

vf.func @f(%p: !musa.ptr<global>) {
  vf.return
}
vf.kernel @k() {
  // expected-note @+1 {{defined here}}
  %array = simt.local : memref<1xi32, 5>
  %l = musa.pointer_of %array : memref<1xi32, 5> -> !musa.ptr<local>
  %p = musa.ptr_cast %l : !musa.ptr<local> to !musa.ptr
  %g = musa.ptr_cast %p : !musa.ptr to !musa.ptr<global>
  // expected-error @+1 {{argument 0 points to a scalar on the stack; pass scalars by value}}
  vf.call @f threads [256] args(%g : !musa.ptr<global>)
  vf.return
}

// -----

vf.func @f(%s: memref<2xi64, 6>) {
  %c0 = arith.constant 0 : index
  %address = memref.load %s[%c0] : memref<2xi64, 6>
  %p = musa.int_to_ptr %address : !musa.ptr
  // expected-error @+1 {{a VF function cannot use an address on the scalar core's stack}}
  %x = simt.load %p : !musa.ptr -> i32
  vf.return
}
vf.kernel @k() {
  %slot = arith.constant 0 : index
  %stack = simt.local : memref<i32, 5>
  %l = musa.pointer_of %stack : memref<i32, 5> -> !musa.ptr<local>
  %address = musa.ptr_to_int %l : !musa.ptr<local>
  %s = simt.shared : memref<2xi64, 6>
  // expected-note @+1 {{the address is stored here}}
  memref.store %address, %s[%slot] : memref<2xi64, 6>
  // expected-note @+1 {{called from here}}
  vf.call @f threads [256] args(%s : memref<2xi64, 6>)
  vf.return
}

// -----

// The function follows another slot than the one with the stack address.
vf.func @f(%s: memref<2xi64, 6>) {
  %c0 = arith.constant 0 : index
  %address = memref.load %s[%c0] : memref<2xi64, 6>
  %p = musa.int_to_ptr %address : !musa.ptr
  %x = simt.load %p : !musa.ptr -> i32
  vf.return
}
vf.kernel @k() {
  %slot = arith.constant 1 : index
  %stack = simt.local : memref<i32, 5>
  %l = musa.pointer_of %stack : memref<i32, 5> -> !musa.ptr<local>
  %address = musa.ptr_to_int %l : !musa.ptr<local>
  %s = simt.shared : memref<2xi64, 6>
  memref.store %address, %s[%slot] : memref<2xi64, 6>
  vf.call @f threads [256] args(%s : memref<2xi64, 6>)
  vf.return
}

// -----

vf.func @f() {
  vf.return
}
vf.kernel @k() {
  // expected-error @+1 {{'threads' has 1 to 3 extents, got 0}}
  vf.call @f threads []
  vf.return
}

// -----

vf.func @f() {
  vf.return
}
vf.kernel @k() {
  // expected-error @+1 {{each extent must be positive, got 0}}
  vf.call @f threads [4, 0]
  vf.return
}

// -----

// expected-note @+1 {{defined here}}
vf.func @f() attributes {musa.max_threads = 128} {
  vf.return
}
vf.kernel @k() {
  // expected-error @+1 {{the call starts 256 threads, but the launch bound of @f ('musa.max_threads') is 128}}
  vf.call @f threads [16, 16]
  vf.return
}

// -----

// expected-error @+1 {{a launch bound of 2048 threads, but mp_31 allows 1024}}
vf.func @f() attributes {musa.max_threads = 2048} {
  vf.return
}

// -----

// expected-note @+1 {{defined here}}
vf.func @f(%n: i32) {
  vf.return
}
vf.kernel @k() {
  // expected-error @+1 {{'@f' takes 1 arguments, got 0}}
  vf.call @f threads [32]
  vf.return
}

// -----

// expected-note @+1 {{defined here}}
func.func @f() attributes {musa.device} {
  return
}
vf.kernel @k() {
  // expected-error @+1 {{@f must be a vf.func, got a func.func}}
  vf.call @f threads [32]
  vf.return
}

// -----

vf.func @f() {
  // expected-error @+1 {{'vf.call' must stand in a vf.kernel}}
  vf.call @f threads [32]
  vf.return
}

// -----

vf.func @f() {
  vf.return
}
vf.kernel @k() {
  // expected-error @+1 {{'@f' is a vf.func, which only its own op can start}}
  func.call @f() : () -> ()
  vf.return
}

// -----

// expected-note @+1 {{defined here}}
vf.func @f() {
  vf.return
}
func.func @main() {
  // expected-error @+1 {{only a kernel can be launched, but @f is a vf.func}}
  musa.launch @f grid [1] block [32]
  return
}

// -----

// expected-note @+1 {{defined here}}
vf.kernel @k() {
  vf.return
}
func.func @main() {
  // expected-error @+1 {{a launch of a vf.kernel takes no 'block'}}
  musa.launch @k grid [1] block [32]
  return
}

// -----

vf.kernel @k() {
  // expected-error @+1 {{the scalar core has no threads, so 'simt.thread_id' belongs in a vf.func}}
  %t = simt.thread_id x : i32
  vf.return
}

// -----

func.func @f() attributes {musa.device} {
  // expected-error @+1 {{the scalar core has no threads, so 'simt.barrier' belongs in a vf.func}}
  simt.barrier
  return
}
vf.kernel @k() {
  func.call @f() : () -> ()
  vf.return
}

// -----

vf.func @f(%p: !musa.ptr<global>) {
  // expected-error @+1 {{reading a struct from global memory needs a copy function for that address space}}
  %s = simt.load %p : !musa.ptr<global> -> !musa.struct<i32, f32>
  vf.return
}

// -----

vf.func @f(%p: !musa.ptr<ubuf>) {
  %q = musa.ptr_cast %p : !musa.ptr<ubuf> to !musa.ptr
  // expected-error @+1 {{reading a struct from ubuf memory needs a copy function}}
  %s = simt.load %q : !musa.ptr -> !musa.struct<i32, f32>
  vf.return
}

// -----

// expected-note @+1 {{defined here}}
func.func private @copy(!musa.ptr<global>) -> !musa.struct<i32, f32> attributes {musa.device}
vf.func @f(%p: !musa.ptr<ubuf>) {
  // expected-error @+1 {{a struct in ubuf memory needs a copy function of type (!musa.ptr<ubuf>) -> !musa.struct<i32, f32>}}
  %s = vf.load_struct %p using @copy : !musa.ptr<ubuf> -> !musa.struct<i32, f32>
  vf.return
}

// -----

// expected-note @+1 {{defined here}}
func.func private @copy(!musa.ptr<global>) -> !musa.struct<i32, f32>
vf.func @f(%p: !musa.ptr<global>) {
  // expected-error @+1 {{the copy function @copy must be a device function}}
  %s = vf.load_struct %p using @copy : !musa.ptr<global> -> !musa.struct<i32, f32>
  vf.return
}

// -----

func.func @copy_from_local(%l: !musa.ptr<local>) attributes {musa.device} {
  // expected-error @+1 {{the pointer must be global or ubuf}}
  %x = vf.load_struct %l using @copy : !musa.ptr<local> -> !musa.struct<i32, f32>
  return
}

// -----

vf.kernel @k(%p: !musa.ptr<global>, %s: !musa.struct<i32, f32>) {
  // expected-error @+1 {{a whole struct cannot be stored to global memory; store its members}}
  simt.store %s, %p : !musa.struct<i32, f32>, !musa.ptr<global>
  vf.return
}

// -----

func.func @put(%p: !musa.ptr<ubuf>) attributes {musa.device} {
  %s = simt.undef : !musa.struct<i32, f32>
  // expected-error @+1 {{a whole struct cannot be stored to ubuf memory}}
  simt.store %s, %p : !musa.struct<i32, f32>, !musa.ptr<ubuf>
  return
}
vf.func @f(%p: !musa.ptr<ubuf>) {
  func.call @put(%p) : (!musa.ptr<ubuf>) -> ()
  vf.return
}

// -----

module attributes {musa.target = "mp_10", musa.ubuf_bytes = 1024} {
  vf.func @f() {
    // expected-note @+1 {{'b' takes 512 bytes}}
    %b = simt.shared : memref<512xi8, 6>
    vf.return
  }
  // expected-error @+1 {{'@k' needs 1536 bytes of the unified buffer, which has 1024}}
  vf.kernel @k() {
    // expected-note @+1 {{'a' takes 1024 bytes}}
    %a = simt.shared : memref<1024xi8, 6>
    vf.call @f threads [1]
    vf.return
  }
}

// -----

// expected-error @+1 {{a memory space must be none (host), 1 (global)}}
module {
  vf.kernel @k() {
    %m = memref.alloca() : memref<!musa.struct<i32>, 7>
    %s = memref.load %m[] : memref<!musa.struct<i32>, 7>
    vf.return
  }
}
