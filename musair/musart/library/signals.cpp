// Ctrl-C, and crashes that come of the host touching device memory or freed pinned memory.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#include "process.h"
#include "python.h"

namespace musart {
namespace {

const int FRAMES = 12, REGISTERS = 16;

void on_crash(int number, siginfo_t* info, void* context) {
  // Each frame is a line: its offset, then its object file, which is empty for the program.
  static char frames[FRAMES * 1024];
  void* addresses[FRAMES];
  int count = backtrace(addresses, FRAMES), length = 0;
  // The first two are this handler and the signal's trampoline; those after the third have returned.
  for (int i = 2; i < count; ++i) {
    Dl_info unused;
    link_map* object;
    if (dladdr1(addresses[i], &unused, (void**)&object, RTLD_DL_LINKMAP))
      length += sprintf(frames + length, "%zx %.1000s\n",
                        (size_t)addresses[i] - object->l_addr - (i > 2), object->l_name);
  }
  Message message("crash", frames);
  message.add(info->si_addr);
#ifdef __x86_64__
  // For an address that is not canonical, the processor does not say which one it was.
  for (int i = 0; i < REGISTERS && info->si_code == SI_KERNEL; ++i)
    message.add(((ucontext_t*)context)->uc_mcontext.gregs[i]);
#endif
  if (info->si_code > 0 && has_made_calls()) message.call();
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
  handle(SIGINT, on_interrupt);
}

}  // namespace musart
