"""The patches that only save time. Any of them may go without changing a result."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation, OpDef, ParsePropInAttrDict
from xdsl.irdl.declarative_assembly_format import FormatProgram, ParsingState
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, OpTrait, SymbolOpInterface, SymbolTable
from xdsl.utils.exceptions import ParseError

from musair.upstream.patches.patch import replaces

_speeds_up = partial(replaces, for_speed=True)
_compile = FormatProgram.from_str


class _LazyFormat:
    def __init__(self, text: str, definition: OpDef) -> None:
        self._text = text
        self._definition = definition

    @cached_property
    def _program(self) -> FormatProgram:
        try:
            return _compile(self._text, self._definition)
        except ParseError as error:
            # Not the fault of the input that is being parsed.
            name = self._definition.name
            raise ImportError(f"the assembly format of '{name}' is wrong:\n{error}") from None

    @cached_property
    def _is_flat(self) -> bool:
        """Whether the op needs no record of which operand belongs to which group."""
        definition = self._definition
        only_parsing = all(isinstance(o, ParsePropInAttrDict) for o in definition.options)
        return only_parsing and not definition.regions and not definition.successors

    def parse(self, parser: Parser, op_type: type[IRDLOperation]) -> IRDLOperation:
        program, definition = self._program, self._definition
        state: Any = ParsingState(op_type)
        for directive in program.stmts:
            directive.parse(parser, state)
        written = [*state.operand_types, *state.result_types, *state.properties.values()]
        # By identity, which the parser's cache of types makes likely. The entry keeps them alive.
        key = (
            op_type,
            *map(len, state.operands),
            *(
                None if w is None else tuple(map(id, w))
                for w in (*state.operand_types, *state.result_types)
            ),
            *state.properties,
            *map(id, state.properties.values()),
        )
        inferred = vars(parser).setdefault("_inferred_types", {})
        if state.attributes or key not in inferred:
            program.resolve_constraint_variables(state, definition)
            operand_types = program.resolve_operand_types(state, definition)
            result_types = program.resolve_result_types(state, definition)
            if not state.attributes:
                inferred[key] = operand_types, result_types, written
        else:
            operand_types, result_types, _ = inferred[key]
        groups = zip(state.operands, operand_types, strict=True)
        operands = [parser.resolve_operands(names, types, parser.pos) for names, types in groups]
        if self._is_flat:
            return op_type.create(
                operands=[value for group in operands for value in group],
                result_types=[type for group in result_types for type in group],
                attributes=state.attributes,
                properties=state.properties,
            )
        return op_type.build(
            operands=operands,
            result_types=result_types,
            attributes=state.attributes,
            properties=state.properties,
            regions=state.regions,
            successors=state.successors,
        )

    def print(self, printer: Printer, op: IRDLOperation) -> None:
        self._program.print(printer, op)


@_speeds_up(FormatProgram, "from_str", staticmethod)
def _from_str(text: str, definition: OpDef) -> Any:
    """xDSL compiles the formats of ops that are never met, and infers the same types again."""
    return _LazyFormat(text, definition)


_search_traits = vars(Operation)["get_trait"].__func__
_found_traits: dict[tuple[frozenset[OpTrait], object], OpTrait | None] = {}


@_speeds_up(Operation, "get_trait", classmethod)
def _get_trait(op_type: type[Operation], trait: object) -> OpTrait | None:
    """xDSL searches an op's traits each time."""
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


@_speeds_up(SymbolTable, "lookup_symbol", staticmethod)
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


class _Signatures:
    """The types and properties that have met each op's constraints. A program has few of them."""

    def __init__(self) -> None:
        # Attributes hash slowly, so each is hashed once. The IR keeps their ids valid.
        self._by_id: dict[int, int] = {}
        self._by_value: dict[Attribute, int] = {}
        self.verified: set[Hashable] = set()

    def _number(self, attr: Attribute) -> int:
        number = self._by_id[id(attr)] = self._by_value.setdefault(attr, len(self._by_value) + 1)
        return number

    def of(self, op: Operation) -> Hashable:
        attrs = [value._type for value in (*op._operands, *op.results)]
        attrs += op.properties.values()
        known = self._by_id.get
        numbers = [known(id(attr)) or self._number(attr) for attr in attrs]
        return type(op), len(op.results), *op.properties, *numbers


_signatures: ContextVar[_Signatures | None] = ContextVar("signatures", default=None)
_verify_definition = OpDef.verify


@_speeds_up(OpDef, "verify")
def _verify_each_signature_once(definition: OpDef, op: Operation) -> None:
    """xDSL checks the same types against the same constraints for each op."""
    signatures = _signatures.get()
    if signatures is None or op.regions or op.successors or op.attributes:
        _verify_definition(definition, op)
    elif (signature := signatures.of(op)) in signatures.verified:
        for trait in definition.traits.traits:
            trait.verify(op)
    else:
        _verify_definition(definition, op)
        signatures.verified.add(signature)


_verify_isolation = IsolatedFromAbove.verify


@_speeds_up(IsolatedFromAbove, "verify")
def _verify_isolation_once(trait: IsolatedFromAbove, op: Operation) -> None:
    """xDSL walks each isolated region, which `verify_dominance` has done already."""
    if _signatures.get() is None:
        _verify_isolation(trait, op)


@contextmanager
def verifying_once() -> Iterator[None]:
    """For one walk of the verifier over IR that does not change, and whose isolation is checked."""
    token = _signatures.set(_Signatures())
    try:
        yield
    finally:
        _signatures.reset(token)
