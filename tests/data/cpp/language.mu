// C++ in device code. The expected values come from the same functions, compiled for the host.
#include <algorithm>
#include <array>
#include <complex>
#include <limits>
#include <tuple>
#include <utility>

#include "check.h"
#define BOTH __host__ __device__

BOTH int jumps(int i) {
  int sum = 0;
  if (i % 2) goto inside;  // Makes the loop irreducible.
  while (i < 40) {
    sum += 3;
  inside:
    switch (i++ % 5) {
      case 0: continue;
      case 1: sum ^= 9;
      case 2: sum += i; break;
      case 4: if (sum > 200) goto done;
      default: sum -= 1;
    }
  }
done:
  do { sum = sum * 3 + (i && sum % 2 || i > 35); } while (--i > 37);
  return sum;
}

struct Vec {
  float x, y, z;
  BOTH Vec operator+(const Vec& o) const { return {x + o.x, y + o.y, z + o.z}; }
  BOTH float& operator[](int i) { return (&x)[i]; }
};
__noinline__ BOTH Vec splat(float v) { return {v, 2 * v, 3 * v}; }
BOTH float vectors(int i) {
  Vec v = splat(i) + Vec{1, 2, 3};
  v[i % 3] += 0.5f;
  return v.x * v.y - v.z;
}

struct __attribute__((packed)) Packed { char tag; int value; short rest[3]; };
__noinline__ BOTH Packed repack(Packed p) { return p.value += p.tag, p.rest[1] ^= 5, p; }
struct Flags { unsigned a : 3; int b : 9; bool c : 1; unsigned long long d : 40; };
union Bits { float f; unsigned u; unsigned char bytes[4]; struct { short low, high; } halves; };
union Padded { struct { char c; int i; } s; char all[8]; };
BOTH long layouts(int i) {
  Packed p = repack({char(i), 1000 * i, {1, 2, 3}});
  Flags f = {unsigned(i), -i, i > 7, 1ull << i};
  Bits b;
  b.f = i * 1.5f;
  b.bytes[0] = i;
  Padded from, to;
  for (int k = 0; k < 8; ++k) from.all[k] = k + i;
  to = from;
  return p.value + p.rest[1] + f.a + f.b + f.c + f.d + b.u + b.halves.high + to.all[2];
}

struct Big { int values[200]; };
BOTH int copies(int i) {
  int table[] = {2, 3, 5, 7, 11}, zeros[9] = {};
  Big first;
  for (int& value : first.values) value = i++;
  Big second = first;
  memset(second.values, 1, i % 7 * 4 + 2);
  memmove(second.values + 1, second.values, 20);
  memcpy(zeros + 2, table, i % 3 * sizeof(int));
  const char* text = i % 2 ? "odd" : "even";
  return second.values[i % 9] + second.values[199] + zeros[3] + table[i % 5] + text[2];
}

struct Base { int a; BOTH Base(int a) : a(a) {} };
struct Empty {};
struct Derived : Empty, Base {
  int* log;
  char c;
  BOTH Derived(int* log) : Base(*log), log(log), c(3) {}
  BOTH ~Derived() { *log = *log * c + a; }
};
template <int N> BOTH int factorial() { if constexpr (N) return N * factorial<N - 1>(); else return 1; }
template <class... A> BOTH int total(A... a) { return (a + ...); }
BOTH int objects(int i) {
  { Derived d(&i), e(&i); }
  auto add = [&](auto x) { return i += x; };
  add(3), add(4L);
  auto [p, q] = std::make_pair(i, std::get<1>(std::make_tuple(1.0, i * 2, 'c')));
  std::array<int, 3> a = {p, q, 5};
  return total(a[i % 3], std::max(p, 17), std::min({p, q, 50}), factorial<5>(), std::clamp(p, 9, 99),
               std::numeric_limits<short>::max());
}

BOTH int twice(int x) { return 2 * x; }
BOTH int square(int x) { return x * x; }
__device__ int (*table[])(int) = {twice, square};
BOTH int apply(int (*f)(int), int x) { return f(x); }

struct Node { Node* next; int value; };
__device__ Node last = {nullptr, 5}, first = {&last, 7};
__constant__ const char* names[] = {"zero", "one"};
constexpr float weights[] = {0.5f, 0.25f, 0.125f};
__device__ int heap(int i) {
  Node* head = &first;
  for (int k = 0; k < i % 4; ++k) head = new Node{head, k};
  int* cell, sum = 0;
  musaMalloc(&cell, sizeof *cell);
  *cell = 100;
  for (Node* at = head; at; at = at->next) sum += at->value;
  while (head != &first) { Node* next = head->next; delete head; head = next; }
  sum += *cell;
  musaFree(cell);
  return sum;
}

__device__ int neighbour(int value) {
  __shared__ int row[32];
  __syncthreads();
  row[threadIdx.x] = value;
  __syncthreads();
  return row[threadIdx.x ^ 1];
}

template <class T> BOTH long overflows(int i) {
  const T edges[] = {0, 1, T(-1), T(1u << 31), T(~0u >> 1), 70000};
  T a = edges[i % 6], b = edges[(i / 6 + 1) % 6], r;
  int* cells = new int[i + 1];
  cells[i] = __builtin_add_overflow(a, b, &r) + 2 * __builtin_sub_overflow(a, b, &r);
  long flags = cells[i] + 4 * __builtin_mul_overflow(a, b, &r);
  delete[] cells;
  return flags + 8l * r;
}

typedef float Four __attribute__((ext_vector_type(4)));
BOTH float lanes(int i) {
  Four v = {1, 2, 3, float(i)}, w = v.wzyx * 2 + v;
  w[i % 4] = -1;
  return w.x + w.y * w[3];
}

int main() {
  SAME(int, jumps(i));
  SAME(float, vectors(i));
  SAME(long, layouts(i));
  SAME(int, copies(i));
  SAME(int, objects(i));
  SAME(float, lanes(i));
  SAME(long, overflows<int>(i) + 3 * overflows<unsigned>(i));
  SAME(int, apply(i % 3 ? twice : square, i));
  SAME(float, weights[i % 3] + (std::complex<float>(i, 1) * std::complex<float>(2, i)).imag());
  SAME(long, (i - 9) / 4 * 1000 + (i - 9) % 4 * 100 + ((i - 9) >> 1) + unsigned(i - 9) / 7 + char(i * 40));
  SAME(long, __builtin_bswap32(i * 77777) + __builtin_popcountll(-i) + __builtin_ctz(i + 1));
  EXPECT(int, table[i % 2](i), i % 2 ? i * i : 2 * i);
  EXPECT(int, names[i % 2][1], i % 2 ? 'n' : 'e');
  EXPECT(int, heap(i), 112 + i % 4 * (i % 4 - 1) / 2);
  EXPECT(int, neighbour(neighbour(i) * 2) + neighbour(i), 2 * i + (i ^ 1));
  return failures;
}
