"""Pointers, structs and arrays: the `musa` ops that host and device code share."""

import numpy as np

from musair.dialects import musa
from musair.dialects.musa.data_layout import member_at
from musair.flat.control_flow import Step
from musair.flat.operands import integers_in, op_of
from musair.interpreter.context import Context
from musair.interpreter.semantics.elementwise import elementwise
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.semantics.vectors import replaced
from musair.interpreter.values import Undefined, Value, all_bits, from_items, rearrange, to_items
from musair.runtime.arrays import Array, as_bytes
from musair.runtime.formats import result_format
from musair.runtime.memory import SPACE_CODES, SPACE_SHIFT


@direct("musa.ptr_cast", "musa.ptr_to_int", "musa.int_to_ptr")
def _same_bits(context: Context, value: Value) -> Value:
    return value


direct("musa.ptr_add")(elementwise(np.add))


@semantics("musa.ptr_is")
def _pointer_is(step: Step) -> Run:
    code = SPACE_CODES[op_of(step, musa.PtrIsOp).space.data]
    return elementwise(lambda pointer: pointer >> SPACE_SHIFT == code)


def undefined_value(context: Context, zeros: Array) -> Value:
    if not context.check:
        return zeros
    return Undefined(zeros, np.full(1, all_bits(zeros.dtype)), context.step, False)


def _inserted(aggregate: Value, offset: int, member: Value) -> Value:
    def insert(whole: Array, part: Array) -> Array:
        data = as_bytes(to_items(part)).T
        return replaced(whole, slice(offset, offset + len(data)), data)

    return rearrange(insert, aggregate, member)


@semantics("musa.pack")
def _pack(step: Step) -> Run:
    aggregate, zeros = step.op.results[0].type, result_format(step).zeros()
    offsets = [member_at(aggregate, [index])[1] for index in range(len(step.op.operands))]

    def run(context: Context, *members: Value) -> Value:
        result = undefined_value(context, zeros)
        for offset, member in zip(offsets, members, strict=True):
            result = _inserted(result, offset, member)
        return result

    return run


@semantics("musa.extract")
def _extract(step: Step) -> Run:
    _, offset = member_at(step.op.operands[0].type, integers_in(step, "position"))
    format = result_format(step)

    def extract(data: Array) -> Array:
        return from_items(to_items(data[offset : offset + format.size]), format)

    return lambda context, aggregate: rearrange(extract, aggregate)


@semantics("musa.insert")
def _insert(step: Step) -> Run:
    _, offset = member_at(step.op.results[0].type, integers_in(step, "position"))
    return lambda context, member, aggregate: _inserted(aggregate, offset, member)
