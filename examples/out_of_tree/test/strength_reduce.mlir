// RUN: musa-opt %s --strength-reduce='smallest=4' --dce | FileCheck %s
// CHECK:      {{^}}
// CHECK-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-NEXT: {{^}}  func.func @row_and_column(%[[I:[-.$0-9A-Z_a-z]+]]: i32) -> (i32, i32, i32, i32) {{[{]$}}
// CHECK-NEXT: {{^}}    %[[C2:[-.$0-9A-Z_a-z]+]] = arith.constant 2 : i32{{$}}
// CHECK-NEXT: {{^}}    %[[C12:[-.$0-9A-Z_a-z]+]] = arith.constant 12 : i32{{$}}
// CHECK-NEXT: {{^}}    %[[ROW:[-.$0-9A-Z_a-z]+]] = arith.constant 5 : i32{{$}}
// CHECK-NEXT: {{^}}    %[[ROW_1:[-.$0-9A-Z_a-z]+]] = arith.shrui %[[I]], %[[ROW]] : i32{{$}}
// CHECK-NEXT: {{^}}    %[[COLUMN:[-.$0-9A-Z_a-z]+]] = arith.constant 31 : i32{{$}}
// CHECK-NEXT: {{^}}    %[[COLUMN_1:[-.$0-9A-Z_a-z]+]] = arith.andi %[[I]], %[[COLUMN]] : i32{{$}}
// CHECK-NEXT: {{^}}    %[[SMALL:[-.$0-9A-Z_a-z]+]] = arith.muli %[[I]], %[[C2]] : i32{{$}}
// CHECK-NEXT: {{^}}    %[[ODD:[-.$0-9A-Z_a-z]+]] = arith.muli %[[I]], %[[C12]] : i32{{$}}
// CHECK-NEXT: {{^}}    func.return %[[ROW_1]], %[[COLUMN_1]], %[[SMALL]], %[[ODD]] : i32, i32, i32, i32{{$}}
// CHECK-NEXT: {{^}}  }{{$}}
// CHECK-NEXT: {{^}}}{{$}}
// CHECK:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-SAME: {{^}}[[NO_MORE]]
func.func @row_and_column(%i: i32) -> (i32, i32, i32, i32) {
  %c2 = arith.constant 2 : i32
  %c12 = arith.constant 12 : i32
  %c32 = arith.constant 32 : i32
  %row = arith.divui %i, %c32 : i32
  %column = arith.remui %i, %c32 : i32
  %small = arith.muli %i, %c2 : i32
  %odd = arith.muli %i, %c12 : i32
  return %row, %column, %small, %odd : i32, i32, i32, i32
}
