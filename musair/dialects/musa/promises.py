"""What a program's source language promises of it, for the checker to hold it to.

A correct program computes the same without these.
"""

from typing import ClassVar

from xdsl.dialects.builtin import I64, AnyFloat, IndexType, IntegerAttr, IntegerType, StringAttr, i1
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AnyOf,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure

from musair.diagnostics import FaultKind
from musair.dialects.base import Op, Value
from musair.dialects.musa.types import LOCAL_PTR, PointerType
from musair.dialects.traits import DeviceOnly, NoArithmetic, Varies, VariesBy
from musair.upstream.checks import require


class _Check(Op):
    # A read with no result stays where it is, and keeps no load from moving.
    traits = traits_def(DeviceOnly(), MemoryReadEffect())


@irdl_op_definition
class AssumeOp(_Check):
    """A fault with this message where the condition is false, on both engines.

    Its kind is `undefined-behavior`, unless another is given.

    Example:
        musa.assume %is_positive, "the count is not positive"
    """

    name = "musa.assume"
    condition = operand_def(i1)
    message = prop_def(StringAttr)
    kind = opt_prop_def(StringAttr)
    assembly_format = "$condition `,` $message (`kind` $kind^)? attr-dict"

    def __init__(self, condition: Value, message: str, kind: FaultKind | None = None) -> None:
        self._init(condition=condition, message=message, kind=kind and kind.value)

    @property
    def fault_kind(self) -> FaultKind:
        return FaultKind.UNDEFINED_BEHAVIOR if self.kind is None else FaultKind(self.kind.data)

    def verify_(self) -> None:
        require(
            self.kind is None or self.kind.data in list(FaultKind),
            f"there is no fault kind {self.kind}; there are {', '.join(FaultKind)}",
        )


@irdl_op_definition
class InBoundsOp(_Check):
    """Says that an access follows at this subscript of a row or member with `extent` elements.

    The checker reports any other than 0 to `extent` - 1. The string names the variable.

    Example:
        musa.in_bounds %column, 16 of "tile" : i32
    """

    name = "musa.in_bounds"
    index = operand_def(IntegerType | IndexType)
    extent = prop_def(IntegerAttr[I64])
    label = opt_prop_def(StringAttr)
    assembly_format = "$index `,` $extent (`of` $label^)? attr-dict `:` type($index)"

    def __init__(self, index: Value, extent: int, label: str | None = None) -> None:
        self._init(index=index, extent=extent, label=label)

    def verify_(self) -> None:
        extent = self.extent.value.data
        require(self.index.type != i1, "a subscript cannot be an i1; extend it first")
        require(extent > 0, f"the extent must be positive, got {extent}")


@irdl_op_definition
class NoOverlapOp(_Check):
    """Says that a copy follows whose two ends are the same bytes or share none, as C's `memcpy`.

    The checker reports any other as `undefined-behavior`.

    Example:
        musa.no_overlap %to, %from, %bytes : !musa.ptr<global>, !musa.ptr, i64
    """

    name = "musa.no_overlap"
    destination = operand_def(PointerType)
    source = operand_def(PointerType)
    bytes = operand_def(IntegerType | IndexType)
    assembly_format = (
        "$destination `,` $source `,` $bytes attr-dict "
        "`:` type($destination) `,` type($source) `,` type($bytes)"
    )

    def __init__(self, destination: Value, source: Value, bytes: Value) -> None:
        self._init(destination=destination, source=source, bytes=bytes)


@irdl_op_definition
class PoisonOp(Op):
    """Gives its value, which must not be used where the condition is true.

    There the checker follows it as it does undefined bits, and reports a use as
    `undefined-behavior`. The string says what the value is.

    Example:
        %shifted = musa.poison %bits if %too_far, "the result of a shift by 32 or more" : i32
    """

    name = "musa.poison"
    SCALAR: ClassVar = VarConstraint(
        "SCALAR", AnyOf.get(IntegerType, IndexType, AnyFloat, PointerType)
    )
    value = operand_def(SCALAR)
    condition = operand_def(i1)
    what = prop_def(StringAttr)
    result = result_def(SCALAR)
    traits = traits_def(DeviceOnly(), Pure(), VariesBy(Varies.NEVER), NoArithmetic())
    assembly_format = "$value `if` $condition `,` $what attr-dict `:` type($value)"

    def __init__(self, value: Value, condition: Value, what: str) -> None:
        self._init(SSAValue.get(value).type, value=value, condition=condition, what=what)


@irdl_op_definition
class EndLifetimeOp(Op):
    """Ends the life of the thread's local array that the pointer leads into.

    The checker reports a later access through any pointer that was made before, even once the
    array has been declared again. A function's own arrays end as it returns, without this op.

    Example:
        musa.end_lifetime %window
    """

    name = "musa.end_lifetime"
    pointer = operand_def(LOCAL_PTR)
    traits = traits_def(DeviceOnly(), MemoryWriteEffect())
    assembly_format = "$pointer attr-dict"

    def __init__(self, pointer: Value) -> None:
        self._init(pointer=pointer)
