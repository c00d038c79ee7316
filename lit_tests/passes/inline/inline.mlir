// RUN: musa-opt %s --inline='max_ops=3' --remarks --verify-diagnostics | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --inline='max_ops=3' --remarks --verify-diagnostics | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-NOT: @forced
func.func private @forced(%x: i32) -> i32 attributes {musa.device, musa.inline = "always"} {
  %a = arith.muli %x, %x : i32
  %b = func.call @small(%a) : (i32) -> i32
  return %b : i32
}
// CHECK: func.func @small
// CHECK-ALL-NEXT: {{^}}  func.func @small(%[[X:[-.$0-9A-Z_a-z]+]]: i32) -> i32 attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = arith.addi %[[X]], %[[X]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[A]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @small(%x: i32) -> i32 attributes {musa.device} {
  %a = arith.addi %x, %x : i32
  return %a : i32
}
// CHECK-ALL-NEXT: {{^}}  func.func private @barred() attributes {musa.device, musa.inline = "never"} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func private @barred() attributes {musa.device, musa.inline = "never"} {
  return
}
// CHECK-ALL-NEXT: {{^}}  func.func private @large() attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func private @large() attributes {musa.device} {
  simt.barrier
  simt.barrier
  return
}
// CHECK-ALL-NEXT: {{^}}  func.func private @scratch() attributes {musa.device, musa.inline = "always"} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[BUFFER:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<4xi32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func private @scratch() attributes {musa.device, musa.inline = "always"} {
  %buffer = simt.shared : memref<4xi32, 3>
  return
}
// CHECK-ALL-NEXT: {{^}}  func.func private @elsewhere() -> () attributes {musa.device}{{$}}
func.func private @elsewhere() attributes {musa.device}

// CHECK-LABEL: simt.kernel @hints(
// CHECK-NEXT:    %[[SQUARE:.+]] = arith.muli %x, %x
// CHECK-NEXT:    %[[DOUBLE:.+]] = arith.addi %[[SQUARE]], %[[SQUARE]]
// CHECK-NEXT:    arith.muli %[[DOUBLE]], %[[DOUBLE]]
// CHECK-NEXT:    arith.addi
// CHECK-NEXT:    func.call @barred
// CHECK-ALL-NEXT: {{^}}  simt.kernel @hints(%[[X:[-.$0-9A-Z_a-z]+]]: i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = arith.muli %[[X]], %[[X]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[A_1:[-.$0-9A-Z_a-z]+]] = arith.addi %[[A]], %[[A]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[A_2:[-.$0-9A-Z_a-z]+]] = arith.muli %[[A_1]], %[[A_1]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[A_3:[-.$0-9A-Z_a-z]+]] = arith.addi %[[A_2]], %[[A_2]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    func.call @barred() : () -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    func.call @large() : () -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    func.call @large() : () -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    func.call @scratch() : () -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    func.call @scratch() : () -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    func.call @elsewhere() : () -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @hints(%x: i32) {
  %a = func.call @forced(%x) : (i32) -> i32
  %b = func.call @forced(%a) : (i32) -> i32
  // expected-remark @+1 {{@barred is not inlined: its hint is "never"}}
  func.call @barred() : () -> ()
  // expected-remark @+1 {{it has 4 ops, and max_ops is 3}}
  func.call @large() : () -> ()
  // expected-remark @+1 {{it has 4 ops}}
  func.call @large() : () -> ()
  // expected-remark @+1 {{its callers share its shared memory}}
  func.call @scratch() : () -> ()
  // expected-remark @+1 {{its callers share its shared memory}}
  func.call @scratch() : () -> ()
  // expected-remark @+1 {{it has no body}}
  func.call @elsewhere() : () -> ()
  simt.return
}

// A function that is called once goes in whatever its size, and flat code stays flat.
// CHECK-NOT:   @once
// CHECK-LABEL: ref.kernel @flat(
// CHECK-NEXT:    cf.cond_br %p, ^[[YES:.+]], ^[[NO:.+]]
// CHECK-NEXT:  ^[[YES]]:
// CHECK-NEXT:    cf.br ^[[AFTER:.+]](%x : i32)
// CHECK-NEXT:  ^[[NO]]:
// CHECK-NEXT:    cf.br ^[[AFTER]](%y : i32)
// CHECK-NEXT:  ^[[AFTER]](%chosen: i32):
// CHECK-NEXT:    ref.warp_sync %chosen
func.func private @once(%c: i1, %a: i32, %b: i32) -> i32 attributes {musa.device} {
  cf.cond_br %c, ^yes, ^no
^yes:
  return %a : i32
^no:
  return %b : i32
}
// CHECK-ALL-NEXT: {{^}}  ref.kernel @flat(%[[P:[-.$0-9A-Z_a-z]+]]: i1, %[[X:[-.$0-9A-Z_a-z]+]]: i32, %[[Y:[-.$0-9A-Z_a-z]+]]: i32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    cf.cond_br %[[P]], ^[[YES:[-.$0-9A-Z_a-z]+]], ^[[NO:[-.$0-9A-Z_a-z]+]]{{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[YES]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[ENDREGION:[-.$0-9A-Z_a-z]+]](%[[X]] : i32){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[NO]]:{{$}}
// CHECK-ALL-NEXT: {{^}}    cf.br ^[[ENDREGION]](%[[Y]] : i32){{$}}
// CHECK-ALL-NEXT: {{^}}  ^[[ENDREGION]](%[[CHOSEN:[-.$0-9A-Z_a-z]+]]: i32):{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.warp_sync %[[CHOSEN]]{{$}}
// CHECK-ALL-NEXT: {{^}}    ref.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
ref.kernel @flat(%p: i1, %x: i32, %y: i32) {
  %chosen = func.call @once(%p, %x, %y) : (i1, i32, i32) -> i32
  ref.warp_sync %chosen
  ref.return
}
