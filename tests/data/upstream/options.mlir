module @options {
  func.func private @declared(f32 {my.a = 1 : i8}, index) -> (f32 {my.b}) attributes {no_inline}

  func.func @gives_a_function(%f: () -> ()) -> (() -> ()) {
    return %f : () -> ()
  }

  func.func @control(%c: i1, %f: f32, %i: index) {
    call @declared(%f, %i) {arg_attrs = [{my.a}, {}], res_attrs = [{my.b}], no_inline} : (f32, index) -> f32
    builtin.unrealized_conversion_cast %f : f32 to i32
    arith.addui_extended %i, %i : index, i1
    affine.apply affine_map<()[s0] -> (s0 mod 4)>()[%i]
    affine.min affine_map<(d0) -> (d0, 8)>(%i)
    affine.max affine_map<(d0)[s0] -> (d0, s0)>(%i)[%i]
    scf.execute_region no_inline {
      scf.yield
    }
    cf.cond_br %c weights([3, 7]), ^yes, ^no
  ^yes:
    return
  ^no:
    return
  }

  func.func @memory(%m: memref<8xf32>, %tag: memref<1xi32>, %i: index, %mask: vector<4xi1>) {
    %f = memref.load %m[%i] {nontemporal = true} : memref<8xf32>
    memref.store %f, %m[%i] {alignment = 8, nontemporal = true} : memref<8xf32>
    memref.alloca_scope {
      memref.alloca() {alignment = 64} : memref<2xf32>
    }
    memref.assume_alignment %m, 16 : memref<8xf32>
    memref.dma_wait %tag[%i], %i : memref<1xi32>
    %flat = memref.cast %m : memref<8xf32> to memref<8xf32, affine_map<(d0)[s0] -> (d0 + s0)>>
    memref.subview %flat[1] [3] [2] : memref<8xf32, affine_map<(d0)[s0] -> (d0 + s0)>> to memref<3xf32, strided<[2], offset: ?>>
    memref.reinterpret_cast %m to offset: [0], sizes: [4], strides: [2] : memref<8xf32> to memref<?xf32, strided<[2]>>
    %v = vector.load %m[%i] {nontemporal = true} : memref<8xf32>, vector<4xf32>
    vector.store %v, %m[%i] {nontemporal = true} : memref<8xf32>, vector<4xf32>
    vector.maskedload %m[%i], %mask, %v {alignment = 4} : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.maskedstore %m[%i], %mask, %v {alignment = 4} : memref<8xf32>, vector<4xi1>, vector<4xf32>
    vector.transfer_read %m[%i], %f {permutation_map = affine_map<(d0) -> (0)>, in_bounds = [true]} : memref<8xf32>, vector<4xf32>
    vector.transfer_write %v, %m[%i], %mask {in_bounds = [true]} : vector<4xf32>, memref<8xf32>
    return
  }

  func.func @any_rank(%any: memref<*xf32>, %rows: memref<2xvector<3xi64>>, %i: index) {
    memref.rank %any : memref<*xf32>
    memref.copy %any, %any : memref<*xf32> to memref<*xf32>
    memref.reinterpret_cast %any to offset: [0], sizes: [4], strides: [1] : memref<*xf32> to memref<4xf32>
    %row = vector.load %rows[%i] : memref<2xvector<3xi64>>, vector<3xi64>
    vector.store %row, %rows[%i] : memref<2xvector<3xi64>>, vector<3xi64>
    return
  }

  func.func @vectors(%v: vector<4xf32>, %s: vector<[4]xf32>, %i: index) {
    vector.print %v : vector<4xf32>
    vector.print %i : index punctuation <comma>
    vector.print punctuation <close>
    vector.print str "done\n"
    vector.create_mask %i : vector<i1>
    vector.extract %v[-1] : f32 from vector<4xf32>
    %outer = vector.outerproduct %v, %s : vector<4xf32>, vector<[4]xf32>
    vector.transpose %outer, [1, 0] : vector<4x[4]xf32> to vector<[4]x4xf32>
    return
  }
}
