// Symbols, streams, events, shared memory, warp ops, atomics and printing, in one program.

musa.symbol @scales : memref<2xf32, 4> init dense<[0.5, 0xFF800000]> : tensor<2xf32>
musa.symbol @offsets : memref<4xi32, 4> init dense<[1, 2, 3, 4]> : tensor<4xi32>
musa.symbol @links : memref<16xi8, 1> addresses [[8, @word, 1]]
musa.symbol @word readonly : memref<4xi8, 1> init dense<[97, 98, 99, 0]> : tensor<4xi8>
musa.symbol @total : memref<1xi32, 3>
memref.global constant @halves : memref<4xf16> = dense<[1.5, -2.0, 0.25, 8.0]>
memref.global constant @patch : memref<2xi32> = dense<[-30, 40]>

func.func private @put(%out: memref<?x64xi32, 1>, %row: index, %x: i32) attributes {musa.device} {
  %t = simt.thread_id x : index
  memref.store %x, %out[%row, %t] : memref<?x64xi32, 1>
  return
}

simt.kernel @work(%out: memref<?x64xi32, 1>, %sums: !musa.ptr<global>, %h: memref<4xf16, 1>, %pair: !musa.struct<i8, i64>) {
  %r0 = arith.constant 0 : index
  %r1 = arith.constant 1 : index
  %r2 = arith.constant 2 : index
  %r3 = arith.constant 3 : index
  %r4 = arith.constant 4 : index
  %r5 = arith.constant 5 : index
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %c8 = arith.constant 8 : i32
  %c16 = arith.constant 16 : i32
  %c20 = arith.constant 20 : i32
  %all = arith.constant -1 : i32
  %t = simt.thread_id x : index
  %thread = simt.thread_id x : i32
  %is_first = arith.cmpi eq, %thread, %c0 : i32
  %quarter = arith.remui %t, %r4 : index
  %offsets = musa.symbol_address @offsets : memref<4xi32, 4>
  %x = memref.load %offsets[%quarter] : memref<4xi32, 4>
  func.call @put(%out, %r0, %x) : (memref<?x64xi32, 1>, index, i32) -> ()

  // Reversed through dynamic shared memory, and through a buffer at a given address.
  %rest = simt.dynamic_shared : memref<?xi32, 3>
  %high = simt.shared offset 256 : memref<64xi32, 3>
  %total = musa.symbol_address @total : memref<1xi32, 3>
  %count = memref.dim %rest, %r0 : memref<?xi32, 3>
  %end = arith.subi %count, %r1 : index
  %mirror = arith.subi %end, %t : index
  memref.store %thread, %rest[%mirror] : memref<?xi32, 3>
  memref.store %x, %high[%mirror] : memref<64xi32, 3>
  memref.store %c0, %total[%r0] : memref<1xi32, 3>
  %is_negative = arith.cmpi slt, %x, %c0 : i32
  %negatives = simt.barrier_vote count %is_negative : i32
  %ignored = memref.atomic_rmw mins %x, %total[%r0] : (i32, memref<1xi32, 3>) -> i32
  simt.fence block
  simt.barrier
  %a = memref.load %rest[%t] : memref<?xi32, 3>
  %b = memref.load %high[%t] : memref<64xi32, 3>
  %spare = simt.shared : memref<64xi32, 3>
  %unsized = memref.cast %spare : memref<64xi32, 3> to memref<?xi32, 3>
  memref.store %b, %unsized[%t] : memref<?xi32, 3>
  %least = memref.load %total[%r0] : memref<1xi32, 3>
  %ab = arith.muli %a, %b : i32
  %abc = arith.muli %least, %negatives : i32
  func.call @put(%out, %r1, %ab) : (memref<?x64xi32, 1>, index, i32) -> ()
  func.call @put(%out, %r2, %abc) : (memref<?x64xi32, 1>, index, i32) -> ()

  %ballot = simt.vote ballot %all, %is_negative : i32
  simt.warp_sync %all
  %half = memref.load %h[%quarter] : memref<4xf16, 1>
  %neighbour = simt.shuffle up %all, %half, %c3 width %c8 : f16
  %wide = arith.extsi %ab : i32 to i64
  %wides = vector.broadcast %wide : i64 to vector<2xi64>
  %others = simt.shuffle index %all, %wides, %a : vector<2xi64>
  %other = vector.extract %others[1] : i64 from vector<2xi64>
  %narrow = arith.trunci %other : i64 to i32
  %whole = arith.fptosi %neighbour : f16 to i32
  func.call @put(%out, %r3, %ballot) : (memref<?x64xi32, 1>, index, i32) -> ()
  func.call @put(%out, %r4, %narrow) : (memref<?x64xi32, 1>, index, i32) -> ()
  func.call @put(%out, %r5, %whole) : (memref<?x64xi32, 1>, index, i32) -> ()

  // The runtime has the second of these atomics, and lacks the others.
  %second = musa.ptr_add %sums, %c8 : !musa.ptr<global>, i32
  %third = musa.ptr_add %sums, %c16 : !musa.ptr<global>, i32
  %fourth = musa.ptr_add %sums, %c20 : !musa.ptr<global>, i32
  %real = arith.extf %half : f16 to f64
  %0 = simt.atomic sub %sums, %real : !musa.ptr<global>, f64
  %1 = simt.atomic min %second, %wide : !musa.ptr<global>, i64
  %2 = simt.atomic max %third, %half : !musa.ptr<global>, f16
  %limit = arith.constant 9 : i16
  %3 = simt.atomic inc %fourth, %limit : !musa.ptr<global>, i16

  scf.if %is_first {
    %links = musa.symbol_address @links : !musa.ptr<global>
    %link = musa.ptr_add %links, %c8 : !musa.ptr<global>, i32
    %text = simt.load volatile %link : !musa.ptr<global> -> !musa.ptr
    %scales = musa.symbol_address @scales : memref<2xf32, 4>
    %scale = memref.load %scales[%r1] : memref<2xf32, 4>
    %tag = musa.extract %pair[0] : !musa.struct<i8, i64> -> i8
    %lanes = musa.extract %pair[1] : !musa.struct<i8, i64> -> i64
    %n = simt.printf "\"线程\"\\ 100%% ??/ %s %5.1f %g %d %lld\n", %text, %half, %scale, %tag, %lanes : !musa.ptr, f16, f32, i8, i64
  }
  simt.return
}

