// The helpers of emitted arithmetic, in the form of those in support.h, which they may use.
// They give what the engines give, also where C++ would leave the behaviour undefined.

// sign_extend: the signed value of an integer of an odd width.
template <int Bits> MUSAIR_HELPER int64_t sign_extend(uint64_t x) {
  return int64_t(x << (64 - Bits)) >> (64 - Bits);
}

// floor_divide: rounds toward negative infinity.
MUSAIR_HELPER int64_t floor_divide(int64_t a, int64_t b) {
  return b == -1 ? 0 - uint64_t(a) : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

// ceil_divide: rounds toward positive infinity.
MUSAIR_HELPER int64_t ceil_divide(int64_t a, int64_t b) {
  return b == -1 ? 0 - uint64_t(a) : a / b + (a % b != 0 && (a < 0) == (b < 0));
}

// modulo: what floor_divide leaves over.
MUSAIR_HELPER int64_t modulo(int64_t a, int64_t b) {
  return uint64_t(a) - uint64_t(floor_divide(a, b)) * uint64_t(b);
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

// bits_at: `count` bits from bit `first` on, of elements of `Bits` bits laid end to end.
template <int Bits, class Word, int N>
MUSAIR_HELPER uint64_t bits_at(const Vector<Word, N> &words, int64_t first, int count) {
  uint64_t bits = 0;
  for (int done = 0; done < count;) {
    int skipped = (first + done) % Bits;
    bits |= uint64_t(words.x[(first + done) / Bits]) >> skipped << done;
    done += Bits - skipped;
  }
  return bits;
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

// minimum_number: the other if one is NaN. The host's fmin knows neither -0.0 nor signalling NaNs.
template <class T> MUSAIR_HELPER T minimum_number(T a, T b) {
#ifdef __MUSA_ARCH__
  return fmin(a, b);
#else
  return a != a ? b : b != b ? a : minimum(a, b);
#endif
}

// maximum_number: the other if one is NaN. The host's fmax knows neither -0.0 nor signalling NaNs.
template <class T> MUSAIR_HELPER T maximum_number(T a, T b) {
#ifdef __MUSA_ARCH__
  return fmax(a, b);
#else
  return a != a ? b : b != b ? a : maximum(a, b);
#endif
}

// multiply: a product that is rounded. Compilers fuse a plain one with a sum, whatever a pragma says.
template <class T> MUSAIR_HELPER T multiply(T a, T b) {
#ifdef __MUSA_ARCH__
  return sizeof(T) == 4 ? T(__fmul_rn(a, b)) : T(__dmul_rn(a, b));
#else
  volatile T product = a * b;
  return product;
#endif
}

// real_power: an exponent that is too long for a double is taken in two parts.
MUSAIR_HELPER double real_power(double base, int64_t exponent) {
  int64_t rest = exponent > 1ll << 53 || exponent < -(1ll << 53) ? exponent % 2048 : 0;
  double most = pow(base, double(exponent - rest));
  return rest ? multiply(most, pow(base, double(rest))) : most;
}

// to_integer: saturates, and gives 0 for a NaN.
template <class Integer, class Real> MUSAIR_HELPER Integer to_integer(Real x) {
  const Integer least = Integer(-1) > 0 ? 0 : Integer(1ull << (8 * sizeof(Integer) - 1));
  const Integer greatest = ~least;
  return x >= Real(greatest) ? greatest : x > Real(least) ? Integer(x) : x == x ? least : 0;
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

// sum_to_odd: a float that rounds to any narrower type as the exact sum would.
MUSAIR_HELPER float sum_to_odd(double a, double b) {
  double total = a + b, part = total - a, error = (a - (total - part)) + (b - part);
  if (error < 0 || error > 0)
    total = bit_cast<double>((bit_cast<uint64_t>(total) - ((error < 0) != (total < 0))) | 1u);
  return round_to_odd(total);
}

// Rounding: the modes other than to nearest with ties to even.
enum class Rounding { downward, upward, toward_zero, to_nearest_away };

// round_in_mode: to the type that has these limits. A result above `largest` is an overflow.
template <Rounding Mode>
MUSAIR_HELPER float round_in_mode(double x, double epsilon, double least_normal, double largest) {
  if (x != x || is_infinite(x)) return float(x);
  if (x > largest && (Mode == Rounding::downward || Mode == Rounding::toward_zero)) x = largest;
  if (x < -largest && (Mode == Rounding::upward || Mode == Rounding::toward_zero)) x = -largest;
  double binade = bit_cast<double>(bit_cast<uint64_t>(x) & (0x7ffull << 52));
  double unit = epsilon * (binade > least_normal ? binade : least_normal), steps = x / unit;
  if (Mode == Rounding::downward) return float(floor(steps) * unit);
  if (Mode == Rounding::upward) return float(ceil(steps) * unit);
  return float((Mode == Rounding::toward_zero ? trunc(steps) : round(steps)) * unit);
}
