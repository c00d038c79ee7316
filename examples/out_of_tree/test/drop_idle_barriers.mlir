// RUN: musa-opt %s --drop-idle-barriers | FileCheck %s
// CHECK:      {{^}}
// CHECK-SAME: {{^}}builtin.module {{[{]$}}

// Reverses an array through shared memory. Only the first of the two barriers is needed.
// CHECK-NEXT: {{^}}  simt.kernel @reverse(%[[DATA:[-.$0-9A-Z_a-z]+]]: memref<64xf32, 1>) {{[{]$}}
// CHECK-NEXT: {{^}}    %[[BUFFER:[-.$0-9A-Z_a-z]+]] = simt.shared "buffer" : memref<64xf32, 3>{{$}}
// CHECK-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-NEXT: {{^}}    %[[MINE:[-.$0-9A-Z_a-z]+]] = memref.load %[[DATA]][%[[T]]] : memref<64xf32, 1>{{$}}
// CHECK-NEXT: {{^}}    memref.store %[[MINE]], %[[BUFFER]][%[[T]]] : memref<64xf32, 3>{{$}}
// CHECK-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-NEXT: {{^}}    %[[LAST:[-.$0-9A-Z_a-z]+]] = arith.constant 63 : index{{$}}
// CHECK-NEXT: {{^}}    %[[MIRROR:[-.$0-9A-Z_a-z]+]] = arith.subi %[[LAST]], %[[T]] : index{{$}}
// CHECK-NEXT: {{^}}    %[[THEIRS:[-.$0-9A-Z_a-z]+]] = memref.load %[[BUFFER]][%[[MIRROR]]] : memref<64xf32, 3>{{$}}
// CHECK-NEXT: {{^}}    memref.store %[[THEIRS]], %[[DATA]][%[[T]]] : memref<64xf32, 1>{{$}}
// CHECK-NEXT: {{^}}    simt.return{{$}}
// CHECK-NEXT: {{^}}  }{{$}}
simt.kernel @reverse(%data: memref<64xf32, 1>) {
  %buffer = simt.shared "buffer" : memref<64xf32, 3>
  %t = simt.thread_id x : index
  %mine = memref.load %data[%t] : memref<64xf32, 1>
  memref.store %mine, %buffer[%t] : memref<64xf32, 3>
  simt.barrier
  %last = arith.constant 63 : index
  %mirror = arith.subi %last, %t : index
  simt.barrier
  %theirs = memref.load %buffer[%mirror] : memref<64xf32, 3>
  memref.store %theirs, %data[%t] : memref<64xf32, 1>
  simt.return
}

// CHECK-NEXT: {{^}}  func.func @main(%[[INPUT:[-.$0-9A-Z_a-z]+]]: memref<64xf32>) -> memref<64xf32> {{[{]$}}
// CHECK-NEXT: {{^}}    %[[DATA:[-.$0-9A-Z_a-z]+]] = musa.malloc() : memref<64xf32, 1>{{$}}
// CHECK-NEXT: {{^}}    musa.memcpy host_to_device %[[DATA]], %[[INPUT]] : memref<64xf32, 1>, memref<64xf32>{{$}}
// CHECK-NEXT: {{^}}    musa.launch @reverse grid [1] block [64] args(%[[DATA]] : memref<64xf32, 1>){{$}}
// CHECK-NEXT: {{^}}    %[[OUTPUT:[-.$0-9A-Z_a-z]+]] = memref.alloc() : memref<64xf32>{{$}}
// CHECK-NEXT: {{^}}    musa.memcpy device_to_host %[[OUTPUT]], %[[DATA]] : memref<64xf32>, memref<64xf32, 1>{{$}}
// CHECK-NEXT: {{^}}    musa.free %[[DATA]] : memref<64xf32, 1>{{$}}
// CHECK-NEXT: {{^}}    func.return %[[OUTPUT]] : memref<64xf32>{{$}}
// CHECK-NEXT: {{^}}  }{{$}}
// CHECK-NEXT: {{^}}}{{$}}
// CHECK:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-SAME: {{^}}[[NO_MORE]]
func.func @main(%input: memref<64xf32>) -> memref<64xf32> {
  %data = musa.malloc() : memref<64xf32, 1>
  musa.memcpy host_to_device %data, %input : memref<64xf32, 1>, memref<64xf32>
  musa.launch @reverse grid [1] block [64] args(%data : memref<64xf32, 1>)
  %output = memref.alloc() : memref<64xf32>
  musa.memcpy device_to_host %output, %data : memref<64xf32>, memref<64xf32, 1>
  musa.free %data : memref<64xf32, 1>
  return %output : memref<64xf32>
}
