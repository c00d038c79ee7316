// Every thread adds to one double through a compare-and-swap loop, so each round has one winner.
__global__ void contended_swap(unsigned long long *total) {
  unsigned long long found = *total, expected;
  do {
    expected = found;
    found = atomicCAS(total, expected, __double_as_longlong(__longlong_as_double(expected) + 1));
  } while (found != expected);
}
