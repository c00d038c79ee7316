"""The `musa` ops that call the runtime."""

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation

from musair.diagnostics import Fault, FaultKind
from musair.dialects import musa
from musair.dialects.musa import Direction, size_of
from musair.dialects.musa.data_layout import is_aggregate
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, op_of
from musair.hardware import descriptors
from musair.interpreter.batch import Batch
from musair.interpreter.host import Host
from musair.interpreter.memref import MemRef
from musair.interpreter.semantics.memrefs import allocate, name_of
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.values import Value, from_bytes, plain, spread, to_items, uniform
from musair.runtime.errors import ApiError
from musair.runtime.formats import format_of
from musair.runtime.image import Extents
from musair.runtime.memory import Source
from musair.runtime.ordering import Stream
from musair.runtime.queues import Event
from musair.runtime.transfers import CallMode

_Named = dict[str, Any]


def _address(host: Host, reference: Value) -> int:
    return reference.address() if isinstance(reference, MemRef) else host.integer(reference)


def _optional(host: Host, value: Value, default: int) -> int:
    return default if value is None else host.integer(value)


def _by_name(*classes: type[Operation]) -> Callable[[Callable[[Host, Any, _Named], Value]], None]:
    """Registers a function of the host, the op and its operands by name."""

    def register(function: Callable[[Host, Any, _Named], Value]) -> None:
        @semantics(*classes)
        def factory(instruction: Instruction) -> Run:
            fields = Fields(instruction)
            return lambda host, *operands: function(host, instruction.op, fields(operands))

    return register


def _per_thread(batch: Batch, value: Value, call: Callable[[int], int | None]) -> list[int | None]:
    batch.runtime.position, results = batch.instruction.position, []
    for lane, number in enumerate(spread(batch.defined(value, "as an operand"), batch.lanes.size)):
        try:
            results.append(call(int(number)))
        except ApiError:
            results.append(0)  # As in C, the thread gets a null pointer.
        except Fault as fault:
            raise batch.fault(
                fault.kind, fault.message, lane, fault.notes, buffer=fault.buffer
            ) from None
    return results


@semantics(musa.MallocOp, musa.MallocHostOp)
def _malloc(instruction: Instruction) -> Run:
    type, name = instruction.op.results[0].type, name_of(instruction, "buffer")
    source = Source.MALLOC if instruction.op_class is musa.MallocOp else Source.PINNED
    if isinstance(type, MemRefType):
        return lambda host, *sizes: allocate(host, type, sizes, source)

    def run(context: Host | Batch, size: Value) -> Value:
        if isinstance(context, Host):
            runtime = context.call_runtime()
            return uniform(runtime.malloc(context.integer(size), name, source=source).base)
        malloc = context.runtime.malloc_in_kernel
        return np.array(_per_thread(context, size, lambda n: malloc(n, name).base))

    return run


@direct(musa.FreeOp)
def _free(context: Host | Batch, memory: Value) -> None:
    if isinstance(context, Host):
        context.call_runtime().free(_address(context, memory))
        return
    for lane, address in enumerate(spread(plain(memory), context.lanes.size).tolist()):
        buffer = context.runtime.memory.find(address)
        if (
            buffer
            and buffer.source is Source.MALLOC
            and buffer.base == address
            and len(buffer.data)
        ):
            for observer in context.observers:
                observer.free(context.lanes.subset(np.array([lane])), buffer)
    _per_thread(context, memory, context.runtime.free_in_kernel)


@direct(musa.FreeHostOp)
def _free_host(host: Host, memory: Value) -> None:
    host.call_runtime().free(_address(host, memory), [Source.PINNED])


def _mode(named: _Named) -> CallMode:
    return CallMode.BLOCKING if named["stream"] is None else CallMode.ASYNC


def _transfer(host: Host, direction: Direction, to: int, of: int, size: int, named: _Named) -> None:
    host.call_runtime().memcpy(direction, to, of, size, stream=named["stream"], mode=_mode(named))


def _size(host: Host, named: _Named, name: str) -> int:
    return int(named[name].bytes) if named["bytes"] is None else host.integer(named["bytes"])


@_by_name(musa.MemcpyOp)
def _memcpy(host: Host, op: musa.MemcpyOp, named: _Named) -> None:
    size = _size(host, named, "source")
    if size != (room := _size(host, named, "destination")):
        message = f"a memref of {size} bytes is copied to one of {room}"
        raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
    to, of = (_address(host, named[side]) for side in ("destination", "source"))
    _transfer(host, op.direction.data, to, of, size, named)
    if listeners := host.runtime.listeners:
        source = named["source"]
        is_whole = isinstance(source, MemRef) and source.bytes == size
        name, sizes = (op.source.name_hint, source.sizes) if is_whole else (None, ())
        listeners.finder.note_copy(to, name, sizes)


@_by_name(musa.MemsetOp)
def _memset(host: Host, op: musa.MemsetOp, named: _Named) -> None:
    address, size = _address(host, named["destination"]), _size(host, named, "destination")
    pattern = bytes([host.integer(named["value"]) & 0xFF])
    host.call_runtime().memset(address, pattern, size, stream=named["stream"], mode=_mode(named))


