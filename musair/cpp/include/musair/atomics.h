// Atomics, fences, and accesses with cache hints.
#pragma once
#include "../vector_types.h"
#include "scoped_atomics.h"

#define MUSAIR_SCOPED(name, T, op, parameters, ...)                                                  \
  MUSAIR_YIELDS MUSAIR_DEVICE T name parameters { return __musair_op<T>(op " device", __VA_ARGS__); } \
  MUSAIR_YIELDS MUSAIR_DEVICE T name##_block parameters {                                            \
    return __musair_op<T>(op " block", __VA_ARGS__);                                                 \
  }                                                                                                  \
  MUSAIR_YIELDS MUSAIR_DEVICE T name##_system parameters {                                           \
    return __musair_op<T>(op " system", __VA_ARGS__);                                                \
  }
// With only `volatile T*`, a program's own template for other types would take these types too.
#define MUSAIR_ON_ADDRESS(name, T, op, operands, ...)                                   \
  MUSAIR_SCOPED(name, T, op, (T* address, MUSAIR_UNWRAP operands), address, __VA_ARGS__) \
  MUSAIR_SCOPED(name, T, op, (volatile T* address, MUSAIR_UNWRAP operands), address, __VA_ARGS__)
#define MUSAIR_ATOMIC(name, T, kind) MUSAIR_ON_ADDRESS(atomic##name, T, "simt.atomic " kind, (T value), value)
#define MUSAIR_CAS(T) MUSAIR_ON_ADDRESS(atomicCAS, T, "simt.atomic_cas", (T expected, T value), expected, value)
#define MUSAIR_INTEGER_ATOMICS(T, sign)                                                     \
  MUSAIR_ATOMIC(Add, T, "add") MUSAIR_ATOMIC(Sub, T, "sub") MUSAIR_ATOMIC(Exch, T, "exch")  \
  MUSAIR_ATOMIC(Min, T, sign "min") MUSAIR_ATOMIC(Max, T, sign "max")                       \
  MUSAIR_ATOMIC(And, T, "and") MUSAIR_ATOMIC(Or, T, "or") MUSAIR_ATOMIC(Xor, T, "xor")      \
  MUSAIR_CAS(T)

MUSAIR_INTEGER_ATOMICS(int, "")
MUSAIR_INTEGER_ATOMICS(unsigned, "u")
MUSAIR_INTEGER_ATOMICS(long long, "")
MUSAIR_INTEGER_ATOMICS(unsigned long long, "u")
MUSAIR_ATOMIC(Add, float, "add")
MUSAIR_ATOMIC(Add, double, "add")
MUSAIR_ATOMIC(Exch, float, "exch")
MUSAIR_ATOMIC(Inc, unsigned, "inc")
MUSAIR_ATOMIC(Dec, unsigned, "dec")
MUSAIR_CAS(unsigned short)

MUSAIR_DEVICE void __threadfence_block() { __musair_op<void>("simt.fence block"); }
MUSAIR_DEVICE void __threadfence() { __musair_op<void>("simt.fence device"); }
MUSAIR_DEVICE void __threadfence_system() { __musair_op<void>("simt.fence system"); }

namespace __musair {
template <class T> struct Identity { typedef T type; };
}  // namespace __musair
// These take any type. `volatile` makes them a worse match than a program's own template.
#define MUSAIR_LOAD(name) \
  template <class T> MUSAIR_DEVICE T name(const volatile T* address) { return *(const T*)address; }
#define MUSAIR_STORE(name)                                                                     \
  template <class T>                                                                           \
  MUSAIR_DEVICE void name(volatile T* address, typename __musair::Identity<T>::type value) {   \
    *(T*)address = value;                                                                      \
  }
MUSAIR_LOAD(__ldg) MUSAIR_LOAD(__ldca) MUSAIR_LOAD(__ldcg) MUSAIR_LOAD(__ldcs) MUSAIR_LOAD(__ldlu)
MUSAIR_LOAD(__ldcv)
MUSAIR_STORE(__stwb) MUSAIR_STORE(__stcg) MUSAIR_STORE(__stcs) MUSAIR_STORE(__stwt)

// A program's own template for `__ldg` takes a value apart, and calls these for the parts.
#define MUSAIR_LDG(T) MUSAIR_YIELDS MUSAIR_DEVICE T __ldg(const T* address) { return *address; }
#define MUSAIR_LDG_FAMILY(name, T) MUSAIR_LDG(T) MUSAIR_LDG(name##2) MUSAIR_LDG(name##4)
MUSAIR_LDG(char)
MUSAIR_LDG_FAMILY(char, signed char) MUSAIR_LDG_FAMILY(uchar, unsigned char)
MUSAIR_LDG_FAMILY(short, short) MUSAIR_LDG_FAMILY(ushort, unsigned short)
MUSAIR_LDG_FAMILY(int, int) MUSAIR_LDG_FAMILY(uint, unsigned)
MUSAIR_LDG_FAMILY(long, long) MUSAIR_LDG_FAMILY(ulong, unsigned long)
MUSAIR_LDG_FAMILY(longlong, long long) MUSAIR_LDG_FAMILY(ulonglong, unsigned long long)
MUSAIR_LDG_FAMILY(float, float) MUSAIR_LDG_FAMILY(double, double)

MUSAIR_YIELDS MUSAIR_DEVICE void prefetch(const volatile void* address, int bytes = 0) {
  __musair_op<void>("simt.prefetch", address, bytes);
}

#define MUSAIR_IS_IN(name, space) \
  MUSAIR_DEVICE unsigned name(const void* p) { return __musair_op<bool>("musa.ptr_is " space, p); }
MUSAIR_IS_IN(__isGlobal, "global") MUSAIR_IS_IN(__isShared, "shared")
MUSAIR_IS_IN(__isConstant, "constant") MUSAIR_IS_IN(__isLocal, "local")
