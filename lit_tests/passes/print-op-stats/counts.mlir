// RUN: musa-opt %s --print-op-stats -o /dev/null 2>&1 | FileCheck %s
// RUN: musa-opt %s -p 'simt.kernel(print-op-stats{json})' -o /dev/null 2>&1 | FileCheck %s --check-prefix=JSON

// CHECK:      Operations encountered:
// CHECK-NEXT: -----------------------
// CHECK-NEXT: builtin.module , 1
// CHECK-NEXT: simt.barrier , 2
// CHECK-NEXT: simt.kernel , 1
// CHECK-NEXT: simt.return , 1

// JSON:      {
// JSON-NEXT:   "simt.barrier" : 2,
// JSON-NEXT:   "simt.kernel" : 1,
// JSON-NEXT:   "simt.return" : 1
// JSON-NEXT: }
simt.kernel @k() {
  simt.barrier
  simt.barrier
  simt.return
}
