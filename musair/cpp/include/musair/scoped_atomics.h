// clang's atomic builtins with a scope. Old versions lack them, and new ones drop the scope.
#pragma once
#include "qualifiers.h"

#ifndef __MEMORY_SCOPE_SYSTEM
#define __MEMORY_SCOPE_SYSTEM 0
#define __MEMORY_SCOPE_DEVICE 1
#define __MEMORY_SCOPE_WRKGRP 2
#define __MEMORY_SCOPE_WVFRNT 3
#define __MEMORY_SCOPE_SINGLE 4
#endif

namespace __musair {
#ifdef __MUSA_ARCH__
template <class T> MUSAIR_BOTH T* in_scope(T* p, int scope) { return __musair_op<T*>("in_scope", p, scope); }
MUSAIR_BOTH void scoped_fence(int order, int scope) { __musair_op<void>("simt.fence", order, scope); }
#else
template <class T> MUSAIR_BOTH T* in_scope(T* p, int) { return p; }
MUSAIR_BOTH void scoped_fence(int order, int) { __atomic_thread_fence(order); }
#endif
}  // namespace __musair

#define __scoped_atomic_thread_fence(order, scope) __musair::scoped_fence(order, scope)
#define __scoped_atomic_load(p, result, order, scope) \
  __atomic_load(__musair::in_scope(p, scope), result, order)
#define __scoped_atomic_load_n(p, order, scope) \
  __atomic_load_n(__musair::in_scope(p, scope), order)
#define __scoped_atomic_store(p, value, order, scope) \
  __atomic_store(__musair::in_scope(p, scope), value, order)
#define __scoped_atomic_store_n(p, value, order, scope) \
  __atomic_store_n(__musair::in_scope(p, scope), value, order)
#define __scoped_atomic_exchange(p, value, result, order, scope) \
  __atomic_exchange(__musair::in_scope(p, scope), value, result, order)
#define __scoped_atomic_exchange_n(p, value, order, scope) \
  __atomic_exchange_n(__musair::in_scope(p, scope), value, order)
#define __scoped_atomic_compare_exchange(p, expected, value, weak, order, otherwise, scope) \
  __atomic_compare_exchange(__musair::in_scope(p, scope), expected, value, weak, order, otherwise)
#define __scoped_atomic_compare_exchange_n(p, expected, value, weak, order, otherwise, scope) \
  __atomic_compare_exchange_n(__musair::in_scope(p, scope), expected, value, weak, order, otherwise)
#define MUSAIR_IN_SCOPE(name, p, value, order, scope) name(__musair::in_scope(p, scope), value, order)
#define __scoped_atomic_fetch_add(...) MUSAIR_IN_SCOPE(__atomic_fetch_add, __VA_ARGS__)
#define __scoped_atomic_add_fetch(...) MUSAIR_IN_SCOPE(__atomic_add_fetch, __VA_ARGS__)
#define __scoped_atomic_fetch_sub(...) MUSAIR_IN_SCOPE(__atomic_fetch_sub, __VA_ARGS__)
#define __scoped_atomic_sub_fetch(...) MUSAIR_IN_SCOPE(__atomic_sub_fetch, __VA_ARGS__)
#define __scoped_atomic_fetch_and(...) MUSAIR_IN_SCOPE(__atomic_fetch_and, __VA_ARGS__)
#define __scoped_atomic_and_fetch(...) MUSAIR_IN_SCOPE(__atomic_and_fetch, __VA_ARGS__)
#define __scoped_atomic_fetch_or(...) MUSAIR_IN_SCOPE(__atomic_fetch_or, __VA_ARGS__)
#define __scoped_atomic_or_fetch(...) MUSAIR_IN_SCOPE(__atomic_or_fetch, __VA_ARGS__)
#define __scoped_atomic_fetch_xor(...) MUSAIR_IN_SCOPE(__atomic_fetch_xor, __VA_ARGS__)
#define __scoped_atomic_xor_fetch(...) MUSAIR_IN_SCOPE(__atomic_xor_fetch, __VA_ARGS__)
#define __scoped_atomic_fetch_nand(...) MUSAIR_IN_SCOPE(__atomic_fetch_nand, __VA_ARGS__)
#define __scoped_atomic_nand_fetch(...) MUSAIR_IN_SCOPE(__atomic_nand_fetch, __VA_ARGS__)
#define __scoped_atomic_fetch_min(...) MUSAIR_IN_SCOPE(__atomic_fetch_min, __VA_ARGS__)
#define __scoped_atomic_min_fetch(...) MUSAIR_IN_SCOPE(__atomic_min_fetch, __VA_ARGS__)
#define __scoped_atomic_fetch_max(...) MUSAIR_IN_SCOPE(__atomic_fetch_max, __VA_ARGS__)
#define __scoped_atomic_max_fetch(...) MUSAIR_IN_SCOPE(__atomic_max_fetch, __VA_ARGS__)
