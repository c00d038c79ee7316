"""Traits that say where an op may stand and what passes may do with it.

An analysis assumes the worst of an op that lacks the trait it asks for.
"""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from xdsl.ir import Operation
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import VerifyException

from musair.hardware.targets import Feature
from musair.upstream.func import FuncOp

__all__ = [
    "AccessesMemory",
    "Blocking",
    "Calls",
    "Convergent",
    "DeviceOnly",
    "HostOnly",
    "Launchable",
    "Needs",
    "NoArithmetic",
    "Rematerializable",
    "RunsOnDevice",
    "TouchKind",
    "Touches",
    "Varies",
    "VariesBy",
    "ViewLike",
    "WarpUniform",
    "enclosing_function",
    "runs_on_device",
    "runs_on_host",
]

# Attributes of a module. They are named here so that IR without `musa` ops need not load them.
TARGET_ATTRIBUTE = "musa.target"
DEVICE_COUNT_ATTRIBUTE = "musa.device_count"
UBUF_BYTES_ATTRIBUTE = "musa.ubuf_bytes"
# Unit attributes of a func.func. With neither, it is a host function.
DEVICE_ATTRIBUTE = "musa.device"
HOST_ATTRIBUTE = "musa.host"
# A kernel's launch bound.
MAX_THREADS_ATTRIBUTE = "musa.max_threads"


class Convergent(OpTrait):
    """The op's meaning depends on which lanes execute it together.

    No pass may merge, hoist, sink or duplicate such an op.
    """


class Blocking(Convergent):
    """The op may wait for other threads."""


class RunsOnDevice(OpTrait):
    """The op is a kernel, or another function whose body is device code."""


@dataclass(frozen=True)
class Needs(OpTrait):
    """Only a target with this feature has the op."""

    feature: Feature


@dataclass(frozen=True)
class Launchable(OpTrait):
    """The op is a kernel, so all its threads get the same parameters."""

    # Whether its launches say how many threads a block has.
    takes_block: bool


class Calls(OpTrait):
    """The op runs the function that its property `callee` names."""


class Varies(IntEnum):
    """Among whom something may differ. Analyses err towards the later members."""

    NEVER = 0
    BY_BLOCK = 1
    BY_THREAD = 2


@dataclass(frozen=True)
class VariesBy(OpTrait):
    """The op's results differ as `varies` says, or as much as its operands if that is more.

    An op that `combines_operands` across threads, as a vote does, does not vary with them.
    Without this trait, results vary by thread.
    """

    varies: Varies
    combines_operands: bool = False

    def of(self, op: Operation) -> Varies:
        """Override this where the answer depends on the op's properties or types."""
        return self.varies


class WarpUniform(OpTrait):
    """The lanes of a group of 32 that execute the op together get one result."""


class Rematerializable(OpTrait):
    """The op has no operands, and an engine may compute its result anew wherever it is used."""


class NoArithmetic(OpTrait):
    """The op only makes, converts, passes on or prints numbers, which needs no f64 unit."""


@dataclass(frozen=True)
class ViewLike(OpTrait):
    """The op's result lies in the same allocation as its first operand."""

    same_address: bool


@dataclass(frozen=True)
class AccessesMemory(OpTrait):
    """The op is a load, store or atomic, and its result, if it has one, is what it reads.

    The fields name its operands: the pointer or memref, and the value that it writes. A memref's
    indices are the operands called `indices`.
    """

    reference: str
    written: str | None = None


class TouchKind(Enum):
    READ = auto()
    WRITE = auto()
    ATOMIC = auto()
    # TME writes. It is its async barrier that orders what comes later, and no block barrier.
    COPY_IN = auto()
    # TME reads, until a wait of the warp that issued it.
    COPY_OUT = auto()
    # SQMMA or CONV reads, until `tce.wait`.
    MULTIPLY = auto()


@dataclass(frozen=True)
class Touches(OpTrait):
    """What the op does, in bulk, to the memory that its operands refer to."""

    kind: TouchKind


def enclosing_function(op: Operation) -> Operation | None:
    """The kernel or function around `op`."""
    parent = op.parent_op()
    while parent and not (isinstance(parent, FuncOp) or parent.has_trait(RunsOnDevice)):
        parent = parent.parent_op()
    return parent


def runs_on_device(function: Operation) -> bool:
    if isinstance(function, FuncOp):
        return DEVICE_ATTRIBUTE in function.attributes
    return function.has_trait(RunsOnDevice, value_if_unregistered=False)


def runs_on_host(function: Operation) -> bool:
    if not isinstance(function, FuncOp):
        return False
    return HOST_ATTRIBUTE in function.attributes or not runs_on_device(function)


class DeviceOnly(OpTrait):
    """The op belongs in a kernel or a device function."""

    def verify(self, op: Operation) -> None:
        if (function := enclosing_function(op)) and runs_on_host(function):
            raise VerifyException(
                f"'{op.name}' is device code, but stands in a host function; move it into a "
                f"kernel, or into a function with 'attributes {{{DEVICE_ATTRIBUTE}}}'"
            )


class HostOnly(OpTrait):
    """The op belongs in a host function."""

    def verify(self, op: Operation) -> None:
        if (function := enclosing_function(op)) and runs_on_device(function):
            raise VerifyException(
                f"'{op.name}' is host code, but stands in a kernel or device function"
            )
