// Rounding modes, and the conversion to an integer, for host and device and for any compiler.
#pragma once
#include "qualifiers.h"

#ifdef __MUSA_ARCH__
#define MUSAIR_ON_DEVICE_ELSE(device, host) device
#else
#define MUSAIR_ON_DEVICE_ELSE(device, host) host
#endif
// `?:` without a branch, which would split a warp. On the device both values are computed.
#define MUSAIR_SELECT(Type, condition, chosen, other)                                       \
  MUSAIR_ON_DEVICE_ELSE(                                                                    \
      __musair_op<Type>("arith.select", bool(condition), (Type)(chosen), (Type)(other)),    \
      ((condition) ? (Type)(chosen) : (Type)(other)))

namespace __musair {
enum Rounding { rn, rz, rd, ru };

#define MUSAIR_WHOLE(Real, f)                                                  \
  template <Rounding mode> MUSAIR_BOTH Real whole(Real x) {                    \
    if (mode == rn) return __builtin_rint##f(x);                               \
    if (mode == rz) return __builtin_trunc##f(x);                              \
    return mode == rd ? __builtin_floor##f(x) : __builtin_ceil##f(x);          \
  }
MUSAIR_WHOLE(float, f)
MUSAIR_WHOLE(double, )

// Saturates. A NaN gives 0, or only the top bit if either type has 64 bits, as in CUDA.
template <class _I, Rounding mode, class _T> MUSAIR_BOTH _I to_integer(_T x) {
  const _I top = _I(1ull << (8 * sizeof(_I) - 1)), lowest = _I(-1) < 0 ? top : 0, highest = ~lowest;
  const _I for_nan = sizeof(_I) == 8 || sizeof(_T) == 8 ? top : 0;
  _T value = whole<mode>(x);
  _I inside = MUSAIR_SELECT(_I, (value > _T(lowest)) & (value < _T(highest)), value, lowest);
  inside = MUSAIR_SELECT(_I, value >= _T(highest), highest, inside);
  return MUSAIR_SELECT(_I, x == x, inside, for_nan);
}
}  // namespace __musair
