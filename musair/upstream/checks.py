"""What verifiers share, ours and those that patch xDSL's."""

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.bitwise_casts import is_power_of_two
from xdsl.utils.exceptions import VerifyException


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def require_types(what: str, found: Iterable[Attribute], wanted: Iterable[Attribute]) -> None:
    if (found := tuple(found)) != (wanted := tuple(wanted)):
        spelled = ["(" + ", ".join(map(str, types)) + ")" for types in (wanted, found)]
        raise VerifyException(f"{what} must have types {spelled[0]}, got {spelled[1]}")


def verify_indices(memref: SSAValue, indices: Sequence[SSAValue]) -> None:
    if (rank := len(cast(MemRefType[Attribute], memref.type).shape)) != len(indices):
        raise VerifyException(f"{memref.type} takes {rank} indices, got {len(indices)}")


def verify_alignment(op: Operation) -> None:
    if isinstance(alignment := op.properties.get("alignment"), IntegerAttr):
        count = alignment.value.data
        require(is_power_of_two(count), f"'alignment' must be a power of two, got {count}")


def is_users(value: object) -> bool:
    """Whether a user's dialect defines this op or attribute, or this class of them."""
    kind = value if isinstance(value, type) else type(value)
    return not kind.__module__.startswith(("musair.", "xdsl."))
