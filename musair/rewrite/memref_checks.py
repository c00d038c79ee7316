"""Run-time checks of what memref ops require, for code in which a memref becomes a bare address."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import prod
from typing import Any

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    NoneAttr,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.accesses import MemoryAccess, access_of
from musair.analysis.ranges import Ranges
from musair.analysis.strided import groups_of, is_strided
from musair.analysis.views import row_major
from musair.diagnostics import FaultKind
from musair.dialects import musa, simt
from musair.dialects.base import Mixed, constant_int, entries_of, memref_type
from musair.dialects.traits import runs_on_host
from musair.rewrite.builder import Builder, folded
from musair.rewrite.memrefs import numbers_of, offset_and_strides, sizes_of
from musair.rewrite.vectors import along, reduce_mask, splat
from musair.upstream import arith, memref, vector
from musair.upstream.locations import blaming

MakeCheck = Callable[[SSAValue, FaultKind, str, Sequence[SSAValue]], Operation]
"""Makes the op that faults unless the condition holds. The message has a `{}` for each value."""

# None stands for one that is known to hold.
_Condition = SSAValue | None

# These give a memref that fills its allocation.
_ALLOCATIONS = (
    *(simt.SharedOp, simt.LocalOp, simt.DynamicSharedOp, memref.AllocaOp),
    *(musa.MallocOp, musa.MallocHostOp, musa.SymbolAddressOp),
)
# No allocation, and so no row of one, has more bytes.
_LONGEST_ROW = 2**38


def _places(count: int) -> str:
    return f"[{', '.join(['{}'] * count)}]"


class MemrefChecks:
    """Make it before any function of the module is lowered, since it reads the launches.

    An engine checks each access against its allocation. With `is_engine` false nothing does that
    in host code, and the size of dynamic shared memory is not at hand.
    """

    def __init__(self, ranges: Ranges, make: MakeCheck, *, is_engine: bool) -> None:
        self.ranges, self.make, self.is_engine = ranges, make, is_engine
        self._whole_parameters: set[SSAValue] = set()
        for kernel, launches in ranges.launches.items():
            for parameter in kernel.regions[0].blocks[0].args:
                if all(self.fills_allocation(each.arguments[parameter.index]) for each in launches):
                    self._whole_parameters.add(parameter)

    def fills_allocation(self, memory: SSAValue) -> bool:
        return memory in self._whole_parameters or isinstance(memory.owner, _ALLOCATIONS)

    def insert_into(self, function: Operation) -> None:
        ops = [op for op in function.walk() if type(op) in _CHECKS and _is_checkable(op)]
        if not ops:
            return
        checker = _Checker(self, function)
        for op in ops:
            checker.code.cursor = op
            with blaming(op, named=True):
                _CHECKS[type(op)](checker, op)
        checker.code.sweep()


def _is_checkable(op: Operation) -> bool:
    """Memrefs with no rank or no strides are left for the lowering to refuse."""
    return all(
        isinstance(type, MemRefType) and is_strided(type)
        for type in (*op.operand_types, *op.result_types)
        if isinstance(type, MemRefType | UnrankedMemRefType)
    )


class _Checker:
    def __init__(self, facts: MemrefChecks, function: Operation) -> None:
        self.code = Builder.in_function(function)
        self._facts, self._ranges = facts, facts.ranges
        self._on_host = runs_on_host(function)
        self._made: set[tuple[object, SSAValue]] = set()

    def _require(
        self,
        conditions: Iterable[_Condition],
        message: str,
        numbers: Iterable[Mixed],
        kind: FaultKind = FaultKind.OUT_OF_BOUNDS,
        *,
        afterwards: bool = False,
    ) -> None:
        op = self.code.cursor
        holds, block = self._all(conditions), op.parent
        if holds is None or (block, holds) in self._made:
            return
        self._made.add((block, holds))
        known = [*map(folded, numbers)]
        text = message.format(*(each if isinstance(each, int) else "{}" for each in known))
        values = [each for each in known if not isinstance(each, int)]
        check = self._facts.make(holds, kind, text, values)
        check.location = op.location
        Rewriter.insert_op(check, InsertPoint.after(op) if afterwards else InsertPoint.before(op))

    def _all(self, conditions: Iterable[_Condition]) -> _Condition:
        unknown = [each for each in conditions if each is not None]
        if not unknown:
            return None
        return reduce(lambda a, b: self.code.binary(arith.AndIOp, a, b), unknown)

    def _unless_equal(self, number: Mixed, exempt: int, condition: _Condition) -> _Condition:
        """`condition`, which need not hold if `number` is `exempt`."""
        low, high = self._ranges.of(number)
        if condition is None or low == high == exempt:
            return None
        if not low <= exempt <= high:
            return condition
        return self.code.binary(arith.OrIOp, self.code.compare("eq", number, exempt), condition)

    def _equal(self, left: Mixed, right: Mixed) -> _Condition:
        return None if folded(left) == folded(right) else self.code.compare("eq", left, right)

    def _not_negative(self, number: Mixed) -> _Condition:
        return None if self._ranges.of(number).low >= 0 else self.code.compare("sge", number, 0)

    def _inside(self, index: Mixed, memory: SSAValue, axis: int, count: int = 1) -> _Condition:
        """Whether `count` elements from `index` on lie within a dimension."""
        size, (low, high) = sizes_of(self.code, memory)[axis], self._ranges.of(index)
        if low >= 0 and high + count <= self._ranges.of(size).low:
            return None
        for limit in self._ranges.limits(index, self.code.cursor):
            low, high = self._ranges.of(limit)
            if low >= 0 and high - 1 + count <= self._ranges.of(size).low:
                return None
            if count == 1 and _is_size(limit, memory, axis):
                return None
        # Seen as unsigned, a negative index is too large.
        if isinstance(size, int) or count == 1:
            room = max(size - count + 1, 0) if isinstance(size, int) else size
            return self.code.compare("ult", index, room)
        ends = (index, self.code.add(index, count - 1))
        return self._all([self.code.compare("ult", end, size) for end in ends])

    def _inside_where_set(
        self, access: MemoryAccess, mask: SSAValue, axes: Iterable[int]
    ) -> Iterable[_Condition]:
        """An element that is masked off may lie anywhere."""
        assert isinstance(mask.type, VectorType)
        code, shape, sizes = self.code, mask.type.get_shape(), sizes_of(self.code, access.reference)
        for axis in axes:
            places = splat(code, shape, access.indices[axis])
            if (own_axis := axis + len(shape) - len(sizes)) >= 0:
                places = code.binary(arith.AddiOp, places, along(code, shape, own_axis))
            outside = code.compare("uge", places, splat(code, shape, sizes[axis]))
            wrong = code.binary(arith.AndIOp, outside, mask)
            any_wrong = reduce_mask(code, wrong, vector.CombiningKindFlag.OR)
            yield code.binary(arith.XOrIOp, any_wrong, 1)

    def _check_axes(
        self, access: MemoryAccess, axes: Iterable[int], *, afterwards: bool = False
    ) -> None:
        memory, rank = access.reference, len(access.indices)
        is_slice = access.type != memref_type(memory).element_type
        shape = access.type.get_shape() if is_slice and isinstance(access.type, VectorType) else ()
        counts = [*[1] * rank, *shape][len(shape) :]
        inside = {
            axis: self._inside(access.indices[axis], memory, axis, counts[axis]) for axis in axes
        }
        conditions: Iterable[_Condition] = inside.values()
        if (mask := getattr(self.code.cursor, "mask", None)) is not None:
            doubtful = [axis for axis, condition in inside.items() if condition is not None]
            conditions = self._inside_where_set(access, mask, doubtful)
        subject = f"index {_places(rank)} is outside"
        if is_slice:
            subject = f"a {access.type} at index {_places(rank)} leaves"
        message = f"{subject} a memref of shape {_places(rank)}"
        self._require(
            conditions,
            message,
            [*access.indices, *sizes_of(self.code, memory)],
            afterwards=afterwards,
        )

    def _allocation_is_the_check(self, memory: SSAValue, row: SSAValue) -> bool:
        """It is not for a row so far out that its address wraps round to the allocation."""
        if not self._facts.fills_allocation(memory):
            return False
        inner = memref_type(memory).get_shape()[1:]
        row_bytes = prod(inner) * musa.size_of(memref_type(memory).element_type)
        row_bytes = _LONGEST_ROW if DYNAMIC_INDEX in inner else row_bytes
        cannot_wrap = max(map(abs, self._ranges.of(row))) * row_bytes < 2**63
        return cannot_wrap or not self._facts.is_engine

    def access(self, op: Operation) -> None:
        access = access_of(op)
        assert access is not None
        axes = range(len(access.indices))
        if (
            self._on_host
            or not axes
            or not isinstance(memref_type(access.reference).layout, NoneAttr)
        ):
            self._check_axes(access, axes)
            return
        self._check_axes(access, axes[1:])
        if not self._allocation_is_the_check(access.reference, access.indices[0]):
            # A row that is out of range is most often outside the allocation too. The access goes
            # first, because its own fault says more: it names the buffer and where that is from.
            self._check_axes(access, axes[:1], afterwards=self._facts.is_engine)

    def subview(self, op: memref.SubviewOp) -> None:
        lists = (entries_of(op, name) for name in ("offsets", "sizes", "strides"))
        for axis, (first, count, step) in enumerate(zip(*lists, strict=True)):
            last = self.code.add(first, self.code.mul(self.code.add(count, -1), step))
            ends = [self._inside(end, op.source, axis) for end in dict.fromkeys((first, last))]
            self._require(
                [self._not_negative(count), self._unless_equal(count, 0, self._all(ends))],
                f"a subview with offset {{}}, size {{}} and stride {{}} leaves dimension {axis}, "
                "of size {}",
                [first, count, step, sizes_of(self.code, op.source)[axis]],
            )

    def _check_layout(
        self, type: MemRefType[Any], sizes: Sequence[Mixed], layout: Sequence[Mixed]
    ) -> None:
        """Compares an offset and strides with those that `type` implies."""
        wanted: list[Mixed | None] = [type.get_offset(), *(type.get_strides() or ())]
        if isinstance(type.layout, NoneAttr):
            wanted[1:] = row_major(sizes, numbers_of(self.code))
        for place, (actual, stated) in enumerate(zip(layout, wanted, strict=True)):
            agrees = None if stated is None else self._equal(actual, stated)
            if place:
                agrees = self._where_stride_matters(agrees, sizes, sizes[place - 1])
            role = "stride" if place else "offset"
            message = f"a memref with {role} {{}} is cast to a type with {role} {{}}"
            self._require([agrees], message, [actual, stated or 0], FaultKind.INVALID_ACCESS)

    def _where_stride_matters(
        self, condition: _Condition, sizes: Sequence[Mixed], own: Mixed
    ) -> _Condition:
        condition = self._unless_equal(own, 1, condition)
        return self._unless_equal(self.code.product(sizes), 0, condition)

    def cast(self, op: memref.CastOp) -> None:
        source, result = memref_type(op.source), memref_type(op.dest)
        sizes = sizes_of(self.code, op.source)
        for size, stated in zip(sizes, result.get_shape(), strict=True):
            if stated != DYNAMIC_INDEX:
                message = "a memref with size {} is cast to a type with size {}"
                agrees = self._equal(size, stated)
                self._require([agrees], message, [size, stated], FaultKind.INVALID_ACCESS)
        if source.layout != result.layout:
            self._check_layout(result, sizes, offset_and_strides(self.code, op.source))

    def _check_shape(self, sizes: Sequence[Mixed]) -> None:
        message = f"a memref cannot have the shape {_places(len(sizes))}"
        self._require(map(self._not_negative, sizes), message, sizes, FaultKind.INVALID_ACCESS)

    def new_shape(self, op: Operation) -> None:
        if isinstance(type := op.results[0].type, MemRefType):
            given = op.operands[2:] if isinstance(op, memref.ViewOp) else op.operands
            self._check_shape(get_dynamic_index_list(type.get_shape(), given, DYNAMIC_INDEX))

    def allocation(self, op: Operation) -> None:
        """One negative size makes the allocation itself fail, but two might not."""
        if len(op.operands) > 1:
            self.new_shape(op)

    def reinterpret(self, op: memref.ReinterpretCastOp) -> None:
        self._check_shape(sizes := entries_of(op, "sizes"))
        layout = [*entries_of(op, "offsets"), *entries_of(op, "strides")]
        self._check_layout(op.result.type, sizes, layout)

    def expand(self, op: memref.ExpandShapeOp) -> None:
        self._check_shape(sizes := entries_of(op, "output_shape"))
        for group, size in zip(groups_of(op), sizes_of(self.code, op.src), strict=True):
            parts = [sizes[axis] for axis in group]
            message = f"an extent of {{}} is expanded to {_places(len(parts))}"
            self._require([self._equal(self.code.product(parts), size)], message, [size, *parts])

    def collapse(self, op: memref.CollapseShapeOp) -> None:
        if isinstance(memref_type(op.src).layout, NoneAttr):
            return
        code = self.code
        sizes, strides = sizes_of(code, op.src), offset_and_strides(code, op.src)[1:]
        for *outer, innermost in groups_of(op):
            # The stride that the next dimension needs, once the extent within it is more than 1.
            extent, wanted = sizes[innermost], code.mul(sizes[innermost], strides[innermost])
            conditions = []
            for axis in reversed(outer):
                agrees = self._unless_equal(extent, 1, self._equal(strides[axis], wanted))
                conditions.append(self._where_stride_matters(agrees, sizes, sizes[axis]))
                extent, span = code.mul(extent, sizes[axis]), code.mul(sizes[axis], strides[axis])
                wanted = numbers_of(code).choose(folded(sizes[axis]), wanted, span)
            message = f"dimensions {[*outer, innermost]} are collapsed, but are not contiguous"
            self._require(conditions, message, [], FaultKind.INVALID_ACCESS)

    def copy(self, op: memref.CopyOp) -> None:
        source, target = sizes_of(self.code, op.source), sizes_of(self.code, op.destination)
        message = f"a memref of shape {_places(len(source))} is copied to {_places(len(target))}"
        self._require(map(self._equal, source, target), message, [*source, *target])

    def transfer(self, op: musa.MemcpyOp) -> None:
        if op.bytes is None:
            sides = [
                self.code.product(
                    [*sizes_of(self.code, each), musa.size_of(memref_type(each).element_type)]
                )
                for each in (op.source, op.destination)
            ]
            message = "a memref of {} bytes is copied to one of {}"
            self._require([self._equal(*sides)], message, sides)

    def dim(self, op: memref.DimOp) -> None:
        rank, (low, high) = memref_type(op.source).get_num_dims(), self._ranges.of(op.index)
        if constant_int(op.index) is None and (low < 0 or high >= rank):
            message = f"a memref of rank {rank} has no dimension {{}}"
            self._require([self.code.compare("ult", op.index, rank)], message, [op.index])


def _is_size(value: SSAValue, memory: SSAValue, axis: int) -> bool:
    op = value.owner
    return isinstance(op, memref.DimOp) and op.source is memory and constant_int(op.index) == axis


_CHECKS: dict[type[Operation], Callable[[_Checker, Any], None]] = {
    **dict.fromkeys((memref.LoadOp, memref.StoreOp, memref.AtomicRMWOp), _Checker.access),
    **dict.fromkeys((vector.LoadOp, vector.MaskedLoadOp), _Checker.access),
    **dict.fromkeys((vector.StoreOp, vector.MaskedStoreOp), _Checker.access),
    **dict.fromkeys((memref.AllocaOp, memref.ViewOp), _Checker.new_shape),
    **dict.fromkeys((memref.AllocOp, musa.MallocOp, musa.MallocHostOp), _Checker.allocation),
    memref.SubviewOp: _Checker.subview,
    memref.CastOp: _Checker.cast,
    memref.ReinterpretCastOp: _Checker.reinterpret,
    memref.ExpandShapeOp: _Checker.expand,
    memref.CollapseShapeOp: _Checker.collapse,
    memref.CopyOp: _Checker.copy,
    memref.DimOp: _Checker.dim,
    musa.MemcpyOp: _Checker.transfer,
}
