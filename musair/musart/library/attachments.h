// Small pieces of the program's memory that travel with a call, to spare Python its requests.
//
// Nothing here may crash on a bad pointer. What cannot be attached is left out, and Python then
// asks for it, and reports what is wrong.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

namespace musart __attribute__((visibility("hidden"))) {

// musair/musart/channel.py has the same. No page is smaller than the first.
const size_t MOST_ATTACHED = 4096, MOST_ARGUMENTS = 128;

// Whether it could be an address of this process, and so is neither null nor the device's.
inline bool is_on_host(uint64_t address) { return address && address < uint64_t(1) << 60; }
// Whether the page of an address can be read and written.
bool is_writable(uint64_t address);

// These two are for the holder of the turn.
void learn_arguments(uint64_t kernel, const uint16_t* sizes, size_t count);
// Gives how many parts it has filled, which is 0 for a kernel that Python has not told of.
size_t list_arguments(uint64_t kernel, void** arguments, iovec* parts);

}  // namespace musart
