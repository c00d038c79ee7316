"""What the pass manager does around each pass: printing, timing and remarks."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.diagnostics import MusairError, Remark
from musair.passes.sequence import PassSequence
from musair.rewrite.remarks import listening
from musair.upstream.printer import print_module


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


class Remarks(Hook):
    def __init__(self, take: Callable[[Remark], None]) -> None:
        self.take = take

    def around_pass(self, run: PassRun) -> AbstractContextManager[None]:
        return listening(lambda message, position: self.take(Remark(message, position)))


@dataclass(eq=False, repr=False)
class PrintIr(Hook):
    """The fields are named after mlir-opt's flags. A sequence is printed only if it is named."""

    write: Callable[[str], None]
    before: Collection[str] = ()
    after: Collection[str] = ()
    before_all: bool = False
    after_all: bool = False
    after_change: bool = False
    after_failure: bool = False
    generic: bool = False
    debuginfo: bool = False

    def _text(self, module: ModuleOp) -> str:
        return print_module(module, generic=self.generic, debuginfo=self.debuginfo)

    def _dump(self, heading: str, text: str) -> None:
        self.write(f"// -----// IR Dump {heading} //----- //\n{text}")

    @contextmanager
    def _dumping(self, run: PassRun, *, before: bool, after: bool) -> Iterator[None]:
        name = run.module_pass.name
        old = self._text(run.module) if before or (after and self.after_change) else ""
        if before:
            self._dump(f"Before {name}", old)
        yield
        if after and ((new := self._text(run.module)) != old or not self.after_change):
            self._dump(f"After {name}", new)

    def around_sequence(self, run: PassRun) -> AbstractContextManager[None]:
        name = run.module_pass.name
        return self._dumping(run, before=name in self.before, after=name in self.after)

    @contextmanager
    def around_pass(self, run: PassRun) -> Iterator[None]:
        name = run.module_pass.name
        before = self.before_all or name in self.before
        after = self.after_all or name in self.after or (self.after_change and not self.after)
        try:
            with self._dumping(run, before=before, after=after):
                yield
        except MusairError:
            if self.after_failure:
                try:
                    # Custom syntax takes a valid op for granted.
                    broken = print_module(run.module, generic=True, debuginfo=self.debuginfo)
                except Exception as error:
                    broken = f"// It cannot be printed: {error}"
                self._dump(f"After {name} Failed", broken)
            raise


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
