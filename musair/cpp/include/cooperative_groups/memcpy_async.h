// Copies that a group shares out. Each call is one group of copies for each of its threads.
#pragma once
#include "../cooperative_groups.h"
#include "../musa_pipeline.h"

namespace __musair {
// As in CUDA, only a copy from global to shared memory is asynchronous.
template <class Unit, class Group>
MUSAIR_DEVICE void share_out_copy(const Group& group, Unit* to, const Unit* from, size_t count) {
  bool is_asynchronous = __isShared(to) && __isGlobal(from);
  for (size_t at = group.thread_rank(); at < count; at += group.size())
    if (is_asynchronous) copy_async<sizeof(Unit), sizeof(Unit)>(to + at, from + at);
    else to[at] = from[at];
}
}  // namespace __musair

namespace cooperative_groups {
template <class Group>
MUSAIR_DEVICE void memcpy_async(const Group& group, void* to, const void* from, size_t bytes) {
  if (((size_t)to | (size_t)from | bytes) % sizeof(int))
    __musair::share_out_copy(group, (char*)to, (const char*)from, bytes);
  else
    __musair::share_out_copy(group, (int*)to, (const int*)from, bytes / sizeof(int));
  __pipeline_commit();
}

template <class Group, class _T>
MUSAIR_DEVICE void memcpy_async(const Group& group, _T* to, size_t room, const _T* from, size_t count) {
  memcpy_async(group, to, from, min(room, count) * sizeof(_T));
}

template <unsigned pending, class Group> MUSAIR_DEVICE void wait_prior(const Group& group) {
  __pipeline_wait_prior(pending);
  group.sync();
}
template <class Group> MUSAIR_DEVICE void wait(const Group& group) { wait_prior<0>(group); }
}  // namespace cooperative_groups
