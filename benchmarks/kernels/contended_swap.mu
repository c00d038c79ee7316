// Every thread adds to one double through a compare-and-swap loop, so each round has one winner.
#include "harness.h"

__global__ void add_one(unsigned long long *total) {
  unsigned long long found = *total, expected;
  do {
    expected = found;
    found = atomicCAS(total, expected, __double_as_longlong(__longlong_as_double(expected) + 1));
  } while (found != expected);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 1 << 16;
  double *total = upload(std::vector<double>{0});
  add_one<<<n / BLOCK, BLOCK>>>((unsigned long long *)total);
  return differs(total, std::vector<double>{double(n)});
}
