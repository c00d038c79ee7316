"""Convolutions of channels-last images: N, one to three spatial dimensions, C.

Lists follow the order of the memref's dimensions. Padding is that of the low side and reads as
zero, as does everything else outside the image.
"""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import I64, DenseArrayBase, IndexType, MemRefType, TensorType, UnitAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect

from musair.dialects.base import SEGMENTS, Mixed, Value, mixed_format
from musair.dialects.common.tiles import (
    TileOp,
    element_of,
    shape_of,
    verify_memory,
    verify_same_element,
)
from musair.dialects.tile.compute import verify_product
from musair.dialects.tile.engines import EngineAttr
from musair.hardware.descriptors import MAX_SPATIAL_RANK
from musair.upstream.checks import require


def _verify_list(name: str, entries: Sequence[Mixed], count: int, least: int | None = None) -> None:
    require(len(entries) == count, f"'{name}' must have {count} entries, got {len(entries)}")
    for entry in entries:
        if least is not None and isinstance(entry, int):
            require(entry >= least, f"each of '{name}' must be at least {least}, got {entry}")


class _Windowed(TileOp):
    image = operand_def(MemRefType)
    at = var_operand_def(IndexType)
    static_at = prop_def(DenseArrayBase[I64])
    strides = prop_def(DenseArrayBase[I64])
    padding = prop_def(DenseArrayBase[I64])
    traits = traits_def(MemoryReadEffect())

    @property
    def spatial_rank(self) -> int:
        return len(shape_of(self.image)) - 2

    def _verify_window(self) -> None:
        verify_memory(self.image)
        require(
            1 <= self.spatial_rank <= MAX_SPATIAL_RANK,
            f"an image has 1 to {MAX_SPATIAL_RANK} spatial dimensions between N and C, "
            f"got {self.image.type}",
        )
        _verify_list("strides", self.strides.get_values(), self.spatial_rank, 1)
        _verify_list("padding", self.padding.get_values(), self.spatial_rank, 0)


@irdl_op_definition
class Im2colOp(_Windowed):
    """Reads what one filter tap sees for a run of output pixels, as pixels x channels.

    The indices are the first output pixel, counted in row-major order over N and `output`, and the
    first channel. Output position o reads the image at o * stride + tap * dilation - padding.
    `tme` is as for `tile.load`.

    Example:
        %t = tile.im2col %x[%pixel, %channel] tap [%r, %s] output [8, 8] strides [1, 1]
            dilations [1, 1] padding [1, 1] : memref<2x8x8x32xf16, 1> -> tensor<64x32xf16>
    """

    name = "tile.im2col"
    tap = var_operand_def(IndexType)
    static_tap = prop_def(DenseArrayBase[I64])
    output = var_operand_def(IndexType)
    static_output = prop_def(DenseArrayBase[I64])
    dilations = prop_def(DenseArrayBase[I64])
    tme = opt_prop_def(UnitAttr)
    result = result_def(TensorType)
    irdl_options = SEGMENTS
    assembly_format = (
        f"$image `` {mixed_format('at')} `tap` {mixed_format('tap')} "
        f"`output` {mixed_format('output')} `strides` $strides `dilations` $dilations "
        "`padding` $padding (`tme` $tme^)? attr-dict `:` type($image) `->` type($result)"
    )

    def __init__(
        self,
        image: Value,
        at: Sequence[Mixed],
        shape: Sequence[int],
        *,
        tap: Sequence[Mixed],
        output: Sequence[Mixed],
        strides: Sequence[int],
        dilations: Sequence[int],
        padding: Sequence[int],
    ) -> None:
        self._init(
            TensorType(element_of(image), shape),
            image=image,
            at=at,
            tap=tap,
            output=output,
            strides=strides,
            dilations=dilations,
            padding=padding,
        )

    def verify_(self) -> None:
        self._verify_window()
        verify_same_element(self.result, self.image)
        require(
            len(shape_of(self.result)) == 2,
            f"the result must be pixels x channels, got {self.result.type}",
        )
        _verify_list("[pixel, channel]", self.mixed("at"), 2, 0)
        _verify_list("tap", self.mixed("tap"), self.spatial_rank, 0)
        _verify_list("output", self.mixed("output"), self.spatial_rank, 1)
        _verify_list("dilations", self.dilations.get_values(), self.spatial_rank, 1)


@irdl_op_definition
class ConvOp(_Windowed):
    """Adds to C a window of a convolution's output, summed over all taps and channels.

    C has the spatial dimensions and then the filters. The indices are the image, the window's first
    output position and its first filter. The filters are K, the taps, C. Where the target has
    direct CONV this op uses it, and gains an engine such as `on <conv 64x32x16>`. Elsewhere it
    becomes a loop of `tile.dot`.

    Example:
        %d = tile.conv %x, %w, %c at [%n, %p, %q, %k] strides [1, 1] padding [1, 1]
            : memref<2x8x8x16xf16, 1>, memref<32x3x3x16xf16, 1> -> tensor<8x8x32xf32>
    """

    name = "tile.conv"
    TOTAL: ClassVar = VarConstraint("TOTAL", base(TensorType))
    filters = operand_def(MemRefType)
    c = operand_def(TOTAL)
    tf32 = opt_prop_def(UnitAttr)
    engine = opt_prop_def(EngineAttr)
    result = result_def(TOTAL)
    assembly_format = (
        f"$image `,` $filters `,` $c `at` {mixed_format('at')} `strides` $strides "
        "`padding` $padding (`tf32` $tf32^)? (`on` $engine^)? attr-dict "
        "`:` type($image) `,` type($filters) `->` type($result)"
    )

    def __init__(
        self,
        image: Value,
        filters: Value,
        c: Value,
        at: Sequence[Mixed],
        *,
        strides: Sequence[int],
        padding: Sequence[int],
        tf32: bool = False,
    ) -> None:
        self._init(
            SSAValue.get(c).type,
            image=image,
            filters=filters,
            c=c,
            at=at,
            strides=strides,
            padding=padding,
            tf32=tf32,
        )

    def verify_(self) -> None:
        self._verify_window()
        verify_memory(self.filters)
        image, filters = shape_of(self.image), shape_of(self.filters)
        require(
            len(filters) == len(image) and filters[-1] == image[-1],
            f"the filters must have the rank and channels of {self.image.type}, "
            f"got {self.filters.type}",
        )
        require(
            len(shape_of(self.c)) == self.spatial_rank + 1,
            f"C must have {self.spatial_rank} spatial dimensions and the filters, "
            f"got {self.c.type}",
        )
        _verify_list("at", self.mixed("at"), len(image))
        elements = map(element_of, (self.image, self.filters, self.c))
        verify_product(*elements, tf32=self.tf32 is not None)
