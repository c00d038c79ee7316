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
const size_t PAGE_BYTES = 4096, MOST_ATTACHED = 1 << 15, MOST_ARGUMENTS = 128;
// Nothing is attached to a longer message, since both together must fit into Python's buffer.
const size_t LONGEST_WITH_ATTACHED = 1 << 15;

// Whether it could be an address of this process, and so is neither null nor the device's.
inline bool is_on_host(uint64_t address) { return address && address < uint64_t(1) << 60; }
// Whether the page of an address can be read and written.
bool is_writable(uint64_t address);

// These two are for the holder of the turn.
void learn_arguments(uint64_t kernel, const uint16_t* sizes, size_t count);
// Gives how many parts it has filled, which is 0 for a kernel that Python has not told of.
size_t list_arguments(uint64_t kernel, void** arguments, iovec* parts);

}  // namespace musart
