// Kernels that keep or break the rules of C++. Each is run by one thread unless it says otherwise.
// `a` and `b` both point to the same 64 ints, which hold their own indices, and `n` is 4.
// A comment that ends a line with a kind marks where its report stands.
#include <musa_pipeline.h>
#include <vendor.h>

#include <algorithm>
#include <array>
#include <climits>

#define KERNEL(name) __global__ void name(int* a, int* b, int n)
#define RESTRICTED(name) __global__ void name(int* __restrict__ a, int* __restrict__ b, int n)

struct Record {
  int items[4], after;
  __device__ int& operator[](int i) { return items[i]; }
};
struct Packet { int count, payload[1]; };
struct Open { int count, payload[]; };
union Word { int whole[2]; char bytes[8]; };
struct Pair { int first, second; };
__device__ Record record;
__constant__ int table[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
__device__ void set(int* to) { *to = 1; }

// Subscripts

KERNEL(row_of_shared) {
  __shared__ int tile[4][4];
  tile[0][n] = 1;  // out-of-bounds
}
KERNEL(constant_subscript) {
  __shared__ int tile[4][4];
  tile[0][4] = 1;  // out-of-bounds
}
KERNEL(constant_subscript_of_member) {
  record.items[4] = 1;  // out-of-bounds
}
KERNEL(constant_subscript_of_local) {
  Record local{};
  local.items[4] = 1;  // out-of-bounds
  *a = local.after;
}
KERNEL(negative_subscript) {
  int local[2][4] = {};
  *a = local[1][3 - n];  // out-of-bounds
}
KERNEL(row_of_constant) {
  *a = table[0][n];  // out-of-bounds
}
KERNEL(middle_subscript) {
  __shared__ int cube[2][4][2];
  cube[0][n][1] = 1;  // out-of-bounds
}
KERNEL(pointer_to_rows) {
  reinterpret_cast<int(*)[4]>(a)[1][n] = 1;  // out-of-bounds
}
KERNEL(rows_of_one) {
  __shared__ int column[8][1];
  column[0][n] = 1;  // out-of-bounds
}
KERNEL(member_of_element) {
  struct { Pair pairs[4]; Pair more; }* nested = (decltype(nested))a;
  nested->pairs[n].second = 1;  // out-of-bounds
}
KERNEL(atomic_past_member) {
  atomicAdd(&record.items[n], 1);  // out-of-bounds
}
KERNEL(subscript_operator) {
  record[n] = 1;  // out-of-bounds
}
KERNEL(standard_array) {
  auto* arrays = reinterpret_cast<std::array<int, 4>*>(a);
  arrays[0][n] = 1;  // out-of-bounds
}
KERNEL(asynchronous_copy_past_row) {
  __shared__ int tile[4][4];
  __pipeline_memcpy_async(&tile[0][n], a, sizeof(int));  // out-of-bounds
}
KERNEL(loop_one_too_far) {
  for (int i = 0; i <= 4; ++i) record.items[i] = i;  // out-of-bounds
}
struct Grid { int rows[4][2], after[8]; };
KERNEL(indexed_row_past_member) {
  int* row = reinterpret_cast<Grid*>(a)->rows[n];
  row[n - 3] = 1;  // out-of-bounds
}
KERNEL(walked_row_past_plane) {
  __shared__ int cube[2][4][2];
  for (int& each : cube[0][n]) each = 1;  // out-of-bounds
}
KERNEL(indexed_row_of_a_plane_past_member) {
  struct { int planes[4][2][2], after[8]; }* cube = (decltype(cube))a;
  int* row = cube->planes[n][n - 3];
  row[n - 4] = 1;  // out-of-bounds
}
KERNEL(whole_array_through_pointers) {
  __shared__ int tile[4][4];
  int *first = &tile[0][0], *row = tile[0];
  for (int i = 0; i < 4 * n; ++i) first[i] = i, row[i] += ((int*)tile)[i] + (&tile[0][0])[i];
  *a = *(tile[0] + 5) + (&tile[0][1])[7] + *(tile[0] + 2 * n);
}
KERNEL(ends_of_arrays) {
  __shared__ int tile[4][4];
  for (int* at = &tile[0][0]; at != &tile[4][0]; ++at) *at = 1;
  Grid* grid = reinterpret_cast<Grid*>(a);
  for (int* at = grid->rows[n]; at != grid->rows[0];) *--at = 2;
  for (int i = 0; i < 2 * n; ++i) (grid->rows[n - 4] + 0)[i] += (grid->rows[n] - 1)[-i];
  int* end = &record.items[n];
  end[-1] = (&tile[0][4])[-1] + (end - record.items);
  memcpy(&record.items[n], a, 4 - n);
  if (int* maybe = &tile[1][n + 2]; n < 2) *maybe = 1;
}
KERNEL(flexible_members) {
  reinterpret_cast<Packet*>(a)->payload[n] = 1;
  reinterpret_cast<Packet*>(a)->payload[5] = 1;
  reinterpret_cast<Open*>(a)->payload[n] = 1;
  extern __shared__ int rest[];
  rest[n] = 1;
}
KERNEL(vectors_and_unions) {
  int4 v = {1, 2, 3, 4};
  Word word;
  for (int i = 0; i < 2 * n; ++i) word.bytes[i] = (&v.x)[i % 4];
  *a = word.whole[n - 3];
  typedef int Three __attribute__((ext_vector_type(3)));
  Three three = {1, 2, n};
  reinterpret_cast<Three*>(a)[1] = three.zyx;
  a[7] = 0;
}

// Lifetimes

__device__ int* address_of_local() { int local = 1; return &local; }
__device__ void keep_local(int** kept) { int local[2] = {1, 2}; *kept = local; }
__device__ __forceinline__ const int& parameter(int value) { return value; }
__device__ const int& member_of_parameter(Pair pair) { return pair.second; }
__device__ const int& same(const int& value) { return value; }
__device__ int set_if(bool sets) { int local[2]; if (sets) local[sets] = 1; return local[1]; }

KERNEL(after_block) {
  int* kept;
  { int local = n; kept = &local; }
  *a = *kept;  // use-after-free
}
KERNEL(after_function) {
  *address_of_local() = 2;  // use-after-free
}
KERNEL(through_out_parameter) {
  int* kept;
  keep_local(&kept);
  *a = kept[n - 3];  // use-after-free
}
KERNEL(inlined_parameter) {
  *a = parameter(n);  // use-after-free
}
KERNEL(struct_parameter) {
  *a = member_of_parameter({n, n});  // use-after-free
}
KERNEL(temporary) {
  const int& kept = same(n + 1);
  *a = kept;  // use-after-free
}
KERNEL(temporary_in_one_arm) {
  const int* kept = n > 2 ? &same(n + 1) : a;
  *b = *kept;  // use-after-free
}
KERNEL(captured_by_reference) {
  auto make = [](int value) { return [&] {
    return value;  // use-after-free
  }; };
  *a = make(n)();
}
KERNEL(earlier_iteration) {
  int* previous = nullptr;
  for (int i = 0; i < n; ++i) {
    int current = i;
    if (previous) a[i] = *previous;  // use-after-free
    previous = &current;
  }
}
KERNEL(after_break) {
  int* found = a;
  for (int i = 0; i < n; ++i) {
    int candidate = i;
    if (i == 2) { found = &candidate; break; }
  }
  *a = *found;  // use-after-free
}
KERNEL(scalar_of_earlier_iteration) {
  for (int i = 0; i < n; ++i) {
    int local;
    if (i == 0) local = 1;
    a[i] = local + 1;  // uninitialized
  }
}
KERNEL(array_of_earlier_iteration) {
  for (int i = 0; i < n; ++i) {
    int local[4];
    local[i] = 1;
    a[i] = local[0] + 1;  // uninitialized
  }
}
KERNEL(array_of_earlier_call) {
  for (int i = 0; i < n; ++i) a[i] = set_if(i == 0) + 1;  // uninitialized
}
KERNEL(publishes_a_local) {
  int local = n;
  *reinterpret_cast<int**>(a) = &local;
}
KERNEL(follows_a_pointer) { a[2] = **reinterpret_cast<int**>(a); }
struct Guard {
  int* count;
  __device__ ~Guard() { ++*count; }
};
// 32 threads
KERNEL(pointers_within_their_scopes) {
  int total = 0, t = threadIdx.x;
  const int& extended = n + 1;
  for (int i = 0; i < t % 5; ++i) {
    int low[2] = {i, n}, high[2] = {n, i};
    Guard guard{&total};
    int* chosen = (i + t) % 2 ? low : high;
    if (i == 1) continue;
    for (int* at = chosen; at != chosen + 2; ++at) total += *at;
    total += t % 2 ? same(i + 1) : std::max(i, 2);
    if (i == 2) break;
  }
  switch (n) { int bypassed; case 4: set(&bypassed); total += bypassed; }
  a[t] = total + extended + same(n);
}

// Shifts, and code that must not be reached

__device__ int sign_if_any(int x) { if (x) return x < 0 ? -1 : 1; }

KERNEL(shift_by_width) {
  *a = 1 << 8 * n;  // undefined-behavior
}
KERNEL(negative_shift) {
  if (1ull >> (3 - n)) *a = 1;  // undefined-behavior
}
KERNEL(shift_by_constant) {
  *a = n << 32;  // undefined-behavior
}
KERNEL(shift_through_shared_memory) {
  __shared__ int parked[2];
  parked[n - 3] = -1 >> 8 * n;
  *a = parked[1];  // undefined-behavior
}
KERNEL(shifts_that_are_not_used) {
  unsigned mask = (1u << 8 * n) - 1;
  a[0] = n < 4 ? mask : ~0u;
  a[1] = (1ll << 8 * n >> 32) + (char(1) << 4 * n) + (n << 29) + (-n << 2);
}
KERNEL(unreachable) {
  switch (n) {
    case 0: *a = 1; break;
    default: __builtin_unreachable();  // undefined-behavior
  }
}
KERNEL(false_assumption) {
  __builtin_assume(n > 4);  // undefined-behavior
}
KERNEL(missing_result) {
  *a = sign_if_any(n - 4);  // undefined-behavior
}
KERNEL(true_assumption_and_unused_result) {
  __builtin_assume(n == 4);
  sign_if_any(n - 4);
  *(int*)__builtin_assume_aligned(a, 16) = sign_if_any(n);
}

// Copies

KERNEL(overlapping_copy) {
  memcpy(a + 1, b, n * sizeof(int));  // undefined-behavior
}
KERNEL(overlapping_copy_of_local) {
  int local[4] = {1, 2, 3, n};
  memcpy(local, local + 1, 3 * sizeof(int));  // undefined-behavior
  *a = local[2];
}
KERNEL(overlapping_assignment) {
  *(Record*)a = *(Record*)(b + 2);  // undefined-behavior
}
KERNEL(copies_that_may_overlap) {
  memmove(a + 1, b, n * sizeof(int));
  memcpy(a + n, b, n * sizeof(int));
  *(Record*)a = *(Record*)b;
}

// Signed overflow, which is a fault here since the run is strict

KERNEL(sum) {
  *a = INT_MAX - 3 + n;  // undefined-behavior
}
KERNEL(difference) {
  *a = -n - INT_MAX;  // undefined-behavior
}
KERNEL(product) {
  *a = n * (1 << 29);  // undefined-behavior
}
KERNEL(negation) {
  int least = INT_MIN + (n - 4);
  *a = -least;  // undefined-behavior
}
KERNEL(increment_of_constant) {
  long long most = LLONG_MAX;
  *a = ++most > 0;  // undefined-behavior
}
KERNEL(quotient) {
  *a = INT_MIN / (3 - n);  // undefined-behavior
}
KERNEL(arithmetic_that_fits_or_may_wrap) {
  short narrow = SHRT_MAX;
  a[0] = INT_MAX - 4 + n, a[1] = -n * (1 << 29), a[2] = UINT_MAX * n, a[3] = ++narrow;
  for (int i = 0; i < n; ++i)
    if (n < 2) a[i] = n * INT_MAX;
  a[4] = __dp4a(0x7f7f7f7f, 0x7f7f7f7f, INT_MAX - n) + __mul24(-n << 20, 1 << 22);
}

// Restricted pointers

__device__ void twice(int* __restrict__ to, const int* __restrict__ from) {
  to[0] = 1;
  to[1] = from[0];  // undefined-behavior
}
__device__ __forceinline__ void add_to(int* __restrict__ to, const int* __restrict__ from) {
  *to += 1;
  *to += *from;  // undefined-behavior
}
__device__ void move(int* __restrict__ to, const int* __restrict__ from) { *to = *from; }
__device__ int square(int x) { return x * x; }
__device__ __forceinline__ void add_square(int* __restrict__ to, const int* __restrict__ from) {
  *to += 1;
  *to += square(*from);  // undefined-behavior
}

KERNEL(forced_inline_with_a_call) { add_square(a, b); }
struct Ends { int *to, *from; };
__global__ void members(Ends ends) { add_to(ends.to, ends.from); }
RESTRICTED(read_after_write) {
  a[1] = 7;
  a[2] = b[1];  // undefined-behavior
}
__global__ void only_one_restricted(int* __restrict__ a, int* b, int n) {
  a[n] = 1;
  reinterpret_cast<char*>(b)[4 * n + 1] = 2;  // undefined-behavior
}
// 32 threads
RESTRICTED(read_by_another_thread) {
  int sum = a[threadIdx.x] + a[threadIdx.x + 1];
  __syncthreads();
  b[threadIdx.x] = sum;  // undefined-behavior
}
KERNEL(function_given_aliases) { twice(a, b); }
KERNEL(inlined_function_given_aliases) { add_to(a, b); }
KERNEL(inlined_function_given_one_local) {
  int local = n;
  add_to(&local, &local);
}
// 32 threads
RESTRICTED(in_place) {
  int t = 2 * threadIdx.x, x = a[t], y = a[t + 1];
  b[t] = x > 4 ? n : -n;
  b[t + 1] = 2 * y;
}
// 32 threads
RESTRICTED(in_place_through_a_local_array) {
  int own[2];
  for (int i = 0; i < n / 2; ++i) own[i] = a[threadIdx.x + 32 * i];
  for (int i = 0; i < n / 2; ++i) b[threadIdx.x + 32 * i] = own[i] + 1;
}
RESTRICTED(read_and_cleared) {
  int old = a[0];
  b[0] = 0;
  b[1] = old;
}
// 16 threads
RESTRICTED(parts_that_lie_apart) {
  b[2 * threadIdx.x + 1] = a[2 * threadIdx.x] + a[63] + b[63];
}
KERNEL(each_call_for_itself) {
  for (int i = 0; i < n; ++i) move(a + i + 1, b + i);
}

// Chains of calls

__device__ __forceinline__ void inner(int* a) {
  vendor::put_at(a, 64, 1);  // out-of-bounds
}
template <class F> __device__ void outer(F function) {
  vendor::apply(function);  // calls
}
KERNEL(chain) {
  outer([&] {  // calls
    inner(a);  // calls
  });
}
__device__ __forceinline__ int peek(int* a) {
  return *a;  // race
}
// 2 threads
KERNEL(racing_chains) {
  if (threadIdx.x) vendor::put(a, 5);  // writes
  else a[1] = peek(a);  // reads
}
