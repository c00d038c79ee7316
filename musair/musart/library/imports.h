// What the program could call, going by the names in its dynamic symbol tables.
#pragma once
#include <link.h>
#include <string.h>

#include <initializer_list>

namespace musart __attribute__((visibility("hidden"))) {

inline int names_fork(dl_phdr_info* object, size_t, void*) {
  // These define the names.
  for (const char* file : {"libmusart.so", "/libc.so", "/libc-", "/libdl", "/ld-"})
    if (strstr(object->dlpi_name, file)) return false;
  ElfW(Addr) names = 0, size = 0;
  for (const ElfW(Phdr)* header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum; ++header)
    if (header->p_type == PT_DYNAMIC)
      for (auto* entry = (ElfW(Dyn)*)(object->dlpi_addr + header->p_vaddr); entry->d_tag; ++entry) {
        if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
      }
  // The loader relocates the address, unless the table is read-only.
  if (names < object->dlpi_addr) names += object->dlpi_addr;
  for (const char* name : {"musaStreamCreateWith", "musaSetDevice", "dlopen", "dlmopen", "dlsym"})
    if (memmem((void*)names, size, name, strlen(name))) return true;
  return false;
}

// Whether the program could ever issue work that does not take turns with the default stream: in a
// non-blocking stream, or on another device. If not, the checker need keep no records for that.
inline bool may_fork() { return dl_iterate_phdr(names_fork, nullptr); }

}  // namespace musart
