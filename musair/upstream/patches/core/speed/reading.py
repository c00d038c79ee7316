"""Going through IR, without the wrappers and properties that xDSL passes at each step."""

from collections.abc import Iterator
from typing import Any

from xdsl.ir import Attribute, Block, Operation, Region, SSAValues
from xdsl.ir.core import BlockOps, RegionBlocks
from xdsl.irdl.operations import (
    BaseAccessor,
    BaseAttrAccessor,
    BeforeVariadicSingleAccessor,
    VarIRConstruct,
)

from musair.upstream.patches.patch import speeds_up

_item = tuple.__getitem__
# By the value of the member, since hashing the member itself is slow.
_FIELDS = {
    VarIRConstruct.OPERAND.value: "_operands",
    VarIRConstruct.RESULT.value: "results",
    VarIRConstruct.REGION.value: "regions",
    VarIRConstruct.SUCCESSOR.value: "_successors",
}


# As in xDSL, these find the next op or block first, so that the current one may be moved or erased.
def _ops_from(op: Operation | None) -> Iterator[Operation]:
    while op is not None:
        following = op._next_op
        yield op
        op = following


def _blocks_from(block: Block | None) -> Iterator[Block]:
    while block is not None:
        following = block._next_block
        yield block
        block = following


@speeds_up(BlockOps, "__iter__")
def _iterate_ops(ops: BlockOps) -> Iterator[Operation]:
    """xDSL's iterator makes two calls for each op."""
    return _ops_from(ops.block._first_op)


@speeds_up(RegionBlocks, "__iter__")
def _iterate_blocks(blocks: RegionBlocks) -> Iterator[Block]:
    """xDSL's iterator makes two calls for each block."""
    return _blocks_from(blocks._region._first_block)


def _walk(
    block: Block | None, reverse: bool, region_first: bool, *, alone: bool = False
) -> Iterator[Operation]:
    """From `block` on, to the end of its region unless it is to be walked `alone`."""
    while block is not None:
        next_block = None if alone else block._prev_block if reverse else block._next_block
        op = block._last_op if reverse else block._first_op
        while op is not None:
            following = op._prev_op if reverse else op._next_op
            if not region_first:
                yield op
            if op.regions:
                for region in reversed(op.regions) if reverse else op.regions:
                    start = region._last_block if reverse else region._first_block
                    yield from _walk(start, reverse, region_first)
            if region_first:
                yield op
            op = following
        block = next_block


@speeds_up(Block, "walk")
def _walk_block(
    block: Block, *, reverse: bool = False, region_first: bool = False
) -> Iterator[Operation]:
    """xDSL makes a generator for each op."""
    return _walk(block, reverse, region_first, alone=True)


@speeds_up(Region, "walk")
def _walk_region(
    region: Region, *, reverse: bool = False, region_first: bool = False
) -> Iterator[Operation]:
    """xDSL passes each op through three generators for each level of nesting."""
    return _walk(region._last_block if reverse else region._first_block, reverse, region_first)


@speeds_up(Operation, "parent_op")
def _parent_op(op: Operation) -> Operation | None:
    """xDSL makes a call for each step."""
    block = op.parent
    return None if block is None or block.parent is None else block.parent.parent


@speeds_up(Operation, "dialect_name", classmethod)
def _dialect_name(op_type: type[Operation]) -> str:
    """xDSL makes a further call."""
    dialect, dot, _ = op_type.name.partition(".")
    if not dot:
        raise ValueError(f"Invalid operation or attribute name {op_type.name}.")
    return dialect


@speeds_up(Operation, "result_types", property)
def _result_types(op: Operation) -> tuple[Attribute, ...]:
    """xDSL makes two calls for each result."""
    return tuple([value._type for value in op.results])


@speeds_up(Operation, "operand_types", property)
def _operand_types(op: Operation) -> tuple[Attribute, ...]:
    """xDSL makes two calls for each operand."""
    return tuple([value._type for value in op._operands])


@speeds_up(SSAValues, "__getitem__")
def _value_at(values: SSAValues, index: Any) -> Any:
    """xDSL goes through `super`."""
    return SSAValues(_item(values, index)) if type(index) is slice else _item(values, index)


@speeds_up(BeforeVariadicSingleAccessor, "__get__")
def _get_single(accessor: BaseAccessor, op: Operation, owner: type | None = None) -> Any:
    """xDSL makes six calls to read a named operand."""
    return _item(getattr(op, _FIELDS[accessor.construct._value_]), accessor.idx)


@speeds_up(BaseAccessor, "__get__")
def _get_group(accessor: BaseAccessor, op: Operation, owner: type | None = None) -> Any:
    """xDSL compares enums, and wraps the operands."""
    return accessor.index(getattr(op, _FIELDS[accessor.construct._value_]))


@speeds_up(BaseAttrAccessor, "__get__")
def _get_segment(accessor: BaseAttrAccessor, op: Operation, owner: type | None = None) -> Any:
    """xDSL compares enums, and wraps the operands."""
    sizes: Any = accessor.option.container(op)[accessor.option.attribute_name]
    return accessor.index(sizes.get_values(), getattr(op, _FIELDS[accessor.construct._value_]))
