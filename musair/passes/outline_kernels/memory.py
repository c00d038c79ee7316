"""The device buffers of one block of host code: allocated late, reused, and freed early."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from musair.dialects import musa
from musair.passes.outline_kernels.views import BufferView, device_type, static_shape
from musair.rewrite.builder import Builder
from musair.tensor_graph.arithmetic import HostArithmetic
from musair.tensor_graph.index import Index, Indices, product
from musair.tensor_graph.tensor_ops import stored_type
from musair.upstream import memref
from musair.upstream.linalg.structured import element_type

# A buffer is not reused for a tensor that would leave most of it idle.
_MOST_SLACK = 2
# An upload of more elements is worth a buffer that the runtime can leave in the host's memory.
_LARGE_UPLOAD = 1 << 14


@dataclass(eq=False)
class TensorBuffer:
    memory: SSAValue
    sizes: Indices
    owner: Memory | None
    """Who must free it."""
    is_for_uploads: bool = False
    """If so, each upload fills it, and no result takes it over. So its data need not be copied."""
    tenants: set[SSAValue] = field(default_factory=set)
    """The live tensors that it holds. Reshapes of one tensor share a buffer."""

    @cached_property
    def room(self) -> Index:
        return product(self.sizes)

    def suits(self, element: Attribute, count: Index) -> bool:
        slack = 1 if self.is_for_uploads else _MOST_SLACK
        return (
            (self.room - count).bounds[0] >= 0
            and (count * slack - self.room).bounds[0] >= 0
            and element_type(self.memory.type) == element
        )


class Memory:
    def __init__(
        self, block: Block, code: Builder, numbers: HostArithmetic, outer: Memory | None
    ) -> None:
        self._block = block
        self._code = code
        self._numbers = numbers
        self.buffers: dict[SSAValue, TensorBuffer] = outer.buffers if outer else {}
        # Each buffer with no tenant, and the op after which it has had none.
        self._vacant: dict[TensorBuffer, Operation | None] = {}
        self._views: dict[tuple[TensorBuffer, Indices, Indices, Index], SSAValue] = {}

    def new(self, element: Attribute, sizes: Indices, *, is_uploaded: bool = False) -> TensorBuffer:
        count, stored = product(sizes), stored_type(element)
        is_for_uploads = is_uploaded and count.bounds[0] > _LARGE_UPLOAD
        alike = (each for each in self._vacant if each.is_for_uploads == is_for_uploads)
        fitting = [each for each in alike if each.suits(stored, count)]
        if buffer := min(fitting, key=lambda each: each.room.estimate, default=None):
            del self._vacant[buffer]
            return buffer
        dynamic = [self._numbers.value(size) for size in sizes if size.constant is None]
        malloc = musa.MallocOp(device_type(element, static_shape(sizes)), dynamic)
        return TensorBuffer(self._code.result(malloc), sizes, self, is_for_uploads)

    def move_in(self, tensor: SSAValue, buffer: TensorBuffer) -> None:
        self.buffers[tensor] = buffer
        buffer.tenants.add(tensor)

    def move_out(self, tensor: SSAValue) -> None:
        if (buffer := self.buffers.pop(tensor, None)) is not None:
            buffer.tenants.discard(tensor)
            if not buffer.tenants and buffer.owner is self:
                self._vacant[buffer] = self._block.last_op

    def view(self, view: BufferView, buffer: TensorBuffer | None = None) -> SSAValue:
        """Each view of a buffer is made once, whichever tensor lives there."""
        buffer = buffer or self.buffers[view.tensor]
        if (key := (buffer, view.sizes, view.strides, view.offset)) not in self._views:
            self._views[key] = self._cast(view, buffer)
        return self._views[key]

    def _cast(self, view: BufferView, buffer: TensorBuffer) -> SSAValue:
        if view.is_dense and view.sizes == buffer.sizes and view.type == buffer.memory.type:
            return buffer.memory
        offset, sizes, strides = (
            [*map(self._numbers.mixed, each)] for each in ([view.offset], view.sizes, view.strides)
        )
        cast = memref.ReinterpretCastOp.from_dynamic(
            buffer.memory, offset, sizes, strides, view.type
        )
        return self._code.result(cast)

    def claim(self, whole: BufferView, expiring: Collection[SSAValue]) -> TensorBuffer:
        """A buffer with the tensor's elements that the caller may overwrite.

        That is the tensor's own if all who live there are `expiring`, and otherwise a copy.
        """
        buffer = self.buffers[whole.tensor]
        if buffer.owner is self and buffer.tenants <= {*expiring}:
            return buffer
        copy = self.new(whole.tensor.type, whole.sizes)
        views = self.view(whole, copy), self.view(whole)
        self._code.insert(musa.MemcpyOp(musa.Direction.DEVICE_TO_DEVICE, *views))
        return copy

    def close(self) -> None:
        """Frees each buffer where its last tenant left."""
        for buffer, last in reversed(self._vacant.items()):
            free = musa.FreeOp(buffer.memory)
            if last is not None:
                free.location = last.location
            place = InsertPoint.after(last) if last else InsertPoint.at_start(self._block)
            Rewriter.insert_op(free, place)
