"""SQMMA and direct CONV: 128 threads start a multiply of tiles in shared memory."""

from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr, i1, i32
from xdsl.ir import SSAValue
from xdsl.irdl import (
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from musair.dialects.base import SEGMENTS, Value, require_among
from musair.dialects.common.matrix_rules import element_of
from musair.dialects.musa.enums import Major, MajorAttr
from musair.dialects.musa.types import SHARED_PTR, ConvParamsType
from musair.dialects.tce.accumulators import SquadOp, accumulator_of
from musair.dialects.tce.rules import verify_instruction
from musair.dialects.tce.types import AccumulatorType, DescriptorType, Role, Unit
from musair.dialects.traits import Blocking, Needs, Touches, TouchKind, Varies, VariesBy
from musair.hardware.mma import needs_k_major, sqmma_shapes
from musair.hardware.swizzle import GRANULARITIES, LEADING_STRIDES
from musair.hardware.targets import Feature
from musair.upstream.checks import require

_OPTIONS_FORMAT = (
    "(`from` $source^)? (`accumulate` $accumulate^)? (`negate_a` $negate_a^)? "
    "(`negate_b` $negate_b^)? attr-dict `:` type($accumulator) `,` type($a) `,` type($b)"
)


def descriptor_of(value: SSAValue) -> DescriptorType:
    assert isinstance(value.type, DescriptorType)
    return value.type


def _verify_unit(type: AccumulatorType | DescriptorType, unit: Unit) -> None:
    require(type.unit.data is unit, f"expected a type for '{unit}', got {type}")


@irdl_op_definition
class SqmmaDescOp(SquadOp):
    """Describes an SQMMA operand by its start, its leading stride and its swizzle granularity.

    Both are in bytes; granularity 0 is no swizzle. Element (i, j), with j the contiguous index,
    is at the swizzle of start + i * stride + j * size. For a sub-tile, move the start.

    Example:
        %a = tce.sqmma.desc %tile stride %c128 granularity %c16 : !tce.desc<sqmma, a, f16>
    """

    name = "tce.sqmma.desc"
    start = operand_def(SHARED_PTR)
    stride = operand_def(i32)
    granularity = operand_def(i32)
    result = result_def(DescriptorType)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER))
    assembly_format = (
        "$start `stride` $stride `granularity` $granularity attr-dict `:` type($result)"
    )

    def __init__(
        self, start: Value, stride: Value, granularity: Value, type: DescriptorType
    ) -> None:
        self._init(type, start=start, stride=stride, granularity=granularity)

    def verify_(self) -> None:
        _verify_unit(self.result.type, Unit.SQMMA)
        require_among("'stride'", self.stride, LEADING_STRIDES)
        require_among("'granularity'", self.granularity, GRANULARITIES)


@irdl_op_definition
class ConvDescOp(SquadOp):
    """Names the input (a) or weight (b) tile of a direct convolution. Experimental.

    Example:
        %input = tce.conv.desc %tile : !tce.desc<conv, a, f16>
    """

    name = "tce.conv.desc"
    start = operand_def(SHARED_PTR)
    result = result_def(DescriptorType)
    traits = traits_def(Pure(), Needs(Feature.CONV), VariesBy(Varies.NEVER))
    assembly_format = "$start attr-dict `:` type($result)"

    def __init__(self, start: Value, type: DescriptorType) -> None:
        self._init(type, start=start)

    def verify_(self) -> None:
        _verify_unit(self.result.type, Unit.CONV)


