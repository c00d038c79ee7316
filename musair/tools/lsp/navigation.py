"""Hover, definitions, references and the outline. Offsets are those of the whole file."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from xdsl.traits import SymbolTable

from musair.driver.context import make_context
from musair.tools.lsp.descriptions import describe_class, describe_name, describe_op, op_name
from musair.tools.lsp.reader import read_scopes
from musair.tools.lsp.scopes import Definition, Scope, Statement
from musair.tools.lsp.syntax import (
    Mention,
    Part,
    Span,
    line_around,
    mentions_in,
    parts_of,
    symbol_name,
    trimmed,
)

_LONGEST_DETAIL = 200


class Symbol(NamedTuple):
    name: str
    kind: Literal["module", "function", "variable"]
    detail: str
    whole: Span
    name_span: Span
    children: list["Symbol"]


class _Index:
    """The names of one part of a file, which is read at the first question about it.

    Its offsets count from the start of the part.
    """

    def __init__(self, part: Part) -> None:
        self.text, self.start = part.text, part.start

    @cached_property
    def top(self) -> Scope:
        # An unknown op's types and regions are worth having, whatever the settings say.
        return read_scopes(make_context(allow_unregistered=True), self.text)

    @cached_property
    def _definitions(self) -> dict[Span, Definition]:
        """A region's arguments stand before it, where their names are not in scope."""
        return {each.span: each for scope in self.top.walk() for each in scope.names.values()}

    def statement_at(self, offset: int) -> Statement | None:
        return self.top.innermost_at(offset).statement_at(offset)

    def mention_at(self, offset: int) -> Mention | None:
        line = line_around(self.text, offset)
        if found := [each for each in mentions_in(self.text, line) if each.span.holds(offset)]:
            return found[-1]
        # In generic form, a symbol's name is a string.
        statement = self.statement_at(offset)
        if statement and (symbol := statement.symbol) and symbol.span.holds(offset):
            return Mention(symbol.span, symbol_name(symbol.span.of(self.text)))
        return None

    def resolve(self, mention: Mention) -> Definition | None:
        if found := self._definitions.get(mention.span):
            return found
        first, *others = *mention.within, mention.name
        found = self.top.innermost_at(mention.span.start).look_up(first)
        for name in others:
            regions = found.statement.regions if found else []
            found = regions[0].names.get(name) if regions else None
        return found

    def uses(self, wanted: Mention, definition: Definition) -> Iterator[Span]:
        """Of `%x#1` alone, or of all of `%x:2` if `wanted` is its definition."""
        for each in mentions_in(self.text, Span(0, len(self.text))):
            if each.name != wanted.name or each.span == definition.span:
                continue
            is_wanted = wanted.span == definition.span or (each.result or 0) == (wanted.result or 0)
            if is_wanted and self.resolve(each) is definition:
                yield each.span

    def outline(self, table: Scope) -> list[Symbol]:
        found = [self._symbol(each, each.symbol) for each in table.symbols() if each.symbol]
        # A module with no name has no entry of its own.
        for statement in table.statements:
            if not statement.symbol:
                found += self._members(statement)
        return sorted(found, key=lambda each: each.whole)

    def _members(self, statement: Statement) -> list[Symbol]:
        tables = (region for region in statement.regions if region.is_symbol_table)
        return [member for table in tables for member in self.outline(table)]

    def _symbol(self, statement: Statement, symbol: Definition) -> Symbol:
        written, regions = symbol.span.of(self.text), statement.regions
        last = min(regions[-1].end, statement.end) if regions else symbol.span.end
        whole = Span(statement.start, trimmed(self.text, Span(last, statement.end)).end)
        is_function = bool(regions or statement.function_type)
        detail = f"{op_name(self.text, statement)} {statement.function_type or ''}".strip()
        return Symbol(
            symbol_name(written)[1:].strip() or written,
            "module"
            if statement.has_trait(SymbolTable)
            else ("function" if is_function else "variable"),
            detail[:_LONGEST_DETAIL],
            whole.moved(self.start),
            symbol.span.moved(self.start),
            self._members(statement),
        )


@lru_cache(maxsize=2)
def _indexes(text: str) -> list[_Index]:
    return [_Index(part) for part in parts_of(text)]


def _locate(text: str, offset: int) -> tuple[_Index, int]:
    index = next(each for each in reversed(_indexes(text)) if each.start <= offset)
    return index, min(offset - index.start, len(index.text))


def _dialect_member(name: str) -> type | None:
    """The class of `!dialect.type` or `#dialect.attribute`."""
    ctx = make_context()
    find = {"!": ctx.get_optional_type, "#": ctx.get_optional_attr}.get(name[0])
    # A plugin's dialect is loaded here, and may raise anything.
    with suppress(Exception):
        return find(name[1:]) if find else None
    return None


def hover(text: str, offset: int) -> tuple[Span, str] | None:
    index, offset = _locate(text, offset)
    if mention := index.mention_at(offset):
        span = mention.span.moved(index.start)
        if definition := index.resolve(mention):
            return span, describe_name(index.text, mention, definition)
        member = _dialect_member(mention.name)
        return (span, describe_class(mention.name, member)) if member else None
    statement = index.statement_at(offset)
    if statement and statement.op_type and statement.name and statement.name.holds(offset):
        return statement.name.moved(index.start), describe_op(statement.op_type)
    return None


def definition(text: str, offset: int) -> Span | None:
    index, offset = _locate(text, offset)
    mention = index.mention_at(offset)
    found = index.resolve(mention) if mention else None
    return found.span.moved(index.start) if found else None


def references(text: str, offset: int, with_definition: bool) -> list[Span]:
    index, offset = _locate(text, offset)
    if (mention := index.mention_at(offset)) is None or (found := index.resolve(mention)) is None:
        return []
    spans = [*index.uses(mention, found), *([found.span] if with_definition else [])]
    return sorted(span.moved(index.start) for span in spans)


def outline(text: str) -> list[Symbol]:
    return [symbol for index in _indexes(text) for symbol in index.outline(index.top)]
