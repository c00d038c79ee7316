// RUN: musa-opt %s --split-input-file --verify-diagnostics --distribute-tiles

// expected-error @+1 {{this kernel has no layouts yet; run --assign-layouts first}}
tile.kernel @too_early(%y: memref<32xf32, 1>) attributes {musa.threads = 32} {
  %ones = arith.constant dense<1.0> : tensor<32xf32>
  tile.store %ones, %y[0] : tensor<32xf32>, memref<32xf32, 1>
  tile.return
}

// -----

!x = memref<32x32xf32, 1>
!staged = tensor<32x32xf32, #tile.shared<[32 x 1], [32 x 32]>>
!rows = tensor<32x32xf32, #tile.layout<32 x [1, 0]>>
tile.kernel @other_order(%x: !x, %y: !x,
    %desc: !musa.tensor_desc {musa.describes = #tile.descriptor<parameter 0, order [1, 0]>})
    attributes {musa.threads = 32} {
  // expected-error @+1 {{TME needs the parameter #tile.descriptor<parameter 0, order [0, 1]>, which this kernel lacks}}
  %staged = tile.load %x[0, 0] tme : !x -> !staged
  %t = tile.convert_layout %staged : !staged -> !rows
  tile.store %t, %y[0, 0] : !rows, !x
  tile.return
}
