"""Copies of loop bodies and of functions, and what limits any copying."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, SSAValue

from musair.analysis.symbols import SymbolNames, name_of
from musair.dialects import musa, ref, simt

_Op = TypeVar("_Op", bound=Operation)

# Unrolling and inlining can grow exponentially. This many ops take about a minute to compile.
MAX_OPS = 100_000


def count_ops(op: Operation) -> int:
    return sum(1 for _ in op.walk())


def shared_buffers_in(op: Operation) -> list[Operation]:
    """A block has one buffer for each of these ops, so a copy of one means another buffer."""
    return [
        each
        for each in op.walk()
        if isinstance(each, simt.SharedOp | ref.AllocOp)
        and musa.space_of(each.result.type) is not musa.Space.LOCAL
    ]


def copy_block(
    block: Block, arguments: Iterable[SSAValue], place: Callable[[Operation], object]
) -> Sequence[SSAValue]:
    """Hands `place` a copy of each op but the terminator, and gives that one's operands."""
    values = dict[SSAValue, SSAValue](zip(block.args, arguments, strict=True))
    *ops, terminator = block.ops
    for op in ops:
        place(op.clone(values))
    return [values.get(operand, operand) for operand in terminator.operands]


def clone_function(function: _Op, suffix: str) -> _Op:
    """Puts a copy after a function or kernel. Its name gets `suffix`, and a number if need be."""
    module, name = function.parent_op(), name_of(function)
    if not isinstance(module, ModuleOp) or name is None:
        raise TypeError(f"expected a function or kernel in a module, got '{function.name}'")
    copy = function.clone()
    named = copy.properties if "sym_name" in copy.properties else copy.attributes
    named["sym_name"] = StringAttr(SymbolNames(module).fresh(name + suffix))
    module.body.block.insert_op_after(copy, function)
    return copy
