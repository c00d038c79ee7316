// The checks that emitted code makes as it runs, in the form of support.h.

// MUSAIR_REQUIRE: ends the program if a condition of host code does not hold.
#define MUSAIR_REQUIRE(holds, message) musair::require(holds, message, __FILE__, __LINE__)
static inline void require(bool holds, const char *message, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: error: %s\n", file, line, message);
  exit(3);
}

// next_counter: a loop's counter after one more step. It stops at the limit, and so cannot wrap.
template <class T> MUSAIR_HELPER T next_counter(T counter, T limit, T step) {
  return T(limit - counter) > step ? T(counter + step) : limit;
}
