"""What element-by-element ops share, above all how undefined bits pass through them."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from musair.diagnostics import FaultKind
from musair.flat.control_flow import Instruction
from musair.flat.operands import op_of
from musair.interpreter.context import Context
from musair.interpreter.semantics.table import Run, direct, semantics
from musair.interpreter.values import (
    Undefined,
    Value,
    all_bits,
    choose,
    derived,
    first_lane,
    mask_of,
    plain,
    spoiled,
    undefined_among,
    whole_mask,
)
from musair.runtime.arrays import Array
from musair.upstream import arith, cf

Function = Callable[..., Any]
# Takes the function, its result and its operands, of which some are undefined.
Rule = Callable[[Function, Array, tuple[Value, ...]], Value]


def whole_elements(function: Function, result: Array, operands: tuple[Value, ...]) -> Value:
    """An element of the result is undefined if any bit of an operand's is."""
    elements = reduce(np.logical_or, (each.mask != 0 for each in undefined_among(operands)))
    return spoiled(result, elements, operands)


def bit_for_bit(mask: Array, result: Array, operands: tuple[Value, ...]) -> Value:
    """Setting some bits of a word, as for a bit field, does not compute with the others."""
    computes = bool((mask == all_bits(result.dtype)).any())
    return derived(result, mask, operands, computes=computes)


def elementwise(function: Function, rule: Rule = whole_elements) -> Run:
    def run(context: Context, *operands: Value) -> Value:
        for operand in operands:
            if type(operand) is Undefined:
                result = function(*map(plain, operands))
                if isinstance(result, tuple):
                    return [rule(function, each, operands) for each in result]
                return rule(function, result, operands)
        return function(*operands)

    return run


@direct(arith.SelectOp)
def _select(context: Context, condition: Value, yes: Value, no: Value) -> Value:
    chosen = plain(condition)
    # Passing one side on whole also serves for the host's memrefs and streams.
    result = choose(chosen, yes, no) if chosen.size > 1 else yes if chosen.item() else no
    if type(condition) is not Undefined:
        return result
    if not isinstance(plain(result), np.ndarray):
        raise context.undefined_fault(condition, "in a select")
    mask = mask_of(result) | whole_mask(condition.mask != 0, plain(result).dtype)
    return derived(plain(result), mask, [condition], computes=True)


@semantics(cf.AssertOp)
def _assert(instruction: Instruction) -> Run:
    text = op_of(instruction, cf.AssertOp).msg.data

    def run(context: Context, condition: Value) -> None:
        holds = context.defined(condition, "in an assertion")
        if not holds.all():
            line = " ".join(text.splitlines())
            raise context.fault(FaultKind.ASSERT, f"assertion failed: {line}", first_lane(~holds))

    return run
