"""Strided views of device buffers: how a kernel sees a slice, a transpose or a reshape."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import gcd

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from musair.tensor_graph.index import (
    Index,
    Indices,
    Quotient,
    Symbol,
    Variable,
    product,
    strides_of,
)
from musair.tensor_graph.tensor_ops import stored_type

_GLOBAL = IntegerAttr(1, i64)
# A tensor descriptor has no more dimensions.
_HIGHEST_RANK = 5


def static_shape(sizes: Sequence[Index]) -> list[int]:
    return [DYNAMIC_INDEX if size.constant is None else size.constant for size in sizes]


def device_type(element: Attribute, shape: Sequence[int]) -> MemRefType[Attribute]:
    return MemRefType(stored_type(element), shape, memory_space=_GLOBAL)


@dataclass(frozen=True)
class BufferView:
    """Some elements of the buffer that holds `tensor` in row-major order."""

    tensor: SSAValue
    sizes: Indices
    strides: Indices
    offset: Index = Index()

    @staticmethod
    def whole(tensor: SSAValue, sizes: Sequence[Index]) -> BufferView:
        return BufferView(tensor, tuple(sizes), strides_of(sizes))

    @cached_property
    def is_dense(self) -> bool:
        return self.offset == 0 and self.strides == strides_of(self.sizes)

    @cached_property
    def type(self) -> MemRefType[Attribute]:
        strided = StridedLayoutAttr([each.constant for each in self.strides], self.offset.constant)
        layout = NoneAttr() if self.is_dense else strided
        return MemRefType(stored_type(self.tensor.type), static_shape(self.sizes), layout, _GLOBAL)


def _is_affine(index: Index) -> bool:
    """Whether the index is free of data that the kernel loads or computes."""
    return all(
        _is_affine(atom.dividend) and _is_affine(atom.divisor)
        if isinstance(atom, Quotient)
        else isinstance(atom, Symbol | Variable)
        for atoms, _ in index.terms
        for atom in atoms
    )


def forward_stride(address: Index, variable: Variable) -> Index | None:
    stride = address.stride(variable)
    return stride if stride is not None and stride.bounds[1] > 0 else None


def box_at(
    tensor: SSAValue, sizes: Indices, address: Index
) -> tuple[BufferView, list[Variable | Index]] | None:
    """A view in which the tile at `address` is a box, and what indexes each of its dimensions.

    A dimension is as long as its variable's extent, so the edge of the view is that of the loop.
    """
    variables = sorted(address.variables, key=lambda variable: variable.key)
    strides = {v: stride for v in variables if (stride := forward_stride(address, v)) is not None}
    if any(v.tile > 1 and v not in strides for v in variables) or not _is_affine(address):
        return None
    if len(strides) < len(variables) or len(strides) > _HIGHEST_RANK:
        strides = {v: stride for v, stride in strides.items() if v.tile > 1}
    dims: list[tuple[Variable | Index, Index, Index]] = [
        (v, v.extent, s) for v, s in strides.items()
    ]
    rest = address - sum((stride * Index.of(v) for v, stride in strides.items()), Index())
    if rest.variables:
        # One more dimension reaches all the places where a box may start.
        step = gcd(*(factor for _, factor in rest.terms))
        dims.append((rest // step, (product(sizes) + step - 1) // step, Index.of(step)))
        rest = Index()
    dims.sort(key=lambda dim: (isinstance(dim[0], Variable), -dim[2].estimate))
    view = BufferView(tensor, tuple(dim[1] for dim in dims), tuple(dim[2] for dim in dims), rest)
    return view, [dim[0] for dim in dims]
