// The checks that emitted code makes as it runs, in the form of support.h.

// MUSAIR_REQUIRE: ends the program if a condition of host code does not hold.
#define MUSAIR_REQUIRE(...) musair::require(__VA_ARGS__, __FILE__, __LINE__)
static inline void require(bool holds, const char *message, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: error: %s\n", file, line, message);
  exit(3);
}

// capped_product: of two sizes. Where it would wrap, it is more than can be allocated.
MUSAIR_HELPER uint64_t capped_product(uint64_t a, uint64_t b) {
  return b && a > (1ull << 62) / b ? 1ull << 62 : a * b;
}

// next_counter: a loop's counter after one more step. It stops at the limit, and so cannot wrap.
template <int Bits>
MUSAIR_HELPER uint64_t next_counter(uint64_t counter, uint64_t limit, uint64_t step) {
  uint64_t mask = ~0ull >> (64 - Bits);
  return ((limit - counter) & mask) > step ? (counter + step) & mask : limit;
}
