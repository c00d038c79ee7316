#include "attachments.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace musart {
namespace {

struct Signature {
  Signature* next;
  uint64_t kernel;
  size_t count;
  uint16_t sizes[MOST_ARGUMENTS];
};

const size_t BUCKETS = 509;
Signature* signatures[BUCKETS];

// Gives the null link at the end of its bucket, if there is none.
Signature*& signature_of(uint64_t kernel) {
  Signature** link = &signatures[kernel % BUCKETS];
  while (*link && (*link)->kernel != kernel) link = &(*link)->next;
  return *link;
}

}  // namespace

// The kernel adds 0 to a word, atomically, or refuses to. That is the cheapest way to ask it.
bool is_writable(uint64_t address) {
  static uint32_t unwatched;
  // What a call is given often lies on the page of the stack that is in use now.
  if (address / PAGE_BYTES == (uint64_t)__builtin_frame_address(0) / PAGE_BYTES) return true;
  const int add_nothing = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0x7ff);
  return is_on_host(address) &&
         syscall(SYS_futex, &unwatched, FUTEX_WAKE_OP_PRIVATE, 0, nullptr, address & ~uint64_t(3), add_nothing) >= 0;
}

void learn_arguments(uint64_t kernel, const uint16_t* sizes, size_t count) {
  Signature*& signature = signature_of(kernel);
  if (!signature) signature = (Signature*)calloc(1, sizeof *signature);
  if (!signature) return;
  signature->kernel = kernel, signature->count = count;
  memcpy(signature->sizes, sizes, count * sizeof *sizes);
}

size_t list_arguments(uint64_t kernel, void** arguments, iovec* parts) {
  const Signature* signature = signature_of(kernel);
  if (!signature || !signature->count) return 0;
  const uint64_t first = (uint64_t)arguments, last = first + signature->count * sizeof *arguments - 1;
  if (!is_writable(first) || (first / PAGE_BYTES != last / PAGE_BYTES && !is_writable(last))) return 0;
  for (size_t i = 0; i < signature->count; ++i) {
    if (!is_on_host((uint64_t)arguments[i])) return 0;
    parts[i] = {arguments[i], signature->sizes[i]};
  }
  return signature->count;
}

}  // namespace musart
