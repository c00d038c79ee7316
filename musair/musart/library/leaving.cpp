// Ends the program at once, but writes out what its C and C++ streams have buffered.
//
// `exit` would run the program's destructors, which may wait for threads or call the runtime, and
// would still lose a local std::ofstream. Other threads keep running and may hold any lock, so
// nothing here allocates or waits for a lock, and a step that crashes is skipped.
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <iostream>

#include "process.h"

// glibc's list of open streams. `fflush(nullptr)` walks it too, but waits for a thread that reads.
extern "C" FILE* _IO_list_all;

namespace musart {
namespace {

// After a timeout or Ctrl-C, a pipe that nobody reads holds the program up for this long.
const int PATIENCE_SECONDS = 5;
const int LOCK_MILLISECONDS = 1000;
// libstdc++ keeps a file buffer's FILE* in word 13 of the object, and libc++ in word 15.
const int FILE_BUFFER_WORDS = 16;
// Larger mappings are reservations, such as a sanitizer's.
const size_t LARGEST_MAPPING = size_t(1) << 36;

std::atomic_flag is_leaving = ATOMIC_FLAG_INIT;
pthread_t leaver;
sigjmp_buf next_step;
int final_status;
std::atomic<const char*> final_report;

void skip_step(int) {
  while (!pthread_equal(pthread_self(), leaver)) pause();
  siglongjmp(next_step, 1);
}

template <class Step> void attempt(Step step) {
  sigjmp_buf outer;
  memcpy(outer, next_step, sizeof outer);
  if (!sigsetjmp(next_step, 0)) step();
  memcpy(next_step, outer, sizeof outer);
}

template <class Visit> void for_each_output(Visit visit) {
  attempt([&] {
    for (FILE* file = _IO_list_all; file; file = file->_chain)
      if (__fwritable(file)) visit(file);
  });
}

// Keeps the lock, so that no other thread adds half a line, or else does without it.
void take(FILE* file) {
  for (int waited = 0; ftrylockfile(file); ++waited) {
    if (!__fpending(file) || waited == LOCK_MILLISECONDS) {
      __fsetlocking(file, FSETLOCKING_BYCALLER);
      return;
    }
    usleep(1000);
  }
}

bool is_standard(FILE* file) { return file == stdout || file == stderr; }

// By the name in its type information, since the program may have another C++ library than ours.
bool is_file_buffer(const uintptr_t* object) {
  const uintptr_t* virtual_table = (const uintptr_t*)object[0];
  const char* name = ((const char* const*)virtual_table[-1])[1];
  for (; *name; ++name) {
    const char *rest = name, *wanted = "_filebufI";
    while (*wanted && *rest == *wanted) ++rest, ++wanted;
    if (!*wanted) return true;
  }
  return false;
}

// The C++ libraries keep no list of their file streams. But each has a buffer object that points to
// an open FILE, by which it can be found in memory.
class FileStreams {
 public:
  FileStreams() {
    for_each_output([&](FILE* file) {
      if (is_standard(file)) return;
      if (uintptr_t(file) < lowest) lowest = uintptr_t(file);
      if (uintptr_t(file) > highest) highest = uintptr_t(file);
    });
  }

  void flush() {
    if (!highest) return;
    int maps = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    char piece[4096], line[64];
    size_t length = 0;
    for (ssize_t size; (size = read(maps, piece, sizeof piece)) > 0;) {
      for (ssize_t i = 0; i < size; ++i) {
        if (length + 1 < sizeof line) line[length++] = piece[i];
        if (piece[i] != '\n') continue;
        line[length] = 0, length = 0;
        uintptr_t start, end;
        char access[5];
        if (sscanf(line, "%zx-%zx %4s", &start, &end, access) == 3 && !strcmp(access, "rw-p"))
          if (end - start <= LARGEST_MAPPING) search_mapping(start, end);
      }
    }
  }

 private:
  // Reading a page that was never touched would make the kernel map it.
  void search_mapping(uintptr_t start, uintptr_t end) {
    const size_t page = getpagesize();
    unsigned char is_resident[1024];
    for (uintptr_t at = start; at < end; at += sizeof is_resident * page) {
      size_t pages = (end - at) / page < sizeof is_resident ? (end - at) / page : sizeof is_resident;
      if (mincore((void*)at, pages * page, is_resident)) return;
      for (size_t i = 0; i < pages; ++i)
        if (is_resident[i] & 1) attempt([&] { search((uintptr_t*)(at + i * page), page / sizeof(uintptr_t)); });
    }
  }

  void search(uintptr_t* words, size_t count) {
    for (uintptr_t *word = words, *end = words + count; word < end; ++word) {
      if (*word < lowest || *word > highest) continue;
      for_each_output([&](FILE* file) {
        if (*word == uintptr_t(file)) flush_owner_of(word);
      });
    }
  }

  void flush_owner_of(uintptr_t* member) {
    for (uintptr_t* object = member - FILE_BUFFER_WORDS; object < member; ++object)
      attempt([&] {
        if (is_file_buffer(object)) ((std::streambuf*)object)->pubsync();
      });
  }

  uintptr_t lowest = UINTPTR_MAX, highest = 0;
};

template <class... Streams> void flush_cpp(Streams&... streams) {
  (attempt([&] { streams.rdbuf() && streams.rdbuf()->pubsync(); }), ...);
}

// Files come first, since standard output may be a pipe that is full.
void flush_all() {
  for_each_output(take);
  FileStreams().flush();
  for_each_output([](FILE* file) {
    if (!is_standard(file) && __fpending(file)) fflush_unlocked(file);
  });
  flush_cpp(std::cout, std::wcout, std::clog, std::wclog, std::cerr, std::wcerr);
  for_each_output([](FILE* file) {
    if (__fpending(file)) fflush_unlocked(file);
  });
}

[[noreturn]] void report_and_exit(int) {
  // Standard error may be the pipe that is full.
  if (final_status == TIMED_OUT || final_status == INTERRUPTED) alarm(1);
  if (const char* rest = final_report.exchange(nullptr))
    for (ssize_t size; *rest && (size = write(fileno_unlocked(stderr), rest, strlen(rest))) > 0;) rest += size;
  _exit(final_status);
}

void take_signals() {
  sigset_t blocked;
  sigfillset(&blocked);
  auto take_signal = [&](int number, void (*handler)(int)) {
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_NODEFER;
    sigaction(number, &action, nullptr);
    sigdelset(&blocked, number);
  };
  alarm(0);
  take_signal(SIGSEGV, skip_step), take_signal(SIGBUS, skip_step);
  take_signal(SIGPIPE, SIG_IGN), take_signal(SIGXFSZ, SIG_IGN);
  take_signal(SIGINT, SIG_DFL), take_signal(SIGTERM, SIG_DFL);
  take_signal(SIGALRM, report_and_exit);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
}

}  // namespace

void leave(int status, const char* report) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  // Flushing can reach the program's code, and through it the runtime, again.
  if (is_leaving.test_and_set()) skip_step(0);
  leaver = pthread_self(), final_status = status, final_report = report;
  attempt([&] {
    take_signals();
    if (status == TIMED_OUT || status == INTERRUPTED) alarm(PATIENCE_SECONDS);
    flush_all();
  });
  report_and_exit(0);
}

}  // namespace musart
