// RUN: musa-opt %s --lower-tile --split-input-file --verify-diagnostics
// RUN: not musa-opt %s --lower-tile=stages=0 --split-input-file 2>&1 | FileCheck %s
// CHECK-ALL RUN: not musa-opt %s --lower-tile=stages=0 --split-input-file 2>&1 | FileCheck %s --check-prefix=CHECK-ALL
// CHECK: 'stages' must be at least 1, got 0
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}error: 'stages' must be at least 1, got 0{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]

tile.kernel @per_thread_op() {
  // expected-error @+1 {{'simt.thread_id' cannot stand in a tile.kernel}}
  %t = simt.thread_id x : index
  tile.return
}

// -----

tile.kernel @ragged_constant() {
  // expected-error @+1 {{the extents of a tile must be powers of two, got tensor<3xf32>}}
  %t = arith.constant dense<1.0> : tensor<3xf32>
  tile.return
}

// -----

tile.kernel @varied_constant() {
  // expected-error @+1 {{a constant tile has one value in all elements}}
  %t = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  tile.return
}

// -----

tile.kernel @tile_in_a_body() {
  %t = tile.iota axis 0 : tensor<8xindex>
  %u = tile.map (%i = %t) : tensor<8xindex> -> tensor<8xindex> {
    // expected-error @+1 {{'tensor.extract' cannot stand in the body of a 'tile.map'}}
    %e = tensor.extract %t[%i] : tensor<8xindex>
    tile.yield %e : index
  }
  tile.return
}

// -----

module attributes {musa.target = "mp_10"} {
  // expected-error @+1 {{bytes of shared memory, but mp_10 has 28672; give its dots smaller operands}}
  tile.kernel @too_large(%m: memref<64x64xf32, 1>) {
    %a = tile.load %m[0, 0] : memref<64x64xf32, 1> -> tensor<64x64xf32>
    %d = tile.dot %a, %a, %a : tensor<64x64xf32>, tensor<64x64xf32> -> tensor<64x64xf32>
    tile.store %d, %m[0, 0] : tensor<64x64xf32>, memref<64x64xf32, 1>
    tile.return
  }
}

// -----

tile.kernel @uses_printf(%m: memref<i32, 1>) {
  // expected-error @+1 {{in a tile.kernel, the result of 'simt.printf' cannot be used}}
  %n = simt.printf "hello"
  memref.store %n, %m[] : memref<i32, 1>
  tile.return
}

// -----

tile.kernel @prints_in_map(%x: f32) {
  %t = tile.map () -> tensor<4xf32> {
    // expected-error @+1 {{the body of a 'tile.map' cannot print; use tile.print on its tiles}}
    %n = simt.printf "%f", %x : f32
    tile.yield %x : f32
  }
  tile.return
}
