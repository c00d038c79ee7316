// REQUIRES: mlir-opt
// Generic form survives a trip through mlir-opt, before and after lowering.
// RUN: musa-opt %S/../../../examples/ring_gemm.mlir --mlir-print-op-generic \
// RUN:   | mlir-opt --allow-unregistered-dialect --mlir-print-op-generic --mlir-print-debuginfo \
// RUN:   | musa-opt --lower-to=ref --mlir-print-op-generic --mlir-print-debuginfo \
// RUN:   | mlir-opt --allow-unregistered-dialect --mlir-print-op-generic --mlir-print-debuginfo \
// RUN:   | musa-opt --mlir-print-debuginfo | FileCheck %s

// CHECK: ref.kernel @gemm(
// CHECK: %[[THREAD:.+]] = ref.thread_id x : i32 loc(
// CHECK: arith.cmpi uge, %[[THREAD]],
