// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @use_before_definition() -> i32 {
  // expected-error @+1 {{operand #0 of 'arith.addi' does not dominate this use}}
  %a = arith.addi %b, %b : i32
  // expected-note @+1 {{it is defined here}}
  %b = arith.constant 1 : i32
  return %a : i32
}

// -----

func.func @self_use() -> i32 {
  %a = arith.addi %a, %a : i32 // expected-error {{does not dominate}}
  return %a : i32
}

// -----

func.func @one_arm_defines(%c: i1) -> i32 {
  cf.cond_br %c, ^left, ^join
^left:
  %a = arith.constant 1 : i32
  cf.br ^join
^join:
  // expected-error @below {{does not dominate}}
  return %a : i32
}

// -----

%outer = arith.constant 1 : i32
func.func @captures() -> i32 {
  return %outer : i32
  // expected-error @above {{is defined outside the 'func.func' around it}}
}

// -----

func.func @undefined() -> i32 {
  // expected-error @+1 {{use of undefined value %nothing}}
  return %nothing : i32
}

// -----

func.func @too_large() {
  // expected-error-re @+1 {{value 300 {{.*}} i8}}
  %a = arith.constant 300 : i8
  return
}

// -----

func.func @misspelt(%a: i32) {
  // expected-error @+1 {{unknown operation 'arith.addii'; did you mean 'arith.addi'?}}
  %b = arith.addii %a, %a : i32
  return
}

// -----

// expected-error @+1 {{unknown target "mp_99"}}
module attributes {musa.target = "mp_99"} {}

// -----

func.func @defined_inside_its_user(%n: index) {
  // expected-error @+1 {{operand #1 of 'scf.for' does not dominate this use}}
  scf.for %i = %n to %inner step %n {
    %inner = arith.constant 1 : index
  }
  return
}
