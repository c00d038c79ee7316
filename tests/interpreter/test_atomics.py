"""Atomics whose lanes collide give old values that some serial order explains."""

import operator
from collections import Counter, defaultdict

import numpy as np
import pytest

from support.kernels import element, run

pytestmark = pytest.mark.both_engines

INTEGERS = (np.int16, np.int32, np.int64)
UNSIGNED = (np.uint16, np.uint32, np.uint64)
FLOATS = (np.float16, np.float32, np.float64)
KINDS = {
    "add": (operator.add, INTEGERS + FLOATS),
    "sub": (operator.sub, INTEGERS + FLOATS),
    "exch": (lambda old, new: new, INTEGERS + FLOATS),
    "min": (min, INTEGERS + FLOATS),
    "max": (max, INTEGERS + FLOATS),
    "umin": (min, UNSIGNED),
    "umax": (max, UNSIGNED),
    "inc": (lambda old, top: old - old if old >= top else old + 1, UNSIGNED),
    "dec": (lambda old, top: top if old == 0 or old > top else old - 1, UNSIGNED),
    "and": (operator.and_, INTEGERS),
    "or": (operator.or_, INTEGERS),
    "xor": (operator.xor, INTEGERS),
}
THREADS, CELLS = 96, 3


def assert_serial(first, steps, last):
    """Some order of the (old, new) steps leads from `first` to `last`: an Euler path exists."""
    balance, following = Counter({first: 1}), defaultdict(set)
    balance[last] -= 1
    for old, new in steps:
        balance[old] -= 1
        balance[new] += 1
        following[old].add(new)
    assert not any(balance.values())
    reached = [first]
    for value in reached:
        reached += following[value] - set(reached)
    assert {old for old, _ in steps} <= set(reached)


def operands(kind, dtype, count):
    random = np.random.default_rng(count)
    if np.issubdtype(dtype, np.floating):
        return random.normal(size=count).astype(dtype)
    if kind in ("inc", "dec"):
        return random.integers(0, 9, count).astype(dtype)
    return np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)


def collide(atomic, cells, values, space, **more):
    """Thread t applies `atomic` to cell t mod CELLS, which it knows as `%cell` and `%p`."""
    type = element(cells.dtype)
    where, copy = "%cells", "{}"
    prologue = epilogue = ""
    if space == "shared":
        where, copy = "%copy", f"memref<{CELLS}x{type}, 3>"
        prologue = f"""%copy = simt.shared : {copy}
            %is_first = arith.cmpi eq, %t, %c0 : index
            scf.if %is_first {{ memref.copy %cells, %copy : $cells to {copy} }}
            simt.barrier"""
        epilogue = f"""simt.barrier
            scf.if %is_first {{ memref.copy %copy, %cells : {copy} to $cells }}"""
    body = f"""{prologue}
        %cell = arith.remui %t, %c{CELLS} : index
        %value = memref.load %values[%t] : $values
        %p = musa.pointer_of {where}[%cell] : {copy.format("$cells")} -> !musa.ptr<{space}>
        {atomic}
        memref.store %old, %olds[%t] : $olds
        {epilogue}"""
    blocks = 1 if space == "shared" else 2
    arrays = {"cells": cells, "values": values, "olds": np.zeros_like(values), **more}
    return run(body, arrays, grid=blocks, block=THREADS // blocks)


def check(result, cells, news):
    for cell in range(CELLS):
        steps = list(zip(result.olds[cell::CELLS], news[cell::CELLS], strict=True))
        assert_serial(cells[cell], steps, result.cells[cell])


@pytest.mark.parametrize("space", ["global", "shared"])
@pytest.mark.parametrize(
    ("kind", "dtype"), [(kind, dtype) for kind, (_, types) in KINDS.items() for dtype in types]
)
def test_collisions(kind, dtype, space):
    cells, values = operands(kind, dtype, CELLS), operands(kind, dtype, THREADS)
    atomic = f"%old = simt.atomic {kind} %p, %value : !musa.ptr<{space}>, {element(dtype)}"
    result = collide(atomic, cells, values, space)
    with np.errstate(over="ignore"):
        check(result, cells, list(map(KINDS[kind][0], result.olds, values)))


@pytest.mark.parametrize("space", ["global", "shared"])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_compare_and_swap(dtype, space):
    cells = np.arange(CELLS, dtype=dtype)
    values, expected = np.random.default_rng(0).integers(0, 4, (2, THREADS)).astype(dtype)
    atomic = f"""%wanted = memref.load %expected[%t] : $expected
        %old = simt.atomic_cas %p, %wanted, %value : !musa.ptr<{space}>, {element(dtype)}"""
    result = collide(atomic, cells, values, space, expected=expected)
    check(result, cells, np.where(result.olds == expected, values, result.olds))


@pytest.mark.parametrize(
    ("kind", "dtype", "combine"),
    [
        ("addf", np.float32, np.add),
        ("addi", np.int32, np.add),
        ("andi", np.int32, np.bitwise_and),
        ("assign", np.int32, lambda old, new: new),
        ("maximumf", np.float32, np.maximum),
        ("maxnumf", np.float32, np.fmax),
        ("maxs", np.int32, np.maximum),
        ("maxu", np.uint32, np.maximum),
        ("minimumf", np.float64, np.minimum),
        ("minnumf", np.float32, np.fmin),
        ("mins", np.int64, np.minimum),
        ("minu", np.uint32, np.minimum),
        ("mulf", np.float32, np.multiply),
        ("muli", np.int32, np.multiply),
        ("ori", np.int32, np.bitwise_or),
        ("xori", np.int32, np.bitwise_xor),
    ],
)
def test_memref_atomics(kind, dtype, combine):
    cells, values, type = (
        operands(kind, dtype, CELLS),
        operands(kind, dtype, THREADS),
        element(dtype),
    )
    if kind.endswith("numf"):
        values[::7] = np.nan
    atomic = f"%old = memref.atomic_rmw {kind} %value, %cells[%cell] : ({type}, $cells) -> {type}"
    result = collide(atomic, cells, values, "global")
    check(result, cells, combine(result.olds, values))


@pytest.mark.parametrize(("kind", "choose"), [("min", min), ("max", max)])
def test_colliding_extremes_order_zeros_and_ignore_nans(kind, choose):
    loser = 1.0 if kind == "min" else -1.0
    signalling = np.uint32(0x7F800001).view(np.float32)
    pool = np.array([0.0, -0.0, loser, np.nan, signalling], np.float32)
    values = np.random.default_rng(0).choice(pool, THREADS)
    atomic = f"%old = simt.atomic {kind} %p, %value : !musa.ptr<global>, f32"
    result = collide(atomic, np.full(CELLS, np.nan, np.float32), values, "global")
    winner = choose(pool[:3], key=lambda value: (value, not np.signbit(value)))
    assert result.cells.tobytes() == np.full(CELLS, winner).tobytes()
