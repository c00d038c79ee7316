"""What all structured ops share: effects, verification and the `ins(...) outs(...)` syntax."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import IRDLOperation, OpDef, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from musair.upstream.effects import ReadsMemrefs, WritesMemrefs
from musair.upstream.patches.ops import redefine

TRAITS = traits_def(RecursiveMemoryEffect(), ReadsMemrefs(), WritesMemrefs())


def define(
    target: type[IRDLOperation], reason: str, template: type[IRDLOperation], op_def: OpDef
) -> None:
    """Gives `target` the methods of `template`, and `op_def` with its own name and our effects."""
    redefine(target, reason, template, replace(op_def, name=target.name, traits=TRAITS))


def element_type(of: Attribute) -> Attribute:
    return of.element_type if isinstance(of, TensorType | MemRefType) else of


def shape(of: Attribute) -> tuple[int, ...]:
    return of.get_shape() if isinstance(of, TensorType | MemRefType) else ()


def tensor_types(outputs: Sequence[SSAValue]) -> list[Attribute]:
    """The result types of an op with these `outs`."""
    return [output.type for output in outputs if isinstance(output.type, TensorType)]


def iterators_for(output_map: AffineMap) -> list[IteratorTypeAttr]:
    """Loops that do not index the output are reductions."""
    kept = output_map.used_dims()
    parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
    return [parallel if loop in kept else reduction for loop in range(output_map.num_dims)]


def parse_operands(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    """Parses an optional `keyword(%a, %b : A, B)`."""
    position = parser.pos
    if not parser.parse_optional_keyword(keyword):
        return ()
    parser.parse_punctuation("(")
    if parser.parse_optional_punctuation(")"):
        return ()
    names = parser.parse_comma_separated_list(
        Parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
    parser.parse_punctuation(")")
    return parser.resolve_operands(names, types, position)


def parse_results(parser: Parser) -> list[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return []
    types = parser.parse_optional_comma_separated_list(Parser.Delimiter.PAREN, parser.parse_type)
    if types is None:
        types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
    return [*types]


def print_operands(printer: Printer, op: LinalgStructuredOperation) -> None:
    for keyword, operands in (("ins", op.inputs), ("outs", op.outputs)):
        if operands:
            printer.print_string(f" {keyword}(")
            printer.print_list(operands, printer.print_ssa_value)
            printer.print_string(" : ")
            printer.print_list((operand.type for operand in operands), printer.print_attribute)
            printer.print_string(")")


def _listed(types: Sequence[Attribute]) -> str:
    return f"({', '.join(map(str, types))})"


def verify_structured(op: LinalgStructuredOperation) -> None:
    """Checks that the operands, maps, body and results of `op` agree."""
    if not op.outputs:
        raise VerifyException("needs at least one 'outs' operand, found none")
    if {TensorType, MemRefType} <= {type(operand.type) for operand in op.operands}:
        raise VerifyException("operands must be all tensors or all memrefs, found both")
    if list(op.result_types) != (expected := tensor_types(op.outputs)):
        raise VerifyException(
            f"results must have the types of the tensors in 'outs', {_listed(expected)}, "
            f"found {_listed(op.result_types)}"
        )
    _verify_body(op)
    maps = [attribute.data for attribute in op.get_indexing_maps()]
    _verify_maps(op, maps)
    _verify_sizes(op, maps)


def _verify_body(op: LinalgStructuredOperation) -> None:
    block = op.body.block
    elements = [element_type(operand.type) for operand in op.operands]
    if list(block.arg_types) != elements:
        raise VerifyException(
            f"the body must take one element of each operand, {_listed(elements)}, "
            f"found {_listed(block.arg_types)}"
        )
    if not isinstance(block.last_op, YieldOp):
        raise VerifyException("the body must end in linalg.yield")
    if list(block.last_op.operand_types) != (expected := elements[len(op.inputs) :]):
        raise VerifyException(
            f"the body must yield one element of each output, {_listed(expected)}, "
            f"found {_listed(block.last_op.operand_types)}"
        )


def _verify_maps(op: LinalgStructuredOperation, maps: Sequence[AffineMap]) -> None:
    if len(maps) != len(op.operands):
        raise VerifyException(f"needs {len(op.operands)} indexing maps, found {len(maps)}")
    loops = len(op.get_iterator_types())
    for number, (operand, access) in enumerate(zip(op.operands, maps, strict=True)):
        if access.num_dims != loops or access.num_symbols:
            raise VerifyException(
                f"indexing map #{number} must have {loops} dimensions and no symbols, "
                f"found {access}"
            )
        if len(access.results) != (rank := len(shape(operand.type))):
            raise VerifyException(
                f"operand #{number} must have rank {len(access.results)}, found {rank}"
            )


def _verify_sizes(op: LinalgStructuredOperation, maps: Sequence[AffineMap]) -> None:
    dimensions = [
        (number, dim, index, size)
        for number, (operand, access) in enumerate(zip(op.operands, maps, strict=True))
        for dim, (index, size) in enumerate(zip(access.results, shape(operand.type), strict=True))
    ]
    extents: dict[int, int] = {}
    for number, dim, index, size in dimensions:
        if isinstance(index, AffineDimExpr):
            known = extents.get(index.position, DYNAMIC_INDEX)
            if known == DYNAMIC_INDEX:
                extents[index.position] = size
            elif size not in (known, DYNAMIC_INDEX):
                raise VerifyException(
                    f"dimension {dim} of operand #{number} must be {known}, found {size}"
                )
    loops = range(maps[0].num_dims)
    if missing := [loop for loop in loops if loop not in extents]:
        raise VerifyException(
            f"loop d{missing[0]} has no extent: some operand must be indexed by it alone"
        )
    if 0 in extents.values():
        return
    last = [extents[loop] - 1 for loop in loops]
    for number, dim, index, size in dimensions:
        if isinstance(index, AffineDimExpr) or size == DYNAMIC_INDEX:
            continue
        if all(extents[loop] != DYNAMIC_INDEX for loop in index.used_dims()):
            for reached in (index.eval([0] * len(last), []), index.eval(last, [])):
                if not 0 <= reached < size:
                    raise VerifyException(
                        f"index {index} reaches {reached}, but dimension {dim} of "
                        f"operand #{number} has size {size}"
                    )
