"""What the pass manager does around each pass: the interface, remarks and timing."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.diagnostics import Remark
from musair.passes.sequence import PassSequence
from musair.rewrite.remarks import listening


class PassRun(NamedTuple):
    """`sequence` is the one of which the pass is a step."""

    module_pass: ModulePass
    module: ModuleOp
    sequence: PassSequence | None


class Hook:
    def around_pass(self, run: PassRun) -> AbstractContextManager[None]:
        """The block applies the pass and verifies its result."""
        return nullcontext()

    def around_sequence(self, run: PassRun) -> AbstractContextManager[None]:
        """The block runs the steps, and the passes that are inserted between them."""
        return nullcontext()

    def report(self) -> str:
        """What it has to say once all passes have run."""
        return ""


class Remarks(Hook):
    def __init__(self, take: Callable[[Remark], None]) -> None:
        self.take = take

    def around_pass(self, run: PassRun) -> AbstractContextManager[None]:
        return listening(lambda message, position: self.take(Remark(message, position)))


class Timing(Hook):
    def __init__(self) -> None:
        # For each pass, the seconds of each of its steps. Those of a plain pass are under "".
        self._seconds: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))

    @contextmanager
    def of(self, name: str, step: str = "") -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[name][step] += time.perf_counter() - start

    def around_pass(self, run: PassRun) -> AbstractContextManager[None]:
        name = run.module_pass.name
        return self.of(run.sequence.name, name) if run.sequence else self.of(name)

    def report(self) -> str:
        rows: list[tuple[str, float]] = []
        for name, steps in self._seconds.items():
            rows.append((name, sum(steps.values())))
            rows += ((f"  {step}", seconds) for step, seconds in steps.items() if step)
        total = sum(sum(steps.values()) for steps in self._seconds.values()) or 1.0
        rows.append(("Total", total))
        lines = (f"{seconds:10.4f} ({seconds / total:6.1%})  {name}" for name, seconds in rows)
        heading = "Execution time report (wall seconds; a pass includes verifying its result)"
        return "\n".join([heading, *lines])
