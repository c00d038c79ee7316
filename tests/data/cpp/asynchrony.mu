// The host beside the device, in the way that its argument names. A way that is at fault has its
// name at the end of the line to be reported. Any other returns whether its results are right.
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <numeric>
#include <string_view>
#include <thread>
#include <utility>

constexpr int N = 64, BYTES = N * sizeof(int);
constexpr auto UP = musaMemcpyHostToDevice, DOWN = musaMemcpyDeviceToHost;
struct Padded { char tag; int value; };

__managed__ int total;
int *device, *pinned, *managed, pageable[N];
musaStream_t first, second;

__global__ void fill(int* to, int value, int step = 1) { to[threadIdx.x * step] = value; }
__global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }  // undefined_to_managed
__global__ void count(int* cell) { atomicAdd(cell, 1); }
__global__ void set_total() { total = 5; }
__global__ void pad(Padded* to) { to->tag = 1, to->value = 2; }
__global__ void late_use(int* to) { *to = 1; }  // used_before_allocation
__global__ void store(volatile int* to, int value) { *to = value; }  // volatile_stores
__global__ void sum(const int* from, int* to, int count) {
  for (int i = 0; i < count; ++i) *to += from[i];  // behind_two_callbacks
}
__global__ void gate(volatile int* open, const int* from, int* to) { while (!*open) {} *to = *from; }  // never_released
__global__ void busy_gate(volatile int* open, unsigned* laps) { while (!*open) ++*laps; }
__global__ void publish(int* data, volatile int* flag, bool fences) {
  *data = 7;
  if (fences) __threadfence_system();
  *flag = 1;
}
// Doubles `*data` in each of its turns. The other side has the turns of the other parity.
__global__ void take_turns(volatile int* turn, int* data, int parity) {
  for (int mine = parity; mine < 6; mine += 2) {
    while (*turn != mine) {}
    *data *= 2;
    __threadfence_system();
    *turn = mine + 1;
  }
}

void nothing(void*) {}
void download() { fill<<<1, N, 0, first>>>(device, 3), musaMemcpyAsync(pinned, device, BYTES, DOWN, first); }
void upload() { musaMemcpyAsync(device, pinned, BYTES, UP, first); }
int wait() { return musaDeviceSynchronize(); }
volatile int& flag() { return managed[N - 1]; }
int* mapped(int* memory) {
  int* on_device;
  musaHostRegister(memory, BYTES, musaHostRegisterMapped);
  musaHostGetDevicePointer(&on_device, memory, 0);
  return on_device;
}

