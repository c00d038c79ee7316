// RUN: not musa-run %s --strict --keep-going 2>&1 | FileCheck %s

// Each thread writes through one restricted pointer what it then reads through the other.
simt.kernel @aliased(%a: memref<2xi32, 1> {musa.restrict}, %b: memref<2xi32, 1> {musa.restrict}) {
  %t = simt.thread_id x : index
  %one = arith.constant 1 : i32
  memref.store %one, %a[%t] : memref<2xi32, 1>
  // CHECK: undefined-behavior.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}restricted [undefined-behavior]
  %x = memref.load %b[%t] : memref<2xi32, 1>
  simt.return
}

simt.kernel @promises() {
  %t = simt.thread_id x : i32
  %most = arith.constant 2147483647 : i32
  // CHECK: undefined-behavior.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}2147483647 + 1{{.*}} [undefined-behavior]
  %sum = arith.addi %most, %t overflow<nsw> : i32
  %is_positive = arith.cmpi sgt, %sum, %t : i32
  // CHECK: undefined-behavior.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: it has wrapped [undefined-behavior]
  musa.assume %is_positive, "it has wrapped"
  %bad = musa.poison %t if %is_positive, "the first number" : i32
  // CHECK: undefined-behavior.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: the first number is used in a print [undefined-behavior]
  %n = simt.printf "%d\n", %bad : i32
  simt.return
}

func.func @main() {
  %data = musa.malloc() : memref<2xi32, 1>
  musa.launch @aliased grid [1] block [2] args(%data, %data : memref<2xi32, 1>, memref<2xi32, 1>)
  musa.launch @promises grid [1] block [2]
  return
}
