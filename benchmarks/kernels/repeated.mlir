// Host loops, for benchmarks/growth.py.
simt.kernel @step(%cells: memref<256xi32, 1>) {
  %t = simt.thread_id x : index
  %one = arith.constant 1 : i32
  %old = memref.load %cells[%t] : memref<256xi32, 1>
  %new = arith.addi %old, %one : i32
  memref.store %new, %cells[%t] : memref<256xi32, 1>
  simt.return
}

func.func private @zeros() -> memref<256xi32, 1> {
  %zero = arith.constant 0 : i8
  %cells = musa.malloc() : memref<256xi32, 1>
  musa.memset %cells, %zero : memref<256xi32, 1>
  return %cells : memref<256xi32, 1>
}

func.func @launches(%count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %cells = func.call @zeros() : () -> memref<256xi32, 1>
  scf.for %i = %c0 to %count step %c1 {
    musa.launch @step grid [1] block [256] args(%cells : memref<256xi32, 1>)
  }
  return
}

func.func @launches_in_streams(%count: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %left = func.call @zeros() : () -> memref<256xi32, 1>
  %right = func.call @zeros() : () -> memref<256xi32, 1>
  %first = musa.stream_create
  %second = musa.stream_create
  scf.for %i = %c0 to %count step %c2 {
    musa.launch @step grid [1] block [256] stream %first args(%left : memref<256xi32, 1>)
    musa.launch @step grid [1] block [256] stream %second args(%right : memref<256xi32, 1>)
  }
  return
}
