"""Moves a loop's limit out of it, as in `for (; j < starts[row + 1]; j++)` if it only reads."""

from dataclasses import replace

from musair.dialects import ref
from musair.flat.control_flow import BasicBlock, Edge, Instruction, incoming_edges
from musair.flat.functions import FlatFunction
from musair.flat.operands import is_plain
from musair.native.ops.table import WITHOUT_EFFECT, WRITERS
from musair.upstream import arith


def _only_reads(instruction: Instruction) -> bool:
    op_class = instruction.op_class
    return is_plain(instruction, ref.LoadOp) or op_class in WRITERS or op_class in WITHOUT_EFFECT


def _limit(flat: FlatFunction, header: BasicBlock, body: BasicBlock) -> list[Instruction]:
    """All that the header does before it compares a counter, if that is the same each time."""
    if not header.end or not header.instructions:
        return []
    *ahead, test = header.instructions
    carried = dict(zip(header.parameters, body.edges[0].arguments, strict=True))
    if test.op_class is not arith.CmpiOp or test.results != header.end.operands:
        return []
    # A loop that does not count may be waiting for the limit to change.
    step = flat.definitions.get(carried.get(test.operands[0], -1))
    if step is None or step.op_class is not arith.AddiOp or step.operands[0] != test.operands[0]:
        return []
    is_steady = all(map(_only_reads, (*ahead, *body.instructions))) and all(
        carried.keys().isdisjoint(each.inputs) for each in ahead
    )
    return ahead if is_steady and any(each.op_class is ref.LoadOp for each in ahead) else []


def hoist_limits(flat: FlatFunction) -> FlatFunction:
    """Leaves `flat` as it is, since the interpreter shares it."""
    incoming = incoming_edges(flat.basic_blocks)
    changed: dict[BasicBlock, list[Instruction]] = {}
    for body in flat.basic_blocks:
        if not body.loop or len(body.loop) != 2:
            continue
        header = flat.basic_blocks[body.loop[0]]
        before, *others = (source for source, _ in incoming[header] if source is not body)
        if others or len(before.edges) > 1 or before.is_blocking or len(incoming[body]) > 1:
            continue
        if ahead := _limit(flat, header, body):
            changed[before] = [*before.instructions, *ahead]
            changed[header] = header.instructions[len(ahead) :]
    if not changed:
        return flat
    copies = [replace(s, instructions=changed.get(s, s.instructions)) for s in flat.basic_blocks]
    for copy in copies:
        copy.edges = [Edge(copies[edge.target.index], edge.arguments) for edge in copy.edges]
    return replace(flat, basic_blocks=copies)
