"""Tiles matrix products and convolutions for the target."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import f32

from musair.hardware.targets import Feature, Target
from musair.passes.outline_kernels.contraction import Image, bits, image_of
from musair.passes.outline_kernels.options import TilingOptions
from musair.passes.outline_kernels.tiling import (
    Axis,
    Tiling,
    by_stride,
    contiguous,
    merge,
    power_of_two,
)
from musair.passes.outline_kernels.views import BufferView, forward_stride
from musair.tensor_graph.graph import Load, Node
from musair.tensor_graph.index import Index, Variable
from musair.tensor_graph.shapes import Shapes

# Below this extent, a loop is merged with the next even if its operand must then be gathered.
_SHORT = 32
_LARGEST_SIDE = 128
# A larger tile rereads less, and is taken if it pads no more than this.
_ACCEPTED_PADDING = 1.25
# The bytes along K in one step: the least that the matrix engines take, and the best.
_LEAST_DEPTH, _WMMA_DEPTH, _SQMMA_DEPTH = 32, 64, 128
_WINDOW_PIXELS = 64
# With fewer channels, a gather over channels and taps together fills the tile better than im2col.
_FEW_CHANNELS = 16


@dataclass
class TiledProduct:
    """A `tile.dot` with factor `left` as A. With `filters`, a `tile.conv`."""

    tiling: Tiling
    left: int
    image: Image | None = None
    filters: BufferView | None = None


def _side(extent: Index, least: int) -> int:
    sizes = [size for size in (_LARGEST_SIDE, 64, 32, 16) if size >= least]
    padded = {size: -(-max(extent.estimate, 1) // size) * size for size in sizes}
    return next(size for size in sizes if padded[size] <= _ACCEPTED_PADDING * min(padded.values()))


def _boxes(*factors: Node) -> list[Index]:
    """The addresses of the factors that are plain loads."""
    return [f.operator.address for f in factors if isinstance(f.operator, Load) and not f.operands]


class ProductTiler:
    """`tile` gives a plan, or the reason why there is none."""

    def __init__(
        self, shapes: Shapes, target: Target, options: TilingOptions, stores: Sequence[Index]
    ) -> None:
        self._shapes = shapes
        self._target = target
        self._options = options
        self._stores = stores
        self.notes: list[str] = []

    def _uses_engines(self, *factors: Node) -> bool:
        tf32 = self._options.allow_tf32 and all(factor.type == f32 for factor in factors)
        return self._target.has(Feature.WMMA) and (tf32 or max(map(bits, factors)) <= 16)

    def tile(
        self, pair: Sequence[Node], rows: Sequence[Variable], columns: Sequence[Variable]
    ) -> TiledProduct | str:
        rows = by_stride(rows, self._stores[0])
        own = [[v for v in rows if v in a.variables - b.variables] for a, b in (pair, pair[::-1])]
        if not all(own):
            return "one factor has no dimension of its own, so no element of the other is reused"
        images = [image_of(self._shapes, factor, columns) for factor in pair]
        for left, image in enumerate(images):
            if image and (plan := self._convolution(pair, left, image, own, rows)):
                return plan
        # The output's fastest dimension goes along N.
        left = 1 if rows.index(own[0][-1]) > rows.index(own[1][-1]) else 0
        a, b = pair[left], pair[1 - left]
        row_axes = [self._merge(own[left], a), self._merge(own[1 - left], b)]
        boxes = _boxes(a, b)
        guide = max(boxes, key=lambda box: -len(box.variables), default=Index())
        depth_axes = merge(
            by_stride(columns, guide),
            lambda loop, axis: (
                axis.extent.estimate < _SHORT or contiguous(boxes, loop, axis.loops[0])
            ),
        )
        m, n = (max(reversed(axes), key=lambda axis: axis.extent.estimate) for axes in row_axes)
        k = depth_axes[-1]
        self._size(m, n, k, a, b)
        return TiledProduct(
            Tiling(self._grid(rows, *row_axes[0], *row_axes[1]), depth_axes, [m, k, n]), left
        )

    def _merge(self, loops: Sequence[Variable], factor: Node) -> list[Axis]:
        def joins(loop: Variable, axis: Axis) -> bool:
            short, inner = axis.extent.estimate < _SHORT, axis.loops[0]
            return contiguous(self._stores, loop, inner) and (
                short or contiguous(_boxes(factor), loop, inner)
            )

        return merge(loops, joins)

    @staticmethod
    def _grid(rows: Sequence[Variable], *axes: Axis) -> list[Axis]:
        """`axes`, after an axis for each batch dimension."""
        taken = {loop for axis in axes for loop in axis.loops}
        return [*(Axis([loop]) for loop in rows if loop not in taken), *axes]

    def _size(self, m: Axis, n: Axis, k: Axis, a: Node, b: Node) -> None:
        options, engines = self._options, self._uses_engines(a, b)
        element_bytes = max(bits(a), bits(b)) // 8
        m.tile = options.tile_m or _side(m.extent, 32 if engines else 16)
        n.tile = options.tile_n or _side(n.extent, 32 if engines else 16)
        best = _SQMMA_DEPTH if engines and self._target.has(Feature.SQMMA) else _WMMA_DEPTH
        least = _LEAST_DEPTH // element_bytes if engines else 2
        deepest = best // (element_bytes if engines else max(element_bytes, 4))
        k.tile = options.tile_k or max(min(power_of_two(k.extent.estimate), deepest), least)

    def _convolution(
        self,
        pair: Sequence[Node],
        left: int,
        image: Image,
        own: Sequence[Sequence[Variable]],
        rows: Sequence[Variable],
    ) -> TiledProduct | None:
        a, b = pair[left], pair[1 - left]
        outputs = [each.output for each in image.spatial]
        pixels = [image.batch, *outputs] if image.batch else outputs
        if {*own[left]} != {*pixels}:
            return None
        filter_axes = self._merge(own[1 - left], b)
        n, k = filter_axes[-1], Axis([image.channel])
        depth_axes = [*(Axis([each.tap]) for each in image.spatial if each.tap), k]
        if self._options.direct_conv:
            filters = self._filters(image, b, own[1 - left])
            if isinstance(filters, BufferView):
                window, room = [Axis([output]) for output in outputs], _WINDOW_PIXELS
                for outer, axis in reversed(list(enumerate(window))):
                    fair = 1 << -(-(room.bit_length() - 1) // (outer + 1))
                    axis.tile, room = fair, room // fair
                n.tile = self._options.tile_n or _side(n.extent, 32)
                tiling = Tiling(self._grid(rows, *window, n), depth_axes, [*window, n])
                return TiledProduct(tiling, left, image, filters)
            self.notes.append(f"not a direct convolution, since {filters}")
        by_tme = self._uses_engines(a, b) and self._target.has(Feature.TME)
        if not by_tme and image.channel.extent.estimate < _FEW_CHANNELS:
            return None
        pixel_axes = merge(pixels, lambda loop, axis: contiguous(self._stores, loop, axis.loops[0]))
        if len((m := pixel_axes[-1]).loops) < len(outputs):
            self.notes.append("no im2col, since the output's pixels are not evenly spaced")
            return None
        self._size(m, n, k, a, b)
        tiling = Tiling(self._grid(rows, *pixel_axes, *filter_axes), depth_axes, [m, k, n])
        return TiledProduct(tiling, left, image)

    @staticmethod
    def _filters(image: Image, factor: Node, own: Sequence[Variable]) -> BufferView | str:
        """The filters as `tile.conv` takes them, or why it cannot."""
        if any(each.tap and each.dilation != 1 for each in image.spatial):
            return "it is dilated"
        loops = [*own, *(each.tap for each in image.spatial), image.channel]
        if not isinstance(load := factor.operator, Load) or factor.operands or len(own) != 1:
            return "its filters are not a plain tensor"
        strides = [forward_stride(load.address, loop) if loop else Index.of(1) for loop in loops]
        offset = load.address.substitute({loop: Index() for loop in loops if loop})
        if None in strides or not offset.on_host:
            return "its filters are not evenly spaced in memory"
        sizes = tuple(loop.extent if loop else Index.of(1) for loop in loops)
        return BufferView(load.tensor, sizes, tuple(s for s in strides if s is not None), offset)
