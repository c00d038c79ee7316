"""Parts a kernel's registers into those that steer its threads, and those that carry its data."""

from __future__ import annotations

from musair.dialects import musa, ref
from musair.flat.control_flow import Instruction
from musair.flat.functions import FlatFunction
from musair.flat.operands import is_plain_access
from musair.flat.polling import backward_slice
from musair.upstream import cf, func

# With arith, math and vector, their results depend on nothing but their operands.
_COMPUTATIONS = (
    *(musa.PtrCastOp, musa.PtrToIntOp, musa.IntToPtrOp, musa.PtrAddOp, musa.PtrIsOp),
    *(musa.PackOp, musa.ExtractOp, musa.InsertOp, musa.PoisonOp),
)
# Theirs depend on the lane and on the launch's shape.
_IDS = (
    *(ref.ThreadIdOp, ref.LinearThreadIdOp, ref.BlockIdOp, ref.BlockDimOp, ref.GridDimOp),
    *(ref.IsCooperativeOp, ref.UndefOp),
)
# With the same operands they do the same, and nothing that outlasts the launch.
_SKIPPED = (
    *(ref.BarrierOp, ref.WarpSyncOp, ref.AllocOp, ref.DynamicSharedOp, ref.CheckOp),
    *(musa.SymbolAddressOp, musa.AssumeOp, musa.InBoundsOp, musa.NoOverlapOp),
    *(musa.EndLifetimeOp, cf.AssertOp, func.ReturnOp),
)


def _computes(instruction: Instruction) -> bool:
    op = instruction.op
    return isinstance(op, _COMPUTATIONS + _IDS) or op.dialect_name() in ("arith", "math", "vector")


class Slices:
    """A register may both steer and be part of the data."""

    def __init__(self, flat: FlatFunction) -> None:
        instructions = list(flat.instructions())
        accesses = list(filter(is_plain_access, instructions))
        computations = list(filter(_computes, instructions))
        skipped = [each for each in instructions if isinstance(each.op, _SKIPPED)]
        stored = [each.operands[0] for each in accesses if not each.results]
        seeds = [r for each in accesses for r in each.inputs[0 if each.results else 1 :]]
        seeds += (register for each in skipped for register in each.inputs)
        seeds += (r for each in flat.basic_blocks if each.end for r in each.end.operands)
        steering = backward_slice(flat, seeds)
        # Even a result that nothing uses may be at fault for some data.
        others = [r for each in computations for r in each.results if r not in steering]
        self.data = backward_slice(flat, stored + others, through_memory_ops=False)
        # The ops that a replay does, and those that it can do without. No other may be met.
        self.repeated = {*accesses, *(s for s in computations if self.data.intersection(s.results))}
        self.known = {*accesses, *computations}
        self.known.update(each for each in skipped if self.data.isdisjoint(each.results))
        self.steering_loads = {each for each in accesses if steering.intersection(each.results)}
        parameters = enumerate(flat.basic_blocks[0].parameters)
        # By number.
        self.steering_arguments = [n for n, register in parameters if register in steering]
