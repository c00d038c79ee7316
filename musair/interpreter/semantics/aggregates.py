"""Pointers, structs and arrays: the `musa` ops that host and device code share."""

import numpy as np

from musair.dialects import musa
from musair.dialects.musa.data_layout import member_at
from musair.flat.control_flow import Instruction
from musair.flat.operands import integers_in, op_of
from musair.interpreter.context import Context
from musair.interpreter.semantics.elementwise import elementwise
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.semantics.vectors import replaced
from musair.interpreter.values import Undefined, Value, all_bits, from_items, rearrange, to_items
from musair.runtime.arrays import Array, as_bytes
from musair.runtime.formats import result_format
from musair.runtime.memory import SPACE_CODES, SPACE_SHIFT


@direct(musa.PtrCastOp, musa.PtrToIntOp, musa.IntToPtrOp)
def _same_bits(context: Context, value: Value) -> Value:
    return value


direct(musa.PtrAddOp)(elementwise(np.add))


@semantics(musa.PtrIsOp)
def _pointer_is(instruction: Instruction) -> Run:
    code = SPACE_CODES[op_of(instruction, musa.PtrIsOp).space.data]
    return elementwise(lambda pointer: pointer >> SPACE_SHIFT == code)


def undefined_value(context: Context, zeros: Array) -> Value:
    if not context.check:
        return zeros
    return Undefined(zeros, np.full(1, all_bits(zeros.dtype)), context.instruction, False)


def _inserted(aggregate: Value, offset: int, member: Value) -> Value:
    def insert(whole: Array, part: Array) -> Array:
        data = as_bytes(to_items(part)).T
        return replaced(whole, slice(offset, offset + len(data)), data)

    return rearrange(insert, aggregate, member)


@semantics(musa.PackOp)
def _pack(instruction: Instruction) -> Run:
    aggregate, zeros = instruction.op.results[0].type, result_format(instruction).zeros()
    offsets = [member_at(aggregate, [index])[1] for index in range(len(instruction.op.operands))]

    def run(context: Context, *members: Value) -> Value:
        result = undefined_value(context, zeros)
        for offset, member in zip(offsets, members, strict=True):
            result = _inserted(result, offset, member)
        return result

    return run


@semantics(musa.ExtractOp)
def _extract(instruction: Instruction) -> Run:
    _, offset = member_at(instruction.op.operands[0].type, integers_in(instruction, "position"))
    format = result_format(instruction)

    def extract(data: Array) -> Array:
        return from_items(to_items(data[offset : offset + format.size]), format)

    return lambda context, aggregate: rearrange(extract, aggregate)


@semantics(musa.InsertOp)
def _insert(instruction: Instruction) -> Run:
    _, offset = member_at(instruction.op.results[0].type, integers_in(instruction, "position"))
    return lambda context, member, aggregate: _inserted(aggregate, offset, member)
