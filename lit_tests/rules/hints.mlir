// RUN: musa-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{'musa.inline' takes "always" or "never", got "sometimes"}}
func.func @f() attributes {musa.inline = "sometimes"} {
  return
}

// -----

// expected-error @+1 {{'musa.device' takes no value, got false}}
func.func @f() attributes {musa.device = false} {
  return
}

// -----

// expected-error @+1 {{there is no attribute 'musa.devise'; did you mean 'musa.device'?}}
func.func @f() attributes {musa.devise} {
  return
}

// -----

// expected-error @+1 {{'musa.device' belongs on func.func, not on simt.kernel}}
simt.kernel @k() attributes {musa.device} {
  simt.return
}

// -----

// expected-error @+1 {{'musa.max_threads' belongs on simt.kernel or ref.kernel or vf.func, not on func.func}}
func.func @f() attributes {musa.max_threads = 32} {
  return
}

// -----

// expected-error @+1 {{'musa.restrict' belongs on a pointer or memref parameter, not on i32}}
simt.kernel @k(%n: i32 {musa.restrict}) {
  simt.return
}

// -----

func.func @unroll_text(%n: index) {
  // expected-error @+1 {{'musa.unroll' takes an integer, or no value to unroll fully}}
  scf.for %x = %n to %n step %n {
  } {musa.unroll = "full"}
  return
}

// -----

func.func @unroll_if(%b: i1) {
  // expected-error @+1 {{'musa.unroll' belongs on scf.for or scf.while, not on scf.if}}
  scf.if %b {
  } {musa.unroll = 2}
  return
}

// -----

// Attributes of a user's own are left alone.
func.func @f() attributes {musa.profiled, my.inline = 3} {
  return
}

// -----

// expected-error @+1 {{there is no attribute 'musa.taget'; did you mean 'musa.target'?}}
module attributes {musa.taget = "mp_22"} {
}

// -----

// expected-error @+1 {{'musa.target' belongs on builtin.module, not on simt.kernel}}
simt.kernel @k() attributes {musa.target = "mp_22"} {
  simt.return
}

// -----

// expected-error @+1 {{'musa.max_threads' belongs on simt.kernel or ref.kernel or vf.func, not on builtin.module}}
module attributes {musa.max_threads = 64} {
}
