// RUN: musa-opt %s --lower-vf --split-input-file --verify-diagnostics

// expected-warning @+1 {{'musa.inline' is ignored on a VF function}}
vf.func @f() attributes {musa.inline = "never"} {
  vf.return
}

// -----

func.func @g() attributes {musa.device} {
  // expected-error @+1 {{VF code reaches this buffer by several calls}}
  %x = simt.shared : memref<4xi32, 6>
  return
}
vf.func @f() {
  func.call @g() : () -> ()
  func.call @g() : () -> ()
  vf.return
}

// -----

func.func private @g() -> memref<4xi32, 1> attributes {musa.device}
vf.kernel @k() {
  // expected-error @+1 {{on the scalar core a call cannot give a memref}}
  %m = func.call @g() : () -> memref<4xi32, 1>
  vf.return
}
