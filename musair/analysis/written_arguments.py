"""Which memref arguments a host function gives results through."""

from collections.abc import Iterator, Mapping
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, SSAValue, Use
from xdsl.traits import IsTerminator, MemoryEffectKind

from musair.analysis.effects import effects
from musair.analysis.symbols import name_of
from musair.upstream.dominance import postorder

Symbols = Mapping[str | None, Operation]

# For ops that write something else: the field whose operands they only read.
_READ_FIELDS = {"memref.copy": "source", "musa.memcpy": "source", "musa.memcpy_to_symbol": "memory"}


def _only_reads(use: Use) -> bool:
    op = use.operation
    if field := _READ_FIELDS.get(op.name):
        value = getattr(op, field)
        return value is op.operands[use.index] and list(op.operands).count(value) == 1
    if op.dialect_name() == "linalg" and hasattr(op, "inputs"):
        return use.index < len(op.inputs)
    kinds = effects(op)
    return kinds is not None and MemoryEffectKind.WRITE not in kinds


def _may_alias(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType) or value.type.name.startswith("musa.")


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
        region.blocks[0] for region in owner.regions if region.blocks and owner.name != "func.func"
    ]
    return [*owner.results, *(argument for block in blocks for argument in block.args)]


def _may_be_written(argument: SSAValue, symbols: Symbols) -> bool:
    aliases, seen = [argument], {argument}
    for value in aliases:
        for use in value.uses:
            reached = _passed_on(use, symbols)
            if reached is None:
                if not _only_reads(use) or use.operation.name == "musa.ptr_to_int":
                    return True
                reached = list(use.operation.results)
            aliases += (each for each in reached if _may_alias(each) and each not in seen)
            seen.update(reached)
    return False


def _returned(op: ReturnOp) -> Iterator[SSAValue]:
    for value in op.operands:
        while isinstance(value.owner, Operation) and value.owner.name == "memref.cast":
            value = value.owner.operands[0]
        yield value


def unreturned_arguments(function: FuncOp) -> list[int]:
    """The positions of the memref arguments that are neither freed nor always returned."""
    ends = (block.last_op for block in postorder(function.body.blocks[0]))
    returned = [set(_returned(op)) for op in ends if isinstance(op, ReturnOp)]
    return [
        argument.index
        for argument in function.args
        if isinstance(argument.type, MemRefType)
        and not all(argument in each for each in returned)
        and not any(use.operation.name == "memref.dealloc" for use in argument.uses)
    ]


def written_arguments(function: FuncOp) -> list[int]:
    """The positions of the memref arguments that `function` may write, and does not return."""
    symbols = {name_of(op): op for op in cast(Block, function.parent).ops}
    return [n for n in unreturned_arguments(function) if _may_be_written(function.args[n], symbols)]
