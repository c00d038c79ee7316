"""xDSL's math dialect, with the ops of MLIR 22 that it lacks."""

from typing import ClassVar, Self

from xdsl.dialects import math as _xdsl
from xdsl.dialects.arith import FastMathFlagsAttr, boolLike, floatingPointLike
from xdsl.dialects.builtin import i1
from xdsl.dialects.math import *  # noqa: F403
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from musair.upstream.checks import require_types
from musair.upstream.elementwise import (
    FASTMATH,
    NO_FASTMATH,
    keep_fastmath_as_property,
    parse_fastmath,
    print_plain,
    with_element,
)
from musair.upstream.patches.ops import extended, patch_op


@irdl_op_definition
class ErfcOp(_xdsl.FloatingPointLikeUnaryMathOperation):
    """One minus the error function.

    Example:
        %y = math.erfc %x : f32
    """

    name = "math.erfc"
    traits = traits_def(Pure())


class _FloatOperation(IRDLOperation):
    T: ClassVar = VarConstraint("T", floatingPointLike)
    fastmath = prop_def(FastMathFlagsAttr, default_value=NO_FASTMATH)
    traits = traits_def(Pure())


@irdl_op_definition
class SincosOp(_FloatOperation):
    """The sine and the cosine.

    Example:
        %sin, %cos = math.sincos %x : f32
    """

    name = "math.sincos"
    operand = operand_def(_FloatOperation.T)
    sin = result_def(_FloatOperation.T)
    cos = result_def(_FloatOperation.T)
    assembly_format = f"$operand {FASTMATH} attr-dict `:` type($operand)"

    def __init__(self, operand: SSAValue | Operation) -> None:
        super().__init__(operands=[operand], result_types=[SSAValue.get(operand).type] * 2)


@irdl_op_definition
class ClampFOp(_FloatOperation):
    """The value, lowered to `max` and then raised to `min`, which wins if the two cross.

    Example:
        %y = math.clampf %x to [%low, %high] : f32
    """

    name = "math.clampf"
    value = operand_def(_FloatOperation.T)
    min = operand_def(_FloatOperation.T)
    max = operand_def(_FloatOperation.T)
    result = result_def(_FloatOperation.T)
    assembly_format = (
        f"$value `to` ` ` `[` $min `,` $max `]` {FASTMATH} attr-dict `:` type($result)"
    )

    def __init__(self, value: SSAValue, low: SSAValue, high: SSAValue) -> None:
        super().__init__(operands=[value, low, high], result_types=[value.type])


class _Classification(_FloatOperation):
    operand = operand_def(floatingPointLike)
    result = result_def(boolLike)

    def __init__(self, operand: SSAValue | Operation) -> None:
        result = with_element(SSAValue.get(operand).type, i1)
        super().__init__(operands=[operand], result_types=[result])

    def verify_(self) -> None:
        require_types("the result", self.result_types, [with_element(self.operand.type, i1)])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operand = parser.parse_unresolved_operand()
        flags = parse_fastmath(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(parser.resolve_operand(operand, parser.parse_type()))
        op.fastmath = flags
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        print_plain(printer, self, self.operand_types)


@irdl_op_definition
class IsFiniteOp(_Classification):
    """Whether the value is neither infinite nor NaN.

    Example:
        %b = math.isfinite %x : f32
    """

    name = "math.isfinite"


@irdl_op_definition
class IsInfOp(_Classification):
    """Whether the value is an infinity.

    Example:
        %b = math.isinf %x : f32
    """

    name = "math.isinf"


@irdl_op_definition
class IsNaNOp(_Classification):
    """Whether the value is a NaN.

    Example:
        %b = math.isnan %x : f32
    """

    name = "math.isnan"


@irdl_op_definition
class IsNormalOp(_Classification):
    """Whether the value is finite, and neither zero nor subnormal.

    Example:
        %b = math.isnormal %x : f32
    """

    name = "math.isnormal"


def _verify_fpowi(op: _xdsl.FPowIOp) -> None:
    base, exponent = (with_element(type, i1) for type in op.operand_types)
    if base != exponent:
        raise VerifyException(f"{op.lhs.type} and {op.rhs.type} must have one shape")


patch_op(
    _xdsl.FPowIOp, "xDSL does not check that the operands have one shape.", verify=_verify_fpowi
)
keep_fastmath_as_property(_xdsl.FPowIOp)
keep_fastmath_as_property(_xdsl.FmaOp)

DIALECT = extended(_xdsl.Math, ErfcOp, SincosOp, ClampFOp, IsFiniteOp, IsInfOp, IsNaNOp, IsNormalOp)
