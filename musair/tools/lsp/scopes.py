"""Ops and regions as they stand in the text, and the names that they define."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation
from xdsl.traits import IsolatedFromAbove, OpTrait, SymbolTable

from musair.tools.lsp.syntax import Span


@dataclass(eq=False)
class Statement:
    """An op, an alias's definition, or text that was meant to be one.

    `end` may lie after blanks and comments. `op_type` is None if the op's name is unknown.
    """

    start: int
    end: int
    name: Span | None = None
    op_type: type[Operation] | None = None
    function_type: Attribute | None = None
    regions: list[Scope] = field(default_factory=list)
    symbol: Definition | None = None

    def has_trait(self, trait: type[OpTrait]) -> bool:
        return bool(self.op_type and self.op_type.has_trait(trait, value_if_unregistered=False))


@dataclass(eq=False)
class Definition:
    """Where a name is defined, and by what.

    Values have `types`, one for each result of `%x:2` and None where it could not be read.
    `number` counts the results or the arguments before it. `label` is the block of an argument.
    """

    span: Span
    statement: Statement
    types: Sequence[Attribute | None] = ()
    number: int = 0
    is_argument: bool = False
    label: str | None = None


@dataclass(eq=False)
class Scope:
    """A region, from brace to brace, or the top level. Its `names` have their sigils."""

    start: int
    end: int
    owner: Statement | None = None
    parent: Scope | None = None
    statements: list[Statement] = field(default_factory=list)
    names: dict[str, Definition] = field(default_factory=dict)

    @property
    def is_symbol_table(self) -> bool:
        return self.owner is None or self.owner.has_trait(SymbolTable)

    def _is_outermost_for(self, name: str) -> bool:
        match name[0]:
            case "^":
                return True
            case "@":
                return self.is_symbol_table
            case "%":
                return self.owner is not None and self.owner.has_trait(IsolatedFromAbove)
        return False

    def look_up(self, name: str) -> Definition | None:
        """What `name` means here."""
        scope = self
        while name not in scope.names and scope.parent and not scope._is_outermost_for(name):
            scope = scope.parent
        return scope.names.get(name)

    def statement_at(self, offset: int) -> Statement | None:
        """The last of its own that starts by `offset`."""
        count = bisect_right(self.statements, offset, key=lambda each: each.start)
        return self.statements[count - 1] if count else None

    def innermost_at(self, offset: int) -> Scope:
        statement = self.statement_at(offset)
        for region in statement.regions if statement else ():
            if region.start < offset < region.end:
                return region.innermost_at(offset)
        return self

    def walk(self) -> Iterator[Scope]:
        yield self
        for statement in self.statements:
            for region in statement.regions:
                yield from region.walk()

    def symbols(self) -> Iterator[Statement]:
        """The ops inside that define a symbol, but for those inside other symbol tables.

        While a function lacks its closing brace, the later ones stand inside it.
        """
        for statement in self.statements:
            if statement.symbol:
                yield statement
            for region in statement.regions:
                if not region.is_symbol_table:
                    yield from region.symbols()
