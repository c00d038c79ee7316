"""What each pass did, in numbers."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import ModuleOp

from musair.analysis.op_counts import count_by_name
from musair.driver.nesting import Nested
from musair.driver.pass_hooks import Hook, PassRun
from musair.rewrite.remarks import counting

_RULE = f"==={'-' * 73}==="
_TITLE = f"{' ' * 25}... Pass statistics report ..."
_MOST_NAMES = 3


def _commonest(ops: Counter[str]) -> str:
    names = sorted(ops, key=lambda name: (-ops[name], name))
    shown = [f"{ops[name]} {name}" for name in names[:_MOST_NAMES]]
    return ", ".join([*shown, "..."] if names[_MOST_NAMES:] else shown)


class _Figures:
    """Those of one pass. Its own counters are kept by name, with their descriptions."""

    def __init__(self) -> None:
        self.added, self.removed, self.own = Counter[str](), Counter[str](), Counter[str]()
        self.descriptions: dict[str, str] = {}

    def add(self, name: str, amount: int, description: str) -> None:
        self.own[name] += amount
        self.descriptions[name] = description or self.descriptions.get(name, "")

    def lines(self, *, by_op: bool) -> Iterator[str]:
        rows = [(self.own[name], name, self.descriptions[name]) for name in sorted(self.own)]
        for verb, ops in (("added", self.added), ("removed", self.removed)):
            commonest = f": {_commonest(ops)}" if ops and not by_op else ""
            rows.append((ops.total(), f"ops-{verb}", f"Ops {verb}{commonest}"))
            if by_op:
                rows += ((ops[name], f"  {name}", verb) for name in sorted(ops))
        digits, width = (max(len(str(row[column])) for row in rows) for column in (0, 1))
        for value, name, description in rows:
            yield f"(S) {value:>{digits}} {name:<{width}} - {description}".rstrip(" -")


class Statistics(Hook):
    """Sums over all the modules that go through the pipeline.

    With `as_list`, passes of one name are summed too, and sorted. `by_op` adds a row per op name.
    """

    def __init__(self, *, as_list: bool = False, by_op: bool = False) -> None:
        self._as_list, self._by_op = as_list, by_op
        # By the headings that lead to a pass, and by how often those have come before.
        self._passes: dict[tuple[tuple[str, ...], int], _Figures] = {}
        self._module: ModuleOp | None = None
        self._seen = Counter[tuple[str, ...]]()

    def _figures_of(self, run: PassRun) -> _Figures:
        if run.module is not self._module or self._as_list:
            self._module, self._seen = run.module, Counter()
        anchors = run.module_pass.anchors if isinstance(run.module_pass, Nested) else ()
        outer = [run.sequence.name] if run.sequence else [f"'{a}' Pipeline" for a in anchors]
        path = (*(() if self._as_list else outer), run.module_pass.name)
        self._seen[path] += 1
        return self._passes.setdefault((path, self._seen[path]), _Figures())

    @contextmanager
    def around_pass(self, run: PassRun) -> Iterator[None]:
        figures, before = self._figures_of(run), set(run.module.walk())
        try:
            with counting(figures.add):
                yield
        finally:
            after = set(run.module.walk())
            figures.added += count_by_name(after - before)
            figures.removed += count_by_name(before - after)

    def report(self) -> str:
        lines = [_RULE, _TITLE, _RULE]
        last: tuple[str, ...] = ()
        for key in sorted(self._passes) if self._as_list else self._passes:
            path = key[0]
            for depth, heading in enumerate(path):
                if path[: depth + 1] != last[:-1][: depth + 1] or depth == len(path) - 1:
                    lines.append("  " * depth + heading)
            rows = self._passes[key].lines(by_op=self._by_op)
            lines += ("  " * len(path) + row for row in rows)
            last = path
        return "\n".join([*lines, ""])
