// The helpers of an emitted `main`, in the form of support.h.

// refuse_file: ends the program.
static inline void refuse_file(const char *path, const char *reason, const char *detail = "") {
  fprintf(stderr, "%s: error: %s%s\n", path, reason, detail);
  exit(1);
}

// expect_files: checks the command line. The files for the written arguments may be left out.
static inline void expect_files(int argc, char **argv, int arguments, int results, int written) {
  if (argc == 1 + arguments + results || argc == 1 + arguments + results + written) return;
  fprintf(stderr, "error: %s takes %d .npy files to read and then %d to write", argv[0], arguments,
          results);
  if (written) fprintf(stderr, ", or %d with the arguments that it writes", results + written);
  fprintf(stderr, ", got %d\n", argc - 1);
  exit(2);
}

// finish_printing: gives the exit status of a run that has written its files.
static inline int finish_printing() {
  if (fflush(stdout) || ferror(stdout)) refuse_file("<stdout>", "cannot write the output");
  return 0;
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

// Header: what a .npy file says of its array, in the form of a Python dictionary.
struct Header {
  const char *rest;
  char type[16], shape[96];
  bool is_transposed;
  int rank;
  int64_t sizes[64];

  bool take(const char *word) {
    rest += strspn(rest, " \t\r\n\f");
    if (strncmp(rest, word, strlen(word))) return false;
    rest += strlen(word);
    return true;
  }
  bool take_string(char (&text)[16]) {
    take("u");
    if (!take("'") && !take("\"")) return false;
    size_t length = strcspn(rest, "'\"\\\n");
    if (length >= sizeof text || rest[length] != rest[-1]) return false;
    memcpy(text, rest, length);
    text[length] = 0;
    rest += length + 1;
    return true;
  }
  bool take_shape() {
    if (!take("(")) return false;
    snprintf(shape, sizeof shape, "'shape': (%.*s)", int(strcspn(rest, ")")), rest);
    for (rank = 0; !take(")"); ++rank) {
      size_t digits = strspn(rest, "0123456789");
      if (!digits || digits > 18 || (digits > 1 && *rest == '0') || rank == 64) return false;
      sizes[rank] = strtoll(rest, nullptr, 10);
      rest += digits;
      take("L");  // As Python 2 wrote it.
      // One number in brackets is no tuple.
      if (!take(",")) return ++rank > 1 && take(")");
    }
    return true;
  }
  bool take_all() {
    bool has_type = false, has_order = false, has_shape = false;
    if (!take("{")) return false;
    for (bool is_open = !take("}"); is_open;) {
      char key[16];
      if (!take_string(key) || !take(":")) return false;
      bool is_read = false;
      if (!strcmp(key, "descr")) is_read = has_type = take_string(type);
      if (!strcmp(key, "shape")) is_read = has_shape = take_shape();
      if (!strcmp(key, "fortran_order"))
        is_read = has_order = (is_transposed = take("True")) || take("False");
      bool has_comma = take(",");
      is_open = !take("}");
      if (!is_read || (is_open && !has_comma)) return false;
    }
    return has_type && has_order && has_shape && take("") && !*rest;
  }
};

// read_header: leaves the file at its first element.
static inline Header read_header(FILE *file, const char *path) {
  unsigned char start[12] = {};
  static char text[1 << 16];
  if (fread(start, 1, 10, file) != 10 || memcmp(start, "\223NUMPY", 6))
    refuse_file(path, "not a .npy file");
  if (start[6] < 1 || start[6] > 3 || start[7]) refuse_file(path, "an unknown version of .npy");
  if (start[6] > 1 && fread(start + 10, 1, 2, file) != 2) refuse_file(path, "the file is cut short");
  if (start[10] || start[11]) refuse_file(path, "the header is too long");
  size_t length = start[8] | start[9] << 8;
  if (fread(text, 1, length, file) != length) refuse_file(path, "the file is cut short");
  text[length] = 0;
  Header header = {};
  header.rest = text;
  if (strlen(text) != length || !header.take_all())
    refuse_file(path, "the header is not that of an array of numbers; write it with numpy.save");
  return header;
}

// reverse_bytes: of a number that is stored big-endian.
static inline void reverse_bytes(unsigned char *bytes, size_t count) {
  for (size_t i = 0; i < count / 2; ++i) {
    unsigned char first = bytes[i];
    bytes[i] = bytes[count - 1 - i];
    bytes[count - 1 - i] = first;
  }
}

// Input: an argument, and NumPy's letter for the kind of number that its file held.
template <class T, int Rank> struct Input : Memref<T, Rank> { char kind; };

// read_array: `kind` is NumPy's letter, and `sizes` has -1 where any size will do.
template <class T, class InFile, int Rank>
static Input<T, Rank> read_array(const char *path, char kind, Array<int64_t, Rank + 1> sizes) {
  FILE *file = fopen(path, "rb");
  if (!file) refuse_file(path, "cannot read the file");
  Header header = read_header(file, path);
  Input<T, Rank> array = {};
  char reason[96];
  const char *type = header.type + (strspn(header.type, "<>=|") ? 1 : 0);
  array.kind = type[0];
  bool is_integer = (kind == 'i' || kind == 'u') && (type[0] == 'i' || type[0] == 'u');
  snprintf(reason, sizeof reason, "expected the type '<%c%d', got ", kind, int(sizeof(InFile)));
  if (!(type[0] == kind || is_integer) || type[1] != char('0' + sizeof(InFile)) || type[2])
    refuse_file(path, reason, header.type);
  snprintf(reason, sizeof reason, "expected %d dimensions, got ", Rank);
  if (header.rank != Rank) refuse_file(path, reason, header.shape);
  int64_t count = 1;
  for (int axis = Rank - 1; axis >= 0; --axis) {
    array.sizes[axis] = header.sizes[axis];
    snprintf(reason, sizeof reason, "expected %lld in dimension %d, got ", (long long)sizes.x[axis], axis);
    if (sizes.x[axis] >= 0 && sizes.x[axis] != array.sizes[axis]) refuse_file(path, reason, header.shape);
    array.strides[axis] = count;
    if (__builtin_mul_overflow(count, array.sizes[axis], &count) || count >> 48)
      refuse_file(path, "the array is too large: ", header.shape);
  }

  if (posix_memalign((void **)&array.base, 64, count ? count * sizeof(T) : 1))
    refuse_file(path, "the array is too large: ", header.shape);
  for (int64_t step = 0; step < count; ++step) {
    InFile element;
    if (fread((void *)&element, sizeof element, 1, file) != 1) refuse_file(path, "the file is cut short");
    if (header.type[0] == '>') reverse_bytes((unsigned char *)&element, sizeof element);
    int64_t index = header.is_transposed ? next_index<T, Rank>(array, step, true) : step;
    array.base[index] = Stored<T, InFile>::read(element);
  }
  fclose(file);
  return array;
}

// element_count: of a memref.
template <class T, int Rank> static int64_t element_count(const Memref<T, Rank> &array) {
  int64_t count = 1;
  for (int axis = 0; axis < Rank; ++axis) count *= array.sizes[axis];
  return count;
}

// expect_no_sign: ends the program if a result depends on whether its type has a sign.
template <class T, int Rank> static void expect_no_sign(int number, Memref<T, Rank> array) {
  for (int64_t step = 0; step < element_count(array); ++step) {
    if (!(uint64_t(array.base[next_index(array, step, false)]) >> (8 * sizeof(T) - 1))) continue;
    fprintf(stderr, "error: result %d is negative if it is signed, but an argument of its type is "
                    "unsigned; say which it is with musa-translate --signed %d or --unsigned %d\n",
            number, number, number);
    exit(1);
  }
}

// write_array: `kind` is NumPy's letter.
template <class T, class InFile, int Rank>
static void write_array(const char *path, char kind, Memref<T, Rank> array) {
  char header[128 + 24 * Rank];
  int length = snprintf(header, sizeof header, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (",
                        kind, int(sizeof(InFile)));
  for (int axis = 0; axis < Rank; ++axis)
    length += snprintf(header + length, sizeof header - length, "%lld, ", (long long)array.sizes[axis]);
  FILE *file = fopen(path, "wb");
  if (!file) refuse_file(path, "cannot write the file");
  // Spaces pad the header, so that the data starts at a multiple of 64 bytes.
  int padded = (length + 13 + 63) / 64 * 64 - 10;
  fprintf(file, "\223NUMPY\1%c%c%c%s)}%*s\n", 0, padded & 255, padded >> 8, header, padded - length - 3, "");
  for (int64_t step = 0, count = element_count(array); step < count; ++step) {
    InFile element = InFile(array.base[next_index(array, step, false)]);
    fwrite(&element, sizeof element, 1, file);
  }
  if (ferror(file) || fclose(file)) refuse_file(path, "cannot write the file");
}
