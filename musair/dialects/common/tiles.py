"""What makes a tensor a tile, and where tile ops may stand."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, MemRefType, TensorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import traits_def
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import VerifyException

from musair.dialects.base import Op, Value
from musair.dialects.musa.types import Space, space_of
from musair.dialects.traits import Varies, VariesBy
from musair.upstream.checks import is_users, require

# A tile lives in a block's registers. This is 256 elements for each of 1024 threads.
MAX_TILE_ELEMENTS = 1 << 18
_SCALARS = IntegerType | IndexType | AnyFloat


def is_scalar(type: Attribute) -> bool:
    return isinstance(type, _SCALARS)


def shape_of(value: Value) -> tuple[int, ...]:
    """The extents of a tile or memref; none for a scalar."""
    type = SSAValue.get(value).type
    return type.get_shape() if isinstance(type, TensorType | MemRefType) else ()


def element_of(value: Value) -> Attribute:
    """The element type of a tile or memref, or the type of a scalar."""
    type = SSAValue.get(value).type
    return type.element_type if isinstance(type, TensorType | MemRefType) else type


def plain_type(value: Value) -> Attribute:
    """The type without its layout."""
    type = SSAValue.get(value).type
    return TensorType(type.element_type, type.shape) if isinstance(type, TensorType) else type


def verify_tile(type: Attribute) -> None:
    """Checks a type, if it is a tensor."""
    if not isinstance(type, TensorType):
        return
    if not (shape := type.get_shape()):
        raise VerifyException(f"a tile has at least one dimension, got {type}; use a scalar")
    if not all(extent > 0 and extent & (extent - 1) == 0 for extent in shape):
        raise VerifyException(
            f"the extents of a tile must be powers of two, got {type}; "
            "round them up, since loads pad and stores clip"
        )
    if prod(shape) > MAX_TILE_ELEMENTS:
        raise VerifyException(
            f"a tile has at most {MAX_TILE_ELEMENTS} elements, got {type}; loop over smaller ones"
        )
    if not is_scalar(type.element_type):
        raise VerifyException(f"a tile holds integers or floats, got {type}")


def verify_memory(memory: SSAValue) -> None:
    require(
        space_of(memory.type) in (Space.GLOBAL, Space.CONSTANT),
        f"the memref must be in global memory (space 1), got {memory.type}",
    )


def verify_same_element(tile: SSAValue, other: SSAValue) -> None:
    require(
        element_of(tile) == element_of(other),
        f"{tile.type} and {other.type} must have one element type",
    )


def verify_dims(dims: Sequence[int], count: int, rank: int) -> None:
    require(
        len(dims) == len(set(dims)) == count and all(0 <= dim < rank for dim in dims),
        f"'dims' must name {count} different dimensions below {rank}, got {list(dims)}",
    )


class _BlockLevel(OpTrait):
    """The op acts for a whole block, on tiles."""

    def verify(self, op: Operation) -> None:
        parent = op.parent_op()
        while parent is not None and (parent.name.startswith("scf.") or is_users(parent)):
            parent = parent.parent_op()
        if parent is not None:
            require(
                parent.name == "tile.kernel",
                f"'{op.name}' must stand in a tile.kernel, or in its loops and branches; "
                f"got '{parent.name}'",
            )
        for type in (*op.operand_types, *op.result_types):
            verify_tile(type)


class TileOp(Op):
    traits = traits_def(_BlockLevel(), VariesBy(Varies.BY_BLOCK))
