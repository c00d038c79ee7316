"""An open file, and the protocol's positions in it."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from lsprotocol import types
from pygls.workspace import PositionCodec

from musair.support.text import normalize
from musair.tools.lsp.syntax import Span, line_around


@dataclass(frozen=True)
class Document:
    """One version of a file.

    pygls's own class also ends a line at a form feed or at U+2028, where editors do not.
    """

    uri: str
    version: int
    text: str
    codec: PositionCodec

    @staticmethod
    def of(uri: str, version: int, source: str, codec: PositionCodec) -> "Document":
        # An editor that sends a byte order mark counts it in its positions.
        mark = "\ufeff" if source.startswith("\ufeff") else ""
        return Document(uri, version, mark + normalize(source), codec)

    @cached_property
    def code(self) -> str:
        """The text for the parser. A blank keeps the place of a byte order mark."""
        return " " + self.text[1:] if self.text.startswith("\ufeff") else self.text

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def _units(self, start: int, end: int) -> int:
        text = self.text[start:end]
        return len(text) if text.isascii() else self.codec.client_num_units(text)

    def offset(self, position: types.Position) -> int:
        """A position past the end of its line, or of the text, stands for that end."""
        if position.line >= len(self._starts):
            return len(self.text)
        start, end = line_around(self.text, self._starts[position.line])
        offsets = range(start, end + 1)
        fitting = bisect_right(offsets, position.character, key=lambda o: self._units(start, o))
        return offsets[fitting - 1]

    def _position(self, offset: int) -> types.Position:
        line = bisect_right(self._starts, offset) - 1
        return types.Position(line, self._units(self._starts[line], offset))

    def range(self, span: Span) -> types.Range:
        return types.Range(self._position(span.start), self._position(span.end))

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri, self.range(span))

    def changed(self, change: types.TextDocumentContentChangeEvent, version: int) -> "Document":
        source = change.text
        if isinstance(change, types.TextDocumentContentChangePartial):
            start, end = self.offset(change.range.start), self.offset(change.range.end)
            source = self.text[:start] + source + self.text[end:]
        return Document.of(self.uri, version, source, self.codec)
