// For tests/math_support.py: reads columns from the file `in`, and writes results to `out`.
#include <mma.h>
#include <musa_fp8.h>

#include <cstdio>
#include <type_traits>

struct Cell {
  long kind;  // 0 for a double, 1 for a signed integer and 2 for an unsigned one.
  unsigned long bits;
};
template <class T> __host__ __device__ Cell cell(T value) {
  if constexpr (std::is_integral_v<T>) return {std::is_signed_v<T> ? 1 : 2, (unsigned long)value};
  else return {0, __builtin_bit_cast(unsigned long, double(value))};
}

static FILE *input = fopen("in", "rb"), *output = fopen("out", "wb");

template <class T> T* managed(int count) {
  T* values;
  musaMallocManaged(&values, count * sizeof(T));
  return values;
}
template <class T> T* next_column(int rows) {
  T* values = managed<T>(rows);
  fread(values, sizeof(T), rows, input);
  return values;
}

template <class F, class... T> __global__ void each_row(F f, int rows, int width, Cell* out, T*... columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) f(out + row * width, columns[row]...);
}

template <bool on_host> struct Run {
  template <class F, class... T> Run(F f, int rows, int width, T*... columns) {
    Cell* out = managed<Cell>(rows * width);
    each_row<<<rows / 128 + 1, 128>>>(f, rows, width, out, columns...);
    musaDeviceSynchronize();
    fwrite(out, sizeof(Cell), rows * width, output);
    if constexpr (on_host) {
      for (int row = 0; row < rows; ++row) f(out + row * width, columns[row]...);
      fwrite(out, sizeof(Cell), rows * width, output);
    }
  }
};
// The braces put the reads in order.
template <bool on_host, class... T, class F> void tabulate(int rows, int width, F f) {
  Run<on_host>{f, rows, width, next_column<T>(rows)...};
}
