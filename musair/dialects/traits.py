"""Traits that say where an op may stand and what passes may do with it."""

from dataclasses import dataclass

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import VerifyException

from musair.hardware.targets import Feature

__all__ = [
    "Blocking",
    "Convergent",
    "DeviceOnly",
    "HostOnly",
    "Needs",
    "RunsOnDevice",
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
