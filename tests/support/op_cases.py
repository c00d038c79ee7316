"""Cases for the scalar ops: a few lines of IR, columns of operands, and the exact results."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from support import exact_ops as exact
from support.edge_values import (
    ROWS,
    Operand,
    alone,
    constant,
    divisors,
    edges,
    fused_sides,
    moderate,
    near_ties,
    quiet,
    seeded,
    side,
    spelled,
    vector_of,
)
from support.exact_numbers import FLOATS, I1, I64, INDEX, MODES, Float, integer

_TYPES = {str(type): type for type in (*map(integer, range(1, 65)), INDEX, *FLOATS.values())}
_TYPE_NAME = rf"(?<=[ x<(_])(?:{'|'.join(_TYPES)})\b"


def types_in(text):
    return [_TYPES[name] for name in re.findall(_TYPE_NAME, text)]


@dataclass(frozen=True, eq=False)
class Case:
    """`text` reads %0, %1 and so on, defines the results %y and %z, and may use %u to %x.

    `model` takes the operands' codes and gives those of the results, for all rows at once. A
    result may be `ulps` codes away. Any NaN will do for another, unless the case `keeps_nan`.
    """

    text: str
    operands: Sequence[Operand]
    results: Sequence[object]
    model: Callable
    gives_vectors: bool = False
    ulps: int = 0
    keeps_nan: bool = False

    @cached_property
    def expected(self):
        with np.errstate(all="ignore"):
            found = self.model(*(operand.codes for operand in self.operands))
        arrays = found if len(self.results) > 1 else [found]
        return [np.broadcast_to(each, (ROWS, *each.shape[1:])) for each in arrays]

    @property
    def op_names(self):
        return re.findall(r"= (\w+\.\w+)", self.text)

    @cached_property
    def types(self):
        return set(types_in(self.text))

    @cached_property
    def form(self):
        """What cases share that differ only in their types and values."""
        constants = tuple(operand.is_constant for operand in self.operands)
        return re.sub(rf"{_TYPE_NAME}|vector<\w+>|(?<=constant )\S+", "", self.text), constants

    def at_rows(self, rows):
        """With the operands of those rows. One row gives constants."""

        def pick(operand):
            if operand.is_constant:
                return operand
            return replace(operand, codes=operand.codes[rows], is_constant=len(rows) == 1)

        def model(*_):
            arrays = [each[rows] for each in self.expected]
            return arrays if len(arrays) > 1 else arrays[0]

        return replace(self, operands=list(map(pick, self.operands)), model=model)


def each_element(model, *types, count, results=1):
    return np.frompyfunc(cache(partial(model, *types)), count, results)


def _case(text, operands, result, model, *types, **options):
    """`text` is one op, without its results unless it has several."""
    results = result if isinstance(result, list) else [result]
    text = text if " = " in text else f"%y = {text}"
    model = each_element(model, *types, count=len(operands), results=len(results))
    return Case(text, operands, results, model, **options)


def _ops(table, operands, result=None, **options):
    type, names = operands[0].type, ", ".join(f"%{n}" for n in range(len(operands)))
    for name, model in table.items():
        yield _case(f"{name} {names} : {type}", operands, result or type, model, type, **options)


def _cast(name, operand, type, model, mode="", **options):
    text = f"arith.{name} %0 {mode} : {operand.type} to {type}"
    return _case(text, [operand], type, model, **options)


def _comparisons(name, predicates, model, type):
    for each in predicates:
        text = f"arith.{name} {each}, %0, %1 : {type}"
        yield _case(text, [side(type, 0), side(type, 1)], I1, model, each, type)


def _select(type):
    operands, text = [side(I1, 2), side(type, 0), side(type, 1)], "arith.select %0, %1, %2"
    return _case(f"{text} : {type}", operands, type, lambda c, a, b: a if c else b, keeps_nan=True)


def _resizes(type):
    if type == INDEX:
        return
    chance = seeded(type, "resizes")
    for other in (*map(integer, {1, 8, 32, 64, chance.randint(2, 63)}), INDEX):
        if other == INDEX:
            signed, unsigned = "index_cast", "index_castui"
            yield _cast(signed, alone(INDEX), type, type.encode)
            yield _cast(unsigned, alone(INDEX), type, type.encode)
        elif other.bits > type.bits:
            signed, unsigned = "extsi", "extui"
        else:
            if other.bits < type.bits:
                yield _cast("trunci", alone(type), other, other.encode)
            continue
        yield _cast(signed, alone(type), other, lambda c, to=other: to.encode(type.decode(c)))
        yield _cast(unsigned, alone(type), other, other.encode)


def conversion_cases(type, real):
    ties = near_ties(type, real) if type.bits > 8 else alone(type)
    yield _cast("sitofp", ties, real, lambda code: real.encode(type.decode(code)))
    yield _cast("uitofp", ties, real, real.encode)
    yield _cast("fptosi", alone(real), type, partial(exact.to_integer, True, real, type))
    yield _cast("fptoui", alone(real), type, partial(exact.to_integer, False, real, type))
    text, operands = f"math.fpowi %0, %1 : {real}, {type}", [quiet(side(real, 1)), side(type, 2)]
    yield _case(text, operands, real, exact.real_power, real, type, ulps=_library_ulps(real))


def integer_cases(type, reals):
    """With the conversions to and from `reals`."""
    a, b = side(type, 0), side(type, 1)
    for name, model in exact.INTEGER_BINARY.items():
        yield from _ops({name: model}, [a, divisors(type) if name in exact.DIVISIONS else b])
    yield from _ops(exact.INTEGER_UNARY, [alone(type)])
    for name, model in exact.INTEGER_EXTENDED.items():
        results = [type, I1] if "add" in name else [type]
        text = f"%y, %z = {name} %0, %1 : {', '.join(map(str, results))}"
        yield _case(text, [a, b], [type, results[-1]], model, type)
    yield from _comparisons("cmpi", exact.INTEGER_PREDICATES, exact.compare_integers, type)
    yield _select(type)
    yield from _resizes(type)
    for real in reals if type != INDEX else ():
        yield from conversion_cases(type, real)


def _library_ulps(type):
    """The errors that C libraries and NumPy state for their functions."""
    return 0 if type.bits == 8 else 1 if type.bits < 32 else 4


def _narrowings(wide, type):
    yield _cast("extf", alone(type), wide, lambda code: wide.encode(type.decode(code)))
    for mode in ("", *MODES):

        def model(code, mode=mode or MODES[0]):
            return type.encode(wide.decode(code), mode)

        yield _cast("truncf", near_ties(wide, type), type, model, mode)


def _sine_and_cosine(type, code):
    return tuple(exact.LIBRARY_UNARY[name](type, code) for name in ("math.sin", "math.cos"))


def _unfused(type, a, b, c):
    return exact.FLOAT_BINARY["arith.addf"](type, exact.FLOAT_BINARY["arith.mulf"](type, a, b), c)


def float_cases(type):
    x, sides, ulps = alone(type), [side(type, n) for n in range(3)], _library_ulps(type)
    yield from _ops(exact.FLOAT_BINARY, sides[:2])
    yield from _ops(exact.FLOAT_UNARY, [x])
    yield from _ops(exact.CLASSES, [x], I1)
    yield from _ops(exact.LIBRARY_UNARY, [x], ulps=ulps)
    yield from _ops(exact.LIBRARY_BINARY, list(map(quiet, sides[:2])), ulps=ulps)
    for name, model in exact.SIGN_CHANGES.items():
        yield from _ops({name: model}, sides[:2] if "copy" in name else [x], keeps_nan=True)
    text = f"%y, %z = math.sincos %0 : {type}"
    yield _case(text, [x], [type, type], _sine_and_cosine, type, ulps=ulps)
    for text, model in exact.FLOAT_TERNARY.items():
        yield _case(f"{text} : {type}", sides, type, model, type)
    # An engine may choose a cheaper way by looking at all its lanes.
    ties = fused_sides(type)
    for a, b in [ties[:2], *([moderate(each, kept) for each in ties[:2]] for kept in (52, 12, 11))]:
        yield _case(f"math.fma %0, %1, %2 : {type}", [a, b, ties[2]], type, exact.fused, type)
    text = f"%u = arith.mulf %0, %1 : {type}\n%y = arith.addf %u, %2 : {type}"
    yield _case(text, ties, type, _unfused, type)
    yield from _comparisons("cmpf", exact.FLOAT_PREDICATES, exact.compare_floats, type)
    yield _select(type)
    code_type = integer(type.bits)
    yield _cast("bitcast", x, code_type, int)
    yield _cast("bitcast", Operand(code_type, x.codes), type, int, keeps_nan=True)
    for wide in FLOATS.values():
        if wide.bits > type.bits:
            yield from _narrowings(wide, type)


def constant_cases(type):
    for code in edges(type):
        text = f"%y = arith.constant {type.literal(code)} : {type}"
        yield Case(text, [], [type], partial(np.array, [code], object), keeps_nan=True)


def on_vectors(case, shape):
    """The same ops on each element of vectors."""
    text = re.sub(r"select .* : ", r"\g<0>i1, ", case.text)
    text = re.sub(rf"(?<= ){_TYPE_NAME}", lambda match: spelled(match[0], shape), text)
    operands = [vector_of(operand, shape) for operand in case.operands]
    return replace(case, text=text, operands=operands, gives_vectors=True)


def with_constants(case):
    """The forms of a binary op that a folder looks for, and that C++ writes with literals."""
    if len(case.operands) != 2 or len({operand.type for operand in case.operands}) != 1:
        return
    (a, b), type, (name,) = case.operands, case.operands[0].type, case.op_names
    if isinstance(type, Float):
        numbers = (0.0, -0.0, 1.0, -1.0, 0.5, 2.0, np.inf, np.nan)
    else:
        numbers = (0, 1, -1, 4, type.bits, 1 << (type.bits - 1))
    constants = [constant(type, code) for code in dict.fromkeys(map(type.encode, numbers))]
    for each in constants:
        yield replace(case, operands=[each, b])
        if each.codes[0] or name not in exact.DIVISIONS:
            yield replace(case, operands=[a, each])
    yield replace(case, operands=[b, b])
    if case.results == [type] and not case.ulps and name not in exact.DIVISIONS:
        first, second = (constant(type, code) for code in seeded(name, type).choices(a.codes, k=2))
        text = f"{case.text.replace('%y', '%u')}\n{case.text.replace('%0, %1', '%u, %2')}"

        def twice(x, inner, outer):
            middle = case.model(x, inner)
            return _open_if(middle, case.model(middle, outer))

        yield replace(case, text=text, operands=[a, first, second], model=twice)


_open_if = np.frompyfunc(lambda step, code: type(step)(code) if type(code) is int else code, 2, 1)


def there_and_back(type):
    """A folder may drop two casts only if the first loses nothing."""
    if isinstance(type, Float):
        others = [other for other in FLOATS.values() if other.bits != type.bits]
        names = "extf", "truncf"
    else:
        others = [other for other in (integer(8), I64) if other.bits != type.bits]
        names = ("index_cast",) * 2 if type == INDEX else ("extsi", "trunci")
    for other in others:
        there, back = names if other.bits > type.bits else names[::-1]
        text = f"%u = arith.{there} %0 : {type} to {other}\n"
        text += f"%y = arith.{back} %u : {other} to {type}"

        def model(code, other=other):
            return type.encode(other.decode(other.encode(type.decode(code))))

        yield _case(text, [alone(type)], type, model)


def _wrapped(number):
    return INDEX.decode(INDEX.encode(number))


# Each is in terms of d0, d1 and s0, which is positive.
_AFFINE = {
    "apply (d0 * 100000 + d1 * -3 - 7)": lambda a, b, s: a * 100000 - b * 3 - 7,
    "apply (d0 - d1 - s0)": lambda a, b, s: a - b - s,
    "apply (d0 * s0 + 3000000000)": lambda a, b, s: a * s + 3000000000,
    "apply (d0 mod 8 + d1 mod 7)": lambda a, b, s: a % 8 + b % 7,
    "apply (d0 mod s0)": lambda a, b, s: a % s,
    "apply (d0 floordiv 7)": lambda a, b, s: a // 7,
    "apply (d0 floordiv s0)": lambda a, b, s: a // s,
    "apply (d0 ceildiv 4)": lambda a, b, s: -(-a // 4),
    "apply (d0 ceildiv s0)": lambda a, b, s: -(-a // s),
    "apply (((d0 mod 30001) * 30000) mod 1000003)": lambda a, b, s: a % 30001 * 30000 % 1000003,
    "min (d0, d1 + 1, 5000000000)": lambda a, b, s: min(a, _wrapped(b + 1), 5000000000),
    "max (d0 * 2, s0, -9)": lambda a, b, s: max(_wrapped(a * 2), s),
}


def affine_cases():
    positive = [max(abs(INDEX.decode(code)) % 2**63, 1) for code in side(INDEX, 2).codes]
    columns = [side(INDEX, 0), side(INDEX, 1), Operand(INDEX, np.array(positive, object))]
    for form, function in _AFFINE.items():
        name, results = form.split(" ", 1)
        text = f"affine.{name} affine_map<(d0, d1)[s0] -> {results}>(%0, %1)[%2]"

        def model(*codes, function=function):
            return INDEX.encode(function(*map(INDEX.decode, codes)))

        for operands in (columns, [constant(INDEX, 30000)] * 3):
            yield _case(text, operands, INDEX, model)


def _bounded_index_cases():
    """Emitted C++ leaves out the casts that make an index wrap, where it finds no need."""
    for bits in (8, 31, 32, 40):
        type = integer(bits)
        text = f"""%u = arith.index_castui %0 : {type} to index
            %v = arith.muli %u, %u : index
            %y = arith.addi %v, %v : index"""
        yield _case(text, [side(type, 1)], INDEX, lambda code: INDEX.encode(2 * code * code))


def index_cases():
    return [*affine_cases(), *_bounded_index_cases()]


def _binary(name):
    return (exact.INTEGER_BINARY | exact.FLOAT_BINARY)[f"arith.{name}"]


# By the names that `memref.atomic_rmw` has for them, and then `simt.atomic`.
INTEGER_UPDATES = {
    "memref": {
        **{name: _binary(name) for name in ("addi", "muli", "andi", "ori", "xori")},
        **{name: _binary(f"{name}i") for name in ("mins", "maxs", "minu", "maxu")},
        "assign": lambda type, old, new: new,
    },
    "simt": {
        **{name: _binary(f"{name}i") for name in ("add", "sub", "and", "or", "xor")},
        **{name: _binary(f"{name}si") for name in ("min", "max")},
        **{f"u{name}": _binary(f"{name}ui") for name in ("min", "max")},
        "exch": lambda type, old, new: new,
        "inc": lambda type, old, limit: 0 if old >= limit else old + 1,
        "dec": lambda type, old, limit: limit if old == 0 or old > limit else old - 1,
    },
}
FLOAT_UPDATES = {
    "memref": {
        **{n: _binary(n) for n in ("addf", "mulf", "minimumf", "maximumf", "minnumf", "maxnumf")},
        "assign": lambda type, old, new: new,
    },
    "simt": {
        **{name: _binary(f"{name}f") for name in ("add", "sub")},
        **{name: _binary(f"{name}numf") for name in ("min", "max")},
        "exch": lambda type, old, new: new,
    },
}


def atomic_cases(type):
    """Each thread has its own element of the shared array `%cells_TYPE`."""
    updates = FLOAT_UPDATES if isinstance(type, Float) else INTEGER_UPDATES
    cell, array = f"%cells_{type}[%t]", f"memref<{ROWS}x{type}, 3>"
    pointer = f"%u = musa.pointer_of {cell} : {array} -> !musa.ptr<shared>"
    forms = {
        f"%y = memref.atomic_rmw {kind} %1, {cell} : ({type}, {array}) -> {type}": model
        for kind, model in updates["memref"].items()
    }
    for kind, model in updates["simt"].items():
        forms[f"{pointer}\n%y = simt.atomic {kind} %u, %1 : !musa.ptr<shared>, {type}"] = model
    for form, model in forms.items():
        text = f"memref.store %0, {cell} : {array}\n{form}\n%z = memref.load {cell} : {array}"

        def old_and_new(old, operand, model=model):
            return old, model(type, old, operand)

        yield _case(text, [side(type, 0), side(type, 1)], [type, type], old_and_new)
