"""What `RunOptions.on_launch` hears of each launch. Nothing imports this unless someone listens.

    def listen(event: LaunchEvent) -> None:
        if event.moment is Moment.AFTER:
            kept[event.number] = {each.name: each.read() for each in event.buffers}

    run_program(program, arguments, on_launch=listen)

A launch is heard of when its turn comes, which for one in the backlog is after later calls of the
host. One that is still waiting when the run ends, as in a deadlock, has no second event.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from musair.diagnostics import Fault, Position
from musair.dialects import musa
from musair.runtime.backlog import Steps
from musair.runtime.launch_buffers import BufferFinder, Launch, LaunchBuffer
from musair.runtime.mirrors import Mirrors


class Moment(StrEnum):
    BEFORE = "before"
    AFTER = "after"
    # In place of `AFTER`. The buffers are as the fault left them.
    FAULT = "fault"


class LaunchEvent(NamedTuple):
    """`number` counts a run's launches from 0, as the host issues them. `position` is the call."""

    moment: Moment
    number: int
    launch: Launch
    position: Position | None
    # The same in both events of a launch. Their contents change, so read them at once.
    buffers: Sequence[LaunchBuffer]

    @property
    def kernel(self) -> str:
        return self.launch.kernel.name


class LaunchListeners:
    """Those of one run."""

    def __init__(
        self, listeners: Sequence[Callable[[LaunchEvent], object]], mirrors: Mirrors
    ) -> None:
        self._listeners, self._mirrors = listeners, mirrors
        self._count = 0
        self.finder = BufferFinder()

    def around(self, steps: Steps, launch: Launch, op: musa.LaunchOp | None) -> Steps:
        """Call it as the launch is issued. `op` is absent where the host is C++ or Python."""
        number, self._count = self._count, self._count + 1
        buffers = self.finder.buffers_of(launch, op)
        event = LaunchEvent(Moment.BEFORE, number, launch, launch.runtime.position, buffers)
        return self._told(steps, event)

    def _told(self, steps: Steps, event: LaunchEvent) -> Steps:
        live = [each for each in event.buffers if not each.allocation.is_freed]
        event = event._replace(buffers=live)
        for allocation in self._mirrors.mapped.intersection(each.allocation for each in live):
            self._mirrors.fetch(allocation, 0, allocation.size)
        self._tell(event)
        try:
            yield from steps
        except Fault:
            self._tell(event._replace(moment=Moment.FAULT))
            raise
        self._tell(event._replace(moment=Moment.AFTER))

    def _tell(self, event: LaunchEvent) -> None:
        for listener in self._listeners:
            listener(event)
