"""Puts before each access what C++ promises of it, once inlining has shown where pointers lead."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation

from musair.cpp.importer import flow
from musair.cpp.importer.basics import OpBuilder
from musair.cpp.importer.copies import accessed_operands, may_overlap
from musair.cpp.importer.emitter import OpEmitter
from musair.cpp.importer.ssa import Bound, Function, Info, Value, base_and_offset, constant, origin
from musair.cpp.importer.ssa.types import I1, I32, I64, VOID, Type
from musair.cpp.mangling import source_name
from musair.diagnostics import FaultKind
from musair.dialects import musa
from musair.support.graphs import reachable

_FAILURES = ("assert", "cf.assert")
# For each parameter of a block, the values that it is given.
_Given = dict[Value, list[Value]]


def _given_values(function: Function) -> _Given:
    return {
        param: [edge.args[place] for _, edge in edges]
        for block, edges in flow.incoming_edges(function).items()
        for place, param in enumerate(block.params)
    }


def _subscripts(pointer: Value) -> Iterator[Value]:
    """Those that name the element which is accessed. Other arithmetic makes a plain pointer."""
    base, offset = base_and_offset(pointer)
    if base.op == "subscript" and 0 <= offset < base.info_as(Bound).stride:
        yield from _subscripts(base.args[2])
        yield base


def _walks_from(pointer: Value, given: _Given) -> Value | None:
    """The one pointer that arithmetic and loops make this one from, if there is just one."""

    def sources(value: Value) -> list[Value]:
        if value.op == "add" or (value.op == "subscript" and not value.info_as(Bound).has_rows):
            return [value.args[0].current()]
        return [each.current() for each in given.get(value, ())]

    first, *others = [each for each in reachable([pointer.current()], sources) if not sources(each)]
    return None if others else first


def _row_checks(pointer: Value, access: Value, given: _Given) -> Iterator[Value]:
    """For `row = tile[r]; row[i]`: `r` counts while the access lies in that row.

    Outside it the pointer may be the end of `tile`, or be walking the whole of it.
    """
    row = _walks_from(pointer, given)
    if row is None or row.op != "subscript" or row in _subscripts(pointer):
        return

    def make(op: str, type: Type, args: list[Value], info: Info = None) -> Value:
        return Value(op, type, args, info, access.position)

    yield from (numbers := [make("musa.ptr_to_int", I64, [each]) for each in (pointer, row)])
    yield (offset := make("arith.subi", I64, numbers))
    stride = constant(I64, row.info_as(Bound).stride)
    yield (is_inside := make("arith.cmpi", I1, [offset, stride], "ult"))
    for subscript in _subscripts(row):
        check = _in_bounds(subscript, access)
        (index,) = check.args
        yield (
            counted := make("arith.select", index.type, [is_inside, index, constant(index.type, 0)])
        )
        check.args = [counted]
        yield check


def _in_bounds(subscript: Value, access: Value) -> Value:
    index, variable = subscript.args[1].current(), origin(subscript)
    bound = subscript.info_as(Bound)
    is_widened = index.op in ("arith.extsi", "arith.extui") and index.args[0].type == I32
    if is_widened and bound.extent < 2**31:
        index = index.args[0].current()
    name = source_name(variable.text) if variable.op == "address" else variable.name
    return Value("musa.in_bounds", VOID, [index], bound._replace(variable=name), access.position)


def _checks(access: Value, given: _Given | None) -> Iterator[Value]:
    if access.op == "copy" and may_overlap(access):
        yield Value("musa.no_overlap", VOID, access.args, None, access.position)
    # A copy of no bytes may be given the end of an array.
    if access.op not in ("copy", "fill") or (
        access.args[2].op == "const" and access.args[2].number
    ):
        for at in accessed_operands(access):
            yield from (_in_bounds(each, access) for each in _subscripts(access.args[at]))
            if given is not None:
                yield from _row_checks(access.args[at], access, given)


def place_checks(function: Function) -> None:
    """Afterwards no `subscript` is left."""
    subscripts = function.find("subscript")
    has_rows = any(value.info_as(Bound).has_rows for value in subscripts)
    given = _given_values(function) if has_rows else None
    for block in function.blocks:
        body, checked = list[Value](), set()
        for value in block.body:
            may_need_checks = accessed_operands(value) if subscripts else value.op == "copy"
            for check in _checks(value, given) if may_need_checks else ():
                line = check.position and (check.position.file, check.position.line)
                key = line, check.op, check.info, *check.args
                if check.type != VOID or key not in checked:
                    checked.add(key)
                    body.append(check)
            # clang marks the place after a trap or a failed assertion as unreachable.
            is_unreachable = value.op == "musa.assume" and value.args[0] is constant(I1, 0)
            if not (is_unreachable and body and body[-1].op in _FAILURES):
                body.append(value)
        block.body = body
    for value in subscripts:
        value.replacement = value.args[0]
    for block in function.blocks:
        block.body = [value for value in block.body if value.replacement is None]


def _build_in_bounds(emit: OpEmitter, value: Value) -> Operation:
    extent, _, variable, _ = value.info_as(Bound)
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
