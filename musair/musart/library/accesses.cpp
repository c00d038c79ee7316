// musa-cc has clang announce each access of host code, as it would to ThreadSanitizer.
// musair/musart/host_accesses.py is the other side.
//
// An access is passed over as early as can be: if it is in no watched range, if nothing on its page
// conflicts with its kind, or if nothing at its bytes does. Python checks the rest.
#include "accesses.h"

#include <execinfo.h>
#include <printf.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <atomic>

#include "background.h"
#include "frames.h"
#include "python.h"

namespace musart {
namespace {

// One bit each. A volatile access counts as an atomic one.
enum Kind { READS = 1, WRITES = 2, READS_FLAG = 4, WRITES_FLAG = 8 };

const int KIND_BITS = 4, GENERATION_BITS = 24, PAGE_BITS = 16;
const uint64_t PAGE = 1 << PAGE_BITS;
const int SUMMARIES = 1 << 14, PAGES = 64, REPORTED = 64;

std::atomic<uint64_t> lowest, highest, generation{1};
Range watched[MOST_RANGES];
std::atomic<int> watched_count;

// For a page: its tag, then the kinds that conflict at any of its bytes.
std::atomic<uint64_t> summaries[SUMMARIES];
struct {
  uint64_t tag;
  uint8_t kinds[PAGE];
} pages[PAGES];
// Tags of the instructions whose race the run has survived.
std::atomic<uint64_t> reported[REPORTED];

uint64_t tag_of(uint64_t number) {
  return number << GENERATION_BITS | (generation & ((1 << GENERATION_BITS) - 1));
}

bool is_in_range(uint64_t low, uint64_t high) {
  for (int i = 0, count = watched_count; i < count && watched[i].low < high; ++i)
    if (low < watched[i].high) return true;
  return false;
}

// For an access within one page.
bool may_conflict(uint64_t address, uint64_t size, Kind kind) {
  const uint64_t number = address >> PAGE_BITS, tag = tag_of(number);
  std::atomic<uint64_t>& summary = summaries[number % SUMMARIES];
  auto& page = pages[number % PAGES];
  if (uint64_t known = summary; known >> KIND_BITS == tag && !(known & kind)) return false;
  if (page.tag != tag) {
    Message question("host_page", "");
    question.add(number << PAGE_BITS, PAGE, page.kinds, address, size, kind, is_in_callback());
    uint64_t kinds = question.call(Caller::QUESTION);
    if (kinds >> KIND_BITS) return false;
    summary = tag << KIND_BITS | kinds;
    if (!kinds) return false;
    page.tag = tag;
  }
  for (uint64_t at = address % PAGE, end = at + size; at < end; ++at)
    if (page.kinds[at] & kind) return true;
  return false;
}

__attribute__((noinline)) void check(uint64_t address, uint64_t size, Kind kind, void* caller) {
  std::atomic<uint64_t>& known = reported[(uint64_t)caller % REPORTED];
  if (known == tag_of((uint64_t)caller)) return;
  void* addresses[MOST_FRAMES];
  int count = backtrace(addresses, MOST_FRAMES), first = 0;
  while (first < count && addresses[first] != caller) ++first;
  char frames[FRAMES_TEXT];
  if (first < count) list_frames(frames, addresses + first, count - first, false);
  else list_frames(frames, &caller, 1, false);
  // Reading a flag may teach the host something, which a mere question must not.
  Caller who = kind & (READS_FLAG | WRITES_FLAG) ? Caller::LIBRARY : Caller::QUESTION;
  if (Message("host_access", frames).add(address, size, kind).call(who) == 1) known = tag_of((uint64_t)caller);
}

__attribute__((noinline)) void look_closer(uint64_t address, uint64_t size, Kind kind, void* caller) {
  if (!is_in_range(address, address + size) || is_in_call()) return;
  for (uint64_t at = address, end = address + size, next; at < end; at = next) {
    next = (at | (PAGE - 1)) + 1 < end ? (at | (PAGE - 1)) + 1 : end;
    if (may_conflict(at, next - at, kind)) return check(at, next - at, kind, caller);
  }
}

__attribute__((always_inline)) inline void observe(const volatile void* pointer, size_t size, Kind kind) {
  uint64_t address = (uint64_t)pointer;
  if (__builtin_expect(address < highest.load(std::memory_order_relaxed), false) &&
      address + size > lowest.load(std::memory_order_relaxed))
    look_closer(address, size, kind, __builtin_return_address(0));
}

// Only the first byte of each, since a precision may leave out the rest.
__attribute__((always_inline)) inline void observe_strings(const char* format, va_list arguments) {
  const size_t MOST_ARGUMENTS = 32;
  int types[MOST_ARGUMENTS] = {};
  size_t count = highest ? parse_printf_format(format, MOST_ARGUMENTS, types) : 0;
  for (size_t i = 0; i < count && i < MOST_ARGUMENTS; ++i) {
    if (types[i] == PA_STRING) observe(va_arg(arguments, char*), 1, READS);
    else if (types[i] == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE)) va_arg(arguments, long double);
    else if (types[i] == PA_DOUBLE) va_arg(arguments, double);
    else va_arg(arguments, void*);
  }
}

// The library links no libatomic, which the widest would need.
pthread_mutex_t widest_atomics = PTHREAD_MUTEX_INITIALIZER;

// Gives the old value.
template <class T, class Change> T update(volatile T* cell, Change change) {
  T old = *cell;
  if constexpr (sizeof old <= sizeof(uint64_t)) {
    while (!__atomic_compare_exchange_n(cell, &old, T(change(old)), true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {}
  } else {
    pthread_mutex_lock(&widest_atomics);
    old = *cell, *cell = change(old);
    pthread_mutex_unlock(&widest_atomics);
  }
  return old;
}

template <class T> T load(const volatile T* cell) {
  if constexpr (sizeof(T) <= sizeof(uint64_t)) return __atomic_load_n(cell, __ATOMIC_SEQ_CST);
  else return update((volatile T*)cell, [](T old) { return old; });
}

}  // namespace

void watch(const Range* ranges, int count) {
  memcpy(watched, ranges, count * sizeof *ranges);
  watched_count = count;
  lowest = count ? ranges[0].low : 0, highest = count ? ranges[count - 1].high : 0;
}

void forget_answers() { ++generation; }

}  // namespace musart

#define HOOK(name, size, kind) \
  void __tsan_##name##size(void* address) { musart::observe(address, size, musart::kind); }
#define HOOKS(prefix, size)                                                                       \
  HOOK(prefix##read, size, READS) HOOK(prefix##write, size, WRITES)                               \
  HOOK(prefix##read_write, size, WRITES)                                                          \
  HOOK(prefix##volatile_read, size, READS_FLAG) HOOK(prefix##volatile_write, size, WRITES_FLAG)
#define UPDATE(T, bits, name, result)                                   \
  T __tsan_atomic##bits##_##name(volatile T* cell, T value, int) {      \
    musart::observe(cell, sizeof(T), musart::WRITES_FLAG);              \
    return musart::update(cell, [=](T old) { return result; });         \
  }
#define SIZED(T, bits, size)                                                                        \
  HOOKS(, size) HOOKS(unaligned_, size)                                                             \
  UPDATE(T, bits, store, value) UPDATE(T, bits, exchange, value)                                    \
  UPDATE(T, bits, fetch_add, old + value) UPDATE(T, bits, fetch_sub, old - value)                   \
  UPDATE(T, bits, fetch_and, old & value) UPDATE(T, bits, fetch_or, old | value)                    \
  UPDATE(T, bits, fetch_xor, old ^ value) UPDATE(T, bits, fetch_nand, ~(old & value))               \
  T __tsan_atomic##bits##_load(const volatile T* cell, int) {                                       \
    musart::observe(cell, size, musart::READS_FLAG);                                                \
    return musart::load(cell);                                                                      \
  }                                                                                                 \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* cell, T expected, T value, int, int) {   \
    musart::observe(cell, size, musart::WRITES_FLAG);                                               \
    return musart::update(cell, [=](T old) { return old == expected ? value : old; });              \
  }
#define COPY(name, function)                                                                   \
  void* name(void* to, const void* from, size_t size) {                                        \
    musart::observe(from, size, musart::READS), musart::observe(to, size, musart::WRITES);     \
    return function(to, from, size);                                                           \
  }
#define PRINT(file)                                           \
  va_list arguments;                                          \
  va_start(arguments, format);                                \
  musart::observe_strings(format, arguments);                 \
  va_end(arguments);                                          \
  va_start(arguments, format);                                \
  int count = vfprintf(file, format, arguments);              \
  va_end(arguments);                                          \
  return count;
#define SAME_AS(function, name) decltype(function) name __attribute__((alias(#function)));
// Libraries make these calls when they find themselves compiled for ThreadSanitizer.
#define IGNORED(name) void __tsan_##name() {}

extern "C" {

SIZED(uint8_t, 8, 1)
SIZED(uint16_t, 16, 2)
SIZED(uint32_t, 32, 4)
SIZED(uint64_t, 64, 8)
SIZED(unsigned __int128, 128, 16)
void __tsan_vptr_read(void** slot) { musart::observe(slot, sizeof *slot, musart::READS); }
void __tsan_vptr_update(void** slot, void*) { musart::observe(slot, sizeof *slot, musart::WRITES); }
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

COPY(__tsan_memcpy, memcpy)
COPY(__tsan_memmove, memmove)
void* __tsan_memset(void* to, int byte, size_t size) {
  musart::observe(to, size, musart::WRITES);
  return memset(to, byte, size);
}

// The linker sends the program's calls of the C library here. Before clang 16, those include its own.
SAME_AS(__tsan_memcpy, __wrap_memcpy)
SAME_AS(__tsan_memmove, __wrap_memmove)
SAME_AS(__tsan_memset, __wrap_memset)
int __wrap_memcmp(const void* a, const void* b, size_t size) {
  musart::observe(a, size, musart::READS), musart::observe(b, size, musart::READS);
  return memcmp(a, b, size);
}
SAME_AS(__wrap_memcmp, __wrap_bcmp)
ssize_t __wrap_read(int file, void* to, size_t size) {
  ssize_t count = read(file, to, size);
  if (count > 0) musart::observe(to, count, musart::WRITES);
  return count;
}
ssize_t __wrap_write(int file, const void* from, size_t size) {
  musart::observe(from, size, musart::READS);
  return write(file, from, size);
}
size_t __wrap_fread(void* to, size_t size, size_t count, FILE* file) {
  count = fread(to, size, count, file);
  musart::observe(to, size * count, musart::WRITES);
  return count;
}
size_t __wrap_fwrite(const void* from, size_t size, size_t count, FILE* file) {
  musart::observe(from, size * count, musart::READS);
  return fwrite(from, size, count, file);
}
size_t __wrap_strlen(const char* text) {
  size_t length = strlen(text);
  musart::observe(text, length + 1, musart::READS);
  return length;
}
int __wrap_strcmp(const char* a, const char* b) {
  size_t same = 0;
  while (musart::highest && a[same] && a[same] == b[same]) ++same;
  musart::observe(a, same + 1, musart::READS), musart::observe(b, same + 1, musart::READS);
  return strcmp(a, b);
}
char* __wrap_strcpy(char* to, const char* from) {
  size_t size = strlen(from) + 1;
  musart::observe(from, size, musart::READS), musart::observe(to, size, musart::WRITES);
  return strcpy(to, from);
}
int __wrap_puts(const char* text) {
  musart::observe(text, strlen(text) + 1, musart::READS);
  return puts(text);
}
int __wrap_fputs(const char* text, FILE* file) {
  musart::observe(text, strlen(text) + 1, musart::READS);
  return fputs(text, file);
}
int __wrap_printf(const char* format, ...) { PRINT(stdout) }
int __wrap_fprintf(FILE* file, const char* format, ...) { PRINT(file) }

IGNORED(init) IGNORED(func_entry) IGNORED(func_exit) IGNORED(atomic_signal_fence)
IGNORED(acquire) IGNORED(release) IGNORED(ignore_thread_begin) IGNORED(ignore_thread_end)
IGNORED(mutex_create) IGNORED(mutex_destroy) IGNORED(mutex_pre_lock) IGNORED(mutex_post_lock)
IGNORED(mutex_pre_unlock) IGNORED(mutex_post_unlock) IGNORED(mutex_pre_signal) IGNORED(mutex_post_signal)
IGNORED(mutex_pre_divert) IGNORED(mutex_post_divert)

}  // extern "C"
