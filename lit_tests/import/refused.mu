// RUN: not musa-translate --import-musa %s 2>&1 | FileCheck %s

// CHECK: refused.mu:[[@LINE+1]]:{{[0-9]+}}: error: recursion (depth calls depth) is not supported in device code; use a loop
__device__ int depth(int n) { return n ? 1 + depth(n / 2) : 0; }

// CHECK: refused.mu:[[@LINE+1]]:{{[0-9]+}}: note: called from here
__global__ void k(int* out, int n) { *out = depth(n); }
