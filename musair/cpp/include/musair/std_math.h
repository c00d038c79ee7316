// Lets device code call the C++ library's overloads of C's mathematics.
#pragma once
#include "math.h"
#include "math_bessel.h"
#include "math_complex.h"
#include "math_gamma.h"

#if __has_include(<__math/roots.h>)
#include <__utility/swap.h>  // Declared among the headers below, but defined elsewhere.
// Those of libc++, which ziglang brings, are plain inline functions.
// The importer has no op for these builtins.
#ifdef __MUSA_ARCH__
#define __builtin_frexpf ::frexpf
#define __builtin_modff ::modff
#endif
#pragma clang force_cuda_host_device begin
#include <__math/abs.h>
#include <__math/copysign.h>
#include <__math/error_functions.h>
#include <__math/exponential_functions.h>
#include <__math/fdim.h>
#include <__math/fma.h>
#include <__math/gamma.h>
#include <__math/hyperbolic_functions.h>
#include <__math/hypot.h>
#include <__math/inverse_hyperbolic_functions.h>
#include <__math/inverse_trigonometric_functions.h>
#include <__math/logarithms.h>
#include <__math/min_max.h>
#include <__math/modulo.h>
#include <__math/remainder.h>
#include <__math/roots.h>
#include <__math/rounding_functions.h>
#include <__math/traits.h>
#include <__math/trigonometric_functions.h>
#pragma clang force_cuda_host_device end
#else
// Those of libstdc++ are constexpr, and so already serve both sides, except for these.
namespace std {
MUSAIR_DEVICE long abs(long x) { return labs(x); }
MUSAIR_DEVICE long long abs(long long x) { return labs(x); }
MUSAIR_DEVICE float frexp(float x, int* exponent) { return frexpf(x, exponent); }
MUSAIR_DEVICE float modf(float x, float* whole) { return modff(x, whole); }
MUSAIR_DEVICE float remquo(float x, float y, int* quotient) { return remquof(x, y, quotient); }
}  // namespace std
#endif

#include <cmath>
#include <cstdlib>
