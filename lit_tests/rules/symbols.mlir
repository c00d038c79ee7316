// RUN: musa-opt %s --split-input-file --verify-diagnostics

simt.kernel @k(%n: i32) {
  simt.return
}
func.func @main(%n: i32) {
  // expected-error @+1 {{the module defines no '@kk'; did you mean '@k'?}}
  musa.launch @kk grid [1] block [1]
  return
}

// -----

simt.kernel @k(%n: i32) {
  simt.return
}
func.func @main(%n: i32) {
  // expected-error @+1 {{@inner::@k is in another module}}
  musa.launch @inner::@k grid [1] block [1]
  return
}

// -----

// expected-note @+1 {{defined here}}
func.func private @f()
func.func @main(%n: i32) {
  // expected-error @+1 {{only a kernel can be launched, but @f is a func.func}}
  musa.launch @f grid [1] block [1]
  return
}

// -----

// expected-note @+1 {{defined here}}
simt.kernel @k(%n: i32) {
  simt.return
}
func.func @main(%n: i32) {
  // expected-error @+1 {{a launch of a simt.kernel needs 'block [...]'}}
  musa.launch @k grid [1] args(%n : i32)
  return
}

// -----

// expected-note @+1 {{defined here}}
tile.kernel @k() {
  tile.return
}
func.func @main(%n: i32) {
  // expected-error @+1 {{a launch of a tile.kernel takes no 'block'}}
  musa.launch @k grid [1] block [32]
  return
}

// -----

// expected-note @+1 {{defined here}}
simt.kernel @k(%n: i32) {
  simt.return
}
func.func @main(%n: i32) {
  // expected-error @+1 {{'@k' takes 1 arguments, got 0}}
  musa.launch @k grid [1] block [1]
  return
}

// -----

// expected-note @+1 {{defined here}}
simt.kernel @k(%n: i32) {
  simt.return
}
func.func @main(%n: i64) {
  // expected-error @+1 {{argument 0 of '@k' must be i32, got i64}}
  musa.launch @k grid [1] block [1] args(%n : i64)
  return
}

// -----

// expected-note @+1 {{defined here}}
simt.kernel @k(%n: i32) {
  simt.return
}
func.func @main(%n: i32) {
  // expected-error @+1 {{'@k' must be a musa.symbol, got a simt.kernel}}
  %x = musa.symbol_size @k
  return
}

// -----

// expected-note @+1 {{defined here}}
musa.symbol @x : memref<2xf32, 4>
func.func @main(%n: i32) {
  // expected-error @+1 {{the address of @x must be memref<2xf32, 4}}
  %x = musa.symbol_address @x : memref<4xf32, 4>
  return
}

// -----

// expected-note @+1 {{defined here}}
musa.symbol @x : memref<2xf32, 4>
func.func @main(%n: i32) {
  // expected-error @+1 {{must be !musa.ptr<constant> or generic, got !musa.ptr<global>}}
  %x = musa.symbol_address @x : !musa.ptr<global>
  return
}

// -----

musa.symbol @x : memref<2xf32, 3>
func.func @main(%n: i32) {
  // expected-error @+1 {{'@x' is in shared memory, which the host cannot reach}}
  %x = musa.symbol_address @x : !musa.ptr
  return
}

// -----

// expected-note @+1 {{defined here}}
musa.symbol @x : memref<2xf32, 1>
func.func @main(%m: memref<4xf32>) {
  // expected-error @+1 {{the copy has 16 bytes, but @x has 8}}
  musa.memcpy_to_symbol @x, %m : memref<4xf32>
  return
}

// -----

// expected-error @+1 {{the module defines no '@y'}}
musa.symbol @x : memref<1xi64, 1> addresses [[0, @y, 0]]

// -----

// expected-note @+1 {{defined here}}
musa.symbol @y : memref<1xi64, 3>
// expected-error @+1 {{'@y' is in shared memory, so it has no fixed address}}
musa.symbol @x : memref<1xi64, 1> addresses [[0, @y, 0]]
