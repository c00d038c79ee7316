"""Copies of loop bodies, and what limits any copying."""

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Block, Operation, SSAValue

from musair.dialects import musa, ref, simt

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
