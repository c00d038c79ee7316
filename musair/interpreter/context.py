"""What an op's semantics can ask of whoever runs it: the host, or a batch of blocks."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from musair.diagnostics import Actor, Fault, FaultKind, Note, Timeout, render
from musair.dialects import musa, ref
from musair.flat.control_flow import Instruction
from musair.interpreter.values import Undefined, Value, first_lane, plain
from musair.runtime.arrays import Array
from musair.runtime.device import Runtime
from musair.runtime.stream_reports import describe


def comes_from_absent_lane(value: Undefined) -> bool:
    return value.origin.op_class is ref.ExchangeOp


def is_poison(value: Undefined) -> bool:
    return value.origin.op_class is musa.PoisonOp


class Misspeculation(Exception):
    """An op has found a fault, but was run for lanes that may never reach it."""


class Context:
    """`instruction` is the op being executed."""

    instruction: Instruction
    is_speculating = False

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.report = runtime.reporter.report
        self.check = runtime.options.check
        self.trace = runtime.options.trace
        # The buffers that shortcuts have found in this turn.
        self.reached: dict[object, Any] = {}

    def actor(self, position: int) -> Actor | None:
        """The thread at this position among the lanes that are executing."""
        return None

    def running(self) -> str:
        return "host code"

    def fault(
        self,
        kind: FaultKind,
        message: str,
        position: int = 0,
        notes: Iterable[Note] = (),
        *,
        buffer: str | None = None,
        element: int | None = None,
    ) -> Fault:
        """A fault of the current op, for the caller to raise, or to `report` if it can go on."""
        if self.is_speculating:
            raise Misspeculation
        actor, instruction = self.actor(position), self.instruction
        where = [Note(f"in {describe(actor)}", instruction.position)] if actor else []
        return Fault(
            kind,
            message,
            instruction.position,
            [*where, *instruction.call_notes(), *notes],
            actors=[actor] if actor else [],
            buffer=buffer,
            element=element,
        )

    def undefined_fault(self, value: Undefined, use: str) -> Fault:
        origin = value.origin
        kind, what, note = FaultKind.UNINITIALIZED, "an uninitialized value", "it was read here"
        if comes_from_absent_lane(value):
            kind, what = FaultKind.WARP_MISUSE, "a value from a lane that took no part in a shuffle"
        elif isinstance(origin.op, musa.PoisonOp):
            kind, what, note = (
                FaultKind.UNDEFINED_BEHAVIOR,
                origin.op.what.data,
                "it comes from here",
            )
        elif origin.op_class in (ref.UndefOp, musa.PackOp):
            note = "it was declared here"
        notes = [Note(note, origin.position), *origin.call_notes()]
        return self.fault(kind, f"{what} is used {use}", first_lane(value.mask), notes)

    def defined(self, value: Value, use: str) -> Array:
        """`value` as a plain array. `use` reads like "as an address"."""
        if type(value) is Undefined:
            raise self.undefined_fault(value, use)
        array: Array = value
        return array

    def wants(self, kind: FaultKind) -> bool:
        """False if the run has gone on from such a fault here, and need not hear of another."""
        reporter = self.runtime.reporter
        return not reporter.has_tolerated or reporter.wants(kind, self.instruction.position)

    def taken_as_is(self, value: Value, use: str) -> Array:
        """As `defined`, for a use that can go on with whatever the bits hold, as a branch can."""
        if type(value) is Undefined:
            self.report(self.undefined_fault(value, use))
        return plain(value)

    def check_time(self) -> None:
        deadline = self.runtime.deadline
        if deadline is not None and time.monotonic() > deadline:
            seconds = self.runtime.options.timeout
            message = f"timed out after {seconds:g} s in {self.running()}"
            raise Timeout(message, self.instruction.position, self.instruction.call_notes())


@contextmanager
def noting_interrupts(context: Context) -> Iterator[None]:
    """Says what was running at Ctrl-C. Overflow and NaN are ordinary results meanwhile."""
    try:
        with np.errstate(all="ignore"):
            yield
    except KeyboardInterrupt as interrupt:
        message = f"{context.running()} was running here"
        interrupt.add_note(render("note", message, context.instruction.position))
        raise
