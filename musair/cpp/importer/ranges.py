"""Drops the checks that the ranges of integers show to hold."""

from __future__ import annotations

from collections.abc import Iterator

from musair.analysis.ranges import RULES, Range
from musair.cpp.importer import flow
from musair.cpp.importer.ssa import NO_WRAP, Block, Bound, Function, Value
from musair.cpp.importer.ssa.types import I1, Scalar, Type
from musair.hardware.targets import MAX_GRID_EXTENT, TARGETS
from musair.support.graphs import Dominators

_RULES = {op_class.name: rule for op_class, rule in RULES.items()}
_RULES["arith.shrsi"] = _RULES["arith.shrui"]
_MOST_THREADS = max(target.max_threads for target in TARGETS.values())
_IDS = {
    "simt.thread_id": Range(0, _MOST_THREADS - 1),
    "simt.block_dim": Range(1, _MOST_THREADS),
    "simt.block_id": Range(0, MAX_GRID_EXTENT - 1),
    "simt.grid_dim": Range(1, MAX_GRID_EXTENT),
    **dict.fromkeys(("math.ctpop", "math.ctlz", "math.cttz"), Range(0, 64)),
}
_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def _all_of(type: Type) -> Range:
    half = 1 << (type.bits if isinstance(type, Scalar) else 64) - 1
    return Range(-half, half - 1)


def _within(inner: Range | None, outer: Range) -> bool:
    return inner is not None and outer.low <= inner.low <= inner.high <= outer.high


class _Ranges:
    """Follows the dominator tree, so what it knows includes the branches that lead here."""

    def __init__(self, function: Function) -> None:
        self._incoming = flow.incoming_edges(function)
        self._known: dict[Value, Range] = {}
        # For each block on the way here, what was known before its branch was heeded.
        self._before: list[dict[Value, Range]] = []

    def of(self, value: Value) -> Range:
        if value.op == "const" and isinstance(value.type, Scalar):
            return Range(value.signed, value.signed)
        return self._known.get(value) or _all_of(value.type)

    def exact(self, value: Value) -> Range | None:
        """The range of the result before it wraps, if anything is known."""
        if not isinstance(value.type, Scalar) or value.type.kind != "int":
            return None
        if value.op == "arith.extui":
            source = self.of(value.args[0])
            return source if source.low >= 0 else Range(0, 2 * _all_of(value.args[0].type).high + 1)
        rule = _RULES.get(value.op)
        return rule(*map(self.of, value.args)) if rule else _IDS.get(value.op)

    def define(self, value: Value, found: Range | None) -> None:
        if found and _within(found, _all_of(value.type)):
            self._known[value] = found

    def _of_param(self, param: Value, sources: list[Value]) -> Range:
        """A counter that promises not to wrap stays on one side of its start."""
        whole, lows, highs = _all_of(param.type), [], []
        for source in sources:
            counts = source.op == "arith.addi" and source.info == NO_WRAP
            if counts and source.args[0] is param:
                step = self.of(source.args[1])
                lows += [whole.low] * (step.low < 0)
                highs += [whole.high] * (step.high > 0)
            else:
                lows.append(self.of(source).low)
                highs.append(self.of(source).high)
        return Range(min(lows), max(highs))

    def _implied(self, test: Value, holds: bool) -> Iterator[tuple[Value, Range]]:
        if test.op != "arith.cmpi" or test.text[1:] not in _NEGATED:
            return
        relation = test.text[1:] if holds else _NEGATED[test.text[1:]]
        less, more = test.args if relation[0] == "l" else reversed(test.args)
        below, above, gap = self.of(less), self.of(more), relation[1] == "t"
        if test.text[0] == "s":
            yield less, Range(below.low, min(below.high, above.high - gap))
            yield more, Range(max(above.low, below.low + gap), above.high)
        elif above.low >= 0:
            yield less, Range(max(below.low, 0), min(below.high, above.high - gap))

    def enter(self, block: Block) -> None:
        edges = self._incoming[block]
        for place, param in enumerate(block.params if edges else ()):
            self.define(param, self._of_param(param, [edge.args[place] for _, edge in edges]))
        self._before.append({})
        if len(edges) == 1 and (source := edges[0][0]).exit.op == "cond_br":
            for value, found in self._implied(source.exit.args[0], edges[0][1] is source.edges[0]):
                self._before[-1].setdefault(value, self.of(value))
                self.define(value, found)

    def leave(self) -> None:
        self._known.update(self._before.pop())


def _cannot_wrap(value: Value, ranges: _Ranges, exact: Range | None) -> bool:
    whole = _all_of(value.type)
    if value.op not in ("arith.divsi", "arith.remsi"):
        return _within(exact, whole)
    dividend, divisor = map(ranges.of, value.args)
    return dividend.low > whole.low or not divisor.low <= -1 <= divisor.high


def _is_never_true(condition: Value, ranges: _Ranges) -> bool:
    if condition.op != "arith.cmpi" or condition.type != I1 or condition.text != "uge":
        return False
    number, limit = map(ranges.of, condition.args)
    return _within(number, Range(0, limit.low - 1))


def drop_proven_checks(function: Function) -> None:
    ranges = _Ranges(function)
    for block, is_entering in Dominators(function.blocks[0], Block.successors).walk():
        if not is_entering:
            ranges.leave()
            continue
        ranges.enter(block)
        body = []
        for value in block.body:
            value.refresh()
            ranges.define(value, exact := ranges.exact(value))
            if value.info == NO_WRAP and _cannot_wrap(value, ranges, exact):
                value.info = None
            if value.op == "musa.poison" and _is_never_true(value.args[1], ranges):
                value.replacement = value.args[0]
            elif value.op != "musa.in_bounds" or not _within(
                ranges.of(value.args[0]), Range(0, value.info_as(Bound).extent - 1)
            ):
                body.append(value)
        block.body = body
