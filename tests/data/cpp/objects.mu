// Layouts and lifetimes. The expected values come from the same functions, compiled for the host.
#include <optional>
#include <utility>

#include "check.h"
#define BOTH __host__ __device__
typedef unsigned long long u64;

template <class T> BOTH u64 hash(const T& object) {
  u64 sum = 0;
  for (size_t at = 0; at < sizeof object; ++at) sum = sum * 131 + ((const unsigned char*)&object)[at];
  return sum;
}

struct Run24 { unsigned a : 20, b : 4; unsigned char after; };
struct Run40 { u64 a : 33, b : 7; unsigned char after[3]; };
struct Run48 { unsigned a : 3; int b : 7; u64 c : 35; short after; };
struct Run56 { long long a : 50, b : 6; char after; };
struct __attribute__((packed)) Run72 { u64 a : 7; long long b : 61; unsigned c : 4; char after; };
struct Run160 { u64 a : 40, c : 24; long long b : 50, d : 14; unsigned e : 32; char after; };
template <class T> __noinline__ BOTH T changed(T run, int i) { return run.a += i, run.b = -i, run; }
template <class T> BOTH u64 runs(int i) {
  T cells[2];
  memset(cells, 0x5a, sizeof cells);
  cells[i % 2].a = 77 * i;
  cells[i % 2].b -= 1000003ll * i;
  T copy = changed(cells[1], i);
  return hash(cells) + 3 * copy.a + 5 * copy.b + *(const char*)&copy.after;
}

struct Holes { char c; short s; int i; char d; };
union Mixed { Holes holes; unsigned char bytes[12]; };
union Longer { struct { char c; long l; } holes; unsigned char bytes[24]; };
union OverRun { struct { unsigned a : 24; } run; unsigned word; };
__device__ Mixed mixed = {{1, 2, 3, 4}};
__device__ Longer longer = {{5, 6}};
template <class T> __noinline__ BOTH T passed(T value) { return value; }
template <class T> BOTH u64 unions(int i) {
  T from;
  for (size_t at = 0; at < sizeof from; ++at) ((char*)&from)[at] = at + i;
  T to = passed(from), again = to;
  return hash(passed(again));
}
BOTH u64 padding(int i) {
  Holes cleared, copied;
  unsigned char bytes[2][sizeof(Holes)];
  for (size_t at = 0; at < sizeof bytes; ++at) bytes[at / sizeof(Holes)][at % sizeof(Holes)] = 9 + at;
  __builtin_memset(&cleared, 0, sizeof cleared);
  __builtin_memcpy(&copied, bytes[1], sizeof copied);
  cleared.s = copied.i = i;
  __builtin_memcpy(bytes[0], &copied, sizeof copied);
  __builtin_memcpy(bytes[1], &cleared, sizeof cleared);
  return hash(bytes);
}

struct Owner {
  int* log;
  BOTH Owner(int* log) : log(log) {}
  BOTH Owner(Owner&& other) : log(other.log) { other.log = nullptr; }
  BOTH ~Owner() { if (log) *log = *log * 3 + 1; }
};
struct Keeper {
  Owner kept;
  BOTH Keeper(Owner owner) : kept(std::move(owner)) {}
};
struct Heir : Keeper { using Keeper::Keeper; };
BOTH void drop(Owner owner) { owner.log = nullptr; }
BOTH void hold(Owner owner) { *owner.log += 2; }
BOTH Owner forward(Owner owner) { return owner; }
BOTH int owners(int i) {
  drop(Owner(&i));
  { Keeper keeper{Owner(&i)}; i += 5; }
  { Heir heir{forward(Owner(&i))}; i += 7; }
  (i % 2 ? drop : hold)(Owner(&i));
  void (*lambda)(Owner) = [](Owner owner) { Owner taken(std::move(owner)); };
  lambda(Owner(&i));
  return i;
}

struct Inside {
  int values[2], *last;
  BOTH Inside(int i) : values{i, 2 * i}, last(values + 1) {}
  BOTH Inside(const Inside& other) : Inside(other.values[0]) {}
};
struct Plain { int a, b; BOTH int sum() const { return a + b; } };
BOTH int through(Inside inside, Plain plain) { return inside.values[1] += ++plain.a, *inside.last; }
BOTH int identity(int i) {
  Inside inside(i);
  Plain plain = {i, 1};
  return through(inside, plain) * 100 + plain.sum() + *inside.last;
}

struct Left { int x; BOTH int twice(int by) { return 2 * x + by; } };
struct Right { int y; BOTH int thrice(int by) { return 3 * y + by; } };
struct Both : Left, Right { int z; };
BOTH int members(int i) {
  Both both = {{i}, {i + 1}, 7};
  int (Both::*calls[])(int) = {&Both::twice, &Both::thrice};
  int Both::*fields[] = {&Both::x, &Both::y, &Both::z};
  std::optional<Holes> maybe = i % 3 ? std::optional<Holes>({1, 2, i, 4}) : std::nullopt;
  return (both.*calls[i % 2])(both.*fields[i % 3]) + maybe.value_or(Holes{}).i;
}

