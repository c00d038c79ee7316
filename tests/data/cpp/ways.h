// For programs of many cases. One that is right returns, and its failed checks print their lines.
// One that is at fault has its name at the end of the line to be reported.
#include <map>
#include <string_view>
#include <thread>

#include "check.h"
#define OK(...) CHECK((__VA_ARGS__) == musaSuccess)
#define FAILS(code, ...) CHECK((__VA_ARGS__) == musaError##code && musaGetLastError() == musaError##code)

using Ways = std::map<std::string_view, void (*)()>;

// Runs the faulty ways that the arguments name, or with none, all the right ones.
inline int run_ways(int count, char** words, const Ways& right, const Ways& faulty, void (*around)(void (*)())) {
  for (int i = 1; i < count; ++i) around(faulty.at(words[i]));
  if (count == 1)
    for (auto [name, way] : right) around(way);
  return failures;
}

inline int fetch(const int* from) {
  int value = -1;
  OK(musaMemcpy(&value, from, sizeof value, musaMemcpyDefault));
  return value;
}
