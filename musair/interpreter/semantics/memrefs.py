"""The ops of host code that allocate memrefs, or read and write them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, UnitAttr, VectorType
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException

from musair.analysis.stack_cells import outlives_iteration
from musair.analysis.strided import allocated_elements, laid_out, static_numbers
from musair.analysis.views import INTEGERS
from musair.diagnostics import FaultKind
from musair.dialects.base import memref_type
from musair.dialects.musa import Space, size_of, space_of
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields
from musair.interpreter.access import inverted
from musair.interpreter.host import Host
from musair.interpreter.memref import MemRef
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.values import (
    Undefined,
    Value,
    choose,
    from_items,
    mask_of,
    plain,
    to_items,
    with_mask,
)
from musair.runtime.arrays import Array, bits_of, item_type
from musair.runtime.formats import format_of, result_format
from musair.runtime.memory import Allocation, Source
from musair.runtime.shadow import AccessKind
from musair.upstream import memref as memref_ops
from musair.upstream import vector as vector_ops
from musair.upstream.checks import require
from musair.upstream.constants import constant_array
from musair.upstream.locations import blaming, error_at, position_of


def name_of(instruction: Instruction, default: str) -> str:
    return instruction.op.results[0].name_hint or default


def fits_shape(sizes: Sequence[int], shape: Sequence[int]) -> bool:
    return len(sizes) == len(shape) and all(
        wanted in (size, DYNAMIC_INDEX) for size, wanted in zip(sizes, shape, strict=True)
    )


def check_shape(host: Host, sizes: Sequence[int]) -> None:
    if min(sizes, default=0) < 0:
        raise host.fault(FaultKind.INVALID_ACCESS, f"a memref cannot have the shape {list(sizes)}")


def sizes_of(host: Host, type: MemRefType, dynamic: Sequence[Value]) -> list[int]:
    given = map(host.integer, dynamic)
    sizes = [next(given) if size == DYNAMIC_INDEX else size for size in type.get_shape()]
    check_shape(host, sizes)
    return sizes


def _placed(type: MemRefType, base: int, sizes: Sequence[int]) -> MemRef:
    """A new memref. If it has a layout, that is static."""
    if isinstance(type.layout, NoneAttr):
        return MemRef.dense(base, size_of(type.element_type), sizes)
    return MemRef(*static_numbers(type), base, size_of(type.element_type))


def allocate(host: Host, type: MemRefType, dynamic: Sequence[Value], source: Source) -> MemRef:
    sizes, element = sizes_of(host, type, dynamic), size_of(type.element_type)
    count = prod(sizes) if isinstance(type.layout, NoneAttr) else allocated_elements(type)
    name = name_of(host.instruction, "buffer")
    allocation = host.call_runtime().malloc(
        count * element, name, source=source, element_bytes=element
    )
    return _placed(type, allocation.base, sizes)


def _new_type(instruction: Instruction) -> MemRefType:
    type = memref_type(instruction.op.results[0])
    with blaming(instruction.op, named=True):
        require(
            space_of(type) is Space.HOST,
            f"in host code it makes host memory, got {type}; musa.malloc allocates on the device",
        )
        if not isinstance(type.layout, NoneAttr):
            allocated_elements(type)
    return type


@semantics(memref_ops.AllocOp)
def _alloc(instruction: Instruction) -> Run:
    type = _new_type(instruction)
    return lambda host, *sizes: allocate(host, type, sizes, Source.HOST)


@semantics(memref_ops.AllocaOp)
def _alloca(instruction: Instruction) -> Run:
    type, is_kept = _new_type(instruction), outlives_iteration(instruction.op)

    def run(host: Host, *sizes: Value) -> MemRef:
        if previous := host.cells.get(instruction):
            host.variables.remove(previous)
            host.call_runtime().free(previous, [Source.HOST])
        memref = allocate(host, type, sizes, Source.HOST)
        host.variables.add(memref.base)
        if not is_kept:
            host.cells[instruction] = memref.base
        return memref

    return run


@direct(memref_ops.DeallocOp)
def _dealloc(host: Host, memref: MemRef) -> None:
    if memref.base in host.variables:
        message = "the memory of a 'memref.alloca' or a 'memref.global' is freed"
        raise host.fault(FaultKind.INVALID_FREE, message)
    host.call_runtime().free(memref.base, [Source.HOST])


def _new_global(host: Host, name: str, type: MemRefType) -> Allocation:
    declaration = host.image.symbols[name]
    if (value := declaration.properties.get("initial_value")) is None:
        raise error_at(host.instruction.op, f"'@{name}' is declared, but has no value here")
    is_constant = "constant" in declaration.properties
    with blaming(declaration, named=True):
        contents: Any = allocated_elements(type) * size_of(type.element_type)
        try:
            if not isinstance(value, UnitAttr):
                contents = host.image.initial_bytes(
                    name, lambda: laid_out(constant_array(value), type)
                )
            allocation = host.runtime.memory.allocate(name, Space.HOST, contents, Source.HOST)
        except (MemoryError, ValueError):
            raise VerifyException(f"this machine has too little memory for a {type}") from None
    allocation.readonly, allocation.position = is_constant, position_of(declaration)
    host.variables.add(allocation.base)
    return allocation


@semantics(memref_ops.GetGlobalOp)
def _get_global(instruction: Instruction) -> Run:
    reference: Any = instruction.op.properties["name"]
    name, type = reference.root_reference.data, memref_type(instruction.op.results[0])

    def run(host: Host) -> MemRef:
        if name not in host.globals:
            host.globals[name] = _new_global(host, name, type)
        return _placed(type, host.globals[name].base, type.get_shape())

    return run


@semantics(memref_ops.LoadOp)
def _load(instruction: Instruction) -> Run:
    format = result_format(instruction)

    def run(host: Host, memref: MemRef, *indices: Value) -> Value:
        element = memref.element(host, [host.integer(index) for index in indices])
        items, defined = element.locate(host, AccessKind.READ).read()
        if host.observer:
            host.observer.host_load(instruction.op, element.address(), element.bytes)
        value = from_items(items.flatten(), format)
        if defined is None:
            return value
        return with_mask(value, bits_of(from_items(inverted(defined.ravel()), format)), instruction)

    return run


@direct(memref_ops.StoreOp)
def _store(host: Host, value: Value, memref: MemRef, *indices: Value) -> None:
    element = memref.element(host, [host.integer(index) for index in indices])
    defined = inverted(to_items(value.mask)).reshape(()) if type(value) is Undefined else None
    element.locate(host, AccessKind.WRITE).write(to_items(plain(value)).reshape(()), defined)


@direct(memref_ops.CopyOp)
def _copy(host: Host, source: MemRef, destination: MemRef) -> None:
    if source.sizes != destination.sizes:
        message = f"a memref of shape {list(source.sizes)} is copied to {list(destination.sizes)}"
        raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
    if source.bytes:
        contents = source.locate(host, AccessKind.READ).read()
        destination.locate(host, AccessKind.WRITE, source).write(*contents)


def _vector_parts(
    host: Host, named: dict[str, Any], type: VectorType
) -> Iterator[tuple[Any, MemRef]]:
    """What a vector access touches: each part's index in the vector, and its memory."""
    memref: MemRef = named["base"]
    start, shape = [host.integer(index) for index in named["indices"]], type.get_shape()

    def moved(by: Sequence[int]) -> list[int]:
        steps = [*[0] * len(start), *by][len(by) :]
        return [index + each for index, each in zip(start, steps, strict=True)]

    def checked(place: Sequence[int]) -> int:
        if not memref.has_index(moved(place)):
            message = f"a {type} at index {start} leaves a memref of shape {list(memref.sizes)}"
            raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
        return memref.position(moved(place), INTEGERS)

    if "mask" in named:
        for place in np.argwhere(host.defined(named["mask"], "as a mask")[..., 0]).tolist():
            yield (*place, ...), replace(memref, sizes=(), strides=(), offset=checked(place))
        return
    checked([size - 1 for size in shape])
    strides = memref.vector_strides(len(shape))
    yield ..., replace(memref, sizes=shape, strides=strides, offset=checked(()))


