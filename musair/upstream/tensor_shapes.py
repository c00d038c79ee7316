"""The checks of shapes that the ops of the tensor dialect share."""

from collections.abc import Sequence

from xdsl.dialects import tensor as _xdsl
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    TensorType,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.utils.exceptions import VerifyException


def ranked(value: SSAValue) -> TensorType[Attribute]:
    assert isinstance(value.type, TensorType)
    return value.type


def shape_of(value: SSAValue) -> tuple[int, ...]:
    return ranked(value).get_shape()


def spelt(sizes: Sequence[int]) -> str:
    return f"[{', '.join('?' if size == DYNAMIC_INDEX else str(size) for size in sizes)}]"


def expect_shape(what: str, found: Sequence[int], expected: Sequence[int]) -> None:
    if len(found) != len(expected) or any(
        one != other and DYNAMIC_INDEX not in (one, other)
        for one, other in zip(found, expected, strict=True)
    ):
        raise VerifyException(f"{what} must have shape {spelt(expected)}, found {spelt(found)}")


def expect_sizes(sizes: Sequence[int]) -> None:
    if any(size < 0 and size != DYNAMIC_INDEX for size in sizes):
        raise VerifyException(f"a size cannot be negative, found {spelt(sizes)}")


def expect_same_elements(one: SSAValue, other: SSAValue) -> None:
    kinds = [getattr(value.type, "element_type", None) for value in (one, other)]
    if kinds[0] != kinds[1]:
        raise VerifyException(f"element types must agree, found {one.type} and {other.type}")


def expect_element_body(body: Region, result: SSAValue) -> None:
    block, element = body.block, ranked(result).element_type
    if list(block.arg_types) != [IndexType()] * len(shape_of(result)):
        raise VerifyException(f"the body must take {len(shape_of(result))} indices")
    if not isinstance(block.last_op, _xdsl.YieldOp) or block.last_op.operand_types != (element,):
        raise VerifyException(f"the body must end in a tensor.yield of one {element}")


def verify_dynamic_sizes(sizes: Sequence[SSAValue], result: SSAValue) -> None:
    if len(sizes) != (count := shape_of(result).count(DYNAMIC_INDEX)):
        raise VerifyException(f"{result.type} needs {count} sizes, found {len(sizes)}")
