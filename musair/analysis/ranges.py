"""The least and greatest value that an integer can have, which tells what needs no check."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, IntegerType, ModuleOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from musair.analysis.dataflow import counted_by
from musair.analysis.integer_ops import ZERO_EXTENSIONS, width_of
from musair.analysis.launches import launches_by_kernel
from musair.analysis.symbols import name_of
from musair.dialects import musa
from musair.dialects.base import Mixed, constant_int
from musair.dialects.common.thread_ops import BlockDimBase, BlockIdBase, IdBase, ThreadIdBase
from musair.dialects.traits import enclosing_function
from musair.hardware.targets import MAX_GRID_EXTENT, TARGETS
from musair.upstream import arith, memref, scf

# No run gets through this many iterations of one loop.
_MOST_TRIPS = 2**44
# Longer chains of arithmetic are not followed, so that no query recurses far.
_DEEPEST = 40


class Range(NamedTuple):
    """Both ends are included, and are signed."""

    low: int
    high: int


_SIZES = Range(0, 2**62)
_UNBOUNDED = Range(-(2**64), 2**64)
_LARGEST_EXTENT = {
    "block": max(target.max_threads for target in TARGETS.values()),
    "grid": MAX_GRID_EXTENT,
}


def _all_of(type: Attribute) -> Range:
    half = 2 ** max(width_of(type) - 1, 0)
    return Range(-half, half - 1)


def _hull(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return Range(min(lows), max(highs))


def _product(a: Range, b: Range) -> Range:
    corners = [x * y for x, y in product(a, b)]
    return Range(min(corners), max(corners))


def _quotient(a: Range, b: Range) -> Range | None:
    return Range(a.low // b.high, a.high // b.low) if a.low >= 0 and b.low > 0 else None


def _remainder(a: Range, b: Range) -> Range | None:
    return Range(0, b.high - 1) if b.low > 0 else None


def _masked(a: Range, b: Range) -> Range | None:
    highs = [each.high for each in (a, b) if each.low >= 0]
    return Range(0, min(highs)) if highs else None


def _powers(shift: Range) -> Range:
    """A shift that may be out of range counts as a factor too large to bound anything."""
    return Range(2**shift.low, 2**shift.high) if shift.low >= 0 and shift.high < 64 else _UNBOUNDED


# Each gives the exact result, before it wraps, or None if nothing is known.
RULES: dict[type[Operation], Callable[..., Range | None]] = {
    arith.AddiOp: lambda a, b: Range(a.low + b.low, a.high + b.high),
    arith.SubiOp: lambda a, b: Range(a.low - b.high, a.high - b.low),
    arith.MuliOp: _product,
    arith.ShLIOp: lambda a, b: _product(a, _powers(b)),
    arith.ShRUIOp: lambda a, b: _quotient(a, _powers(b)),
    **dict.fromkeys((arith.DivUIOp, arith.DivSIOp, arith.FloorDivSIOp), _quotient),
    arith.RemUIOp: _remainder,
    arith.RemSIOp: lambda a, b: _remainder(a, b) if a.low >= 0 else None,
    arith.AndIOp: _masked,
    arith.MinUIOp: _masked,
    arith.MinSIOp: lambda a, b: Range(min(a.low, b.low), min(a.high, b.high)),
    arith.MaxSIOp: lambda a, b: Range(max(a.low, b.low), max(a.high, b.high)),
    arith.SelectOp: lambda condition, a, b: _hull((a, b)),
    **dict.fromkeys((arith.IndexCastOp, arith.ExtSIOp, arith.TruncIOp), lambda a: a),
}


def _conjuncts(condition: SSAValue) -> list[SSAValue]:
    found = [condition]
    for each in found:
        if isinstance(each.owner, arith.AndIOp) and len(found) < _DEEPEST:
            found += each.owner.operands
    return found


def _guards(op: Operation) -> Iterator[arith.CmpiOp]:
    """The comparisons that are true wherever `op` runs."""
    while (parent := op.parent_op()) is not None:
        if isinstance(parent, scf.IfOp) and op.parent_region() is parent.true_region:
            tests = (each.owner for each in _conjuncts(parent.cond))
            yield from (test for test in tests if isinstance(test, arith.CmpiOp))
        op = parent


def _launches_in(module: ModuleOp) -> dict[Operation, list[musa.LaunchOp]]:
    """The launches of each kernel that has any, and a body."""
    by_name = launches_by_kernel(module)
    defined = (op for op in module.ops if op.regions and op.regions[0].blocks)
    return {op: by_name[name] for op in defined if (name := name_of(op)) and name in by_name}


class Ranges:
    """What holds in every run. Given a module, it also knows what the launches give each kernel."""

    def __init__(self, module: ModuleOp | None = None) -> None:
        self._found: dict[SSAValue, Range] = {}
        self._extents: dict[tuple[Operation | None, str, int], Range] = {}
        self.launches = _launches_in(module) if module else {}
        for kernel, launches in self.launches.items():
            self._note_launches(kernel, launches)

    def _note_launches(self, kernel: Operation, launches: list[musa.LaunchOp]) -> None:
        for name in _LARGEST_EXTENT:
            lists = dict.fromkeys(tuple(launch.mixed(name)) for launch in launches)
            for axis in range(len(musa.Axis)) if all(lists) else ():
                extents = (self.of(each[axis] if axis < len(each) else 1) for each in lists)
                self._extents[kernel, name, axis] = _hull(extents)
        for parameter in kernel.regions[0].blocks[0].args:
            if isinstance(parameter.type, IntegerType | IndexType):
                given = (self.of(launch.arguments[parameter.index]) for launch in launches)
                self._found[parameter] = _hull(given)

    def of(self, value: Mixed, depth: int = 0) -> Range:
        if isinstance(value, int):
            return Range(value, value)
        if value not in self._found:
            whole = _all_of(value.type)
            found = self._derive(value, depth + 1) if depth < _DEEPEST else None
            fits = found is not None and whole.low <= found.low <= found.high <= whole.high
            self._found[value] = found if found and fits else whole
        return self._found[value]

    def limits(self, index: Mixed, op: Operation) -> Iterator[SSAValue]:
        """Values that the loops and branches around `op` keep above `index`, seen as unsigned."""
        is_natural = self.of(index).low >= 0
        if (loop := counted_by(index)) and (is_natural or scf.is_unsigned(loop)):
            yield loop.ub
        for test in _guards(op):
            predicate = arith.predicate(test)
            if test.lhs is index and (predicate == "ult" or (predicate == "slt" and is_natural)):
                yield test.rhs

    def steps_forward(self, loop: scf.ForOp) -> bool:
        """Whether the step is known to be positive, as the loop reads it."""
        step = self.of(loop.step)
        return step.low > 0 or (scf.is_unsigned(loop) and step.high < 0)

    def may_wrap(self, loop: scf.ForOp) -> bool:
        """Whether adding the step to the last counter may leave the range of their type."""
        step, counter = self.of(loop.step), self._counter(loop, 0)
        if step == (1, 1):
            return False
        if counter is None or (scf.is_unsigned(loop) and step.low < 0):
            return True
        return counter.high + step.high > _all_of(loop.step.type).high

    def _derive(self, value: SSAValue, depth: int) -> Range | None:
        if (known := constant_int(value)) is not None:
            return Range(known, known)
        if isinstance(op := value.owner, Block):
            loop = counted_by(value)
            return self._counter(loop, depth) if loop else None
        if isinstance(op, IdBase):
            return self._id(op)
        if isinstance(op, memref.DimOp):
            return _SIZES
        if isinstance(op, ZERO_EXTENSIONS):
            source = self.of(op.operands[0], depth)
            return source if source.low >= 0 else Range(0, 2 ** width_of(op.operands[0].type) - 1)
        rule = RULES.get(type(op))
        return rule(*(self.of(operand, depth) for operand in op.operands)) if rule else None

    def _id(self, op: IdBase) -> Range:
        name = "block" if isinstance(op, ThreadIdBase | BlockDimBase) else "grid"
        is_counter = isinstance(op, ThreadIdBase | BlockIdBase)
        key = enclosing_function(op), name, list(musa.Axis).index(op.axis.data)
        low, high = self._extents.get(key, _SIZES)
        # A launch with any other extent is refused.
        low, high = max(low, 1), min(high, _LARGEST_EXTENT[name])
        return Range(0, high - 1) if is_counter else Range(low, high)

    def _counter(self, loop: scf.ForOp, depth: int) -> Range | None:
        first, limit, step = (self.of(each, depth) for each in (loop.lb, loop.ub, loop.step))
        if scf.is_unsigned(loop) and min(first.low, limit.low, step.low) < 0:
            return None
        last = min(limit.high - 1, first.high + step.high * _MOST_TRIPS)
        if first.low == first.high and step.low == step.high > 0:
            last -= (last - first.low) % step.low
        return Range(first.low, max(first.low, last))
