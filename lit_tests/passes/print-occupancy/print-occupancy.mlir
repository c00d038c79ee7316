// RUN: musa-opt %s --print-occupancy --target mp_21 | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --print-occupancy --target mp_21 | FileCheck %s --check-prefix=CHECK-ALL
// RUN: musa-opt %s --print-occupancy --target mp_10 | FileCheck %s --check-prefix=OLD
// OLD-ALL RUN: musa-opt %s --print-occupancy --target mp_10 | FileCheck %s --check-prefix=OLD-ALL
// RUN: musa-opt %s --print-occupancy | musa-opt --print-occupancy | FileCheck %s --check-prefix=NEW
// NEW-ALL RUN: musa-opt %s --print-occupancy | musa-opt --print-occupancy | FileCheck %s --check-prefix=NEW-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}// @tiled on mp_21{{$}}
// CHECK-ALL-NEXT: {{^}}//   threads per block: 200{{$}}
// CHECK-ALL-NEXT: {{^}}//   warps per block: 2{{$}}
// CHECK-ALL-NEXT: {{^}}//   shared bytes: 4096{{$}}
// CHECK-ALL-NEXT: {{^}}//   blocks per MP: at most 7{{$}}
// CHECK-ALL-NEXT: {{^}}//   warps per MP: at most 14{{$}}
// CHECK-ALL-NEXT: {{^}}//   limited by: shared memory{{$}}
// CHECK-ALL-NEXT: {{^}}//   unknown limits: registers, resident blocks{{$}}
// CHECK-ALL-NEXT: {{^}}// @tiled on mp_21{{$}}
// CHECK-ALL-NEXT: {{^}}//   threads per block: 1024{{$}}
// CHECK-ALL-NEXT: {{^}}//   warps per block: 8{{$}}
// CHECK-ALL-NEXT: {{^}}//   shared bytes: 4608{{$}}
// CHECK-ALL-NEXT: {{^}}//   blocks per MP: at most 6{{$}}
// CHECK-ALL-NEXT: {{^}}//   warps per MP: at most 48{{$}}
// CHECK-ALL-NEXT: {{^}}//   limited by: threads and shared memory{{$}}
// CHECK-ALL-NEXT: {{^}}//   unknown limits: registers, resident blocks{{$}}
// CHECK-ALL-NEXT: {{^}}// @tiled on mp_21{{$}}
// CHECK-ALL-NEXT: {{^}}//   threads per block: unknown{{$}}
// CHECK-ALL-NEXT: {{^}}//   warps per block: unknown{{$}}
// CHECK-ALL-NEXT: {{^}}//   shared bytes: 4096 and an unknown dynamic part{{$}}
// CHECK-ALL-NEXT: {{^}}//   blocks per MP: at most 7{{$}}
// CHECK-ALL-NEXT: {{^}}//   warps per MP: unknown{{$}}
// CHECK-ALL-NEXT: {{^}}//   limited by: shared memory{{$}}
// CHECK-ALL-NEXT: {{^}}//   unknown limits: threads, registers, resident blocks{{$}}
// CHECK-ALL-NEXT: {{^}}// @bounded on mp_21{{$}}
// CHECK-ALL-NEXT: {{^}}//   threads per block: 512{{$}}
// CHECK-ALL-NEXT: {{^}}//   warps per block: 4{{$}}
// CHECK-ALL-NEXT: {{^}}//   shared bytes: 0{{$}}
// CHECK-ALL-NEXT: {{^}}//   blocks per MP: at most 12{{$}}
// CHECK-ALL-NEXT: {{^}}//   warps per MP: at most 48{{$}}
// CHECK-ALL-NEXT: {{^}}//   limited by: threads{{$}}
// CHECK-ALL-NEXT: {{^}}//   unknown limits: registers, resident blocks{{$}}
// CHECK-ALL-NEXT: {{^}}builtin.module attributes {musa.target = "mp_21"} {{[{]$}}
// OLD-ALL:      {{^}}
// OLD-ALL-SAME: {{^}}// @tiled on mp_10{{$}}
// OLD-ALL-NEXT: {{^}}//   threads per block: 200{{$}}
// OLD-ALL-NEXT: {{^}}//   warps per block: 2{{$}}
// OLD-ALL-NEXT: {{^}}//   shared bytes: 4096{{$}}
// OLD-ALL-NEXT: {{^}}//   blocks per MP: at most 7{{$}}
// OLD-ALL-NEXT: {{^}}//   warps per MP: at most 14{{$}}
// OLD-ALL-NEXT: {{^}}//   limited by: shared memory{{$}}
// OLD-ALL-NEXT: {{^}}//   unknown limits: threads, registers, resident blocks{{$}}
// OLD-ALL-NEXT: {{^}}// @tiled on mp_10{{$}}
// OLD-ALL-NEXT: {{^}}//   threads per block: 1024{{$}}
// OLD-ALL-NEXT: {{^}}//   warps per block: 8{{$}}
// OLD-ALL-NEXT: {{^}}//   shared bytes: 4608{{$}}
// OLD-ALL-NEXT: {{^}}//   blocks per MP: at most 6{{$}}
// OLD-ALL-NEXT: {{^}}//   warps per MP: at most 48{{$}}
// OLD-ALL-NEXT: {{^}}//   limited by: shared memory{{$}}
// OLD-ALL-NEXT: {{^}}//   unknown limits: threads, registers, resident blocks{{$}}
// OLD-ALL-NEXT: {{^}}// @tiled on mp_10{{$}}
// OLD-ALL-NEXT: {{^}}//   threads per block: unknown{{$}}
// OLD-ALL-NEXT: {{^}}//   warps per block: unknown{{$}}
// OLD-ALL-NEXT: {{^}}//   shared bytes: 4096 and an unknown dynamic part{{$}}
// OLD-ALL-NEXT: {{^}}//   blocks per MP: at most 7{{$}}
// OLD-ALL-NEXT: {{^}}//   warps per MP: unknown{{$}}
// OLD-ALL-NEXT: {{^}}//   limited by: shared memory{{$}}
// OLD-ALL-NEXT: {{^}}//   unknown limits: threads, registers, resident blocks{{$}}
// OLD-ALL-NEXT: {{^}}// @bounded on mp_10{{$}}
// OLD-ALL-NEXT: {{^}}//   threads per block: 512{{$}}
// OLD-ALL-NEXT: {{^}}//   warps per block: 4{{$}}
// OLD-ALL-NEXT: {{^}}//   shared bytes: 0{{$}}
// OLD-ALL-NEXT: {{^}}//   blocks per MP: unknown{{$}}
// OLD-ALL-NEXT: {{^}}//   warps per MP: unknown{{$}}
// OLD-ALL-NEXT: {{^}}//   limited by: unknown{{$}}
// OLD-ALL-NEXT: {{^}}//   unknown limits: threads, registers, resident blocks{{$}}
// OLD-ALL-NEXT: {{^}}builtin.module attributes {musa.target = "mp_10"} {{[{]$}}
// NEW-ALL:      {{^}}
// NEW-ALL-SAME: {{^}}// @tiled on mp_31{{$}}
// NEW-ALL-NEXT: {{^}}//   threads per block: 200{{$}}
// NEW-ALL-NEXT: {{^}}//   warps per block: 7{{$}}
// NEW-ALL-NEXT: {{^}}//   shared bytes: 4096{{$}}
// NEW-ALL-NEXT: {{^}}//   blocks per MP: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   warps per MP: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   limited by: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   unknown limits: threads, shared memory, registers, resident blocks{{$}}
// NEW-ALL-NEXT: {{^}}// @tiled on mp_31{{$}}
// NEW-ALL-NEXT: {{^}}//   threads per block: 1024{{$}}
// NEW-ALL-NEXT: {{^}}//   warps per block: 32{{$}}
// NEW-ALL-NEXT: {{^}}//   shared bytes: 4608{{$}}
// NEW-ALL-NEXT: {{^}}//   blocks per MP: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   warps per MP: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   limited by: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   unknown limits: threads, shared memory, registers, resident blocks{{$}}
// NEW-ALL-NEXT: {{^}}// @tiled on mp_31{{$}}
// NEW-ALL-NEXT: {{^}}//   threads per block: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   warps per block: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   shared bytes: 4096 and an unknown dynamic part{{$}}
// NEW-ALL-NEXT: {{^}}//   blocks per MP: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   warps per MP: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   limited by: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   unknown limits: threads, shared memory, registers, resident blocks{{$}}
// NEW-ALL-NEXT: {{^}}// @bounded on mp_31{{$}}
// NEW-ALL-NEXT: {{^}}//   threads per block: 512{{$}}
// NEW-ALL-NEXT: {{^}}//   warps per block: 16{{$}}
// NEW-ALL-NEXT: {{^}}//   shared bytes: 0{{$}}
// NEW-ALL-NEXT: {{^}}//   blocks per MP: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   warps per MP: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   limited by: unknown{{$}}
// NEW-ALL-NEXT: {{^}}//   unknown limits: threads, registers, resident blocks{{$}}
// NEW-ALL-NEXT: {{^}}builtin.module {{[{]$}}

