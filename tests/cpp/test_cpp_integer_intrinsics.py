"""The integer and packed intrinsics, against Python's integers."""

import operator
from functools import partial

import numpy as np
import pytest

from support.cpp_math import Table, column, mistakes, random_bits

pytestmark = pytest.mark.cpp

ORDERS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")}
# Each name has a place for the letter of the sign, and a function of two parts.
WRAPPING = {
    "min{}": min,
    "max{}": max,
    "absdiff{}": lambda a, b: abs(a - b),
    "avg{}": lambda a, b: int((a + b) / 2 + (0.5 if a + b > 0 else -0.5)),
    **{f"set{name}{{}}": test for name, test in ORDERS.items()},
    **{f"cmp{name}{{}}": lambda a, b, test=test: -test(a, b) for name, test in ORDERS.items()},
}


def parts(word, dtype):
    return np.array([word], np.uint32).view(dtype).tolist()


def packed(function, dtype, *words, saturates=False):
    results = np.array(list(map(function, *(parts(word, dtype) for word in words))), np.int64)
    if saturates:
        results = results.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return results.astype(dtype).view(np.uint32).item()


def family(sign, count):
    dtype = np.dtype(f"{'i' if sign == 's' else 'u'}{4 // count}")

    def of_two(function, **options):
        return lambda x, y, z: packed(function, dtype, x, y, **options)

    functions = {name.format(sign): of_two(function) for name, function in WRAPPING.items()}
    functions[f"sad{sign}"] = lambda x, y, z: np.abs(
        np.subtract(parts(x, dtype), parts(y, dtype))
    ).sum()
    for function in (operator.add, operator.sub):
        functions[f"{function.__name__}{sign}s"] = of_two(function, saturates=True)
    if sign == "u":
        functions["haddu"] = of_two(lambda a, b: (a + b) // 2)
        functions |= {"add": of_two(operator.add), "setne": of_two(operator.ne)}
    expected = {f"__v{name}{count}(x, y)": function for name, function in functions.items()}
    if sign == "s":
        for name, function in (("abs", abs), ("neg", operator.neg)):
            for suffix in ("", "ss"):
                each = partial(packed, function, dtype, saturates=bool(suffix))
                expected[f"__v{name}{suffix}{count}(x)"] = lambda x, y, z, each=each: each(x)
    return expected


def dot(left, right, total):
    return (sum(map(operator.mul, left, right)) + total) % 2**32


def nth_set_bit(mask, base, offset):
    places = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
    found = [place for place in places if (mask >> place) & 1][max(abs(offset) - 1, 0) :]
    return found[0] if found else 2**32 - 1


def signed(word, bits=32):
    return (word + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


OTHERS = {
    "__dp4a(int(x), int(y), int(z))": lambda x, y, z: signed(
        dot(parts(x, "i1"), parts(y, "i1"), z)
    ),
    "__dp2a_lo(int(x), int(y), int(z))": lambda x, y, z: signed(
        dot(parts(x, "i2"), parts(y, "i1"), z)
    ),
    "__dp2a_hi(x, y, z)": lambda x, y, z: dot(parts(x, "u2"), parts(y, "u1")[2:], z),
    "__fns(x, y % 32, int(z % 9) - 4)": lambda x, y, z: nth_set_bit(x, y % 32, z % 9 - 4),
    "__mul24(x, y)": lambda x, y, z: signed(signed(x, 24) * signed(y, 24)),
    "__sad(x, y, z)": lambda x, y, z: (abs(signed(x) - signed(y)) + z) % 2**32,
    "__rhadd(x, y)": lambda x, y, z: (signed(x) + signed(y) + 1) // 2,
    "__funnelshift_lc(x, y, z % 64)": lambda x, y, z: (
        (((y << 32) + x) << min(z % 64, 32) >> 32) % 2**32
    ),
    "__vimin3_u32(x, y, z)": min,
    "__viaddmax_s32_relu(x, y, z)": lambda x, y, z: max(signed(x + y), signed(z), 0),
    "__viaddmin_s16x2(x, y, z)": partial(packed, lambda a, b, c: min(signed(a + b, 16), c), "i2"),
    "__vimax3_s16x2_relu(x, y, z)": partial(packed, partial(max, 0), "i2"),
    "[=] { bool high, low; __vibmin_s16x2(x, y, &high, &low); return high << 16 | low; }()": (
        lambda x, y, z: packed(operator.le, "i2", x, y)
    ),
}


def tables(count):
    words = [0, 1, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF, 0x80008000, 0x7F80FF01, 0x80808080]
    x, y = (grid.ravel() for grid in np.meshgrid(words, words))
    columns = [
        column(np.uint32, edge, random_bits(np.uint32, count, seed))
        for seed, edge in enumerate((x, y, x[::-1]))
    ]
    for sign in "su":
        yield Table(columns, family(sign, 2) | family(sign, 4))
    yield Table(columns, OTHERS)


def test_each_part_wraps_or_saturates(tmp_path):
    assert mistakes(list(tables(40)), tmp_path) == {}
