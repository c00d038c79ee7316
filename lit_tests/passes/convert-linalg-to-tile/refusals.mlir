// RUN: musa-opt %s --convert-linalg-to-tile --target mp_10 --allow-unregistered-dialect --split-input-file --verify-diagnostics

func.func @unknown(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{nothing has lowered 'tm_tensor.scan'}}
  %y = "tm_tensor.scan"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @missing_type(%x: tensor<4xf32>) -> tensor<4xbf16> {
  // expected-error @below {{mp_10 has no bf16}}
  %y = arith.truncf %x : tensor<4xf32> to tensor<4xbf16>
  return %y : tensor<4xbf16>
}

// -----

// expected-error @below {{cannot lower tensors of complex<f32>}}
func.func @complex(%x: tensor<4xcomplex<f32>>) {
  return
}

// -----

// expected-error @below {{cannot lower the unranked tensor<*xf32>}}
func.func @unranked(%x: tensor<*xf32>) {
  return
}

// -----

func.func @recursive(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{recursion is not supported}}
  %y = func.call @recursive(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func private @elsewhere(tensor<4xf32>)
func.func @external(%x: tensor<4xf32>) {
  // expected-error @below {{cannot lower the call of @elsewhere, which has no body}}
  func.call @elsewhere(%x) : (tensor<4xf32>) -> ()
  return
}

// -----

// expected-error @below {{several blocks; use scf for control flow}}
func.func @branches(%x: tensor<4xf32>) {
  cf.br ^end
^end:
  return
}

// -----

func.func @host_memory(%x: tensor<4xf32>, %m: memref<f32>) -> tensor<4xf32> {
  %y = linalg.map outs(%x : tensor<4xf32>) (%out: f32) {
    // expected-error @below {{'memref.load' cannot be lowered inside the body of a tensor op}}
    %v = memref.load %m[] : memref<f32>
    linalg.yield %v : f32
  }
  return %y : tensor<4xf32>
}

// -----

func.func @edited_region(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = scf.execute_region -> tensor<4x4xf32> {
    %p = linalg.matmul ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
    // expected-error @below {{'linalg.matmul' cannot share a kernel with 'linalg.matmul'}}
    %q = linalg.matmul ins(%p, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
    scf.yield %q : tensor<4x4xf32>
  } {musa.fused}
  return %y : tensor<4x4xf32>
}

// -----

func.func @scalar_result(%x: tensor<f32>, %s: f32) -> (tensor<f32>, f32) {
  %y:2 = scf.execute_region -> (tensor<f32>, f32) {
    %e = math.exp %x : tensor<f32>
    // expected-error @below {{a fused region can only yield tensors}}
    scf.yield %e, %s : tensor<f32>, f32
  } {musa.fused}
  return %y#0, %y#1 : tensor<f32>, f32
}

// -----

func.func @branches_in_fused_region(%x: tensor<4xf32>, %s: f32) -> f32 {
  // expected-error @below {{cannot lower 'scf.execute_region' on tensors with several blocks}}
  %y = scf.execute_region -> f32 {
    cf.br ^end
  ^end:
    scf.yield %s : f32
  } {musa.fused}
  return %y : f32
}

// -----

func.func @branches_around_a_read(%x: tensor<f32>) -> f32 {
  // expected-error @below {{cannot lower 'scf.execute_region' on tensors with several blocks}}
  %y = scf.execute_region -> f32 {
    cf.br ^end
  ^end:
    %e = tensor.extract %x[] : tensor<f32>
    scf.yield %e : f32
  }
  return %y : f32
}

// -----

func.func @host_memory_in_a_loop(%x: tensor<4xf32>, %m: memref<f32>, %n: index) -> tensor<4xf32> {
  %y = linalg.map outs(%x : tensor<4xf32>) (%out: f32) {
    %last = scf.for %i = %n to %n step %n iter_args(%before = %out) -> f32 {
      // expected-error @below {{'memref.load' cannot be lowered inside the body of a tensor op}}
      %v = memref.load %m[] : memref<f32>
      scf.yield %v : f32
    }
    linalg.yield %last : f32
  }
  return %y : tensor<4xf32>
}

// -----

!rows = tensor<4294967296x1024xf32>
!sums = tensor<4294967296xf32>
func.func @too_many_rows(%x: !rows, %zeros: !sums) -> !sums {
  // expected-error @below {{blocks, but a launch has at most 2147483647; split its tensors}}
  %y = linalg.reduce { arith.addf } ins(%x : !rows) outs(%zeros : !sums) dimensions = [1]
  return %y : !sums
}

// -----

// expected-error @below {{cannot lower tensor<?x4294967296x4294967296xi8>, which is too large}}
func.func @too_many_elements(%x: tensor<?x4294967296x4294967296xi8>) {
  return
}
