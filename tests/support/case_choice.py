"""Which cases each way of running gets: a seeded choice that has every op.

With MUSAIR_SWEEP=full the choice is larger, and has every scalar op at every integer width and
float type. MUSAIR_ARITHMETIC_SEED gives other values and another choice.
"""

import os
from collections import Counter
from functools import cache

import numpy as np

from support import op_cases, vector_cases
from support.edge_values import ROWS, constant, seeded
from support.exact_numbers import FLOATS, INDEX, Float, integer

IS_FULL = os.environ.get("MUSAIR_SWEEP") == "full"
COMMON_WIDTHS = (1, 8, 16, 32, 64)
ODD_WIDTHS = [seeded("width", low).randint(low, high) for low, high in ((2, 7), (17, 31), (33, 63))]
INTEGERS = [*map(integer, range(1, 65) if IS_FULL else (*COMMON_WIDTHS, *ODD_WIDTHS)), INDEX]
TYPES = [*INTEGERS, *FLOATS.values()]

ALL = None
# How many cases each way gets of these families, in the quick sweep and in the full one.
FAMILIES = ("scalars", "conversions", "constants", "on vectors", "vectors", "atomics")
COUNTS = {
    "interpreter": [(700, 100, 200, 60, 150, 60), (ALL, 800, 600, 200, 500, ALL)],
    "native": [(180, 20, 50, 20, 50, 20), (ALL, 100, 150, 80, 150, 80)],
    "host": [(200, 20, 60, 20, 60, 0), (500, 100, 100, 50, 150, 0)],
    "canonicalized": [(110, 0, 800, 40, 60, 0), (150, 0, 3000, 200, 200, 0)],
    "folded": [(300, 60, 30, 30, 60, 0), (2500, 300, 300, 100, 150, 0)],
    "C++ kernel": [(110, 10, 30, 5, 25, 15), (150, 20, 40, 10, 40, 40)],
    "C++ host": [(170, 20, 100, 10, 50, 0), (ALL, 100, 400, 60, 150, 0)],
    "mlir-runner": [(400, 60, 40, 20, 100, 0), (1500, 200, 100, 50, 300, 0)],
}

# Results that can be read off the definitions. Each way gets all, as constants, beside its choice.
_KNOWN = [
    ("arith.fptosi %0 : f32 to i8", [255.0], 255),
    ("arith.fptoui %0 : f32 to i8", [-1.0], 255),
    ("arith.fptoui %0 : f32 to i16", [65537.5], 1),
    ("arith.fptosi %0 : f32 to i32", [3e9], 2**31 - 1),
    ("arith.fptoui %0 : f32 to i32", [-1.0], 0),
    ("math.clampf %0 to [%1, %2] : f32", [5.0, 3.0, 1.0], 3.0),
    ("math.fpowi %0, %1 : f64, i64", [-1.0, 2**53 + 1], -1.0),
    ("math.fpowi %0, %1 : f32, i32", [-1.0, 2**24 + 1], -1.0),
    ("math.fpowi %0, %1 : f32, i1", [2.0, -1], 0.5),
    ("math.powf %0, %1 : f32", [-np.inf, 0.5], np.inf),
    ("math.powf %0, %1 : f64", [-0.0, 0.5], 0.0),
    ("math.fma %0, %1, %2 : bf16", [1 + 2**-7, 1.5, -1e-20], 1.5 + 2**-7),
    ("arith.addf %0, %1 : tf32", [1.0, 2**-13], 1.0),
    ("arith.truncf %0 : f32 to tf32", [1 + 2**-13], 1.0),
    ("arith.truncf %0 toward_zero : f32 to f8E4M3FN", [1000.0], 448.0),
    ("arith.truncf %0 toward_zero : f32 to f8E4M3FNUZ", [-0.0008], 0.0),
    ("arith.truncf %0 downward : f32 to f8E4M3FNUZ", [-0.0001], -(2**-10)),
    ("arith.sitofp %0 : i64 to bf16", [2**62 + 2**54 + 1], 2**62 + 2**55),
    ("arith.shli %0, %1 : i32", [1, 32], 0),
    ("arith.divsi %0, %1 : i64", [-(2**63), -1], -(2**63)),
    ("arith.muli %0, %1 : index", [2**62, 6], -(2**63)),
]


def known_cases():
    for text, numbers, answer in _KNOWN:
        types = op_cases.types_in(text)
        result = types[-1] if " to " in text.partition(":")[2] else types[0]
        sources = types if ", i" in text else types[:1] * len(numbers)
        operands = [constant(t, t.encode(n)) for t, n in zip(sources, numbers, strict=True)]
        codes = np.array([result.encode(answer)], object)
        yield op_cases.Case(f"%y = {text}", operands, [result], lambda *_, codes=codes: codes)


def _scalars(type):
    if isinstance(type, Float):
        return list(op_cases.float_cases(type))
    real = FLOATS[seeded(type).choice(("f64", "f32", "f16", "bf16"))]
    return [
        *op_cases.integer_cases(type, [real]),
        *(op_cases.index_cases() if type == INDEX else ()),
    ]


@cache
def families():
    found, chance = {name: [] for name in FAMILIES}, seeded("families")
    for type in TYPES:
        scalars = _scalars(type)
        # The common types are what programs use, so they are not thinned out.
        is_common = isinstance(type, Float) or type.bits in COMMON_WIDTHS
        some = scalars if is_common else chance.sample(scalars, 10)
        constants = [form for case in some for form in op_cases.with_constants(case)]
        constants += op_cases.there_and_back(type)
        widened = [
            op_cases.on_vectors(case, chance.choice(((), (1,), (2,), (3,), (2, 1))))
            for case in some + chance.sample(constants, len(some))
            if not case.op_names[0].startswith("affine")
        ]
        literals = list(op_cases.constant_cases(type))
        found["scalars"] += [*scalars, literals.pop()]
        found["constants"] += literals
        found["constants"] += constants + [case.at_rows([chance.randrange(ROWS)]) for case in some]
        found["on vectors"] += widened + [
            case.at_rows([chance.randrange(ROWS)]) for case in widened[::8]
        ]
        found["vectors"] += vector_cases.cases(type)
        if type.bits in (16, 32, 64) and type != INDEX:
            found["atomics"] += op_cases.atomic_cases(type)
        if type in INTEGERS and type != INDEX:
            for real in FLOATS.values():
                found["conversions"] += op_cases.conversion_cases(type, real)
    return found


def _varied(cases, count, chance):
    """One case of each op, then one of each of its forms, then a second of each, and so on."""
    seen, ranked = Counter(), []
    for case in chance.sample(cases, len(cases)):
        ops = tuple(case.op_names)
        ranked.append(((seen[ops] > 0, seen[case.form]), case))
        seen.update((ops, case.form))
    return [case for _, case in sorted(ranked, key=lambda pair: pair[0])[:count]]


@cache
def choice(way, is_possible):
    chosen = []
    for (name, cases), count in zip(families().items(), COUNTS[way][IS_FULL], strict=True):
        chosen += _varied(list(filter(is_possible, cases)), count, seeded(way, name))
    # Neighbours then share their operands.
    return sorted(chosen, key=lambda case: sorted(map(str, case.types))[::-1])
