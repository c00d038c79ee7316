// The host's own reads and writes of memory that the device may be using.
#pragma once
#include <stdint.h>

namespace musart __attribute__((visibility("hidden"))) {

// musair/musart/host_accesses.py has the same.
const int MOST_RANGES = 32;

struct Range {
  uint64_t low, high;
};

// Only accesses within these are looked at from now on. They are sorted.
void watch(const Range* ranges, int count);
// What Python has said of the device's work may no longer hold.
void forget_answers();

}  // namespace musart
