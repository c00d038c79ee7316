// RUN: musa-opt %s --outline-kernels --split-input-file --verify-diagnostics

func.func @loose(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'math.exp' is in no fused region; run --fuse-linalg first}}
  %y = math.exp %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @softmax(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'linalg.softmax' has not been decomposed}}
  %y = linalg.softmax dimension(0) ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @callee(%x: tensor<4xf32>) {
  return
}
func.func @caller(%x: tensor<4xf32>) {
  // expected-error @below {{'func.call' passes tensors}}
  func.call @callee(%x) : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @on_memrefs(%x: f32, %m: memref<4xf32>) {
  // expected-error @below {{'linalg.fill' has no tensor as its result}}
  linalg.fill ins(%x : f32) outs(%m : memref<4xf32>)
  return
}

// -----

func.func @any_dimension(%x: tensor<?x?xf32>, %d: index) -> index {
  // expected-error @below {{'tensor.dim' may ask for a dimension that does not exist}}
  %n = tensor.dim %x, %d : tensor<?x?xf32>
  return %n : index
}

// -----

func.func @size_in_body(%x: tensor<?xindex>) -> tensor<?xindex> {
  %c0 = arith.constant 0 : index
  %y = scf.execute_region -> tensor<?xindex> {
    %r = linalg.map outs(%x : tensor<?xindex>) (%out: index) {
      // expected-error @below {{'tensor.dim' is in the body of a tensor op}}
      %n = tensor.dim %x, %c0 : tensor<?xindex>
      linalg.yield %n : index
    }
    scf.yield %r : tensor<?xindex>
  } {musa.fused}
  return %y : tensor<?xindex>
}

// -----

#id = affine_map<(i) -> (i)>
func.func @nested_index(%x: tensor<4xindex>) -> tensor<4xindex> {
  %y = scf.execute_region -> tensor<4xindex> {
    %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%x : tensor<4xindex>) {
    ^bb0(%out: index):
      %v = scf.execute_region -> index {
        // expected-error @below {{'linalg.index' is nested in another op of its body}}
        %i = linalg.index 0 : index
        scf.yield %i : index
      }
      linalg.yield %v : index
    } -> tensor<4xindex>
    scf.yield %r : tensor<4xindex>
  } {musa.fused}
  return %y : tensor<4xindex>
}

// -----

#maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>]
!v = tensor<4xf32>
func.func @rows_and_columns(%x: tensor<4x4xf32>, %zeros: !v) -> (!v, !v) {
  %y:2 = scf.execute_region -> (!v, !v) {
    // expected-error @below {{'linalg.generic' has outputs with different maps}}
    %r:2 = linalg.generic {indexing_maps = #maps, iterator_types = ["reduction", "reduction"]}
        ins(%x : tensor<4x4xf32>) outs(%zeros, %zeros : !v, !v) {
    ^bb0(%e: f32, %row: f32, %column: f32):
      %a = arith.addf %row, %e : f32
      %b = arith.addf %column, %e : f32
      linalg.yield %a, %b : f32, f32
    } -> (!v, !v)
    scf.yield %r#0, %r#1 : !v, !v
  } {musa.fused}
  return %y#0, %y#1 : !v, !v
}

// -----

// expected-error @below {{cannot lower the unranked tensor<*xf32>}}
func.func @unranked(%x: tensor<*xf32>) {
  return
}
