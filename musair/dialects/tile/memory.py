"""Moving tiles from and to global memory, which may have any strided layout."""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    I64,
    DenseArrayBase,
    IndexType,
    MemRefType,
    TensorType,
    UnitAttr,
    i1,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect

from musair.dialects.base import SEGMENTS, Mixed, Value, mixed_format
from musair.dialects.common.tiles import (
    TileOp,
    element_of,
    plain_type,
    shape_of,
    verify_dims,
    verify_memory,
    verify_same_element,
)
from musair.dialects.musa.types import Space, space_of
from musair.upstream.checks import require

_PLACE_FORMAT = f"$memory `` {mixed_format('at')} (`dims` $dims^)?"
_PAD_FORMAT = "(`pad` `(` $pad^ `:` type($pad) `)`)?"


def _verify_pad(pad: SSAValue | None, tile: SSAValue) -> None:
    if pad is not None:
        wanted = element_of(tile)
        require(pad.type == wanted, f"'pad' must be {wanted}, got {pad.type}")


def _verify_index_count(memory: SSAValue, count: int) -> None:
    rank = len(shape_of(memory))
    require(count == rank, f"{memory.type} needs {rank} indices, got {count}")


class _Box(TileOp):
    memory = operand_def(MemRefType)
    at = var_operand_def(IndexType)
    static_at = prop_def(DenseArrayBase[I64])
    dims = opt_prop_def(DenseArrayBase[I64])

    def _walked(self, tile: SSAValue) -> tuple[int, ...]:
        if self.dims is not None:
            return self.dims.get_values()
        rank = len(shape_of(self.memory))
        return tuple(range(rank - len(shape_of(tile)), rank))

    def _verify_box(self, tile: SSAValue) -> None:
        verify_memory(self.memory)
        verify_same_element(tile, self.memory)
        _verify_index_count(self.memory, len(self.mixed("at")))
        count, rank = len(shape_of(tile)), len(shape_of(self.memory))
        require(count <= rank, f"{tile.type} has more dimensions than {self.memory.type}")
        verify_dims(self._walked(tile), count, rank)


@irdl_op_definition
class LoadOp(_Box):
    """Reads the tile that starts at the given indices. Outside the memref it holds `pad`, or zero.

    Axis i of the tile walks dimension `dims[i]` of the memref. Without `dims` the tile walks the
    last dimensions, in order. Indices may be negative. With `tme` the tile is copied by TME, and
    its layout is one in shared memory.

    Example:
        %t = tile.load %keys[%head, %row, 0] dims [2, 1]
            : memref<8x?x64xf16, 1> -> tensor<64x32xf16>
    """

    name = "tile.load"
    pad = opt_operand_def()
    tme = opt_prop_def(UnitAttr)
    result = result_def(TensorType)
    irdl_options = SEGMENTS
    traits = traits_def(MemoryReadEffect())
    assembly_format = (
        f"{_PLACE_FORMAT} {_PAD_FORMAT} (`tme` $tme^)? attr-dict "
        "`:` type($memory) `->` type($result)"
    )

    def __init__(
        self,
        memory: Value,
        at: Sequence[Mixed],
        shape: Sequence[int],
        *,
        dims: Sequence[int] | None = None,
        pad: Value | None = None,
    ) -> None:
        self._init(TensorType(element_of(memory), shape), memory=memory, at=at, dims=dims, pad=pad)

    @property
    def walked(self) -> tuple[int, ...]:
        """The memref dimension that each axis of the tile walks."""
        return self._walked(self.result)

    def verify_(self) -> None:
        self._verify_box(self.result)
        _verify_pad(self.pad, self.result)


@irdl_op_definition
class StoreOp(_Box):
    """Writes a tile, leaving out what falls outside the memref. `dims` is as for `tile.load`.

    Example:
        tile.store %t, %c[%row, %column] : tensor<64x64xf32>, memref<?x?xf32, 1>
    """

    name = "tile.store"
    value = operand_def(TensorType)
    traits = traits_def(MemoryWriteEffect())
    assembly_format = f"$value `,` {_PLACE_FORMAT} attr-dict `:` type($value) `,` type($memory)"

    def __init__(
        self, value: Value, memory: Value, at: Sequence[Mixed], *, dims: Sequence[int] | None = None
    ) -> None:
        self._init(value=value, memory=memory, at=at, dims=dims)

    @property
    def walked(self) -> tuple[int, ...]:
        """The memref dimension that each axis of the tile walks."""
        return self._walked(self.value)

    def verify_(self) -> None:
        self._verify_box(self.value)
        require(space_of(self.memory.type) is Space.GLOBAL, "a kernel cannot write constant memory")


@irdl_op_definition
class GatherOp(TileOp):
    """Reads each element at its own indices. An index is a tile, or one scalar for all elements.

    Where the mask is false nothing is read, and the element is `pad`, or zero. Elsewhere the
    indices must lie inside the memref.

    Example:
        %v = tile.gather %table[%rows, %column : tensor<64xindex>, index]
            mask(%valid : tensor<64xi1>) : memref<?x8xf32, 1> -> tensor<64xf32>
    """

    name = "tile.gather"
    memory = operand_def(MemRefType)
    indices = var_operand_def()
    mask = opt_operand_def(TensorType)
    pad = opt_operand_def()
    result = result_def(TensorType)
    irdl_options = SEGMENTS
    traits = traits_def(MemoryReadEffect())
    assembly_format = (
        "$memory `[` ($indices^ `:` type($indices))? `]` (`mask` `(` $mask^ `:` type($mask) `)`)? "
        f"{_PAD_FORMAT} attr-dict `:` type($memory) `->` type($result)"
    )

    def __init__(
        self,
        memory: Value,
        indices: Sequence[Value],
        shape: Sequence[int],
        *,
        mask: Value | None = None,
        pad: Value | None = None,
    ) -> None:
        type = TensorType(element_of(memory), shape)
        self._init(type, memory=memory, indices=indices, mask=mask, pad=pad)

    def verify_(self) -> None:
        verify_memory(self.memory)
        verify_same_element(self.result, self.memory)
        _verify_index_count(self.memory, len(self.indices))
        _verify_pad(self.pad, self.result)
        shape = shape_of(self.result)
        wanted = TensorType(IndexType(), shape)
        for index in self.indices:
            require(
                plain_type(index) in (wanted, IndexType()),
                f"each index must be {wanted} or index, got {index.type}",
            )
        if self.mask is not None:
            mask = TensorType(i1, shape)
            require(plain_type(self.mask) == mask, f"the mask must be {mask}, got {self.mask.type}")
