"""Passes a Python caller's arguments to a host function or kernel, and takes back the results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute

from musair.diagnostics import FaultKind, InputError
from musair.dialects.musa import Space, size_of
from musair.driver.buffers import Buffer
from musair.driver.executable import Executable
from musair.driver.signature import Port, Signature
from musair.interpreter.host import Host
from musair.interpreter.host_runner import run_host
from musair.interpreter.memref import MemRef
from musair.interpreter.values import Value, uniform
from musair.runtime.arrays import Array, as_bytes, read_only_bytes
from musair.runtime.device import Runtime
from musair.runtime.formats import format_of
from musair.runtime.image import Kernel
from musair.runtime.memory import DEFINED, AddressSpace, Allocation, Source
from musair.runtime.shadow import AccessKind
from musair.upstream.locations import position_of


class Outcome(NamedTuple):
    """`arguments` has what each held at the end, and `changed` numbers those that differ.

    Those that `freed` numbers hold nothing, and are given as they came. Device memory is given as
    a `Buffer`, and all else as an array.
    """

    results: list[Any]
    arguments: list[Any]
    changed: list[int]
    freed: list[int]

    def outputs(self, signature: Signature) -> list[Array]:
        """The arrays for `signature.outputs`."""
        return [*self.results, *(self.arguments[number] for number in signature.written)]


_ports = WeakKeyDictionary[Kernel, dict[int, Port]]()


def kernel_arguments(kernel: Kernel, given: Sequence[object]) -> list[bytes]:
    types, ports = kernel.op.function_type.inputs.data, _ports.setdefault(kernel, {})
    if len(given) != len(types):
        message = f"'@{kernel.name}' takes ({', '.join(map(str, types))}), got {len(given)} values"
        raise InputError(message, position_of(kernel.op))
    packed = []
    for number, (type, each) in enumerate(zip(types, given, strict=True)):
        if not isinstance(each, bytes):
            if number not in ports:
                ports[number] = Port.of(kernel.op, f"argument {number}", type, takes_buffer=True)
            port = ports[number]
            value = (
                uniform(port.accept_buffer(each).address) if port.is_buffer else port.accept(each)
            )
            packed.append(value.tobytes())
        elif len(each) == size_of(type):
            packed.append(each)
        else:
            message = (
                f"argument {number} is {type} and needs {size_of(type)} bytes, got {len(each)}"
            )
            raise InputError(message, position_of(kernel.op))
    return packed


def undefined_elements(defined: Array, dtype: np.dtype[Any], label: str) -> tuple[str, int] | None:
    """A message about them, and the first. The last axis of `defined` has each element's bytes."""
    needed = 1 if dtype == np.bool_ else DEFINED
    is_undefined = ((defined & needed) != needed).any(axis=-1)
    if not (count := np.count_nonzero(is_undefined)):
        return None
    first = int(np.argmax(is_undefined))
    place = [int(index) for index in np.unravel_index(first, is_undefined.shape)]
    subject = f"{count} of the {is_undefined.size} elements of {label}"
    return f"{subject} are uninitialized; the first is at {place}", first


def _pass_in(
    host: Host, port: Port, type: Attribute, given: Array | Buffer, borrowed: Sequence[Array]
) -> Value:
    """An array is used in place, unless a kernel could change it through a `borrowed` one."""
    if isinstance(given, Buffer):
        if isinstance(type, MemRefType):
            return MemRef.dense(given.address, given.dtype.itemsize, given.shape)
        return uniform(given.address)
    if not isinstance(type, MemRefType):
        return given.reshape(1).view(format_of(type).dtype)
    may_change = any(np.may_share_memory(given, each) for each in borrowed)
    data = read_only_bytes(given.copy() if may_change else given)
    allocation = host.runtime.memory.allocate(port.label, Space.HOST, data, Source.HOST)
    allocation.element_bytes = given.itemsize
    return MemRef.dense(allocation.base, given.itemsize, given.shape)


