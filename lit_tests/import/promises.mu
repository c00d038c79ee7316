// RUN: musa-translate --import-musa %s | musa-opt | FileCheck %s

// Only what constants and ranges do not settle is left for the checker.
// CHECK-LABEL: simt.kernel @subscripts(
// CHECK-NOT:     musa.in_bounds
// CHECK:         musa.in_bounds %column, 8 of "tile" : i32
// CHECK-NEXT:    simt.store
// CHECK-NOT:     musa.in_bounds
__global__ void subscripts(int row, int column) {
  __shared__ int tile[4][8];
  for (int i = 0; i < 8; ++i) tile[row][i] = 0;
  tile[row][column & 7] = 1;
  tile[row][column] = 2;
  if (column >= 0 && column < 8) tile[row][column] = 3;
}

// CHECK-LABEL: simt.kernel @arithmetic(
// CHECK-NOT:     overflow
// CHECK-NOT:     musa.poison
// CHECK:         arith.muli %n, %n overflow<nsw> : i32
// CHECK:         %[[SHIFTED:.+]] = arith.shli %{{.+}}, %n : i32
// CHECK-NEXT:    %[[FAR:.+]] = arith.cmpi uge, %n, %{{.+}} : i32
// CHECK-NEXT:    musa.poison %[[SHIFTED]] if %[[FAR]], "the result of a shift {{.*}}" : i32
// CHECK:         arith.divsi %{{.+}}, %n {musa.nsw} : i32
__global__ void arithmetic(int* out, int n) {
  int t = threadIdx.x;
  out[0] = (4 * t + 1) << t % 32;
  out[1] = (n * n << n) / n;
}

// A `break` or `continue` goes straight to its place, and a local that no pointer outlives has no end.
// CHECK-LABEL: simt.kernel @scopes(
// CHECK:       ^for.body:
// CHECK-NOT:     cf.switch
// CHECK-DAG:     simt.local "window"
// CHECK-DAG:     simt.local "kept"
// CHECK-NOT:     musa.end_lifetime %window
// CHECK:         musa.end_lifetime %kept
// CHECK-NOT:     musa.end_lifetime %window
// CHECK-NOT:     cf.switch
__global__ void scopes(int** out, int n) {
  for (int i = 0; i < n; ++i) {
    int window[4], kept;
    window[i] = 1;
    if (i == 2) continue;
    out[i] = &kept;
    if (i == 3) break;
  }
}

// CHECK-LABEL: simt.kernel @copies(
// CHECK:         musa.no_overlap %to, %from, %bytes
// CHECK-NOT:     musa.no_overlap
__global__ void copies(float4* to, float4* from, size_t bytes) {
  memcpy(to, from, bytes);
  memmove(to, from, bytes);
  *to = *from;
}
