"""The memrefs behind a launch's arguments, which lowering has turned into pointers and numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Operation, SSAValue

from musair.analysis.launch_tensors import ViewedTensor, viewed_tensors
from musair.analysis.strided import is_static, is_strided, stated_numbers, static_numbers
from musair.analysis.views import INTEGERS, VIEW_OPS, row_major
from musair.dialects import musa
from musair.dialects.base import constant_int, memref_type
from musair.upstream import memref


class Shape(NamedTuple):
    """Where a buffer's elements lie from some address on, counted in elements."""

    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def dense(sizes: Sequence[int]) -> Shape:
        return Shape(0, tuple(sizes), tuple(row_major(sizes, INTEGERS)))


class PassedMemref(NamedTuple):
    """`shape` is None if the launch's arguments do not tell it."""

    value: SSAValue
    shape: Shape | None
    # Whether the pointer is that from which the offsets of the memref's type count.
    is_base: bool

    @property
    def type(self) -> MemRefType[Any]:
        return memref_type(self.value)

    def views(self) -> Iterator[SSAValue]:
        """Itself, and then each memref that it is a view of and that has the same base."""
        value = self.value
        yield value
        while isinstance(op := value.owner, Operation) and _keeps_base(op):
            yield (value := op.operands[0])

    def shape_of(self, view: SSAValue) -> Shape | None:
        """For one of `views`."""
        if view is self.value:
            return self.shape
        type = view.type
        if self.is_base and isinstance(type, MemRefType) and is_strided(type) and is_static(type):
            return Shape(*static_numbers(type))
        return None


def _keeps_base(op: Operation) -> bool:
    return isinstance(op, VIEW_OPS) and not isinstance(op, memref.ViewOp)


def _number(value: SSAValue, packed: dict[SSAValue, bytes]) -> int | None:
    return int.from_bytes(packed[value], "little", signed=True) if value in packed else None


def _sizes(source: SSAValue, packed: dict[SSAValue, bytes]) -> list[int | None]:
    passed = {
        constant_int(op.index): _number(value, packed)
        for value in packed
        if isinstance(op := value.owner, memref.DimOp) and op.source is source
    }
    shape = memref_type(source).get_shape()
    return [size if size >= 0 else passed.get(axis) for axis, size in enumerate(shape)]


def _known(numbers: Sequence[int | None]) -> list[int] | None:
    known = [number for number in numbers if number is not None]
    return known if len(known) == len(numbers) else None


def _from_metadata(
    op: memref.ExtractStridedMetaDataOp, packed: dict[SSAValue, bytes]
) -> PassedMemref:
    type = memref_type(op.source)
    paired = zip(stated_numbers(type), op.results[1:], strict=True)
    numbers = _known([_number(v, packed) if stated is None else stated for stated, v in paired])
    if numbers is None:
        return PassedMemref(op.source, None, is_base=True)
    offset, *rest = numbers
    rank = type.get_num_dims()
    return PassedMemref(op.source, Shape(offset, (*rest[:rank],), (*rest[rank:],)), is_base=True)


def _passed_memref(pointer: SSAValue, packed: dict[SSAValue, bytes]) -> PassedMemref | None:
    """The memref whose start `pointer` is. `packed` has the bytes of the launch's arguments."""
    if not isinstance(op := pointer.owner, musa.PointerOfOp) or op.indices:
        return None
    source, type = op.memref, memref_type(op.memref)
    if isinstance(source.owner, memref.ExtractStridedMetaDataOp):
        return _from_metadata(source.owner, packed)
    if isinstance(type.layout, NoneAttr):
        sizes = _known(_sizes(source, packed))
        return PassedMemref(source, None if sizes is None else Shape.dense(sizes), is_base=True)
    # With a layout, the pointer is that of the first element.
    numbers = _known(stated_numbers(type)[1:]) if is_strided(type) else None
    rank = type.get_num_dims()
    shape = None if numbers is None else Shape(0, (*numbers[:rank],), (*numbers[rank:],))
    return PassedMemref(source, shape, is_base=False)


def passed_memrefs(op: musa.LaunchOp, arguments: Sequence[bytes]) -> dict[int, PassedMemref]:
    """By the numbers of their parameters."""
    packed = dict(zip(op.arguments, arguments, strict=True))
    found = (_passed_memref(each, packed) for each in op.arguments)
    return {number: each for number, each in enumerate(found) if each}


def passed_tensors(op: musa.LaunchOp, memrefs: dict[int, PassedMemref]) -> dict[int, ViewedTensor]:
    """Empty if a pass has added or removed a parameter that could be taken for another."""
    tensors = viewed_tensors(op)
    views = [each.view for each in tensors]
    types = {number: each.type for number, each in memrefs.items() if each.type in views}
    return dict(zip(types, tensors, strict=True)) if [*types.values()] == views else {}
