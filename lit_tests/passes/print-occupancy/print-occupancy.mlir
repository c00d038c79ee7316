// RUN: musa-opt %s --print-occupancy --target mp_21 | FileCheck %s
// RUN: musa-opt %s --print-occupancy --target mp_10 | FileCheck %s --check-prefix=OLD
// RUN: musa-opt %s --print-occupancy | musa-opt --print-occupancy | FileCheck %s --check-prefix=NEW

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

func.func private @helper() attributes {musa.device} {
  %tile = simt.shared : memref<1024xf32, 3>
  return
}

simt.kernel @tiled() {
  func.call @helper() : () -> ()
  simt.return
}

simt.kernel @bounded() attributes {musa.max_threads = 512} {
  simt.return
}

func.func @main(%n: index) {
  %bytes = arith.constant 512 : index
  musa.launch @tiled grid [1] block [100, 2]
  musa.launch @tiled grid [9] block [200]
  musa.launch @tiled grid [1] block [1024] shared %bytes
  musa.launch @tiled grid [1] block [%n] shared %n
  return
}
