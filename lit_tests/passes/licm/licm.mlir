// RUN: musa-opt %s --licm | FileCheck %s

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
