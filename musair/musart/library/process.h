// The life of the Python process, and the end of the program.
#pragma once

namespace musart __attribute__((visibility("hidden"))) {

// The descriptors that both processes have.
enum Link { SOCKET, STAGING, ARENA, LINKS };
// Exit statuses, as in musair/diagnostics.py.
enum { REFUSED = 1, INTERNAL_ERROR = 70, TIMED_OUT = 124, INTERRUPTED = 130 };

// That of the library's own threads. musair/musart/channel.py has the same.
const char THREAD_NAME[] = "musair";

// Does not wait for Python to be ready.
void start_python();
// Whether this process has started one. A forked child has not.
bool has_python();
int descriptor(Link link);
// False once the program has closed a link's descriptor, or put another file in its place.
bool has_link(Link link);
bool has_links();
// Stops whatever Python is doing, and has it give its verdict on the program.
void interrupt_python();
// Waits until Python has gone, and ends the program if Python failed or found fault with it.
void follow_python();
// Kills Python, and waits until it has gone.
void stop_python();
// For the child of a fork.
void disown_python();

// Ends the program without its destructors, but with all that it has written. Signal handlers may
// call it. `report` goes to standard error last.
[[noreturn]] void leave(int status, const char* report);

// Takes the signals that the program has left at their default.
void handle_signals();

}  // namespace musart
