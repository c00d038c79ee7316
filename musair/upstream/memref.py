"""xDSL's memref dialect, with MLIR's syntax and checks of the types of views."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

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
    NoneAttr,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
    i64,
)
from xdsl.dialects.memref import *  # noqa: F403
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.dialects.utils.reshape_ops_utils import verify_reshape_like_types
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import ParsePropInAttrDict
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import SymbolTable
from xdsl.utils.exceptions import VerifyException

from musair.upstream.attribute_parser import parse_resource
from musair.upstream.checks import require, require_types, verify_alignment, verify_indices
from musair.upstream.patches.ops import optional, patch_op
from musair.upstream.patches.patch import replaces
from musair.upstream.types import verify_offset

# In the order of MLIR's enumeration, which is what the `kind` property holds.
ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
_ANY_RANK = MemRefType | UnrankedMemRefType


def _type_of(value: SSAValue) -> MemRefType[Attribute]:
    return cast(MemRefType[Attribute], value.type)


def _verify_access(op: _xdsl.LoadOp | _xdsl.StoreOp) -> None:
    verify_indices(op.memref, op.indices)
    verify_alignment(op)


def _require_same_memory(source: Any, result: Any) -> None:
    if (source.element_type, source.memory_space) != (result.element_type, result.memory_space):
        raise VerifyException(f"{source} and {result} must have one element type and memory space")


def _compatible(first: Sequence[int | None], second: Sequence[int | None]) -> bool:
    """Whether two lists of sizes or strides agree wherever both are known."""
    unknown = (None, DYNAMIC_INDEX)
    return len(first) == len(second) and all(
        a == b or a in unknown or b in unknown for a, b in zip(first, second, strict=True)
    )


def _layout(type: MemRefType[Attribute]) -> list[int | None]:
    """The offset, then the strides. That of a dimension of size 1 never matters."""
    strides = type.get_strides()
    if strides is None or len(strides) != len(type.shape):
        raise VerifyException(f"{type} must have one stride for each dimension")
    sized = zip(type.get_shape(), strides, strict=True)
    return [type.get_offset(), *(None if size == 1 else stride for size, stride in sized)]


def _static_values(op: Operation, name: str) -> tuple[int, ...]:
    """A list such as `[4, %n]`, with DYNAMIC_INDEX for each of its operands."""
    values: tuple[int, ...] = getattr(op, f"static_{name}").get_values()
    wanted, found = values.count(DYNAMIC_INDEX), len(getattr(op, name))
    require(wanted == found, f"'{name}' needs {wanted} operands, got {found}")
    return values


def _require_sizes(sizes: Sequence[int]) -> None:
    require(all(size >= 0 or size == DYNAMIC_INDEX for size in sizes), "a size cannot be negative")


def _verify_cast(op: _xdsl.CastOp) -> None:
    source, result = op.source.type, op.dest.type
    _require_same_memory(source, result)
    if isinstance(source, MemRefType) and isinstance(result, MemRefType):
        shapes = _compatible(source.get_shape(), result.get_shape())
        if not (shapes and _compatible(_layout(source), _layout(result))):
            raise VerifyException(f"{source} and {result} differ in a size, stride or offset")


def _is_reduction_of(full: MemRefType[Attribute], result: MemRefType[Attribute]) -> bool:
    """Whether `result` is `full`, less some dimensions of size 1."""
    full_offset, *full_strides = _layout(full)
    offset, *strides = _layout(result)
    remaining = list(zip(result.get_shape(), strides, strict=True))
    for size, stride in zip(full.get_shape(), full_strides, strict=True):
        if remaining and remaining[0] in ((size, stride), (size, None)):
            del remaining[0]
        elif size != 1:
            return False
    return not remaining and offset in (full_offset, None)


def _verify_subview(op: _xdsl.SubviewOp) -> None:
    source, result = _type_of(op.source), op.result.type
    _require_same_memory(source, result)
    lists = []
    for static, dynamic in (
        (op.static_offsets.get_values(), op.offsets),
        (op.static_sizes.get_values(), op.sizes),
        (op.static_strides.get_values(), op.strides),
    ):
        if len(static) != len(source.shape) or static.count(DYNAMIC_INDEX) != len(dynamic):
            raise VerifyException(f"{source} takes {len(source.shape)} offsets, sizes and strides")
        lists.append(get_dynamic_index_list(static, dynamic, DYNAMIC_INDEX))
    for extent, offset, size, stride in zip(source.get_shape(), *lists, strict=True):
        require(not isinstance(size, int) or size >= 0, "a size cannot be negative")
        known = isinstance(offset, int) and isinstance(size, int) and isinstance(stride, int)
        if known and size and extent != DYNAMIC_INDEX:
            last = offset + (size - 1) * stride
            inside = 0 <= offset < extent and 0 <= last < extent
            require(inside, f"elements {offset} to {last} leave a dimension of size {extent}")
        if isinstance(offset, int):
            verify_offset(offset, extent)
    require(source.get_strides() is not None, f"{source} must have a strided layout")
    inferred = _xdsl.SubviewOp.infer_result_type(source, *lists)
    if not _is_reduction_of(inferred, result):
        raise VerifyException(
            f"the result must be {inferred}, less any dimensions of size 1, got {result}"
        )


def _verify_reinterpret_cast(op: _xdsl.ReinterpretCastOp) -> None:
    result = op.result.type
    _require_same_memory(op.source.type, result)
    offsets, sizes, strides = (_static_values(op, name) for name in ("offsets", "sizes", "strides"))
    _require_sizes(sizes)
    shape = result.get_shape()
    if len(sizes) != len(shape) or any(
        size not in (given, DYNAMIC_INDEX) for given, size in zip(sizes, shape, strict=True)
    ):
        raise VerifyException(f"the sizes given are not those of {result}")
    if len(offsets) != 1 or not _compatible([*offsets, *strides], _layout(result)):
        raise VerifyException(f"the offset and strides given are not those of {result}")


def _verify_reshape(op: _xdsl.CollapseShapeOp | _xdsl.ExpandShapeOp) -> None:
    collapsed, expanded = op.result.type, _type_of(op.src)
    _require_same_memory(expanded, collapsed)
    if isinstance(op, _xdsl.ExpandShapeOp):
        collapsed, expanded = expanded, collapsed
        sizes = op.static_output_shape.get_values()
        _require_sizes(sizes)
        matches = _compatible(sizes, expanded.get_shape())
        if not matches or sizes.count(DYNAMIC_INDEX) != len(op.output_shape):
            raise VerifyException(f"output_shape is not the shape of {expanded}")
    listed = [dim.value.data for group in op.reassociation for dim in group]
    require(listed == list(range(len(listed))), f"the groups must start at 0, got {listed}")
    if collapsed.shape or listed or set(expanded.get_shape()) - {1}:
        verify_reshape_like_types(collapsed, expanded, op.reassociation)
    require(all(map(len, op.reassociation)), "a group cannot be empty")
    (offset, *strides), start = _layout(expanded), 0
    innermost: list[int | None] = [offset]
    for group in op.reassociation:
        dimensions = range(start, start := start + len(group))
        sized = [(expanded.get_shape()[d], strides[d]) for d in dimensions]
        sized = [(size, stride) for size, stride in sized if size != 1]
        for (_, outer), (size, inner) in pairwise(sized):
            if outer is not None and inner is not None and size != DYNAMIC_INDEX:
                require(outer == size * inner, "the dimensions of a group must be contiguous")
        innermost.append(sized[-1][1] if sized else None)
    if not _compatible(innermost, _layout(collapsed)):
        raise VerifyException(f"{expanded} and {collapsed} differ in a stride or offset")


def _verify_metadata(op: _xdsl.ExtractStridedMetaDataOp) -> None:
    source = _type_of(op.source)
    _layout(source)
    base = MemRefType(source.element_type, [], NoneAttr(), source.memory_space)
    indices = [IndexType()] * (1 + 2 * len(source.shape))
    require_types("the results", op.result_types, [base, *indices])


def _verify_space_cast(op: _xdsl.MemorySpaceCastOp) -> None:
    source, result = (
        [getattr(type, part, None) for part in ("shape", "element_type", "layout")]
        for type in (op.source.type, op.dest.type)
    )
    if source != result:
        raise VerifyException(f"{op.source.type} and {op.dest.type} may differ in the space only")


def _verify_copy(op: _xdsl.CopyOp) -> None:
    source, target = _type_of(op.source), _type_of(op.destination)
    ranked = isinstance(source, MemRefType) and isinstance(target, MemRefType)
    shapes = not ranked or _compatible(source.get_shape(), target.get_shape())
    if not shapes or source.element_type != target.element_type:
        raise VerifyException(f"{source} and {target} must have one shape and element type")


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
    _xdsl.CastOp,
    "xDSL has only the generic form, and no check.",
    syntax="$source attr-dict `:` type($source) `to` type($dest)",
    verify=_verify_cast,
)
patch_op(
    _xdsl.MemorySpaceCastOp,
    "xDSL has only the generic form, and lets the layout change.",
    syntax="$source attr-dict `:` type($source) `to` type($dest)",
    verify=_verify_space_cast,
)
patch_op(
    _xdsl.ExtractStridedMetaDataOp,
    "xDSL does not check the types of the results.",
    verify=_verify_metadata,
)
patch_op(
    _xdsl.AssumeAlignmentOp,
    "xDSL accepts an alignment that is no power of two.",
    verify=verify_alignment,
)
patch_op(
    _xdsl.CopyOp,
    "xDSL has only the generic form, and needs two ranked memrefs of the very same shape.",
    types={"source": _ANY_RANK, "destination": _ANY_RANK},
    syntax="$source `,` $destination attr-dict `:` type($source) `to` type($destination)",
    verify=_verify_copy,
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
    _xdsl.RankOp,
    "xDSL has only the generic form, and refuses an unranked memref.",
    types={"source": _ANY_RANK},
    syntax="$source attr-dict `:` type($source)",
)
patch_op(
    _xdsl.ExtractAlignedPointerAsIndexOp,
    "xDSL has only the generic form.",
    syntax="$source `:` type($source) `->` type($aligned_pointer) attr-dict",
)
patch_op(
    _xdsl.SubviewOp,
    "xDSL accepts any result type, and a slice outside the source.",
    verify=_verify_subview,
)
patch_op(
    _xdsl.ReinterpretCastOp,
    "xDSL refuses a change of rank, and does not check the layout of the result.",
    types={"source": _ANY_RANK},
    verify=_verify_reinterpret_cast,
)
patch_op(
    _xdsl.CollapseShapeOp, "xDSL checks neither the groups nor the layouts.", verify=_verify_reshape
)
patch_op(
    _xdsl.ExpandShapeOp, "xDSL checks neither the groups nor the layouts.", verify=_verify_reshape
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
