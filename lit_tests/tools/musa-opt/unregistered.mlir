// RUN: musa-opt %s --allow-unregistered-dialect --canonicalize --cse | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --allow-unregistered-dialect --canonicalize --cse | FileCheck %s --check-prefix=CHECK-ALL
// RUN: not musa-opt %s 2>&1 | FileCheck %s --check-prefix=REFUSED
// REFUSED-ALL RUN: not musa-opt %s 2>&1 | FileCheck %s --check-prefix=REFUSED-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}
// REFUSED-ALL:      {{^}}
// REFUSED-ALL-SAME: {{^}}{{/.*:[0-9]+:[0-9]+}}: error: unknown operation 'their.op'; give its dialect with --load-pass-plugin or `dialects`, or else write it in generic form and pass --allow-unregistered-dialect to keep it{{$}}
// REFUSED-ALL-NEXT: {{^}}  %[[A:[-.$0-9A-Z_a-z]+]] = "their.op"(%[[M:[-.$0-9A-Z_a-z]+]]) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token{{$}}
// REFUSED-ALL-NEXT: {{^}}        ^{{$}}
// REFUSED-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// REFUSED-ALL-SAME: {{^}}[[NO_MORE]]

// Nothing is known of their effects, so they are neither merged nor erased.
// CHECK-LABEL: @f(%m: memref<4xf32, 3>)
// CHECK-NEXT:    %a = "their.op"(%m) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token
// CHECK-NEXT:    %b = "their.op"(%m)
// REFUSED: error: unknown operation 'their.op'; give its dialect with --load-pass-plugin or `dialects`, or else write it in generic form and pass --allow-unregistered-dialect
// CHECK-ALL-NEXT: {{^}}  func.func @f(%[[M:[-.$0-9A-Z_a-z]+]]: memref<4xf32, 3>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[A:[-.$0-9A-Z_a-z]+]] = "their.op"(%[[M]]) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[B:[-.$0-9A-Z_a-z]+]] = "their.op"(%[[M]]) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @f(%m: memref<4xf32, 3>) {
  %a = "their.op"(%m) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token
  %b = "their.op"(%m) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token
  return
}