// An MP of mp_21 has 28672 shared bytes and 6144 threads, in warps of 128.
// 28672 / 4096 = 7 blocks of 2 warps.
// CHECK:      @tiled on mp_21
// CHECK-NEXT:   threads per block: 200
// CHECK-NEXT:   warps per block: 2
// CHECK-NEXT:   shared bytes: 4096
// CHECK-NEXT:   blocks per MP: at most 7
// CHECK-NEXT:   warps per MP: at most 14
// CHECK-NEXT:   limited by: shared memory
// CHECK-NEXT:   unknown limits: registers, resident blocks

// 6144 / 1024 = 6 blocks, and 28672 / 4608 = 6 too.
// CHECK-NEXT: @tiled on mp_21
// CHECK:        shared bytes: 4608
// CHECK-NEXT:   blocks per MP: at most 6
// CHECK-NEXT:   warps per MP: at most 48
// CHECK-NEXT:   limited by: threads and shared memory

// CHECK:      @tiled on mp_21
// CHECK-NEXT:   threads per block: unknown
// CHECK:        shared bytes: 4096 and an unknown dynamic part
// CHECK-NEXT:   blocks per MP: at most 7
// CHECK-NEXT:   warps per MP: unknown

// CHECK:      @bounded on mp_21
// CHECK-NEXT:   threads per block: 512
// CHECK:        blocks per MP: at most 12
// CHECK:        limited by: threads