def _copy_out(host: Host, port: Port, value: Value) -> Array:
    if not isinstance(value, MemRef):
        return host.defined(value, f"as {port.label}").view(port.dtype).reshape(()).copy()
    if not value.bytes:
        return np.zeros(value.sizes, port.dtype)
    view = value.locate(host, AccessKind.READ)
    items, defined = view.read()
    if defined is not None and (
        found := undefined_elements(as_bytes(defined), port.dtype, port.label)
    ):
        (message, first), notes, name = found, view.allocation.notes(), view.allocation.name
        kind = FaultKind.UNINITIALIZED
        host.report(host.fault(kind, message, 0, notes, buffer=name, element=first))
    return np.array((items & 1) != 0) if port.dtype == bool else items.copy().view(port.dtype)


def _result(host: Host, port: Port, value: Value) -> Array | Buffer:
    if not port.is_buffer:
        return _copy_out(host, port, value)
    assert isinstance(value, MemRef)
    return Buffer(value.address(), port.dtype, value.sizes, host.runtime.memory)


def _is_freed(host: Host, value: Value) -> bool:
    if not isinstance(value, MemRef) or not value.bytes:
        return False
    allocation = host.runtime.memory.find(value.base)
    return allocation is None or allocation.is_freed


def _left_in(host: Host, port: Port, value: Value, array: Any) -> Any:
    """What an argument holds after the run. That is `array` itself if nothing has changed."""
    if not isinstance(port.type, MemRefType) or not isinstance(value, MemRef) or not value.bytes:
        return array
    allocation = host.runtime.memory.find(value.base)
    if port.is_buffer or not allocation or allocation.is_freed:
        return array
    # The first write would have given it data of its own.
    if not allocation.data.flags.writeable:
        return array
    left = _copy_out(host, port, value).view(array.dtype)
    return array if np.array_equal(as_bytes(left), as_bytes(array)) else left


def _free_host_memory(host: Host, values: Sequence[Value]) -> None:
    """Frees the call's stack, and what has been copied in or out. The device outlives the call."""
    addresses = host.variables | {each.base for each in values if isinstance(each, MemRef)}
    for address in addresses - {each.base for each in host.globals.values()}:
        allocation = host.runtime.memory.find(address)
        if allocation and allocation.source is Source.HOST and not allocation.is_freed:
            host.runtime.free(allocation.base, [Source.HOST])


@contextmanager
def _sharing(memory: AddressSpace, code: Executable) -> Iterator[None]:
    """Uploads copy nothing in this block. After it, the caller may change its arrays."""
    # With several streams, data could move under a kernel that has paused.
    memory.may_share = not code.may_fork
    try:
        yield
    finally:
        memory.may_share = False
        for allocation in list(memory.sharing):
            memory.make_writable(allocation)


def call_function(
    runtime: Runtime,
    code: Executable,
    signature: Signature,
    arguments: Sequence[object],
    globals: dict[str, Allocation],
) -> Outcome:
    """Leaves arrays as they are. `globals` has the host's variables from earlier calls."""
    ports, routine = signature.arguments, code.routine(signature.name)
    signature.require_count(ports, len(arguments), "argument", "given")
    given = [
        port.accept_buffer(each) if port.is_buffer else port.accept(each)
        for port, each in zip(ports, arguments, strict=True)
    ]
    host = Host(runtime, code, routine.flat.function)
    host.globals, host.variables = globals, {each.base for each in globals.values()}
    types = routine.flat.function.regions[0].blocks[0].arg_types
    borrowed = [each.data for each in runtime.memory.live.values() if each.source is Source.STATIC]
    values = [_pass_in(host, *each, borrowed) for each in zip(ports, types, given, strict=True)]
    with _sharing(runtime.memory, code):
        returned = run_host(host, routine, values)
        host.call_runtime().finish_work()
    results = [_result(host, *each) for each in zip(signature.results, returned, strict=True)]
    left = [_left_in(host, *each) for each in zip(ports, values, given, strict=True)]
    changed = [n for n, each in enumerate(given) if left[n] is not each]
    freed = [n for n, value in enumerate(values) if _is_freed(host, value)]
    _free_host_memory(host, [*values, *returned])
    return Outcome(results, left, changed, freed)
