"""Loops that may wait for another thread, and the values that tell whether they get anywhere."""

from collections.abc import Iterable

from musair.dialects import ref
from musair.flat.control_flow import BasicBlock, Instruction
from musair.flat.functions import FlatFunction
from musair.upstream import arith

_DATA = (ref.LoadOp, ref.AtomicOp, ref.AtomicCasOp, arith.CmpfOp)


def value_sources(flat: FlatFunction) -> dict[int, list[int]]:
    """For each register, those that its value is made from."""
    sources = {
        register: list(instruction.operands) for register, instruction in flat.definitions.items()
    }
    for basic_block in flat.basic_blocks:
        for edge in basic_block.edges:
            for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True):
                sources.setdefault(parameter, []).append(argument)
    return sources


def backward_slice(
    flat: FlatFunction, registers: Iterable[int], *, through_memory_ops: bool = True
) -> set[int]:
    """`registers`, and all that their values depend on."""
    sources = value_sources(flat)
    found = set(registers)
    pending = list(found)
    while pending:
        instruction = flat.definitions.get(register := pending.pop())
        if through_memory_ops or instruction is None or instruction.op.dialect_name() != "ref":
            added = set(sources.get(register, ())) - found
            found |= added
            pending += added
    return found


def _samples_memory(instruction: Instruction) -> bool:
    op = instruction.op
    if isinstance(op, ref.LoadOp):
        return op.is_strong
    return isinstance(op, ref.AtomicOp | ref.AtomicCasOp) and op.result.first_use is not None


def polling_latches(flat: FlatFunction) -> set[BasicBlock]:
    """The latches of loops that use an atomic or volatile read.

    The read may reach the exit condition through memory, so any use counts.
    """
    samples = [
        any(map(_samples_memory, basic_block.instructions)) for basic_block in flat.basic_blocks
    ]
    return {s for s in flat.basic_blocks if s.loop and any(samples[s.loop.start : s.loop.stop])}


def sweeps(flat: FlatFunction, latch: BasicBlock) -> bool:
    """Whether a polling loop takes its atomics from cell to cell, as one over a list or table does.

    It may still be waiting, but that is not the likely use of an iteration.
    """
    loop = latch.loop or range(0)
    members = flat.basic_blocks[loop.start : loop.stop]
    samples = [each for s in members for each in s.instructions if _samples_memory(each)]
    if any(each.op_class is ref.LoadOp for each in samples) or any(
        s.loop or s.is_blocking for s in members[:-1]
    ):
        return False
    addresses = backward_slice(flat, (each.operands[0] for each in samples))
    return not addresses.isdisjoint(members[0].parameters)


def looping_basic_blocks(flat: FlatFunction) -> list[BasicBlock]:
    indices = {index for basic_block in flat.basic_blocks for index in basic_block.loop or ()}
    return [flat.basic_blocks[index] for index in sorted(indices)]


def has_ragged_loop(flat: FlatFunction) -> bool:
    """Whether a way out of some loop depends on memory or on floats, and not on counting alone."""
    conditions = [
        basic_block.end.operands[0]
        for loop in filter(None, (each.loop for each in flat.basic_blocks))
        for basic_block in flat.basic_blocks[loop.start : loop.stop]
        if basic_block.end and any(edge.target.index not in loop for edge in basic_block.edges)
    ]
    deciding = backward_slice(flat, conditions) if conditions else set()
    return any(
        flat.definitions[each].op_class in _DATA for each in deciding & flat.definitions.keys()
    )


def steering_registers(flat: FlatFunction) -> set[int]:
    """Those that can affect what any loop does. A count of tries that is used later is not."""
    seeds: list[int] = []
    for basic_block in looping_basic_blocks(flat):
        seeds += basic_block.end.operands if basic_block.end else ()
        for instruction in basic_block.instructions:
            if instruction.op.dialect_name() == "ref" or not instruction.results:
                seeds += instruction.operands
    return backward_slice(flat, seeds)
