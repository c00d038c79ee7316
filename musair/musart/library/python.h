// The link to the Python process that does the work of each call.
#pragma once
#include <stdint.h>
#include <sys/uio.h>

// The library defines each function both with and without a site, so nothing may have a default.
#define MUSAIR_OR(value)
#include <musa.h>
#include <musair/launch.h>

namespace musart __attribute__((visibility("hidden"))) {

typedef __musair_site Site;

// Who makes a call. A question is one of the library's own that changes nothing.
enum class Caller { PROGRAM, LIBRARY, QUESTION };

// One message to Python: a call's name, a text, and its arguments as words.
class Message {
 public:
  Message(const char* name, const char* text, int line = 0, int column = 0)
      : name(name), text(text), words{uint64_t(line), uint64_t(column), 0, 0} {}
  Message(const char* name, Site site) : Message(name, site.file, site.line, site.column) {
    function = site.function, words[3] = site.is_per_thread;
  }

  Message& add() { return *this; }
  // A struct goes by its address.
  template <class T, class... Rest> Message& add(const T& first, const Rest&... rest) {
    if constexpr (__is_class(T)) words[count++] = (uint64_t)&first;
    else words[count++] = (uint64_t)first;
    return add(rest...);
  }
  template <class... Rest> Message& add(const dim3& extents, const Rest&... rest) {
    return add(extents.x, extents.y, extents.z, rest...);
  }

  // Serves Python's requests until it gives the result. Other threads may call while it waits.
  int64_t call(Caller caller = Caller::PROGRAM);
  // Keeps a message that has no result, to be sent before the next call.
  void post();
  // For the holder of the turn. False if Python has gone.
  bool send();

 private:
  void describe(iovec (&parts)[4]);

  const char *name, *text, *function = "";
  uint64_t words[64];
  int count = 4;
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
