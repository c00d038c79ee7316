// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK-ALL-NEXT: {{^}}  func.func @indices(%[[I:[-.$0-9A-Z_a-z]+]]: index, %[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = affine.apply affine_map<()[s0] -> ((s0 mod 4))>()[%[[N]]]{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V1:[-.$0-9A-Z_a-z]+]] = affine.min affine_map<(d0) -> (d0, 8)>(%[[I]]){{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V2:[-.$0-9A-Z_a-z]+]] = affine.max affine_map<(d0)[s0] -> (d0, s0)>(%[[I]])[%[[N]]]{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @indices(%i: index, %n: index) {
  // CHECK: affine.apply affine_map<()[s0] -> ({{.*}}s0 mod 4{{.*}})>()[%n]
  %0 = affine.apply affine_map<()[s0] -> (s0 mod 4)>()[%n]
  // CHECK: affine.min affine_map<(d0) -> (d0, 8)>(%i)
  %1 = affine.min affine_map<(d0) -> (d0, 8)>(%i)
  // CHECK: affine.max affine_map<(d0)[s0] -> (d0, s0)>(%i)[%n]
  %2 = affine.max affine_map<(d0)[s0] -> (d0, s0)>(%i)[%n]
  return
}
