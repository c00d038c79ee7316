// Starts Python, and ends the program when Python ends.
//
// Python is the child of a keeper, which is a child of the program that `wait` does not see and
// that sends no SIGCHLD. Python itself cannot be such a child, since `exec` makes it an ordinary one.
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

namespace musart {
namespace {

// musair/tools/_musart.py has the same.
const char PROTOCOL[] = "6";
// Python finds the links under the numbers from FIRST_LINK on.
const int FIRST_LINK = 3, PYTHONS_OUTPUT = FIRST_LINK + LINKS;
const int WATCH_MICROSECONDS = 50'000;

// How Python ended. The keeper writes it, in memory that it shares with the program.
struct Outcome {
  pid_t python;
  int start_error, wait_status;
  // Python closes its output with a null byte when it ends by its own decision.
  bool is_verdict;
  // The program closed the socket first.
  bool is_hung_up;
  bool is_complete;
  size_t length;
  char output[1 << 20];
};

struct OpenFile {
  int number = -1;
  struct stat identity = {};
};

OpenFile links[LINKS];
Outcome* outcome;
const char* interpreter;
pid_t owner;
std::atomic<pid_t> keeper;
bool is_watched;
sigset_t programs_mask;
// Held by the thread that acts on Python's end.
pthread_mutex_t ending = PTHREAD_MUTEX_INITIALIZER;

bool is_intact(const OpenFile& file) {
  struct stat now;
  return fstat(file.number, &now) == 0 && now.st_dev == file.identity.st_dev &&
         now.st_ino == file.identity.st_ino;
}

void close_links() {
  for (OpenFile& link : links) {
    if (is_intact(link)) close(link.number);
    link.number = -1;
  }
}

// Unlike `fork`, it runs none of the program's handlers. So the child must not allocate.
pid_t copy_process(long flags) { return syscall(SYS_clone, flags, 0, 0, 0, 0); }

// Keeps none of the program's files open, or a reader would not see the program close its pipe.
void arrange_descriptors(const int* theirs) {
  for (int i = 0; i < LINKS; ++i) dup2(theirs[i], FIRST_LINK + i);
  for (int i = 0; i < FIRST_LINK; ++i) close(i);
  const long CLOSE_RANGE = 436;  // On every architecture. Headers before Linux 5.9 lack it.
  if (syscall(CLOSE_RANGE, PYTHONS_OUTPUT, ~0u, 0))
    for (int i = getdtablesize(); i >= PYTHONS_OUTPUT; --i) close(i);
  open("/dev/null", O_RDONLY);
  int ends[2];
  pipe(ends);
  dup3(ends[0], PYTHONS_OUTPUT, O_CLOEXEC);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

// Returns when Python's output ends.
void collect_output(pid_t python) {
  pollfd watched[] = {{PYTHONS_OUTPUT, POLLIN, 0}, {FIRST_LINK + SOCKET, POLLRDHUP, 0}};
  for (;;) {
    if (poll(watched, 2, -1) < 0) continue;
    if (watched[1].revents) {
      outcome->is_hung_up = true;
      kill(python, SIGKILL);
      return;
    }
    char piece[4096];
    ssize_t size = read(PYTHONS_OUTPUT, piece, sizeof piece);
    if (size <= 0) return;
    for (ssize_t i = 0; i < size; ++i) {
      if (piece[i] && outcome->length + 1 < sizeof outcome->output) outcome->output[outcome->length++] = piece[i];
      outcome->is_verdict = !piece[i];
    }
    if (outcome->is_verdict) return;
  }
}

// The keeper's whole life.
[[noreturn]] void keep(const char* const* command, const int* theirs) {
  // Signals for the program's group, such as Ctrl-C, are for the program to act on.
  setpgid(0, 0);
  prctl(PR_SET_NAME, "musair-keeper");
  arrange_descriptors(theirs);
  signal(SIGCHLD, SIG_DFL);
  signal(SIGTERM, SIG_DFL);
  sigset_t terminate;
  sigemptyset(&terminate);
  sigaddset(&terminate, SIGTERM);
  sigprocmask(SIG_UNBLOCK, &terminate, nullptr);
  pid_t python = copy_process(SIGCHLD);
  if (python == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(command[0], (char**)command);
  }
  if (python <= 0) {
    outcome->start_error = errno;
  } else {
    outcome->python = python;
    close(STDOUT_FILENO), close(STDERR_FILENO);
    collect_output(python);
    waitpid(python, &outcome->wait_status, 0);
    outcome->is_complete = true;
  }
  // Whatever Python has started goes too.
  kill(-getpid(), SIGKILL);
  for (;;) syscall(SYS_exit_group, 0);
}

bool keeper_has_ended() {
  siginfo_t info = {};
  pid_t child = keeper;
  return child && (waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) || info.si_pid);
}

void reap_keeper() {
  pid_t child = keeper;
  while (child && waitpid(child, nullptr, __WALL) < 0 && errno == EINTR) {}
  keeper = 0;
}

// The caller holds `ending`.
void act_on_outcome() {
  reap_keeper();
  if (outcome->is_hung_up) return;
  bool has_exited = outcome->is_complete && WIFEXITED(outcome->wait_status);
  if (has_exited && outcome->is_verdict) {
    if (int status = WEXITSTATUS(outcome->wait_status)) leave(status, outcome->output);
    if (outcome->length) fputs(outcome->output, stderr);
    return;
  }
  const size_t ROOM = 8192;
  char* end = outcome->output + strnlen(outcome->output, sizeof outcome->output - ROOM);
  if (has_exited || outcome->start_error) {
    snprintf(end, ROOM, "error: cannot start %s: %s; set MUSAIR_PYTHON to a Python that has musair\n", interpreter,
             outcome->start_error ? strerror(outcome->start_error) : "it ended without running musair");
    leave(REFUSED, outcome->output);
  }
  strcpy(end, "error: the Python process that runs this program's kernels has died\n");
  leave(INTERNAL_ERROR, outcome->output);
}

// Whether main has called `pthread_exit`, and only the calling thread is left.
bool is_last_thread() {
  // A folder has two links and one for each folder in it. Main's stays until the process ends.
  struct stat threads;
  char path;
  return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 4 &&
         readlink("/proc/self/exe", &path, 1) < 0 && errno == ENOENT;
}

// Python may end, as at a timeout, while the program is making no call.
void* watch_python(void*) {
  while (!is_last_thread()) {
    usleep(WATCH_MICROSECONDS);
    pthread_mutex_lock(&ending);
    if (keeper_has_ended()) act_on_outcome();
    pthread_mutex_unlock(&ending);
  }
  // The C library runs the program's exit handlers on the last thread to end.
  pthread_sigmask(SIG_SETMASK, &programs_mask, nullptr);
  return nullptr;
}

[[noreturn]] void fail_to_start(int error) {
  char report[256];
  snprintf(report, sizeof report, "error: libmusart cannot start its Python process: %s\n", strerror(error));
  leave(REFUSED, report);
}

// Moves a new file above the standard streams, which may be closed, and above Python's numbers.
int lifted(int file) {
  int moved = file < 0 ? file : fcntl(file, F_DUPFD_CLOEXEC, PYTHONS_OUTPUT + 4);
  if (moved < 0) fail_to_start(errno);
  close(file);
  return moved;
}

// Gives Python's end of the socket.
int open_links() {
  close_links();
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) fail_to_start(errno);
  links[SOCKET].number = lifted(ends[0]);
  int theirs = lifted(ends[1]);
  links[STAGING].number = lifted(syscall(SYS_memfd_create, "musair-staging", MFD_CLOEXEC));
  links[ARENA].number = lifted(syscall(SYS_memfd_create, "musair-arena", MFD_CLOEXEC));
  for (OpenFile& link : links) fstat(link.number, &link.identity);
  return theirs;
}

}  // namespace