def _is_one_element(instruction: Instruction, type: Attribute) -> bool:
    """Whether the access is to one element of a memref of vectors."""
    op: Any = instruction.op
    element = op.base.type.element_type
    if isinstance(element, VectorType) and (element != type or hasattr(op, "mask")):
        raise error_at(op, f"'{op.name}': {type} does not have the elements of {op.base.type}")
    return isinstance(element, VectorType)


@semantics(vector_ops.LoadOp, vector_ops.MaskedLoadOp)
def _load_vector(instruction: Instruction) -> Run:
    fields, type = Fields(instruction), instruction.op.results[0].type
    if _is_one_element(instruction, type):
        return _load(instruction)
    assert isinstance(type, VectorType)
    element = format_of(type.element_type)

    def convert(items: Array) -> Array:
        return from_items(items.ravel(), element).reshape(*items.shape, 1)

    def run(host: Host, *operands: Value) -> Value:
        named = fields(operands)
        items, undefined = (np.zeros(type.get_shape(), item_type(element.size)) for _ in range(2))
        for place, part in _vector_parts(host, named, type):
            items[place], defined = part.locate(host, AccessKind.READ).read()
            undefined[place] = 0 if defined is None else ~defined
        found = with_mask(convert(items), bits_of(convert(undefined)), instruction)
        return choose(named["mask"], found, named["pass_thru"]) if "mask" in named else found

    return run


@semantics(vector_ops.StoreOp, vector_ops.MaskedStoreOp)
def _store_vector(instruction: Instruction) -> Run:
    fields, name = (
        Fields(instruction),
        "vector" if instruction.op_class is vector_ops.StoreOp else "value_to_store",
    )
    type = getattr(instruction.op, name).type
    if _is_one_element(instruction, type):
        return _store

    def run(host: Host, *operands: Value) -> None:
        named = fields(operands)
        items, undefined = (bits_of(each(named[name]))[..., 0] for each in (plain, mask_of))
        for place, part in _vector_parts(host, named, type):
            defined = ~undefined[place] if undefined.any() else None
            part.locate(host, AccessKind.WRITE).write(items[place], defined)

    return run
