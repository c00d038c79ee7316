// RUN: musa-run %s | FileCheck %s
// RUN: musa-opt %s -o %t && musa-opt %t --mlir-print-op-generic -o %t.generic
// RUN: musa-opt %t.generic | diff %t -
// RUN: %if mlir-opt %{ mlir-opt --allow-unregistered-dialect --mlir-print-op-generic %t.generic | musa-run - | FileCheck %s %}

// Released syntax: add to this file, and change nothing in it.

!Inner = !musa.struct<i8, !musa.array<2 x f64>>
!Outer = !musa.struct<i32, !Inner, align 16>

module attributes {musa.target = "mp_31", musa.device_count = 2, musa.ubuf_bytes = 1024} {
musa.symbol @taps : memref<2xi32, 4> init dense<[3, 4]> : tensor<2xi32>
musa.symbol @counter align 8 : memref<2xi32, 1>
musa.symbol @scratch : memref<1xi32, 3>
musa.symbol @second_tap readonly : memref<1xi64, 1> addresses [[0, @taps, 4]]
memref.global "private" constant @values : memref<2xi32> = dense<[10, 20]>

func.func private @twice(%x: i32) -> i32 attributes {musa.host, musa.device, musa.inline = "always"} {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

simt.kernel @show(%p: !musa.ptr) {
  %both = simt.load %p : !musa.ptr -> !musa.array<2 x i32>
  %a = musa.extract %both[0] : !musa.array<2 x i32> -> i32
  %b = musa.extract %both[1] : !musa.array<2 x i32> -> i32
  %0 = simt.printf "holds %d %d\n", %a, %b : i32, i32
  simt.return
}

// Adds twice the second tap to the first counter, by way of shared memory and the device's heap.
simt.kernel @count() {
  %four = arith.constant 4 : index
  %table = musa.symbol_address @second_tap : !musa.ptr<global>
  %counter = musa.symbol_address @counter : !musa.ptr<global>
  %scratch = musa.symbol_address @scratch : !musa.ptr<shared>
  %second = simt.load %table : !musa.ptr<global> -> !musa.ptr
  %tap = simt.load %second : !musa.ptr -> i32
  simt.store %tap, %scratch : i32, !musa.ptr<shared>
  %x = simt.load %scratch : !musa.ptr<shared> -> i32
  %heap = musa.malloc(%four) : !musa.ptr<global>
  simt.store %x, %heap : i32, !musa.ptr<global>
  %y = simt.load %heap : !musa.ptr<global> -> i32
  musa.free %heap : !musa.ptr<global>
  %doubled = func.call @twice(%y) : (i32) -> i32
  %old = simt.atomic add %counter, %doubled : !musa.ptr<global>, i32
  simt.return
}

simt.kernel @promises(%n: i32) {
  %holds = arith.cmpi eq, %n, %n : i32
  %fails = arith.cmpi ne, %n, %n : i32
  musa.assume %holds, "a number is itself"
  musa.assume %holds, "a number is itself" kind "assert"
  %array = simt.local : memref<2xi32, 5>
  %p = musa.pointer_of %array : memref<2xi32, 5> -> !musa.ptr<local>
  musa.in_bounds %n, 2 : i32
  musa.in_bounds %n, 2 of "array" : i32
  musa.no_overlap %p, %p, %n : !musa.ptr<local>, !musa.ptr<local>, i32
  musa.end_lifetime %p
  %quotient = arith.divsi %n, %n {musa.nsw} : i32
  %kept = musa.poison %quotient if %fails, "a number that is not itself" : i32
  %0 = simt.printf "kept %d\n", %kept : i32
  simt.return
}

simt.kernel @describe(%s: !Outer, %p: !musa.ptr<global>, %size: index, %device: i32, %devices: i32, %lanes: i64) {
  %n = musa.extract %s[0] : !Outer -> i32
  %x = musa.extract %s[1, 1, 1] : !Outer -> f64
  %address = musa.ptr_to_int %p : !musa.ptr<global>
  %again = musa.int_to_ptr %address : !musa.ptr
  %is_global = musa.ptr_is %again, <global> : !musa.ptr
  %is_shared = musa.ptr_is %again, <shared> : !musa.ptr
  %0 = simt.printf "struct %d %g, global %d, shared %d\n", %n, %x, %is_global, %is_shared : i32, f64, i1, i1
  %1 = simt.printf "%ld bytes, device %d of %d, %ld lanes\n", %size, %device, %devices, %lanes : index, i32, i32, i64
  simt.return
}

func.func private @show_global(%m: memref<2xi32, 1>) {
  %g = musa.pointer_of %m : memref<2xi32, 1> -> !musa.ptr<global>
  %p = musa.ptr_cast %g : !musa.ptr<global> to !musa.ptr
  musa.launch @show grid [1] block [1] args(%p : !musa.ptr)
  musa.device_synchronize
  return
}

func.func @main() {
  %four = arith.constant 4 : index
  %values = memref.get_global @values : memref<2xi32>
  %pinned = musa.malloc_host() : memref<2xi32>
  %a = musa.malloc() : memref<2xi32, 1>
  %b = musa.malloc() : memref<2xi32, 1>

  // CHECK: holds 10 20
  musa.memcpy host_to_host %pinned, %values : memref<2xi32>, memref<2xi32>
  musa.memcpy host_to_device %a, %pinned : memref<2xi32, 1>, memref<2xi32>
  musa.memcpy device_to_device %b, %a : memref<2xi32, 1>, memref<2xi32, 1>
  func.call @show_global(%b) : (memref<2xi32, 1>) -> ()

  // The second element becomes 0x01010101, in one stream, and is fetched in another.
  // CHECK-NEXT: holds 10 16843009
  %producer = musa.stream_create
  %consumer = musa.stream_create non_blocking
  %event = musa.event_create
  %byte = arith.constant 1 : i8
  %start = musa.pointer_of %b : memref<2xi32, 1> -> !musa.ptr<global>
  %second = musa.ptr_add %start, %four : !musa.ptr<global>, index
  musa.memset %second, %byte bytes %four stream %producer : !musa.ptr<global>
  musa.event_record %event stream %producer
  musa.event_wait %event stream %consumer
  musa.memcpy device_to_host %pinned, %b stream %consumer : memref<2xi32>, memref<2xi32, 1>
  musa.event_synchronize %event
  musa.stream_synchronize %consumer
  musa.memcpy default %a, %pinned : memref<2xi32, 1>, memref<2xi32>
  func.call @show_global(%a) : (memref<2xi32, 1>) -> ()

  // The second tap is 4, and then the 10 copied over it: 2 * 4 + 2 * 10.
  // CHECK-NEXT: holds 28 0
  musa.launch @count grid [1] block [1] stream %producer
  musa.memcpy_to_symbol @taps, %values bytes %four offset %four : memref<2xi32>
  musa.launch @count grid [1] block [1]
  musa.memcpy_from_symbol @counter, %a : memref<2xi32, 1>
  func.call @show_global(%a) : (memref<2xi32, 1>) -> ()
  musa.event_destroy %event
  musa.stream_destroy %producer
  musa.stream_destroy %consumer
  musa.free %a : memref<2xi32, 1>
  musa.free %b : memref<2xi32, 1>
  musa.free_host %pinned : memref<2xi32>

  // The other device has symbols of its own.
  // CHECK-NEXT: holds 8 0
  %one = arith.constant 1 : i32
  musa.set_device %one
  musa.launch @count grid [1] block [1]
  %counter = musa.symbol_address @counter : memref<2xi32, 1>
  func.call @show_global(%counter) : (memref<2xi32, 1>) -> ()

  // CHECK-NEXT: struct 2 1.5, global 1, shared 0
  // CHECK-NEXT: 8 bytes, device 1 of 2, 32 lanes
  %half = arith.constant 0.5 : f64
  %more = arith.constant 1.5 : f64
  %two = func.call @twice(%one) : (i32) -> i32
  %halves = musa.pack %half, %half : f64, f64 -> !musa.array<2 x f64>
  %inner = musa.pack %byte, %halves : i8, !musa.array<2 x f64> -> !Inner
  %outer = musa.pack %two, %inner : i32, !Inner -> !Outer
  %s = musa.insert %more, %outer[1, 1, 1] : f64 into !Outer
  %p = musa.symbol_address @counter : !musa.ptr<global>
  %size = musa.symbol_size @taps
  %device = musa.get_device
  %devices = musa.device_count
  %lanes = musa.device_property "warp_size"
  musa.launch @describe grid [1] block [1]
      args(%s, %p, %size, %device, %devices, %lanes : !Outer, !musa.ptr<global>, index, i32, i32, i64)
  musa.device_synchronize

  // CHECK-NEXT: kept 1
  musa.launch @promises grid [1] block [1] args(%one : i32)
  musa.device_synchronize
  return
}

func.func private @encoders(%p: !musa.ptr<global>, %rows: index, %fill: i64)
    -> (!musa.tensor_desc, !musa.im2col_params, !musa.conv_params) {
  %tensor = musa.encode_tensor f16, %p dims [64, %rows] strides [128] fill %fill : !musa.ptr<global>
  %im2col = musa.encode_im2col padding [1, 1] stride [2, 2] dilation [1, 1]
  %conv = musa.encode_conv input_dims [16, 8, 8, 1] input_strides [16, 128, 1024]
      weight_dims [16, 3, 3, 32] weight_strides [16, 48, 144] padding [1, 1, 1, 1] stride [1, 1]
  return %tensor, %im2col, %conv : !musa.tensor_desc, !musa.im2col_params, !musa.conv_params
}
}
