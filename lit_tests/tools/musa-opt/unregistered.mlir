// RUN: musa-opt %s --allow-unregistered-dialect --canonicalize --cse | FileCheck %s
// RUN: not musa-opt %s 2>&1 | FileCheck %s --check-prefix=REFUSED

// Nothing is known of their effects, so they are neither merged nor erased.
// CHECK-LABEL: @f(%m: memref<4xf32, 3>)
// CHECK-NEXT:    %a = "their.op"(%m) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token
// CHECK-NEXT:    %b = "their.op"(%m)
// REFUSED: error: unknown operation 'their.op'; write it in generic form and pass --allow-unregistered-dialect
func.func @f(%m: memref<4xf32, 3>) {
  %a = "their.op"(%m) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token
  %b = "their.op"(%m) {mode = #their.mode<fast>} : (memref<4xf32, 3>) -> !their.token
  return
}
