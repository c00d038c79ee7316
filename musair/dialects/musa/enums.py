"""Enumerations that several dialects share."""

from xdsl.dialects.utils.enum_attribute import EnumAttribute
from xdsl.ir import SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.utils.str_enum import StrEnum


class Axis(StrEnum):
    """A dimension of a grid or block."""

    X = "x"
    Y = "y"
    Z = "z"


@irdl_attr_definition
class AxisAttr(EnumAttribute[Axis], SpacedOpaqueSyntaxAttribute):
    name = "musa.axis"


class Direction(StrEnum):
    """Where a copy reads and writes. `default` finds that out from the addresses."""

    HOST_TO_HOST = "host_to_host"
    HOST_TO_DEVICE = "host_to_device"
    DEVICE_TO_HOST = "device_to_host"
    DEVICE_TO_DEVICE = "device_to_device"
    DEFAULT = "default"


@irdl_attr_definition
class DirectionAttr(EnumAttribute[Direction], SpacedOpaqueSyntaxAttribute):
    name = "musa.direction"


class Scope(StrEnum):
    """The threads that a fence orders accesses for, or that an atomic is atomic for."""

    BLOCK = "block"
    DEVICE = "device"
    SYSTEM = "system"


@irdl_attr_definition
class ScopeAttr(EnumAttribute[Scope], SpacedOpaqueSyntaxAttribute):
    name = "musa.scope"


class MemoryOrder(StrEnum):
    """Which accesses an atomic or a fence orders, as in C++."""

    RELAXED = "relaxed"
    ACQUIRE = "acquire"
    RELEASE = "release"
    ACQ_REL = "acq_rel"
    SEQ_CST = "seq_cst"

    @property
    def acquires(self) -> bool:
        return self not in (MemoryOrder.RELAXED, MemoryOrder.RELEASE)

    @property
    def releases(self) -> bool:
        return self not in (MemoryOrder.RELAXED, MemoryOrder.ACQUIRE)


@irdl_attr_definition
class MemoryOrderAttr(EnumAttribute[MemoryOrder], SpacedOpaqueSyntaxAttribute):
    name = "musa.memory_order"


class AtomicKind(StrEnum):
    """What an atomic does. `min` and `max` are signed; `inc` and `dec` wrap at the operand."""

    ADD = "add"
    SUB = "sub"
    EXCH = "exch"
    MIN = "min"
    MAX = "max"
    UMIN = "umin"
    UMAX = "umax"
    INC = "inc"
    DEC = "dec"
    AND = "and"
    OR = "or"
    XOR = "xor"


@irdl_attr_definition
class AtomicKindAttr(EnumAttribute[AtomicKind], SpacedOpaqueSyntaxAttribute):
    name = "musa.atomic_kind"


class Major(StrEnum):
    """Which index of a matrix is contiguous: in a row-major one, the column."""

    ROW = "row"
    COL = "col"


@irdl_attr_definition
class MajorAttr(EnumAttribute[Major], SpacedOpaqueSyntaxAttribute):
    name = "musa.major"
