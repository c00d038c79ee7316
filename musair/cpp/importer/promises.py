"""Puts before each access what C++ promises of it, once inlining has shown where pointers lead."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation

from musair.cpp.importer.basics import OpBuilder
from musair.cpp.importer.copies import accessed_operands, may_overlap
from musair.cpp.importer.emitter import OpEmitter
from musair.cpp.importer.names import source_name
from musair.cpp.importer.ssa import Bound, Function, Value, base_and_offset, constant, origin
from musair.cpp.importer.ssa.types import I1, I32, VOID
from musair.diagnostics import FaultKind
from musair.dialects import musa

_FAILURES = ("assert", "cf.assert")


def _subscripts(pointer: Value) -> Iterator[Value]:
    """Those that name the element which is accessed. Other arithmetic makes a plain pointer."""
    base, offset = base_and_offset(pointer)
    if base.op == "subscript" and 0 <= offset < base.info_as(Bound).stride:
        yield from _subscripts(base.args[2])
        yield base


def _in_bounds(subscript: Value, access: Value) -> Value:
    index, variable = subscript.args[1].current(), origin(subscript)
    bound = subscript.info_as(Bound)
    is_widened = index.op in ("arith.extsi", "arith.extui") and index.args[0].type == I32
    if is_widened and bound.extent < 2**31:
        index = index.args[0].current()
    name = source_name(variable.text) if variable.op == "address" else variable.name
    return Value("musa.in_bounds", VOID, [index], bound._replace(variable=name), access.position)


def _checks(access: Value) -> Iterator[Value]:
    if access.op == "copy" and may_overlap(access):
        yield Value("musa.no_overlap", VOID, access.args, None, access.position)
    # A copy of no bytes may be given the end of an array.
    if access.op not in ("copy", "fill") or (
        access.args[2].op == "const" and access.args[2].number
    ):
        for at in accessed_operands(access):
            yield from (_in_bounds(each, access) for each in _subscripts(access.args[at]))


def place_checks(function: Function) -> None:
    """Afterwards no `subscript` is left."""
    for block in function.blocks:
        body, checked = list[Value](), set()
        for value in block.body:
            for check in _checks(value):
                line = check.position and (check.position.file, check.position.line)
                if (key := (line, check.op, check.info, *check.args)) not in checked:
                    checked.add(key)
                    body.append(check)
            # clang marks the place after a trap or a failed assertion as unreachable.
            is_unreachable = value.op == "musa.assume" and value.args[0] is constant(I1, 0)
            if not (is_unreachable and body and body[-1].op in _FAILURES):
                body.append(value)
        block.body = body
    for block in function.blocks:
        for value in block.body:
            if value.op == "subscript":
                value.replacement = value.args[0]
        block.body = [value for value in block.body if value.replacement is None]


def _build_in_bounds(emit: OpEmitter, value: Value) -> Operation:
    extent, _, variable = value.info_as(Bound)
    if extent:
        return musa.InBoundsOp(emit(value.args[0]), extent, variable or None)
    message = f"a constant subscript is outside its array in '{variable}'"
    return musa.AssumeOp(emit(constant(I1, 0)), message, FaultKind.OUT_OF_BOUNDS)


BUILDERS: dict[str, OpBuilder] = {
    "musa.assume": lambda emit, value: musa.AssumeOp(emit(value.args[0]), value.text),
    "musa.in_bounds": _build_in_bounds,
    "musa.no_overlap": lambda emit, value: musa.NoOverlapOp(*map(emit, value.args)),
    "musa.poison": lambda emit, value: musa.PoisonOp(
        emit.plain(value.args[0]), emit(value.args[1]), value.text
    ),
    "end": lambda emit, value: musa.EndLifetimeOp(emit(value.args[0])),
}
