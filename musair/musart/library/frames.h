// A call stack as text, for musair/musart/host_frames.py.
#pragma once
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

namespace musart __attribute__((visibility("hidden"))) {

const int MOST_FRAMES = 24, FRAMES_TEXT = 12 << 10;

// Each frame is a line: its offset, then its object file, which is empty for the program.
// A return address lies just past its call. `is_interrupted` says that the first is none.
inline void list_frames(char* text, void* const* addresses, int count, bool is_interrupted) {
  const int LONGEST_LINE = 1024;
  int length = *text = 0;
  for (int i = 0; i < count && length + LONGEST_LINE <= FRAMES_TEXT; ++i) {
    Dl_info unused;
    link_map* object;
    size_t address = (size_t)addresses[i] - (i == 0 && is_interrupted ? 0 : 1);
    if (dladdr1((void*)address, &unused, (void**)&object, RTLD_DL_LINKMAP))
      length += sprintf(text + length, "%zx %.1000s\n", address - object->l_addr, object->l_name);
  }
}

}  // namespace musart
