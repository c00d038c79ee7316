// Copies that a group shares out. They take effect at once; `wait` orders them for the group.
#pragma once
#include "../cooperative_groups.h"

namespace cooperative_groups {
template <class Group, class _T>
MUSAIR_DEVICE void memcpy_async(const Group& group, _T* to, size_t room, const _T* from, size_t count) {
  for (size_t at = group.thread_rank(); at < min(room, count); at += group.size()) to[at] = from[at];
}

template <class Group>
MUSAIR_DEVICE void memcpy_async(const Group& group, void* to, const void* from, size_t bytes) {
  if (((size_t)to | (size_t)from | bytes) % sizeof(int))
    memcpy_async(group, (char*)to, bytes, (const char*)from, bytes);
  else
    memcpy_async(group, (int*)to, bytes / sizeof(int), (const int*)from, bytes / sizeof(int));
}

template <class Group> MUSAIR_DEVICE void wait(const Group& group) { group.sync(); }
template <unsigned pending, class Group> MUSAIR_DEVICE void wait_prior(const Group& group) { group.sync(); }
}  // namespace cooperative_groups
