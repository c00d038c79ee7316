"""xDSL's func dialect, which here keeps the attributes of a declaration's arguments."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import func as _xdsl
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, UnitAttr
from xdsl.dialects.func import *  # noqa: F403
from xdsl.dialects.utils.format import print_func_argument
from xdsl.ir import Attribute, Operation, Region
from xdsl.irdl import ParsePropInAttrDict
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import SymbolTable
from xdsl.utils.exceptions import VerifyException

from musair.upstream.checks import require
from musair.upstream.patches.ops import optional, patch_op
from musair.upstream.patches.patch import replaces

_verify_signature = _xdsl.FuncOp.verify_


def _verify_function(op: _xdsl.FuncOp) -> None:
    _verify_signature(op)
    for attrs, types in (
        (op.arg_attrs, op.function_type.inputs),
        (op.res_attrs, op.function_type.outputs),
    ):
        # The printer would drop the arguments or results that have no dictionary.
        require(attrs is None or len(attrs) == len(types), "needs one dictionary per value")
    visibility = op.sym_visibility.data if op.sym_visibility else "public"
    require(
        visibility in ("public", "private", "nested"),
        f"the visibility must be public, private or nested, got '{visibility}'",
    )


patch_op(
    _xdsl.FuncOp,
    "xDSL lacks `no_inline`, and checks neither the visibility nor the count of dictionaries.",
    properties={"no_inline": optional(UnitAttr)},
    verify=_verify_function,
)
patch_op(
    _xdsl.CallOp,
    "xDSL lacks `arg_attrs`, `res_attrs` and `no_inline`.",
    options=[ParsePropInAttrDict()],
    properties={
        "arg_attrs": optional(ArrayAttr[DictionaryAttr]),
        "res_attrs": optional(ArrayAttr[DictionaryAttr]),
        "no_inline": optional(UnitAttr),
    },
)

# An argument or a result: its name if it has one, its type and its attributes.
_Entry = tuple[Parser.Argument | None, Attribute, dict[str, Attribute]]
_IN_SIGNATURE = ("sym_name", "function_type", "sym_visibility")


def _parse_result(parser: Parser) -> _Entry:
    return None, parser.parse_type(), parser.parse_optional_dictionary_attr_dict()


def _parse_argument(parser: Parser) -> _Entry:
    argument = parser.parse_optional_argument()
    type = argument.type if argument else parser.parse_type()
    attributes = parser.parse_optional_dictionary_attr_dict()
    location = parser.parse_optional_location()
    if argument:
        argument.location = location
    return argument, type, attributes


def _dictionaries(entries: Sequence[_Entry]) -> ArrayAttr[DictionaryAttr] | None:
    dictionaries = [attributes for _, _, attributes in entries]
    return ArrayAttr(map(DictionaryAttr, dictionaries)) if any(dictionaries) else None


@replaces(_xdsl.FuncOp, "parse", classmethod)
def _parse_function(op_type: type[_xdsl.FuncOp], parser: Parser) -> Operation:
    """xDSL drops the attributes of a declaration's arguments, and lacks `no_inline`."""
    visibility, name = parser.parse_optional_visibility_keyword(), parser.parse_symbol_name()
    paren, start = parser.Delimiter.PAREN, parser.pos
    inputs = parser.parse_comma_separated_list(paren, lambda: _parse_argument(parser))
    named = [argument for argument, _, _ in inputs if argument]
    if named and len(named) != len(inputs):
        parser.raise_error("name all of the arguments, or none of them", start)
    outputs: list[_Entry] | None = []
    if parser.parse_optional_punctuation("->"):
        outputs = parser.parse_optional_comma_separated_list(paren, lambda: _parse_result(parser))
    if outputs is None:
        outputs = [(None, parser.parse_type(), {})]
    dictionary = parser.parse_optional_attr_dict_with_keyword(_IN_SIGNATURE)
    op = op_type(
        name.data,
        ([type for _, type, _ in inputs], [type for _, type, _ in outputs]),
        parser.parse_optional_region(named or None) or Region(),
        visibility,
        arg_attrs=_dictionaries(inputs),
        res_attrs=_dictionaries(outputs),
    )
    absent = op.get_irdl_definition().properties.keys() - op.properties.keys()
    for key, value in dictionary.data.items() if dictionary else ():
        (op.properties if key in absent else op.attributes)[key] = value
    return op


def _with_dictionaries(values: Sequence[Any], attrs: ArrayAttr[DictionaryAttr] | None) -> Any:
    return zip(values, attrs or [DictionaryAttr({})] * len(values), strict=True)


def _print_types(
    printer: Printer, types: Sequence[Attribute], attrs: ArrayAttr[DictionaryAttr] | None
) -> None:
    def print_entry(entry: tuple[Attribute, DictionaryAttr]) -> None:
        printer.print_attribute(entry[0])
        printer.print_op_attributes(entry[1].data)

    with printer.in_parens():
        printer.print_list(_with_dictionaries(types, attrs), print_entry)


@replaces(_xdsl.FuncOp, "print")
def _print_function(op: _xdsl.FuncOp, printer: Printer) -> None:
    """xDSL drops the attributes of a declaration's arguments, and lacks `no_inline`."""
    printer.print_string(f" {op.sym_visibility.data} " if op.sym_visibility else " ")
    printer.print_symbol_name(op.sym_name)
    if op.is_declaration:
        _print_types(printer, op.function_type.inputs.data, op.arg_attrs)
    else:
        with printer.in_parens():
            arguments = _with_dictionaries(op.args, op.arg_attrs)
            printer.print_list(arguments, lambda pair: print_func_argument(printer, *pair))
    outputs = op.function_type.outputs.data
    if outputs or op.is_declaration:
        printer.print_string(" -> ")
        if len(outputs) == 1 and not op.res_attrs and not isinstance(outputs[0], FunctionType):
            printer.print_attribute(outputs[0])
        else:
            _print_types(printer, outputs, op.res_attrs)
    flags = {"no_inline": UnitAttr()} if "no_inline" in op.properties else {}
    printer.print_op_attributes(flags | op.attributes, print_keyword=True)
    if not op.is_declaration:
        printer.print_string(" ")
        printer.print_region(op.body, print_entry_block_args=False, print_empty_block=False)


_verify_call = _xdsl.CallOpSymbolUserOpInterface.verify


@replaces(_xdsl.CallOpSymbolUserOpInterface, "verify")
def _verify_callee(trait: _xdsl.CallOpSymbolUserOpInterface, op: _xdsl.CallOp) -> None:
    """xDSL does not say what it found in place of a function."""
    callee = SymbolTable.lookup_symbol(op, op.callee)
    if callee and not isinstance(callee, _xdsl.FuncOp) and "function_type" in callee.properties:
        raise VerifyException(
            f"'{op.callee}' is a {callee.name}, which only its own op can start; "
            f"use {'vf.call' if callee.name == 'vf.func' else 'musa.launch'}"
        )
    _verify_call(trait, op)


DIALECT = _xdsl.Func
