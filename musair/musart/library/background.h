// The library's own threads, on which unfinished work goes on and callbacks run.
#pragma once
#include <stdint.h>

namespace musart __attribute__((visibility("hidden"))) {

// While Python has unfinished work, a thread gives it turns. For the holder of the turn.
void set_busy(bool is_busy);
bool is_busy();

// Calls `function(first, 0, third)` on a new thread, then tells Python that `number` has ended.
// Gives an error number if there can be no such thread.
int start_callback(uint64_t number, uint64_t function, uint64_t first, uint64_t third);
bool is_in_callback();

// For the child of a fork.
void forget_threads();

}  // namespace musart
