"""Writes the statements of one function, and knows what each value is called."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from musair.cpp.emit.expressions import Term, grouped
from musair.cpp.emit.numbers import Number
from musair.cpp.emit.text import Names
from musair.cpp.emit.unit import TranslationUnit, declaration
from musair.dialects.base import Mixed
from musair.upstream import scf
from musair.upstream.locations import blaming

# The counter of a loop over a vector's elements. No name from the IR becomes this.
EACH = "ei"
_LONGEST_NESTED = 48

_Rule = TypeVar("_Rule", bound=Callable[["Writer", Any], None])
RULES: dict[type[Operation], Callable[["Writer", Any], None]] = {}


def rule(*ops: type[Operation]) -> Callable[[_Rule], _Rule]:
    """Registers the function that writes these ops."""

    def register(write: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(ops, write))
        return write

    return register


def shape_of(value: SSAValue) -> tuple[int, ...]:
    return value.type.get_shape() if isinstance(value.type, VectorType) else ()


def count_of(value: SSAValue) -> int:
    assert isinstance(value.type, VectorType)
    return value.type.element_count()


def _is_passing_step(value: SSAValue) -> bool:
    """Whether it has no name, and one user in its block, which no loop would make repeat it."""
    user = value.get_user_of_unique_use()
    if user is None or value.name_hint or user.parent is not value.owner.parent:
        return False
    has_vectors = any(isinstance(each.type, VectorType) for each in (*user.operands, *user.results))
    return not has_vectors and (not user.regions or isinstance(user, scf.IfOp))


class Writer:
    """`writer[value]` is a name or another expression with no effects, fit to be an operand."""

    def __init__(self, unit: TranslationUnit, function: Operation) -> None:
        self.unit = unit
        self.function = function
        self.names = Names(unit.names.taken)
        self.lines: list[str] = []
        # Buffers go to the top of the function: a pointer to one may outlive the op's braces.
        self.storage: list[str] = []
        # For a block that is jumped to: where to declare the values that other blocks use.
        self.outer_scopes: dict[Block, list[str]] = {}
        self.labels: dict[Block, str] = {}
        self.shared_arrays: set[str] = set()
        self._depth = 1
        self._expressions: dict[SSAValue, str] = {}
        self._nested: dict[SSAValue, str] = {}
        self._uniform: dict[SSAValue, Number] = {}

    def __getitem__(self, value: SSAValue) -> str:
        return self._expressions[value]

    def bare(self, value: SSAValue) -> str:
        """For a place where no operator binds to it."""
        return self._nested.get(value) or self[value]

    def listed(self, values: Iterable[SSAValue]) -> str:
        return ", ".join(map(self.bare, values))

    def number(self, value: SSAValue, index: Term = EACH) -> Number:
        """A scalar, or an element of a vector."""
        if value in self._uniform:
            return self._uniform[value]
        if isinstance(value.type, VectorType):
            return Number(f"{self[value]}.x[{index}]", value.type.element_type)
        return Number(self[value], value.type)

    def operands(self, op: Operation) -> list[Number]:
        return [self.number(operand) for operand in op.operands]

    def term(self, entry: Mixed) -> Term:
        """An integer as a signed number."""
        if isinstance(entry, int):
            return entry
        text = self.number(entry).signed
        return int(text) if re.fullmatch(r"-?\d+", text) else text

    def terms(self, entries: Iterable[Mixed]) -> list[Term]:
        return [self.term(entry) for entry in entries]

    def line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text)

    @contextmanager
    def braces(self, head: str = "") -> Iterator[None]:
        """A head that starts with `}` continues the statement that has just been closed."""
        if head.startswith("}"):
            self.lines.pop()
        self.line(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    @contextmanager
    def diverted(self) -> Iterator[list[str]]:
        """Collects lines for the caller to place."""
        saved, self.lines = self.lines, []
        yield self.lines
        self.lines = saved

    def each(self, count: int, statement: str) -> None:
        self.line(f"MUSAIR_EACH({EACH}, {count}) {statement};")

    def check(self, call: str) -> None:
        self.line(f"MUSAIR_CHECK({call});")

    def name(self, value: SSAValue, fallback: str = "v") -> str:
        """Names a value whose declaration the caller writes."""
        self._expressions[value] = self.names.fresh(value.name_hint or fallback)
        return self[value]

    def _outer_scope(self, value: SSAValue) -> list[str] | None:
        """`goto` must not pass a declaration, so such a value is declared before all blocks."""
        block = value.owner if isinstance(value.owner, Block) else value.owner.parent
        if block not in self.outer_scopes:
            return None
        leaves = not all(block.is_ancestor(use.operation) for use in value.uses)
        return self.outer_scopes[block] if leaves or value.owner is block else None

    def declare(self, value: SSAValue, fallback: str = "v") -> str:
        statement = f"{declaration(self.unit.type(value.type), self.name(value, fallback))};"
        if (scope := self._outer_scope(value)) is None:
            self.line(statement)
        else:
            scope.append(statement)
        return self[value]

    def define(self, value: SSAValue, expression: str, fallback: str = "v") -> str:
        if self._outer_scope(value) is None:
            variable = declaration(self.unit.type(value.type), self.name(value, fallback))
        else:
            variable = self.declare(value, fallback)
        self.line(f"{variable} = {expression};")
        return self[value]

    def temporary(self, type: str, expression: str, wanted: str) -> str:
        name = self.names.fresh(wanted)
        self.line(f"{declaration(type, name)} = {expression};")
        return name

    def initializer(self, members: str) -> str:
        """Members in braces. clang would make constant data of any list of constants, and takes
        the address of a shared array for one, though constant data cannot hold it."""

        def in_variable(match: re.Match[str]) -> str:
            name = match[0]
            return self.temporary("auto *", name, name) if name in self.shared_arrays else name

        return "{" + re.sub(r"(?<![\w.:])\w+", in_variable, members) + "}"

    def bind(self, value: SSAValue, expression: str) -> None:
        """Lets `expression`, which must be in scope at each use, stand for `value`."""
        self.unit.type(value.type)
        self._expressions[value] = expression

    def alias(self, value: SSAValue, source: SSAValue) -> None:
        if self._outer_scope(value) is not None:
            self.define(value, self[source])
            return
        self.bind(value, self[source])
        if source in self._uniform:
            self._uniform[value] = self._uniform[source]

    def uniform(self, value: SSAValue, number: Number, *, is_literal: bool = False) -> None:
        """`value` is `number`, or has it in each element. It then needs no variable."""
        expression = number.text
        if isinstance(value.type, VectorType):
            element = self.unit.type(number.type)
            expression = f"musair::splat<{element}, {count_of(value)}>({expression})"
        if is_literal or self._outer_scope(value) is None:
            self.bind(value, expression)
            self._uniform[value] = number
        else:
            self.define(value, expression)

    def compute(self, value: SSAValue, expression: str) -> None:
        """Defines a scalar, or each element of a vector by an expression in `EACH`."""
        if isinstance(value.type, VectorType):
            self.each(count_of(value), f"{self.declare(value)}.x[{EACH}] = {expression}")
        else:
            self.define(value, expression)

    def nest(self, value: SSAValue, expression: str) -> None:
        """As `compute`, but a short step with no name is written where its one user needs it.

        `expression` must have no effects, read no memory, and have the value's own C++ type.
        """
        if _is_passing_step(value) and len(expression) <= _LONGEST_NESTED:
            self.bind(value, grouped(expression))
            self._nested[value] = expression
        else:
            self.compute(value, expression)

    def assign(self, variables: Sequence[SSAValue], sources: Sequence[SSAValue]) -> None:
        """Assigns all at once, as a branch or a yield does."""
        moves = [
            (v, self.bare(s)) for v, s in zip(variables, sources, strict=True) if self[v] != self[s]
        ]
        written: set[str] = set()
        statements = []
        for variable, source in moves:
            if written.intersection(re.findall(r"\w+", source)):
                source = self.temporary(self.unit.type(variable.type), source, "next")
            statements.append(f"{self[variable]} = {source};")
            written.add(self[variable])
        for statement in statements:
            self.line(statement)

    def write(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            with blaming(op):
                if op.dialect_name() in ("tme", "tce"):
                    self.unit.require_engines(f"'{op.name}'")
                if type(op) not in RULES:
                    raise VerifyException(f"'{op.name}' cannot be written as C++")
                # Compilers warn of a variable that nothing uses.
                if not (op.results and op.has_trait(Pure)) or any(each.uses for each in op.results):
                    RULES[type(op)](self, op)
