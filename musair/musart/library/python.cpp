// Sends the program's calls to Python, and serves Python's requests.
// musair/musart/channel.py is the other side.
#include "python.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <wchar.h>

#include <atomic>

#include "accesses.h"
#include "background.h"
#include "frames.h"
#include "imports.h"
#include "process.h"

namespace musart {
namespace {

enum Request : uint64_t { RETURN, READ, WRITE, PRINT, MAP, SEAL, UNMAP, CALL, FLIP, WATCH, FRAMES, LEARN };

// A call with this result is made again after a pause, which doubles between the two bounds.
const int64_t ASK_AGAIN = -1;
const int SHORTEST_PAUSE_MICROSECONDS = 50, LONGEST_PAUSE_MICROSECONDS = 1000;

// One message from Python. Its `bytes`, if it has any, are for an address that it was told of.
struct Received {
  uint64_t request, words[4], address;
  char bytes[PAGE_BYTES];
};

// A message that goes out before the next call. Its bytes follow it.
struct Posted {
  Posted* next;
  size_t size;
};

Posted *first_posted, **end_of_posted = &first_posted;
pthread_mutex_t posting = PTHREAD_MUTEX_INITIALIZER;
// Held while Python serves a call.
pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
// Until the first call, Python knows nothing of the program, and another can take its place.
std::atomic<bool> has_called, has_forked, finished;
// How many of the program's threads are in a call.
std::atomic<int> callers;
// Whether Python has something to write or to report when the program exits.
bool awaits_exit;

// The C library gives a new thread the `pthread_t` of one that has ended.
std::atomic<uint64_t> threads_seen;
thread_local uint64_t thread_number;
thread_local bool is_calling;
// It is set in each of the program's threads that has made a call, so that Python hears of its end.
pthread_key_t caller_key;

[[noreturn]] void refuse_lost_links() {
  stop_python();
  leave(REFUSED,
        "error: the program has closed the file descriptors that libmusart opened; "
        "close only your own, or close them before the first runtime call\n");
}

[[noreturn]] void lose_python() {
  if (!has_links()) refuse_lost_links();
  follow_python();
  // Another thread is ending the program.
  for (;;) pause();
}

// The kernel does the copying, so a bad address gives a short count and no crash.
template <class Move> uint64_t transfer(Move move, uint64_t address, uint64_t size) {
  uint64_t done = 0;
  while (done < size) {
    ssize_t moved = move(descriptor(STAGING), (char*)address + done, size - done, done);
    if (moved > 0) done += moved;
    else if (moved == 0 || errno != EINTR) break;
  }
  return done;
}

bool write_all(int file, const char* bytes, size_t size) {
  while (size) {
    ssize_t written = write(file, bytes, size);
    if (written > 0) bytes += written, size -= written;
    else if (written == 0 || errno != EINTR) return false;
  }
  return true;
}

// Gives an error number if the text cannot be written to a descriptor that has no stream.
uint64_t print(int file, uint64_t size) {
  char buffer[4096];
  FILE* stream = file == STDOUT_FILENO ? stdout : file == STDERR_FILENO ? stderr : nullptr;
  if (stream == stderr) fflush(stdout);
  // A stream of wide characters takes no bytes.
  if (stream && fwide(stream, 0) > 0) fflush(stream), file = fileno(stream), stream = nullptr;
  for (ssize_t done = 0, got; uint64_t(done) < size; done += got) {
    got = pread(descriptor(STAGING), buffer, size - done < sizeof buffer ? size - done : sizeof buffer, done);
    if (got <= 0) break;
    if (stream) fwrite(buffer, 1, got, stream);
    else if (!write_all(file, buffer, got)) return errno;
  }
  return 0;
}

// Inverts the bits that Python has staged. Other threads may be writing the bytes that have none.
uint64_t flip(volatile char* bytes, uint64_t size) {
  char bits[4096];
  for (ssize_t done = 0, got; uint64_t(done) < size; done += got) {
    got = pread(descriptor(STAGING), bits, size - done < sizeof bits ? size - done : sizeof bits, done);
    if (got <= 0) return done;
    for (ssize_t i = 0; i < got; ++i)
      if (bits[i]) bytes[done + i] ^= bits[i];
  }
  return size;
}

uint64_t watch_staged(int count) {
  Range ranges[MOST_RANGES];
  if (pread(descriptor(STAGING), ranges, count * sizeof *ranges, 0) >= 0) watch(ranges, count);
  return 0;
}

uint64_t learn_staged(uint64_t kernel, size_t count) {
  uint16_t sizes[MOST_ARGUMENTS];
  learn_arguments(kernel, sizes, pread(descriptor(STAGING), sizes, count * sizeof *sizes, 0) < 0 ? 0 : count);
  return 0;
}

// Gives the length of the text. Not inlined, since other calls should not pay for its stack.
__attribute__((noinline)) uint64_t stage_frames() {
  void* addresses[MOST_FRAMES];
  char frames[FRAMES_TEXT];
  list_frames(frames, addresses, backtrace(addresses, MOST_FRAMES), false);
  return transfer(pwrite, (uint64_t)frames, strlen(frames));
}

void* reserve(uint64_t address, uint64_t size) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
  return mmap((void*)address, size, PROT_NONE, flags, -1, 0);
}

// Maps a part of the arena between two pages that cannot be touched. Gives 0 if there is no room.
uint64_t map(uint64_t offset, uint64_t size) {
  const size_t page = getpagesize();
  char* room = (char*)reserve(0, size + 2 * page);
  if (room == MAP_FAILED) return 0;
  if (mmap(room + page, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor(ARENA), offset) != MAP_FAILED)
    return uint64_t(room + page);
  munmap(room, size + 2 * page);
  return 0;
}

uint64_t serve(Request request, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
  if (!has_links()) refuse_lost_links();
  switch (request) {
    case READ: return transfer(pwrite, a, b);
    case WRITE: return transfer(pread, a, b);
    case PRINT: return print(a, b);
    case MAP: return map(a, b);
    case SEAL: return (uint64_t)reserve(a, b);
    case UNMAP: return munmap((char*)a - getpagesize(), b + 2 * getpagesize());
    case FLIP: return flip((char*)a, b);
    case WATCH: return watch_staged(a);
    case FRAMES: return stage_frames();
    case LEARN: return learn_staged(a, b);
    default: return start_callback(a, b, c, d);
  }
}

// False if Python has gone.
bool send_bytes(iovec* parts, size_t count) {
  msghdr message = {};
  message.msg_iov = parts;
  message.msg_iovlen = count;
  while (sendmsg(descriptor(SOCKET), &message, MSG_NOSIGNAL) < 0)
    if (errno != EINTR) return false;
  return true;
}

void send_posted() {
  pthread_mutex_lock(&posting);
  Posted* next = first_posted;
  first_posted = nullptr, end_of_posted = &first_posted;
  pthread_mutex_unlock(&posting);
  while (Posted* posted = next) {
    iovec part = {posted + 1, posted->size};
    send_bytes(&part, 1);
    next = posted->next;
    free(posted);
  }
}

// Serves Python's requests until it gives a result. False if it has gone instead.
bool await_result(int64_t& result) {
  static Received received;
  const uint64_t* words = received.words;
  for (;;) {
    ssize_t size = recv(descriptor(SOCKET), &received, sizeof received, 0);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) return false;
    if (received.address) memcpy((void*)received.address, received.bytes, size - offsetof(Received, bytes));
    if (received.request == RETURN) {
      result = words[0], awaits_exit = words[1];
      set_busy(words[2]);
      return true;
    }
    uint64_t answer = serve(Request(received.request), words[0], words[1], words[2], words[3]);
    iovec part = {&answer, sizeof answer};
    send_bytes(&part, 1);
  }
}

