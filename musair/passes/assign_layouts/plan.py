"""Decides in which layouts each tile of a kernel exists.

The result of a dot or a reduction has a *fixed* layout, the one that its maker gives it, and so has
all that is computed from it or carried round a loop. Every other tile is made anew in each layout
that its users want, which is how most kernels do without a conversion.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from musair.analysis.symbols import children
from musair.analysis.tiles.kernels import (
    CONTROL,
    TERMINATORS,
    Rearranging,
    block_level_ops,
    handed_over,
    is_tile,
    rearrangement,
    source_layout,
)
from musair.analysis.tiles.memrefs import fastest_of
from musair.analysis.tiles.products import SIDES, Product
from musair.analysis.tiles.tme import TmeObstacles
from musair.dialects import tile
from musair.dialects.common.tiles import element_of, shape_of
from musair.dialects.musa import size_of
from musair.dialects.tile.bits import reduced_layout, renamed
from musair.dialects.tile.layouts import AnyLayout
from musair.hardware.layouts import Layout
from musair.passes.assign_layouts.layouts import (
    blocked,
    is_coalesced,
    operand_layout,
    result_layout,
)
from musair.upstream import scf


def _varying_axes(index: SSAValue) -> set[int]:
    """The axes along which an index tile plainly varies."""
    axes: set[int] = set()
    pending, seen = [index], {index}
    while pending:
        op = pending.pop().owner
        if isinstance(op, tile.IotaOp):
            axes.add(op.axis.value.data)
        elif isinstance(op, tile.BroadcastOp):
            axes.update(op.kept)
        elif isinstance(op, Operation) and not isinstance(op, (*CONTROL, tile.ReduceOp)):
            same = {
                each for each in op.operands if is_tile(each) and shape_of(each) == shape_of(index)
            }
            pending += same - seen
            seen |= same
    return axes


def _is_printed(value: SSAValue) -> bool:
    return is_tile(value) and any(isinstance(use.operation, tile.PrintOp) for use in value.uses)


class LayoutPlan:
    """`wanted` has the layouts that the users of each tile need."""

    def __init__(
        self,
        kernel: tile.KernelOp,
        threads: int,
        products: Mapping[Operation, Product],
        obstacles: TmeObstacles,
    ) -> None:
        self._threads, self.products, self._obstacles = threads, products, obstacles
        self._fixed: dict[SSAValue, Layout | None] = {}
        # The axis along which the memory is contiguous that a tile comes from.
        self._along: dict[SSAValue, int | None] = {}
        self.wanted: dict[SSAValue, dict[AnyLayout, None]] = {}
        # The first round finds what loops carry, and the second lets their bodies adapt to that.
        self._settle(kernel, adopt=True)
        self._settle(kernel, adopt=False)
        for op in reversed(list(block_level_ops(kernel))):
            for result in filter(_is_printed, op.results):
                self.wanted.setdefault(result, {self.layout_of(result): None})
            for operand, layout in self._all_needs(op):
                self.wanted.setdefault(operand, {})[layout] = None

    def layout_of(self, value: SSAValue) -> Layout:
        """The fixed layout, or else the one that suits the tile's source."""
        return self._fixed.get(value) or blocked(
            shape_of(value), self._along.get(value), self._threads
        )

    def _settle(self, holder: Operation, *, adopt: bool) -> None:
        for op in children(holder):
            if isinstance(op, CONTROL):
                self._settle(op, adopt=adopt)
                if adopt or not isinstance(op, scf.ForOp | scf.WhileOp):
                    self._settle_control(op)
                continue
            fixed, along = self._natural(op)
            for result in filter(is_tile, op.results):
                self._fixed[result], self._along[result] = fixed, along

    def _adopt(self, receivers: Sequence[SSAValue], *sources: Sequence[SSAValue]) -> None:
        for receiver, *given in zip(receivers, *sources, strict=True):
            if is_tile(receiver):
                best = max(
                    given, key=lambda v: (bool(self._fixed.get(v)), self._along.get(v) is not None)
                )
                self._fixed[receiver] = self.layout_of(best)
                self._along[receiver] = self._along.get(best)

    def _settle_control(self, op: Operation) -> None:
        blocks = [block for region in op.regions for block in region.blocks]
        given = [handed_over(block.last_op)[0] for block in blocks if block.last_op]
        initial, carried = handed_over(op)
        if isinstance(op, scf.WhileOp):
            self._adopt(carried, initial)
            self._adopt(op.results, given[0])
            self._adopt(blocks[1].args, op.results)
        elif isinstance(op, scf.ForOp):
            self._adopt(carried, given[0], initial)
            self._adopt(op.results, carried)
        else:
            self._adopt(op.results, *given)

    def _natural(self, op: Operation) -> tuple[Layout | None, int | None]:
        """The fixed layout of an op's results, and the contiguous axis of their source."""
        if op in self.products:
            layout = result_layout(self.products[op], self._threads)
            return replace(layout, shape=shape_of(op.results[0])), None
        if isinstance(op, tile.LoadOp):
            return None, fastest_of(op.memory, op.walked)
        if isinstance(op, tile.ReduceOp):
            return reduced_layout(self._common(op.inputs), op.axis.value.data), None
        if isinstance(op, tile.BroadcastOp):
            return None, None
        if isinstance(op, tile.TransposeOp | tile.ReshapeOp):
            fixed, along = self._fixed.get(op.source), self._along.get(op.source)
            moved = fixed and renamed(fixed, shape_of(op.result), rearrangement(op, forwards=True))
            if isinstance(op, tile.ReshapeOp):
                return moved, None
            return moved, op.dims.get_values().index(len(op.dims) - 1 if along is None else along)
        fixed = next(filter(None, map(self._fixed.get, op.operands)), None)
        if isinstance(op, tile.GatherOp) and op.indices:
            nearest = op.indices[fastest_of(op.memory, range(len(op.indices)))]
            return fixed, max(_varying_axes(nearest), default=None)
        return fixed, next((a for a in map(self._along.get, op.operands) if a is not None), None)

    def _common(self, tiles: Sequence[SSAValue]) -> Layout:
        return self.layout_of(max(tiles, key=lambda each: bool(self._fixed.get(each))))

    def made_in(self, value: SSAValue, layout: AnyLayout) -> AnyLayout:
        """The layout in which a tile is made, for those who want it in `layout`."""
        op = value.owner
        if fixed := self._fixed.get(value):
            return fixed
        if isinstance(layout, tile.SharedLayout):
            # SQMMA alone reads the swizzled panels that TME writes.
            by_tme = layout.swizzle.granularity and self._obstacles.of(op) is None
            return layout if by_tme or isinstance(op, tile.TransposeOp) else self.layout_of(value)
        if isinstance(op, tile.LoadOp) and all(layout.thread_strides):
            along = fastest_of(op.memory, op.walked)
            if not is_coalesced(layout, along, size_of(element_of(value))):
                return self.layout_of(value)
        return layout

    def _store_layout(self, op: tile.StoreOp) -> Layout:
        along, fixed = fastest_of(op.memory, op.walked), self._fixed.get(op.value)
        size = size_of(element_of(op.value))
        if fixed and (is_coalesced(fixed, along, size) or not all(fixed.thread_strides)):
            return fixed
        return blocked(shape_of(op.value), along, self._threads)

    def runs_in(self, op: Operation) -> list[AnyLayout]:
        """The layouts in which an op on tiles runs."""
        if op in self.products:
            return [self.layout_of(op.results[0])]
        if isinstance(op, tile.StoreOp):
            return [self._store_layout(op)]
        if isinstance(op, tile.ReduceOp):
            return [self._common(op.inputs)]
        if isinstance(op, tile.PrintOp):
            first = next(iter(self.wanted.get(op.value, ())), self.layout_of(op.value))
            return [self.made_in(op.value, first)]
        wishes = ((v, layout) for v in op.results for layout in self.wanted.get(v, ()))
        layouts = list(dict.fromkeys(self.made_in(*wish) for wish in wishes))
        # A map whose results nobody wants may still have asserts.
        if isinstance(op, tile.MapOp) and not layouts:
            return [self.layout_of(op.operands[0] if op.operands else op.results[0])]
        return layouts

    def _staged(self, dot: tile.DotOp, side: int) -> tile.SharedLayout:
        along = self._along.get(dot.operands[side])
        return operand_layout(
            self.products[dot], side, 1 if along is None else along, self._threads
        )

    def needs(self, op: Operation, layout: AnyLayout) -> list[tuple[SSAValue, AnyLayout]]:
        """The tiles among the operands, each with the layout that `op` needs to run in `layout`."""
        if isinstance(op, tile.DotOp):
            return [(op.operands[side], self._staged(op, side)) for side in SIDES] + [
                (op.c, layout)
            ]
        if isinstance(op, Rearranging) and is_tile(op.source):
            return [(op.source, source_layout(op, layout))]
        return [(operand, layout) for operand in op.operands if is_tile(operand)]

    def _all_needs(self, op: Operation) -> list[tuple[SSAValue, AnyLayout]]:
        if isinstance(op, CONTROL + TERMINATORS):
            pairs = zip(*handed_over(op), strict=True)
            return [
                (given, self.layout_of(receiver)) for given, receiver in pairs if is_tile(given)
            ]
        # It takes its tile as that is made for the others, so printing changes no layout.
        if isinstance(op, tile.PrintOp):
            return []
        return [need for layout in self.runs_in(op) for need in self.needs(op, layout)]
