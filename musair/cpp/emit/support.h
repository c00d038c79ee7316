// The helpers of emitted code. A file gets those that it uses, inside `namespace musair`.
// Each starts with a blank line and a comment that names it, and follows those that it uses.

// MUSAIR_HELPER: a helper for both sides.
#define MUSAIR_HELPER static __host__ __device__ __forceinline__

// MUSAIR_EACH: a loop over the elements of a vector. Unrolled, it leaves them in registers.
#ifdef __MUSA_ARCH__
#define MUSAIR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#else
#define MUSAIR_EACH(i, count) for (int i = 0; i < (count); ++i)
#endif

// MUSAIR_CHECK: ends the program if a call of the runtime fails.
#define MUSAIR_CHECK(...) musair::check(int(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
static inline void check(int status, const char *call, const char *file, int line) {
  if (status == 0) return;
  fprintf(stderr, "%s:%d: error: %s failed with status %d\n", file, line, call, status);
  exit(3);
}

// MUSAIR_ACCUMULATE: the mode in which a multiply adds to its accumulator. The manual says
// init_none, and some vendor code init_zero. musair's accumulate_probe.mu tells which is right.
#ifndef MUSAIR_ACCUMULATE
#define MUSAIR_ACCUMULATE init_none
#endif

// MUSAIR_CONV_INTERLEAVE: a placeholder. The enumerators of direct CONV are not published.
#ifndef MUSAIR_CONV_INTERLEAVE
#define MUSAIR_CONV_INTERLEAVE MU_DIRECT_CONV_INTERLEAVE_NONE
#endif

// MUSAIR_CONV_SHAPE: a placeholder. The enumerators of direct CONV are not published.
#ifndef MUSAIR_CONV_SHAPE
#define MUSAIR_CONV_SHAPE MU_DIRECT_CONV_BASIC_SHAPE_DEFAULT
#endif

// MUSAIR_GRID_CONSTANT: lets TME read a descriptor where the launch put it.
#if __has_attribute(grid_constant)
#define MUSAIR_GRID_CONSTANT __attribute__((grid_constant))
#else
#define MUSAIR_GRID_CONSTANT
#endif

// Array: an array that is copied as a value.
template <class T, int N> struct Array { T x[N]; };

// Vector: the elements in row-major order.
template <class T, int N>
struct alignas(N & (N - 1) ? sizeof(T) : N * sizeof(T) < 16 ? N * sizeof(T) : 16) Vector { T x[N]; };

// Memref: an array whose shape or layout is known only at run time. All numbers count elements.
template <class T, int Rank> struct Memref {
  T *base;
  int64_t offset, sizes[Rank ? Rank : 1], strides[Rank ? Rank : 1];
};

// repeat: fills a variable with copies of a pattern, which ends in a terminator that is left out.
template <size_t Size, size_t Length>
static bool repeat(char (&variable)[Size], const char (&pattern)[Length]) {
  for (size_t at = 0; at < Size; at += Length - 1) memcpy(variable + at, pattern, Length - 1);
  return true;
}

// splat: a vector with one value in each element.
template <class T, int N> MUSAIR_HELPER Vector<T, N> splat(T value) {
  Vector<T, N> all;
  MUSAIR_EACH(i, N) all.x[i] = value;
  return all;
}

// bit_cast: the same bits as another type.
template <class To, class From> MUSAIR_HELPER To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From), "the sizes differ");
  To to;
  memcpy((void *)&to, (const void *)&from, sizeof to);
  return to;
}

// Cell: a value in memory that may also be accessed as another type.
template <class T> struct __attribute__((may_alias)) Cell { T value; };

// load: reads at an aligned address.
template <class T> MUSAIR_HELPER T load(const char *at) { return ((const Cell<T> *)at)->value; }

// store: writes at an aligned address.
template <class T> MUSAIR_HELPER void store(char *at, T value) { ((Cell<T> *)at)->value = value; }

// load_unaligned: reads at any address.
template <class T> MUSAIR_HELPER T load_unaligned(const char *at) {
  T value;
  memcpy((void *)&value, at, sizeof value);
  return value;
}

