// RUN: musa-opt %s --cse --dce --canonicalize --licm --fuse-linalg | FileCheck %s

// The op has no result, and stays because it writes.
// CHECK-LABEL: func.func @shifted_copy(
// CHECK:         scf.for %[[I:.+]] = %c0 to %{{.+}} step %c1
// CHECK-NEXT:      %[[J:.+]] = affine.apply {{.*}}(%[[I]])
// CHECK-NEXT:      %[[V:.+]] = memref.load %x[%[[J]]]
// CHECK-NEXT:      memref.store %[[V]], %y[%[[I]]]
func.func @shifted_copy(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : memref<?xf32>) outs(%y : memref<?xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  }
  return
}
