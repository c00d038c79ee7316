"""Line tables, and which of their files are the headers of libraries."""

from __future__ import annotations

import json
import os
import re

from musair.cpp.importer.llvm.tokens import unescape
from musair.cpp.importer.ssa import Place
from musair.upstream.locations import Frame

_METADATA = re.compile(r"^(!\d+) = (.*)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[!\w]+)')
_OUR_HEADERS = "/musair/cpp/include/"
_LIBRARY_PATH = re.compile(rf"^/usr/(include|lib|bin)/|/include/c\+\+/|/ziglang/|{_OUR_HEADERS}")
_NOTE = "; library: "
_NOTES = re.compile(rf"^{_NOTE}(.*)$", re.MULTILINE)
_SOURCE = re.compile(r'^source_filename = (".*")$', re.MULTILINE)


def is_library_file(path: str) -> bool:
    """Whether this is a header of the system's or of ours, in which no report should stand."""
    return _LIBRARY_PATH.search(path) is not None


def is_our_header(path: str) -> bool:
    return _OUR_HEADERS in path


def library_note(folder: str) -> str:
    """A line for the end of LLVM's text, by which the headers in `folder` are a library's too."""
    return f"{_NOTE}{json.dumps(folder)}\n"


class DebugInfo:
    def __init__(self, text: str) -> None:
        self.nodes: dict[str, str] = dict(_METADATA.findall(text))
        # clang spells a header's name with its folder as that was given.
        folders = (os.path.normpath(json.loads(each)) for each in _NOTES.findall(text))
        self._folders = tuple(f"{folder}/" for folder in folders)
        self._sources = {unescape(each).decode(errors="replace") for each in _SOURCE.findall(text)}
        self._places: dict[str, Place | None] = {}
        self._scopes: dict[str, Frame] = {}

    def fields(self, node: str) -> dict[str, str]:
        return dict(_FIELD.findall(self.nodes[node]))

    def _text(self, node: str, key: str) -> str:
        return unescape(self.fields(node).get(key, '""')).decode(errors="replace")

    def name(self, subprogram: str) -> str:
        return self._text(subprogram, "name")

    def _is_library(self, file: str) -> bool:
        is_given = os.path.normpath(file).startswith(self._folders) and file not in self._sources
        return is_given or is_library_file(file)

    def files(self) -> set[str]:
        """Those that a report may quote, and that lie wherever the program was built."""
        nodes = (node for node, text in self.nodes.items() if text.startswith("!DIFile"))
        names = {self._text(node, "filename") for node in nodes}
        return {name for name in names if not is_library_file(name)}

    def _scope(self, node: str) -> Frame:
        """The file and function of a function, block or variable, with no line yet."""
        if node not in self._scopes:
            fields = self.fields(node)
            is_block = "!DILexicalBlock" in self.nodes[node]
            function = self._scope(fields["scope"]).function if is_block else self.name(node)
            file = self._text(fields["file"], "filename")
            self._scopes[node] = Frame(file, 0, 0, function or None, self._is_library(file))
        return self._scopes[node]

    def position(self, node: str) -> Place | None:
        if node not in self._places:
            fields = self.fields(node)
            caller = self.position(fields["inlinedAt"]) if "inlinedAt" in fields else None
            self._places[node] = caller
            if line := int(fields.get("line", 0)):
                scope = self._scope(node if "file" in fields else fields["scope"])
                frame = scope._replace(line=line, column=max(int(fields.get("column", 1)), 1))
                self._places[node] = Place.of((frame, *(caller.frames if caller else ())))
        return self._places[node]