// `wrapped` fits the pointer in `apply`, but is never called through it.
BOTH int negated(int x) { return -x; }
BOTH int apply(int (*f)(int), int x) { return f(x); }
BOTH int wrapped(int x) { return apply(negated, x) + 1; }
BOTH int pointers(int i) { return apply(negated, i) + (i % 2 ? wrapped : negated)(i); }

// With typed pointers, each of these mentions the other.
struct Outer;
struct Inner { Outer (*make)(); long number; };
struct Outer { Inner inner; int after; };
BOTH long mutual(int i) {
  Inner inner = {nullptr, i};
  Outer outers[2] = {{inner, 1}, {inner, 2}};
  int vtable[2] = {4, 6};
  return outers[i % 2].after + outers[1].inner.number + vtable[i % 2];
}

typedef float Three __attribute__((ext_vector_type(3)));
struct Threes { Three rows[2]; };
struct Index { int at; };
typedef int Two __attribute__((ext_vector_type(2)));
__noinline__ BOTH Two picked(Two two, Index index) { return Two{two[index.at], two[1]}; }
BOTH float vectors(int i) {
  Threes threes = passed(Threes{{Three{1, 2, 3}, Three{4, 5, float(i)}}});
  return threes.rows[i % 2].z + picked(Two{10, 20}, {i % 2}).x;
}

BOTH u64 bits(int i) {
  const long long edges[] = {0, 1, -1, LLONG_MIN, LLONG_MAX, 1ll << 32, -(1ll << 31), 3037000500};
  u64 sum = __builtin_rotateleft32(0x80000001u * i, 3 * i) + __builtin_rotateright8(i + 129, i);
  for (long long a : edges) {
    long long b = edges[i % 8], product;
    u64 other;
    sum = sum * 5 + __builtin_mul_overflow(a, b, &product) + 2 * __builtin_mul_overflow(u64(a), u64(b), &other);
  }
  __int128 wide = (__int128(-i) << 70) ^ sum;
  alignas(8) char bytes[48];
  return sum + u64(wide >> 67) + (wide == sum) + (__builtin_align_up(bytes + i, 8) - bytes);
}

__device__ float marked[] = {__builtin_nansf("0x123"), -__builtin_nanf("0x45"), 1e-45f};
__device__ unsigned nan_bits(int i) {
  return __float_as_uint(i % 4 == 3 ? __builtin_nansf("") : marked[i % 4]);
}
const unsigned expected_nan_bits[] = {0x7f800123, 0xffc00045, 1, 0x7fa00000};

// A program's own overloads, for types that the library's do not take.
__device__ int2 __shfl_xor(int2 pair, unsigned flip) { return {__shfl_xor(pair.y, flip), pair.x}; }
__device__ unsigned __match_any_sync(unsigned, const Left& left) { return left.x; }
template <class T> __device__ T __ldg(const T* plain) { return {__ldg(&plain->b), 0}; }
template <class T> __device__ T atomicMax(T*, T) { return T(-1); }
__device__ int prefetch(const void*) { return 8; }
__device__ int tex2D(const Plain& plain, float x, float) { return plain.a + x; }
__device__ int overloads(int i) {
  __shared__ int highest[32];
  Plain plain = {1, i};
  highest[i] = 4;
  return __shfl_xor(make_int2(0, i), 1).x + __match_any_sync(~0u, Both{{100}}) + __ldg(&plain).a +
         atomicMax(highest + i, 9) + prefetch(&i) + tex2D(plain, 2, 3);
}

__constant__ const int primes[] = {2, 3, 5};

int main() {
  SAME(u64, runs<Run24>(i) + 3 * runs<Run40>(i) + 5 * runs<Run48>(i) + 7 * runs<Run56>(i));
  SAME(u64, runs<Run72>(i) + 3 * runs<Run160>(i));
  SAME(u64, unions<Mixed>(i) + 3 * unions<Longer>(i) + 5 * unions<OverRun>(i));
  SAME(u64, padding(i));
  SAME(int, owners(i));
  SAME(int, identity(i));
  SAME(int, members(i));
  SAME(int, pointers(i));
  SAME(long, mutual(i));
  SAME(float, vectors(i));
  SAME(u64, bits(i));
  EXPECT(long, mixed.holes.s + 10 * mixed.holes.d + 100 * longer.holes.l, 642);
  EXPECT(unsigned, nan_bits(i), expected_nan_bits[i % 4]);
  EXPECT(int, overloads(i), (i ^ 1) + 100 + i + 4 + 8 + 3);
  EXPECT(int, primes[i % 3], i % 3 ? 2 * (i % 3) + 1 : 2);
  int read[3] = {};
  CHECK(musaMemcpyFromSymbol(read, primes, sizeof read) == musaSuccess && read[2] == 5);
  return failures;
}