// store_unaligned: writes at any address.
template <class T> MUSAIR_HELPER void store_unaligned(char *at, T value) {
  memcpy(at, (const void *)&value, sizeof value);
}

// load_volatile: reads word by word, since a class cannot be copied from volatile memory.
template <class T, class Word> MUSAIR_HELPER T load_volatile(const char *at) {
  Array<Word, sizeof(T) / sizeof(Word)> words;
  MUSAIR_EACH(i, int(sizeof(T) / sizeof(Word))) words.x[i] = ((const volatile Word *)at)[i];
  return bit_cast<T>(words);
}

// store_volatile: writes word by word, since a class cannot be copied to volatile memory.
template <class T, class Word> MUSAIR_HELPER void store_volatile(char *at, T value) {
  auto words = bit_cast<Array<Word, sizeof(T) / sizeof(Word)>>(value);
  MUSAIR_EACH(i, int(sizeof(T) / sizeof(Word))) ((volatile Word *)at)[i] = words.x[i];
}

// load_atomic: reads with relaxed order. For nvcc, a volatile access is just that.
template <class T, class Word> static __device__ __forceinline__ T load_atomic(const char *at) {
#ifdef __NVCC__
  return bit_cast<T>(Word(*(const volatile Word *)at));
#else
  return bit_cast<T>(__atomic_load_n((const Word *)at, __ATOMIC_RELAXED));
#endif
}

// store_atomic: writes with relaxed order. For nvcc, a volatile access is just that.
template <class T, class Word> static __device__ __forceinline__ void store_atomic(char *at, T value) {
#ifdef __NVCC__
  *(volatile Word *)at = bit_cast<Word>(value);
#else
  __atomic_store_n((Word *)at, bit_cast<Word>(value), __ATOMIC_RELAXED);
#endif
}

// copy_async: starts a copy in pieces that the runtime has. What fits none is copied at once.
template <int Bytes, int Piece>
static __device__ __forceinline__ void copy_async(char *to, const char *from, int reads) {
  MUSAIR_EACH(piece, Bytes / Piece) {
    int at = piece * Piece;
    if (Piece >= 4 && at + Piece <= reads) __pipeline_memcpy_async(to + at, from + at, Piece);
    else for (int i = at; i < at + Piece; ++i) to[i] = i < reads ? from[i] : 0;
  }
}

// update_atomically: an atomic that the runtime lacks. It compares bits, so a NaN equals itself.
template <class T, class Word, class Update>
static __device__ __forceinline__ T update_atomically(Word *at, Update update) {
  Word found = *(volatile Word *)at, expected;
  do {
    expected = found;
    found = atomicCAS(at, expected, bit_cast<Word>(T(update(bit_cast<T>(expected)))));
  } while (found != expected);
  return bit_cast<T>(found);
}

// update_for_system: the same as a loop of atomicCAS, but atomic for the whole system.
template <class T, class Word, class Update>
static __device__ __forceinline__ T update_for_system(Word *at, Update update) {
  Word found = *(volatile Word *)at, expected;
  do {
    expected = found;
    found = atomicCAS_system(at, expected, bit_cast<Word>(T(update(bit_cast<T>(expected)))));
  } while (found != expected);
  return bit_cast<T>(found);
}

// allocate: host memory, to be given back with free.
static inline void *allocate(size_t bytes, size_t alignment) {
  void *memory = nullptr;
  MUSAIR_CHECK(posix_memalign(&memory, alignment < 16 ? 16 : alignment, bytes ? bytes : 1));
  return memory;
}

// device_array: global memory.
template <class T> static T *device_array(size_t bytes) {
  void *memory = nullptr;
  MUSAIR_CHECK(musaMalloc(&memory, bytes));
  return (T *)memory;
}

// pinned_array: host memory that the device can reach.
template <class T> static T *pinned_array(size_t bytes) {
  void *memory = nullptr;
  MUSAIR_CHECK(musaMallocHost(&memory, bytes));
  return (T *)memory;
}

// device_properties: of the current device.
static inline musaDeviceProp device_properties() {
  int device;
  musaDeviceProp properties;
  MUSAIR_CHECK(musaGetDevice(&device));
  MUSAIR_CHECK(musaGetDeviceProperties(&properties, device));
  return properties;
}
