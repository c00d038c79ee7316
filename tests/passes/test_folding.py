"""--canonicalize folds constants to what NumPy computes."""

import itertools
import operator

import ml_dtypes
import numpy as np
import pytest

from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.canonicalize import Canonicalize
from musair.upstream.arith import ConstantOp
from musair.upstream.constants import constant_array

INTEGERS = {"i8": np.int8, "i64": np.int64, "index": np.int64}
FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


def literal(value, type):
    return f"0x{value.tobytes()[::-1].hex()}" if type in FLOATS else str(value)


def fold(op, cases, source, result):
    """The value of `op` for each tuple of operands, or None where it was left alone."""
    values = {literal(v, source) for case in cases for v in case}
    lines = [f"%c{v} = arith.constant {v} : {source}" for v in values]
    for i, case in enumerate(cases):
        operands = ", ".join(f"%c{literal(v, source)}" for v in case)
        types = f"{source} to {result}" if len(case) == 1 else source
        lines.append(f"%r{i} = arith.{op} {operands} : {types}")
    names, types = ", ".join(f"%r{i}" for i in range(len(cases))), ", ".join([result] * len(cases))
    body = "\n".join(lines)
    module = load_module(f"func.func @f() -> ({types}) {{\n{body}\nreturn {names} : {types} }}")
    run_passes(module, [Canonicalize()])
    owners = [value.owner for value in module.ops.first.get_return_op().operands]
    return [constant_array(o.value)[()] if isinstance(o, ConstantOp) else None for o in owners]


def edges(type):
    limits = np.iinfo(INTEGERS[type])
    return np.array([limits.min, -7, -1, 0, 1, 3, limits.max], INTEGERS[type])


def unsigned(function):
    def apply(*values):
        result = function(*(v.view(f"u{v.itemsize}") for v in values))
        return result if result.dtype == bool else result.view(values[0].dtype)

    return apply


BINARY = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "minui": unsigned(np.minimum),
    "maxui": unsigned(np.maximum),
    "divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "floordivsi": np.floor_divide,
    "ceildivsi": lambda a, b: a // b + (a % b != 0),
    "remsi": np.fmod,
    "divui": unsigned(np.floor_divide),
    "ceildivui": unsigned(lambda a, b: a // b + (a % b != 0)),
    "remui": unsigned(np.remainder),
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "shrui": unsigned(np.right_shift),
    **{f"cmpi {name},": getattr(operator, name) for name in ("eq", "ne")},
    **{f"cmpi s{name},": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    **{f"cmpi u{name},": unsigned(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
}


def is_undefined(op, a, b):
    if op.startswith("sh"):
        return not 0 <= b < 8 * a.itemsize
    overflows = op.endswith("si") and (a, b) == (np.iinfo(a.dtype).min, -1)
    return ("div" in op or "rem" in op) and (b == 0 or overflows)


@pytest.mark.parametrize("type", ["i8", "index"])
def test_integer_ops(type):
    cases = list(itertools.product(edges(type), repeat=2))
    for op, reference in BINARY.items():
        with np.errstate(all="ignore"):
            expected = [None if is_undefined(op, a, b) else reference(a, b) for a, b in cases]
        assert fold(op, cases, type, "i1" if "cmpi" in op else type) == expected, op


@pytest.mark.parametrize("type", FLOATS)
def test_float_ops_round_to_their_type(type):
    values = np.array([-0.0, 0.1, -3.0, 60000.0, 1e-7]).astype(FLOATS[type])
    cases = list(itertools.product(values, repeat=2))
    references = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
    for op, reference in references.items():
        for (a, b), folded in zip(cases, fold(op, cases, type, type), strict=True):
            with np.errstate(all="ignore"):
                expected = reference(a, b)
            assert folded.tobytes() == expected.tobytes() if np.isfinite(expected) else not folded


def test_float_comparisons():
    cases = list(itertools.product(np.float32([np.nan, -0.0, 0.0, np.inf]), repeat=2))
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = [(getattr(operator, name)(a, b), np.isnan([a, b]).any()) for a, b in cases]
        assert fold(f"cmpf o{name},", cases, "f32", "i1") == [h and not nan for h, nan in holds]
        assert fold(f"cmpf u{name},", cases, "f32", "i1") == [h or nan for h, nan in holds]


@pytest.mark.parametrize(
    ("op", "source", "result", "steps"),
    [
        ("extsi", "i8", "i64", [np.int64]),
        ("extui", "i8", "i64", [np.uint8, np.int64]),
        ("trunci", "i64", "i8", [np.int8]),
        ("index_cast", "i8", "index", [np.int64]),
        ("index_castui", "i8", "index", [np.uint8, np.int64]),
        ("sitofp", "i8", "f16", [np.float16]),
        ("uitofp", "i8", "f16", [np.uint8, np.float16]),
    ],
)
def test_casts(op, source, result, steps):
    expected = edges(source)
    for step in steps:
        expected = expected.astype(step)
    assert fold(op, [(v,) for v in edges(source)], source, result) == list(expected)


def test_conversions_that_would_overflow_or_round_otherwise_stay():
    cases = [(v,) for v in np.float32([-1.9, 200.5, 1e9, np.nan])]
    assert fold("fptosi", cases, "f32", "i8") == [-1, None, None, None]
    assert fold("fptoui", cases, "f32", "i8") == [None, np.uint8(200).view(np.int8), None, None]
    assert fold("truncf", cases, "f32", "f16") == [np.float16(-1.9), 200.5, None, None]


def test_floats_that_are_wider_than_a_double_stay():
    assert fold("cmpf oeq,", [("1.0", "1.0000000000000000002")], "f80", "i1") == [None]
