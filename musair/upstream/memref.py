"""xDSL's memref dialect, with MLIR's syntax and checks of the types of views."""

from typing import Any

from xdsl.dialects import memref as _xdsl
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    AnyFloat,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.dialects.memref import *  # noqa: F403
from xdsl.ir import Attribute, Operation
from xdsl.irdl import ParsePropInAttrDict
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import SymbolTable
from xdsl.utils.exceptions import VerifyException

from musair.upstream import memref_shapes  # noqa: F401
from musair.upstream.checks import require, require_types, verify_alignment, verify_indices
from musair.upstream.patches.ops import optional, patch_op
from musair.upstream.patches.patch import replaces

# In the order of MLIR's enumeration, which is what the `kind` property holds.
ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)


def _verify_access(op: _xdsl.LoadOp | _xdsl.StoreOp) -> None:
    verify_indices(op.memref, op.indices)
    verify_alignment(op)


def atomic_kind(op: _xdsl.AtomicRMWOp) -> str:
    """One of `ATOMIC_KINDS`."""
    return ATOMIC_KINDS[op.kind.value.data]


def _verify_atomic(op: _xdsl.AtomicRMWOp) -> None:
    verify_indices(op.memref, op.indices)
    require(0 <= op.kind.value.data < len(ATOMIC_KINDS), f"unknown kind {op.kind.value.data}")
    kind = atomic_kind(op)
    if kind != "assign" and kind.endswith("f") != isinstance(op.value.type, AnyFloat):
        raise VerifyException(f"'{kind}' does not apply to {op.value.type}")


def _tensor_of(type: MemRefType[Any]) -> TensorType[Any]:
    return TensorType(type.element_type, type.shape)


_verify_global_alignment = _xdsl.GlobalOp.verify_


def _verify_global(op: _xdsl.GlobalOp) -> None:
    _verify_global_alignment(op)
    if DYNAMIC_INDEX in op.type.get_shape():
        raise VerifyException(f"the shape must be static, got {op.type}")
    if isinstance(value := op.initial_value, DenseIntOrFPElementsAttr | DenseResourceAttr):
        require_types("the initial value", [value.type], [_tensor_of(op.type)])


def _verify_get_global(op: _xdsl.GetGlobalOp) -> None:
    found = SymbolTable.lookup_symbol(op, op.name_)
    if not isinstance(found, _xdsl.GlobalOp):
        raise VerifyException(f"there is no memref.global named {op.name_}")
    require_types("the result", op.result_types, [found.type])


for _access in (_xdsl.LoadOp, _xdsl.StoreOp):
    patch_op(
        _access,
        "xDSL lacks `alignment`.",
        properties={"alignment": optional(IntegerAttr[I64])},
        verify=_verify_access,
    )
patch_op(
    _xdsl.AssumeAlignmentOp,
    "xDSL accepts an alignment that is no power of two.",
    verify=verify_alignment,
)
patch_op(
    _xdsl.AllocOp,
    "xDSL drops each attribute whose name is a part of `operandSegmentSizes`.",
    options=[ParsePropInAttrDict()],
    syntax="`(` $dynamic_sizes `)` (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($memref)",
)
patch_op(
    _xdsl.DimOp,
    "MLIR writes the attributes first.",
    syntax="attr-dict $source `,` $index `:` type($source)",
)
patch_op(
    _xdsl.ExtractAlignedPointerAsIndexOp,
    "xDSL has only the generic form.",
    syntax="$source `:` type($source) `->` type($aligned_pointer) attr-dict",
)
patch_op(_xdsl.AtomicRMWOp, "xDSL checks neither the kind nor the indices.", verify=_verify_atomic)
patch_op(_xdsl.GetGlobalOp, "xDSL does not look the global up.", verify=_verify_get_global)
patch_op(
    _xdsl.GlobalOp,
    "xDSL needs a visibility and an initial value, which it does not check.",
    properties={
        "sym_visibility": optional(StringAttr),
        "initial_value": optional(UnitAttr | DenseIntOrFPElementsAttr | DenseResourceAttr),
    },
    verify=_verify_global,
)