class _Multiply(SquadOp):
    ACCUMULATOR: ClassVar = VarConstraint("ACCUMULATOR", base(AccumulatorType))
    accumulator = operand_def(ACCUMULATOR)
    a = operand_def(DescriptorType)
    b = operand_def(DescriptorType)
    source = opt_operand_def(ACCUMULATOR)
    accumulate = opt_operand_def(i1)
    negate_a = opt_prop_def(UnitAttr)
    negate_b = opt_prop_def(UnitAttr)
    irdl_options = SEGMENTS
    # No effect trait on purpose: it reads and writes until a later wait.
    traits = traits_def(Blocking(), Touches(TouchKind.MULTIPLY))

    def _verify_for(self, unit: Unit) -> None:
        accumulator = accumulator_of(self.accumulator)
        a, b = descriptor_of(self.a), descriptor_of(self.b)
        for type in (accumulator, a, b):
            _verify_unit(type, unit)
        require(
            (a.role.data, b.role.data) == (Role.A, Role.B),
            f"the descriptors must be for a and b, got {a.role.data} and {b.role.data}",
        )
        verify_instruction(
            sqmma_shapes, accumulator.shape, a.element, b.element, accumulator.element
        )


@irdl_op_definition
class SqmmaMmaOp(_Multiply):
    """Starts accumulator += A x B. All 128 threads of a squad must execute it.

    `order` gives the major order of A and of B. With `from` the sum starts from another
    accumulator, and where `accumulate` is false, from zero. Until `tce.wait`, the tiles must not be
    written, and the accumulator may be used only by further multiplies.

    Example:
        tce.sqmma.mma %acc, %a, %b order row, col
            : !tce.acc<sqmma, 64x64x32, f32>, !tce.desc<sqmma, a, f16>, !tce.desc<sqmma, b, f16>
    """

    name = "tce.sqmma.mma"
    a_major = prop_def(MajorAttr)
    b_major = prop_def(MajorAttr)
    assembly_format = f"$accumulator `,` $a `,` $b `order` $a_major `,` $b_major {_OPTIONS_FORMAT}"

    def __init__(
        self,
        accumulator: Value,
        a: Value,
        b: Value,
        order: tuple[Major, Major],
        *,
        source: Value | None = None,
        accumulate: Value | None = None,
        negate: tuple[bool, bool] = (False, False),
    ) -> None:
        self._init(
            accumulator=accumulator,
            a=a,
            b=b,
            a_major=order[0],
            b_major=order[1],
            source=source,
            accumulate=accumulate,
            negate_a=negate[0],
            negate_b=negate[1],
        )

    def verify_(self) -> None:
        self._verify_for(Unit.SQMMA)
        shape, element = accumulator_of(self.accumulator).shape, descriptor_of(self.a).element
        order = self.a_major.data, self.b_major.data
        require(
            order == (Major.ROW, Major.COL) or not needs_k_major(shape, element_of(element).name),
            f"{element} with M = {shape.m} needs 'order row, col', got {order[0]}, {order[1]}",
        )


@irdl_op_definition
class ConvMmaOp(_Multiply):
    """Starts a direct convolution, modelled as an implicit GEMM. Experimental.

    Row m of the accumulator is the tile's m-th output pixel, q fastest, and column n is filter n.
    It sums over every tap and the first K channels. Rows and columns beyond the last pixel or
    filter get nothing added. The rest is as for `tce.sqmma.mma`.

    Example:
        tce.conv.mma %acc, %input, %weights params %conv
            : !tce.acc<conv, 64x32x16, f32>, !tce.desc<conv, a, f16>, !tce.desc<conv, b, f16>
    """

    name = "tce.conv.mma"
    params = operand_def(ConvParamsType)
    traits = traits_def(Needs(Feature.CONV))
    assembly_format = f"$accumulator `,` $a `,` $b `params` $params {_OPTIONS_FORMAT}"

    def __init__(
        self,
        accumulator: Value,
        a: Value,
        b: Value,
        params: Value,
        *,
        source: Value | None = None,
        accumulate: Value | None = None,
        negate: tuple[bool, bool] = (False, False),
    ) -> None:
        self._init(
            accumulator=accumulator,
            a=a,
            b=b,
            params=params,
            source=source,
            accumulate=accumulate,
            negate_a=negate[0],
            negate_b=negate[1],
        )

    def verify_(self) -> None:
        self._verify_for(Unit.CONV)
        for operand in (self.a, self.b):
            element = descriptor_of(operand).element
            require(element_of(element).bits >= 8, f"direct CONV has no {element} operands")
