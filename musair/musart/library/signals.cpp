// Ctrl-C, and crashes, which may come of the host touching device memory or freed pinned memory.
#include <execinfo.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "frames.h"
#include "process.h"
#include "python.h"

namespace musart {
namespace {

const int REGISTERS = 16;

void on_crash(int number, siginfo_t* info, void* context) {
  static char frames[FRAMES_TEXT];
  void* addresses[MOST_FRAMES];
  // The first two are this handler and the signal's trampoline.
  list_frames(frames, addresses + 2, backtrace(addresses, MOST_FRAMES) - 2, true);
  Message message("crash", frames);
  message.add(info->si_addr);
#ifdef __x86_64__
  // For an address that is not canonical, the processor does not say which one it was.
  for (int i = 0; i < REGISTERS && info->si_code == SI_KERNEL; ++i)
    message.add(((ucontext_t*)context)->uc_mcontext.gregs[i]);
#endif
  if (info->si_code > 0 && has_made_calls()) message.call(Caller::LIBRARY);
  raise(number);
}

// A program that has gone on from a fault may well abort, and Python must still give its verdict.
void on_abort(int number, siginfo_t*, void*) {
  if (is_exit_awaited()) Message("crash", "").add(0).call(Caller::LIBRARY);
  raise(number);
}

void on_interrupt(int number, siginfo_t*, void*) {
  // A forked child has the handler too, and a copy of what its parent has yet to write.
  if (!has_python()) raise(number);
  stop_python();
  leave(INTERRUPTED, "interrupted\n");
}

void handle(int number, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {}, before;
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND | SA_NODEFER;
  if (sigaction(number, nullptr, &before) == 0 && before.sa_handler == SIG_DFL)
    sigaction(number, &action, nullptr);
}

}  // namespace

void handle_signals() {
  handle(SIGSEGV, on_crash);
  handle(SIGBUS, on_crash);
  handle(SIGABRT, on_abort);
  handle(SIGFPE, on_abort);
  handle(SIGILL, on_abort);
  handle(SIGINT, on_interrupt);
}

}  // namespace musart
