"""WMMA: a warp multiplies matrices that it holds in registers, and waits for the result.

Loads, multiplies and stores declare no memory effects on purpose: every lane must reach them, so
none may be merged or erased.
"""

from typing import ClassVar

from xdsl.dialects.builtin import VectorType, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from musair.dialects.base import Op, Value
from musair.dialects.musa.enums import Major, MajorAttr
from musair.dialects.musa.types import PointerType
from musair.dialects.tce.rules import verify_instruction, verify_matrix_memory
from musair.dialects.tce.types import FragmentType, Role
from musair.dialects.traits import Blocking, DeviceOnly, Needs, Touches, TouchKind, Varies, VariesBy
from musair.hardware.mma import Shape, wmma_shapes
from musair.hardware.targets import Feature
from musair.upstream.checks import require

_ROW_MAJOR_STORE_ONLY = Shape(16, 8, 4)


def _fragment(value: SSAValue) -> FragmentType:
    assert isinstance(value.type, FragmentType)
    return value.type


def _verify_elements(fragment: FragmentType, found: Attribute) -> None:
    wanted = fragment.vector_type
    require(found == wanted, f"each thread holds {wanted} of {fragment}, got {found}")


class _PerThread(Op):
    traits = traits_def(DeviceOnly(), Pure(), Needs(Feature.WMMA), VariesBy(Varies.NEVER))


class _Cooperative(Op):
    traits = traits_def(DeviceOnly(), Blocking(), Needs(Feature.WMMA))


@irdl_op_definition
class WmmaFillOp(_PerThread):
    """A fragment with one value in every element.

    Example:
        %c = tce.wmma.fill %zero : f32 -> !tce.fragment<acc, 16x16x16, f32>
    """

    name = "tce.wmma.fill"
    value = operand_def()
    result = result_def(FragmentType)
    assembly_format = "$value attr-dict `:` type($value) `->` type($result)"

    def __init__(self, value: Value, type: FragmentType) -> None:
        self._init(type, value=value)

    def verify_(self) -> None:
        wanted = self.result.type.vector_type.element_type
        require(self.value.type == wanted, f"the value must be {wanted}, got {self.value.type}")


@irdl_op_definition
class WmmaLoadOp(_Cooperative):
    """Loads a matrix whose rows or columns are `ldm` elements apart.

    An operand's order is in its type. An accumulator's is given: `ldm %n order row`.

    Example:
        %a = tce.wmma.load %p ldm %k : !musa.ptr<global> -> !tce.fragment<a, 16x16x16, f16, row>
    """

    name = "tce.wmma.load"
    pointer = operand_def(PointerType)
    ldm = operand_def(i32)
    major = opt_prop_def(MajorAttr)
    result = result_def(FragmentType)
    traits = traits_def(Touches(TouchKind.READ))
    assembly_format = (
        "$pointer `ldm` $ldm (`order` $major^)? attr-dict `:` type($pointer) `->` type($result)"
    )

    def __init__(
        self, pointer: Value, ldm: Value, type: FragmentType, major: Major | None = None
    ) -> None:
        self._init(type, pointer=pointer, ldm=ldm, major=major)

    def verify_(self) -> None:
        verify_matrix_memory(self.pointer, self.ldm, writes=False)
        require(
            (self.major is not None) == (self.result.type.role.data is Role.ACC),
            "loading an accumulator needs 'order row' or 'order col', and an operand takes neither",
        )


@irdl_op_definition
class WmmaMmaOp(_Cooperative):
    """Gives A x B + C. Products are exact and their sum is rounded once; integers wrap.

    Example:
        %d = tce.wmma.mma %a, %b, %c : !tce.fragment<a, 16x16x16, f16, row>,
            !tce.fragment<b, 16x16x16, f16, col>, !tce.fragment<acc, 16x16x16, f32>
    """

    name = "tce.wmma.mma"
    ACCUMULATOR: ClassVar = VarConstraint("ACCUMULATOR", base(FragmentType))
    a = operand_def(FragmentType)
    b = operand_def(FragmentType)
    c = operand_def(ACCUMULATOR)
    result = result_def(ACCUMULATOR)
    assembly_format = "$a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `,` type($c)"

    def __init__(self, a: Value, b: Value, c: Value) -> None:
        self._init(SSAValue.get(c).type, a=a, b=b, c=c)

    def verify_(self) -> None:
        a, b, c = map(_fragment, (self.a, self.b, self.c))
        roles = [each.role.data for each in (a, b, c)]
        require(roles == list(Role), f"the fragments must be a, b, acc; got {', '.join(roles)}")
        require(
            a.shape == b.shape == c.shape,
            f"the fragments must have one shape, got {a.shape}, {b.shape} and {c.shape}",
        )
        verify_instruction(wmma_shapes, c.shape, a.element, b.element, c.element)


@irdl_op_definition
class WmmaStoreOp(_Cooperative):
    """Stores an accumulator with its rows or columns `ldm` elements apart.

    Example:
        tce.wmma.store %d, %p ldm %n order row
            : !tce.fragment<acc, 16x16x16, f32>, !musa.ptr<global>
    """

    name = "tce.wmma.store"
    fragment = operand_def(FragmentType)
    pointer = operand_def(PointerType)
    ldm = operand_def(i32)
    major = prop_def(MajorAttr)
    traits = traits_def(Touches(TouchKind.WRITE))
    assembly_format = (
        "$fragment `,` $pointer `ldm` $ldm `order` $major attr-dict "
        "`:` type($fragment) `,` type($pointer)"
    )

    def __init__(self, fragment: Value, pointer: Value, ldm: Value, major: Major) -> None:
        self._init(fragment=fragment, pointer=pointer, ldm=ldm, major=major)

    def verify_(self) -> None:
        fragment = _fragment(self.fragment)
        require(fragment.role.data is Role.ACC, f"only an accumulator is stored, got {fragment}")
        verify_matrix_memory(self.pointer, self.ldm, writes=True)
        require(
            fragment.shape != _ROW_MAJOR_STORE_ONLY or self.major.data is Major.ROW,
            f"the shape {fragment.shape} is stored only with 'order row'",
        )


@irdl_op_definition
class WmmaToVectorOp(_PerThread):
    """The elements of a fragment that this thread holds, in the order of `fragment.x[]`.

    Example:
        %x = tce.wmma.to_vector %d : !tce.fragment<acc, 16x16x16, f32> -> vector<8xf32>
    """

    name = "tce.wmma.to_vector"
    fragment = operand_def(FragmentType)
    result = result_def(VectorType)
    assembly_format = "$fragment attr-dict `:` type($fragment) `->` type($result)"

    def __init__(self, fragment: Value) -> None:
        self._init(_fragment(SSAValue.get(fragment)).vector_type, fragment=fragment)

    def verify_(self) -> None:
        _verify_elements(_fragment(self.fragment), self.result.type)


@irdl_op_definition
class WmmaFromVectorOp(_PerThread):
    """The fragment in which this thread holds the given elements.

    Example:
        %d = tce.wmma.from_vector %x : vector<8xf32> -> !tce.fragment<acc, 16x16x16, f32>
    """

    name = "tce.wmma.from_vector"
    elements = operand_def(VectorType)
    result = result_def(FragmentType)
    assembly_format = "$elements attr-dict `:` type($elements) `->` type($result)"

    def __init__(self, elements: Value, type: FragmentType) -> None:
        self._init(type, elements=elements)

    def verify_(self) -> None:
        _verify_elements(self.result.type, self.elements.type)