// OLD:      @tiled on mp_10
// OLD:        blocks per MP: at most 7
// OLD:        unknown limits: threads, registers, resident blocks

// NEW:      @tiled on mp_31
// NEW:        warps per block: 7
// NEW-NEXT:   shared bytes: 4096
// NEW-NEXT:   blocks per MP: unknown
// NEW-NEXT:   warps per MP: unknown
// NEW-NEXT:   limited by: unknown

// CHECK-ALL-NEXT: {{^}}  func.func private @helper() attributes {musa.device} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[TILE:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<1024xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// OLD-ALL-NEXT: {{^}}  func.func private @helper() attributes {musa.device} {{[{]$}}
// OLD-ALL-NEXT: {{^}}    %[[TILE:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<1024xf32, 3>{{$}}
// OLD-ALL-NEXT: {{^}}    func.return{{$}}
// OLD-ALL-NEXT: {{^}}  }{{$}}
// NEW-ALL-NEXT: {{^}}  func.func private @helper() attributes {musa.device} {{[{]$}}
// NEW-ALL-NEXT: {{^}}    %[[TILE:[-.$0-9A-Z_a-z]+]] = simt.shared : memref<1024xf32, 3>{{$}}
// NEW-ALL-NEXT: {{^}}    func.return{{$}}
// NEW-ALL-NEXT: {{^}}  }{{$}}
func.func private @helper() attributes {musa.device} {
  %tile = simt.shared : memref<1024xf32, 3>
  return
}

