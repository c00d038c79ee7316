"""The `memref` ops of host code."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, UnitAttr
from xdsl.ir import Attribute

from musair.analysis.control_flow import Step
from musair.diagnostics import FaultKind
from musair.dialects.musa import Space, size_of, space_of
from musair.interpreter.access import inverted
from musair.interpreter.host import Host
from musair.interpreter.memref import MemRef, row_major_strides
from musair.interpreter.semantics.table import (
    Fields,
    Run,
    direct,
    integers_in,
    result_format,
    semantics,
)
from musair.interpreter.values import (
    Undefined,
    Value,
    bits_of,
    from_items,
    plain,
    to_items,
    uniform,
    with_mask,
)
from musair.runtime.arrays import as_bytes
from musair.runtime.memory import Source
from musair.runtime.shadow import AccessKind
from musair.upstream.constants import constant_array
from musair.upstream.locations import error_at, position_of


def memref_type(type: Attribute) -> MemRefType:
    assert isinstance(type, MemRefType)
    return type


def name_of(step: Step, default: str) -> str:
    return step.op.results[0].name_hint or default


def sizes_of(host: Host, type: MemRefType, dynamic: Sequence[Value]) -> list[int]:
    given = map(host.integer, dynamic)
    sizes = [next(given) if size == DYNAMIC_INDEX else size for size in type.get_shape()]
    if min(sizes, default=0) < 0:
        raise host.fault(FaultKind.INVALID_ACCESS, f"a memref cannot have the shape {sizes}")
    return sizes


def allocate(host: Host, type: MemRefType, dynamic: Sequence[Value], source: Source) -> MemRef:
    sizes, element = sizes_of(host, type, dynamic), size_of(type.element_type)
    name = name_of(host.step, "buffer")
    allocation = host.call_runtime().malloc(
        prod(sizes) * element, name, source=source, element_bytes=element
    )
    return MemRef.dense(allocation.base, element, sizes)


@semantics("memref.alloc", "memref.alloca")
def _alloc(step: Step) -> Run:
    type = memref_type(step.op.results[0].type)
    if space_of(type) is not Space.HOST or not isinstance(type.layout, NoneAttr):
        raise error_at(
            step.op,
            f"'{step.op.name}' in host code makes row-major host memory, got {type}; "
            "musa.malloc allocates on the device",
        )
    return lambda host, *sizes: allocate(host, type, sizes, Source.HOST)


@direct("memref.dealloc")
def _dealloc(host: Host, memref: MemRef) -> None:
    host.call_runtime().free(memref.address(), [Source.HOST])


@semantics("memref.get_global")
def _get_global(step: Step) -> Run:
    reference: Any = step.op.properties["name"]
    name, type = reference.root_reference.data, memref_type(step.op.results[0].type)
    element = size_of(type.element_type)

    def run(host: Host) -> MemRef:
        if name not in host.globals:
            declaration = host.image.symbols[name]
            value = declaration.properties.get("initial_value")
            if value is None:
                raise error_at(step.op, f"'@{name}' is declared, but has no value here")
            is_constant = "constant" in declaration.properties
            contents: Any = prod(type.get_shape()) * element
            if not isinstance(value, UnitAttr):
                # Weights are not copied.
                contents = as_bytes(constant_array(value).ravel()).ravel()
                contents = contents if is_constant else contents.copy()
            allocation = host.runtime.memory.allocate(name, Space.HOST, contents, Source.HOST)
            allocation.readonly, allocation.position = is_constant, position_of(declaration)
            host.globals[name] = allocation
        return MemRef.dense(host.globals[name].base, element, type.get_shape())

    return run


@semantics("memref.load")
def _load(step: Step) -> Run:
    format = result_format(step)

    def run(host: Host, memref: MemRef, *indices: Value) -> Value:
        element = memref.element(host, [host.integer(index) for index in indices])
        items, defined = element.locate(host, AccessKind.READ).read()
        value = from_items(items.flatten(), format)
        if defined is None:
            return value
        return with_mask(value, bits_of(from_items(inverted(defined.ravel()), format)), step)

    return run


@direct("memref.store")
def _store(host: Host, value: Value, memref: MemRef, *indices: Value) -> None:
    element = memref.element(host, [host.integer(index) for index in indices])
    defined = inverted(to_items(value.mask)).reshape(()) if type(value) is Undefined else None
    element.locate(host, AccessKind.WRITE).write(to_items(plain(value)).reshape(()), defined)


@direct("memref.copy")
def _copy(host: Host, source: MemRef, destination: MemRef) -> None:
    if source.sizes != destination.sizes:
        message = f"a memref of shape {list(source.sizes)} is copied to {list(destination.sizes)}"
        raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
    if source.bytes:
        contents = source.locate(host, AccessKind.READ).read()
        destination.locate(host, AccessKind.WRITE).write(*contents)


@direct("memref.dim")
def _dim(host: Host, memref: MemRef, index: Value) -> Value:
    if not 0 <= (axis := host.integer(index)) < len(memref.sizes):
        message = f"a memref of rank {len(memref.sizes)} has no dimension {axis}"
        raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
    return uniform(memref.sizes[axis])


@direct("memref.rank")
def _rank(host: Host, memref: MemRef) -> Value:
    return uniform(len(memref.sizes))


@direct("memref.extract_strided_metadata")
def _metadata(host: Host, memref: MemRef) -> Value:
    numbers = (memref.offset, *memref.sizes, *memref.strides)
    return [MemRef.dense(memref.base, memref.element_bytes, ()), *map(uniform, numbers)]


@direct("musa.pointer_of")
def _pointer_of(host: Host, memref: MemRef, *indices: Value) -> Value:
    return uniform(memref.address([host.integer(index) for index in indices]))


@direct("memref.assume_alignment")
def _unchanged(host: Host, memref: MemRef) -> MemRef:
    return memref


@semantics("memref.cast")
def _cast(step: Step) -> Run:
    type = step.op.results[0].type

    def run(host: Host, memref: MemRef) -> MemRef:
        if isinstance(type, MemRefType) and not fits_shape(memref.sizes, type.get_shape()):
            message = f"a memref of shape {list(memref.sizes)} is cast to {type}"
            raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
        return memref

    return run


def fits_shape(sizes: Sequence[int], shape: Sequence[int]) -> bool:
    return len(sizes) == len(shape) and all(
        wanted in (size, DYNAMIC_INDEX) for size, wanted in zip(sizes, shape, strict=True)
    )


def _lists(host: Host, named: dict[str, Any], *names: str) -> list[tuple[int, ...]]:
    return [tuple(map(host.integer, named[name])) for name in names]


@semantics("memref.reinterpret_cast")
def _reinterpret(step: Step) -> Run:
    fields = Fields(step)

    def run(host: Host, *operands: Value) -> MemRef:
        (offset,), sizes, strides = _lists(host, fields(operands), "offsets", "sizes", "strides")
        return MemRef(operands[0].base, operands[0].element_bytes, sizes, strides, offset)

    return run


def _kept_axes(static_sizes: Sequence[int], shape: Sequence[int]) -> list[int]:
    """Which axes of a subview are left when some of extent 1 are dropped."""
    kept: list[int] = []
    for axis, size in enumerate(static_sizes):
        if len(kept) < len(shape) and (size != 1 or shape[len(kept)] == 1):
            kept.append(axis)
    return kept


@semantics("memref.subview")
def _subview(step: Step) -> Run:
    fields, shape = Fields(step), memref_type(step.op.results[0].type).get_shape()
    kept = _kept_axes(integers_in(step, "static_sizes"), shape)

    def run(host: Host, *operands: Value) -> MemRef:
        source: MemRef = operands[0]
        offsets, sizes, steps = _lists(host, fields(operands), "offsets", "sizes", "strides")
        return source._replace(
            sizes=tuple(sizes[axis] for axis in kept),
            strides=tuple(source.strides[axis] * steps[axis] for axis in kept),
            offset=source.offset + int(np.dot(offsets, source.strides)),
        )

    return run


@semantics("memref.view")
def _view(step: Step) -> Run:
    type = memref_type(step.op.results[0].type)

    def run(host: Host, source: MemRef, shift: Value, *sizes: Value) -> MemRef:
        start = source.address() + host.integer(shift)
        return MemRef.dense(start, size_of(type.element_type), sizes_of(host, type, sizes))

    return run


def _groups(step: Step) -> list[list[int]]:
    reassociation: Any = step.op.properties["reassociation"]
    return [[axis.value.data for axis in group.data] for group in reassociation.data]


@semantics("memref.collapse_shape")
def _collapse(step: Step) -> Run:
    groups = _groups(step)

    def run(host: Host, source: MemRef) -> MemRef:
        moving = [[axis for axis in group if source.sizes[axis] != 1] or group for group in groups]
        return source._replace(
            sizes=tuple(prod(source.sizes[axis] for axis in group) for group in groups),
            strides=tuple(source.strides[group[-1]] for group in moving),
        )

    return run


@semantics("memref.expand_shape")
def _expand(step: Step) -> Run:
    fields, groups = Fields(step), _groups(step)

    def run(host: Host, *operands: Value) -> MemRef:
        source: MemRef = operands[0]
        (sizes,) = _lists(host, fields(operands), "output_shape")
        strides: list[int] = [] if groups else [1] * len(sizes)
        for group, size, stride in zip(groups, source.sizes, source.strides, strict=True):
            parts = [sizes[axis] for axis in group]
            if prod(parts) != size:
                message = f"an extent of {size} is expanded to {parts}"
                raise host.fault(FaultKind.OUT_OF_BOUNDS, message)
            strides += [stride * each for each in row_major_strides(parts)]
        return source._replace(sizes=sizes, strides=tuple(strides))

    return run
