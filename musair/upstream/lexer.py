"""xDSL's MLIR lexer, made faster and safe on broken strings."""

import re
from collections.abc import Callable
from typing import TypeVar

from xdsl.context import Context
from xdsl.parser import Parser, ParserState
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span, Token
from xdsl.utils.mlir_lexer import (
    KIND_BY_PUNCTUATION_SPELLING,
    MLIRLexer,
    MLIRToken,
    MLIRTokenKind,
    PunctuationSpelling,
    StringLiteral,
)

_T = TypeVar("_T")
BLANK = r"(?:\s++|//[^\n]*+)*+"
SUFFIX = r"(?:[0-9]++|[a-zA-Z$._-][a-zA-Z0-9$._-]*+)"
# The common tokens. xDSL's lexer takes the rest, and reports errors.
_PATTERNS: dict[str, MLIRTokenKind | None] = {
    r"[a-zA-Z_][a-zA-Z0-9_$.]*+": MLIRTokenKind.BARE_IDENT,
    "%" + SUFFIX: MLIRTokenKind.PERCENT_IDENT,
    r"#(?!-\})" + SUFFIX: MLIRTokenKind.HASH_IDENT,
    r"\^" + SUFFIX: MLIRTokenKind.CARET_IDENT,
    r"[:,()}\[\]<>=+*?|]|->|\{(?!-#)": None,
    r"[0-9]++\.[0-9]*+(?:[eE][+-]?[0-9]++)?": MLIRTokenKind.FLOAT_LIT,
    r"0x[0-9a-fA-F]++|[0-9]++": MLIRTokenKind.INTEGER_LIT,
}
_TOKEN = re.compile(BLANK + "(?:" + "|".join(f"({p})" for p in _PATTERNS) + ")", re.ASCII)
_KINDS = (None, *_PATTERNS.values())
# Possessive, or a missing quote takes exponential time.
_STRING = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+("?)')


class Lexer(MLIRLexer):
    _whitespace_regex = re.compile(BLANK, re.ASCII)

    def lex(self) -> MLIRToken:
        source = self.input
        match = _TOKEN.match(source.content, self.pos)
        if match is None:
            return super().lex()
        group = match.lastindex or 0
        start, self.pos = match.span(group)
        # A frozen dataclass's constructor would cost more than the match.
        span: Span[str] = object.__new__(Span)
        span.__dict__.update(start=start, end=self.pos, input=source)
        return Token(_KINDS[group] or KIND_BY_PUNCTUATION_SPELLING[match[group]], span)

    def next_token_start(self, position: int) -> int:
        blank = self._whitespace_regex.match(self.input.content, position)
        return blank.end() if blank else position

    def _lex_string_literal(self, start_pos: int) -> MLIRToken:
        text = self.input.content
        # Weights are such strings, and these searches are many times faster than the pattern.
        end = text.find('"', start_pos + 1) if text.startswith('"0x', start_pos) else -1
        if end > 0 and all(text.find(each, start_pos, end) < 0 for each in "\\\n\v\f"):
            self.pos = end + 1
            return Token(MLIRTokenKind.STRING_LIT, Span(start_pos, self.pos, self.input))
        match = _STRING.match(text, start_pos)
        assert match is not None
        self.pos = match.end()
        if not match[1]:
            if self.input.at(self.pos) == "\\":
                raise ParseError(
                    Span(self.pos, self.pos + 1, self.input),
                    r"unknown escape in a string; use \\, \", \n, \t or two hexadecimal digits",
                )
            raise ParseError(
                Span(start_pos, self.pos, self.input), "this string has no closing quote"
            )
        literal = StringLiteral(start_pos, self.pos, self.input)
        if self.input.content.find("\\", start_pos, self.pos) >= 0:
            try:
                literal.bytes_contents.decode()
            except UnicodeDecodeError:
                return Token(MLIRTokenKind.BYTES_LIT, literal)
        return Token(MLIRTokenKind.STRING_LIT, literal)


class TokenParser(Parser):
    """xDSL's parser on our lexer, with its most used steps written out flat."""

    lexer_type = Lexer

    def __init__(self, ctx: Context, text: str, name: str) -> None:
        super().__init__(ctx, "", name)
        self._lexer = self.lexer_type(Input(text, name))
        self._parser_state = ParserState(self._lexer)

    @property
    def pos(self) -> int:
        return self._parser_state.current_token.span.start

    def _skip_to(self, position: int) -> None:
        self._lexer.pos = position
        self._parser_state.current_token = self._lexer.lex()

    def parse_list(
        self,
        delimiter: Parser.Delimiter,
        parse: Callable[[], _T],
        separator: str = ",",
        context_msg: str = "",
    ) -> list[_T]:
        if brackets := delimiter._value_:
            self.parse_characters(brackets[0], context_msg)
            if self.parse_optional_characters(brackets[1]):
                return []
        found = [parse()]
        while self.parse_optional_characters(separator):
            found.append(parse())
        if brackets:
            self.parse_characters(brackets[1], context_msg)
        return found

    def _parse_optional_token(self, expected_kind: MLIRTokenKind) -> MLIRToken | None:
        state = self._parser_state
        token = state.current_token
        if token.kind is not expected_kind:
            return None
        state.current_token = self._lexer.lex()
        return token

    def parse_optional_str_literal(self) -> str | None:
        # xDSL's would copy the digits of a weight eight times.
        token = self._parser_state.current_token
        if token.kind is MLIRTokenKind.STRING_LIT:
            contents = token.span.input.content[token.span.start + 1 : token.span.end - 1]
            if "\\" not in contents and contents.isascii():
                self._consume_token()
                return contents
        return super().parse_optional_str_literal()

    def parse_optional_punctuation(
        self, punctuation: PunctuationSpelling
    ) -> PunctuationSpelling | None:
        state = self._parser_state
        if state.current_token.kind is not KIND_BY_PUNCTUATION_SPELLING[punctuation]:
            return None
        state.current_token = self._lexer.lex()
        return punctuation

    def parse_punctuation(
        self, punctuation: PunctuationSpelling, context_msg: str = ""
    ) -> PunctuationSpelling:
        return self.parse_optional_punctuation(punctuation) or self.raise_error(
            f"Expected '{punctuation}'{context_msg}"
        )

    def parse_optional_characters(self, text: str) -> str | None:
        state = self._parser_state
        span = state.current_token.span
        if span.end - span.start != len(text) or not span.input.content.startswith(
            text, span.start
        ):
            return None
        state.current_token = self._lexer.lex()
        return text
