// RUN: musa-opt %s --symbol-dce | FileCheck %s

// The host may ask for a variable by name, and its initial value points to another.
// CHECK:      builtin.module
// CHECK-NEXT: musa.symbol @table
// CHECK-NEXT: musa.symbol @text
// CHECK-NEXT: func.func private @helper
musa.symbol @table : memref<8xi8, 1> addresses [[0, @text, 0]]
musa.symbol @text : memref<4xi8, 1> {sym_visibility = "private"}
musa.symbol @dead_variable : memref<4xi8, 1> {sym_visibility = "private"}

func.func private @helper() attributes {musa.device} {
  return
}
// CHECK-NOT: @dead
func.func private @dead_helper() attributes {musa.device} {
  return
}

// A host outside the module may launch it.
// CHECK: simt.kernel @never_launched
simt.kernel @never_launched() {
  func.call @helper() : () -> ()
  simt.return
}

// CHECK: simt.kernel @launched
simt.kernel @launched() attributes {sym_visibility = "private"} {
  simt.return
}

// CHECK-NOT: @dead
simt.kernel @dead_kernel() attributes {sym_visibility = "private"} {
  func.call @dead_helper() : () -> ()
  %v = musa.symbol_address @dead_variable : memref<4xi8, 1>
  simt.return
}

func.func private @dead_host() {
  musa.launch @dead_kernel grid [1] block [1]
  return
}

// CHECK: func.func private @main
func.func private @main() {
  musa.launch @launched grid [1] block [1]
  return
}