const std::map<std::string_view, bool (*)()> FAULTY = {
    {"read_pinned", [] { download(); return pinned[9] == 3; }},  // read_pinned
    {"write_pinned", [] { upload(); pinned[9] = 3; return true; }},  // write_pinned
    {"read_managed", [] { fill<<<1, N>>>(managed, 3); return managed[N - 1] == 3; }},  // read_managed
    {"read_counter", [] { count<<<1, N>>>(managed); return *managed == N; }},  // read_counter
    {"read_variable", [] { set_total<<<1, 1>>>(); return total == 5; }},  // read_variable
    {"read_registered", [] { static int own[N]; fill<<<1, N>>>(mapped(own), 3); return own[1] == 3; }},  // read_registered
    {"write_registered", [] {
       int* own = new int[N]();
       musaHostRegister(own, BYTES, 0), musaMemcpyAsync(device, own, BYTES, UP, first);
       return bool(own[2] = 1);  // write_registered
     }},
    {"in_library", [] { download(); return std::accumulate(pinned, pinned + N, 0) > 0; }},  // in_library
    {"by_memcpy", [] { download(); return !!memcpy(pageable, pinned, BYTES); }},  // by_memcpy
    {"by_memset", [] { upload(); return !!memset(pinned, 0, BYTES); }},  // by_memset
    {"by_fwrite", [] { download(); return !!fwrite(pinned, 4, N, fopen("/dev/null", "w")); }},  // by_fwrite
    {"by_printf", [] { download(); return printf("%g %Lg %d %s", 1., 1.L, 1, (char*)pinned) > 0; }},  // by_printf
    {"by_puts", [] { download(); return puts((char*)pinned) > 0; }},  // by_puts
    {"by_strlen", [] { download(); return strlen((char*)pinned) > 0; }},  // by_strlen
    {"by_strcmp", [] { download(); return strcmp("a", (char*)pinned) > 0; }},  // by_strcmp
    {"by_strcpy", [] { upload(); return !!strcpy((char*)pinned, (char*)pageable); }},  // by_strcpy
    {"by_write", [] { download(); return write(fileno(fopen("/dev/null", "w")), pinned, BYTES) > 0; }},  // by_write
    {"other_thread", [] { download(); std::thread([] { ++*pinned; }).join(); return true; }},  // other_thread
    {"other_stream_waited", [] { download(), musaStreamSynchronize(second); return *pinned == 3; }},  // other_stream_waited
    {"dropped_queries", [] {
       download(), musaStreamQuery(first), musaStreamQuery(first);
       return *pinned == 3;  // dropped_queries
     }},
    {"callback_is_no_wait", [] { download(), musaLaunchHostFunc(first, nothing, 0); return *pinned == 3; }},  // callback_is_no_wait
    {"behind_callback", [] { musaLaunchHostFunc(first, nothing, 0), download(); return *pinned == 3; }},  // behind_callback
    {"callback_of_other_stream", [] {
       download(), musaLaunchHostFunc(second, [](void*) { ++*pinned; }, 0);  // callback_of_other_stream
       return !wait();
     }},
    {"other_callback_waited", [] {
       download(), musaLaunchHostFunc(first, nothing, 0), musaLaunchHostFunc(second, nothing, 0);
       return !musaStreamSynchronize(second) && *pinned == 3;  // other_callback_waited
     }},
    {"behind_two_callbacks", [] {
       fill<<<1, 1, 0, first>>>(device + 5, 3), musaLaunchHostFunc(first, nothing, 0);
       musaLaunchHostFunc(second, nothing, 0), sum<<<1, 1, 0, second>>>(device, managed, N);
       return !wait();
     }},
    {"volatile_stores", [] { store<<<1, 1, 0, first>>>(device, 1), store<<<1, 1, 0, second>>>(device, 2); return true; }},
    {"through_pointer", [] {
       musaError_t (*set)(void*, int, size_t) = musaMemset;
       return upload(), !set(device, 1, 4);  // through_pointer
     }},
    {"flag_without_fence", [] {
       publish<<<1, 1>>>(managed, &flag(), false);
       while (!flag()) {}
       return *managed == 7;  // flag_without_fence
     }},
    {"flag_not_read", [] { publish<<<1, 1>>>(managed, &flag(), true); return *managed == 7; }},  // flag_not_read
    {"copy_on_device_is_no_wait", [] {
       fill<<<1, N>>>(managed, 3), musaMemcpy(device, device + 1, 4, musaMemcpyDeviceToDevice);
       return *managed == 3;  // copy_on_device_is_no_wait
     }},
    {"blocking_upload", [] {
       musaMemcpy(device, pageable, BYTES, UP);
       return !musaMemcpyAsync(pinned, device, BYTES, DOWN, first);  // blocking_upload
     }},
    {"freed_in_other_stream", [] {
       download();
       return !musaFreeAsync(std::exchange(device, nullptr), second);  // freed_in_other_stream
     }},
    {"pooled_free_is_no_wait", [] {
       musaMallocAsync(&device, BYTES, first), download();
       return !musaFree(std::exchange(device, nullptr));  // pooled_free_is_no_wait
     }},
    {"used_before_allocation", [] { musaMallocAsync(&device, BYTES, first), late_use<<<1, 1, 0, second>>>(device); return !wait(); }},
    {"never_released", [] { gate<<<1, 1>>>(&flag(), pinned, device); return !wait(); }},
    {"overlapping_rows", [] { return !musaMemcpy2D(device + 9, 32, device, 32, 8, 2, musaMemcpyDefault); }},  // overlapping_rows
    {"undefined_to_managed", [] {
       int* unwritten;
       musaMalloc(&unwritten, BYTES), copy<<<1, N>>>(managed, unwritten);
       return true;
     }},
    {"padding", [] {
       Padded *on_device, on_host;
       musaMalloc(&on_device, sizeof on_host), pad<<<1, 1>>>(on_device);
       return !musaMemcpy(&on_host, on_device, sizeof on_host, DOWN);  // padding
     }},
};

