"""Matrix multiplies. All three compute the same way, and differ in where the operands lie.

Products are exact and their sum is rounded once; tf32 inputs are truncated; integers wrap.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import (
    I64,
    DenseArrayBase,
    IntegerAttr,
    UnitAttr,
    VectorType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue
from xdsl.irdl import (
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from musair.dialects.base import SEGMENTS, Value, require_among
from musair.dialects.common.matrix_rules import accumulator_type, element_of, register_type
from musair.dialects.musa.enums import Major, MajorAttr
from musair.dialects.musa.types import LOCAL_PTR, SHARED_PTR, ConvParamsType
from musair.dialects.ref.cooperation import Meeting
from musair.dialects.traits import Needs, Varies, VariesBy
from musair.hardware.layouts import Layout
from musair.hardware.swizzle import GRANULARITIES, LEADING_STRIDES
from musair.hardware.targets import LANE_GROUP, SQUAD_THREADS, Feature
from musair.upstream.checks import require

_DEPTHS = (8, 16, 32, 64, 128)
_LARGEST_EXTENT = 256


@irdl_attr_definition
class LayoutAttr(ParametrizedAttribute):
    """Which thread holds which element of a row-major matrix.

    Each set bit of the thread number, and of the element number, adds its stride to the flat
    index: `#ref.layout<[16, 8], thread [1, 2, 4, 8, 16], element [32, 64]>`.
    """

    name = "ref.layout"
    shape: DenseArrayBase[I64]
    thread: DenseArrayBase[I64]
    element: DenseArrayBase[I64]

    def __init__(self, layout: Layout) -> None:
        lists = layout.shape, layout.thread_strides, layout.element_strides
        super().__init__(*(DenseArrayBase.from_list(i64, each) for each in lists))

    @property
    def layout(self) -> Layout:
        return Layout(*(each.get_values() for each in (self.shape, self.thread, self.element)))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        def parse_list(keyword: str = "") -> DenseArrayBase:
            if keyword:
                parser.parse_punctuation(",")
                parser.parse_keyword(keyword)
            values = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, parser.parse_integer
            )
            return DenseArrayBase.from_list(i64, values)

        with parser.in_angle_brackets():
            return parse_list(), parse_list("thread"), parse_list("element")

    def print_parameters(self, printer: Printer) -> None:
        shape, thread, element = (
            list(each.get_values()) for each in (self.shape, self.thread, self.element)
        )
        printer.print_string(f"<{shape}, thread {thread}, element {element}>")

    def verify(self) -> None:
        layout = self.layout
        require(len(layout.shape) == 2, f"a matrix has 2 extents, got {len(layout.shape)}")
        for extent in layout.shape:
            require_among("each extent", extent, range(1, _LARGEST_EXTENT + 1))
        require(layout.is_bijective(), "each element of the matrix must have exactly one holder")
        require_among("the number of threads", layout.threads, (LANE_GROUP, SQUAD_THREADS))


class Fragment(NamedTuple):
    """An operand in registers. A is M x K, and B is N x K."""

    elements: Value
    type: Attribute
    layout: Layout


@irdl_op_definition
class MmaOp(Meeting):
    """Gives A x B + C for matrices that threads hold in registers. B is laid out as N x K.

    Example:
        %d = ref.mma f16 %a <[16, 8], thread [2, 4, 8, 16, 32], element [1, 64]>,
            f16 %b <[8, 8], thread [2, 4, 8, 16, 32], element [1]>,
            %c <[16, 8], thread [1, 2, 4, 8, 16], element [32, 64]>
            : vector<4xf16>, vector<2xf16>, vector<4xf32>
    """

    name = "ref.mma"
    ACCUMULATOR: ClassVar = VarConstraint("ACCUMULATOR", VectorType.constr())
    a = operand_def(VectorType)
    b = operand_def(VectorType)
    c = operand_def(ACCUMULATOR)
    a_type = prop_def()
    b_type = prop_def()
    a_layout = prop_def(LayoutAttr)
    b_layout = prop_def(LayoutAttr)
    layout = prop_def(LayoutAttr)
    result = result_def(ACCUMULATOR)
    traits = traits_def(Needs(Feature.WMMA), VariesBy(Varies.BY_THREAD))
    assembly_format = (
        "$a_type $a $a_layout `,` $b_type $b $b_layout `,` $c $layout attr-dict "
        "`:` type($a) `,` type($b) `,` type($c)"
    )

    def __init__(self, a: Fragment, b: Fragment, c: Value, layout: Layout) -> None:
        self._init(
            SSAValue.get(c).type,
            a=a.elements,
            a_type=a.type,
            a_layout=LayoutAttr(a.layout),
            b=b.elements,
            b_type=b.type,
            b_layout=LayoutAttr(b.layout),
            c=c,
            layout=LayoutAttr(layout),
        )

    def verify_(self) -> None:
        a, b, c = self.a_layout.layout, self.b_layout.layout, self.layout.layout
        require(
            c.shape == (a.shape[0], b.shape[0]) and a.shape[1] == b.shape[1],
            f"the layouts must be M x K, N x K and M x N, got {a.shape}, {b.shape} and {c.shape}",
        )
        require(a.threads == b.threads == c.threads, "the layouts must have the same threads")
        for value, layout, element in (
            (self.c, c, accumulator_type(self.a_type, self.b_type)),
            (self.a, a, register_type(self.a_type)),
            (self.b, b, register_type(self.b_type)),
        ):
            wanted = VectorType(element, [layout.elements])
            require(value.type == wanted, f"expected an operand of {wanted}, got {value.type}")


class Accumulation(NamedTuple):
    """Where a squad's sum goes and what it starts from. The pointers are to local memory."""

    destination: Value
    source: Value
    layout: Layout
    depth: int
    accumulate: Value | None = None
    negate: bool = False


