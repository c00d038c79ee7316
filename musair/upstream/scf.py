"""xDSL's scf dialect, with MLIR's syntax and checks of what regions yield."""

from collections.abc import Iterable, Sequence

from xdsl.dialects import scf as _xdsl
from xdsl.dialects.builtin import IndexType, UnitAttr, i1
from xdsl.dialects.scf import *  # noqa: F403
from xdsl.dialects.utils import parse_assignment, print_assignment
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, OpTrait, RecursiveMemoryEffect

from musair.upstream.checks import require, require_types
from musair.upstream.patches.ops import check_also, custom_form_only_if, optional, patch_op
from musair.upstream.patches.patch import replaces

_UNSIGNED = "unsignedCmp"
_NO_INLINE = "no_inline"


def is_unsigned(op: _xdsl.ForOp) -> bool:
    """Whether this is `scf.for unsigned`, which compares its bounds as unsigned numbers."""
    return _UNSIGNED in op.properties


def _require_yields(region: Region, types: Sequence[Attribute]) -> None:
    for block in region.blocks:
        if isinstance(last := block.last_op, _xdsl.YieldOp):
            require_types("the values of 'scf.yield'", last.operand_types, types)


class _YieldsResults(OpTrait):
    def verify(self, op: Operation) -> None:
        for region in op.regions:
            require(region.blocks or not op.results, "needs an else region to give results")
            _require_yields(region, op.result_types)
            if region.blocks and not isinstance(op, _xdsl.ForOp):
                require_types("the region's arguments", region.blocks[0].arg_types, ())


def _verify_while(op: _xdsl.WhileOp) -> None:
    before, after = op.before_region.block, op.after_region.block
    condition = before.last_op
    require(
        isinstance(condition, _xdsl.ConditionOp), "its first region must end in 'scf.condition'"
    )
    require(isinstance(after.last_op, _xdsl.YieldOp), "its second region must end in 'scf.yield'")
    assert isinstance(condition, _xdsl.ConditionOp)
    require_types("the first region's arguments", before.arg_types, op.operand_types)
    require_types("the second region's arguments", after.arg_types, op.result_types)
    require_types("the values of 'scf.condition'", condition.args.types, op.result_types)
    _require_yields(op.after_region, op.operand_types)


for _branching in (_xdsl.IfOp, _xdsl.IndexSwitchOp):
    patch_op(
        _branching,
        "Each region must take no arguments, and yield the types of the results.",
        add_traits=(_YieldsResults(),),
    )
patch_op(
    _xdsl.ExecuteRegionOp,
    "xDSL lacks `no_inline`, knows no effects, and does not check what is yielded.",
    properties={_NO_INLINE: optional(UnitAttr)},
    add_traits=(_YieldsResults(), RecursiveMemoryEffect()),
)
patch_op(
    _xdsl.ForOp,
    "xDSL lacks `unsigned`, and does not check the types of the results.",
    properties={_UNSIGNED: optional(UnitAttr)},
    add_traits=(_YieldsResults(),),
)
patch_op(_xdsl.WhileOp, "xDSL checks neither terminator.", verify=_verify_while)
custom_form_only_if(
    _xdsl.ReduceOp, "Its dictionary would be read as one more region.", lambda op: not op.attributes
)
check_also(
    _xdsl.ParallelOp,
    "xDSL accepts it with no loop.",
    lambda op: require(op.step, "needs at least one loop"),
)


