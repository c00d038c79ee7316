"""How large an index can be, so that arithmetic which cannot overflow is written plainly."""

from collections.abc import Callable
from math import prod

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import BlockArgument, SSAValue
from xdsl.utils.type import get_element_type_or_self

from musair.upstream import arith, scf

_UNKNOWN = 2**63
# A longer chain of ops counts as unknown, which keeps the cost for each op constant.
_DEEPEST = 6
_IDS = dict.fromkeys(("simt.thread_id", "simt.block_dim", "simt.warp_size"), 2**16)
_GIVEN = _IDS | dict.fromkeys(("simt.block_id", "simt.grid_dim", "vector.step"), 2**32)
# The bound of the result from those of the operands.
_RULES: dict[str, Callable[[list[int]], int]] = {
    "arith.addi": sum,
    "arith.subi": sum,
    "arith.muli": prod,
    "arith.remsi": min,
    "arith.divsi": max,
    "arith.minsi": max,
    "arith.maxsi": max,
    "vector.broadcast": max,
}


def _bound(value: SSAValue, depth: int) -> int:
    """The signed value is no further from zero than this."""
    if (known := arith.constant_integer(value)) is not None:
        return abs(known)
    if depth == _DEEPEST:
        return _UNKNOWN
    if isinstance(value, BlockArgument):
        loop = value.block.parent_op()
        if isinstance(loop, scf.ForOp) and value.index == 0:
            return max(_bound(each, depth + 1) for each in (loop.lb, loop.ub))
        return _UNKNOWN
    op = value.owner
    if isinstance(op, arith.IndexCastOp | arith.IndexCastUIOp):
        source = get_element_type_or_self(op.input.type)
        return 1 << source.bitwidth if isinstance(source, IntegerType) else _UNKNOWN
    if op.name in _RULES:
        return _RULES[op.name]([_bound(each, depth + 1) for each in op.operands])
    return _GIVEN.get(op.name, _UNKNOWN)


def cannot_overflow(index: SSAValue) -> bool:
    """Whether the exact result of the op that gives `index` surely fits an `int64_t`."""
    return _bound(index, 0) < _UNKNOWN
