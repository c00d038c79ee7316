// Uses threads, children, signals and descriptors in the way that its argument names.
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <map>
#include <string_view>
#include <thread>

// Not `assert`, which a forked child or an exit handler could fail unseen.
#define REQUIRE(condition) \
  if (!(condition)) dprintf(2, "line %d: %s\n", __LINE__, #condition), _exit(99)

__global__ void add(int* cell, int n) { cell[threadIdx.x] += n; }
__global__ void endless(volatile unsigned* cell) {
  for (unsigned n = 1;; n = 3 * n + 2) *cell = n;
}

int doubled(int n) {
  int* cell;
  REQUIRE(musaMalloc(&cell, 4) == musaSuccess);
  musaMemcpy(cell, &n, 4, musaMemcpyHostToDevice);
  add<<<1, 1>>>(cell, n);
  musaMemcpy(&n, cell, 4, musaMemcpyDeviceToHost);
  REQUIRE(musaFree(cell) == musaSuccess);
  return n;
}

void overrun() {
  int* cell;
  musaMalloc(&cell, 4);
  musaMemset(cell, 0, 4);
  add<<<1, 2>>>(cell, 1);
}

// Returns once the kernel is running.
void start_endless_kernel() {
  unsigned* cell;
  musaMallocHost(&cell, 4);
  std::thread([=] { endless<<<1, 1>>>(cell); }).detach();
  while (!*(volatile unsigned*)cell) usleep(1000);
}

void close_all() {
  for (int i = 3; i < 256; ++i) close(i);
}

std::ofstream global_file;

// Leaves a line in the buffer of each kind of stream, while other threads hold streams' locks.
void with_buffers(void (*end)()) {
  int ends[2];
  pipe(ends);
  FILE *never_ready = fdopen(ends[0], "r"), *locked = fopen("locked.txt", "w");
  std::thread([=] { fgetc(never_ready); }).detach();
  std::thread([=] { flockfile(locked), fputs("kept\n", locked); }).join();
  std::ios::sync_with_stdio(false);
  std::ofstream opened("local.txt"), local = std::move(opened);
  global_file.open("global.txt");
  local << "kept\n", global_file << "kept\n";
  *new std::wofstream("wide.txt") << L"kept\n";
  fputs("kept\n", fopen("c.txt", "w"));
  std::cout << "cout\n", std::clog << "clog\n";
  printf("printf\n");
  end();
}

volatile sig_atomic_t signals;
void count_signal(int) { signals = signals + 1; }

void busy_with_signals() {
  struct sigaction action = {};
  action.sa_handler = count_signal;
  REQUIRE(setpgid(0, 0) == 0);
  for (int number : {SIGALRM, SIGTERM, SIGUSR1}) sigaction(number, &action, nullptr);
  REQUIRE(doubled(1) == 2);
  kill(0, SIGTERM), kill(0, SIGUSR1);
  REQUIRE(signals == 2);
  itimerval often = {{0, 500}, {0, 500}};
  setitimer(ITIMER_REAL, &often, nullptr);
  for (int n = 0; n < 20; ++n) REQUIRE(doubled(n) == 2 * n);
}

void threads() {
  std::thread([] {
    void* memory;
    REQUIRE(musaMalloc(&memory, 1ull << 50) == musaErrorMemoryAllocation);
  }).join();
  std::thread([] { REQUIRE(musaGetLastError() == musaSuccess); }).join();
  std::thread([] { pthread_cancel(pthread_self()), musaDeviceSynchronize(); }).join();
  atexit([] { printf("%d\n", doubled(3)); });
  std::thread([] { usleep(200'000), printf("%d\n", doubled(2)); }).detach();
}

void children() {
  // As with a card, a child can use the device only if its parent had not yet.
  if (!fork()) exit(doubled(21));
  int status;
  REQUIRE(wait(&status) > 0 && WEXITSTATUS(status) == 42);
  REQUIRE(doubled(1) == 2);
  if (!fork()) exit(musaDeviceSynchronize() == musaErrorInitializationError);
  REQUIRE(wait(&status) > 0 && WEXITSTATUS(status) == 1);
  REQUIRE(wait(nullptr) < 0 && errno == ECHILD);
  REQUIRE(system("exit 7") == 7 << 8);
  signal(SIGCHLD, SIG_IGN);
  overrun();
}

void pinned_memory() {
  int *kept, *passing;
  REQUIRE(musaMallocManaged(&kept, 4) == musaSuccess);
  *kept = 0;
  // In all, this is far more than the limit on address space.
  for (int n = 0; n < 100; ++n) {
    REQUIRE(musaMallocHost(&passing, 200 << 20) == musaSuccess);
    passing[(50 << 20) - 1] = n;
    REQUIRE(musaFreeHost(passing) == musaSuccess);
    // It may well get the addresses of pinned memory that is gone.
    int* ordinary = (int*)malloc(200 << 20);
    *ordinary = n;
    musaMemcpy(kept, ordinary, 4, musaMemcpyDefault);
    free(ordinary);
  }
  add<<<1, 1>>>(kept, 1);
  musaDeviceSynchronize();
  printf("%d\n", *kept);
}

auto way_named(const char* name) {
  std::map<std::string_view, void (*)()> ways = {
      {"plain", [] { printf("%d\n", doubled(1)); }},
      {"buffers_at_fault", [] { with_buffers(overrun); }},
      {"buffers_at_timeout", [] { with_buffers([] { pause(); }); }},
      {"buffers_at_interrupt", [] { with_buffers([] { raise(SIGINT); }); }},
      {"signals", busy_with_signals},
      {"threads", [] { threads(), pthread_exit(nullptr); }},
      {"children", children},
      {"pinned_memory", pinned_memory},
      {"return_during_kernel", [] { doubled(1), start_endless_kernel(), puts("returned"); }},
      {"exit_in_callback", [] { musaLaunchHostFunc(0, [](void*) { exit(5); }, nullptr), musaDeviceSynchronize(); }},
      {"endless_callback", [] { musaLaunchHostFunc(0, [](void*) { pause(); }, nullptr); }},
      {"error_of_other_thread",
       [] { std::thread([] { add<<<1, 2048>>>(nullptr, 1); }).join(), musaGetLastError(); }},
      {"close_before_and_after", [] { close_all(), printf("%d\n", doubled(1)), close_all(); }},
      {"reuse_descriptors",
       [] {
         doubled(1), close_all();
         for (int i = 0; i < 30; ++i) open("own.txt", O_RDWR | O_CREAT, 0600);
         doubled(1);
       }},
      {"close_output", [] { doubled(1), close(STDOUT_FILENO), getchar(); }},
  };
  return ways.at(name);
}

// It has no destructors to run: zig's own C++ library crashes if `pthread_exit` meets any.
int main(int, char** words) { way_named(words[1])(); }
