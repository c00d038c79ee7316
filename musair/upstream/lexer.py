"""xDSL's MLIR lexer, made faster and safe on broken strings."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span, Token
from xdsl.utils.mlir_lexer import (
    KIND_BY_PUNCTUATION_SPELLING,
    MLIRLexer,
    MLIRToken,
    MLIRTokenKind,
    StringLiteral,
)

_BLANK = r"(?:\s++|//[^\n]*+)*+"
_SUFFIX = r"(?:[0-9]++|[a-zA-Z$._-][a-zA-Z0-9$._-]*+)"
# The common tokens. xDSL's lexer takes the rest, and reports errors.
_PATTERNS: dict[str, MLIRTokenKind | None] = {
    r"[a-zA-Z_][a-zA-Z0-9_$.]*+": MLIRTokenKind.BARE_IDENT,
    "%" + _SUFFIX: MLIRTokenKind.PERCENT_IDENT,
    r"[:,()}\[\]<>=+*?|]|->|\{(?!-#)": None,
    r"[0-9]++\.[0-9]*+(?:[eE][+-]?[0-9]++)?": MLIRTokenKind.FLOAT_LIT,
    r"0x[0-9a-fA-F]++|[0-9]++": MLIRTokenKind.INTEGER_LIT,
}
_TOKEN = re.compile(_BLANK + "(?:" + "|".join(f"({p})" for p in _PATTERNS) + ")", re.ASCII)
_KINDS = (None, *_PATTERNS.values())
# Possessive, or a missing quote takes exponential time.
_STRING = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+("?)')


class Lexer(MLIRLexer):
    _whitespace_regex = re.compile(_BLANK, re.ASCII)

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
        match = _STRING.match(self.input.content, start_pos)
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
