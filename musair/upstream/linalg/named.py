"""Turns each row of the table of named ops into an op class."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DenseIntElementsAttr
from xdsl.dialects.linalg import Linalg
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import IRDLOperation, OpDef, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from musair.upstream.linalg import structured, table
from musair.upstream.linalg.attributes import ElementwiseKindAttr, TypeFn, TypeFnAttr
from musair.upstream.linalg.bodies import BodyBuilder
from musair.upstream.patches.ops import custom_form_only_if
from musair.upstream.patches.patch import patch

_BY_OP_NAME = {f"linalg.{name}": definition for name, definition in table.DEFINITIONS.items()}
_NOT_IN_DICTIONARY = ("kind", "indexing_maps", "operandSegmentSizes")
# MLIR's generic form carries this cache, which is no part of the op's meaning.
_MEMO = "linalg.memoized_indexing_maps"


def _definition(name: str, properties: dict[str, Attribute]) -> table.Definition:
    if name != "linalg.elementwise":
        return _BY_OP_NAME[name]
    if not isinstance(kind := properties.get("kind"), ElementwiseKindAttr):
        raise VerifyException("needs a kind, such as kind=#linalg.elementwise_kind<add>")
    return table.elementwise(kind.data.value)


def _check_counts(name: str, definition: table.Definition, inputs: int, outputs: int) -> None:
    if (inputs, outputs) != (definition.inputs, 1):
        raise VerifyException(
            f"{name} takes {definition.inputs} 'ins' and 1 'outs', found {inputs} and {outputs}"
        )


def _body(
    name: str,
    properties: dict[str, Attribute],
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
) -> Region:
    definition = _definition(name, properties)
    _check_counts(name, definition, len(inputs), len(outputs))
    unsigned = definition.unsigned or properties.get("cast") == TypeFnAttr(TypeFn.CAST_UNSIGNED)
    types = [structured.element_type(operand.type) for operand in (*inputs, *outputs)]
    body = BodyBuilder(types, unsigned)
    return body.finish(definition.body(body))


def _write_out_maps(op: NamedOperation) -> None:
    """MLIR's generic form requires the maps of the ops that may have their own."""
    if "indexing_maps" in op.get_irdl_definition().properties:
        op.properties["indexing_maps"] = op.get_indexing_maps()


class _Named(NamedOperation):
    """A structured op whose maps and body follow from its name.

    Example:
        %c = linalg.matmul ins(%a, %b : tensor<4x8xf16>, tensor<8x2xf16>)
                           outs(%zero : tensor<4x2xf32>) -> tensor<4x2xf32>
    """

    name = "linalg.named"
    strides = opt_prop_def(DenseIntElementsAttr)
    dilations = opt_prop_def(DenseIntElementsAttr)
    indexing_maps = opt_prop_def(ArrayAttr[AffineMapAttr])
    cast = opt_prop_def(TypeFnAttr)
    kind = opt_prop_def(ElementwiseKindAttr)

    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        return _body(cls.name, {}, inputs, outputs)

    def _steps(self, name: str, count: int) -> tuple[int, ...]:
        steps = self.strides if name == "strides" else self.dilations
        if steps is None:
            return (1,) * count
        if len(steps) != count or any(value < 1 for value in steps.get_values()):
            raise VerifyException(f"'{name}' must be {count} positive numbers, found {steps}")
        return steps.get_values()

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        definition = _definition(self.name, self.properties)
        return table.indexing_maps(
            definition.signature,
            len(structured.shape(self.operands[-1].type)),
            self._steps("strides", definition.windows),
            self._steps("dilations", definition.windows),
        )

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        if self.indexing_maps is not None:
            return self.indexing_maps
        return ArrayAttr(map(AffineMapAttr, self.get_default_indexing_maps()))

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return ArrayAttr(structured.iterators_for(self.get_indexing_maps().data[-1].data))

    def verify_(self) -> None:
        definition = _definition(self.name, self.properties)
        _check_counts(self.name, definition, len(self.inputs), len(self.outputs))
        structured.verify_structured(self)

    def has_implied_body(self) -> bool:
        """Generic form can give the op another body than its name implies."""
        try:
            implied = _body(self.name, self.properties, self.inputs, self.outputs)
        except VerifyException:
            return False
        return self.body.is_structurally_equivalent(implied)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = {}
        for name in ("kind", "indexing_maps"):
            if parser.parse_optional_keyword(name):
                parser.parse_punctuation("=")
                attributes[name] = parser.parse_attribute()
        attributes |= parser.parse_optional_attr_dict()
        inputs = structured.parse_operands(parser, "ins")
        outputs = structured.parse_operands(parser, "outs")
        attributes |= parser.parse_optional_attr_dict()
        declared = cls.get_irdl_definition().properties
        properties = {name: attributes.pop(name) for name in declared if name in attributes}
        op = cls.build(
            operands=(inputs, outputs),
            result_types=[structured.parse_results(parser)],
            properties=properties,
            attributes=attributes,
            regions=[_body(cls.name, properties, inputs, outputs)],
        )
        _write_out_maps(op)
        return op

    def print(self, printer: Printer) -> None:
        if self.kind is not None:
            printer.print_string(" kind=")
            printer.print_attribute(self.kind)
        if self.indexing_maps is not None and (
            self.name == "linalg.contract"
            or tuple(each.data for each in self.indexing_maps) != self.get_default_indexing_maps()
        ):
            printer.print_string(" indexing_maps = ")
            printer.print_attribute(self.indexing_maps)
        listed = {
            key: value for key, value in self.properties.items() if key not in _NOT_IN_DICTIONARY
        }
        printer.print_op_attributes(listed | self.attributes, reserved_attr_names=(_MEMO,))
        structured.print_operands(printer, self)
        if self.res:
            printer.print_string(" -> ")
            printer.print_attribute(self.res[0].type)


_OP_DEF = OpDef.from_pyrdl(_Named)
_IN_XDSL = {op.name: op for op in Linalg.operations}


def _construct(
    op: NamedOperation,
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    properties: Mapping[str, Attribute] | None = None,
) -> None:
    given = dict(properties or {})
    body = _body(op.name, given, inputs, outputs)
    results = [structured.tensor_types(outputs)]
    NamedOperation.__init__(op, inputs, outputs, results, given, hidden_region=body)
    _write_out_maps(op)


def _property(name: str) -> property:
    return property(lambda op: op.properties.get(name))


def _op_class(short_name: str, definition: table.Definition) -> type[IRDLOperation]:
    name = f"linalg.{short_name}"
    target = _IN_XDSL.get(name) or type(
        f"{short_name.title().replace('_', '')}Op",
        (NamedOperation,),
        {"name": name, "__module__": __package__, "__init__": _construct},
    )
    assert issubclass(target, IRDLOperation)
    kept = (*definition.properties, "operandSegmentSizes")
    properties = {key: value for key, value in _OP_DEF.properties.items() if key in kept}
    own = replace(_OP_DEF, properties=properties, accessor_names={})
    structured.define(
        target, "It must have MLIR's maps, body and syntax, and effects.", _Named, own
    )
    accessors = {key: _property(key) for key in _OP_DEF.accessor_names}
    patch(target, "A property that it lacks must read as None.", accessors, new=accessors)
    custom_form_only_if(
        target, "Custom syntax has no room for another body.", _Named.has_implied_body
    )
    return target


NAMED_OPS = [_op_class(name, definition) for name, definition in table.DEFINITIONS.items()]
