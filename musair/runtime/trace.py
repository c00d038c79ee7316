"""What one run on the interpreter did, for a caller that asks."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Protocol

from musair.diagnostics import Actor
from musair.flat.control_flow import BasicBlock
from musair.runtime.image import Extents


class _Launch(Protocol):
    grid: Extents
    block: Extents


@dataclass
class Printout:
    """What the threads of one launch printed, call by call."""

    launch: _Launch
    by_thread: dict[object, list[bytes]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class Trace:
    basic_blocks: set[BasicBlock] = field(default_factory=set)
    printouts: list[Printout] = field(default_factory=list)

    def add_print(self, launch: _Launch, actor: Actor, text: bytes) -> None:
        if not text:
            return
        if not self.printouts or self.printouts[-1].launch is not launch:
            self.printouts.append(Printout(launch))
        self.printouts[-1].by_thread[actor.block, actor.thread].append(text)
