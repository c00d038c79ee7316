// usage: launcher LAUNCHES GRID_X GRID_Y BLOCK_X BLOCK_Y
// Launches the kernel NAME of the header SOURCE. Argument 0 is read from the file 0.in, and so on.
// A buffer that is not const is filled again before each launch, and written to 0.out at the end.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include SOURCE

struct Output {
  std::string file;
  std::vector<char> bytes;
  void *device;
};
static std::vector<Output> outputs;

static std::vector<char> read_file(const std::string &name) {
  FILE *file = fopen(name.c_str(), "rb");
  if (!file) perror(name.c_str()), exit(1);
  fseek(file, 0, SEEK_END);
  std::vector<char> bytes(ftell(file));
  rewind(file);
  bytes.resize(fread(bytes.data(), 1, bytes.size(), file));
  fclose(file);
  return bytes;
}

template <class T> T argument(int index) {
  std::vector<char> bytes = read_file(std::to_string(index) + ".in");
  T value;
  if constexpr (std::is_pointer_v<T>) {
    void *device;
    musaMalloc(&device, bytes.size());
    if (std::is_const_v<std::remove_pointer_t<T>>)
      musaMemcpy(device, bytes.data(), bytes.size(), musaMemcpyHostToDevice);
    else
      outputs.push_back({std::to_string(index) + ".out", std::move(bytes), device});
    value = static_cast<T>(device);
  } else {
    memcpy(&value, bytes.data(), sizeof value);
  }
  return value;
}

template <class... T> void launch(char **words, T... arguments) {
  dim3 grid(atoi(words[2]), atoi(words[3])), block(atoi(words[4]), atoi(words[5]));
  for (int left = atoi(words[1]); left > 0; left--) {
    for (Output &each : outputs)
      musaMemcpy(each.device, each.bytes.data(), each.bytes.size(), musaMemcpyHostToDevice);
    NAME<<<grid, block>>>(arguments...);
  }
}

template <class... T, size_t... I> void run(char **words, std::index_sequence<I...>) {
  launch(words, argument<T>(I)...);
}

template <class... T> void run(char **words, void (*)(T...)) {
  run<T...>(words, std::index_sequence_for<T...>());
}

int main(int, char **words) {
  run(words, NAME);
  for (Output &each : outputs) {
    musaMemcpy(each.bytes.data(), each.device, each.bytes.size(), musaMemcpyDeviceToHost);
    FILE *file = fopen(each.file.c_str(), "wb");
    fwrite(each.bytes.data(), 1, each.bytes.size(), file);
    fclose(file);
  }
  return musaGetLastError();
}
