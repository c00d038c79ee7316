// The link to the Python process that does the work of each call.
#pragma once
#include <stdint.h>
#include <sys/uio.h>

// The library defines each function both with and without a site, so nothing may have a default.
#define MUSAIR_OR(value)
#include <musa.h>
#include <musair/launch.h>

#include "attachments.h"

namespace musart __attribute__((visibility("hidden"))) {

typedef __musair_site Site;

// Who makes a call. A question is one of the library's own that changes nothing.
enum class Caller { PROGRAM, LIBRARY, QUESTION };

// Whether a call's first parameter may be where its result goes. Handles point to classes.
template <class T> constexpr bool is_result = false;
template <class T> constexpr bool is_result<T*> = !__is_class(T) && !__is_const(T);

// One message to Python: a call's name, a text, and its arguments as words.
class Message {
 public:
  Message(const char* name, const char* text) : name(name), text(text) {}
  Message(const char* name, Site site) : name(name), text(site.file), function(site.function) {
    header.line = site.line, header.column = site.column, header.is_per_thread = site.is_per_thread;
  }

  Message& add() { return *this; }
  // A struct goes by its address.
  template <class T, class... Rest> Message& add(const T& first, const Rest&... rest) {
    if (!header.count) has_result = is_result<T>;
    if constexpr (__is_class(T)) words[header.count++] = (uint64_t)&first;
    else words[header.count++] = (uint64_t)first;
    return add(rest...);
  }
  template <class... Rest> Message& add(const dim3& extents, const Rest&... rest) {
    return add(extents.x, extents.y, extents.z, rest...);
  }
  // The source of a copy.
  template <class... Rest> Message& add(const void* const& start, const size_t& size, const Rest&... rest) {
    if (is_on_host((uint64_t)start) && size <= MOST_ATTACHED) source = {(void*)start, size};
    return add((uint64_t)start, size, rest...);
  }
  // A launch.
  template <class... Rest>
  Message& add(const void* const& stand_in, const dim3& grid, const dim3& block, void** const& pointers,
               const Rest&... rest) {
    kernel = (uint64_t)stand_in, arguments = pointers;
    return add(kernel, grid, block, pointers, rest...);
  }

  // Serves Python's requests until it gives the result. Other threads may call while it waits.
  int64_t call(Caller caller = Caller::PROGRAM);
  // Keeps a message that has no result, to be sent before the next call.
  void post();
  // For the holder of the turn. False if Python has gone.
  bool send();

 private:
  // The header, the three texts and the words. What is attached comes after them.
  static const int PARTS = 5;
  void describe(iovec* parts);

  struct {
    // Without what is attached.
    uint64_t length;
    // The addresses of what Python may send with its next message, and of what is attached, or 0.
    uint64_t thread, writable, attached;
    // Where the words start. From here up to them, all calls from one place are alike.
    uint64_t words_offset, count, line, column, is_per_thread;
  } header = {};
  const char *name, *text, *function = "";
  uint64_t words[64];
  bool has_result = false;
  iovec source = {};
  uint64_t kernel = 0;
  void** arguments = nullptr;
};

// Lets Python load while the program goes on.
void start_early();
bool has_made_calls();
bool is_in_call();
// Whether Python has something to write or to report when the program ends.
bool is_exit_awaited();
// At exit: lets unfinished work end, unless another thread is in a call.
void finish_work();

}  // namespace musart
