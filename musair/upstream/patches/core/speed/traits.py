"""Looking up traits and symbols."""

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.traits import OpTrait, SymbolOpInterface, SymbolTable

from musair.upstream.patches.patch import speeds_up

_search_traits = vars(Operation)["get_trait"].__func__
# Keyed by the set of traits, which is replaced when a trait is added.
_first: dict[tuple[frozenset[OpTrait], object], OpTrait | None] = {}
_all: dict[tuple[frozenset[OpTrait], type], tuple[OpTrait, ...]] = {}


@speeds_up(Operation, "get_trait", classmethod)
def _get_trait(op_type: type[Operation], trait: object) -> OpTrait | None:
    """xDSL searches an op's traits each time."""
    key = op_type.traits._traits or op_type.traits.traits, trait
    try:
        return _first[key]
    except KeyError:
        return _first.setdefault(key, _search_traits(op_type, trait))


@speeds_up(Operation, "get_traits_of_type", classmethod)
def _get_traits_of_type(op_type: type[Operation], kind: type) -> list[OpTrait]:
    """xDSL searches an op's traits each time."""
    key = op_type.traits.traits, kind
    if key not in _all:
        _all[key] = tuple(trait for trait in key[0] if isinstance(trait, kind))
    return list(_all[key])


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


@speeds_up(SymbolTable, "lookup_symbol", staticmethod)
def _lookup_symbol(op: Operation, name: str | StringAttr | SymbolRefAttr) -> Operation | None:
    """xDSL scans the module for each call, which makes verifying quadratic."""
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
