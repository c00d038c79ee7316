"""A kernel or host function with all its calls inlined, which is what engines translate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import CallOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from musair.analysis.control_flow import (
    Edge,
    Segment,
    Step,
    find_live_slots,
    incoming_edges,
    reverse_postorder,
    schedule,
)
from musair.dialects.musa import PointerType
from musair.dialects.traits import Blocking
from musair.upstream.locations import error_at

# Inlining can grow exponentially.
MAX_INLINED_OPS = 2_000_000


@dataclass
class FlatFunction:
    """`segments[0]` is the entry. `arith.constant`s are kept apart, and are live everywhere."""

    function: Operation
    segments: list[Segment]
    constants: list[Step]
    types: list[Attribute]
    definitions: dict[int, Step] = field(init=False)

    def __post_init__(self) -> None:
        steps = (*self.constants, *self.steps())
        self.definitions = {slot: step for step in steps for slot in step.results}

    def steps(self) -> Iterator[Step]:
        return (step for segment in self.segments for step in segment.steps)

    def origin_of(self, pointer: int) -> int:
        """The pointer that this one was computed from, and whose allocation it belongs to."""
        while (step := self.definitions.get(pointer)) and step.op.name in _POINTER_MOVES:
            pointer = step.operands[0]
        return pointer


_POINTER_MOVES = ("musa.ptr_add", "musa.ptr_cast")


def symbols_of(module: ModuleOp) -> dict[str, Operation]:
    named = ((op.properties.get("sym_name"), op) for op in module.ops)
    return {name.data: op for name, op in named if isinstance(name, StringAttr)}


def _edge_arguments(branch: Operation) -> list[Sequence[SSAValue]]:
    """The operands of a `cf` branch are its selector, if any, then each successor's arguments."""
    start = 0 if branch.name == "cf.br" else 1
    lists: list[Sequence[SSAValue]] = []
    for successor in branch.successors:
        lists.append(branch.operands[start : start + len(successor.args)])
        start += len(successor.args)
    return lists


class _Inliner:
    def __init__(self, symbols: Mapping[str, Operation]) -> None:
        self.symbols = symbols
        self.types: list[Attribute] = []
        self.constants: list[Step] = []
        self.op_count = 0

    def new_slot(self, type: Attribute) -> int:
        self.types.append(type)
        return len(self.types) - 1

    def callee(self, call: CallOp, calls: tuple[Operation, ...]) -> Operation:
        name = call.callee.root_reference.data
        function = self.symbols.get(name)
        if function is None or not function.regions[0].blocks:
            raise error_at(call, f"'@{name}' is called, but has no body here")
        if call in calls:
            raise error_at(call, f"'@{name}' is called recursively, which is not supported")
        if self.op_count > MAX_INLINED_OPS:
            raise error_at(call, f"with its calls inlined, this has over {MAX_INLINED_OPS} ops")
        return function

    def inline(
        self, function: Operation, calls: tuple[Operation, ...], continuation: Segment | None
    ) -> Segment:
        numbers: dict[SSAValue, int] = {}

        def slots(values: Sequence[SSAValue]) -> list[int]:
            for value in values:
                if value not in numbers:
                    numbers[value] = self.new_slot(value.type)
            return [numbers[value] for value in values]

        starts: dict[Block, Segment] = {
            block: Segment(slots(block.args)) for block in function.regions[0].blocks
        }
        for block, segment in starts.items():
            for op in block.ops:
                self.op_count += 1
                step = Step(op, slots(op.operands), slots(op.results), calls)
                if op.name == "arith.constant":
                    self.constants.append(step)
                elif isinstance(op, CallOp):
                    after = Segment(step.results)
                    entry = self.inline(self.callee(op, calls), (*calls, op), after)
                    segment.edges, segment = [Edge(entry, step.operands)], after
                elif op.has_trait(Blocking):
                    after = Segment()
                    blocking = Segment(steps=[step], edges=[Edge(after, [])], is_blocking=True)
                    segment.edges, segment = [Edge(blocking, [])], after
                elif op.successors:
                    targets = zip(op.successors, _edge_arguments(op), strict=True)
                    segment.edges = [Edge(starts[to], slots(values)) for to, values in targets]
                    if len(segment.edges) > 1:
                        segment.end = Step(op, step.operands[:1], [], calls)
                elif not op.has_trait(IsTerminator):
                    segment.steps.append(step)
                elif continuation is None:
                    segment.end = step
                else:
                    segment.edges = [Edge(continuation, step.operands)]
        return next(iter(starts.values()))


def _remove_trivial_parameters(segments: list[Segment]) -> None:
    """Replaces each parameter that only ever gets one value, so that pointers keep their origin."""
    incoming = incoming_edges(segments)
    aliases: dict[int, int] = {}

    def resolve(slot: int) -> int:
        while slot in aliases:
            slot = aliases[slot]
        return slot

    changed = True
    while changed:
        changed = False
        for segment in segments[1:]:
            edges = [edge for _, edge in incoming[segment]]
            for place, parameter in reversed(list(enumerate(segment.parameters))):
                sources = {resolve(edge.arguments[place]) for edge in edges} - {parameter}
                if len(sources) == 1:
                    aliases[parameter], changed = sources.pop(), True
                    for slots in (segment.parameters, *(edge.arguments for edge in edges)):
                        del slots[place]
    for segment in segments:
        for step in (*segment.steps, *([segment.end] if segment.end else [])):
            step.operands = [resolve(slot) for slot in step.operands]
        for edge in segment.edges:
            edge.arguments = [resolve(slot) for slot in edge.arguments]


def _join_chains(segments: list[Segment]) -> None:
    incoming = incoming_edges(segments)
    absorbed = set()
    for segment in segments:
        while segment not in absorbed and len(segment.edges) == 1 and not segment.is_blocking:
            following = segment.edges[0].target
            if following.is_blocking or len(incoming[following]) != 1:
                break
            segment.steps += following.steps
            segment.end, segment.edges = following.end, following.edges
            absorbed.add(following)


def flatten(function: Operation, symbols: Mapping[str, Operation]) -> FlatFunction:
    """`function` holds no `scf`, and `symbols` is `symbols_of` its module."""
    inliner = _Inliner(symbols)
    body = inliner.inline(function, (), None)
    # A fresh entry, since `cf` may branch to the function's first block.
    parameters = [inliner.new_slot(inliner.types[slot]) for slot in body.parameters]
    entry = Segment(parameters, edges=[Edge(body, list(parameters))])
    reachable = reverse_postorder(entry)
    _remove_trivial_parameters(reachable)
    _join_chains(reachable)
    segments = schedule(entry, lambda slot: inliner.new_slot(inliner.types[slot]))
    flat = FlatFunction(function, segments, inliner.constants, inliner.types)
    for step in flat.steps():
        if step.op.dialect_name() == "ref":
            pointers = [s for s in step.operands if isinstance(flat.types[s], PointerType)]
            step.operands += map(flat.origin_of, pointers)
    find_live_slots(segments, {step.results[0] for step in inliner.constants})
    return flat