// For the holder of the turn.
void reach_python() {
  if (has_called) {
    // The others are looked at when they are used.
    if (!has_link(SOCKET)) refuse_lost_links();
  } else if (!has_python()) {
    start_python();
  } else if (!has_links()) {
    stop_python();
    start_python();
  }
  if (!has_called) Message("may_fork", "").add(may_fork()).post();
  has_called = true;
  send_posted();
}

// A runtime call changes neither `errno`, nor is it a point at which a thread can be cancelled.
struct Undisturbed {
  int saved_errno = errno, saved_state;
  Undisturbed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_state); }
  ~Undisturbed() { pthread_setcancelstate(saved_state, nullptr), errno = saved_errno; }
};

void before_fork() { pthread_mutex_lock(&posting); }
void in_parent() { has_forked = true, pthread_mutex_unlock(&posting); }
void in_child() {
  disown_python();
  forget_threads();
  watch(nullptr, 0);
  callers = 0;
  posting = turn = PTHREAD_MUTEX_INITIALIZER;
}

void end_thread(void*) { Message("thread_ended", "").add(thread_number).post(); }

__attribute__((constructor)) void prepare() {
  pthread_atfork(before_fork, in_parent, in_child);
  pthread_key_create(&caller_key, end_thread);
}

// A library's destructors run after those of the program, which may still free device memory.
__attribute__((destructor)) void finish() {
  if (!has_python()) return;
  Undisturbed undisturbed;
  finish_work();
  finished = true;
  watch(nullptr, 0);
  // The statistics of a parent that did nothing would replace its child's.
  if (has_forked && !has_called) return stop_python();
  if (!has_links()) return awaits_exit ? refuse_lost_links() : stop_python();
  // A call that is still running, perhaps a kernel that never ends, is cut short as on a card.
  int64_t unused;
  if (callers || is_calling) {
    interrupt_python();
  } else {
    pthread_mutex_lock(&turn);
    if (Message("exit", "").send()) await_result(unused);
  }
  follow_python();
}

}  // namespace

