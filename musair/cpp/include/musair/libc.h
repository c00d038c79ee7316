// The parts of the C library that device code may call, apart from mathematics.
#pragma once
#include <stddef.h>

#include "qualifiers.h"

namespace __musair {
template <class To, class From> MUSAIR_BOTH To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}
}  // namespace __musair

extern "C" {
__device__ int printf(const char* format, ...);
MUSAIR_DEVICE __attribute__((noreturn)) void __assert_fail(const char* text, const char*, unsigned,
                                                          const char*) {
  __musair_op<void>("assert", text);
  __builtin_unreachable();
}
MUSAIR_DEVICE __attribute__((noreturn)) void abort() { __builtin_trap(); }

// The importer calls these two for a copy or fill that is long, or whose length is no constant.
__device__ __attribute__((used, nodebug)) inline void __musair_copy(char* to, const char* from,
                                                                    size_t size) {
  bool backwards = (size_t)to - (size_t)from < size;
  if (((size_t)to | (size_t)from | size) % sizeof(int) == 0 && !backwards)
    for (size_t at = 0; at < size; at += sizeof(int)) *(int*)(to + at) = *(const int*)(from + at);
  else
    for (size_t done = 0; done < size; ++done) {
      size_t at = backwards ? size - 1 - done : done;
      to[at] = from[at];
    }
}
__device__ __attribute__((used, nodebug)) inline void __musair_fill(char* to, unsigned char byte,
                                                                    size_t size) {
  if (((size_t)to | size) % sizeof(int) == 0)
    for (size_t at = 0; at < size; at += sizeof(int)) *(unsigned*)(to + at) = byte * 0x01010101u;
  else
    for (size_t at = 0; at < size; ++at) to[at] = byte;
}

MUSAIR_DEVICE void* memcpy(void* to, const void* from, size_t size) {
  return __builtin_memcpy(to, from, size);
}
MUSAIR_DEVICE void* memmove(void* to, const void* from, size_t size) {
  return __builtin_memmove(to, from, size);
}
MUSAIR_DEVICE void* memset(void* to, int byte, size_t size) {
  return __builtin_memset(to, byte, size);
}
MUSAIR_DEVICE int abs(int x) { return __musair_op<int>("math.absi", x); }
MUSAIR_DEVICE long labs(long x) { return __musair_op<long>("math.absi", x); }
MUSAIR_DEVICE long long llabs(long long x) { return labs(x); }
}

MUSAIR_DEVICE void __trap() { __builtin_trap(); }
MUSAIR_DEVICE void __brkpt() { __builtin_trap(); }
MUSAIR_DEVICE void __nanosleep(unsigned) {}

// Runs are deterministic, so time is a counter that each reading moves on.
template <int = 0> __device__ long long __musair_ticks;
MUSAIR_YIELDS MUSAIR_DEVICE long long clock64() {
  return __musair_op<long long>("simt.atomic add", &__musair_ticks<>, 1024ll);
}
MUSAIR_YIELDS MUSAIR_DEVICE long clock() { return clock64(); }

extern "C" {
MUSAIR_DEVICE void* malloc(size_t size) { return __musair_op<void*>("musa.malloc", size); }
MUSAIR_DEVICE void free(void* pointer) { __musair_op<void>("musa.free", pointer); }
}
