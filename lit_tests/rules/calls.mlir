// RUN: musa-opt %s --split-input-file --verify-diagnostics

// Each side may call its own functions, and those of both.
func.func @both() attributes {musa.host, musa.device} {
  return
}
func.func @device() attributes {musa.device} {
  func.call @both() : () -> ()
  return
}
func.func @host() attributes {musa.host} {
  func.call @both() : () -> ()
  return
}
simt.kernel @k() {
  func.call @device() : () -> ()
  simt.return
}

// -----

func.func @host() {
  return
}
simt.kernel @k() {
  // expected-error @+1 {{device code cannot call the host function '@host'}}
  func.call @host() : () -> ()
  simt.return
}

// -----

func.func @device() attributes {musa.device} {
  return
}
func.func @main() {
  // expected-error @+1 {{host code cannot call the device function '@device'}}
  func.call @device() : () -> ()
  return
}

// -----

func.func @host() {
  return
}
func.func @both() attributes {musa.host, musa.device} {
  // expected-error @+1 {{device code cannot call the host function '@host'}}
  func.call @host() : () -> ()
  return
}

// -----

func.func @device() attributes {musa.device} {
  return
}
func.func @both() attributes {musa.host, musa.device} {
  // expected-error @+1 {{host code cannot call the device function '@device'}}
  func.call @device() : () -> ()
  return
}

// -----

simt.kernel @k() {
  simt.return
}
func.func @main() {
  // expected-error @+1 {{'@k' is a simt.kernel, which only its own op can start}}
  func.call @k() : () -> ()
  return
}

// -----

simt.kernel @k() {
  // expected-error @+1 {{'musa.launch' is host code}}
  musa.launch @k grid [1] block [1]
  simt.return
}

// -----

func.func @f() attributes {musa.device} {
  // expected-error @+1 {{recursion is not supported (@f -> @f)}}
  func.call @f() : () -> ()
  return
}

// -----

func.func @main() {
  func.call @a() : () -> ()
  return
}
func.func @a() {
  func.call @b() : () -> ()
  return
}
func.func @b() {
  // expected-error @+1 {{recursion is not supported (@a -> @b -> @a)}}
  func.call @a() : () -> ()
  return
}
