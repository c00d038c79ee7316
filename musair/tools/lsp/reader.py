"""Finds the ops, regions and definitions of IR that may be only half written.

Each op goes to its own parser, which alone knows its types and the arguments of its regions. If
that fails, its tokens are skimmed for what looks like those, and reading goes on at the next op.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from xdsl.context import Context
from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Attribute, AttributeInvT, Block, Operation, Region, SSAValue
from xdsl.parser import ForwardDeclaredValue, Parser, UnresolvedOperand
from xdsl.traits import SymbolOpInterface
from xdsl.utils import lexer
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRToken
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from musair.support.collector import collecting_rarely
from musair.support.recursion import deep_recursion
from musair.tools.lsp.scopes import Definition, Scope, Statement
from musair.tools.lsp.syntax import HEAD, RESULT, STRING, SYMBOL, WORD, Span, symbol_name
from musair.upstream.attribute_parser import MAX_NESTING
from musair.upstream.lexer import BLANK, SUFFIX, Lexer
from musair.upstream.parser import Lines, ModuleParser

_ALIAS = re.compile(rf"([#!]{SUFFIX})\s*=")
_ENTRY = rf"(?:{WORD}|{STRING})[ \t]*"
_DICTIONARY = re.compile(rf"\{{(?:{BLANK}{_ENTRY}[=,]|[ \t]*{_ENTRY}\}})")
_SYMBOL_IN_HEADER = re.compile(rf"[^@{{(\n]*+({SYMBOL})")
_SYMBOL_AS_ATTRIBUTE = re.compile(rf"\bsym_name\s*=\s*({STRING})")
_INDENT = re.compile(r"\n([ \t]*)\Z")
_LONGEST_INDENT = 1000

_Argument = tuple[Span, Attribute | None]


class _LenientLexer(Lexer):
    def lex(self) -> MLIRToken:
        start = self.pos
        try:
            return super().lex()
        except ParseError:
            start = self.next_token_start(start)
            string = re.compile(STRING).match(self.input.content, start)
            self.pos = string.end() if string else start + 1
            # Any kind will do that starts nothing.
            return lexer.Token(Kind.VERTICAL_BAR, lexer.Span(start, self.pos, self.input))


class _Reader(ModuleParser):
    lexer_type = _LenientLexer

    def __init__(self, ctx: Context, text: str) -> None:
        super().__init__(ctx, text, Lines(text, "", 1), ())
        self._text = text
        self._scope = Scope(-1, len(text) + 1)
        # The ops that are being read, the outermost first.
        self._open: list[Statement] = []

    @property
    def _kind(self) -> Kind:
        return self._current_token.kind

    def read_file(self) -> Scope:
        while self._kind not in (Kind.EOF, Kind.FILE_METADATA_BEGIN):
            self._read_statement()
        for table in self._scope.walk():
            for each in table.symbols() if table.is_symbol_table else ():
                assert each.symbol is not None
                table.names.setdefault(symbol_name(each.symbol.span.of(self._text)), each.symbol)
        return self._scope

    def _define(self, definition: Definition) -> None:
        self._scope.names.setdefault(definition.span.of(self._text), definition)

    def _op_type(self, name: str) -> type[Operation] | None:
        # A plugin's dialect is loaded here, and may raise anything.
        with suppress(Exception):
            stack = self._parser_state.dialect_stack
            found = self.ctx.get_optional_op(name.strip('"'), dialect_stack=stack)
            return None if found is None or issubclass(found, UnregisteredOp) else found
        return None

    def _read_statement(self) -> Operation | None:
        statement = Statement(self.pos, self.pos)
        self._scope.statements.append(statement)
        self._open.append(statement)
        op = None
        if alias := _ALIAS.match(self._text, self.pos):
            self._define(Definition(Span(*alias.span(1)), statement))
            try:
                self._parse_alias_def()
            except Exception:
                self._skim(statement, alias.end())
        else:
            op = self._read_op(statement)
        statement.end = self.pos
        self._open.pop()
        return op

    def _read_op(self, statement: Statement) -> Operation | None:
        head = HEAD.match(self._text, self.pos)
        assert head is not None
        if head["name"]:
            statement.name = Span(*head.span("name"))
            statement.op_type = self._op_type(head["name"])
        dialects = self._parser_state.dialect_stack
        outer = list(dialects)
        try:
            op = self.parse_operation()
        except Exception:
            op = None
            dialects[:] = [*outer, statement.op_type.dialect_name()] if statement.op_type else outer
            self._skim(statement, head.end())
            dialects[:] = outer
        if head["results"]:
            self._define_results(statement, Span(*head.span("results")), op)
        if op is not None:
            facts = op.attributes | op.properties
            statement.function_type = facts.get("function_type")
            has_symbol = "sym_name" in facts
        elif statement.op_type:
            has_symbol = statement.has_trait(SymbolOpInterface)
        else:
            has_symbol = bool(statement.regions)
        if has_symbol:
            self._find_symbol(statement, head.end())
        return op

    def _define_results(self, statement: Statement, names: Span, op: Operation | None) -> None:
        number = 0
        for result in RESULT.finditer(self._text, *names):
            count = int(result[2] or 1)
            types = op.result_types[number : number + count] if op else ()
            self._define(Definition(Span(*result.span(1)), statement, types, number))
            number += count

    def _find_symbol(self, statement: Statement, start: int) -> None:
        regions = statement.regions
        header = start, regions[0].start if regions else self.pos
        trailer = regions[-1].end if regions else self.pos, self.pos
        found = (
            _SYMBOL_IN_HEADER.match(self._text, *header)
            or _SYMBOL_AS_ATTRIBUTE.search(self._text, *header)
            or _SYMBOL_AS_ATTRIBUTE.search(self._text, *trailer)
        )
        if found:
            statement.symbol = Definition(Span(*found.span(1)), statement)

    def _indent(self, offset: int) -> int | None:
        """None unless `offset` is that of the first token of a line."""
        found = _INDENT.search(self._text, max(offset - _LONGEST_INDENT, 0), offset)
        return len(found[1]) if found else None

    def _at_new_statement(self) -> bool:
        """Whether a line starts here that does not look like more of the line before."""
        if self._kind is Kind.EOF:
            return True
        if self._indent(self.pos) is None:
            return False
        if self._kind in (Kind.CARET_IDENT, Kind.FILE_METADATA_BEGIN):
            return True
        head = HEAD.match(self._text, self.pos)
        if head is None or not head["name"]:
            return bool(_ALIAS.match(self._text, self.pos))
        if head["results"] or self._op_type(head["name"]):
            return True
        return "." in head["name"] and not self._text.startswith((" =", "="), head.end())

    def _skim(self, statement: Statement, start: int) -> None:
        """Goes to the end of a statement that does not parse, and reads its regions."""
        self._skip_to(start)
        already_read = {region.start: region for region in statement.regions}
        statement.regions = []
        unknown_names: dict[str, _Argument] = {}
        indent, open_braces = self._indent(statement.start) or 0, 0
        while self.pos == statement.start or not self._at_new_statement():
            name = self._current_token.text
            if self._kind is Kind.R_BRACE and self.pos > statement.start:
                own_indent = self._indent(self.pos)
                if not open_braces or (own_indent is not None and own_indent < indent):
                    return
                open_braces -= 1
                self._consume_token()
            elif region := already_read.get(self.pos):
                statement.regions.append(region)
                self._skip_to(min(region.end, len(self._text)))
                unknown_names = {}
            elif self._kind is Kind.L_BRACE and not _DICTIONARY.match(self._text, self.pos):
                self._read_region(list(unknown_names.values()))
                unknown_names = {}
            elif self._kind is Kind.PERCENT_IDENT and not self._scope.look_up(name):
                # A name before a region is its argument, unless it means something already.
                unknown_names.setdefault(name, self._read_argument())
            else:
                open_braces += self._consume_token().kind is Kind.L_BRACE

    def _read_argument(self) -> _Argument:
        name = self._consume_token().span
        type = None
        if self.parse_optional_punctuation(":") and not self._at_new_statement():
            start = self.pos
            try:
                type = self.parse_type()
            except Exception:
                self._skip_to(start)
        return Span(name.start, name.end), type

    def _enter_block(self, arguments: Sequence[_Argument], label: str | None = None) -> Block:
        block = Block()
        for number, (span, type) in enumerate(arguments):
            self._define(Definition(span, self._open[-1], [type], number, True, label))
            if type is not None:
                value = block.insert_arg(type, len(block.args))
                self.ssa_values[span.of(self._text)[1:]] = (value,)
        return block

    def _read_label(self) -> Block:
        label = self._consume_token().span
        self._define(Definition(Span(label.start, label.end), self._open[-1]))
        arguments = []
        while self._kind is not Kind.R_BRACE and not self._at_new_statement():
            if self._kind is Kind.PERCENT_IDENT:
                arguments.append(self._read_argument())
            elif self._kind is Kind.BARE_IDENT and self._current_token.text == "loc":
                self._skip_location()
            elif self._consume_token().kind is Kind.COLON:
                break
        return self._enter_block(arguments, label.text)

    def _skip_location(self) -> None:
        start = self.pos
        try:
            self.parse_optional_location()
        except Exception:
            self._skip_to(start + len("loc"))

    def _read_region(self, arguments: Sequence[_Argument] | None) -> Region:
        """It ends at its closing brace, or else with the text."""
        owner, outer, visible = self._open[-1], self._scope, len(self.ssa_values)
        scope = self._scope = Scope(self.pos, len(self._text) + 1, owner, outer)
        owner.regions.append(scope)
        self._skip_to(self.pos + 1 if len(self._open) <= MAX_NESTING else len(self._text))
        blocks = [] if arguments is None else [self._enter_block(arguments)]
        while self._kind not in (Kind.R_BRACE, Kind.EOF):
            if self._kind is Kind.CARET_IDENT:
                blocks.append(self._read_label())
            elif (op := self._read_statement()) is not None:
                blocks = blocks or [Block()]
                blocks[-1].add_op(op)
        if self._kind is Kind.R_BRACE:
            scope.end = self._consume_token().span.end
        self._scope = outer
        while len(self.ssa_values) > visible:
            self.ssa_values.popitem()
        return Region(blocks)

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        if self._kind is not Kind.L_BRACE:
            return None
        if arguments is None:
            return self._read_region(None)
        return self._read_region([(Span(a.name.start, a.name.end), a.type) for a in arguments])

    def resolve_operand(
        self, operand: UnresolvedOperand, type: AttributeInvT
    ) -> SSAValue[AttributeInvT]:
        # An op that uses a value wrongly, or one whose own op is broken, still has its types.
        values = self.ssa_values.get(operand.operand_name, ())
        if operand.index < len(values) and values[operand.index].type == type:
            return values[operand.index]  # type: ignore[return-value]
        return ForwardDeclaredValue(type)

    def _register_ssa_definition(
        self, name: str, values: Sequence[SSAValue], span: lexer.Span[str]
    ) -> None:
        self.ssa_values[name] = tuple(values)

    def _get_op_by_name(self, name: str) -> type[Operation]:
        # The search for a similar name would be slow, and nobody reads the error.
        return self.ctx.get_op(name, dialect_stack=self._parser_state.dialect_stack)


@deep_recursion()
@collecting_rarely()
def read_scopes(ctx: Context, text: str) -> Scope:
    """The top level. It takes any text."""
    return _Reader(ctx, text).read_file()
