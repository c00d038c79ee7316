"""Ops as a plugin's author would write them: some state their facts, and some say nothing."""

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    prop_def,
    traits_def,
    var_operand_def,
    var_result_def,
    var_successor_def,
)
from xdsl.traits import IsTerminator, MemoryReadEffect, Pure

from musair.dialects.traits import (
    AccessesMemory,
    Calls,
    Convergent,
    DeviceOnly,
    Touches,
    TouchKind,
    Varies,
    VariesBy,
    ViewLike,
)


class _AnyOp(IRDLOperation):
    inputs = var_operand_def()
    outputs = var_result_def()
    targets = var_successor_def()

    @property
    def first(self):
        return self.inputs[0]


def _op(name, *traits):
    members = {"name": f"own.{name}", "traits": traits_def(*traits)}
    return irdl_op_definition(type(name, (_AnyOp,), members))


@irdl_op_definition
class CallOp(IRDLOperation):
    name = "own.call"
    callee = prop_def(SymbolRefAttr)
    traits = traits_def(Calls())


OWN = Dialect(
    "own",
    [
        _op("lane_id", Pure(), DeviceOnly()),
        _op("cluster_id", Pure(), VariesBy(Varies.BY_BLOCK)),
        _op("scale", Pure(), VariesBy(Varies.NEVER)),
        _op("block_sum", Convergent(), VariesBy(Varies.BY_BLOCK, combines_operands=True)),
        _op("undecided", Pure(), VariesBy(Varies.NEVER), VariesBy(Varies.BY_BLOCK)),
        _op("mystery"),
        _op("pure", Pure()),
        _op("peek", MemoryReadEffect()),
        _op("load", MemoryReadEffect(), AccessesMemory("first")),
        _op("copy_in", Touches(TouchKind.COPY_IN)),
        _op("view", Pure(), ViewLike(same_address=True)),
        _op("branch", IsTerminator()),
        CallOp,
    ],
)
