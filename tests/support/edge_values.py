"""Seeded columns of awkward operands. A column has one code for each row of a case."""

import math
import os
import random
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np

from support.exact_numbers import Float, Integer

ROWS = 384
SEED = os.environ.get("MUSAIR_ARITHMETIC_SEED", "0")


def seeded(*purpose):
    return random.Random(" ".join(map(str, (SEED, *purpose))))


@dataclass(frozen=True, eq=False)
class Operand:
    """`codes` has Python integers, by row and then by element. A constant has one row."""

    type: Integer | Float
    codes: np.ndarray
    is_vector: bool = False
    is_constant: bool = False

    @property
    def spelling(self):
        return spelled(self.type, self.codes.shape[1:] if self.is_vector else None)


def spelled(type, shape):
    return str(type) if shape is None else f"vector<{'x'.join(map(str, (*shape, type)))}>"


@cache
def constant(type, code):
    return Operand(type, np.array([code], object), is_constant=True)


def edges(type):
    """No more than leave room for all pairs in a column."""
    if isinstance(type, Integer):
        top = 1 << (type.bits - 1)
        numbers = (0, 1, -1, 2, -2, 3, -7, top, top - 1, top + 1, top // 3, math.isqrt(top) + 1)
        return list(dict.fromkeys(map(type.encode, (*numbers, type.bits - 1, type.bits, 32, 64))))
    one, normal = type.encode(1), 1 << type.fraction_bits
    numbers = (0.0, -0.0, -1.0, 0.5, 1.5, -2.5, 3.0, math.inf, -math.inf, math.nan)
    # Where the type has signalling NaNs, the last is one.
    codes = (1, normal, type.sign + normal - 1, one, one + 1, type.largest)
    codes += (type.sign + type.largest, type.sign + min(type.largest + 2, type.sign - 1))
    return list(dict.fromkeys((*map(type.encode, numbers), *codes)))


def _any_code(type, chance):
    if chance.random() < 0.4:
        return chance.getrandbits(type.bits)
    if isinstance(type, Integer):
        return type.encode(
            chance.choice((1, -1)) * chance.getrandbits(chance.randint(1, type.bits))
        )
    return type.encode(chance.uniform(-2, 2) * 2.0 ** chance.randint(-4, 4))


def _column(type, codes, *purpose):
    chance, codes = seeded(type, *purpose), list(codes)
    assert len(codes) <= ROWS
    codes += [_any_code(type, chance) for _ in range(ROWS - len(codes))]
    return Operand(type, np.array(codes, object))


@cache
def side(type, position):
    """Sides 0 and 1 have every pair of edge values, and a later one has any of them."""
    pairs, chance = list(product(edges(type), repeat=2)), seeded(type, position, "edges")
    codes = [pair[position] if position < 2 else chance.choice(edges(type)) for pair in pairs]
    return _column(type, codes, position)


@cache
def divisors(type):
    return Operand(type, np.array([code or 1 for code in side(type, 1).codes], object))


@cache
def quiet(operand):
    """C leaves open whether a signalling NaN to the power of 0 is 1."""
    type = operand.type
    return Operand(
        type, np.array([type.nan if type.is_nan(c) else c for c in operand.codes], object)
    )


def _around(type, number):
    code = type.encode(number)
    return [(code + step) % (1 << type.bits) for step in (-1, 0, 1)]


@cache
def alone(type):
    """Every code if there are few. Otherwise those near the limits of integers and near halves."""
    if type.bits <= 8:
        return _column(type, range(1 << type.bits))
    numbers = [2**n for n in (7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64)]
    if isinstance(type, Float):
        numbers += [0.5, 1, 2.5, 153, 255.5, 300, 3e9, 2**23 - 0.5, 2**52 - 0.5]
    near = [code for n in numbers for sign in (1, -1) for code in _around(type, sign * n)]
    return _column(type, edges(type) + near, "alone")


@cache
def near_ties(type, narrow):
    """Values of `type` on and next to those of the float type `narrow`, and halfway between."""
    chance, normal = seeded(type, narrow), 1 << narrow.fraction_bits
    least, greatest = 0, narrow.largest
    if isinstance(type, Integer):
        greatest = min(narrow.encode(2**type.bits - 1, "toward_zero"), greatest)
        least = min(narrow.encode(2 * normal, "toward_zero"), greatest)
    picks = [0, 1, normal - 1, narrow.largest - 1, narrow.largest]
    picks += [chance.randint(least, greatest) for _ in range(22)]
    lows = [(Fraction(narrow.decode(code)), narrow.after(code)) for code in picks]
    points = [point for low, high in lows for point in ((low + high) / 2, high)]
    near = [code for point in points for sign in (1, -1) for code in _around(type, sign * point)]
    return _column(type, edges(type) + near, narrow)


@cache
def fused_sides(type):
    """Products that are halfway between two values, or that the third operand nearly cancels."""
    chance, digits, rows = seeded(type, "fused"), type.fraction_bits, []
    for _ in range(ROWS):
        first = chance.randint(1, digits)
        scale = Fraction(2) ** chance.choice((0, 0, 0, 1 - type.bias, -type.bias, type.bias - 1))
        a, b = (1 + Fraction(chance.choice((1, 3)), 2**n) for n in (first, digits + 1 - first))
        a, b = type.encode(a * scale), type.encode(b)
        if chance.random() < 0.3:
            a, b = _any_code(type, chance), _any_code(type, chance)
        cancelling = type.encode(-type.decode(a) * type.decode(b))
        small = type.with_sign(chance.choice((1, type.encode(2.0**-60))), chance.random() < 0.5)
        rows.append((a, b, chance.choice((cancelling, small, small))))
    return [Operand(type, np.array(codes, object)) for codes in zip(*rows, strict=True)]


@cache
def moderate(operand, kept_bits):
    """With no value that is huge, tiny or not finite, and only the first bits of the fraction."""
    type = operand.type
    step = 1 << max(type.fraction_bits - kept_bits, 0)
    codes = [c if 2**-50 < abs(type.decode(c)) < 2**50 else 0 for c in operand.codes]
    return Operand(type, np.array([code - code % step for code in codes], object))


@cache
def vector_of(operand, shape):
    """Its elements are the column's, each rotated by another number of rows."""
    if operand.is_constant:
        return Operand(operand.type, np.full((1, *shape), operand.codes[0], object), True, True)
    columns = [np.roll(operand.codes, 41 * element) for element in range(math.prod(shape))]
    return Operand(operand.type, np.stack(columns, axis=1).reshape(ROWS, *shape), True)
