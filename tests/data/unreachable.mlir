// In a block that nothing reaches, a value may be defined from itself.

func.func private @helper(%x: i32) -> i32 attributes {musa.device, musa.host} {
  return %x : i32
^dead:
  %a = arith.addi %a, %x : i32
  return %a : i32
}

simt.kernel @threads(%out: memref<4xi32, 1>, %desc: !musa.tensor_desc) {
  %t = simt.thread_id x : index
  %seven = arith.constant 7 : i32
  %shared = simt.shared : memref<64xi32, 3>
  %v = func.call @helper(%seven) : (i32) -> i32
  cf.br ^end(%v : i32)
^head:
  %mask = arith.constant 85 : i32
  %a = arith.xori %b, %mask : i32
  %i = arith.addi %i, %t : index
  %view = memref.cast %view : memref<64xi32, 3> to memref<64xi32, 3>
  %either = arith.select %go, %either, %shared : memref<64xi32, 3>
  memref.store %a, %view[%i] : memref<64xi32, 3>
  %p = musa.ptr_add %p, %i : !musa.ptr<shared>, index
  %n = simt.load %p : !musa.ptr<shared> -> i32
  %q = musa.ptr_cast %q : !musa.ptr<shared> to !musa.ptr<shared>
  simt.store %n, %q : i32, !musa.ptr<shared>
  simt.barrier
  %w = memref.load %either[%i] : memref<64xi32, 3>
  %id = arith.addi %id, %n : i32
  tme.load %p, %desc box [16] at [%id] barrier %id : !musa.tensor_desc
  tme.barrier_wait %id phase %id
  cf.br ^latch
^latch:
  %b = arith.xori %a, %mask : i32
  %go = arith.cmpi slt, %b, %w : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %k = %c0 to %c1 step %c1 iter_args(%s = %r) -> i32 {
    %next = func.call @helper(%r) : (i32) -> i32
    scf.yield %next : i32
  } {musa.unroll}
  %same = func.call @helper(%same) : (i32) -> i32
  cf.cond_br %go, ^head, ^end(%r : i32)
^alone(%own: i32):
  cf.br ^alone(%own : i32)
^end(%result: i32):
  memref.store %result, %out[%t] : memref<4xi32, 1>
  simt.return
}

func.func @main(%x: i32) -> memref<4xi32> {
  %host = memref.alloc() : memref<4xi32>
  %device = musa.malloc() : memref<4xi32, 1>
  %desc = musa.encode_tensor i32, %device dims [4] : memref<4xi32, 1>
  musa.launch @threads grid [1] block [4] args(%device, %desc : memref<4xi32, 1>, !musa.tensor_desc)
  musa.memcpy device_to_host %host, %device : memref<4xi32>, memref<4xi32, 1>
  return %host : memref<4xi32>
^dead:
  %m = memref.cast %m : memref<4xi32> to memref<4xi32>
  %i = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
  %d = memref.dim %m, %d : memref<4xi32>
  %yes = arith.constant true
  %c = scf.if %yes -> i32 {
    scf.yield %c : i32
  } else {
    scf.yield %x : i32
  }
  memref.store %c, %m[%i] : memref<4xi32>
  %other = memref.cast %other : memref<4xi32, 1> to memref<4xi32, 1>
  musa.launch @threads grid [%d] block [%i] args(%other, %desc : memref<4xi32, 1>, !musa.tensor_desc)
  return %m : memref<4xi32>
}