def _parse_result_types(parser: Parser) -> Sequence[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return []
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else types


def _print_result_types(printer: Printer, op: Operation) -> None:
    if op.results:
        with printer.delimited(" -> (", ")"):
            printer.print_list(op.result_types, printer.print_attribute)


def _end_with(region: Region, terminator: type[Operation]) -> Region:
    """Adds the terminator that custom syntax may leave out."""
    if not region.blocks:
        region.add_block(Block())
    block = region.blocks[-1]
    last = block.last_op
    if last is None or not last.has_trait(IsTerminator, value_if_unregistered=False):
        block.add_op(terminator.create())
    return region


def _parse_assignments(parser: Parser) -> list[tuple[Parser.UnresolvedArgument, UnresolvedOperand]]:
    paren = parser.Delimiter.PAREN
    return parser.parse_optional_comma_separated_list(paren, lambda: parse_assignment(parser)) or []


def _print_assignments(
    printer: Printer, arguments: Iterable[BlockArgument], values: Iterable[SSAValue]
) -> None:
    with printer.in_parens():
        pairs = zip(arguments, values, strict=True)
        printer.print_list(pairs, lambda pair: print_assignment(printer, *pair))


@replaces(_xdsl.IfOp, "parse", classmethod)
def _parse_if(op_type: type[_xdsl.IfOp], parser: Parser) -> Operation:
    """xDSL needs parentheses around a single result type."""
    condition = parser.parse_operand(i1)
    types = _parse_result_types(parser)
    then, otherwise = _end_with(parser.parse_region(), _xdsl.YieldOp), Region()
    if parser.parse_optional_keyword("else"):
        otherwise = _end_with(parser.parse_region(), _xdsl.YieldOp)
    return op_type(condition, types, then, otherwise, parser.parse_optional_attr_dict())


@replaces(_xdsl.ForOp, "parse", classmethod)
def _parse_for(op_type: type[_xdsl.ForOp], parser: Parser) -> Operation:
    """xDSL lacks `unsigned`, and needs parentheses around a single result type."""
    unsigned = parser.parse_optional_keyword("unsigned")
    counter, lower = parse_assignment(parser)
    parser.parse_keyword("to")
    upper = parser.parse_unresolved_operand()
    parser.parse_keyword("step")
    step = parser.parse_unresolved_operand()
    start = parser.pos
    carried = _parse_assignments(parser) if parser.parse_optional_keyword("iter_args") else []
    types = _parse_result_types(parser)
    initial = parser.resolve_operands([value for _, value in carried], types, start)
    counter_type = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
    bounds = parser.resolve_operands([lower, upper, step], [counter_type] * 3, start)
    arguments = [name.resolve(type) for (name, _), type in zip(carried, types, strict=True)]
    body = _end_with(
        parser.parse_region([counter.resolve(counter_type), *arguments]), _xdsl.YieldOp
    )
    op = op_type(bounds[0], bounds[1], bounds[2], initial, body)
    op.attributes |= parser.parse_optional_attr_dict()
    if unsigned:
        op.properties[_UNSIGNED] = UnitAttr()
    return op


_print_signed_for = _xdsl.ForOp.print


@replaces(_xdsl.ForOp, "print")
def _print_for(op: _xdsl.ForOp, printer: Printer) -> None:
    """xDSL lacks `unsigned`."""
    if is_unsigned(op):
        printer.print_string(" unsigned")
    _print_signed_for(op, printer)


@replaces(_xdsl.WhileOp, "parse", classmethod)
def _parse_while(op_type: type[_xdsl.WhileOp], parser: Parser) -> Operation:
    """It must read MLIR's syntax, in which the list of carried values is optional."""
    carried = _parse_assignments(parser)
    parser.parse_punctuation(":")
    start = parser.pos
    signature = parser.parse_function_type()
    types = signature.inputs.data
    initial = parser.resolve_operands([value for _, value in carried], types, start)
    arguments = [name.resolve(type) for (name, _), type in zip(carried, types, strict=True)]
    before = parser.parse_region(arguments)
    parser.parse_keyword("do")
    op = op_type(initial, signature.outputs.data, before, parser.parse_region())
    if attributes := parser.parse_optional_attr_dict_with_keyword():
        op.attributes |= attributes.data
    return op


@replaces(_xdsl.WhileOp, "print")
def _print_while(op: _xdsl.WhileOp, printer: Printer) -> None:
    """xDSL puts the location in the middle, where it does not parse."""
    printer.print_string(" ")
    _print_assignments(printer, op.before_region.block.args, op.arguments)
    printer.print_string(" : ")
    printer.print_function_type(op.operand_types, op.result_types)
    printer.print_string(" ")
    printer.print_region(op.before_region, print_entry_block_args=False)
    printer.print_string(" do ")
    printer.print_region(op.after_region)
    printer.print_op_attributes(op.attributes, print_keyword=True)


@replaces(_xdsl.ExecuteRegionOp, "parse", classmethod)
def _parse_execute_region(op_type: type[_xdsl.ExecuteRegionOp], parser: Parser) -> Operation:
    """xDSL lacks `no_inline`."""
    types, stays = _parse_result_types(parser), parser.parse_optional_keyword(_NO_INLINE)
    op = op_type(types, _end_with(parser.parse_region(), _xdsl.YieldOp))
    if stays:
        op.properties[_NO_INLINE] = UnitAttr()
    op.attributes |= parser.parse_optional_attr_dict()
    return op


@replaces(_xdsl.ExecuteRegionOp, "print")
def _print_execute_region(op: _xdsl.ExecuteRegionOp, printer: Printer) -> None:
    """xDSL leaves out every terminator, branches too, when there are no results."""
    _print_result_types(printer, op)
    printer.print_string(f" {_NO_INLINE} " if _NO_INLINE in op.properties else " ")
    printer.print_region(op.region)
    printer.print_op_attributes(op.attributes)


_parse_explicit_switch = _xdsl.IndexSwitchOp.parse


@replaces(_xdsl.IndexSwitchOp, "parse", classmethod)
def _parse_index_switch(op_type: type[Operation], parser: Parser) -> Operation:
    """xDSL does not add the `scf.yield` that a region may leave out."""
    op = _parse_explicit_switch(parser)
    for region in op.regions:
        _end_with(region, _xdsl.YieldOp)
    return op


@replaces(_xdsl.ParallelOp, "parse", classmethod)
def _parse_parallel(op_type: type[_xdsl.ParallelOp], parser: Parser) -> Operation:
    """xDSL has only the generic form."""
    paren, index = parser.Delimiter.PAREN, IndexType()
    counters = parser.parse_comma_separated_list(
        paren, lambda: parser.parse_argument(expect_type=False).resolve(index)
    )
    bounds = []
    for word in ("=", "to", "step"):
        parser.parse_characters(word)
        bounds.append(parser.parse_comma_separated_list(paren, lambda: parser.parse_operand(index)))
    start = parser.pos
    names = parser.parse_op_args_list() if parser.parse_optional_keyword("init") else []
    initial = parser.resolve_operands(names, _parse_result_types(parser), start)
    body = _end_with(parser.parse_region(counters), _xdsl.ReduceOp)
    op = op_type(bounds[0], bounds[1], bounds[2], body, initial)
    op.attributes |= parser.parse_optional_attr_dict()
    return op


@replaces(_xdsl.ParallelOp, "print")
def _print_parallel(op: _xdsl.ParallelOp, printer: Printer) -> None:
    """xDSL has only the generic form."""
    lists = {"": op.body.block.args, " =": op.lowerBound, " to": op.upperBound, " step": op.step}
    for word, values in (lists | {" init": op.initVals} if op.initVals else lists).items():
        printer.print_string(f"{word} ")
        printer.print_operands(values)
    _print_result_types(printer, op)
    printer.print_string(" ")
    printer.print_region(op.body, print_entry_block_args=False)
    printer.print_op_attributes(op.attributes)


DIALECT = _xdsl.Scf
