// Four random words for each thread, by the ten rounds of Philox 4x32.
#include "portable.h"

KERNEL philox(GLOBAL unsigned *out, unsigned seed) {
  unsigned a = GLOBAL_X, b = 0, c = 0, d = 0, key0 = seed, key1 = 0;
  for (int round = 0; round < 10; round++) {
    unsigned high0 = __umulhi(0xD2511F53u, a), low0 = 0xD2511F53u * a;
    unsigned high1 = __umulhi(0xCD9E8D57u, c), low1 = 0xCD9E8D57u * c;
    a = high1 ^ b ^ key0;
    b = low1;
    c = high0 ^ d ^ key1;
    d = low0;
    key0 += 0x9E3779B9u;
    key1 += 0xBB67AE85u;
  }
  GLOBAL unsigned *own = out + 4 * GLOBAL_X;
  own[0] = a;
  own[1] = b;
  own[2] = c;
  own[3] = d;
}
