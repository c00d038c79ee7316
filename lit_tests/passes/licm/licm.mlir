// RUN: musa-opt %s --licm | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --licm | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-LABEL: @hoists(
// CHECK-NEXT:    %four = arith.constant 4
// CHECK-NEXT:    %quarter = arith.remsi %n, %four
// CHECK-NEXT:    scf.for %i
// CHECK-NEXT:      %row = arith.muli %i, %quarter
// CHECK-NEXT:      scf.for %j
// CHECK-NEXT:        %at = arith.addi %row, %j
// CHECK-NEXT:        %unsafe = arith.ceildivsi %n, %d
// CHECK-NEXT:        %loaded = memref.load %m[%n]
// CHECK-NEXT:        %mask = simt.activemask
// CHECK-ALL-NEXT: {{^}}  func.func @hoists(%[[M:[-.$0-9A-Z_a-z]+]]: memref<?xindex, 1>, %[[N:[-.$0-9A-Z_a-z]+]]: index, %[[D:[-.$0-9A-Z_a-z]+]]: index) attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[FOUR:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[QUARTER:[-.$0-9A-Z_a-z]+]] = arith.remsi %[[N]], %[[FOUR]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[I:[-.$0-9A-Z_a-z]+]] = %[[D]] to %[[N]] step %[[N]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[ROW:[-.$0-9A-Z_a-z]+]] = arith.muli %[[I]], %[[QUARTER]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.for %[[J:[-.$0-9A-Z_a-z]+]] = %[[D]] to %[[N]] step %[[N]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        %[[AT:[-.$0-9A-Z_a-z]+]] = arith.addi %[[ROW]], %[[J]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[UNSAFE:[-.$0-9A-Z_a-z]+]] = arith.ceildivsi %[[N]], %[[D]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[LOADED:[-.$0-9A-Z_a-z]+]] = memref.load %[[M]][%[[N]]] : memref<?xindex, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[MASK:[-.$0-9A-Z_a-z]+]] = simt.activemask{{$}}
// CHECK-ALL-NEXT: {{^}}        memref.store %[[UNSAFE]], %[[M]][%[[AT]]] : memref<?xindex, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @hoists(%m: memref<?xindex, 1>, %n: index, %d: index) attributes {musa.device} {
  scf.for %i = %d to %n step %n {
    scf.for %j = %d to %n step %n {
      %four = arith.constant 4 : index
      %quarter = arith.remsi %n, %four : index
      %row = arith.muli %i, %quarter : index
      %at = arith.addi %row, %j : index
      %unsafe = arith.ceildivsi %n, %d : index
      %loaded = memref.load %m[%n] : memref<?xindex, 1>
      %mask = simt.activemask
      memref.store %unsafe, %m[%at] : memref<?xindex, 1>
    }
  }
  return
}
