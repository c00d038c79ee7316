// What clang's host code calls to register device code and to launch it.
#include "python.h"

using musart::Message;
using musart::Site;

namespace {

struct Configuration {
  dim3 grid, block;
  size_t shared = 0;
  musaStream_t stream = nullptr;
  Site site{"", 0, 0};
};

// The arguments of one launch may hold another.
thread_local Configuration pending[16];
thread_local unsigned depth;
thread_local Site launch_site("", 0, 0);

struct Wrapper {
  int magic, version;
  const char* bundle;
};

}  // namespace

unsigned __cudaPushCallConfiguration(dim3 grid, __musair_block block, __musair_shared shared,
                                     musaStream_t stream, Site site) {
  pending[depth++ % 16] = {grid, block.extents, shared.bytes, stream ?: shared.stream, site};
  return 0;
}

extern "C" {

unsigned __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, musaStream_t* stream) {
  // A kernel that is called through a plain pointer has no configuration, and its launch fails.
  Configuration top = depth ? pending[--depth % 16] : Configuration{0, 0};
  *grid = top.grid, *block = top.block, *shared = top.shared, *stream = top.stream;
  launch_site = top.site;
  return 0;
}

musaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                             musaStream_t stream) {
  Message launch("launch", launch_site);
  return musaError_t(launch.add(kernel, grid, block, arguments, shared, stream).call());
}

// A bundle's address is its handle. musair/cpp/bundle.py has its layout.
const char* __cudaRegisterFatBinary(const Wrapper* wrapper) {
  Message("add_bundle", "").add(wrapper->bundle).post();
  musart::start_early();
  return wrapper->bundle;
}

void __cudaRegisterFatBinaryEnd(const char* bundle) {
  // The host may read a managed variable before its first call.
  bool has_managed_variables = bundle[0];
  if (has_managed_variables) Message("start", "").call();
}

void __cudaUnregisterFatBinary(const char* bundle) { Message("drop_bundle", "").add(bundle).post(); }

void __cudaRegisterFunction(const char* bundle, const void* stub, const char*, const char* name) {
  Message("add_name", name).add(bundle, stub).post();
}

void __cudaRegisterVar(const char* bundle, const void* shadow, const char*, const char* name) {
  Message("add_name", name).add(bundle, shadow).post();
}

}  // extern "C"
