// RUN: musa-opt %s --dce | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --dce | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-LABEL: @erases(
// CHECK-NEXT:    return %x
// CHECK-NEXT:  }
// CHECK-ALL-NEXT: {{^}}  func.func @erases(%[[X:[-.$0-9A-Z_a-z]+]]: i32, %[[C:[-.$0-9A-Z_a-z]+]]: i1, %[[M:[-.$0-9A-Z_a-z]+]]: memref<i32>) -> i32 {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    func.return %[[X]] : i32{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
func.func @erases(%x: i32, %c: i1, %m: memref<i32>) -> i32 {
  %a = arith.addi %x, %x : i32
  %buffer = memref.alloc() : memref<4xf32>
  %r = scf.if %c -> i32 {
    %v = memref.load %m[] : memref<i32>
    scf.yield %v : i32
  } else {
    scf.yield %a : i32
  }
  return %x : i32
^unreachable:
  memref.store %r, %m[] : memref<i32>
  cf.br ^unreachable
}

// CHECK-LABEL: @keeps(
// CHECK-NEXT:    simt.vote any %mask, %c
// CHECK-NEXT:    simt.load volatile %p
// CHECK-NEXT:    scf.while
// CHECK-NEXT:      scf.condition(%c)
// CHECK-ALL-NEXT: {{^}}  func.func @keeps(%[[MASK:[-.$0-9A-Z_a-z]+]]: i32, %[[C:[-.$0-9A-Z_a-z]+]]: i1, %[[P:[-.$0-9A-Z_a-z]+]]: !musa.ptr<global>) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[ANY:[-.$0-9A-Z_a-z]+]] = simt.vote any %[[MASK]], %[[C]] : i1{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V:[-.$0-9A-Z_a-z]+]] = simt.load volatile %[[P]] : !musa.ptr<global> -> i32{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.while () : () -> () {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      scf.condition(%[[C]]){{$}}
// CHECK-ALL-NEXT: {{^}}    } do {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @keeps(%mask: i32, %c: i1, %p: !musa.ptr<global>) attributes {musa.device} {
  %any = simt.vote any %mask, %c : i1
  %v = simt.load volatile %p : !musa.ptr<global> -> i32
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  return
}
