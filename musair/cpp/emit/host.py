"""Calls of the runtime: memory, symbols, launches, streams, devices and the encoders."""

from collections.abc import Iterable
from typing import Any

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from musair.cpp.emit.expressions import Term
from musair.cpp.emit.memrefs import (
    CppView,
    address_of,
    bytes_of,
    bytes_to_allocate,
    define_view,
    sizes_of,
    view_of,
)
from musair.cpp.emit.threads import needs_dynamic_size
from musair.cpp.emit.writer import Writer, rule
from musair.dialects import musa
from musair.dialects.base import Mixed
from musair.dialects.traits import runs_on_device, runs_on_host
from musair.hardware.descriptors import CONV_LISTS
from musair.hardware.properties import DEVICE_PROPERTIES
from musair.upstream.checks import require

# The function and its arguments: {0} is the op's first operand, and {result} its result's address.
_CALLS: dict[type[Operation], str] = {
    musa.StreamDestroyOp: "StreamDestroy({0})",
    musa.StreamSynchronizeOp: "StreamSynchronize({0})",
    musa.EventCreateOp: "EventCreate({result})",
    musa.EventDestroyOp: "EventDestroy({0})",
    musa.EventSynchronizeOp: "EventSynchronize({0})",
    musa.EventRecordOp: "EventRecord({0}, {stream})",
    musa.EventWaitOp: "StreamWaitEvent({stream}, {0}, 0)",
    musa.DeviceSynchronizeOp: "DeviceSynchronize()",
    musa.SetDeviceOp: "SetDevice({0})",
    musa.GetDeviceOp: "GetDevice((int *){result})",
    musa.DeviceCountOp: "GetDeviceCount((int *){result})",
}
_TENSOR_TYPES = {
    **{f"{u}i{bits}": f"{u.upper()}INT{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"FLOAT{bits}" for bits in (16, 32, 64)},
    "bf16": "BFLOAT16",
    "tf32": "TFLOAT32",
    "f8E4M3FN": "UINT8",
    "f8E5M2": "UINT8",
}


def _stream(w: Writer, op: Operation) -> str:
    stream = getattr(op, "stream", None)
    return "0" if stream is None else w[stream]


def _call(w: Writer, op: Any, function: str, *arguments: object) -> None:
    """Calls the function, or its `Async` form if the op has a stream."""
    if op.stream is not None:
        function, arguments = f"{function}Async", (*arguments, w[op.stream])
    w.check(f"{w.unit.api(function)}({', '.join(map(str, arguments))})")


@rule(*_CALLS)
def _plain_call(w: Writer, op: Operation) -> None:
    result = f"&{w.declare(op.results[0])}" if op.results else None
    operands = (w[operand] for operand in op.operands)
    w.check(w.unit.api(_CALLS[type(op)].format(*operands, result=result, stream=_stream(w, op))))


@rule(musa.StreamCreateOp)
def _create_stream(w: Writer, op: musa.StreamCreateOp) -> None:
    flags = w.unit.api("StreamDefault" if op.non_blocking is None else "StreamNonBlocking")
    w.check(w.unit.api(f"StreamCreateWithFlags(&{w.declare(op.result)}, {flags})"))


@rule(musa.DevicePropertyOp)
def _property(w: Writer, op: musa.DevicePropertyOp) -> None:
    field, _, is_list = DEVICE_PROPERTIES[op.key.data]
    w.define(op.result, f"musair::device_properties().{field}{'[0]' if is_list else ''}")


def _uses_c_heap(w: Writer) -> bool:
    """CUDA's device code allocates as C does, and MUSA's as its host code does."""
    uses_it = runs_on_device(w.function) and not w.unit.language.has_engines
    require(
        not (uses_it and runs_on_host(w.function)),
        "in CUDA the host and the device allocate differently; give each a function of its own",
    )
    return uses_it


@rule(musa.MallocOp, musa.MallocHostOp)
def _malloc(w: Writer, op: musa.MallocOp | musa.MallocHostOp) -> None:
    type = op.result.type
    if isinstance(type, MemRefType):
        sizes = sizes_of(w, op.result, op.sizes)
        function = (
            "musair::device_array" if isinstance(op, musa.MallocOp) else "musair::pinned_array"
        )
        base = (
            f"{function}<{w.unit.type(type.element_type)}>({bytes_to_allocate(op.result, sizes)})"
        )
        define_view(w, op.result, CppView.dense(base, sizes))
    elif _uses_c_heap(w):
        w.define(op.result, f"(char *)malloc({w[op.sizes[0]]})")
    elif runs_on_device(w.function):
        w.line(f"musaMalloc((void **)&{w.define(op.result, 'nullptr')}, {w[op.sizes[0]]});")
    else:
        function = w.unit.api("Malloc" if isinstance(op, musa.MallocOp) else "MallocHost")
        w.check(f"{function}((void **)&{w.declare(op.result)}, {w[op.sizes[0]]})")


@rule(musa.FreeOp, musa.FreeHostOp)
def _free(w: Writer, op: musa.FreeOp | musa.FreeHostOp) -> None:
    function = w.unit.api("Free" if isinstance(op, musa.FreeOp) else "FreeHost")
    call = f"{'free' if _uses_c_heap(w) else function}({address_of(w, op.memory)})"
    if runs_on_device(w.function):
        w.line(f"{call};")
    else:
        w.check(call)


def _byte_count(w: Writer, stated: SSAValue | None, whole: SSAValue) -> Term:
    return bytes_of(whole, view_of(w, whole).sizes) if stated is None else w.term(stated)


def _direction(w: Writer, direction: str) -> str:
    return w.unit.api("Memcpy" + direction.title().replace("_", ""))


@rule(musa.MemcpyOp)
def _memcpy(w: Writer, op: musa.MemcpyOp) -> None:
    addresses = address_of(w, op.destination), address_of(w, op.source)
    count = _byte_count(w, op.bytes, op.source)
    _call(w, op, "Memcpy", *addresses, count, _direction(w, op.direction.data))


@rule(musa.MemsetOp)
def _memset(w: Writer, op: musa.MemsetOp) -> None:
    count = _byte_count(w, op.bytes, op.destination)
    _call(w, op, "Memset", address_of(w, op.destination), w[op.value], count)


@rule(musa.MemcpyToSymbolOp, musa.MemcpyFromSymbolOp)
def _copy_symbol(w: Writer, op: musa.MemcpyToSymbolOp | musa.MemcpyFromSymbolOp) -> None:
    sides = [w.unit.global_name(op.symbol), address_of(w, op.memory)]
    spaces = ["host" if musa.space_of(op.memory.type) is musa.Space.HOST else "device", "device"]
    function = "MemcpyToSymbol"
    if isinstance(op, musa.MemcpyFromSymbolOp):
        function, sides, spaces = "MemcpyFromSymbol", sides[::-1], spaces[::-1]
    is_known = musa.space_of(op.memory.type) is not musa.Space.GENERIC
    direction = _direction(w, "_to_".join(spaces) if is_known else "default")
    offset = 0 if op.offset is None else w.term(op.offset)
    _call(w, op, function, *sides, _byte_count(w, op.bytes, op.memory), offset, direction)


@rule(musa.SymbolAddressOp)
def _symbol_address(w: Writer, op: musa.SymbolAddressOp) -> None:
    symbol = w.unit.global_name(op.symbol)
    if runs_on_device(w.function):
        require(
            not runs_on_host(w.function),
            "in C++ the host and the device find a symbol differently; pass its address in",
        )
        w.define(op.result, f"({w.unit.type(op.result.type)})&{symbol}")
    else:
        w.check(w.unit.api(f"GetSymbolAddress((void **)&{w.declare(op.result)}, {symbol})"))


@rule(musa.SymbolSizeOp)
def _symbol_size(w: Writer, op: musa.SymbolSizeOp) -> None:
    symbol = w.unit.symbol(op.symbol)
    assert isinstance(symbol, musa.SymbolOp)
    w.define(op.result, str(symbol.size))


@rule(musa.LaunchOp)
def _launch(w: Writer, op: musa.LaunchOp) -> None:
    configuration = [
        f"dim3({', '.join(map(str, w.terms(op.mixed(name))))})" for name in ("grid", "block")
    ]
    shared = "0" if op.shared is None else w[op.shared]
    if op.shared is not None or op.stream is not None:
        configuration += [shared, _stream(w, op)]
    arguments = [w[argument] for argument in op.arguments]
    if needs_dynamic_size(w.unit.symbol(op.kernel)):
        arguments.append(shared)
    kernel = w.unit.global_name(op.kernel)
    w.line(f"program::{kernel}<<<{', '.join(configuration)}>>>({', '.join(arguments)});")
    w.check(w.unit.api("GetLastError()"))


def _array(w: Writer, type: str, name: str, entries: Iterable[Mixed]) -> str:
    terms = [str(each) if isinstance(each, int) else f"{type}({each})" for each in w.terms(entries)]
    name = w.names.fresh(name)
    w.line(f"const {type} {name}[] = {{{', '.join(terms) or '0'}}};")
    return name


def _encode(w: Writer, function: str, result: SSAValue, *arguments: object) -> None:
    w.check(f"{function}(&{w.declare(result)}, {', '.join(map(str, arguments))})")


@rule(musa.EncodeTensorOp)
def _encode_tensor(w: Writer, op: musa.EncodeTensorOp) -> None:
    _encode(
        w,
        "muTensorDescriptorEncode",
        op.result,
        f"MU_TENSOR_DESCRIPTOR_DATA_TYPE_{_TENSOR_TYPES[str(op.element)]}",
        len(op.mixed("dims")),
        address_of(w, op.base),
        *(_array(w, "uint64_t", name, op.mixed(name)) for name in ("dims", "strides")),
        "MU_TENSOR_DESCRIPTOR_INTERLEAVE_"
        + (f"{op.interleave_bytes}B" if op.interleave_bytes else "NONE"),
        0 if op.fill is None else w[op.fill],
    )


@rule(musa.EncodeIm2colOp)
def _encode_im2col(w: Writer, op: musa.EncodeIm2colOp) -> None:
    lists = (_array(w, "uint32_t", n, op.mixed(n)) for n in ("padding", "stride", "dilation"))
    _encode(w, "muTensorIm2colConvParamEncode", op.result, len(op.mixed("stride")), *lists)


@rule(musa.EncodeConvOp)
def _encode_conv(w: Writer, op: musa.EncodeConvOp) -> None:
    _encode(
        w,
        "muTensorDirectConvEncode",
        op.result,
        len(op.mixed("stride")),
        *(_array(w, "uint32_t", name, op.mixed(name)) for name in CONV_LISTS),
        *["MUSAIR_CONV_INTERLEAVE"] * 2,
        *(str(flag is not None).lower() for flag in (op.input_swizzle, op.weight_swizzle)),
        0 if op.fill is None else w[op.fill],
        "MUSAIR_CONV_SHAPE",
    )
