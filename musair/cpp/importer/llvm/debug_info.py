"""Line tables."""

from __future__ import annotations

import os
import re

from musair.cpp.importer.llvm.tokens import unescape
from musair.cpp.importer.ssa import Place
from musair.cpp.libraries import is_library_file, noted_libraries
from musair.upstream.locations import Frame

_METADATA = re.compile(r"\n(!\d+) = (.*)")
_FIELD = re.compile(r'(\w+): ("[^"]*"|[!\w]+)')
_LOCATION = re.compile(r"!DILocation\(line: ([1-9]\d*), column: ([1-9]\d*), scope: (!\d+)\)")
_SOURCE = re.compile(r'source_filename = (".*")')


def _text(fields: dict[str, str], key: str) -> str:
    quoted = fields.get(key, '""')
    return unescape(quoted).decode(errors="replace") if "\\" in quoted else quoted[1:-1]


class DebugInfo:
    def __init__(self, text: str) -> None:
        self.nodes: dict[str, str] = dict(_METADATA.findall(text))
        self._folders = noted_libraries(text)
        source = _SOURCE.search(text)
        self._source = source and unescape(source[1]).decode(errors="replace")
        self._files: dict[str, tuple[str, bool]] = {}
        self._places: dict[str, Place | None] = {}
        self._scopes: dict[str, Frame] = {}

    def fields(self, node: str) -> dict[str, str]:
        return dict(_FIELD.findall(self.nodes[node]))

    def name(self, subprogram: str) -> str:
        return _text(self.fields(subprogram), "name")

    def _file(self, node: str) -> tuple[str, bool]:
        """Its name, and whether it is a library's."""
        if node not in self._files:
            name = _text(self.fields(node), "filename")
            is_given = os.path.normpath(name).startswith(self._folders) and name != self._source
            self._files[node] = name, is_given or is_library_file(name)
        return self._files[node]

    def files(self) -> set[str]:
        """Those that a report may quote, and that lie wherever the program was built."""
        nodes = (node for node, text in self.nodes.items() if text.startswith("!DIFile"))
        names = {self._file(node)[0] for node in nodes}
        return {name for name in names if not is_library_file(name)}

    def _scope(self, node: str) -> Frame:
        """The file, function and line of a function, block or variable."""
        if node not in self._scopes:
            fields = self.fields(node)
            is_block = "!DILexicalBlock" in self.nodes[node][:30]
            function = self._scope(fields["scope"]).function if is_block else _text(fields, "name")
            file, is_library = self._file(fields["file"])
            line = int(fields.get("line", 0))
            self._scopes[node] = Frame(file, line, 1, function or None, is_library)
        return self._scopes[node]

    def function(self, subprogram: str) -> tuple[str, Place | None]:
        """Its name, and where it is defined."""
        frame = self._scope(subprogram)
        return frame.function or "", Place.of((frame,)) if frame.line else None

    def position(self, node: str) -> Place | None:
        if node not in self._places:
            self._places[node] = self._place(node)
        return self._places[node]

    def _place(self, node: str) -> Place | None:
        caller = None
        if plain := _LOCATION.fullmatch(self.nodes[node]):
            line, column, scope = int(plain[1]), int(plain[2]), plain[3]
        else:
            fields = self.fields(node)
            caller = self.position(fields["inlinedAt"]) if "inlinedAt" in fields else None
            if not (line := int(fields.get("line", 0))):
                return caller
            column = max(int(fields.get("column", 1)), 1)
            scope = node if "file" in fields else fields["scope"]
        file, _, _, function, is_library = self._scope(scope)
        frame = Frame(file, line, column, function, is_library)
        return Place.of((frame, *caller.frames) if caller else (frame,))
