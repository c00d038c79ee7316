"""Fragments, accumulators and operand descriptors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from xdsl.dialects.builtin import I64, DenseArrayBase, NoneAttr, VectorType, f32, i32, i64
from xdsl.dialects.utils.enum_attribute import EnumAttribute
from xdsl.ir import Attribute, ParametrizedAttribute, SpacedOpaqueSyntaxAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.str_enum import StrEnum

from musair.dialects.common.matrix_rules import element_of, register_type
from musair.dialects.musa.enums import Major, MajorAttr
from musair.hardware import layouts
from musair.hardware.mma import ELEMENTS, Shape, sqmma_shapes, wmma_shapes, wmma_threads
from musair.hardware.targets import TARGETS, Target
from musair.upstream.checks import require


class Role(StrEnum):
    """Which matrix of D = A x B + C something is."""

    A = "a"
    B = "b"
    ACC = "acc"

    def is_k_major(self, major: Major) -> bool:
        """Whether K is the contiguous index of an operand in this role."""
        return (self is Role.A) == (major is Major.ROW)


@irdl_attr_definition
class RoleAttr(EnumAttribute[Role], SpacedOpaqueSyntaxAttribute):
    name = "tce.role"


class Unit(StrEnum):
    """The asynchronous instruction that an accumulator or descriptor is for."""

    SQMMA = "sqmma"
    CONV = "conv"


@irdl_attr_definition
class UnitKindAttr(EnumAttribute[Unit], SpacedOpaqueSyntaxAttribute):
    name = "tce.unit"


ShapeTable = Callable[[Target, str, str], Sequence[Shape]]


@cache
def _shapes_anywhere(table: ShapeTable, role: Role, element: Attribute) -> set[Shape]:
    """The shapes that some target has with this element in this role."""
    name = None if role is Role.ACC else element_of(element).name
    return {
        shape
        for target in TARGETS.values()
        for a in ([name] if name and role is Role.A else ELEMENTS)
        for b in ([name] if name and role is Role.B else ELEMENTS)
        for shape in table(target, a, b)
    }


def _verify_matrix(table: ShapeTable, role: Role, shape: Shape, element: Attribute) -> None:
    if role is Role.ACC:
        require(element in (f32, i32), f"an accumulator must hold f32 or i32, got {element}")
    shapes = _shapes_anywhere(table, role, element)
    require(
        shape in shapes,
        f"no target has the shape {shape} for {element}; "
        f"there are {', '.join(map(str, sorted(shapes)))}",
    )


def _parse_shape(parser: AttrParser) -> DenseArrayBase:
    extents = [parser.parse_shape_dimension(allow_dynamic=False)]
    for _ in range(2):
        parser.parse_shape_delimiter()
        extents.append(parser.parse_shape_dimension(allow_dynamic=False))
    parser.parse_punctuation(",")
    return DenseArrayBase.from_list(i64, extents)


@irdl_attr_definition
class FragmentType(ParametrizedAttribute, TypeAttribute):
    """A thread's part of a WMMA matrix, as a plain value.

    `!tce.fragment<a, 16x16x16, f16, row>`, or `!tce.fragment<acc, 16x16x16, f32>`.
    """

    name = "tce.fragment"
    role: RoleAttr
    extents: DenseArrayBase[I64]
    element: Attribute
    major: MajorAttr | NoneAttr

    def __init__(
        self, role: Role, shape: Shape, element: Attribute, major: Major | None = None
    ) -> None:
        order = NoneAttr() if major is None else MajorAttr(major)
        super().__init__(RoleAttr(role), DenseArrayBase.from_list(i64, shape), element, order)

    @property
    def shape(self) -> Shape:
        return Shape(*self.extents.get_values())

    @property
    def k_major(self) -> bool:
        return isinstance(self.major, MajorAttr) and self.role.data.is_k_major(self.major.data)

    @property
    def layout(self) -> layouts.Layout:
        """M x N for the accumulator, M x K for A, and N x K for B."""
        (m, n, k), threads = self.shape, wmma_threads(self.shape)
        if self.role.data is Role.ACC:
            return layouts.accumulator_layout(m, n, threads)
        rows, bits = m if self.role.data is Role.A else n, element_of(self.element).bits
        return layouts.operand_layout(rows, k, bits, threads, k_major=self.k_major)

    @property
    def vector_type(self) -> VectorType:
        """The elements that one thread holds."""
        return VectorType(register_type(self.element), [self.layout.elements])

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            role = RoleAttr(parser.parse_str_enum(Role))
            parser.parse_punctuation(",")
            extents, element = _parse_shape(parser), parser.parse_type()
            if parser.parse_optional_punctuation(",") is None:
                return role, extents, element, NoneAttr()
            return role, extents, element, MajorAttr(parser.parse_str_enum(Major))

    def print_parameters(self, printer: Printer) -> None:
        order = f", {self.major.data}" if isinstance(self.major, MajorAttr) else ""
        printer.print_string(f"<{self.role.data}, {self.shape}, {self.element}{order}>")

    def verify(self) -> None:
        require(
            isinstance(self.major, NoneAttr) == (self.role.data is Role.ACC),
            "an operand fragment ends in 'row' or 'col', and an accumulator in neither",
        )
        _verify_matrix(wmma_shapes, self.role.data, self.shape, self.element)


@irdl_attr_definition
class AccumulatorType(ParametrizedAttribute, TypeAttribute):
    """A handle to the per-thread storage that a squad accumulates in.

    `!tce.acc<sqmma, 128x128x64, f32>`. It is no plain value, since one could be read before the
    wait for the instruction that writes it.
    """

    name = "tce.acc"
    unit: UnitKindAttr
    extents: DenseArrayBase[I64]
    element: Attribute

    def __init__(self, unit: Unit, shape: Shape, element: Attribute) -> None:
        super().__init__(UnitKindAttr(unit), DenseArrayBase.from_list(i64, shape), element)

    @property
    def shape(self) -> Shape:
        return Shape(*self.extents.get_values())

    @property
    def layout(self) -> layouts.Layout:
        return layouts.squad_accumulator_layout(self.shape.m, self.shape.n)

    @property
    def vector_type(self) -> VectorType:
        """The elements that one thread holds."""
        return VectorType(self.element, [self.layout.elements])

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            unit = UnitKindAttr(parser.parse_str_enum(Unit))
            parser.parse_punctuation(",")
            return unit, _parse_shape(parser), parser.parse_type()

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<{self.unit.data}, {self.shape}, {self.element}>")

    def verify(self) -> None:
        _verify_matrix(sqmma_shapes, Role.ACC, self.shape, self.element)


@irdl_attr_definition
class DescriptorType(ParametrizedAttribute, TypeAttribute):
    """Where an operand lies in shared memory: `!tce.desc<sqmma, a, f16>`."""

    name = "tce.desc"
    unit: UnitKindAttr
    role: RoleAttr
    element: Attribute

    def __init__(self, unit: Unit, role: Role, element: Attribute) -> None:
        super().__init__(UnitKindAttr(unit), RoleAttr(role), element)

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            unit = UnitKindAttr(parser.parse_str_enum(Unit))
            parser.parse_punctuation(",")
            role = RoleAttr(parser.parse_str_enum(Role))
            parser.parse_punctuation(",")
            return unit, role, parser.parse_type()

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<{self.unit.data}, {self.role.data}, {self.element}>")

    def verify(self) -> None:
        require(self.role.data is not Role.ACC, "a descriptor is for operand 'a' or 'b'")
        element_of(self.element)
