"""Patches to xDSL's names, errors and rewriter."""

import re
from collections.abc import Sequence
from typing import Any, NoReturn

from xdsl.ir import Block, Operation, SSAValue, SSAValues
from xdsl.ir.core import IRWithName, OpOperands
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import Rewriter

from musair.upstream.locations import (
    blame,
    blamed,
    inherit_locations,
    note_erasure,
    note_takeover,
    position_of,
)
from musair.upstream.patches.patch import replaces

_NAME = re.compile(r"([A-Za-z_$.-][\w$.-]*?)(?:_\d+)*", re.ASCII)
_BLOCK_NUMBER = re.compile(r"bb\d+")


@replaces(IRWithName, "extract_valid_name", classmethod)
def _name_hint(owner: type, name: str | None) -> str | None:
    """xDSL raises on the name `^1`, and prints both `%a_1_1` and a second `%a` as `%a_1`."""
    # Drops a hint that would not parse back, and the numbers by which the printer parts names.
    match = _NAME.fullmatch(name or "")
    if match is None or (owner is Block and _BLOCK_NUMBER.fullmatch(match[1])):
        return None
    return match[1]


@replaces(Operation, "emit_error")
def _emit_error(op: Operation, message: str, underlying_error: Exception) -> NoReturn:
    """xDSL appends the whole module in generic form, and gives no position."""
    if blamed(underlying_error) is None:
        blame(op, underlying_error)
        underlying_error.add_note(f"at '{op.name}' ({position_of(op) or 'no location'})")
    raise underlying_error


_handle_insertion = PatternRewriter.handle_operation_insertion


@replaces(PatternRewriter, "handle_operation_insertion")
def _locate_inserted(rewriter: PatternRewriter, op: Operation) -> None:
    """xDSL gives no location to the ops that a pattern inserts."""
    if (matched := rewriter._current_operation) is not None:
        inherit_locations(op, matched.location)
    _handle_insertion(rewriter, op)


_replace_op = Rewriter.replace_op


@replaces(Rewriter, "replace_op", staticmethod)
def _locate_replacement(
    op: Operation, new_ops: Operation | Sequence[Operation], *rest: Any, **options: Any
) -> None:
    """xDSL does not pass an op's location on to those that replace it."""
    for new in [new_ops] if isinstance(new_ops, Operation) else new_ops:
        inherit_locations(new, op.location)
    _replace_op(op, new_ops, *rest, **options)


@replaces(SSAValue, "replace_all_uses_with")
def _replace_all_uses(old: SSAValue, value: SSAValue) -> None:
    """xDSL passes on no location, and makes a dozen calls for each use."""
    if value is old:
        return
    note_takeover(old, value)
    while (use := old.first_use) is not None:
        old.remove_use(use)
        value.add_use(use)
        operands = list(use._operation._operands)
        operands[use._index] = value
        use._operation._operands = SSAValues(operands)
    if value._name is None:
        value._name = old._name


_set_operand = OpOperands.__setitem__


@replaces(OpOperands, "__setitem__")
def _locate_operand(operands: OpOperands, index: int, value: SSAValue) -> None:
    """xDSL passes on no location to the op that takes over a use, and -1 doubles operands."""
    note_takeover(operands._op._operands[index], value)
    _set_operand(operands, index % len(operands), value)


_operands = vars(Operation)["operands"]


def _operands_of(op: Operation) -> OpOperands:
    return OpOperands(op)


@replaces(Operation, "operands", lambda setter: property(_operands_of, setter))
def _locate_operands(op: Operation, values: Sequence[SSAValue]) -> None:
    """xDSL passes on no location to the ops that take over uses."""
    before = op._operands
    _operands.fset(op, values)
    if len(before) == len(op._operands):
        for old, new in zip(before, op._operands, strict=True):
            note_takeover(old, new)


_detach_op = Block.detach_op


@replaces(Block, "detach_op")
def _locate_neighbors(block: Block, op: Operation) -> Operation:
    """xDSL passes on no location to the ops that were inserted in place of one that is removed."""
    note_erasure(op)
    return _detach_op(block, op)