const std::map<std::string_view, bool (*)()> RIGHT = {
    {"waits", [] {
       musaEvent_t event;
       musaEventCreate(&event);
       download(), musaStreamSynchronize(first), ++*pinned;
       download(), musaEventRecord(event, first), musaEventSynchronize(event), ++*pinned;
       download(), musaEventRecord(event, first);
       while (musaEventQuery(event) == musaErrorNotReady) {}
       ++*pinned, download();
       while (musaStreamQuery(first)) {}
       ++*pinned, download(), std::thread(wait).join(), ++*pinned;
       return *pinned == 4 && !musaStreamQuery(first) && !musaStreamQuery(0) && !musaGetLastError();
     }},
    {"time_is_a_query", [] {
       musaEvent_t start, end;
       float time;
       musaEventCreate(&start), musaEventCreate(&end);
       musaEventRecord(start, first), download(), musaEventRecord(end, first);
       if (musaEventElapsedTime(&time, start, end) != musaErrorNotReady) return false;
       while (musaEventElapsedTime(&time, start, end)) {}
       return *pinned == 3;
     }},
    {"volatile_flags", [] {
       store<<<1, 1, 0, first>>>(device, 1), store<<<1, 1, 0, second>>>(device, 1);
       store<<<1, 1, 0, first>>>(&flag(), 1);
       while (!flag()) {}
       store<<<1, 1, 0, second>>>(&flag(), 2);
       return !wait() && flag() == 2;
     }},
    {"texts", [] {
       char line[16];
       strcpy((char*)pinned, "abc"), musaMemsetAsync(pinned + 1, 1, 4, first);
       FILE* file = fmemopen(line, sizeof line, "w");
       fprintf(file, "%.1f%s%d", .5, (char*)pinned, 7), fputs((char*)pinned, file), fclose(file);
       return !strcmp(line, "0.5abc7abc") && strcmp((char*)pinned, "abd") < 0 && strlen((char*)pinned) == 3;
     }},
    {"many_allocations", [] {
       int *each[80], right = 0;
       for (int*& one : each) musaMallocManaged(&one, 4), fill<<<1, 1, 0, first>>>(one, 1);
       musaStreamSynchronize(first);
       for (int* one : each) right += *one, musaFree(one);
       return right == 80;
     }},
    {"blocking_calls", [] {
       fill<<<1, N>>>(managed, 1), musaMemcpy(device, pageable, BYTES, UP), ++*managed;
       fill<<<1, N>>>(managed, 2), musaMemcpy(device, pinned, BYTES, UP), ++*managed, ++*pinned;
       musaMemset(managed, 0, 4), ++*managed;
       return managed[0] == 1 && managed[1] == 2;
     }},
    {"other_bytes", [] {
       fill<<<1, N / 2>>>(managed, 3, 2), upload();
       for (int i = 1; i < N; i += 2) managed[i] = pinned[i] + 1;
       return !wait() && std::accumulate(managed, managed + N, 0) == N * 2;
     }},
    {"interleaved_rows", [] { return !musaMemcpy2D(device + 2, 32, device, 32, 8, 4, musaMemcpyDefault); }},
    {"published", [] {
       publish<<<1, 1>>>(managed, &flag(), true);
       while (!__atomic_load_n(&flag(), __ATOMIC_ACQUIRE)) {}
       return *managed == 7;
     }},
    {"published_after_copy", [] {
       download(), store<<<1, 1, 0, first>>>(&flag(), 1);
       while (!flag()) {}
       return *pinned == 3;
     }},
    {"gate", [] {
       gate<<<1, 1, 0, first>>>(&flag(), managed, device), musaMemcpyAsync(pinned, device, 4, DOWN, first);
       for (int i = 0; i < 20; ++i)
         if (musaStreamQuery(first) != musaErrorNotReady) return false;
       *managed = 8, flag() = 1;
       return !wait() && *pinned == 8;
     }},
    {"gate_in_registered_memory", [] {
       int own[N] = {}, *on_device = mapped(own);
       gate<<<1, 1>>>(on_device, on_device + 1, on_device + 2);
       own[1] = 8, *(volatile int*)own = 1;
       return !wait() && own[2] == 8 && !musaHostUnregister(own);
     }},
    {"gate_opened_by_copy", [] {
       gate<<<1, 1, 0, first>>>(device, device + 1, managed);
       fill<<<1, 1, 0, second>>>(device + 1, 8), musaMemsetAsync(device, 1, 4, second);
       return !wait() && *managed == 8;
     }},
    {"gate_opened_by_thread", [] {
       gate<<<1, 1, 0, first>>>(device, device + 1, managed);
       std::thread opener([] { publish<<<1, 1, 0, second>>>(device + 1, device, true); });
       musaStreamSynchronize(first), opener.join();
       return *managed == 7;
     }},
    {"turns_with_host", [] {
       *managed = 1, take_turns<<<1, 1>>>(&flag(), managed, 1);
       for (int mine = 0; mine < 6; mine += 2) {
         while (flag() != mine) {}
         ++*managed, flag() = mine + 1;
       }
       return !wait() && *managed == 22;
     }},
    {"turns_between_streams", [] {
       *managed = 1;
       take_turns<<<1, 1, 0, first>>>(device, managed, 1), take_turns<<<1, 1, 0, second>>>(device, managed, 0);
       return !wait() && *managed == 64;
     }},
    {"callback_wakes_host", [] {
       static sem_t woken;
       sem_init(&woken, 0, 0);
       download(), musaLaunchHostFunc(first, [](void*) { ++*pinned, sem_post(&woken); }, 0);
       return !sem_wait(&woken) && *pinned == 4;
     }},
    {"callback_waits_for_host", [] {
       static std::mutex closed;
       int staged = 6;
       closed.lock();
       musaLaunchHostFunc(first, [](void*) { closed.lock(); }, 0);
       upload(), musaMemcpyAsync(device + 1, &staged, 4, UP, first);
       *pinned = 5, staged = 0, closed.unlock();
       musaMemcpyAsync(pageable, device, BYTES, DOWN, first);
       return pageable[0] == 5 && pageable[1] == 6;
     }},
    {"callbacks_in_order", [] {
       static std::thread::id caller = std::this_thread::get_id();
       for (int i = 0; i < 20; ++i) {
         count<<<1, 1, 0, first>>>(managed);
         musaStreamAddCallback(first, [](musaStream_t, musaError_t, void*) {
           *managed *= 1 + (std::this_thread::get_id() != caller && musaFree(0) == musaErrorNotPermitted);
         }, 0, 0);
       }
       return !wait() && *managed == (2 << 20) - 2;
     }},
    {"pooled", [] {
       musaEvent_t event;
       int* more;
       musaEventCreate(&event), musaMallocAsync(&more, BYTES, first);
       musaEventRecord(event, first), musaStreamWaitEvent(second, event);
       fill<<<1, N, 0, second>>>(more, 4), copy<<<1, N, 0, second>>>(managed, more);
       return !musaFreeAsync(more, second) && !wait() && *managed == 4;
     }},
    {"atomics_of_host", [] {
       std::atomic<short> word{6};
       short expected = 5;
       word -= 2, word |= 9, word ^= 3, word &= 7;
       return !word.compare_exchange_strong(expected, 1) && expected == 6 && word.exchange(2) == 6 && word == 2;
     }},
};

bool is_right(bool (*way)()) {
  musaMalloc(&device, BYTES), musaMallocHost(&pinned, BYTES), musaMallocManaged(&managed, BYTES);
  musaMemset(device, 0, BYTES), memset(pinned, 0, BYTES), memset(managed, 0, BYTES), wait();
  bool result = way();
  musaFree(device), musaFreeHost(pinned), musaFree(managed);
  return result;
}

int main(int count, char** words) {
  musaStreamCreateWithFlags(&first, musaStreamNonBlocking), musaStreamCreate(&second);
  if (std::string_view(words[1]) == "busy_gate")
    return !is_right([] { busy_gate<<<1, 1>>>(&flag(), (unsigned*)device), flag() = 1; return !wait(); });
  if (std::string_view(words[1]) == "right") {
    for (auto [name, way] : RIGHT)
      if (!is_right(way)) printf("%s\n", name.data());
    return 0;
  }
  for (int i = 1; i < count; ++i) is_right(FAULTY.at(words[i]));
}
