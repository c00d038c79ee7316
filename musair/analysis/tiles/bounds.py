"""Bounds and divisors of a kernel's indices, which let accesses be wide and unmasked."""

from collections.abc import Callable, Sequence
from itertools import product
from math import gcd, inf

from xdsl.dialects.builtin import IndexType
from xdsl.ir import BlockArgument, Operation, SSAValue

from musair.analysis.dataflow import counted_by
from musair.analysis.tiles.memrefs import allocation_offset, parameter_behind
from musair.dialects import musa, tile
from musair.dialects.base import Mixed, constant_int
from musair.dialects.common.tiles import shape_of
from musair.upstream import arith, memref, scf

Range = tuple[float, float]
_ANY: Range = (-inf, inf)
WIDEST_ACCESS = 16
# Below this an index cannot have wrapped round.
_LARGEST = 2**62


def _is_index(value: SSAValue) -> bool:
    return isinstance(value.type, IndexType)


def _product(a: Range, b: Range) -> Range:
    corners = [x * y if x and y else 0 for x, y in product(a, b)]
    return min(corners), max(corners)


def _quotient(a: Range, b: Range) -> Range:
    if a[0] < 0 or b[0] < 0:
        return _ANY
    return 0, a[1] if a[1] == inf else a[1] // max(b[0], 1)


def _remainder(a: Range, b: Range) -> Range:
    return (0, min(a[1], b[1] - 1)) if a[0] >= 0 and b[0] >= 0 else _ANY


_RULES: dict[type[Operation], Callable[[Range, Range], Range]] = {
    arith.AddiOp: lambda a, b: (a[0] + b[0], a[1] + b[1]),
    arith.SubiOp: lambda a, b: (a[0] - b[1], a[1] - b[0]),
    arith.MuliOp: _product,
    arith.DivUIOp: _quotient,
    arith.DivSIOp: _quotient,
    arith.FloorDivSIOp: _quotient,
    arith.RemUIOp: _remainder,
    arith.RemSIOp: _remainder,
    arith.MinSIOp: lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    arith.MaxSIOp: lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
}


class IndexBounds:
    """What holds of each index in all the launches of a kernel."""

    def __init__(self, kernel: tile.KernelOp, launches: Sequence[musa.LaunchOp]) -> None:
        self._grids = {(*launch.known("grid"), 1, 1) for launch in launches}
        self._arguments = {tuple(launch.arguments) for launch in launches}
        self._found: dict[SSAValue, Range] = {}
        self._divisors: dict[SSAValue, int] = {}
        # In program order, so that no query recurses far.
        for index in (each for op in kernel.walk() for each in op.results if _is_index(each)):
            self.of(index)
            self.divisor(index)

    def divisor(self, index: Mixed) -> int:
        """A divisor of the index that is a power of two, and at most WIDEST_ACCESS."""
        if (known := constant_int(index)) is not None:
            return gcd(known, WIDEST_ACCESS)
        assert not isinstance(index, int)
        if index not in self._divisors:
            op, found = index.owner, 1
            if isinstance(op, arith.AddiOp | arith.SubiOp):
                found = min(map(self.divisor, op.operands))
            elif isinstance(op, arith.MuliOp):
                found = self.divisor(op.lhs) * self.divisor(op.rhs)
            elif loop := counted_by(index):
                found = min(self.divisor(loop.lb), self.divisor(loop.step))
            self._divisors[index] = min(found, WIDEST_ACCESS)
        return self._divisors[index]

    def alignment(self, memory: SSAValue) -> int:
        """That of a memref's first element, in bytes."""
        if not (self._arguments and parameter_behind(memory) is memory):
            return 1
        assert isinstance(memory, BlockArgument)
        offsets = map(allocation_offset, {each[memory.index] for each in self._arguments})
        return gcd(WIDEST_ACCESS, *(1 if offset is None else offset for offset in offsets))

    def of(self, value: Mixed) -> Range:
        if (known := constant_int(value)) is not None:
            return known, known
        assert not isinstance(value, int)
        if value not in self._found:
            low, high = self._derive(value) if _is_index(value) else _ANY
            wraps = any(_LARGEST < abs(bound) < inf for bound in (low, high))
            self._found[value] = _ANY if wraps else (low, high)
        return self._found[value]

    def _derive(self, value: SSAValue) -> Range:
        op = value.owner
        if not isinstance(op, Operation):
            loop = counted_by(value)
            return self._counter(loop) if loop else _ANY
        if isinstance(op, tile.BlockIdOp):
            extents = [grid[list(musa.Axis).index(op.axis.data)] for grid in self._grids]
            return 0, max((inf if each is None else each - 1 for each in extents), default=inf)
        if isinstance(op, memref.DimOp):
            return 0, inf
        rule = _RULES.get(type(op))
        return rule(*map(self.of, op.operands)) if rule else _ANY

    def _counter(self, loop: scf.ForOp) -> Range:
        (first, latest), last = self.of(loop.lb), self.of(loop.ub)[1] - 1
        if scf.is_unsigned(loop) and min(first, self.of(loop.ub)[0]) < 0:
            return _ANY
        step = constant_int(loop.step)
        if step and step > 0 and first == latest and last < inf:
            last -= (last - first) % step
        return first, max(first, last)


def _slopes(loop: scf.ForOp, outermost: Operation) -> Callable[[Mixed], int | None]:
    """How fast an index grows with the loop's counter, if nothing else in the loops changes it."""
    known: dict[SSAValue, int | None] = {loop.body.block.args[0]: 1}

    def slope(index: Mixed) -> int | None:
        if isinstance(index, int) or constant_int(index) is not None:
            return 0
        return known.get(index) if outermost.is_ancestor(index.owner) else 0

    for op in loop.walk():
        if isinstance(op, arith.AddiOp | arith.MuliOp):
            left, right = map(slope, op.operands)
            if left is None or right is None:
                continue
            is_sum = isinstance(op, arith.AddiOp) or left == right == 0
            factor = 1 if is_sum else constant_int(op.rhs if left else op.lhs)
            known[op.result] = None if factor is None else (left + right) * factor
    return slope


def moves_clear_of_itself(store: tile.StoreOp) -> bool:
    """Whether each loop around a store moves it by a whole tile or more."""
    loops = []
    op = store.parent_op()
    while op is not None:
        if isinstance(op, scf.ForOp | scf.WhileOp):
            loops.append(op)
        op = op.parent_op()
    extents = dict(zip(store.walked, shape_of(store.value), strict=True))

    def moves_it(loop: scf.ForOp) -> bool:
        slopes, step = (
            map(_slopes(loop, loops[-1]), store.mixed("at")),
            constant_int(loop.step) or 0,
        )
        return any((slope or 0) * step >= extents.get(dim, 1) for dim, slope in enumerate(slopes))

    return all(isinstance(loop, scf.ForOp) and moves_it(loop) for loop in loops)