@replaces(_xdsl.AtomicRMWOp, "parse", classmethod)
def _parse_atomic(op_type: type[Operation], parser: Parser) -> Operation:
    """xDSL has only the generic form."""
    start = parser.pos
    kind = parser.parse_optional_identifier_or_str_literal()
    if kind not in ATOMIC_KINDS:
        parser.raise_error(f"expected one of {', '.join(ATOMIC_KINDS)}", start)
    value = parser.parse_unresolved_operand()
    parser.parse_punctuation(",")
    memref = parser.parse_unresolved_operand()
    indices = parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
    )
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    signature = parser.parse_function_type()
    return op_type.create(
        operands=[
            *parser.resolve_operands([value, memref], signature.inputs.data, start),
            *indices,
        ],
        result_types=signature.outputs.data,
        properties={"kind": IntegerAttr(ATOMIC_KINDS.index(kind), i64)},
        attributes=attributes,
    )


@replaces(_xdsl.AtomicRMWOp, "print")
def _print_atomic(op: _xdsl.AtomicRMWOp, printer: Printer) -> None:
    """xDSL has only the generic form."""
    printer.print_string(f" {atomic_kind(op)} ")
    printer.print_list([op.value, op.memref], printer.print_ssa_value)
    with printer.in_square_brackets():
        printer.print_list(op.indices, printer.print_ssa_value)
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_function_type([op.value.type, op.memref.type], op.result_types)


def _parse_initial_value(parser: Parser, type: TensorType[Any]) -> Attribute:
    if parser.parse_optional_keyword("uninitialized"):
        return UnitAttr()
    if parser.parse_optional_keyword("dense_resource"):
        from musair.upstream.attribute_parser import parse_resource

        return parse_resource(parser, type)
    parser.parse_keyword("dense", ", 'dense_resource' or 'uninitialized'")
    return parser.parse_dense_int_or_fp_elements_attr(type)


@replaces(_xdsl.GlobalOp, "parse", classmethod)
def _parse_global(op_type: type[_xdsl.GlobalOp], parser: Parser) -> Operation:
    """xDSL has only the generic form."""
    visibility = parser.parse_optional_str_literal()
    constant = parser.parse_optional_keyword("constant")
    name = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    start = parser.pos
    if not isinstance(type := parser.parse_type(), MemRefType) or DYNAMIC_INDEX in type.get_shape():
        parser.raise_error(f"expected a memref type with a static shape, got {type}", start)
    has_value = parser.parse_optional_punctuation("=")
    value = _parse_initial_value(parser, _tensor_of(type)) if has_value else None
    attributes = parser.parse_optional_attr_dict()
    properties = {
        "sym_name": name,
        "sym_visibility": None if visibility is None else StringAttr(visibility),
        "type": type,
        "initial_value": value,
        "constant": UnitAttr() if constant else None,
        "alignment": attributes.pop("alignment", None),
    }
    return op_type.build(properties=properties, attributes=attributes)


@replaces(_xdsl.GlobalOp, "print")
def _print_global(op: _xdsl.GlobalOp, printer: Printer) -> None:
    """xDSL has only the generic form."""
    if visibility := op.properties.get("sym_visibility"):
        printer.print_string(" ")
        printer.print_attribute(visibility)
    printer.print_string(" constant " if op.constant else " ")
    printer.print_symbol_name(op.sym_name)
    printer.print_string(" : ")
    printer.print_attribute(op.type)
    value = op.properties.get("initial_value")
    if isinstance(value, DenseIntOrFPElementsAttr | DenseResourceAttr):
        printer.print_string(" = ")
        value.print_without_type(printer)
    elif value is not None:
        printer.print_string(" = uninitialized")
    printer.print_op_attributes(
        op.attributes | ({"alignment": op.alignment} if op.alignment is not None else {})
    )


DIALECT = _xdsl.MemRef