bool has_made_calls() { return has_called; }
bool is_in_call() { return is_calling; }
bool is_exit_awaited() { return awaits_exit; }

void finish_work() {
  if (is_busy() && !callers && !is_in_callback()) Message("finish_work", "").call();
}

void Message::describe(iovec* parts) {
  parts[0] = {&header, sizeof header};
  parts[1] = {(void*)name, strlen(name) + 1};
  parts[2] = {(void*)text, strlen(text) + 1};
  parts[3] = {(void*)function, strlen(function) + 1};
  parts[4] = {words, header.count * sizeof *words};
  header.words_offset = sizeof header + parts[1].iov_len + parts[2].iov_len + parts[3].iov_len;
  header.length = header.words_offset + parts[4].iov_len;
}

bool Message::send() {
  static iovec parts[PARTS + MOST_ARGUMENTS];
  describe(parts);
  header.writable = has_result && is_writable(words[0]) ? words[0] : 0;
  parts[PARTS] = source;
  size_t attached = kernel ? list_arguments(kernel, arguments, parts + PARTS) : source.iov_len > 0;
  header.attached = (uint64_t)(kernel ? arguments : source.iov_base);
  // The kernel does the copying, and sends nothing if an address is bad.
  if (attached && header.length <= LONGEST_WITH_ATTACHED && send_bytes(parts, PARTS + attached)) return true;
  header.attached = 0;
  return send_bytes(parts, PARTS);
}

void Message::post() {
  if (finished) return;
  Undisturbed undisturbed;
  iovec parts[PARTS];
  describe(parts);
  size_t size = 0;
  for (iovec part : parts) size += part.iov_len;
  Posted* posted = (Posted*)malloc(sizeof *posted + size);
  if (!posted) leave(REFUSED, "error: this machine has too little memory\n");
  *posted = {nullptr, size};
  void* end = posted + 1;
  for (iovec part : parts) end = mempcpy(end, part.iov_base, part.iov_len);
  pthread_mutex_lock(&posting);
  *end_of_posted = posted, end_of_posted = &posted->next;
  pthread_mutex_unlock(&posting);
}

void start_early() {
  Undisturbed undisturbed;
  if (has_called || pthread_mutex_trylock(&turn)) return;
  if (!has_python() && !finished) start_python();
  pthread_mutex_unlock(&turn);
}

int64_t Message::call(Caller caller) {
  if (finished) return musaErrorMusartUnloading;
  // As on a card, the child of a fork cannot go on with its parent's device.
  if (has_called && !has_python()) return musaErrorInitializationError;
  // From a signal handler, or from a stream's callback.
  if (is_calling || (is_in_callback() && caller == Caller::PROGRAM)) return musaErrorNotPermitted;
  Undisturbed undisturbed;
  is_calling = true;
  if (caller == Caller::PROGRAM) ++callers, pthread_setspecific(caller_key, &caller_key);
  if (!thread_number) thread_number = ++threads_seen;
  header.thread = thread_number;
  int64_t result;
  for (int pause = SHORTEST_PAUSE_MICROSECONDS;; pause *= pause < LONGEST_PAUSE_MICROSECONDS ? 2 : 1) {
    pthread_mutex_lock(&turn);
    reach_python();
    if (caller != Caller::QUESTION) forget_answers();
    if (!send() || !await_result(result)) lose_python();
    pthread_mutex_unlock(&turn);
    if (result != ASK_AGAIN) break;
    usleep(pause);
  }
  if (caller == Caller::PROGRAM) --callers;
  is_calling = false;
  return result;
}

}  // namespace musart
