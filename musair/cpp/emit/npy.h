// The helpers of an emitted `main`, in the form of support.h.

// refuse_file: ends the program.
static inline void refuse_file(const char *path, const char *reason, const char *detail = "") {
  fprintf(stderr, "%s: error: %s%s\n", path, reason, detail);
  exit(1);
}

// expect_files: checks the command line.
static inline void expect_files(int argc, char **argv, int arguments, int results) {
  if (argc == 1 + arguments + results) return;
  fprintf(stderr, "error: %s takes %d .npy files to read and then %d to write, got %d\n", argv[0],
          arguments, results, argc - 1);
  exit(2);
}

// next_index: steps through an array, the last or the first dimension fastest.
template <class T, int Rank>
static int64_t next_index(const Memref<T, Rank> &array, int64_t step, bool first_fastest) {
  int64_t index = array.offset;
  for (int i = 0; i < Rank; ++i) {
    int axis = first_fastest ? i : Rank - 1 - i;
    index += step % array.sizes[axis] * array.strides[axis];
    step /= array.sizes[axis];
  }
  return index;
}

// Stored: converts from what a file holds. bf16 and the 8-bit floats travel as float.
template <class T, class InFile, int Bytes = sizeof(InFile) / sizeof(T)> struct Stored {
  static T read(InFile x) { return T(x); }
};
template <class T> struct Stored<T, float, 4> {
  static T read(float x) { return round_to<T>(x); }
};

// read_array: `kind` is NumPy's letter, and `sizes` has -1 where any size will do.
template <class T, class InFile, int Rank>
static Memref<T, Rank> read_array(const char *path, char kind, Array<int64_t, Rank + 1> sizes) {
  FILE *file = fopen(path, "rb");
  if (!file) refuse_file(path, "cannot read the file");
  unsigned char start[12] = {};
  static char header[1 << 16];
  bool is_npy = fread(start, 1, 10, file) == 10 && !memcmp(start, "\223NUMPY", 6) &&
                (start[6] == 1 || fread(start + 10, 1, 2, file) == 2) && !start[10] && !start[11];
  size_t length = start[8] | start[9] << 8;
  if (!is_npy || fread(header, 1, length, file) != length) refuse_file(path, "not a .npy file");
  header[length] = 0;
  header[strcspn(header, "}")] = 0;
  const char *type = strstr(header, "'descr': '"), *shape = strstr(header, "'shape': (");
  char order = 0, letter = 0, wanted[64];
  int bytes = 0;
  if (type) sscanf(type + 10, "%c%c%d", &order, &letter, &bytes);
  bool is_integer = (kind == 'i' || kind == 'u') && (letter == 'i' || letter == 'u');
  snprintf(wanted, sizeof wanted, "expected the type '<%c%d', got ", kind, int(sizeof(InFile)));
  if (!shape || order == '>' || bytes != sizeof(InFile) || !(letter == kind || is_integer))
    refuse_file(path, wanted, header + 1);

  Memref<T, Rank> array = {};
  char *rest = (char *)shape + 10;
  for (int axis = 0; axis < Rank; ++axis) {
    char *number = rest;
    array.sizes[axis] = strtoll(number, &rest, 10);
    snprintf(wanted, sizeof wanted, "expected %d dimensions, got ", Rank);
    if (rest == number || array.sizes[axis] < 0) refuse_file(path, wanted, shape);
    snprintf(wanted, sizeof wanted, "expected %lld in dimension %d, got ", (long long)sizes.x[axis], axis);
    if (sizes.x[axis] >= 0 && sizes.x[axis] != array.sizes[axis]) refuse_file(path, wanted, shape);
    rest += strspn(rest, ", ");
  }
  snprintf(wanted, sizeof wanted, "expected %d dimensions, got ", Rank);
  if (*rest != ')') refuse_file(path, wanted, shape);
  int64_t count = 1;
  for (int axis = Rank - 1; axis >= 0; --axis) {
    array.strides[axis] = count;
    if (__builtin_mul_overflow(count, array.sizes[axis], &count) || count >> 48)
      refuse_file(path, "the array is too large: ", shape);
  }

  array.base = (T *)allocate(count * sizeof(T), 64);
  bool is_transposed = strstr(header, "'fortran_order': True");
  for (int64_t step = 0; step < count; ++step) {
    InFile element;
    if (fread((void *)&element, sizeof element, 1, file) != 1) refuse_file(path, "the file is cut short");
    array.base[is_transposed ? next_index(array, step, true) : step] = Stored<T, InFile>::read(element);
  }
  fclose(file);
  return array;
}

// write_array: `kind` is NumPy's letter.
template <class T, class InFile, int Rank>
static void write_array(const char *path, char kind, Memref<T, Rank> array) {
  char header[128 + 24 * Rank];
  int length = snprintf(header, sizeof header, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (",
                        kind, int(sizeof(InFile)));
  int64_t count = 1;
  for (int axis = 0; axis < Rank; count *= array.sizes[axis++])
    length += snprintf(header + length, sizeof header - length, "%lld, ", (long long)array.sizes[axis]);
  FILE *file = fopen(path, "wb");
  if (!file) refuse_file(path, "cannot write the file");
  // Spaces pad the header, so that the data starts at a multiple of 64 bytes.
  int padded = (length + 13 + 63) / 64 * 64 - 10;
  fprintf(file, "\223NUMPY\1%c%c%c%s)}%*s\n", 0, padded & 255, padded >> 8, header, padded - length - 3, "");
  for (int64_t step = 0; step < count; ++step) {
    InFile element = InFile(array.base[next_index(array, step, false)]);
    fwrite(&element, sizeof element, 1, file);
  }
  if (ferror(file) || fclose(file)) refuse_file(path, "cannot write the file");
}