class _SquadMultiply(Meeting):
    destination = operand_def(LOCAL_PTR)
    source = operand_def(LOCAL_PTR)
    accumulate = opt_operand_def(i1)
    layout = prop_def(LayoutAttr)
    depth = prop_def(IntegerAttr[I64])
    negate = opt_prop_def(UnitAttr)
    a = operand_def(SHARED_PTR)
    a_type = prop_def()
    b = operand_def(SHARED_PTR)
    b_type = prop_def()
    irdl_options = SEGMENTS

    def _init_sum(self, sum: Accumulation, **fields: object) -> None:
        self._init(**(sum._asdict() | {"layout": LayoutAttr(sum.layout)}), **fields)

    def verify_(self) -> None:
        element_of(self.a_type)
        element_of(self.b_type)
        require_among("'depth'", self.depth.value.data, _DEPTHS)
        require_among("the number of threads", self.layout.layout.threads, (SQUAD_THREADS,))


_SUM_FORMAT = (
    "`depth` $depth `into` $destination `from` $source $layout (`accumulate` $accumulate^)? "
    "(`negate` $negate^)? attr-dict"
)


class SharedOperand(NamedTuple):
    """An operand in shared memory, as `tce.sqmma.desc` describes it."""

    start: Value
    type: Attribute
    major: Major
    stride: Value
    granularity: Value


@irdl_op_definition
class MmaAsyncOp(_SquadMultiply):
    """Starts the multiply of `tce.sqmma.mma`. It joins each warp's queue of multiplies.

    The layout gives M and N, and `depth` is K.

    Example:
        ref.mma_async f16 row %a stride %c32 granularity %c16, f16 col %b stride %c32
            granularity %c16 depth 16 into %acc from %acc
            <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>
    """

    name = "ref.mma_async"
    a_major = prop_def(MajorAttr)
    a_stride = operand_def(i32)
    a_granularity = operand_def(i32)
    b_major = prop_def(MajorAttr)
    b_stride = operand_def(i32)
    b_granularity = operand_def(i32)
    traits = traits_def(Needs(Feature.SQMMA))
    assembly_format = (
        "$a_type $a_major $a `stride` $a_stride `granularity` $a_granularity `,` "
        f"$b_type $b_major $b `stride` $b_stride `granularity` $b_granularity {_SUM_FORMAT}"
    )

    def __init__(self, a: SharedOperand, b: SharedOperand, sum: Accumulation) -> None:
        fields = {
            name if field == "start" else f"{name}_{field}": value
            for name, operand in (("a", a), ("b", b))
            for field, value in operand._asdict().items()
        }
        self._init_sum(sum, **fields)

    def verify_(self) -> None:
        super().verify_()
        for stride in (self.a_stride, self.b_stride):
            require_among("'stride'", stride, LEADING_STRIDES)
        for granularity in (self.a_granularity, self.b_granularity):
            require_among("'granularity'", granularity, GRANULARITIES)


@irdl_op_definition
class ConvAsyncOp(_SquadMultiply):
    """Starts the convolution of `tce.conv.mma`. It joins each warp's queue of multiplies.

    Example:
        ref.conv_async f16 %input, f16 %weights params %conv depth 16 into %acc from %acc
            <[32, 32], thread [1, 2, 4, 32, 64, 128, 256], element [8, 16, 512]>
    """

    name = "ref.conv_async"
    params = operand_def(ConvParamsType)
    traits = traits_def(Needs(Feature.CONV))
    assembly_format = f"$a_type $a `,` $b_type $b `params` $params {_SUM_FORMAT}"

    def __init__(
        self,
        a: tuple[Value, Attribute],
        b: tuple[Value, Attribute],
        params: Value,
        sum: Accumulation,
    ) -> None:
        """`a` and `b` are each a tile's start and its element type."""
        self._init_sum(sum, a=a[0], a_type=a[1], b=b[0], b_type=b[1], params=params)

    def verify_(self) -> None:
        super().verify_()
        for element in (self.a_type, self.b_type):
            require(element_of(element).bits >= 8, f"direct CONV has no {element} operands")
