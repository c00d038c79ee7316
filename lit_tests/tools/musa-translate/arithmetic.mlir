// RUN: musa-translate --emit-musa %s | FileCheck %s

// A product may be fused only where the IR allows it.
// CHECK-LABEL: float products(float a, float b) {
// CHECK-NEXT:    float rounded = musair::multiply(a, b);
// CHECK-NEXT:    float fusable = rounded * b;
func.func @products(%a: f32, %b: f32) -> f32 {
  %rounded = arith.mulf %a, %b : f32
  %fusable = arith.mulf %rounded, %b fastmath<contract> : f32
  return %fusable : f32
}

// An index is cast only where it may overflow.
// CHECK-LABEL: int64_t indices(uint32_t n, int64_t any) {
// CHECK-NEXT:    int64_t small = int32_t(n);
// CHECK-NEXT:    int64_t square = small * small;
// CHECK-NEXT:    int64_t sum = int64_t(uint64_t(square) + any);
func.func @indices(%n: i32, %any: index) -> index {
  %small = arith.index_cast %n : i32 to index
  %square = arith.muli %small, %small : index
  %sum = arith.addi %square, %any : index
  return %sum : index
}

// A shift is guarded only where its amount is not known.
// CHECK-LABEL: uint32_t shifts(uint32_t x, uint32_t n) {
// CHECK-NEXT:    uint32_t fixed = x << 3u;
// CHECK-NEXT:    uint32_t guarded = n < 32 ? fixed >> n : 0;
func.func @shifts(%x: i32, %n: i32) -> i32 {
  %c3 = arith.constant 3 : i32
  %fixed = arith.shli %x, %c3 : i32
  %guarded = arith.shrui %fixed, %n : i32
  return %guarded : i32
}
