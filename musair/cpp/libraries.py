"""Which files are the headers of libraries, in which no report should stand."""

import json
import os
import re

_OUR_HEADERS = "/musair/cpp/include/"
_LIBRARY_PATH = re.compile(rf"^/usr/(include|lib|bin)/|/include/c\+\+/|/ziglang/|{_OUR_HEADERS}")
_NOTE = "; library: "


def is_library_file(path: str) -> bool:
    """Whether this is a header of the system's or of ours."""
    return _LIBRARY_PATH.search(path) is not None


def is_our_header(path: str) -> bool:
    return _OUR_HEADERS in path


def library_note(folder: str) -> str:
    """A line for the end of LLVM's text, by which the headers in `folder` are a library's too."""
    return f"{_NOTE}{json.dumps(folder)}\n"


def noted_libraries(text: str) -> tuple[str, ...]:
    """How the names of their headers start: clang spells a folder as it was given."""
    notes = re.findall(rf"\n{_NOTE}(.*)", text)
    return tuple(f"{os.path.normpath(json.loads(each))}/" for each in notes)
