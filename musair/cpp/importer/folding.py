"""Finds a simpler value for one whose operands are known."""

from __future__ import annotations

import operator
from collections.abc import Callable

from musair.cpp.importer.llvm import types
from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.llvm.types import I1, I64, PTR, Scalar, Vector
from musair.cpp.importer.ssa import Value, base_and_offset, constant

_Binary = Callable[[int, int], int]


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Each maps to its function, and to the right operand that leaves the left one unchanged.
_SIGNED: dict[str, tuple[_Binary, int | None]] = {
    "arith.addi": (operator.add, 0),
    "arith.subi": (operator.sub, 0),
    "arith.muli": (operator.mul, 1),
    "arith.andi": (operator.and_, -1),
    "arith.ori": (operator.or_, 0),
    "arith.xori": (operator.xor, 0),
    "arith.shli": (operator.lshift, 0),
    "arith.shrsi": (operator.rshift, 0),
    "arith.divsi": (_quotient, 1),
    "arith.remsi": (lambda a, b: a - b * _quotient(a, b), None),
    "arith.minsi": (min, None),
    "arith.maxsi": (max, None),
}
_UNSIGNED: dict[str, tuple[_Binary, int | None]] = {
    "arith.shrui": (operator.rshift, 0),
    "arith.divui": (operator.floordiv, 1),
    "arith.remui": (operator.mod, None),
    "arith.minui": (min, None),
    "arith.maxui": (max, None),
}
_COMMUTATIVE = {f"arith.{name}i" for name in ("add", "mul", "and", "or", "xor")}
DIVISIONS = {f"arith.{name}" for name in ("divsi", "divui", "remsi", "remui")}
_EXTENSIONS = ("arith.extui", "arith.extsi")


def _binary(value: Value) -> Value | None:
    if value.op in _COMMUTATIVE and value.args[0].op == "const":
        value.args.reverse()
    left, right = value.args
    if right.op != "const" or not isinstance(value.type, Scalar):
        return None
    function, identity = _SIGNED.get(value.op) or _UNSIGNED[value.op]
    if identity is not None and right is constant(value.type, identity):
        return left
    if left.op != "const" or (value.op in DIVISIONS and right.number == 0):
        return None
    if value.op.startswith("arith.sh") and not 0 <= right.signed < value.type.bits:
        return None
    numbers = (left.signed, right.signed) if value.op in _SIGNED else (left.number, right.number)
    return constant(value.type, function(*numbers))


def _comparison(value: Value) -> Value | None:
    left, right = value.args
    if value.type != I1:
        return None
    if left.op == right.op == "const":
        numbers = (
            (left.signed, right.signed) if value.text[0] == "s" else (left.number, right.number)
        )
        return constant(I1, getattr(operator, value.text[-2:])(*numbers))
    is_truth = value.text == "ne" and right.op == "const" and right.number == 0
    if is_truth and left.op in _EXTENSIONS:
        (narrow,) = left.args
        value.args = [narrow, constant(narrow.type, 0)]
        return _comparison(value)
    return left if is_truth and left.type == I1 else None


def _cast(value: Value) -> Value | None:
    (source,) = value.args
    if source.op == "const" and isinstance(source.type, Scalar) and isinstance(value.type, Scalar):
        return constant(value.type, source.signed if value.op == "arith.extsi" else source.number)
    undone = {
        "arith.trunci": _EXTENSIONS,
        "arith.bitcast": ("arith.bitcast",),
        "musa.int_to_ptr": ("musa.ptr_to_int",),
        "musa.ptr_to_int": ("musa.int_to_ptr",),
    }
    if source.op in undone.get(value.op, ()) and source.args[0].type == value.type:
        return source.args[0]
    if source.op == value.op and value.op in _EXTENSIONS:
        value.args = list(source.args)
    return None


def _select(value: Value) -> Value | None:
    condition, chosen, other = value.args
    return (chosen if condition.number else other) if condition.op == "const" else None


def _add(value: Value) -> Value | None:
    if value.args[1].op != "const":
        return None
    base, offset = base_and_offset(value)
    value.args = [base, constant(I64, offset)]
    return base if offset == 0 else None


def _field(value: Value) -> Value | None:
    while value.args[0].op == "field" and not types.is_leaf(value.args[0].type):
        value.info = value.number + value.args[0].number
        value.args = list(value.args[0].args)
    (whole,) = value.args
    if whole.op == "const":
        return constant(value.type, 0)
    if whole.op == "undef":
        return Value("undef", value.type, position=whole.position)
    if whole.op == "pack":
        parts = dict(zip(types.leaves(whole.type), whole.args, strict=True))
        return parts.get((value.number, value.type))
    return None


def _element(value: Value) -> Value | None:
    vector, index = value.args
    if vector.op == "pack" and index.op == "const" and index.number < len(vector.args):
        return vector.args[index.number]
    return None


def _pack(value: Value) -> Value | None:
    """A value that was taken apart, and is put together unchanged."""
    if not value.args or not value.args[0].args:
        return None
    whole = value.args[0].args[0]
    if whole.type != value.type:
        return None
    if isinstance(whole.type, Vector):
        places = [
            part.args[1].number
            if part.op == "vector.extract" and part.args[1].op == "const"
            else None
            for part in value.args
        ]
        wanted = list(range(len(places)))
    else:
        places = [part.number if part.op == "field" else None for part in value.args]
        wanted = [offset for offset, _ in types.leaves(whole.type)]
    return whole if places == wanted and all(p.args[0] is whole for p in value.args) else None


def _literal(value: Value, module: Module) -> Value | None:
    """A number from the table that clang makes of a local's initializer."""
    base, start = base_and_offset(value.args[0])
    variable = module.variables.get(base.text) if base.op == "address" else None
    if not (variable and variable.space == 0 and variable.is_constant and variable.is_defined):
        return None
    end, data = start + value.type.size, variable.data
    if not isinstance(value.type, Scalar) or value.type == PTR or data.addresses:
        return None
    if not 0 <= start < end <= len(data.bytes):
        return None
    return constant(value.type, int.from_bytes(data.bytes[start:end], "little"))


_FOLDERS: dict[str, Callable[[Value], Value | None]] = {
    **dict.fromkeys((*_SIGNED, *_UNSIGNED), _binary),
    **dict.fromkeys((*_EXTENSIONS, "arith.trunci", "arith.bitcast"), _cast),
    **dict.fromkeys(("musa.int_to_ptr", "musa.ptr_to_int"), _cast),
    "arith.cmpi": _comparison,
    "arith.select": _select,
    "vector.extract": _element,
    "add": _add,
    "field": _field,
    "pack": _pack,
}


def fold(value: Value, module: Module) -> Value | None:
    """A value that can take the place of `value`. Its operands may be rewritten instead."""
    if value.op == "load":
        return _literal(value, module)
    folder = _FOLDERS.get(value.op)
    return folder(value) if folder else None
