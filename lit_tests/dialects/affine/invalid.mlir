// RUN: musa-opt %s --split-input-file --verify-diagnostics

func.func @f(%n: index) {
  // expected-error @below {{the map takes 2 operands, found 1}}
  %0 = affine.max affine_map<(i, j) -> (i, j)>(%n)
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{at least one result}}
  %0 = affine.max affine_map<(i) -> ()>(%n)
  return
}

// -----

// expected-error @below {{'*' needs a constant or symbols, got d0}}
#product = affine_map<(i, j) -> (i * j)>

// -----

// expected-error @below {{'mod' needs a positive divisor, got 0}}
#remainder = affine_map<(i) -> (i mod 0)>