// CHECK-ALL-NEXT: {{^}}  simt.kernel @tiled() {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    func.call @helper() : () -> (){{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// OLD-ALL-NEXT: {{^}}  simt.kernel @tiled() {{[{]$}}
// OLD-ALL-NEXT: {{^}}    func.call @helper() : () -> (){{$}}
// OLD-ALL-NEXT: {{^}}    simt.return{{$}}
// OLD-ALL-NEXT: {{^}}  }{{$}}
// NEW-ALL-NEXT: {{^}}  simt.kernel @tiled() {{[{]$}}
// NEW-ALL-NEXT: {{^}}    func.call @helper() : () -> (){{$}}
// NEW-ALL-NEXT: {{^}}    simt.return{{$}}
// NEW-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @tiled() {
  func.call @helper() : () -> ()
  simt.return
}

// CHECK-ALL-NEXT: {{^}}  simt.kernel @bounded() attributes {musa.max_threads = 512 : i64} {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// OLD-ALL-NEXT: {{^}}  simt.kernel @bounded() attributes {musa.max_threads = 512 : i64} {{[{]$}}
// OLD-ALL-NEXT: {{^}}    simt.return{{$}}
// OLD-ALL-NEXT: {{^}}  }{{$}}
// NEW-ALL-NEXT: {{^}}  simt.kernel @bounded() attributes {musa.max_threads = 512 : i64} {{[{]$}}
// NEW-ALL-NEXT: {{^}}    simt.return{{$}}
// NEW-ALL-NEXT: {{^}}  }{{$}}
simt.kernel @bounded() attributes {musa.max_threads = 512} {
  simt.return
}

// CHECK-ALL-NEXT: {{^}}  func.func @main(%[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[BYTES:[-.$0-9A-Z_a-z]+]] = arith.constant 512 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [100, 2]{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @tiled grid [9] block [200]{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [1024] shared %[[BYTES]]{{$}}
// CHECK-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [%[[N]]] shared %[[N]]{{$}}
// CHECK-ALL-NEXT: {{^}}    func.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
// OLD-ALL-NEXT: {{^}}  func.func @main(%[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// OLD-ALL-NEXT: {{^}}    %[[BYTES:[-.$0-9A-Z_a-z]+]] = arith.constant 512 : index{{$}}
// OLD-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [100, 2]{{$}}
// OLD-ALL-NEXT: {{^}}    musa.launch @tiled grid [9] block [200]{{$}}
// OLD-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [1024] shared %[[BYTES]]{{$}}
// OLD-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [%[[N]]] shared %[[N]]{{$}}
// OLD-ALL-NEXT: {{^}}    func.return{{$}}
// OLD-ALL-NEXT: {{^}}  }{{$}}
// OLD-ALL-NEXT: {{^}}}{{$}}
// OLD-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// OLD-ALL-SAME: {{^}}[[NO_MORE]]
// NEW-ALL-NEXT: {{^}}  func.func @main(%[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// NEW-ALL-NEXT: {{^}}    %[[BYTES:[-.$0-9A-Z_a-z]+]] = arith.constant 512 : index{{$}}
// NEW-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [100, 2]{{$}}
// NEW-ALL-NEXT: {{^}}    musa.launch @tiled grid [9] block [200]{{$}}
// NEW-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [1024] shared %[[BYTES]]{{$}}
// NEW-ALL-NEXT: {{^}}    musa.launch @tiled grid [1] block [%[[N]]] shared %[[N]]{{$}}
// NEW-ALL-NEXT: {{^}}    func.return{{$}}
// NEW-ALL-NEXT: {{^}}  }{{$}}
// NEW-ALL-NEXT: {{^}}}{{$}}
// NEW-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// NEW-ALL-SAME: {{^}}[[NO_MORE]]
func.func @main(%n: index) {
  %bytes = arith.constant 512 : index
  musa.launch @tiled grid [1] block [100, 2]
  musa.launch @tiled grid [9] block [200]
  musa.launch @tiled grid [1] block [1024] shared %bytes
  musa.launch @tiled grid [1] block [%n] shared %n
  return
}
