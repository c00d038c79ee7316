"""A pipeline as text that `--pass-pipeline` reads back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from xdsl.passes import ModulePass

from musair.driver.nesting import Nested
from musair.driver.pass_hooks import Hook, PassRun
from musair.driver.pass_options import options_text


class PipelineRecord(Hook):
    """The passes that have run. A sequence counts as one, unless a pass was inserted into it."""

    def __init__(self) -> None:
        self._runs: list[PassRun] = []

    @property
    def passes(self) -> list[ModulePass]:
        return [run.module_pass for run in self._runs]

    @contextmanager
    def around_pass(self, run: PassRun) -> Iterator[None]:
        self._runs.append(run)
        yield

    @contextmanager
    def around_sequence(self, run: PassRun) -> Iterator[None]:
        start = len(self._runs)
        try:
            yield
        finally:
            if all(step.sequence is run.module_pass for step in self._runs[start:]):
                self._runs[start:] = [run]


def _items(passes: Sequence[ModulePass], depth: int) -> Iterator[str]:
    """Of a pipeline that is `depth` anchors below the module."""

    def anchors(each: ModulePass) -> tuple[str, ...]:
        return each.anchors[depth : depth + 1] if isinstance(each, Nested) else ()

    for anchor, group in groupby(passes, anchors):
        if anchor:
            yield _nested(anchor[0], list(_items(list(group), depth + 1)), depth + 1)
            continue
        for each in group:
            options = options_text(each.inner if isinstance(each, Nested) else each, defaults=True)
            yield f"{each.name}{{{options}}}" if options else each.name


def _nested(anchor: str, items: Sequence[str], depth: int) -> str:
    margin = "  " * depth
    lines = ",\n".join(f"{margin}  {item}" for item in items)
    return f"{anchor}(\n{lines}\n{margin})"


def pipeline_text(passes: Sequence[ModulePass]) -> str:
    """As mlir-opt's `--dump-pass-pipeline` has it."""
    items = list(_items(passes, 0))
    return f"Pass Manager with {len(items)} passes:\n{_nested('builtin.module', items, 0)}\n"
