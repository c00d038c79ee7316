// RUN: musa-opt %s --split-input-file --verify-diagnostics

module attributes {musa.target = "mp_22"} {
  simt.kernel @k() {
    // expected-error @+1 {{'tme.barrier_record' needs TME, but mp_22 has no TME; mp_31 would take it}}
    tme.barrier_record 1
    simt.return
  }
}

// -----

module attributes {musa.target = "mp_21"} {
  func.func @main() {
    // expected-error @+1 {{mp_21 has no TME; mp_31 would take it}}
    %x = musa.encode_im2col padding [0] stride [1] dilation [1]
    return
  }
}

// -----

module attributes {musa.target = "mp_21"} {
  simt.kernel @k(%f: f32) {
    // expected-error @+1 {{mp_21 has no WMMA; mp_22 or mp_31 would take it}}
    %x = tce.wmma.fill %f : f32 -> !tce.fragment<acc, 16x16x16, f32>
    simt.return
  }
}

// -----

module attributes {musa.target = "mp_31"} {
  simt.kernel @k(%f: f32) {
    // expected-error @+1 {{16x16x64); mp_22 would take it}}
    %x = tce.wmma.fill %f : f32 -> !tce.fragment<acc, 32x32x16, f32>
    simt.return
  }
}

// -----

module attributes {musa.target = "mp_22"} {
  simt.kernel @k(%c: i8) {
    // expected-error @+1 {{mp_22 has no WMMA 16x16x16 for i8 (it has 32x32x32); mp_31 would take it}}
    %x = tce.wmma.fill %c : i8 -> !tce.fragment<a, 16x16x16, i8, row>
    simt.return
  }
}

// -----

module attributes {musa.target = "mp_21"} {
  simt.kernel @k(%f: f32) {
    // expected-error @+1 {{'arith.truncf' uses bf16, but mp_21 has no bf16; mp_22 or mp_31 would take it}}
    %x = arith.truncf %f : f32 to bf16
    simt.return
  }
}

// -----

module attributes {musa.target = "mp_10"} {
  simt.kernel @k(%d: f64) {
    // expected-error @+1 {{'arith.addf' uses f64, but mp_10 has no f64; mp_21 or mp_22 or mp_31 would take it}}
    %x = arith.addf %d, %d : f64
    simt.return
  }
}

// -----

module attributes {musa.target = "mp_10"} {
  // expected-error @+1 {{but mp_10 has no f64}}
  simt.kernel @k(%x: memref<4xf64, 1>) {
    simt.return
  }
}

// -----

module attributes {musa.target = "mp_10"} {
  func.func @main() {
    // expected-error @+1 {{'tensor.empty' uses tensor<4xf64>, but mp_10 has no f64}}
    %x = tensor.empty() : tensor<4xf64>
    return
  }
}

// -----

// The host computes in f64 on any target, and the device may convert and print one.
module attributes {musa.target = "mp_10"} {
  simt.kernel @k(%d: f64) {
    %c = arith.constant 1.0e-5 : f64
    %f = arith.truncf %c : f64 to f32
    %wide = arith.extf %f : f32 to f64
    %n = simt.printf "%f %f", %wide, %d : f64, f64
    simt.return
  }
  func.func @main(%d: f64) {
    %x = arith.addf %d, %d : f64
    return
  }
}

// -----

simt.kernel @k() {
  simt.return
}
func.func @main() {
  // expected-error @+1 {{the block has 1056 threads, but mp_31 allows 1024; no target would take it}}
  musa.launch @k grid [1] block [32, 33]
  return
}

// -----

simt.kernel @k() {
  simt.return
}
func.func @main(%n: index) {
  %c = arith.constant 2048 : index
  // expected-error @+1 {{the block has at least 2048 threads}}
  musa.launch @k grid [1] block [%c, %n]
  return
}

// -----

// A launch that may be skipped is checked when it runs.
simt.kernel @k() {
  simt.return
}
func.func @main(%b: i1) {
  %c = arith.constant 2048 : index
  scf.if %b {
    musa.launch @k grid [1] block [%c]
  }
  return
}

// -----

// expected-error @+1 {{'@k' has a launch bound of 2048 threads, but mp_31 allows 1024}}
simt.kernel @k() attributes {musa.max_threads = 2048} {
  simt.return
}

// -----

// expected-note @+1 {{is set here}}
simt.kernel @k() attributes {musa.max_threads = 128} {
  simt.return
}
func.func @main() {
  // expected-error @+1 {{the block has 129 threads, but the launch bound of @k is 128}}
  musa.launch @k grid [1] block [129]
  return
}

// -----

// A buffer counts once, however many calls reach it.
module attributes {musa.target = "mp_21"} {
  func.func @f() attributes {musa.device} {
    %x = simt.shared : memref<28672xi8, 3>
    return
  }
  simt.kernel @k() {
    func.call @f() : () -> ()
    func.call @f() : () -> ()
    simt.return
  }
}

// -----

module attributes {musa.target = "mp_21"} {
  // expected-note @+1 {{'table' takes 1 bytes}}
  musa.symbol @table : memref<1xi8, 3>
  func.func @f() attributes {musa.device} {
    // expected-note @+1 {{'tile' takes 28672 bytes}}
    %tile = simt.shared : memref<7168xf32, 3>
    return
  }
  // expected-error @+1 {{'@k' needs 28673 bytes of shared memory, but mp_21 allows 28672; mp_22 or mp_31 would take it}}
  simt.kernel @k() {
    func.call @f() : () -> ()
    %p = musa.symbol_address @table : !musa.ptr
    simt.return
  }
}

// -----

// expected-error @+1 {{but mp_31 allows 196608; no target would take it}}
ref.kernel @k() {
  // expected-note @+1 {{takes 196609 bytes}}
  %x = ref.alloc "x" 196609 of i8 align 1 : !musa.ptr<shared>
  ref.return
}

// -----

module attributes {musa.target = "mp_22"} {
  simt.kernel @k() {
    %x = simt.shared : memref<1024xi8, 3>
    simt.return
  }
  func.func @main() {
    %c = arith.constant 73000 : index
    // expected-error @+1 {{the launch needs 74024 bytes of shared memory, 73000 of them dynamic, but mp_22 allows 73728; mp_31 would take it}}
    musa.launch @k grid [1] block [1] shared %c
    return
  }
}

// -----

musa.symbol @a : memref<40960xf32, 4>
musa.symbol @text readonly : memref<64xi8, 4>
// expected-error @+1 {{with '@b' the module needs 163844 bytes of constant memory, but mp_31 allows 163840}}
musa.symbol @b : memref<1xf32, 4>

// -----

// expected-error @+1 {{'musa.device_count' must be an integer between 1 and 64, got 0}}
module attributes {musa.target = "mp_31", musa.device_count = 0} {
}

// -----

module {
  // expected-error @+1 {{'musa.target' must be one of mp_10, mp_21, mp_22, mp_31, got "mp_99"}}
  module attributes {musa.target = "mp_99"} {
  }
}
// -----

// expected-error @+1 {{unknown target "sm_90" in 'musa.target'; choose from mp_10}}
module attributes {musa.target = "sm_90"} {
}