void start_python() {
  sigset_t all;
  sigfillset(&all);
  pthread_mutex_lock(&ending);
  pthread_sigmask(SIG_SETMASK, &all, &programs_mask);
  void* shared = mmap(nullptr, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) fail_to_start(errno);
  outcome = (Outcome*)shared;
  int theirs[] = {open_links(), links[STAGING].number, links[ARENA].number};
  const char* chosen = getenv("MUSAIR_PYTHON");
  interpreter = chosen && *chosen ? chosen : MUSAIR_PYTHON;
  const char* terminal = isatty(STDERR_FILENO) ? "terminal" : "file";
  const char* command[] = {interpreter, "-P", "-m", "musair.tools._musart", PROTOCOL, terminal, nullptr};
  // A debugger would take a child that has no exit signal for a thread.
  pid_t child = copy_process(CLONE_UNTRACED);
  if (child < 0) fail_to_start(errno);
  if (child == 0) keep(command, theirs);
  owner = getpid(), keeper = child;
  close(theirs[SOCKET]);
  if (!is_watched) {
    // It starts with every signal blocked, since signals are for the program's own threads.
    pthread_t watcher;
    if (int error = pthread_create(&watcher, nullptr, watch_python, nullptr)) fail_to_start(error);
    pthread_setname_np(watcher, THREAD_NAME);
    pthread_detach(watcher);
    is_watched = true;
  }
  handle_signals();
  pthread_mutex_unlock(&ending);
  pthread_sigmask(SIG_SETMASK, &programs_mask, nullptr);
}

bool has_python() { return owner == getpid(); }

int descriptor(Link link) { return links[link].number; }

bool has_link(Link link) { return is_intact(links[link]); }

bool has_links() { return has_link(SOCKET) && has_link(STAGING) && has_link(ARENA); }

void interrupt_python() {
  pthread_mutex_lock(&ending);
  // The first signals may come before Python has joined the keeper's group.
  for (pid_t group; (group = keeper) && !keeper_has_ended(); usleep(WATCH_MICROSECONDS)) kill(-group, SIGUSR1);
  pthread_mutex_unlock(&ending);
}

void follow_python() {
  pthread_mutex_lock(&ending);
  if (keeper) act_on_outcome();
  pthread_mutex_unlock(&ending);
}

void stop_python() {
  // It takes no lock, since a signal handler may have interrupted the holder.
  outcome->is_hung_up = true;
  if (is_intact(links[SOCKET])) shutdown(links[SOCKET].number, SHUT_RDWR);
  // The keeper sees no hang-up if the program has kept a copy of the descriptor that it closed.
  else if (outcome->python > 0 && !outcome->is_complete) kill(outcome->python, SIGKILL);
  reap_keeper();
}

void disown_python() {
  close_links();
  owner = keeper = 0;
  is_watched = false;
  ending = PTHREAD_MUTEX_INITIALIZER;
}

}  // namespace musart
