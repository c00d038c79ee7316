"""Views and affine maps over integers and over text, against NumPy and Python."""

import operator
import random
from math import prod

import numpy as np
import pytest
from xdsl.ir.affine import AffineBinaryOpKind

from musair.analysis import views
from musair.analysis.affine import AffineArithmetic
from musair.dialects.base import constant_int
from musair.driver.source import load_module

SEEDS = range(40)
MEMORY = np.arange(4096)
# Python expressions, of which none counts as known.
TEXT = views.Numbers(
    lambda terms: f"sum([{', '.join(map(str, terms))}])",
    lambda factors: f"prod([{', '.join(map(str, factors))}])",
    "({1} if {0} == 1 else {2})".format,
)


def numbers_of(array):
    offset = (array.ctypes.data - MEMORY.ctypes.data) // MEMORY.itemsize
    return views.Strided(offset, array.shape, tuple(s // MEMORY.itemsize for s in array.strides))


def dynamic_type(sizes):
    strides = ", ".join("?" for _ in sizes)
    return f"memref<{''.join(f'{size}x' for size in sizes)}i64, strided<[{strides}], offset: ?>>"


def parsed(rank, text, sizes, word="to"):
    """The op, with `%c0` to `%c12` at hand."""
    source = dynamic_type("?" * rank)
    constants = "\n".join(f"%c{i} = arith.constant {i} : index" for i in range(13))
    body = f"{constants}\n%v = memref.{text} : {source} {word} {dynamic_type(sizes)}\nreturn"
    return load_module(
        f"func.func @f(%x: {source}) {{ {body} }}"
    ).ops.first.body.block.ops.last.prev_op


def check(op, source, expected):
    given = numbers_of(source)
    as_text = views.Strided(
        str(given.offset), *(tuple(map(str, each)) for each in (given.sizes, given.strides))
    )
    spelt = as_text.apply(op, TEXT, lambda entry: str(constant_int(entry)))
    offset, lists = spelt.offset, (spelt.sizes, spelt.strides)
    evaluated = [
        tuple(eval(str(each), {"prod": prod}) for each in some) for some in ([offset], *lists)
    ]
    for found in (
        given.apply(op, views.INTEGERS, constant_int),
        views.Strided(evaluated[0][0], *evaluated[1:]),
    ):
        assert found.sizes == expected.shape
        # NumPy makes up the stride of a dimension of size 1, so compare the elements.
        places = [found.position(index, views.INTEGERS) for index in np.ndindex(found.sizes)]
        assert places == expected.ravel().tolist()


def some_array(chance, rank, step=1):
    shape = [chance.choice([1, 1, 2, 4, 6]) for _ in range(rank)]
    return MEMORY[chance.randrange(9) :: step][: prod(shape)].reshape(shape)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_subview_is_a_slice(seed):
    chance = random.Random(seed)
    source = some_array(chance, chance.randint(1, 4)).T
    cuts, lists, sizes = [], ([], [], []), []
    for extent in source.shape:
        first, step = chance.randrange(extent), chance.choice([1, 2, -1])
        count = len(range(extent)[first::step])
        is_dropped = count == 1 and chance.random() < 0.5
        cuts.append(first if is_dropped else slice(first, None, step))
        if not is_dropped:
            sizes.append("?")
        entries = f"%c{first}", "1" if is_dropped else f"%c{count}", str(step)
        for each, entry in zip(lists, entries, strict=True):
            each.append(entry)
    text = "subview %x" + " ".join(f"[{', '.join(each)}]" for each in lists)
    check(parsed(source.ndim, text, sizes), source, source[*cuts, ...])


@pytest.mark.parametrize("seed", SEEDS)
def test_collapsing_and_expanding_are_reshapes(seed):
    chance = random.Random(seed)
    whole = some_array(chance, 4, chance.choice([1, 3]))
    cut = chance.randint(1, 3)
    groups = [list(range(cut)), list(range(cut, 4))]
    flat = whole.reshape(prod(whole.shape[:cut]), -1)
    # Any stride will do for a dimension of size 1.
    strides = [800 if n == 1 else s for n, s in zip(whole.shape, whole.strides, strict=True)]
    odd = np.lib.stride_tricks.as_strided(whole, strides=strides)
    check(parsed(4, f"collapse_shape %x {groups}", "??", "into"), odd, flat)
    shape = ", ".join(f"%c{size}" for size in whole.shape)
    check(
        parsed(2, f"expand_shape %x {groups} output_shape [{shape}]", "????", "into"), flat, whole
    )


def test_a_scalar_expands_to_dimensions_of_size_1():
    op = parsed(0, "expand_shape %x [] output_shape [1, 1]", "11", "into")
    check(op, MEMORY[7, ...], MEMORY[7:8].reshape(1, 1))


def test_a_cast_keeps_the_numbers_and_a_reinterpretation_replaces_them():
    source = MEMORY[5:29].reshape(4, 6).T
    check(parsed(2, "cast %x", "64"), source, source)
    text = "reinterpret_cast %x to offset: [%c2], sizes: [%c3, 2], strides: [1, %c3]"
    check(parsed(2, text, "?2"), source, MEMORY[2:8].reshape(2, 3).T)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_affine_map_gives_what_python_does(seed):
    chance = random.Random(seed)
    arithmetic = AffineArithmetic(
        int,
        {
            AffineBinaryOpKind.Add: operator.add,
            AffineBinaryOpKind.Mul: operator.mul,
            AffineBinaryOpKind.Mod: operator.mod,
            AffineBinaryOpKind.FloorDiv: operator.floordiv,
            AffineBinaryOpKind.CeilDiv: lambda a, b: -(-a // b),
        },
    )
    results = "(i * 3 - j) floordiv n, (j + m) mod 5, i ceildiv m + 7"
    module = load_module(f"module attributes {{f = affine_map<(i, j)[n, m] -> ({results})>}} {{}}")
    i, j = chance.randint(-50, 50), chance.randint(-50, 50)
    n, m = chance.randint(1, 9), chance.randint(1, 9)
    found = arithmetic.results(module.attributes["f"].data, [i, j, n, m])
    assert list(found) == [(i * 3 - j) // n, (j + m) % 5, np.ceil(i / m) + 7]
