"""What the code of one collective works with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from xdsl.ir import Operation

from musair.flat.operands import Fields
from musair.native.layout import Status
from musair.native.llvm import I64, Value
from musair.native.planning.stages import HANDED_OVER, HELD, Collective
from musair.native.scope import FunctionScope, Thread


class CollectiveSite:
    def __init__(self, scope: FunctionScope, collective: Collective) -> None:
        self.scope = scope
        self.code = scope.code
        self.instruction = collective.instruction
        self.row = scope.plan.rows[collective.basic_block]
        self.next_row = scope.plan.rows[collective.basic_block.edges[0].target]
        # Each operand's register by name. A constant in a list is an array.
        self.registers: dict[str, Any] = Fields(collective.instruction)(
            collective.instruction.inputs
        )

    def operand(self, name: str, thread: Value) -> Value:
        return Thread(self.scope, thread)[self.registers[name]]

    def number(self, name: str, thread: Value) -> Value:
        return self.operand(name, thread).resize(I64, signed=True)

    def numbers(self, name: str, thread: Value) -> list[Value]:
        values = Thread(self.scope, thread)
        return [
            values[entry].resize(I64, signed=True)
            if isinstance(entry, int)
            else self.code.word(entry.item())
            for entry in self.registers[name]
        ]

    def give(self, start: Value, lanes: Value, result: Callable[[Value], Value]) -> None:
        """`result` gives the op's result for a thread."""
        with self.code.each_bit(lanes) as lane:
            thread = start + lane
            Thread(self.scope, thread).put(self.instruction.results[0], result(thread))

    def release(self, start: Value, lanes: Value) -> None:
        """Lets these lanes go on past the op."""
        self.scope.move_lanes(self.row, self.next_row, start, lanes)

    def hand_over(self) -> None:
        self.scope.leave(Status.HANDED_OVER, self.instruction)

    def require(self, holds: Value) -> None:
        """Leaves it to the interpreter to say what is wrong, so nothing may have changed yet."""
        with self.code.unless(holds):
            self.hand_over()

    @contextmanager
    def each_run(self, count: int, *, unheld: bool = False) -> Iterator[tuple[Value, Value]]:
        """Over the aligned groups of `count` threads of which any have come to this op.

        Gives a group's first thread, and a mask of those lanes. `unheld` leaves out the lanes that
        are held because another of their warp waits.
        """
        with self.code.loop(self.scope.plan.threads, count) as start:
            lanes = self.scope.lanes(self.row, start, count)
            lanes = lanes & ~self.scope.lanes(HELD, start, count) if unheld else lanes
            with self.code.when(lanes.differs(0)):
                yield start, lanes

    @contextmanager
    def once_per_warp(self) -> Iterator[tuple[Value, Value, Value]]:
        """Gives what `each_run` does, and the first thread that is here."""
        with self.each_run(self.scope.layout.warp_size, unheld=True) as (start, lanes):
            yield start, lanes, start + lanes.lowest_bit()
            self.release(start, lanes)

    @contextmanager
    def each_meeting(self, count: int) -> Iterator[Value]:
        """Over the first threads of the aligned runs that are all here."""
        with self.each_run(count) as (start, lanes), self.code.when(lanes.equals(-1)):
            yield start
            self.release(start, lanes)


_Writer = Callable[[CollectiveSite], None]
COLLECTIVES: dict[type[Operation], _Writer] = dict.fromkeys(HANDED_OVER, CollectiveSite.hand_over)


def collective(*classes: type[Operation]) -> Callable[[_Writer], _Writer]:
    def register(writer: _Writer) -> _Writer:
        COLLECTIVES.update(dict.fromkeys(classes, writer))
        return writer

    return register
