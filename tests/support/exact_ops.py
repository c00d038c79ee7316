"""What each scalar op gives, by MLIR's definition. A model takes types, and then codes."""

import ctypes
import ctypes.util
import decimal
import math
import operator
from fractions import Fraction

from support.exact_numbers import Open, integer

# It gives the special values of C's annex F, where Python's `math` raises.
_LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
_RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def _unsigned(function):
    return lambda type, *codes: type.encode(function(*codes))


def _signed(function):
    return lambda type, *codes: type.encode(function(*map(type.decode, codes)))


def _signed_division(function):
    def model(type, a, b):
        a, b = type.decode(a), type.decode(b)
        overflows = (a, b) == (-(1 << (type.bits - 1)), -1)
        return (Open if overflows else int)(type.encode(function(a, b)))

    return model


def _shift(function):
    def model(type, value, amount):
        code = type.encode(function(type, value, min(amount, type.bits)))
        return code if amount < type.bits else Open(code)

    return model


def _toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _integer_power(type, base, exponent):
    base, exponent = type.decode(base), type.decode(exponent)
    if exponent >= 0:
        return pow(base, exponent, 1 << type.bits)
    return type.encode(base ** (exponent % 2) if abs(base) == 1 else 0) if base else Open(0)


DIVISIONS = {
    "arith.divsi": _signed_division(_toward_zero),
    "arith.remsi": _signed_division(lambda a, b: a - _toward_zero(a, b) * b),
    "arith.floordivsi": _signed_division(operator.floordiv),
    "arith.ceildivsi": _signed_division(lambda a, b: -(-a // b)),
    "arith.divui": _unsigned(operator.floordiv),
    "arith.remui": _unsigned(operator.mod),
    "arith.ceildivui": _unsigned(lambda a, b: -(-a // b)),
}
INTEGER_BINARY = {
    "arith.addi": _unsigned(operator.add),
    "arith.subi": _unsigned(operator.sub),
    "arith.muli": _unsigned(operator.mul),
    "arith.andi": _unsigned(operator.and_),
    "arith.ori": _unsigned(operator.or_),
    "arith.xori": _unsigned(operator.xor),
    "arith.minui": _unsigned(min),
    "arith.maxui": _unsigned(max),
    "arith.minsi": _signed(min),
    "arith.maxsi": _signed(max),
    "arith.shli": _shift(lambda type, value, amount: value << amount),
    "arith.shrui": _shift(lambda type, value, amount: value >> amount),
    "arith.shrsi": _shift(lambda type, value, amount: type.decode(value) >> amount),
    "math.ipowi": _integer_power,
    **DIVISIONS,
}
INTEGER_UNARY = {
    "math.absi": _signed(abs),
    "math.ctpop": _unsigned(int.bit_count),
    "math.ctlz": lambda type, code: type.bits - code.bit_length(),
    "math.cttz": lambda type, code: (code & -code).bit_length() - 1 if code else type.bits,
}
# Each gives the low half and the high half.
INTEGER_EXTENDED = {
    "arith.addui_extended": lambda type, a, b: divmod(a + b, 1 << type.bits)[::-1],
    "arith.mului_extended": lambda type, a, b: divmod(a * b, 1 << type.bits)[::-1],
    "arith.mulsi_extended": lambda type, a, b: (
        type.encode(a * b),
        type.encode((type.decode(a) * type.decode(b)) >> type.bits),
    ),
}
INTEGER_PREDICATES = ["eq", "ne", *(s + r for s in "su" for r in ("lt", "le", "gt", "ge"))]
FLOAT_PREDICATES = ["false", "true", "ord", "uno", *(s + r for s in "ou" for r in _RELATIONS)]


def compare_integers(predicate, type, *codes):
    numbers = map(type.decode, codes) if predicate[0] == "s" else codes
    return int(_RELATIONS[predicate[-2:]](*numbers))


def compare_floats(predicate, type, *codes):
    if predicate in ("false", "true"):
        return int(predicate == "true")
    if any(map(type.is_nan, codes)):
        return int(predicate[0] == "u")
    if predicate in ("ord", "uno"):
        return int(predicate == "ord")
    return int(_RELATIONS[predicate[1:]](*map(type.decode, codes)))


def _libm(name, count=1):
    return ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + count))((name, _LIBM))


def _in_double(function):
    return lambda type, *codes: type.encode(function(*map(type.decode, codes)))


def _rounded_once(function, special=None):
    """`special` gives the result if an operand is not finite, or if it is a zero, with its sign."""

    def model(type, *codes):
        values = [type.decode(code) for code in codes]
        try:
            exact = function(*map(Fraction, values))
        except (ValueError, OverflowError, ZeroDivisionError):
            exact = 0
        return type.encode(exact or (special or function)(*values))

    return model


def _special_quotient(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def _extreme(choose, *, ignores_nan):
    def model(type, *codes):
        numbers = [code for code in codes if not type.is_nan(code)]
        if len(numbers) == 1 and ignores_nan:
            # LLVM may give NaN for a signalling one.
            return Open(numbers[0]) if any(map(type.is_signalling, codes)) else numbers[0]
        if len(numbers) < 2:
            return Open(type.nan) if any(map(type.is_signalling, codes)) else type.nan
        code = choose(codes, key=lambda code: (type.decode(code), code < type.sign))
        are_two_zeros = sorted(codes) == [0, type.sign]
        return Open(code) if are_two_zeros and ignores_nan else code

    return model


def _whole(function):
    def rounded(x):
        return math.copysign(function(Fraction(x)), x) if math.isfinite(x) else x

    return _in_double(rounded)


def _clamp(type, value, low, high):
    below = FLOAT_BINARY["arith.minimumf"](type, value, high)
    return FLOAT_BINARY["arith.maximumf"](type, below, low)


FLOAT_BINARY = {
    "arith.addf": _rounded_once(operator.add),
    "arith.subf": _rounded_once(operator.sub),
    "arith.mulf": _rounded_once(operator.mul),
    "arith.divf": _rounded_once(operator.truediv, _special_quotient),
    "arith.remf": _rounded_once(lambda a, b: a - math.trunc(a / b) * b, _libm("fmod", 2)),
    "arith.minimumf": _extreme(min, ignores_nan=False),
    "arith.maximumf": _extreme(max, ignores_nan=False),
    "arith.minnumf": _extreme(min, ignores_nan=True),
    "arith.maxnumf": _extreme(max, ignores_nan=True),
}
FLOAT_UNARY = {
    # A double has over twice the digits of any narrower type, so rounding twice does no harm.
    "math.sqrt": _in_double(_libm("sqrt")),
    "math.floor": _whole(math.floor),
    "math.ceil": _whole(math.ceil),
    "math.trunc": _whole(math.trunc),
    "math.roundeven": _whole(round),
    "math.round": _whole(lambda x: math.floor(abs(x) + Fraction(1, 2))),
}
fused = _rounded_once(lambda a, b, c: a * b + c, _libm("fma", 3))
FLOAT_TERNARY = {"math.fma %0, %1, %2": fused, "math.clampf %0 to [%1, %2]": _clamp}
# These keep every other bit, of a NaN too.
SIGN_CHANGES = {
    "arith.negf": lambda type, code: type.with_sign(code, code < type.sign),
    "math.absf": lambda type, code: type.with_sign(code, False),
    "math.copysign": lambda type, code, other: type.with_sign(code, other >= type.sign),
}
CLASSES = {
    "math.isnan": lambda type, code: int(type.is_nan(code)),
    "math.isinf": lambda type, code: int(math.isinf(type.decode(code))),
    "math.isfinite": lambda type, code: int(math.isfinite(type.decode(code))),
    "math.isnormal": lambda type, code: int(
        1 << type.fraction_bits <= code % type.sign <= type.largest
    ),
}
_FUNCTIONS = """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10
    log1p log2 sin sinh tan tanh"""
# MLIR does not say how accurate these are.
LIBRARY_UNARY = {
    **{f"math.{name}": _in_double(_libm(name)) for name in _FUNCTIONS.split()},
    "math.rsqrt": _in_double(lambda x: _special_quotient(1.0, _libm("sqrt")(x))),
}
LIBRARY_BINARY = {
    "math.atan2": _in_double(_libm("atan2", 2)),
    "math.powf": _in_double(_libm("pow", 2)),
}


def real_power(type, exponent_type, code, exponent):
    base, exponent = type.decode(code), exponent_type.decode(exponent)
    size = _libm("pow", 2)(abs(base), exponent)
    if 0 < size < math.inf and abs(exponent) > 2**53:
        size = float(decimal.Context(prec=60).power(decimal.Decimal(abs(base)), exponent))
    return type.encode(math.copysign(size, base) if exponent % 2 else size)


def to_integer(is_signed, source, type, code):
    """Beyond the type's range: saturated to 32 or 64 bits, and then wrapped."""
    value, word = source.decode(code), integer(32 if type.bits <= 32 else 64)
    if math.isnan(value):
        return Open(0)
    whole = math.trunc(max(-(2.0**70), min(value, 2.0**70)))
    least = -(1 << (type.bits - 1)) if is_signed else 0
    if least <= whole < least + (1 << type.bits):
        return type.encode(whole)
    has_negatives = is_signed or type.bits < word.bits
    lowest = -(1 << (word.bits - 1)) if has_negatives else 0
    highest = (1 << (word.bits - 1 if is_signed else word.bits)) - 1
    return Open(type.encode(max(lowest, min(whole, highest))))
