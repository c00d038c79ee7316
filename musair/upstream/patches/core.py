"""Mends to xDSL's errors, rewriter and symbol tables."""

import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation
from xdsl.ir.core import IRWithName
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import Rewriter
from xdsl.traits import OpTrait, SymbolOpInterface, SymbolTable

from musair.upstream.locations import blame, blamed, inherit_locations, position_of
from musair.upstream.patches.patch import replaces

# xDSL spends up to a dozen Python frames on each level of nesting that the parser allows.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))

_NAME = re.compile(r"([A-Za-z_$.-][\w$.-]*?)(?:_\d+)*", re.ASCII)
_BLOCK_NUMBER = re.compile(r"bb\d+")


@replaces(IRWithName, "extract_valid_name", classmethod)
def _name_hint(owner: type, name: str | None) -> str | None:
    """Drops a hint that would not parse back, and the numbers by which the printer parts names.

    The original raises on `^1`, and prints both `%a_1_1` and a second `%a` as `%a_1`.
    """
    match = _NAME.fullmatch(name or "")
    if match is None or (owner is Block and _BLOCK_NUMBER.fullmatch(match[1])):
        return None
    return match[1]


@replaces(Operation, "emit_error")
def _emit_error(op: Operation, message: str, underlying_error: Exception) -> NoReturn:
    # The original appends the whole module in generic form, and gives no position.
    if blamed(underlying_error) is None:
        blame(op, underlying_error)
        underlying_error.add_note(f"at '{op.name}' ({position_of(op) or 'no location'})")
    raise underlying_error


_handle_insertion = PatternRewriter.handle_operation_insertion


@replaces(PatternRewriter, "handle_operation_insertion")
def _locate_inserted(rewriter: PatternRewriter, op: Operation) -> None:
    if (matched := rewriter._current_operation) is not None:
        inherit_locations(op, matched.location)
    _handle_insertion(rewriter, op)


_replace_op = Rewriter.replace_op


@replaces(Rewriter, "replace_op", staticmethod)
def _locate_replacement(
    op: Operation, new_ops: Operation | Sequence[Operation], *rest: Any, **options: Any
) -> None:
    for new in [new_ops] if isinstance(new_ops, Operation) else new_ops:
        inherit_locations(new, op.location)
    _replace_op(op, new_ops, *rest, **options)


_search_traits = vars(Operation)["get_trait"].__func__
_found_traits: dict[tuple[frozenset[OpTrait], object], OpTrait | None] = {}


@replaces(Operation, "get_trait", classmethod)
def _get_trait(op_type: type[Operation], trait: object) -> OpTrait | None:
    # Keyed by the set of traits, which is replaced when a trait is added.
    key = op_type.traits.traits, trait
    try:
        return _found_traits[key]
    except KeyError:
        return _found_traits.setdefault(key, _search_traits(op_type, trait))


def _symbol_name(op: Operation) -> StringAttr | None:
    symbol = op.get_trait(SymbolOpInterface)
    return symbol.get_sym_attr_name(op) if symbol else None


def _lookup_in(table: Operation, name: StringAttr) -> Operation | None:
    """Remembers the table's symbols. A hit is checked before use, so edits need no notice."""
    block = table.regions[0].block
    known: dict[StringAttr | None, Operation] = vars(table).get("_symbols", {})
    found = known.get(name)
    if found is None or found.parent is not block or _symbol_name(found) != name:
        known = vars(table)["_symbols"] = {_symbol_name(op): op for op in reversed(block.ops)}
        found = known.get(name)
    return found


@replaces(SymbolTable, "lookup_symbol", staticmethod)
def _lookup_symbol(op: Operation, name: str | StringAttr | SymbolRefAttr) -> Operation | None:
    # The original scans the module for each call, which makes verifying quadratic.
    found: Operation | None = op
    while found is not None and not found.has_trait(SymbolTable):
        found = found.parent_op()
    if found is None:
        raise ValueError(f"'{op.name}' is not inside a symbol table")
    if isinstance(name, SymbolRefAttr):
        path = [name.root_reference, *name.nested_references]
    else:
        path = [StringAttr(name) if isinstance(name, str) else name]
    for part in path:
        if found is None or not found.has_trait(SymbolTable):
            return None
        found = _lookup_in(found, part)
    return found
