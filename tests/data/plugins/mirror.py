"""A dialect with no declared lowering, and passes into and out of it that can be made wrong."""

from dataclasses import dataclass

from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, f32
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.dialects import musa, simt
from musair.dialects.traits import Blocking
from musair.upstream import arith, memref


@irdl_op_definition
class MirrorOp(IRDLOperation):
    """Gives thread t of 64 the value of thread 63 - t."""

    name = "mine.mirror"
    value = operand_def(f32)
    result = result_def(f32)
    traits = traits_def(Blocking())
    assembly_format = "$value attr-dict"


@irdl_op_definition
class TwiceOp(IRDLOperation):
    name = "mine.twice"
    value = operand_def(f32)
    result = result_def(f32)
    assembly_format = "$value attr-dict"


def _mirror(value, bug):
    row = simt.SharedOp(MemRefType(f32, [64], memory_space=IntegerAttr(3, 64)), label="row")
    thread = simt.ThreadIdOp(musa.Axis.X)
    t = arith.IndexCastOp(thread, IndexType())
    last = arith.ConstantOp(IntegerAttr(64 if bug == "bounds" else 63, IndexType()))
    other = arith.SubiOp(last, t)
    ops = [row, thread, t, last, other]
    ops += [] if bug == "first" else [simt.BarrierOp()]
    ops += [memref.StoreOp.get(value, row, [t]), simt.BarrierOp()]
    return [*ops, memref.LoadOp.get(row, [t if bug == "value" else other])]


@dataclass(frozen=True)
class LowerMine(ModulePass):
    name = "lower-mine"
    bug: str = ""

    def apply(self, ctx, op):
        for each in list(op.walk()):
            if isinstance(each, MirrorOp):
                new = _mirror(each.value, self.bug)
            elif isinstance(each, TwiceOp) and self.bug != "lazy":
                new = [(arith.MulfOp if self.bug == "value" else arith.AddfOp)(*[each.value] * 2)]
            else:
                continue
            for made in new:
                made.location = each.location
            Rewriter.replace_op(each, new)


@dataclass(frozen=True)
class RaiseMine(ModulePass):
    """Takes each sum for that of a value with itself."""

    name = "raise-mine"

    def apply(self, ctx, op):
        for each in [each for each in op.walk() if isinstance(each, arith.AddfOp)]:
            Rewriter.replace_op(each, TwiceOp(operands=[each.lhs], result_types=[f32]))


MINE = Dialect("mine", [MirrorOp, TwiceOp])