@_by_name(musa.MemcpyToSymbolOp, musa.MemcpyFromSymbolOp)
def _copy_symbol(
    host: Host, op: musa.MemcpyToSymbolOp | musa.MemcpyFromSymbolOp, named: _Named
) -> None:
    symbol = host.call_runtime().symbol(host.image, op.symbol.root_reference.data)
    sides = [symbol.base + _optional(host, named["offset"], 0), _address(host, named["memory"])]
    to, of = sides if isinstance(op, musa.MemcpyToSymbolOp) else reversed(sides)
    _transfer(host, Direction.DEFAULT, to, of, _size(host, named, "memory"), named)


@semantics(musa.SymbolAddressOp)
def _symbol_address(instruction: Instruction) -> Run:
    op = op_of(instruction, musa.SymbolAddressOp)
    name, type = op.symbol.root_reference.data, op.result.type

    def run(context: Host | Batch) -> Value:
        if isinstance(context, Host):
            base = context.call_runtime().symbol(context.image, name).base
        else:
            image = context.launch.kernel.image
            shared = context.grid.plan.buffers.get(image.symbols[name])
            base = (shared or context.runtime.symbol(image, name)).base
        if isinstance(type, MemRefType):
            return MemRef.dense(base, size_of(type.element_type), type.get_shape())
        return uniform(base)

    return run


@_by_name(musa.SymbolSizeOp)
def _symbol_size(host: Host, op: musa.SymbolSizeOp, named: _Named) -> Value:
    return uniform(host.call_runtime().symbol(host.image, op.symbol.root_reference.data).size)


def _extents(host: Host, values: list[Value]) -> Extents:
    x, y, z = [*map(host.integer, values), 1, 1, 1][:3]
    return x, y, z


@_by_name(musa.LaunchOp)
def _launch(host: Host, op: musa.LaunchOp, named: _Named) -> None:
    arguments = [
        # A struct's padding is undefined, and harmless.
        plain(value) if is_aggregate(operand.type) else host.defined(value, "as a kernel argument")
        for operand, value in zip(op.arguments, named["arguments"], strict=True)
    ]
    host.call_runtime().launch(
        host.image.kernel(op.kernel.root_reference.data),
        _extents(host, named["grid"]),
        _extents(host, named["block"]),
        [to_items(argument).tobytes() for argument in arguments],
        shared=_optional(host, named["shared"], 0),
        stream=named["stream"],
        op=op,
    )


@_by_name(musa.StreamCreateOp)
def _create_stream(host: Host, op: musa.StreamCreateOp, named: _Named) -> Stream:
    return host.call_runtime().create_stream(blocking=op.non_blocking is None)


@_by_name(musa.DevicePropertyOp)
def _device_property(host: Host, op: musa.DevicePropertyOp, named: _Named) -> Value:
    return uniform(host.runtime.device_property(op.key.data))


_CALLS: dict[type[Operation], Run] = {
    musa.EventCreateOp: lambda host: Event(),
    musa.StreamDestroyOp: lambda host, stream: host.call_runtime().destroy(stream),
    musa.EventDestroyOp: lambda host, event: host.call_runtime().destroy(event),
    musa.StreamSynchronizeOp: lambda host, stream: host.call_runtime().synchronize(stream),
    musa.EventSynchronizeOp: lambda host, event: host.call_runtime().synchronize(event),
    musa.EventRecordOp: lambda host, *handles: host.call_runtime().record_event(*handles),
    musa.EventWaitOp: lambda host, *handles: host.call_runtime().wait_for_event(*handles),
    musa.DeviceSynchronizeOp: lambda host: host.call_runtime().synchronize_device(),
    musa.SetDeviceOp: lambda host, device: host.call_runtime().set_device(host.integer(device)),
    musa.GetDeviceOp: lambda host: uniform(host.runtime.device, np.int32),
    musa.DeviceCountOp: lambda host: uniform(host.runtime.device_count, np.int32),
}
for _op_class, _call in _CALLS.items():
    direct(_op_class)(_call)


def _encode(host: Host, op: Any, named: _Named) -> bytes:
    lists = {
        name: [host.integer(entry) for entry in entries]
        for name, entries in named.items()
        if isinstance(entries, list)
    }
    if isinstance(op, musa.EncodeIm2colOp):
        return descriptors.encode_im2col(**lists)
    fill = _optional(host, named["fill"], 0)
    if isinstance(op, musa.EncodeConvOp):
        input, weight = op.input_swizzle is not None, op.weight_swizzle is not None
        return descriptors.encode_conv(lists, input_swizzle=input, weight_swizzle=weight, fill=fill)
    return host.call_runtime().encode_tensor(
        str(op.element),
        _address(host, named["base"]),
        lists["dims"],
        lists["strides"],
        interleave=op.interleave_bytes,
        fill=fill,
    )


@_by_name(musa.EncodeTensorOp, musa.EncodeIm2colOp, musa.EncodeConvOp)
def _encoder(host: Host, op: Any, named: _Named) -> Value:
    try:
        return from_bytes(format_of(op.result.type), _encode(host, op, named))
    except descriptors.EncodingError as error:
        raise host.fault(FaultKind.INVALID_ACCESS, str(error)) from None
