"""The values that a block keeps once for all its threads, such as a counter around a barrier.

The scheduler always runs the earliest stage, just as a gang runs the earliest basic block. So as
long as no thread is held up while others go on, all are in the same iteration of a loop that they
leave together, and what they compute from ids of the block and arguments is the same.
"""

from collections.abc import Collection

from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields
from musair.native.planning.loops import Loop
from musair.native.planning.strides import UNIFORM, Strides
from musair.native.planning.values import Values
from musair.native.representation import is_scalar
from musair.runtime.image import Extents

_OF_A_WARP = (ref.WarpSyncOp, ref.BallotOp, ref.ExchangeOp)


def _are_returning(values: Values, waiting: int) -> bool:
    """Whether threads at the basic block `waiting`, or at later ones, can only return."""
    return not any(each.edges for each in values.flat.basic_blocks[waiting:])


def _lets_all_pass(values: Values, instruction: Instruction, waiting: int) -> bool:
    registers = Fields(instruction)(instruction.inputs)
    if instruction.op_class is ref.BarrierOp:
        # Threads that are about to return hold up all the others alike.
        return registers["threads"] is None and _are_returning(values, waiting)
    is_last = waiting == len(values.flat.basic_blocks)
    return is_last and instruction.op_class in _OF_A_WARP and values.number(registers["mask"]) == -1


def common_registers(
    values: Values,
    block: Extents,
    loops: Collection[Loop],
    collectives: Collection[tuple[int, Instruction]],
) -> set[int]:
    """Each of the `collectives` comes with the index of its basic block."""
    flat, scheduled = values.flat, {loop.original for loop in loops if loop.is_scheduled}
    ends = [each.index for each in flat.basic_blocks if each.loop and each.loop[0] in scheduled]
    if not ends:
        return set()
    # What follows the last such loop does not matter.
    last = ends[-1]
    yielding = (loop for loop in loops if loop.polls or (loop.turn and not loop.is_scheduled))
    if any(loop.original <= last for loop in yielding):
        return set()
    strides = Strides(values, block, None)
    waiting = strides.divergence.next_waiting
    if not all(_lets_all_pass(values, each, waiting[at]) for at, each in collectives if at <= last):
        return set()
    # Such a loop yields now and then, and no thread may get ahead meanwhile.
    if any(
        strides.divergence.is_in_uneven_loop(at) or not _are_returning(values, waiting[at])
        for at in ends
    ):
        return set()
    return {
        register
        for each in flat.basic_blocks[: last + 1]
        if not strides.divergence.is_in_uneven_loop(each.index)
        for register in (*each.parameters, *(s for i in each.instructions for s in i.results))
        if strides[register] == UNIFORM and is_scalar(flat.types[register])
    } - values.recomputed.keys()
