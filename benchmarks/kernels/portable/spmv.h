// A sparse matrix in CSR form times a vector, with a thread for each row.
#include "portable.h"

KERNEL spmv(GLOBAL const int *starts, GLOBAL const int *columns, GLOBAL const float *values,
            GLOBAL const float *x, GLOBAL float *y, int rows) {
  int row = GLOBAL_X;
  if (row < rows) {
    float sum = 0.0f;
    for (int j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
  }
}
