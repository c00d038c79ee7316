"""Reads, makes and gathers constants."""

from collections.abc import Callable, Hashable
from typing import Any

from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    Float80Type,
    Float128Type,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    VectorType,
)
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import Rewriter

from musair.upstream.arith import ConstantOp

Rule = Callable[[Any, PatternRewriter], None]
Folded = SSAValue | Operation | int | float | None
"""What takes an op's place: a value, a new op, or a number for all of its elements."""


def number(value: SSAValue) -> Any:
    """The int or float of a scalar constant or a splat, else None. Integers are signed."""
    if not (isinstance(value, OpResult) and isinstance(value.op, ConstantOp)):
        return None
    # A wider float is held as a double, which may not be its value.
    if isinstance(getattr(value.type, "element_type", value.type), Float80Type | Float128Type):
        return None
    attr = value.op.value
    if isinstance(attr, IntegerAttr | FloatAttr):
        return attr.value.data
    if isinstance(attr, DenseIntOrFPElementsAttr) and len(attr) and attr.is_splat():
        first = next(attr.iter_values())
        return None if isinstance(first, tuple) else first
    return None


def constant(value: Any, type: Any) -> ConstantOp | None:
    """A scalar or a splat vector, and None for any other type. Integers wrap."""
    element = type.element_type if isinstance(type, VectorType) else type
    attr: IntegerAttr | FloatAttr
    if isinstance(element, AnyFloat):
        attr = FloatAttr(value, element)
    elif isinstance(element, IndexType):
        attr = IntegerAttr((value + 2**63) % 2**64 - 2**63, element)
    elif isinstance(element, IntegerType) and element.bitwidth <= 64:
        attr = IntegerAttr(int(value), element, truncate_bits=True)
    else:
        return None
    if isinstance(type, VectorType):
        return ConstantOp(DenseIntOrFPElementsAttr.from_list(type, [attr.value.data]))
    return ConstantOp(attr)


def folding(fold: Callable[[Any], Folded]) -> Rule:
    """The rule that replaces an op of one result by what `fold` gives."""

    def rule(op: Operation, rewriter: PatternRewriter) -> None:
        folded = fold(op)
        if isinstance(folded, int | float):
            folded = constant(folded, op.results[0].type)
        if folded is op:
            rewriter.notify_op_modified(op)
        elif isinstance(folded, Operation):
            rewriter.replace(op, folded)
        elif folded is not None and folded is not op.results[0]:
            rewriter.replace(op, (), [folded])

    return rule


def _gather(block: Block, found: dict[Hashable, Operation]) -> None:
    for op in block.ops:
        if isinstance(op, ConstantOp) and not op.attributes:
            first = found.setdefault(op.value, op)
            if first is not op:
                Rewriter.replace_op(op, (), first.results)
        for region in op.regions:
            if op.dialect_name() == "scf":
                for inner in region.blocks:
                    _gather(inner, found)
            else:
                gather_constants(region)


def gather_constants(region: Region) -> None:
    """Leaves one of each constant, at the top of `region`. Only scf regions are left for it."""
    found: dict[Hashable, Operation] = {}
    for block in region.blocks:
        _gather(block, found)
    for op in reversed(found.values()):
        entry = region.blocks[0]
        assert op.parent is not None
        op.parent.detach_op(op)
        if entry.first_op is None:
            entry.add_op(op)
        else:
            entry.insert_op_before(op, entry.first_op)