func.func @main(%rows: index) -> (memref<?x64xi32>, memref<24xi8>, i64) {
  %zero = arith.constant 0 : i8
  %tag = arith.constant -5 : i8
  %c4 = arith.constant 4 : index
  %bytes = arith.constant 256 : index
  %lanes = musa.device_property "warp_size"
  %pair = musa.pack %tag, %lanes : i8, i64 -> !musa.struct<i8, i64>
  %first = musa.stream_create non_blocking
  %second = musa.stream_create
  %done = musa.event_create
  %patch = memref.get_global @patch : memref<2xi32>
  %halves = memref.get_global @halves : memref<4xf16>
  %h = musa.malloc() : memref<4xf16, 1>
  %out = musa.malloc(%rows) : memref<?x64xi32, 1>
  %sums = musa.malloc() : memref<24xi8, 1>
  %pinned = musa.malloc_host() : memref<4xf16>
  memref.copy %halves, %pinned : memref<4xf16> to memref<4xf16>
  musa.memcpy_to_symbol @offsets, %patch offset %c4 : memref<2xi32>
  musa.device_synchronize
  musa.memcpy host_to_device %h, %pinned stream %first : memref<4xf16, 1>, memref<4xf16>
  musa.memset %sums, %zero stream %first : memref<24xi8, 1>
  musa.event_record %done stream %first
  musa.event_wait %done stream %second
  %p = musa.pointer_of %sums : memref<24xi8, 1> -> !musa.ptr<global>
  musa.launch @work grid [1] block [64] shared %bytes stream %second
      args(%out, %p, %h, %pair : memref<?x64xi32, 1>, !musa.ptr<global>, memref<4xf16, 1>, !musa.struct<i8, i64>)
  musa.stream_synchronize %second
  %found = memref.alloc(%rows) : memref<?x64xi32>
  %totals = memref.alloc() : memref<24xi8>
  musa.memcpy device_to_host %found, %out : memref<?x64xi32>, memref<?x64xi32, 1>
  musa.memcpy default %totals, %sums : memref<24xi8>, memref<24xi8, 1>
  musa.free %out : memref<?x64xi32, 1>
  musa.free_host %pinned : memref<4xf16>
  musa.event_destroy %done
  musa.stream_destroy %first
  return %found, %totals, %lanes : memref<?x64xi32>, memref<24xi8>, i64
}
