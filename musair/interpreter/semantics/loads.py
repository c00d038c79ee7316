"""Loads, stores, gathers and scatters."""

from collections.abc import Callable
from functools import partial

import numpy as np

from musair.dialects import ref
from musair.dialects.musa import Space, space_of
from musair.dialects.musa.data_layout import is_aggregate
from musair.flat.control_flow import Instruction
from musair.flat.operands import Fields, op_of
from musair.interpreter import access
from musair.interpreter.access import AccessRequest, Contents
from musair.interpreter.batch import Batch
from musair.interpreter.semantics.aggregates import undefined_value
from musair.interpreter.semantics.table import Run, semantics
from musair.interpreter.values import (
    Undefined,
    Value,
    choose,
    from_items,
    rearrange,
    spread,
    to_items,
    with_mask,
)
from musair.runtime.arrays import Array, bits_of
from musair.runtime.formats import Format, operand_format, result_format
from musair.runtime.shadow import AccessKind

_AS_ADDRESS = "as an address"


def _contents(value: Value, convert: Callable[[Array], Array]) -> tuple[Contents, Undefined | None]:
    if type(value) is Undefined:
        return Contents(convert(value.value), convert(value.mask), value.is_computed), value
    return Contents(convert(value)), None


def _value(
    instruction: Instruction, contents: Contents, convert: Callable[[Array], Array]
) -> Value:
    value = convert(contents.items)
    if contents.undefined is None:
        return value
    mask = bits_of(convert(contents.undefined))
    return with_mask(
        value, mask, contents.poisoned_by or instruction, is_computed=contents.is_computed
    )


@semantics(ref.LoadOp)
def _load(instruction: Instruction) -> Run:
    op, format = op_of(instruction, ref.LoadOp), result_format(instruction)
    kind = AccessKind.ATOMIC_READ if op.is_strong else AccessKind.READ
    space, alignment = space_of(op.pointer.type), op.alignment
    convert = partial(from_items, format=format)

    def run(batch: Batch, pointer: Value, origin: Value) -> Value:
        addresses = batch.defined(pointer, _AS_ADDRESS)
        request = AccessRequest(kind, batch.lanes, addresses, origin, format.size, alignment, space)
        return _value(instruction, access.read(batch, request), convert)

    return run


@semantics(ref.StoreOp)
def _store(instruction: Instruction) -> Run:
    op, size = op_of(instruction, ref.StoreOp), operand_format(instruction).size
    kind = AccessKind.ATOMIC_WRITE if op.is_strong else AccessKind.WRITE
    space, alignment = space_of(op.pointer.type), op.alignment
    # A struct's undefined bytes may be padding, whatever else the buffer that it came from holds.
    is_struct = is_aggregate(op.value.type)

    def run(batch: Batch, value: Value, pointer: Value, *origins: Value) -> None:
        addresses = batch.defined(pointer, _AS_ADDRESS)
        request = AccessRequest(kind, batch.lanes, addresses, origins[-1], size, alignment, space)
        contents, undefined = _contents(value, to_items)
        access.write(batch, request, contents, None if is_struct else undefined)

    return run


def _by_lane(values: Array) -> Array:
    """A vector's elements as (lanes, elements)."""
    return values.reshape(-1, values.shape[-1]).T


def _elementwise_request(
    batch: Batch, kind: AccessKind, space: Space, format: Format, named: dict[str, Value]
) -> tuple[AccessRequest, Array | None]:
    """Also gives the mask as (lanes, elements), unless it is absent or all true."""
    mask = None if named["mask"] is None else batch.defined(named["mask"], "as a mask")
    offsets = named["offsets"]
    if mask is not None and type(offsets) is Undefined:
        offsets = rearrange(lambda values: np.where(mask, values, 0), offsets)
    pointer, size = batch.defined(named["pointer"], _AS_ADDRESS), format.dtype.itemsize
    steps = np.multiply(batch.defined(offsets, _AS_ADDRESS), size, dtype=np.int64)
    addresses, origin = _by_lane(steps + pointer), named["pointer_origin"]
    request = AccessRequest(kind, batch.lanes, addresses, origin, size, size, space)
    if mask is None or mask.all():
        return request, None
    return request, _by_lane(spread(mask, batch.lanes.size))


@semantics(ref.GatherOp)
def _gather(instruction: Instruction) -> Run:
    space, format = (
        space_of(op_of(instruction, ref.GatherOp).pointer.type),
        result_format(instruction),
    )
    fields, element = Fields(instruction), format._replace(shape=(), size=format.dtype.itemsize)

    def convert(items: Array) -> Array:
        return from_items(items.T.ravel(), element).reshape(*format.shape, -1)

    def run(batch: Batch, *operands: Value) -> Value:
        named = fields(operands)
        request, mask = _elementwise_request(batch, AccessKind.READ, space, format, named)
        if mask is None:
            return _value(instruction, access.read(batch, request), convert)
        nothing = bits_of(element.zeros())
        found = _value(instruction, access.read_where(batch, request, mask, nothing), convert)
        otherwise = named["otherwise"]
        if otherwise is None:
            otherwise = undefined_value(batch, format.zeros())
        return choose(named["mask"], found, otherwise)

    return run


@semantics(ref.ScatterOp)
def _scatter(instruction: Instruction) -> Run:
    space, format = (
        space_of(op_of(instruction, ref.ScatterOp).pointer.type),
        operand_format(instruction),
    )
    fields = Fields(instruction)

    def run(batch: Batch, *operands: Value) -> None:
        named = fields(operands)
        request, mask = _elementwise_request(batch, AccessKind.WRITE, space, format, named)
        contents, undefined = _contents(named["value"], lambda v: _by_lane(bits_of(v)))
        if mask is None:
            access.write(batch, request, contents, undefined)
        else:
            access.write_where(batch, request, mask, contents, undefined)

    return run
