// Starts Python, serves its requests, and ends the program when it ends.
// musair/driver/musart/channel.py is the other side.
#include "python.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace musart {
namespace {

enum Request : uint64_t { RETURN, EXIT, READ, WRITE, PRINT, MAP, PROTECT, CALL };
// Python finds the socket and the two files under these numbers.
enum { SOCKET, STAGING, ARENA, FILES, FIRST_NUMBER = 3 };
const int INTERNAL_ERROR = 70;

int files[FILES];
pid_t owner, python;
bool finished, in_callback;
pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pthread_mutex_t ending = PTHREAD_MUTEX_INITIALIZER;

int wait_for_python() {
  int status = -1;
  while (waitpid(python, &status, 0) < 0 && errno == EINTR) {}
  return status;
}

// Ends the program without its destructors, but with all that it has printed.
[[noreturn]] void leave(int status) {
  // A thread that waits for input holds a lock that fflush(nullptr) would wait for.
  fflush_unlocked(stdout);
  _exit(status);
}

// Python is gone. It has said why if it exited by itself.
[[noreturn]] void follow_python() {
  pthread_mutex_lock(&ending);
  int status = wait_for_python();
  if (WIFEXITED(status) && WEXITSTATUS(status) > 1) leave(WEXITSTATUS(status));
  fflush_unlocked(stdout);
  fputs("error: the Python process that runs this program's kernels has died\n", stderr);
  leave(INTERNAL_ERROR);
}

void* watch_python(void*) {
  pollfd hang_up = {files[SOCKET], POLLRDHUP, 0};
  while (poll(&hang_up, 1, -1) < 0) {}
  if (hang_up.revents & POLLNVAL) return nullptr;
  follow_python();
}

// Moves a file above the numbers that Python gets them under.
int lifted(int file) {
  int moved = fcntl(file, F_DUPFD_CLOEXEC, 2 * FIRST_NUMBER + FILES);
  close(file);
  return moved;
}

void start_python() {
  owner = getpid();
  const char* interpreter = getenv("MUSAIR_PYTHON") ?: MUSAIR_PYTHON;
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
  files[SOCKET] = lifted(ends[0]);
  files[STAGING] = lifted(syscall(SYS_memfd_create, "musair-staging", 0));
  files[ARENA] = lifted(syscall(SYS_memfd_create, "musair-arena", 0));
  int theirs[] = {lifted(ends[1]), files[STAGING], files[ARENA]};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  int error = 0;
  for (int i = 0; i < FILES && !error; ++i)
    error = posix_spawn_file_actions_adddup2(&actions, theirs[i], FIRST_NUMBER + i);

  // Signals are for the program's own threads. Python ends when the program does.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const char* words[] = {interpreter, "-P", "-m", "musair.tools._musart", nullptr};
  if (!error) error = posix_spawnp(&python, interpreter, &actions, nullptr, (char**)words, environ);
  if (error) {
    fprintf(stderr, "error: cannot start %s: %s; set MUSAIR_PYTHON to a Python that has musair\n",
            interpreter, strerror(error));
    leave(1);
  }
  close(theirs[SOCKET]);
  pthread_t watcher;
  pthread_create(&watcher, nullptr, watch_python, nullptr);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  posix_spawn_file_actions_destroy(&actions);
  handle_signals();
}

// The kernel does the copying, so a bad address gives a short count and no crash.
template <class Move> uint64_t transfer(Move move, uint64_t address, uint64_t size) {
  uint64_t done = 0;
  while (done < size) {
    ssize_t moved = move(files[STAGING], (char*)address + done, size - done, done);
    if (moved <= 0 && errno != EINTR) break;
    if (moved > 0) done += moved;
  }
  return done;
}

uint64_t print(FILE* stream, uint64_t size) {
  char buffer[4096];
  if (stream == stderr) fflush(stdout);
  for (ssize_t done = 0, got; uint64_t(done) < size; done += got) {
    got = pread(files[STAGING], buffer, size - done < sizeof buffer ? size - done : sizeof buffer, done);
    if (got <= 0) break;
    fwrite(buffer, 1, got, stream);
  }
  return 0;
}

uint64_t serve(Request request, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
  switch (request) {
    case READ: return transfer(pwrite, a, b);
    case WRITE: return transfer(pread, a, b);
    case PRINT: return print(a == STDERR_FILENO ? stderr : stdout, b);
    case MAP: return (uint64_t)mmap(nullptr, a, PROT_NONE, MAP_SHARED | MAP_NORESERVE, files[ARENA], 0);
    case PROTECT: return mprotect((void*)a, b, c ? PROT_READ | PROT_WRITE : PROT_NONE);
    case CALL:
      in_callback = true;
      ((void (*)(uint64_t, uint64_t, uint64_t))a)(b, c, d);
      in_callback = false;
      return 0;
    default:
      pthread_mutex_lock(&ending);
      shutdown(files[SOCKET], SHUT_RDWR);
      wait_for_python();
      if (a) leave(a);
      return 0;
  }
}

void send_bytes(iovec* parts, size_t count) {
  msghdr message = {};
  message.msg_iov = parts;
  message.msg_iovlen = count;
  while (sendmsg(files[SOCKET], &message, MSG_NOSIGNAL) < 0)
    if (errno != EINTR) follow_python();
}

struct Turn {
  int saved_errno = errno;
  Turn() { pthread_mutex_lock(&turn); }
  ~Turn() { pthread_mutex_unlock(&turn), errno = saved_errno; }
};

// A library's destructors run after those of the program, which may still free device memory.
__attribute__((destructor)) void finish() {
  if (python && getpid() == owner) Message("exit", "").call();
}

}  // namespace

void Message::send() {
  if (!python) start_python();
  words[2] = (uint64_t)pthread_self();
  iovec parts[] = {{(void*)name, strlen(name) + 1},
                   {(void*)text, strlen(text) + 1},
                   {words, count * sizeof *words}};
  send_bytes(parts, 3);
}

void Message::post() {
  Turn mine;
  if (!finished && !in_callback && (!python || getpid() == owner)) send();
}

int64_t Message::call() {
  if (python && getpid() != owner) return musaErrorInitializationError;
  Turn mine;
  if (finished) return musaErrorMusartUnloading;
  if (in_callback) return musaErrorNotPermitted;
  send();
  for (;;) {
    uint64_t request[5];
    ssize_t size = recv(files[SOCKET], request, sizeof request, 0);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) follow_python();
    if (request[0] == RETURN) return request[1];
    uint64_t answer = serve(Request(request[0]), request[1], request[2], request[3], request[4]);
    if ((finished = request[0] == EXIT)) return 0;
    iovec part = {&answer, sizeof answer};
    send_bytes(&part, 1);
  }
}

}  // namespace musart
