"""The ops of MLIR's vector dialect that xDSL lacks."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    VectorType,
    i64,
)
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from musair.upstream.checks import require, require_types
from musair.upstream.elementwise import print_plain

_Integers = ArrayAttr[IntegerAttr[I64]]
# A size, and whether it is scalable.
_Dimension = tuple[int, bool]
_ADD = CombiningKindAttr(CombiningKindFlag.ADD)


def type_of(value: SSAValue) -> VectorType[Attribute]:
    return cast(VectorType[Attribute], value.type)


def dimensions(type: VectorType[Any]) -> list[_Dimension]:
    return list(zip(type.get_shape(), type.get_scalable_dims(), strict=True))


def _vector(element: Attribute, dims: Sequence[_Dimension]) -> VectorType[Any]:
    flags = ArrayAttr(IntegerAttr.from_bool(scalable) for _, scalable in dims)
    return VectorType(element, [size for size, _ in dims], flags)


def verify_kind(kind: CombiningKindAttr, element: Attribute) -> None:
    name = kind.data.value
    if name not in ("add", "mul") and name.endswith("f") != isinstance(element, AnyFloat):
        raise VerifyException(f"<{name}> does not apply to {element}")


def _integers(values: Sequence[int]) -> _Integers:
    return ArrayAttr(IntegerAttr(value, i64) for value in values)


def _values(attr: _Integers) -> list[int]:
    return [element.value.data for element in attr]


class _PureOperation(IRDLOperation):
    traits = traits_def(Pure())


@irdl_op_definition
class ShapeCastOp(_PureOperation):
    """The same elements, in row-major order, in another shape.

    Example:
        %flat = vector.shape_cast %v : vector<2x4xf32> to vector<8xf32>
    """

    name = "vector.shape_cast"
    source = operand_def(VectorType)
    result = result_def(VectorType)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, result_type: VectorType[Any]) -> None:
        super().__init__(operands=[source], result_types=[result_type])

    def verify_(self) -> None:
        a, b = type_of(self.source), self.result.type
        if (a.element_type, a.element_count()) != (b.element_type, b.element_count()):
            raise VerifyException(f"{a} and {b} must have the same number and type of elements")


@irdl_op_definition
class StepOp(_PureOperation):
    """The indices 0, 1, 2 and so on.

    Example:
        %i = vector.step : vector<8xindex>
    """

    name = "vector.step"
    result = result_def(VectorType[IndexType])
    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, length: int) -> None:
        super().__init__(result_types=[VectorType(IndexType(), [length])])

    def verify_(self) -> None:
        rank = self.result.type.get_num_dims()
        require(rank == 1, f"the result must have one dimension, got {rank}")


@irdl_op_definition
class MultiReductionOp(_PureOperation):
    """Combines along some dimensions, starting from `acc`. With none left, the result is a scalar.

    Example:
        %rows = vector.multi_reduction <add>, %v, %acc [1] : vector<2x4xf32> to vector<2xf32>
    """

    name = "vector.multi_reduction"
    T: ClassVar = VarConstraint("T", AnyAttr())
    source = operand_def(VectorType)
    acc = operand_def(T)
    dest = result_def(T)
    kind = prop_def(CombiningKindAttr)
    reduction_dims = prop_def(DenseArrayBase[I64])
    assembly_format = (
        "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($dest)"
    )

    def __init__(
        self, kind: CombiningKindAttr, source: SSAValue, acc: SSAValue, dims: Sequence[int]
    ) -> None:
        super().__init__(
            operands=[source, acc],
            result_types=[acc.type],
            properties={"kind": kind, "reduction_dims": DenseArrayBase.from_list(i64, dims)},
        )

    def verify_(self) -> None:
        source, dims = type_of(self.source), self.reduction_dims.get_values()
        kept = [size for dim, size in enumerate(dimensions(source)) if dim not in dims]
        if len(kept) + len(dims) != source.get_num_dims():
            raise VerifyException(f"{list(dims)} must be distinct dimensions of {source}")
        verify_kind(self.kind, source.element_type)
        wanted = _vector(source.element_type, kept) if kept else source.element_type
        require_types("the result", self.result_types, [wanted])


@irdl_op_definition
class TransposeOp(_PureOperation):
    """Dimension `i` of the result is dimension `permutation[i]` of the operand.

    Example:
        %t = vector.transpose %v, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
    """

    name = "vector.transpose"
    vector = operand_def(VectorType)
    result = result_def(VectorType)
    permutation = prop_def(DenseArrayBase[I64])
    assembly_format = "$vector `,` $permutation attr-dict `:` type($vector) `to` type($result)"

    def __init__(self, vector: SSAValue, permutation: Sequence[int]) -> None:
        super().__init__(
            operands=[vector],
            result_types=[self._result_type(type_of(vector), permutation)],
            properties={"permutation": DenseArrayBase.from_list(i64, permutation)},
        )

    @staticmethod
    def _result_type(source: VectorType[Any], permutation: Sequence[int]) -> VectorType[Any]:
        if sorted(permutation) != list(range(source.get_num_dims())):
            raise VerifyException(f"{list(permutation)} must list each dimension of {source} once")
        return _vector(source.element_type, [dimensions(source)[dim] for dim in permutation])

    def verify_(self) -> None:
        wanted = self._result_type(type_of(self.vector), self.permutation.get_values())
        require_types("the result", self.result_types, [wanted])


def _verify_slice(
    whole: VectorType[Any], offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
) -> None:
    require(set(strides) <= {1}, f"strides must be 1, got {list(strides)}")
    for offset, size, extent in zip(offsets, sizes, whole.get_shape(), strict=False):
        if not 0 <= offset < offset + size <= extent:
            raise VerifyException(f"{size} elements from {offset} on do not lie inside {whole}")


@irdl_op_definition
class ExtractStridedSliceOp(_PureOperation):
    """A box of a vector. The lists cover the leading dimensions; the others are taken whole.

    Example:
        %half = vector.extract_strided_slice %v {offsets = [4], sizes = [4], strides = [1]}
            : vector<8xf32> to vector<4xf32>
    """

    name = "vector.extract_strided_slice"
    source = operand_def(VectorType)
    result = result_def(VectorType)
    offsets = prop_def(_Integers)
    sizes = prop_def(_Integers)
    strides = prop_def(_Integers)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, offsets: Sequence[int], sizes: Sequence[int]) -> None:
        lists = {"offsets": offsets, "sizes": sizes, "strides": [1] * len(sizes)}
        super().__init__(
            operands=[source],
            result_types=[self._result_type(type_of(source), sizes)],
            properties={name: _integers(values) for name, values in lists.items()},
        )

    @staticmethod
    def _result_type(source: VectorType[Any], sizes: Sequence[int]) -> VectorType[Any]:
        shape = [*sizes, *source.get_shape()[len(sizes) :]]
        return VectorType(source.element_type, shape, source.scalable_dims)

    def verify_(self) -> None:
        source = type_of(self.source)
        offsets, sizes, strides = map(_values, (self.offsets, self.sizes, self.strides))
        require(
            len(offsets) == len(sizes) == len(strides) <= source.get_num_dims(),
            "offsets, sizes and strides must have one length, at most the vector's rank",
        )
        _verify_slice(source, offsets, sizes, strides)
        require_types("the result", self.result_types, [self._result_type(source, sizes)])


@irdl_op_definition
class InsertStridedSliceOp(_PureOperation):
    """`dest` with a box replaced by `source`, which lies along the trailing dimensions.

    Example:
        %new = vector.insert_strided_slice %half, %v {offsets = [4], strides = [1]}
            : vector<4xf32> into vector<8xf32>
    """

    name = "vector.insert_strided_slice"
    T: ClassVar = VarConstraint("T", VectorType.constr())
    source = operand_def(VectorType)
    dest = operand_def(T)
    result = result_def(T)
    offsets = prop_def(_Integers)
    strides = prop_def(_Integers)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source `,` $dest attr-dict `:` type($source) `into` type($dest)"

    def __init__(self, source: SSAValue, dest: SSAValue, offsets: Sequence[int]) -> None:
        strides = [1] * type_of(source).get_num_dims()
        super().__init__(
            operands=[source, dest],
            result_types=[dest.type],
            properties={"offsets": _integers(offsets), "strides": _integers(strides)},
        )

    def verify_(self) -> None:
        source, dest = type_of(self.source), type_of(self.dest)
        offsets, strides = _values(self.offsets), _values(self.strides)
        require_types("the elements", [source.element_type], [dest.element_type])
        require(
            len(strides) == source.get_num_dims() <= dest.get_num_dims() == len(offsets),
            "needs a stride for each dimension of the part, and an offset for each of the whole",
        )
        sizes = [1] * (len(offsets) - len(strides)) + list(source.get_shape())
        _verify_slice(dest, offsets, sizes, strides)


def _parse_operands_and_types(
    parser: Parser,
) -> tuple[list[Any], dict[str, Attribute], list[Any]]:
    """Reads `%a, %b {attributes} : types`."""
    none = parser.Delimiter.NONE
    operands = parser.parse_comma_separated_list(none, parser.parse_unresolved_operand)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    start = parser.pos
    types = parser.parse_comma_separated_list(none, parser.parse_type)
    if not isinstance(types[0], VectorType):
        parser.raise_error(f"expected a vector type, got {types[0]}", start)
    return operands, attributes, types


def _element_types(vector: VectorType[Any]) -> list[Attribute]:
    # A result list is never this long, and a mangled shape must not exhaust memory.
    require(vector.element_count() <= 1 << 20, "the vector has too many elements to list")
    return [vector.element_type] * vector.element_count()


@irdl_op_definition
class FromElementsOp(_PureOperation):
    """A vector of scalars, in row-major order.

    Example:
        %v = vector.from_elements %a, %b : vector<2xf32>
    """

    name = "vector.from_elements"
    elements = var_operand_def()
    dest = result_def(VectorType)

    def __init__(self, elements: Sequence[SSAValue], result_type: VectorType[Any]) -> None:
        super().__init__(operands=[elements], result_types=[result_type])

    def verify_(self) -> None:
        require_types("the elements", self.operand_types, _element_types(self.dest.type))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, attributes, (type,) = _parse_operands_and_types(parser)
        elements = [parser.resolve_operand(operand, type.element_type) for operand in operands]
        return cls.create(operands=elements, result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_plain(printer, self, self.result_types)


@irdl_op_definition
class ToElementsOp(_PureOperation):
    """The scalars of a vector, in row-major order.

    Example:
        %a, %b = vector.to_elements %v : vector<2xf32>
    """

    name = "vector.to_elements"
    source = operand_def(VectorType)
    elements = var_result_def()

    def __init__(self, source: SSAValue) -> None:
        super().__init__(operands=[source], result_types=[_element_types(type_of(source))])

    def verify_(self) -> None:
        require_types("the elements", self.result_types, _element_types(type_of(self.source)))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        (operand,), attributes, (type,) = _parse_operands_and_types(parser)
        op = cls(parser.resolve_operand(operand, type))
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        print_plain(printer, self, self.operand_types)


@irdl_op_definition
class OuterProductOp(_PureOperation):
    """`lhs[i] * rhs[j]`, combined with `acc[i, j]` if that is given. `rhs` may be a scalar.

    Floats are multiplied and added with one rounding.

    Example:
        %c = vector.outerproduct %a, %b, %acc : vector<2xf32>, vector<4xf32>
    """

    name = "vector.outerproduct"
    lhs = operand_def(VectorType)
    rhs = operand_def()
    acc = opt_operand_def(VectorType)
    result = result_def(VectorType)
    kind = prop_def(CombiningKindAttr, default_value=_ADD)

    def __init__(
        self,
        lhs: SSAValue,
        rhs: SSAValue,
        acc: SSAValue | None = None,
        kind: CombiningKindAttr = _ADD,
    ) -> None:
        super().__init__(
            operands=[lhs, rhs, acc],
            result_types=[self._result_type(type_of(lhs), rhs.type)],
            properties={"kind": kind},
        )

    @staticmethod
    def _result_type(lhs: VectorType[Any], rhs: Attribute) -> VectorType[Any]:
        columns, element = (
            (dimensions(rhs), rhs.element_type) if isinstance(rhs, VectorType) else ([], rhs)
        )
        if lhs.get_num_dims() != 1 or len(columns) > 1 or element != lhs.element_type:
            raise VerifyException(f"{lhs} and {rhs} must be 1-D, with one element type")
        return _vector(element, [*dimensions(lhs), *columns])

    def verify_(self) -> None:
        wanted = self._result_type(type_of(self.lhs), self.rhs.type)
        verify_kind(self.kind, wanted.element_type)
        for value in (self.result, *self.operands[2:]):
            require_types("the result and the accumulator", [value.type], [wanted])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, attributes, (lhs, rhs) = _parse_operands_and_types(parser)
        result = cls._result_type(lhs, rhs)
        return cls.create(
            operands=parser.resolve_operands(
                operands, [lhs, rhs, result][: len(operands)], parser.pos
            ),
            result_types=[result],
            properties={"kind": attributes.pop("kind", _ADD)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_op_attributes(
            self.attributes | ({} if self.kind == _ADD else {"kind": self.kind})
        )
        printer.print_string(" : ")
        printer.print_list(self.operand_types[:2], printer.print_attribute)
