// RUN: musa-opt %s --lower-simt --split-input-file --verify-diagnostics

func.func @heap() attributes {musa.device} {
  // expected-error @+1 {{use memref.alloca, simt.shared or musa.malloc}}
  %x = memref.alloc() : memref<4xf32>
  return
}

// -----

memref.global "private" constant @g : memref<1xf32> = dense<1.0>
func.func @f() attributes {musa.device} {
  // expected-error @+1 {{declare the data with musa.symbol}}
  %x = memref.get_global @g : memref<1xf32>
  return
}

// -----

func.func @dynamic_array(%n: index) attributes {musa.device} {
  // expected-error @+1 {{device code needs a static shape and layout}}
  %x = memref.alloca(%n) : memref<?xf32, 5>
  return
}

// -----

func.func @shared_array() attributes {musa.device} {
  // expected-error @+1 {{for shared memory use simt.shared}}
  %x = memref.alloca() : memref<4xf32, 3>
  return
}

// -----

func.func @unranked(%dev: memref<8xf32, 1>) attributes {musa.device} {
  // expected-error @+1 {{device code needs memrefs of known rank}}
  %x = memref.cast %dev : memref<8xf32, 1> to memref<*xf32, 1>
  return
}

// -----

func.func @constant_written(%f: f32, %rom: memref<8xf32, 4>, %n: index) attributes {musa.device} {
  // expected-error @+1 {{device code cannot write constant memory}}
  memref.store %f, %rom[%n] : memref<8xf32, 4>
  return
}

// -----

func.func @byte_atomic(%c: i8, %n: index) attributes {musa.device} {
  %m = simt.shared : memref<4xi8, 3>
  // expected-error @+1 {{of 16, 32 or 64 bits, got i8}}
  %x = memref.atomic_rmw addi %c, %m[%n] : (i8, memref<4xi8, 3>) -> i8
  return
}

// -----

func.func @dimension(%dev: memref<8xf32, 1>) attributes {musa.device} {
  %c3 = arith.constant 3 : index
  // expected-error @+1 {{so there is no dimension 3}}
  %x = memref.dim %dev, %c3 : memref<8xf32, 1>
  return
}

// -----

// expected-error @+1 {{device code needs a layout with one stride for each dimension}}
func.func @f(%m: memref<4x4xf32, affine_map<(i, j) -> (i floordiv 2, j)>, 1>) attributes {musa.device} {
  return
}

// -----

// expected-error @+1 {{a memory space must be}}
func.func @f(%m: memref<4xf32, 7>) attributes {musa.device} {
  return
}

// -----

// expected-error @+1 {{run --lower-vf before --lower-simt}}
vf.func @f() {
  vf.return
}

// -----

func.func @other_region(%m: memref<f32, 1>) attributes {musa.device} {
  // expected-error @+1 {{the only regions that device code may have are those of scf}}
  builtin.module {
  }
  return
}

// -----

func.func private @f(memref<f32, 1>) attributes {musa.device}
// expected-error @+1 {{run --lower-tile first}}
tile.kernel @k(%m: memref<f32, 1>) {
  func.call @f(%m) : (memref<f32, 1>) -> ()
  tile.return
}

// -----

// expected-error @+1 {{it still lacks its barriers; run --place-barriers first, or --lower-tile}}
simt.kernel @unfinished() attributes {musa.from_tiles = "packed"} {
  simt.return
}
