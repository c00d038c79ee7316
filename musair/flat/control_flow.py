"""Functions of the last level as graphs of basic blocks, in the order that engines run them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.ir import Operation

from musair.diagnostics import Note, Position
from musair.support import graphs
from musair.upstream.locations import Frame, frames_of, position_of

# The innermost call and the path to it. Calls share their callers' path.
CallPath = tuple[()] | tuple[Operation, "CallPath"]


@dataclass(eq=False)
class Instruction:
    """One op on one call path. Its operands and results are numbered registers.

    For each pointer among a `ref` op's operands, `origins` has the one that it was computed from.
    An inlined `func.return` is an instruction only if it `ends` the life of some local arrays.
    """

    op: Operation
    operands: list[int]
    results: list[int]
    calls: CallPath
    origins: list[int] = field(default_factory=list)
    ends: Sequence[Instruction] = ()

    @property
    def inputs(self) -> list[int]:
        """All that it reads, in the order in which an engine is given them."""
        return self.operands + self.origins

    @property
    def op_class(self) -> type[Operation]:
        return type(self.op)

    @cached_property
    def position(self) -> Position | None:
        return position_of(self.op)

    def frames(self) -> list[Frame]:
        """Its own place and that of each call that leads to it, the innermost first."""
        frames, path = frames_of(self.op), self.calls
        while path:
            call, path = path
            frames += frames_of(call)
        return frames

    def call_notes(self) -> list[Note]:
        """For the frames other than its `position`: the user's, and then those of libraries."""
        frames, position = self.frames(), self.position
        if own := next((frame for frame in frames if frame.position == position), None):
            frames.remove(own)
        return [
            Note(
                f"inside the library function '{frame.function}'"
                if frame.is_library
                else "called from here",
                frame.position,
                is_frame=True,
            )
            for frame in sorted(frames, key=lambda frame: frame.is_library)
        ]


@dataclass(eq=False)
class Edge:
    target: BasicBlock
    arguments: list[int]


@dataclass(eq=False)
class BasicBlock:
    """A basic block. A blocking op has one to itself.

    With several edges, `end` is a branch on its one operand: `cf.cond_br` has the true edge first
    and `cf.switch` the default. With none, it is a return of its operands.
    """

    parameters: list[int] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    end: Instruction | None = None
    edges: list[Edge] = field(default_factory=list)
    is_blocking: bool = False
    index: int = 0
    # For a loop's latch: its basic blocks, which are contiguous and end with this one.
    loop: range | None = None
    live_in: frozenset[int] = frozenset()
    # The inlined calls whose functions begin in it.
    entered: list[CallPath] = field(default_factory=list)

    def successors(self) -> list[BasicBlock]:
        return [edge.target for edge in self.edges]


def incoming_edges(
    basic_blocks: Iterable[BasicBlock],
) -> dict[BasicBlock, list[tuple[BasicBlock, Edge]]]:
    incoming: dict[BasicBlock, list[tuple[BasicBlock, Edge]]] = {
        basic_block: [] for basic_block in basic_blocks
    }
    for basic_block in incoming:
        for edge in basic_block.edges:
            if edge.target in incoming:
                incoming[edge.target].append((basic_block, edge))
    return incoming


def _single_latch(members: list[BasicBlock], copy_register: Callable[[int], int]) -> BasicBlock:
    """With two back edges, half a warp would start the next iteration before the other half."""
    header = members[0]
    back = [(source, edge) for source in members for edge in source.edges if edge.target is header]
    source = back[0][0]
    if len(back) == 1 and len(source.edges) == 1 and not source.is_blocking:
        return source
    parameters = [copy_register(register) for register in header.parameters]
    latch = BasicBlock(parameters, edges=[Edge(header, list(parameters))])
    for _, edge in back:
        edge.target = latch
    members.append(latch)
    return latch


def schedule(entry: BasicBlock, copy_register: Callable[[int], int]) -> list[BasicBlock]:
    """Orders basic blocks so that always running the earliest one makes lanes reconverge.

    That is reverse postorder with each loop contiguous and its one latch last. A cycle with
    several entries counts as a loop too. Nothing may branch to `entry`.
    """
    order: list[BasicBlock] = []

    def place(header: BasicBlock, body: set[BasicBlock]) -> None:
        _, *rest = graphs.strong_components(
            header, lambda block: [each for each in block.successors() if each in body]
        )
        order.append(header)
        for members in rest:
            if len(members) == 1 and members[0] not in members[0].successors():
                order.extend(members)
                continue
            latch, first = _single_latch(members, copy_register), len(order)
            place(members[0], set(members[1:]))
            latch.loop = range(first, len(order))

    place(entry, set(graphs.reachable(entry.successors(), BasicBlock.successors)))
    for index, basic_block in enumerate(order):
        basic_block.index = index
    return order


def find_live_registers(basic_blocks: list[BasicBlock], ignored: Collection[int]) -> None:
    """Sets each basic block's `live_in`, which leaves out its parameters."""
    incoming = incoming_edges(basic_blocks)
    defined: dict[BasicBlock, set[int]] = {}
    for basic_block in basic_blocks:
        instructions = [*basic_block.instructions, *([basic_block.end] if basic_block.end else [])]
        defined[basic_block] = {
            *basic_block.parameters,
            *(register for s in instructions for register in s.results),
        }
        used = {register for instruction in instructions for register in instruction.inputs}
        used.update(register for edge in basic_block.edges for register in edge.arguments)
        basic_block.live_in = frozenset(
            register for register in used - defined[basic_block] if register not in ignored
        )
    pending = list(basic_blocks)
    while pending:
        basic_block = pending.pop()
        for source, _ in incoming[basic_block]:
            if added := basic_block.live_in - defined[source] - source.live_in:
                source.live_in |= added
                pending.append(source)
