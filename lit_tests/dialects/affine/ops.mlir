// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | musa-opt | FileCheck %s

func.func @indices(%i: index, %n: index) {
  // CHECK: affine.apply affine_map<()[s0] -> ({{.*}}s0 mod 4{{.*}})>()[%n]
  %0 = affine.apply affine_map<()[s0] -> (s0 mod 4)>()[%n]
  // CHECK: affine.min affine_map<(d0) -> (d0, 8)>(%i)
  %1 = affine.min affine_map<(d0) -> (d0, 8)>(%i)
  // CHECK: affine.max affine_map<(d0)[s0] -> (d0, s0)>(%i)[%n]
  %2 = affine.max affine_map<(d0)[s0] -> (d0, s0)>(%i)[%n]
  return
}
