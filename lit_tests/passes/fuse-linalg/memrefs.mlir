// RUN: musa-opt %s --cse --dce --canonicalize --licm --fuse-linalg | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --cse --dce --canonicalize --licm --fuse-linalg | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// The op has no result, and stays because it writes.
// CHECK-LABEL: func.func @shifted_copy(
// CHECK:         scf.for %[[I:.+]] = %c0 to %{{.+}} step %c1
// CHECK-NEXT:      %[[J:.+]] = affine.apply {{.*}}(%[[I]])
// CHECK-NEXT:      %[[V:.+]] = memref.load %x[%[[J]]]
// CHECK-NEXT:      memref.store %[[V]], %y[%[[I]]]
// CHECK-ALL-NEXT: {{^}}  func.func @shifted_copy(%[[X:[-.$0-9A-Z_a-z]+]]: memref<?xf32>, %[[Y:[-.$0-9A-Z_a-z]+]]: memref<?xf32>) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[V0:[-.$0-9A-Z_a-z]+]] = memref.dim %[[Y]], %[[C0]] : memref<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.for %[[V1:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[V0]] step %[[C1]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V2:[-.$0-9A-Z_a-z]+]] = affine.apply affine_map<(d0) -> ((d0 + 1))>(%[[V1]]){{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V3:[-.$0-9A-Z_a-z]+]] = memref.load %[[X]][%[[V2]]] : memref<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}      memref.store %[[V3]], %[[Y]][%[[V1]]] : memref<?xf32>{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
func.func @shifted_copy(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : memref<?xf32>) outs(%y : memref<?xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  }
  return
}
