"""Which memref arguments a host function gives results through."""

from collections.abc import Iterator, Mapping
from typing import cast

from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    TensorType,
    VectorType,
)
from xdsl.ir import Operation, SSAValue, Use
from xdsl.traits import IsTerminator, MemoryEffectKind

from musair.analysis.effects import effects
from musair.analysis.pointers import TO_INTEGER
from musair.analysis.symbols import symbols_of
from musair.dialects import musa
from musair.upstream import memref
from musair.upstream.dominance import postorder
from musair.upstream.func import CallOp, FuncOp, ReturnOp

Symbols = Mapping[str, Operation]

# For ops that write something else: the field whose operands they only read.
_READ_FIELDS: dict[type[Operation], str] = {
    memref.CopyOp: "source",
    musa.MemcpyOp: "source",
    musa.MemcpyToSymbolOp: "memory",
}
_PLAIN_DATA = IntegerType | IndexType | VectorType | TensorType | AnyFloat


def _only_reads(use: Use) -> bool:
    op = use.operation
    if field := _READ_FIELDS.get(type(op)):
        value = getattr(op, field)
        return value is op.operands[use.index] and list(op.operands).count(value) == 1
    if op.dialect_name() == "linalg" and hasattr(op, "inputs"):
        return use.index < len(op.inputs)
    kinds = effects(op)
    return kinds is not None and MemoryEffectKind.WRITE not in kinds


def _may_alias(value: SSAValue) -> bool:
    return not isinstance(value.type, _PLAIN_DATA)


def _passed_on(use: Use, symbols: Symbols) -> list[SSAValue] | None:
    """The values that a call, branch or loop may hand an operand to, or None for any other op."""
    op = use.operation
    if isinstance(op, CallOp):
        callee = symbols.get(op.callee.root_reference.data)
        if isinstance(callee, FuncOp) and callee.body.blocks:
            return [callee.body.blocks[0].args[use.index], *op.results]
        return None
    if op.dialect_name() not in ("scf", "cf", "func") and not op.has_trait(IsTerminator):
        return None
    owner = cast(Operation, op.parent_op()) if op.has_trait(IsTerminator) else op
    blocks = op.successors or [
        region.blocks[0]
        for region in owner.regions
        if region.blocks and not isinstance(owner, FuncOp)
    ]
    return [*owner.results, *(argument for block in blocks for argument in block.args)]


def _final_uses(argument: SSAValue, symbols: Symbols) -> Iterator[Use]:
    """Those of `argument` and of all that may alias it, but for the ones that only pass it on."""
    aliases, seen = [argument], {argument}
    for value in aliases:
        for use in value.uses:
            reached = _passed_on(use, symbols)
            if reached is None:
                yield use
                reached = list(use.operation.results)
            aliases += (each for each in reached if _may_alias(each) and each not in seen)
            seen.update(reached)


def _may_be_written(argument: SSAValue, symbols: Symbols) -> bool:
    uses = _final_uses(argument, symbols)
    return any(not _only_reads(use) or isinstance(use.operation, TO_INTEGER) for use in uses)


def _symbols_around(function: FuncOp) -> Symbols:
    return symbols_of(cast(Operation, function.parent_op()))


def may_be_freed(function: FuncOp, number: int) -> bool:
    uses = _final_uses(function.args[number], _symbols_around(function))
    return any(isinstance(use.operation, memref.DeallocOp) for use in uses)


def _is_always_freed(argument: SSAValue, symbols: Symbols) -> bool:
    """By an op in the function's first block, or in that of a function which that calls."""
    parameters = [argument]
    for parameter in parameters:
        for use in (use for use in parameter.uses if use.operation.parent is parameter.owner):
            if isinstance(use.operation, memref.DeallocOp):
                return True
            passed = _passed_on(use, symbols) if isinstance(use.operation, CallOp) else None
            if passed and passed[0] not in parameters:
                parameters.append(passed[0])
    return False


def _returned(op: ReturnOp) -> Iterator[SSAValue]:
    for value in op.operands:
        while isinstance(value.owner, memref.CastOp):
            value = value.owner.operands[0]
        yield value


def unreturned_arguments(function: FuncOp) -> list[int]:
    """The positions of the memref arguments that are not always freed or always returned."""
    symbols = _symbols_around(function)
    ends = (block.last_op for block in postorder(function.body.blocks[0]))
    returned = [set(_returned(op)) for op in ends if isinstance(op, ReturnOp)]
    return [
        argument.index
        for argument in function.args
        if isinstance(argument.type, MemRefType)
        and not all(argument in each for each in returned)
        and not _is_always_freed(argument, symbols)
    ]


def written_arguments(function: FuncOp) -> list[int]:
    """The positions of the memref arguments that `function` may write, and does not return."""
    symbols = _symbols_around(function)
    return [n for n in unreturned_arguments(function) if _may_be_written(function.args[n], symbols)]
