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

// sign_extend: the signed value of an integer of an odd width.
template <int Bits> MUSAIR_HELPER int64_t sign_extend(uint64_t x) {
  return int64_t(x << (64 - Bits)) >> (64 - Bits);
}

// floor_divide: rounds toward negative infinity.
MUSAIR_HELPER int64_t floor_divide(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

// ceil_divide: rounds toward positive infinity.
MUSAIR_HELPER int64_t ceil_divide(int64_t a, int64_t b) {
  return a / b + (a % b != 0 && (a < 0) == (b < 0));
}

// high_product: the upper half of a 128-bit product.
MUSAIR_HELPER uint64_t high_product(uint64_t a, uint64_t b, bool is_signed) {
  uint64_t a0 = uint32_t(a), a1 = a >> 32, b0 = uint32_t(b), b1 = b >> 32;
  uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
  uint64_t high = a1 * b1 + (middle >> 32) + ((a0 * b1 + uint32_t(middle)) >> 32);
  return is_signed ? high - (a >> 63) * b - (b >> 63) * a : high;
}

// integer_power: wraps. A negative exponent gives 0, unless the base is 1 or -1.
MUSAIR_HELPER uint64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
  uint64_t power = 1;
  for (uint64_t square = base; exponent; exponent >>= 1, square *= square)
    if (exponent & 1) power *= square;
  return power;
}

// count_ones: the number of set bits.
MUSAIR_HELPER int count_ones(uint64_t x) {
#ifdef __MUSA_ARCH__
  return __popcll(x);
#else
  return __builtin_popcountll(x);
#endif
}

// leading_zeros: of 64 bits.
MUSAIR_HELPER int leading_zeros(uint64_t x) {
#ifdef __MUSA_ARCH__
  return __clzll(x);
#else
  return x ? __builtin_clzll(x) : 64;
#endif
}

// size_code: the code of a power of two, where `unit` has code 0. So has 0.
MUSAIR_HELPER int size_code(uint32_t bytes, uint32_t unit) {
  return bytes ? count_ones(bytes / unit - 1) : 0;
}

// is_infinite: of either sign.
template <class T> MUSAIR_HELPER bool is_infinite(T x) { return x != 0 && x / 2 == x; }

// is_negative: also true of -0.0.
template <class T> MUSAIR_HELPER bool is_negative(T x) {
  return bit_cast<Array<int32_t, sizeof(T) / 4>>(x).x[sizeof(T) / 4 - 1] < 0;
}

// minimum: NaN if either is, and -0.0 is less than 0.0.
template <class T> MUSAIR_HELPER T minimum(T a, T b) {
  return a < b || a != a || (a == b && is_negative(a)) ? a : b;
}

// maximum: NaN if either is, and 0.0 is greater than -0.0.
template <class T> MUSAIR_HELPER T maximum(T a, T b) {
  return a > b || a != a || (a == b && is_negative(b)) ? a : b;
}

// round_to: an 8-bit float. Its own constructor would turn an overflow into the largest number.
template <class T> MUSAIR_HELPER T round_to(float x) {
  bool is_e5m2 = float(bit_cast<T>(uint8_t(0x3c))) == 1;
  if (is_e5m2 ? fabsf(x) >= 61440 : fabsf(x) > 464)
    return bit_cast<T>(uint8_t((is_e5m2 ? 0x7c : 0x7f) | (x < 0 ? 0x80 : 0)));
  return T(x);
}

// round_to_odd: a float that rounds to any narrower type as the double itself would.
MUSAIR_HELPER float round_to_odd(double x) {
  float nearest = float(x);
  if (nearest == x || x != x) return nearest;
  return bit_cast<float>((bit_cast<uint32_t>(nearest) - (fabs(double(nearest)) > fabs(x))) | 1u);
}

// redirect: turns the nearest value into the one below (-1), toward zero (0) or above (1).
template <class T, class Bits, class Wide>
MUSAIR_HELPER T redirect(T nearest, Wide exact, int direction) {
  Wide error = exact < 0 ? exact - Wide(float(nearest)) : Wide(float(nearest)) - exact;
  bool outward = direction != 0 && (direction < 0) == (exact < 0);
  return bit_cast<T>(Bits(bit_cast<Bits>(nearest) + (outward ? error < 0 : -(error > 0))));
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
