"""A pipeline as the text that `--pass-pipeline` takes: reading it and writing it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from xdsl.passes import ModulePass

from musair.diagnostics import UsageError
from musair.driver.nesting import ANY_OP, Nested, require_anchor
from musair.driver.pass_hooks import Hook, PassRun
from musair.driver.pass_options import make_pass, options_text
from musair.driver.plugins import Registry

_PIPELINE_ITEM = r"""\s*([\w.-]+)\s*(?:(\()|\{((?:="[^"]*"|='[^']*'|[^}])*+)\})?\s*"""


def split_pipeline(pipeline: str) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """The anchors, name and options of each pass in `builtin.module(a, func.func(b{key=value}))`.

    An outermost `builtin.module` is the module itself, and is left out. So is the heading that
    `--dump-pass-pipeline` prints.
    """
    anchors: list[str] = []
    rest = pipeline.strip()
    if rest.startswith("Pass Manager with "):
        rest = rest.partition(":")[2].lstrip()
    while rest:
        if rest[0] == ")" and anchors:
            anchors, rest = anchors[:-1], rest[1:].lstrip()
        elif rest[0] == ",":
            rest = rest[1:].lstrip()
        elif match := re.match(_PIPELINE_ITEM, rest):
            rest = rest[match.end() :]
            if match[2]:
                require_anchor(match[1])
                anchors.append(match[1])
            else:
                is_whole = anchors[:1] in (["builtin.module"], [ANY_OP])
                yield tuple(anchors[1:] if is_whole else anchors), match[1], match[3] or ""
        else:
            raise UsageError(f"cannot read the pass pipeline from '{rest}' on")
    if anchors:
        raise UsageError(f"the pass pipeline '{pipeline}' lacks a ')'")


def passes_in(pipeline: str, registry: Registry) -> list[ModulePass]:
    passes = []
    for anchors, name, options in split_pipeline(pipeline):
        made = make_pass(registry.find(name), options)
        passes.append(Nested(made, anchors) if anchors else made)
    return passes


def pass_flag(module_pass: ModulePass) -> str:
    """The flag of musa-opt that runs the pass again."""
    if isinstance(module_pass, Nested):
        inner = f"{module_pass.name}{{{options_text(module_pass.inner)}}}"
        opened = "".join(f"{anchor}(" for anchor in module_pass.anchors)
        return f"--pass-pipeline=builtin.module({opened}{inner}{')' * len(module_pass.anchors)})"
    options = options_text(module_pass)
    return f"--{module_pass.name}={options}" if options else f"--{module_pass.name}"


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
