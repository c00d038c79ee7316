#include "background.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <atomic>
#include <initializer_list>

#include "process.h"
#include "python.h"

namespace musart {
namespace {

const int TURN_MICROSECONDS = 1000;

struct Callback {
  uint64_t number, function, first, third;
};

// The thread ends when the work has, so that it never keeps the program alive.
pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
bool has_thread;
std::atomic<bool> has_work;
thread_local bool runs_callback;

// Signals are for the program's own threads, unless this one causes them.
int start_thread(void* (*run)(void*), void* argument) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPIPE}) sigdelset(&blocked, number);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread;
  int error = pthread_create(&thread, nullptr, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!error) pthread_setname_np(thread, THREAD_NAME), pthread_detach(thread);
  return error;
}

void* give_turns(void*) {
  for (;;) {
    usleep(TURN_MICROSECONDS);
    pthread_mutex_lock(&starting);
    bool goes_on = has_thread = has_work;
    pthread_mutex_unlock(&starting);
    if (!goes_on || Message("advance", "").call(Caller::LIBRARY)) return nullptr;
  }
}

void* run_callback(void* given) {
  Callback callback = *(Callback*)given;
  free(given);
  runs_callback = true;
  ((void (*)(uint64_t, uint64_t, uint64_t))callback.function)(callback.first, 0, callback.third);
  Message("callback_ended", "").add(callback.number).call(Caller::LIBRARY);
  return nullptr;
}

// The program's destructors may still need what its callbacks do.
void finish_work_early() {
  if (has_python()) finish_work();
}

}  // namespace

void set_busy(bool is_busy) {
  if (!is_busy && !has_work) return;
  static bool is_registered;
  if (!is_registered) is_registered = !atexit(finish_work_early);
  pthread_mutex_lock(&starting);
  has_work = is_busy;
  if (is_busy && !has_thread) {
    if (start_thread(give_turns, nullptr)) leave(REFUSED, "error: libmusart cannot start a thread\n");
    has_thread = true;
  }
  pthread_mutex_unlock(&starting);
}

bool is_busy() { return has_work; }

int start_callback(uint64_t number, uint64_t function, uint64_t first, uint64_t third) {
  Callback* callback = (Callback*)malloc(sizeof *callback);
  if (!callback) return ENOMEM;
  *callback = {number, function, first, third};
  return start_thread(run_callback, callback);
}

bool is_in_callback() { return runs_callback; }

void forget_threads() {
  starting = PTHREAD_MUTEX_INITIALIZER;
  has_thread = has_work = false;
}

}  // namespace musart
