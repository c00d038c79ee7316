"""The real addresses of a kernel's buffers in shared memory and in the unified buffer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Operation

from musair.dialects import musa
from musair.dialects.common.buffers import BufferBase, DynamicSharedBase
from musair.dialects.musa import Space
from musair.dialects.musa.data_layout import round_up, size_of


@dataclass(frozen=True)
class SharedBuffer:
    """`op` declares it: an allocation, or a `musa.symbol`."""

    op: Operation
    name: str
    size: int
    element_bytes: int
    alignment: int
    offset: int | None = None


@dataclass(frozen=True)
class MemoryMap:
    addresses: Mapping[SharedBuffer, int]
    static_bytes: int
    # Where the launch's dynamic memory starts.
    dynamic_address: int

    def total_bytes(self, dynamic_bytes: int) -> int:
        return self.dynamic_address + dynamic_bytes if dynamic_bytes else self.static_bytes


def _buffer_of(op: Operation, space: Space) -> SharedBuffer | None:
    if isinstance(op, musa.SymbolOp) and op.space is space:
        element = size_of(op.type.element_type)
        return SharedBuffer(op, op.sym_name.data, op.size, element, op.alignment)
    if not isinstance(op, BufferBase) or musa.space_of(op.results[0].type) is not space:
        return None
    label, stated = op.properties.get("label"), op.properties.get("offset")
    name = label.data if isinstance(label, StringAttr) else op.results[0].name_hint or str(space)
    offset = stated.value.data if isinstance(stated, IntegerAttr) else None
    return SharedBuffer(op, name, op.size, op.element_bytes, op.alignment, offset)


def lay_out_shared(
    ops: Iterable[Operation], symbols: Mapping[str, Operation], space: Space = Space.SHARED
) -> MemoryMap:
    """Places the buffers that `ops` declare or name: those with an offset, then the rest in order.

    `ops` are those of a kernel and of all that it calls, at the `simt` or `ref` level.
    """
    buffers: dict[Operation, SharedBuffer] = {}
    dynamic_alignment = 1
    for op in ops:
        if isinstance(op, musa.SymbolAddressOp):
            op = symbols.get(op.symbol.root_reference.data, op)
        if isinstance(op, DynamicSharedBase):
            dynamic_alignment = max(dynamic_alignment, op.alignment)
        elif buffer := _buffer_of(op, space):
            buffers[op] = buffer
    addresses = {each: each.offset for each in buffers.values() if each.offset is not None}
    end = max((address + buffer.size for buffer, address in addresses.items()), default=0)
    for buffer in buffers.values():
        if buffer.offset is None:
            addresses[buffer] = round_up(end, buffer.alignment)
            end = addresses[buffer] + buffer.size
    return MemoryMap(addresses, end, round_up(end, dynamic_alignment))
