"""Loads by TME: which can be, and the code that issues them and waits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.dialects import musa, tile, tme
from musair.dialects.common.base import Mixed
from musair.dialects.common.tiles import element_of, shape_of
from musair.hardware import descriptors
from musair.hardware.swizzle import Swizzle
from musair.hardware.targets import ASYNC_BARRIER_IDS, Target
from musair.passes.lower_tile.ranges import Ranges
from musair.passes.lower_tile.shares import ThreadCode
from musair.passes.lower_tile.staging import Staging, allocate
from musair.passes.lower_tile.views import parameter_behind, static_strides
from musair.rewrite.builder import Builder, folded
from musair.upstream import memref, scf

Loading = tile.LoadOp | tile.Im2colOp


@dataclass(frozen=True)
class TensorRequest:
    """A descriptor of a parameter, whose dimensions `order` lists, the contiguous one first."""

    parameter: int
    order: tuple[int, ...]


@dataclass(frozen=True)
class Im2colRequest:
    """Each list is in the order w, h, d."""

    padding: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]


@dataclass(frozen=True)
class ConvRequest:
    """The lists that `descriptors.CONV_LISTS` names."""

    lists: tuple[tuple[int, ...], ...]


# An argument that the host must add to the launches of a kernel.
Request = TensorRequest | Im2colRequest | ConvRequest
_TYPES: dict[type, tuple[Attribute, str]] = {
    TensorRequest: (musa.TensorDescType(), "desc"),
    Im2colRequest: (musa.Im2colParamsType(), "im2col"),
    ConvRequest: (musa.ConvParamsType(), "conv"),
}


class Obstacles:
    """Says why TME cannot do a kernel's loads. Alignment is no obstacle: the host sees to it."""

    def __init__(self, kernel: tile.KernelOp, ranges: Ranges) -> None:
        self._ranges = ranges
        stores = (op for op in kernel.walk() if isinstance(op, tile.StoreOp | memref.StoreOp))
        self._written = {
            parameter_behind(op.memory if isinstance(op, tile.StoreOp) else op.memref)
            for op in stores
        }

    def of_memory(self, memory: SSAValue) -> str | None:
        shape = shape_of(memory)
        if parameter_behind(memory) is not memory:
            return "its memref is not a parameter of the kernel"
        if self._written & {memory, None}:
            return "the kernel also writes its memref"
        if len(shape) > descriptors.MAX_RANK:
            return f"its memref has more than {descriptors.MAX_RANK} dimensions"
        pairs = zip(shape, static_strides(memory), strict=True)
        if any(size == 0 or (stride == 0 and size != 1) for size, stride in pairs):
            return "its memref is empty or has a stride of 0"
        return None

    def of(self, op: Operation | Block) -> str | None:
        if isinstance(op, tile.LoadOp):
            return "it has a 'pad'" if op.pad is not None else self.of_memory(op.memory)
        if not isinstance(op, tile.Im2colOp):
            return "it is computed in the kernel"
        lists = (op.padding, op.strides, op.dilations)
        if max(max(each.get_values()) for each in lists) > descriptors.MAX_IM2COL_PARAMETER:
            return f"its padding, stride or dilation exceeds {descriptors.MAX_IM2COL_PARAMETER}"
        taps = [self._ranges.of(tap) for tap in op.mixed("tap")]
        if any(low < 0 or high > descriptors.MAX_TAP for low, high in taps):
            return f"its tap is not known to lie between 0 and {descriptors.MAX_TAP}"
        return self.of_memory(op.image)


def channels_first(memory: SSAValue) -> tuple[int, ...]:
    """The order in which TME counts the dimensions of a channels-last tensor."""
    return tuple(reversed(range(len(shape_of(memory)))))


class Copies:
    """Collects copies until their tiles are needed, so that they share a barrier.

    Every warp arrives there. A wait then needs no record of earlier phases, and also tells the
    first warp that the others are done with what came before.
    """

    def __init__(self, code: ThreadCode, entry: Block, target: Target) -> None:
        self._code, self._entry, self._target = code, entry, target
        self._pending: list[tuple[Operation, Callable[[SSAValue], Operation]]] = []
        self._groups = 0
        self.requests: dict[Request, SSAValue] = {}

    def argument(self, request: Request) -> SSAValue:
        if request not in self.requests:
            argument_type, name = _TYPES[type(request)]
            self.requests[request] = self._entry.insert_arg(argument_type, len(self._entry.args))
            self.requests[request].name_hint = name
        return self.requests[request]

    def _descriptor(self, memory: SSAValue, order: tuple[int, ...]) -> SSAValue:
        assert isinstance(memory, BlockArgument)
        return self.argument(TensorRequest(memory.index, order))

    def _words(self, numbers: Iterable[Mixed]) -> list[Mixed]:
        return [folded(self._code.word(number)) for number in numbers]

    def _later(self, make: Callable[..., Operation], size: int, swizzle: Swizzle) -> None:
        copy = partial(make, bytes=self._code.word(size), swizzle=tuple(swizzle))
        self._pending.append((self._code.cursor, copy))

    def box(
        self,
        destination: SSAValue,
        memory: SSAValue,
        extents: dict[int, int],
        at: Sequence[Mixed],
        swizzle: Swizzle,
    ) -> None:
        """`extents` has the box's extent in each dimension, the contiguous one first."""
        descriptor = self._descriptor(memory, tuple(extents))
        place, box = self._words(at[dim] for dim in extents), list(extents.values())
        size = prod(box) * musa.size_of(element_of(memory))
        self._later(partial(tme.LoadOp, destination, descriptor, box, place), size, swizzle)

    def _im2col(
        self,
        op: tile.Im2colOp,
        destination: SSAValue,
        box: list[int],
        lists: dict[str, list[Mixed]],
        swizzle: Swizzle,
    ) -> None:
        geometry = (each.get_values()[::-1] for each in (op.padding, op.strides, op.dilations))
        pixel, channel = lists["at"]
        at = [*self._code.delinearize(pixel, lists["output"]), channel]
        make = partial(
            tme.LoadIm2colOp,
            destination,
            self._descriptor(op.image, channels_first(op.image)),
            box,
            self._words(reversed(at)),
            tap=self._words(reversed(lists["tap"])),
            output=self._words(reversed(lists["output"])),
            params=self.argument(Im2colRequest(*geometry)),
        )
        self._later(make, prod(box) * musa.size_of(element_of(op.image)), swizzle)

    def tile(
        self, op: Loading, lists: dict[str, list[Mixed]], staging: Staging, label: str
    ) -> SSAValue:
        """Copies a tile, panel by panel, to a new buffer. `lists` has the op's lists, lowered."""
        code, along, element = self._code, staging.along, element_of(op.result)
        assert along is not None
        shape, width = staging.shape, staging.steps[1 - along][0]
        start = allocate(code, element, prod(shape), label, staging.swizzle)
        for column in range(0, shape[along], width):
            panel = code.advance(start, column * shape[1 - along], musa.size_of(element))
            at = list(lists["at"])
            across = op.walked[along] if isinstance(op, tile.LoadOp) else along
            at[across] = code.add(at[across], column)
            if isinstance(op, tile.Im2colOp):
                self._im2col(op, panel, [width, shape[0]], lists | {"at": at}, staging.swizzle)
                continue
            extents = {across: width, op.walked[1 - along]: shape[1 - along]}
            extents |= {dim: 1 for dim in channels_first(op.memory) if dim not in extents}
            self.box(panel, op.memory, extents, at, staging.swizzle)
        return start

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
