"""The ops that one kernel computes element for element with its first reduction.

The kernel runs over `rows`, the elements of that reduction's result. Each member is computed at one
index, made of the rows, so that it needs no trip through memory. A member may also spread over the
`columns`, the loops that were reduced: that makes one kernel of a softmax or a normalisation.
"""

from typing import TypeGuard

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from musair.analysis.dataflow import values_used
from musair.tensor_graph.index import (
    AFFINE,
    Index,
    Indices,
    counter,
    linearize,
    variables_of,
)
from musair.tensor_graph.movement import reshaped
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import (
    has_windows,
    is_elementwise,
    is_multiply_add,
    is_reduction,
    is_reshape,
    loops_of,
    maps_of,
)
from musair.upstream.linalg import LinalgStructuredOperation as Structured


def inner_loops(shapes: Shapes, op: Operation) -> dict[int, Index]:
    """The extents of the loops of `op` that do not pick an element of its result."""
    if not isinstance(op, Structured):
        return {}
    outer = {e.position for e in maps_of(op)[-1].results if isinstance(e, AffineDimExpr)}
    return {loop: extent for loop, extent in enumerate(shapes.extents(op)) if loop not in outer}


def _may_spread(op: Operation) -> TypeGuard[Structured]:
    """Whether `op` is a reduction that a block does for whole rows, one element at a time."""
    if not isinstance(op, Structured) or not is_reduction(op):
        return False
    plain = loops_of(maps_of(op)[-1], op.operands[-1]) is not None
    return plain and not has_windows(op) and not is_multiply_add(op)


class Group:
    """Starts from `first`, with its last result at `rows` and its inner loops at `columns`."""

    def __init__(self, shapes: Shapes, first: Operation, rows: Indices, columns: Indices) -> None:
        self._shapes = shapes
        self._first = first
        self.rows = rows
        self.columns = columns
        self.members = [first]
        self.index: dict[SSAValue, Indices] = dict.fromkeys(first.results, rows)
        self.loops: dict[Operation, Indices] = {}
        """For each reduction, the value of every loop."""
        self._spreads = False
        if isinstance(first, Structured):
            access = maps_of(first)[-1]
            loops = dict(zip(inner_loops(shapes, first), columns, strict=True))
            for expr, row in zip(access.results, rows, strict=True):
                if isinstance(expr, AffineDimExpr):
                    loops.setdefault(expr.position, row)
            self.loops[first] = tuple(loops[loop] for loop in range(access.num_dims))
            if loops_of(access, first.operands[-1]) is not None:
                self.index = self._results_at(first, self.loops[first])
                self._spreads = _may_spread(first)

    @classmethod
    def around(cls, shapes: Shapes, first: Operation) -> "Group":
        """A group with a variable of its own for each row and column."""
        rows = tuple(map(counter, shapes.of(first.results[-1])))
        return cls(shapes, first, rows, tuple(map(counter, inner_loops(shapes, first).values())))

    def spreads(self, value: SSAValue) -> bool:
        """Whether a member's result has elements for every column."""
        return bool(variables_of(self.index[value]) & variables_of(self.columns))

    def reads(self, op: Operation) -> bool:
        return any(value in self.index for value in values_used(op))

    def join(self, op: Operation) -> bool:
        """Adds `op`, which reads a member, if it only needs what the same block computes."""
        if any(value in self.index for value in values_used(op)[len(op.operands) :]):
            return False
        given = [self.index[operand] for operand in op.operands if operand in self.index]
        loops = None
        results: dict[SSAValue, Indices]
        if is_reshape(op):
            results = {op.results[0]: reshaped(self._shapes, op, given[0], backward=False)}
            # A dynamic size may become a static 1, which has no place for the loop's counter.
            if variables_of(*results.values()) != variables_of(given[0]):
                return False
        elif is_elementwise(op) and len({*given}) == 1:
            results = dict.fromkeys(op.results, given[0])
        elif isinstance(op, Structured) and (loops := self._solve(op)) is not None:
            results = self._results_at(op, loops)
        else:
            return False
        if not all(self._storable(value, index) for value, index in results.items()):
            return False
        self.members.append(op)
        self.index.update(results)
        if loops is not None and is_reduction(op):
            self.loops[op] = loops
        return True

    def join_sibling(self, op: Operation) -> bool:
        """Adds `op`, which reads no member, if it is a reduction over the same rows and columns."""
        first, shapes = self._first, self._shapes
        if not (self._spreads and isinstance(first, Structured) and _may_spread(op)):
            return False
        if (shapes.extents(op), inner_loops(shapes, op)) != (
            shapes.extents(first),
            inner_loops(shapes, first),
        ):
            return False
        self.members.append(op)
        self.loops[op] = self.loops[first]
        self.index.update(self._results_at(op, self.loops[op]))
        return True

    def _storable(self, value: SSAValue, index: Indices) -> bool:
        """Whether the elements that a block computes form a box of the result."""
        address = linearize(index, self._shapes.of(value))
        return all(address.stride(variable) is not None for variable in address.variables)

    def _results_at(self, op: Structured, loops: Indices) -> dict[SSAValue, Indices]:
        return {
            result: tuple(AFFINE.results(access, loops))
            for result, access in zip(op.results, maps_of(op)[len(op.inputs) :], strict=True)
        }

    def _solve(self, op: Structured) -> Indices | None:
        """The loops of `op` at which it reads each member where that is computed."""
        maps, extents = maps_of(op), self._shapes.extents(op)
        read = [pair for pair in zip(op.operands, maps, strict=True) if pair[0] in self.index]
        source, access = max(read, key=lambda pair: self.spreads(pair[0]))
        walked = loops_of(access, source)
        if walked is None or loops_of(maps[-1], op.operands[-1]) is None or is_multiply_add(op):
            return None
        known = {loop: Index() for loop, extent in enumerate(extents) if extent == 1}
        known |= {d: i for d, i in zip(walked, self.index[source], strict=True) if d is not None}
        if free := [loop for loop in range(len(extents)) if loop not in known]:
            columns = self._wide_columns()
            if self.spreads(source) or [extents[loop] for loop in free] != [*columns.values()]:
                return None
            known |= dict(zip(free, columns, strict=True))
        loops = tuple(known[loop] for loop in range(len(extents)))
        for operand, access in read:
            if self.index[operand] != tuple(AFFINE.results(access, loops)):
                return None
        inner = inner_loops(self._shapes, op)
        if reduced := {loops[loop] for loop in inner if loops[loop] != 0}:
            outer = [index for loop, index in enumerate(loops) if loop not in inner]
            if reduced != {*self._wide_columns()} or variables_of(outer) & variables_of(
                self.columns
            ):
                return None
        return loops

    def _wide_columns(self) -> dict[Index, Index]:
        """The columns that members may spread over, with their extents."""
        extents = inner_loops(self._shapes, self._first).values()
        pairs = zip(self.columns, extents, strict=True)
        return {column: extent for column, extent in pairs if extent != 1 and self._spreads}
