"""Variables that are declared once for a module: `__device__`, `__constant__`, `__shared__`."""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    I64,
    ArrayAttr,
    ContainerType,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    SymbolNameConstraint,
    SymbolRefAttr,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    base,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure, SymbolOpInterface
from xdsl.utils.hints import isa

from musair.dialects.base import SEGMENTS, Op, Value, require_power_of_two
from musair.dialects.musa.data_layout import alignment_of
from musair.dialects.musa.memory import Reference, static_bytes, verify_bytes_of, verify_count
from musair.dialects.musa.types import Space, StreamType, space_of
from musair.dialects.traits import HostOnly, Rematerializable, Varies, VariesBy
from musair.upstream.checks import require

_POINTER_BYTES = 8


@irdl_op_definition
class SymbolOp(Op):
    """A variable in global or constant memory, one per device, or in shared memory, one per block.

    Without `init`, the first two start as zeros and the last is undefined. `init` has the
    variable's elements, or its bytes as `i8`. Each of `addresses` is `[offset, @symbol, addend]`
    and puts a pointer at that byte offset. Kernels cannot write a `readonly` variable, which is
    for string literals and tables, and takes no constant memory.

    Example:
        musa.symbol @taps : memref<2xf32, 4> init dense<[0.25, 0.75]> : tensor<2xf32>
    """

    name = "musa.symbol"
    sym_name = prop_def(SymbolNameConstraint())
    type = prop_def(MemRefType)
    readonly = opt_prop_def(UnitAttr)
    align = opt_prop_def(IntegerAttr[I64])
    init = opt_prop_def(base(DenseIntOrFPElementsAttr) | base(DenseResourceAttr))
    addresses = opt_prop_def(ArrayAttr)
    traits = traits_def(SymbolOpInterface())
    assembly_format = (
        "$sym_name (`readonly` $readonly^)? (`align` $align^)? `:` $type (`init` $init^)? "
        "(`addresses` $addresses^)? attr-dict"
    )

    def __init__(
        self,
        name: str,
        type: MemRefType,
        *,
        init: DenseIntOrFPElementsAttr | None = None,
        align: int | None = None,
        readonly: bool = False,
        addresses: Sequence[tuple[int, str, int]] = (),
    ) -> None:
        entries = [
            ArrayAttr([IntegerAttr(offset, i64), SymbolRefAttr(symbol), IntegerAttr(addend, i64)])
            for offset, symbol, addend in addresses
        ]
        self._init(
            sym_name=name,
            type=type,
            init=init,
            align=align,
            readonly=readonly,
            addresses=ArrayAttr(entries) if entries else None,
        )

    @property
    def space(self) -> Space:
        return space_of(self.type)

    @property
    def size(self) -> int:
        return static_bytes(self.type) or 0

    @property
    def alignment(self) -> int:
        return self.align.value.data if self.align else alignment_of(self.type.element_type)

    def relocations(self) -> list[tuple[int, str, int]]:
        """(offset, symbol, addend) for each pointer in the initial value."""
        found = []
        for entry in self.addresses.data if self.addresses else ():
            parts: Sequence[Attribute] = entry.data if isa(entry, ArrayAttr) else ()
            require(
                [type(part) for part in parts] == [IntegerAttr, SymbolRefAttr, IntegerAttr],
                f"each of 'addresses' must be [offset, @symbol, addend], got {entry}",
            )
            offset, symbol, addend = parts
            assert isa(offset, IntegerAttr) and isa(addend, IntegerAttr)
            assert isinstance(symbol, SymbolRefAttr)
            found.append((offset.value.data, symbol.root_reference.data, addend.value.data))
        return found

    def verify_(self) -> None:
        verify_bytes_of("a symbol", self.type, [Space.GLOBAL, Space.CONSTANT, Space.SHARED])
        require(
            static_bytes(self.type) is not None, f"a symbol needs a static shape, got {self.type}"
        )
        require_power_of_two("'align'", self.align)
        require(
            self.space is not Space.SHARED or (self.init is None and self.addresses is None),
            "shared memory cannot have an initial value",
        )
        if self.init is not None:
            assert isinstance(self.init.type, ContainerType)
            given = MemRefType(self.init.type.get_element_type(), self.init.type.get_shape())
            require(
                given.element_type == self.type.element_type or str(given.element_type) == "i8",
                f"'init' must hold {self.type.element_type} or i8, got {given.element_type}",
            )
            require(
                static_bytes(given) == self.size,
                f"the symbol has {self.size} bytes, but 'init' has {static_bytes(given)}",
            )
        for offset, _, _ in self.relocations():
            require(
                0 <= offset <= self.size - _POINTER_BYTES,
                f"a pointer at offset {offset} does not fit in the symbol's {self.size} bytes",
            )


@irdl_op_definition
class SymbolAddressOp(Op):
    """A symbol, as a pointer or as its memref. On the host it is the current device's.

    Example:
        %taps = musa.symbol_address @taps : memref<2xf32, 4>
    """

    name = "musa.symbol_address"
    symbol = prop_def(SymbolRefAttr)
    result = result_def(Reference)
    # On the host the result depends on the current device, which is read like memory.
    traits = traits_def(MemoryReadEffect(), VariesBy(Varies.BY_BLOCK), Rematerializable())
    assembly_format = "$symbol attr-dict `:` type($result)"

    def __init__(self, symbol: str, type: Reference) -> None:
        self._init(type, symbol=symbol)


@irdl_op_definition
class SymbolSizeOp(Op):
    """The size of a symbol in bytes.

    Example:
        %bytes = musa.symbol_size @taps
    """

    name = "musa.symbol_size"
    symbol = prop_def(SymbolRefAttr)
    result = result_def(IndexType)
    traits = traits_def(HostOnly(), Pure(), VariesBy(Varies.NEVER))
    assembly_format = "$symbol attr-dict"

    def __init__(self, symbol: str) -> None:
        self._init(IndexType(), symbol=symbol)


class _SymbolCopy(Op):
    symbol = prop_def(SymbolRefAttr)
    memory = operand_def(Reference)
    bytes = opt_operand_def(IndexType)
    offset = opt_operand_def(IndexType)
    stream = opt_operand_def(StreamType)
    irdl_options = SEGMENTS
    traits = traits_def(HostOnly(), MemoryReadEffect(), MemoryWriteEffect())
    assembly_format = (
        "$symbol `,` $memory (`bytes` $bytes^)? (`offset` $offset^)? (`stream` $stream^)? "
        "attr-dict `:` type($memory)"
    )

    def __init__(
        self,
        symbol: str,
        memory: Value,
        *,
        bytes: Value | None = None,
        offset: Value | None = None,
        stream: Value | None = None,
    ) -> None:
        self._init(symbol=symbol, memory=memory, bytes=bytes, offset=offset, stream=stream)

    def verify_(self) -> None:
        verify_bytes_of("the other side of the copy", self.memory.type, [Space.HOST, Space.GLOBAL])
        verify_count(self.bytes, self.memory)


@irdl_op_definition
class MemcpyToSymbolOp(_SymbolCopy):
    """Copies a whole memref, or `bytes` bytes, into a symbol, starting `offset` bytes in.

    Example:
        musa.memcpy_to_symbol @taps, %values : memref<2xf32>
    """

    name = "musa.memcpy_to_symbol"


@irdl_op_definition
class MemcpyFromSymbolOp(_SymbolCopy):
    """Fills a whole memref, or `bytes` bytes, from a symbol, starting `offset` bytes in.

    Example:
        musa.memcpy_from_symbol @taps, %values : memref<2xf32>
    """

    name = "musa.memcpy_from_symbol"
