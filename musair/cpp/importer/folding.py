"""Finds a simpler value for one whose operands are known."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from xdsl.traits import Commutative

from musair.analysis.integer_ops import INTEGER_OPS, LEFT, fold_binary, fold_comparison, overflows
from musair.cpp.importer.llvm.module import Module
from musair.cpp.importer.ssa import NO_WRAP, Bound, Value, base_and_offset, constant, types
from musair.cpp.importer.ssa.types import I1, I64, PTR, Scalar, Vector

_BINARY = {op_class.name: op_class for op_class in INTEGER_OPS}
_EXTENSIONS = ("arith.extui", "arith.extsi")
_UNDONE = {
    "arith.trunci": _EXTENSIONS,
    "arith.bitcast": ("arith.bitcast",),
    "musa.int_to_ptr": ("musa.ptr_to_int",),
    "musa.ptr_to_int": ("musa.int_to_ptr",),
}


@cache
def _commutes(op: str) -> bool:
    return _BINARY[op].has_trait(Commutative)


def _binary(value: Value) -> Value | None:
    op_class = _BINARY[value.op]
    if value.args[0].op == "const" and _commutes(value.op):
        value.args.reverse()
    left, right = value.args
    if right.op != "const" or not isinstance(value.type, Scalar):
        return None
    if left.op == "const":
        if value.info == NO_WRAP and overflows(
            op_class, value.type.bits, left.number, right.number
        ):
            return None
        number = fold_binary(op_class, value.type.bits, left.number, right.number)
        return None if number is None else constant(value.type, number)
    # A constant result, as of `x * 0`, would hide from the checker that `x` is undefined.
    row = INTEGER_OPS[op_class]
    return (
        left if row.by_right.get(right.signed if row.is_signed else right.number) is LEFT else None
    )


def _comparison(value: Value) -> Value | None:
    left, right = value.args
    if value.type != I1:
        return None
    if left.op == right.op == "const" and isinstance(left.type, Scalar):
        return constant(I1, fold_comparison(value.text, left.type.bits, left.number, right.number))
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
    if source.op in _UNDONE.get(value.op, ()) and source.args[0].type == value.type:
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
    if (pointer := value.args[0]).op == "add":
        pointer = pointer.args[0]
    if pointer.op != "address":
        return None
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


def _subscript(value: Value, module: Module) -> Value | None:
    """The bounds of a whole variable are checked at every access anyway."""
    (pointer, index, array), bound = value.args, value.info_as(Bound)
    if index.op == "const" and 0 <= index.signed < bound.extent:
        return pointer
    variable = module.variables.get(array.text) if array.op == "address" else None
    type = array.storage.type if array.op == "slot" else variable and variable.type
    return pointer if type and bound.extent and type.size == bound.extent * bound.stride else None


def _poison(value: Value) -> Value | None:
    return value.args[0] if value.args[1] is constant(I1, 0) else None


def _assumption(value: Value) -> Value | None:
    return Value("undef") if value.args[0] is constant(I1, 1) else None


_FOLDERS: dict[str, Callable[[Value], Value | None]] = {
    **dict.fromkeys(_BINARY, _binary),
    **dict.fromkeys((*_EXTENSIONS, "arith.trunci", "arith.bitcast"), _cast),
    **dict.fromkeys(("musa.int_to_ptr", "musa.ptr_to_int"), _cast),
    "arith.cmpi": _comparison,
    "arith.select": _select,
    "vector.extract": _element,
    "musa.poison": _poison,
    "musa.assume": _assumption,
    "add": _add,
    "field": _field,
    "pack": _pack,
}


def fold(value: Value, module: Module) -> Value | None:
    """A value that can take the place of `value`. Its operands may be rewritten instead."""
    if value.op == "load":
        return _literal(value, module)
    if value.op == "subscript":
        return _subscript(value, module)
    folder = _FOLDERS.get(value.op)
    return folder(value) if folder else None
