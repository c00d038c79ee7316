"""Loads by TME: the code that issues them and waits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import ClassVar

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.analysis.tiles.bounds import IndexBounds
from musair.analysis.tiles.tme import (
    FARTHEST,
    Loading,
    descriptors_given,
    descriptors_needed,
    panel_width,
)
from musair.dialects import musa, simt, tile, tme
from musair.dialects.base import Mixed
from musair.dialects.common.tiles import element_of
from musair.dialects.tile.engines import Descriptor
from musair.hardware.descriptors import CONV_LISTS
from musair.hardware.targets import ASYNC_BARRIER_IDS, Target
from musair.passes.distribute_tiles.fragments import ThreadCode
from musair.passes.distribute_tiles.shared_memory import FixedBuffer, SharedTile
from musair.rewrite.builder import Builder, folded
from musair.rewrite.launches import declare_parameter
from musair.upstream import arith, scf
from musair.upstream.locations import error_at


@dataclass(frozen=True)
class Im2colGeometry:
    """Each list is in the order w, h, d."""

    padding: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]

    PARAMETER: ClassVar[tuple[Attribute, str]] = musa.Im2colParamsType(), "im2col"

    def encoder(self) -> Operation:
        return musa.EncodeIm2colOp(self.padding, self.stride, self.dilation)


@dataclass(frozen=True)
class ConvGeometry:
    """The lists that `CONV_LISTS` names."""

    lists: tuple[tuple[int, ...], ...]

    PARAMETER: ClassVar[tuple[Attribute, str]] = musa.ConvParamsType(), "conv"

    def encoder(self) -> Operation:
        lists = dict(zip(CONV_LISTS, self.lists, strict=True))
        return musa.EncodeConvOp(lists, input_swizzle=True, weight_swizzle=True)


# What the host encodes, and passes as a further argument.
Geometry = Im2colGeometry | ConvGeometry


class Copies:
    """Collects copies until their tiles are needed, so that they share a barrier.

    Every warp arrives there. A wait then needs no record of earlier phases, and also tells the
    first warp that the others are done with what came before.
    """

    def __init__(
        self,
        code: ThreadCode,
        old: tile.KernelOp,
        new: simt.KernelOp,
        bounds: IndexBounds,
        target: Target,
    ) -> None:
        self._code, self._kernel, self._entry, self._target = code, new, new.body.block, target
        self._descriptors, self._bounds = descriptors_given(old), bounds
        self._pending: list[tuple[Operation, Callable[[SSAValue], Operation]]] = []
        self._groups = 0
        self.geometries: dict[Geometry, SSAValue] = {}

    def parameter(self, geometry: Geometry) -> SSAValue:
        if geometry not in self.geometries:
            self.geometries[geometry] = declare_parameter(self._kernel, *geometry.PARAMETER)
        return self.geometries[geometry]

    def _descriptor(self, wanted: Descriptor) -> SSAValue:
        if wanted not in self._descriptors:
            raise error_at(
                self._code.cursor,
                f"TME needs the parameter {tile.DescriptorAttr(wanted)}, which this kernel lacks; "
                "--assign-layouts adds it, and keeps the layouts",
            )
        return self._entry.args[self._descriptors[wanted].index]

    def _words(self, numbers: Iterable[Mixed]) -> list[Mixed]:
        return [folded(self._code.word(number)) for number in numbers]

    def _coordinates(self, at: Iterable[Mixed]) -> list[Mixed]:
        """One that 32 bits cannot hold stays outside the tensor, where it would wrap into it."""

        def clamped(number: Mixed) -> Mixed:
            if isinstance(number := folded(number), int):
                return max(min(number, FARTHEST), -FARTHEST)
            number = self._code.binary(arith.MinSIOp, number, FARTHEST)
            return self._code.binary(arith.MaxSIOp, number, -FARTHEST)

        return self._words(map(clamped, at) if self._may_be_far(self._code.cursor) else at)

    def _may_be_far(self, op: Operation) -> bool:
        assert isinstance(op, Loading | tile.ConvOp)
        reach = max(abs(bound) for each in op.mixed("at") for bound in self._bounds.of(each))
        if isinstance(op, tile.ConvOp):
            reach = reach * max(op.strides.get_values()) + max(op.padding.get_values())
        return reach > FARTHEST

    def _later(self, make: Callable[..., Operation], panel: FixedBuffer, count: int) -> None:
        size = self._code.word(count * musa.size_of(panel.element))
        copy = partial(make, bytes=size, swizzle=tuple(panel.swizzle))
        self._pending.append((self._code.cursor, copy))

    def box(
        self,
        panel: FixedBuffer,
        source: Descriptor,
        extents: Sequence[int],
        at: Sequence[Mixed],
    ) -> None:
        """`extents` and `at` are in the order of the memref's dimensions."""
        place, box = (
            self._coordinates(at[dim] for dim in source.order),
            [extents[d] for d in source.order],
        )
        make = partial(tme.LoadOp, panel.start, self._descriptor(source), box, place)
        self._later(make, panel, prod(box))

    def _im2col(
        self, op: tile.Im2colOp, panel: FixedBuffer, box: list[int], lists: dict[str, list[Mixed]]
    ) -> None:
        geometry = (each.get_values()[::-1] for each in (op.padding, op.strides, op.dilations))
        pixel, channel = lists["at"]
        at = [*self._code.delinearize(pixel, lists["output"]), channel]
        make = partial(
            tme.LoadIm2colOp,
            panel.start,
            self._descriptor(*descriptors_needed(op)),
            box,
            self._coordinates(reversed(at)),
            tap=self._words(reversed(lists["tap"])),
            output=self._words(reversed(lists["output"])),
            params=self.parameter(Im2colGeometry(*geometry)),
        )
        self._later(make, panel, prod(box))

    def load(self, op: Loading, lists: dict[str, list[Mixed]], label: str) -> SharedTile:
        """Copies a tile, panel by panel, to a new buffer. `lists` has the op's lists, lowered."""
        code, layout, element = self._code, tile.layout_of(op), element_of(op)
        assert isinstance(layout, tile.SharedLayout)
        shape, along, width = layout.shape, layout.along, panel_width(layout)
        assert along is not None and width is not None
        rows = shape[1 - along]
        buffer = FixedBuffer.declare(code, element, prod(shape), width, label, layout.swizzle)
        for column in range(0, shape[along], width):
            panel = replace(buffer, start=buffer.pointer(code, (), {}, column * rows))
            at = list(lists["at"])
            across = op.walked[along] if isinstance(op, tile.LoadOp) else along
            at[across] = code.add(at[across], column)
            if isinstance(op, tile.Im2colOp):
                self._im2col(op, panel, [width, rows], lists | {"at": at})
                continue
            walked = {across: width, op.walked[1 - along]: rows}
            extents = [walked.get(dim, 1) for dim in range(len(at))]
            self.box(panel, descriptors_needed(op)[0], extents, at)
        return SharedTile(buffer, layout)

    def _is_first_warp(self) -> SSAValue:
        return self._code.compare("ult", self._code.thread, self._target.warp_size)

    def wait(self) -> None:
        """Issues the copies collected so far, and waits for them."""
        if not self._pending:
            return
        code, cursor = self._code, self._code.cursor
        barrier = code.word(ASYNC_BARRIER_IDS[self._groups % len(ASYNC_BARRIER_IDS)])
        with code.when(self._is_first_warp()):
            for code.cursor, make in self._pending:
                code.insert(make(barrier))
        code.cursor = cursor
        phase = code.insert(tme.BarrierArriveOp(barrier)).result
        code.insert(tme.BarrierWaitOp(barrier, phase))
        self._pending.clear()
        self._groups += 1

    def initialize_barriers(self) -> None:
        """Adds that to the start of the finished kernel."""
        if not (ids := ASYNC_BARRIER_IDS[: self._groups]):
            return
        condition, setup = (
            self._is_first_warp(),
            Builder(self._code.cursor, InsertPoint.at_end(block := Block())),
        )
        warps = setup.word(self._code.threads // self._target.warp_size)
        for barrier in ids:
            setup.insert(tme.BarrierInitOp(setup.word(barrier), warps))
        setup.insert(scf.YieldOp())
        assert isinstance(condition.owner, Operation)
        branch = scf.IfOp(condition, [], Region(block))
        branch.location = self._code.cursor.location
        self._entry.insert_op_after(branch, condition.owner)
        record = tme.BarrierRecordOp(ids[-1])
        record.location = branch.location
        Rewriter.insert_op(record, InsertPoint.at_start(self._entry))
