"""Structured ops outside the table: generic, map, reduce, broadcast and transpose."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntegerType,
    StringAttr,
    i64,
)
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.dialects.linalg.ops import BroadcastOp, GenericOp, IndexOp, ReduceOp, TransposeOp, YieldOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    OpDef,
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    prop_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from musair.upstream.linalg import structured
from musair.upstream.patches.ops import also_read_leading_attributes, custom_form_only_if, patch_op
from musair.upstream.patches.patch import patch

_Payload = tuple[type[Operation], dict[str, Attribute]]


def _projection(loops: int, kept: Sequence[int]) -> AffineMapAttr:
    return AffineMapAttr(AffineMap(loops, 0, tuple(map(AffineExpr.dimension, kept))))


def _rank(value: SSAValue) -> int:
    return len(structured.shape(value.type))


def _others(dimensions: DenseArrayBase[IntegerType], rank: int) -> list[int]:
    """The dimensions below `rank` that are not listed."""
    listed = list(dimensions.get_values())
    if len(set(listed) & set(range(rank))) != len(listed):
        raise VerifyException(f"'dimensions' must be distinct and below {rank}, found {listed}")
    return [dim for dim in range(rank) if dim not in listed]


def _block_for(operands: Sequence[SSAValue]) -> Block:
    return Block(arg_types=[structured.element_type(operand.type) for operand in operands])


def _copying_body(operands: Sequence[SSAValue]) -> Region:
    block = _block_for(operands)
    block.add_op(YieldOp(block.args[0]))
    return Region(block)


def _parse_payload(parser: Parser) -> _Payload | None:
    """Parses the `{ arith.addf }` that stands for a body of one op."""
    if not parser.parse_optional_punctuation("{"):
        return None
    position = parser.pos
    name = parser.parse_identifier()
    if (kind := parser.ctx.get_optional_op(name)) is None:
        parser.raise_error(f"unknown op '{name}'", position)
    attributes = parser.parse_optional_dictionary_attr_dict()
    parser.parse_punctuation("}")
    return kind, attributes


def _parse_body(
    parser: Parser, payload: _Payload | None, operands: Sequence[SSAValue], order: Sequence[int]
) -> Region:
    """Parses a body, or builds it from `payload` applied to the arguments in `order`."""
    if payload is None:
        arguments = parser.parse_comma_separated_list(Parser.Delimiter.PAREN, parser.parse_argument)
        return parser.parse_region(arguments)
    kind, written = payload
    declared = kind.get_irdl_definition().properties if issubclass(kind, IRDLOperation) else {}
    block = _block_for(operands)
    op = kind.create(
        operands=[block.args[position] for position in order],
        result_types=block.arg_types[-1:],
        properties={key: value for key, value in written.items() if key in declared},
        attributes={key: value for key, value in written.items() if key not in declared},
    )
    block.add_ops([op, YieldOp(*op.results)])
    return Region(block)


def _print_body(printer: Printer, body: Region) -> None:
    printer.print_string(" ")
    with printer.in_parens():
        printer.print_list(body.block.args, printer.print_block_argument)
    printer.print_string(" ")
    printer.print_region(body, print_entry_block_args=False)


def _parse_list(parser: Parser, keyword: str) -> DenseArrayBase:
    parser.parse_keyword(keyword)
    parser.parse_punctuation("=")
    values = parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, parser.parse_integer)
    return DenseArrayBase.from_list(i64, values)


def _parse_operands(parser: Parser) -> tuple[Sequence[SSAValue], Sequence[SSAValue]]:
    inputs = structured.parse_operands(parser, "ins")
    outputs = structured.parse_operands(parser, "outs")
    if not outputs:
        parser.raise_error("expected 'outs('")
    return inputs, outputs


@lru_cache(maxsize=64)
def _as_iterator_types(written: ArrayAttr[Attribute]) -> ArrayAttr[Attribute]:
    kinds: dict[Attribute, Attribute] = {
        StringAttr(kind.value): IteratorTypeAttr(kind) for kind in IteratorType
    }
    return ArrayAttr([kinds.get(each) or each for each in written])


class _Generic(LinalgStructuredOperation):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position = parser.pos
        traits = parser.parse_attribute()
        properties = dict(traits.data) if isinstance(traits, DictionaryAttr) else {}
        iterators = properties.get("iterator_types")
        if "indexing_maps" not in properties or not isinstance(iterators, ArrayAttr):
            parser.raise_error("expected {indexing_maps = [...], iterator_types = [...]}", position)
        properties["iterator_types"] = _as_iterator_types(iterators)
        operands = _parse_operands(parser)
        declared = cls.get_irdl_definition().properties
        attributes = {key: properties.pop(key) for key in list(properties) if key not in declared}
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            attributes |= parser.parse_optional_attr_dict()
        body = parser.parse_region()
        return cls.build(
            operands=operands,
            result_types=[structured.parse_results(parser)],
            properties=properties,
            attributes=attributes,
            regions=[body],
        )

    def verify_(self) -> None:
        structured.verify_structured(self)


@irdl_op_definition
class MapOp(LinalgStructuredOperation):
    """Applies a scalar body to the elements of tensors of one shape.

    Example:
        %sum = linalg.map { arith.addf } ins(%a, %b : tensor<4xf32>, tensor<4xf32>)
                                         outs(%empty : tensor<4xf32>)
    """

    name = "linalg.map"
    inputs = var_operand_def()
    outputs = operand_def()  # type: ignore[assignment]
    traits = structured.TRAITS

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        rank = _rank(self.operands[-1])
        return ArrayAttr([_projection(rank, range(rank))] * len(self.operands))

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return ArrayAttr([IteratorTypeAttr.parallel()] * _rank(self.operands[-1]))

    def verify_(self) -> None:
        structured.verify_structured(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        inputs, outputs = _parse_operands(parser)
        operands = [*inputs, *outputs]
        attributes = parser.parse_optional_attr_dict()
        body = _parse_body(parser, payload, operands, range(len(inputs)))
        # Before MLIR 22 the body had no argument for the output.
        if body.blocks and len(body.block.args) == len(inputs):
            body.block.insert_arg(structured.element_type(outputs[0].type), len(inputs))
        return cls.create(
            operands=operands,
            result_types=structured.tensor_types(outputs),
            attributes=attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        structured.print_operands(printer, self)
        printer.print_op_attributes(self.attributes)
        _print_body(printer, self.body)


# IRDL has one operand for the output of a map; structured ops give a sequence.
MapOp.outputs = property(lambda op: op.operands[-1:])  # type: ignore[assignment]


class _Reduce(LinalgStructuredOperation):
    name = "linalg.reduce"
    dimensions = prop_def(DenseArrayBase.constr(i64))
    irdl_options = (SameVariadicOperandSize(),)

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        rank = _rank(self.operands[0])
        whole = _projection(rank, range(rank))
        kept = _projection(rank, _others(self.dimensions, rank))
        return ArrayAttr([whole] * len(self.inputs) + [kept] * len(self.outputs))

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return ArrayAttr(structured.iterators_for(self.get_indexing_maps().data[-1].data))

    def verify_(self) -> None:
        structured.verify_structured(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        inputs, outputs = _parse_operands(parser)
        if len(inputs) != len(outputs):
            parser.raise_error(
                f"needs as many 'ins' as 'outs', {len(outputs)}, found {len(inputs)}"
            )
        operands = [*inputs, *outputs]
        return cls.create(
            operands=operands,
            result_types=structured.tensor_types(outputs),
            properties={"dimensions": _parse_list(parser, "dimensions")},
            attributes=parser.parse_optional_attr_dict(),
            regions=[_parse_body(parser, payload, operands, (-1, 0))],
        )

    def print(self, printer: Printer) -> None:
        structured.print_operands(printer, self)
        printer.print_string(f" dimensions = {list(self.dimensions.get_values())}")
        printer.print_op_attributes(self.attributes)
        _print_body(printer, self.body)


class _Rearrange(LinalgStructuredOperation):
    """`linalg.broadcast` and `linalg.transpose`, which differ in their one property."""

    name = "linalg.rearrange"
    dimensions = prop_def(DenseArrayBase.constr(i64))
    permutation = prop_def(DenseArrayBase.constr(i64))
    irdl_options = (SameVariadicOperandSize(),)

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        rank = _rank(self.operands[-1])
        if self.name == BroadcastOp.name:
            read = _others(self.dimensions, rank)
        elif sorted(order := list(self.permutation.get_values())) == list(range(rank)):
            read = [order.index(dim) for dim in range(rank)]
        else:
            raise VerifyException(f"expected a permutation of {rank} dimensions, found {order}")
        return ArrayAttr([_projection(rank, read), _projection(rank, range(rank))])

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return ArrayAttr([IteratorTypeAttr.parallel()] * _rank(self.operands[-1]))

    def verify_(self) -> None:
        structured.verify_structured(self)

    def has_implied_body(self) -> bool:
        """Generic form can give the op a body that does more than copy."""
        return self.body.is_structurally_equivalent(_copying_body(self.operands))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        inputs, outputs = _parse_operands(parser)
        if (len(inputs), len(outputs)) != (1, 1):
            parser.raise_error(f"{cls.name} takes one input and one output")
        (name,) = cls.get_irdl_definition().properties
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=structured.tensor_types(outputs),
            properties={name: _parse_list(parser, name)},
            attributes=parser.parse_optional_attr_dict(),
            regions=[_copying_body([*inputs, *outputs])],
        )

    def print(self, printer: Printer) -> None:
        structured.print_operands(printer, self)
        ((name, values),) = self.properties.items()
        assert isinstance(values, DenseArrayBase)
        printer.print_string(f" {name} = {list(values.get_values())}")
        printer.print_op_attributes(self.attributes)


def _verify_index(op: IndexOp) -> None:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, LinalgStructuredOperation):
        parent = parent.parent_op()
    if parent is None:
        raise VerifyException("linalg.index must be inside a structured linalg op")
    if not 0 <= (dim := op.dim.value.data) < (loops := len(parent.get_iterator_types())):
        raise VerifyException(f"the enclosing op has {loops} loops, found loop {dim}")


def _verify_yield(op: YieldOp) -> None:
    if not isinstance(op.parent_op(), LinalgStructuredOperation):
        raise VerifyException("linalg.yield must stand directly in a structured linalg op")


def _patch() -> None:
    structured.define(
        GenericOp,
        "xDSL has no verifier and knows no effects.",
        _Generic,
        GenericOp.get_irdl_definition(),
    )
    for unstructured in (BroadcastOp, ReduceOp):
        patch(
            unstructured,
            "In xDSL it is no structured op.",
            {"__bases__": (LinalgStructuredOperation,)},
        )
    structured.define(
        ReduceOp,
        "xDSL takes one input, and lacks the short form of the body.",
        _Reduce,
        OpDef.from_pyrdl(_Reduce),
    )
    both = OpDef.from_pyrdl(_Rearrange)
    for target, name in ((BroadcastOp, "dimensions"), (TransposeOp, "permutation")):
        own = replace(
            both,
            properties={name: both.properties[name]},
            accessor_names={name: both.accessor_names[name]},
        )
        structured.define(
            target,
            "It must have the maps, body, effects and checks of a structured op.",
            _Rearrange,
            own,
        )
        custom_form_only_if(
            target,
            "Custom syntax has no room for a body that does more than copy.",
            _Rearrange.has_implied_body,
        )
    patch_op(
        IndexOp,
        "It has no effects, and may stand at any depth in any structured op.",
        verify=_verify_index,
        drop_traits=(HasParent,),
        add_traits=(NoMemoryEffect(),),
    )
    patch_op(
        YieldOp,
        "It must have MLIR's syntax, no effects, and a structured op around it.",
        syntax="$arguments attr-dict (`:` type($arguments)^)?",
        verify=_verify_yield,
        add_traits=(NoMemoryEffect(),),
    )
    also_read_leading_attributes(YieldOp)


_patch()
