"""Loops that may wait for another thread, and the values that tell whether they get anywhere."""

from collections.abc import Iterable

from musair.dialects import ref
from musair.flat.control_flow import BasicBlock, Step
from musair.flat.functions import FlatFunction


def value_sources(flat: FlatFunction) -> dict[int, list[int]]:
    """For each slot, those that its value is made from."""
    sources = {slot: list(step.operands) for slot, step in flat.definitions.items()}
    for basic_block in flat.basic_blocks:
        for edge in basic_block.edges:
            for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True):
                sources.setdefault(parameter, []).append(argument)
    return sources


def backward_slice(
    flat: FlatFunction, slots: Iterable[int], *, through_memory_ops: bool = True
) -> set[int]:
    """`slots`, and all that their values depend on."""
    sources = value_sources(flat)
    found = set(slots)
    pending = list(found)
    while pending:
        step = flat.definitions.get(slot := pending.pop())
        if through_memory_ops or step is None or step.op.dialect_name() != "ref":
            added = set(sources.get(slot, ())) - found
            found |= added
            pending += added
    return found


def _samples_memory(step: Step) -> bool:
    op = step.op
    if isinstance(op, ref.LoadOp):
        return op.volatile is not None
    return isinstance(op, ref.AtomicOp | ref.AtomicCasOp) and op.result.first_use is not None


def polling_latches(flat: FlatFunction) -> set[BasicBlock]:
    """The latches of loops that use an atomic or volatile read.

    The read may reach the exit condition through memory, so any use counts.
    """
    samples = [any(map(_samples_memory, basic_block.steps)) for basic_block in flat.basic_blocks]
    return {s for s in flat.basic_blocks if s.loop and any(samples[s.loop.start : s.loop.stop])}


def looping_basic_blocks(flat: FlatFunction) -> list[BasicBlock]:
    indices = {index for basic_block in flat.basic_blocks for index in basic_block.loop or ()}
    return [flat.basic_blocks[index] for index in sorted(indices)]


def steering_slots(flat: FlatFunction) -> set[int]:
    """The slots that can affect what any loop does. A count of tries that is used later is not."""
    seeds: list[int] = []
    for basic_block in looping_basic_blocks(flat):
        seeds += basic_block.end.operands if basic_block.end else ()
        for step in basic_block.steps:
            if step.op.dialect_name() == "ref" or not step.results:
                seeds += step.operands
    return backward_slice(flat, seeds)
