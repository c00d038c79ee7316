"""Which loads of a tile kernel TME can do, and through which descriptors."""

from functools import cached_property

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from musair.analysis.tiles.bounds import IndexBounds
from musair.analysis.tiles.memrefs import parameter_behind, static_strides
from musair.dialects import tile
from musair.dialects.common.tiles import MAX_TILE_ELEMENTS, element_of, shape_of
from musair.dialects.tile.engines import DESCRIBES, Descriptor
from musair.hardware import descriptors
from musair.upstream import memref

Loading = tile.LoadOp | tile.Im2colOp
# TME's coordinates have 32 bits and a sign. A tile that starts here still has room in them.
FARTHEST = 2**31 - 2 * MAX_TILE_ELEMENTS


class TmeObstacles:
    """Says why TME cannot do a kernel's loads. Alignment is no obstacle: the host sees to it."""

    def __init__(self, kernel: tile.KernelOp, bounds: IndexBounds) -> None:
        self._kernel, self._bounds = kernel, bounds

    @cached_property
    def _written(self) -> set[BlockArgument | None]:
        return {
            parameter_behind(op.memory if isinstance(op, tile.StoreOp) else op.memref)
            for op in self._kernel.walk()
            if isinstance(op, tile.StoreOp | memref.StoreOp)
        }

    def _of_memory(self, memory: SSAValue) -> str | None:
        shape = shape_of(memory)
        if parameter_behind(memory) is not memory:
            return "its memref is not a parameter of the kernel"
        if self._written & {memory, None}:
            return "the kernel also writes its memref"
        if len(shape) > descriptors.MAX_RANK:
            return f"its memref has more than {descriptors.MAX_RANK} dimensions"
        if str(element_of(memory)) not in descriptors.ELEMENT_BYTES:
            return f"its elements are {element_of(memory)}"
        if max(shape, default=0) > FARTHEST:
            return f"its memref has more than {FARTHEST} elements in one dimension"
        pairs = zip(shape, static_strides(memory), strict=True)
        if any(size == 0 or (stride == 0 and size != 1) for size, stride in pairs):
            return "its memref is empty or has a stride of 0"
        return None

    def of(self, op: Operation | Block) -> str | None:
        if isinstance(op, tile.LoadOp):
            return "it has a 'pad'" if op.pad is not None else self._of_memory(op.memory)
        if not isinstance(op, tile.Im2colOp):
            return "it is computed in the kernel"
        lists = (op.padding, op.strides, op.dilations)
        if max(max(each.get_values()) for each in lists) > descriptors.MAX_IM2COL_PARAMETER:
            return f"its padding, stride or dilation exceeds {descriptors.MAX_IM2COL_PARAMETER}"
        taps = [self._bounds.of(tap) for tap in op.mixed("tap")]
        if any(low < 0 or high > descriptors.MAX_TAP for low, high in taps):
            return f"its tap is not known to lie between 0 and {descriptors.MAX_TAP}"
        return self._of_memory(op.image)

    def of_conv(self, op: tile.ConvOp) -> str | None:
        for name, memory in (("the image", op.image), ("the filters", op.filters)):
            if obstacle := self._of_memory(memory):
                return f"TME cannot load {name}: {obstacle}"
        return None


def panel_width(layout: tile.SharedLayout) -> int | None:
    """That of a matrix which lies in dense panels, as TME writes them."""
    if len(layout.steps) != 2 or (along := layout.along) is None:
        return None
    width = layout.runs(along)[0][0]
    dense = tile.SharedLayout.in_panels(layout.shape, along, width, width, layout.swizzle)
    return width if dense == layout else None


def _descriptor(memory: SSAValue, *first: int) -> Descriptor:
    assert isinstance(memory, BlockArgument)
    rest = (dim for dim in reversed(range(len(shape_of(memory)))) if dim not in first)
    return Descriptor(memory.index, (*first, *rest))


def descriptors_needed(op: Operation) -> list[Descriptor]:
    """One for each memref that TME reads for an op of a kernel with layouts."""
    if isinstance(op, tile.ConvOp):
        return [_descriptor(op.image), _descriptor(op.filters)]
    if not isinstance(op, Loading) or op.tme is None:
        return []
    if isinstance(op, tile.Im2colOp):
        return [_descriptor(op.image)]
    layout = tile.layout_of(op.result)
    assert isinstance(layout, tile.SharedLayout) and layout.along is not None
    return [_descriptor(op.memory, op.walked[layout.along], op.walked[1 - layout.along])]


def descriptors_given(kernel: tile.KernelOp) -> dict[Descriptor, BlockArgument]:
    found = {}
    for parameter, attributes in zip(kernel.body.block.args, kernel.arg_attrs or (), strict=False):
        if isinstance(described := attributes.data.get(DESCRIBES), tile.DescriptorAttr):
            found[described.data] = parameter
    return found
