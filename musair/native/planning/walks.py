"""Counted loops that walk along arrays, so that many iterations can be checked at once."""

from __future__ import annotations

from typing import NamedTuple

from musair.dialects import musa, ref
from musair.flat.control_flow import BasicBlock, Instruction
from musair.flat.operands import is_plain, is_plain_access
from musair.native.planning.loops import Loop
from musair.native.planning.strides import LARGEST_STRIDE
from musair.native.planning.values import Values
from musair.native.representation import is_scalar, register_type
from musair.upstream import arith

# The body is written three times, and a longer one would gain little.
_SHORT_BODY = 32
# So many elements apart, most lanes of two accesses share a cache line.
_NEAR = 8
_WIDENINGS = (arith.ExtSIOp, arith.ExtUIOp, arith.IndexCastOp)


class Element(NamedTuple):
    """An address that is `start` plus `size` times `number`, if that is not negative."""

    start: int
    number: int
    size: int


class ArrayWalk(NamedTuple):
    """`for (; counter < limit; counter++)`, where `limit` is the same in each iteration."""

    body: BasicBlock
    counter: int
    limit: int
    # The accesses that step with the counter, and the other indexed ones up to the first write.
    elements: dict[Instruction, Element]


def _bits(values: Values, register: int) -> int:
    return register_type(values.flat.types[register]).bits


def element_of_array(values: Values, access: Instruction) -> Element | None:
    definitions = values.flat.definitions
    move = definitions.get(access.operands[-1]) if is_plain_access(access) else None
    if move is None or move.op_class is not musa.PtrAddOp:
        return None
    (start, index), size = move.operands, 1
    while (maker := definitions.get(index)) and _bits(values, index) == 64:
        factor = values.number(maker.operands[1]) if maker.op_class is arith.MuliOp else None
        if maker.op_class not in _WIDENINGS and not (
            factor and 0 < factor <= LARGEST_STRIDE // size
        ):
            break
        index, size = maker.operands[0], size * (factor or 1)
    return Element(start, index, size)


def stream_of(values: Values, access: Instruction) -> Element | None:
    """It is the same for neighbours, such as `a[i]` and `a[i + 1]`."""
    element = element_of_array(values, access)
    move = values.flat.definitions.get(element.number) if element else None
    if element and move and move.op_class in (arith.AddiOp, arith.SubiOp):
        distance = values.number(move.operands[1])
        if distance is not None and abs(distance) <= _NEAR:
            return element._replace(number=move.operands[0])
    return element


def _counts_up(values: Values, test: Instruction, carried: dict[int, int]) -> bool:
    if not isinstance(test.op, arith.CmpiOp) or arith.predicate(test.op) not in ("slt", "ult"):
        return False
    counter, limit = test.operands
    step = values.flat.definitions.get(carried[counter]) if counter in carried else None
    return (
        step is not None
        and step.op_class is arith.AddiOp
        and step.operands[0] == counter
        and values.number(step.operands[1]) == 1
        and _bits(values, counter) >= 32
        and limit not in carried
    )


def as_array_walk(values: Values, loop: Loop) -> ArrayWalk | None:
    header, *rest = loop.basic_blocks
    if loop.turn or len(rest) != 1 or not header.end or header.edges[0].target is not rest[0]:
        return None
    (body,), test = rest, values.flat.definitions.get(header.end.operands[0])
    if body.parameters or len(body.edges) != 1 or len(body.instructions) > _SHORT_BODY:
        return None
    carried = dict(zip(header.parameters, body.edges[0].arguments, strict=True))
    if test is None or not _counts_up(values, test, carried):
        return None
    if test.results[0] in (*header.edges[1].arguments, *header.edges[1].target.live_in):
        return None

    def only_reads(instruction: Instruction) -> bool:
        return is_plain(instruction, ref.LoadOp) or values.is_harmless(instruction)

    # The header is not run for each iteration, so it must give the same each time.
    ahead = [each for each in header.instructions if each.results != test.results]
    has_no_effect = only_reads if all(map(only_reads, body.instructions)) else values.is_harmless
    if not all(has_no_effect(each) and carried.keys().isdisjoint(each.inputs) for each in ahead):
        return None
    results = [register for each in body.instructions for register in each.results]
    if not all(is_scalar(values.flat.types[register]) for register in (*results, *carried)):
        return None
    counter, limit = test.operands
    changing = {*carried, *results}
    elements, has_only_read = {}, True
    for access in body.instructions:
        if (
            (element := element_of_array(values, access))
            and (element.number == counter or (element.number in changing and has_only_read))
            and changing.isdisjoint((element.start, *access.origins))
        ):
            elements[access] = element
        has_only_read &= only_reads(access)
    walks = any(element.number == counter for element in elements.values())
    return ArrayWalk(body, counter, limit, elements) if walks else None
