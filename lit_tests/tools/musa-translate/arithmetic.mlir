// RUN: musa-translate --emit-musa %s | FileCheck %s
// CHECK-ALL RUN: musa-translate --emit-musa %s | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}// MUSA C++ for mp_31, written by musa-translate.{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// Results rest on the assertions, so a release build keeps them.{{$}}
// CHECK-ALL-NEXT: {{^}}#undef NDEBUG{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}#include <assert.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <math.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdint.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdio.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdlib.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <string.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <musa_runtime.h>{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}namespace musair {{[{]$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// MUSAIR_HELPER: a helper for both sides.{{$}}
// CHECK-ALL-NEXT: {{^}}#define MUSAIR_HELPER static __host__ __device__ __forceinline__{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// multiply: a product that is rounded. Compilers fuse a plain one with a sum, whatever a pragma says.{{$}}
// CHECK-ALL-NEXT: {{^}}template <class T> MUSAIR_HELPER T multiply(T a, T b) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}#ifdef __MUSA_ARCH__{{$}}
// CHECK-ALL-NEXT: {{^}}  return sizeof(T) == 4 ? T(__fmul_rn(a, b)) : T(__dmul_rn(a, b));{{$}}
// CHECK-ALL-NEXT: {{^}}#else{{$}}
// CHECK-ALL-NEXT: {{^}}  volatile T product = a * b;{{$}}
// CHECK-ALL-NEXT: {{^}}  return product;{{$}}
// CHECK-ALL-NEXT: {{^}}#endif{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}namespace program {{[{]$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}float products(float a, float b) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  float rounded = musair::multiply(a, b);{{$}}
// CHECK-ALL-NEXT: {{^}}  float fusable = rounded * b;{{$}}
// CHECK-ALL-NEXT: {{^}}  return fusable;{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}int64_t indices(uint32_t n, int64_t any) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  int64_t small = int32_t(n);{{$}}
// CHECK-ALL-NEXT: {{^}}  int64_t square = small * small;{{$}}
// CHECK-ALL-NEXT: {{^}}  int64_t sum = int64_t(uint64_t(square) + any);{{$}}
// CHECK-ALL-NEXT: {{^}}  return sum;{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}uint32_t shifts(uint32_t x, uint32_t n) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  uint32_t fixed = x << 3u;{{$}}
// CHECK-ALL-NEXT: {{^}}  uint32_t guarded = n < 32 ? fixed >> n : 0;{{$}}
// CHECK-ALL-NEXT: {{^}}  return guarded;{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]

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
