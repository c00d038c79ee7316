"""From a file, text or module to verified IR."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Dialect

from musair.diagnostics import InputError, Note, Unsaved, UsageError, remember_source
from musair.dialects.traits import TARGET_ATTRIBUTE
from musair.driver.context import make_context
from musair.driver.mlir_objects import BYTECODE_MAGIC, MlirObject, text_and_blobs
from musair.driver.passes import verify
from musair.hardware.targets import TARGETS
from musair.support.recursion import deep_recursion
from musair.support.text import decode, normalize
from musair.upstream import patch_all_dialects
from musair.upstream.locations import error_at
from musair.upstream.parser import parse_module
from musair.upstream.resources import cut_blobs

_PIECE_BYTES = 1 << 16
_STRAY = "[\udc80-\udcff]"


class Text(NamedTuple):
    """IR, the name that diagnostics give it, and the data of the resources that have stand-ins."""

    text: str
    name: str
    blobs: Sequence[bytes] = ()


IrSource = str | Path | ModuleOp | MlirObject | Text


def _decode(data: bytes, name: str) -> str:
    if data.startswith(BYTECODE_MAGIC):
        raise InputError(f"{name} is MLIR bytecode; turn it into text with mlir-opt")
    # A stray byte becomes MLIR's own escape, so that a string keeps its bytes.
    text = decode(data, "surrogateescape")
    return text if text.isascii() else re.sub(_STRAY, lambda s: f"\\{ord(s[0]) & 0xFF:02X}", text)


def _read_apart(file: BinaryIO) -> tuple[bytes, list[bytes]]:
    if not file.seekable():
        file = BytesIO(file.read())
    with suppress(ValueError):
        return cut_blobs(iter(partial(file.readline, _PIECE_BYTES), b""))
    file.seek(0)
    return file.read(), []


def _read_file(path: str | Path, *, cuts_blobs: bool) -> Text:
    from_stdin = str(path) == "-"
    # A path need not be UTF-8, but the locations that hold its name must be.
    name = "<stdin>" if from_stdin else str(path).encode("utf-8", "replace").decode()
    try:
        with BytesIO(sys.stdin.buffer.read()) if from_stdin else Path(path).open("rb") as file:
            data, blobs = _read_apart(file) if cuts_blobs else (file.read(), [])
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    text = _decode(data, name)
    remember_source(name, text)
    return Text(text, name, blobs)


def read_source(path: str | Path) -> tuple[str, str]:
    """The text of a file, and the name that diagnostics give it. `-` is standard input."""
    return _read_file(path, cuts_blobs=False)[:2]


def set_target(module: ModuleOp, target: str | None) -> None:
    """Checks the module's target, and writes `target` there unless it contradicts it."""
    choices = f"choose from {', '.join(TARGETS)}"
    if target is not None and target not in TARGETS:
        raise UsageError(f"unknown target '{target}'; {choices}")
    written = module.attributes.get(TARGET_ATTRIBUTE)
    if written is None:
        if target is not None:
            module.attributes[TARGET_ATTRIBUTE] = StringAttr(target)
    elif not isinstance(written, StringAttr) or written.data not in TARGETS:
        raise error_at(module, f"unknown target {written} in '{TARGET_ATTRIBUTE}'; {choices}")
    elif target not in (None, written.data):
        raise error_at(
            module,
            f"the module is for {written.data}, but the target given is {target}; "
            f"leave the target out, or change '{TARGET_ATTRIBUTE}'",
        )


def load_text(
    ctx: Context,
    text: str,
    name: str,
    target: str | None = None,
    first_line: int = 1,
    blobs: Sequence[bytes] = (),
) -> ModuleOp:
    """Parses and verifies `text`, which starts on `first_line` of its file."""
    try:
        module = parse_module(ctx, text, name, first_line, blobs)
    except InputError as error:
        if name.endswith((".mu", ".cu")):
            error.notes.append(
                Note("this reads IR; musa-translate --import-musa makes it from C++")
            )
        raise
    set_target(module, target)
    verify(module)
    return module


def _pieces(text: str) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        end = text.find("\n", start, start + _PIECE_BYTES) + 1 or start + _PIECE_BYTES
        yield text[start:end].encode()
        start = end


def _unsaved(label: str, text: str, blobs: Sequence[bytes] = ()) -> Text:
    name = Unsaved(label)
    name.text = normalize(text)
    return Text(name.text, name, blobs)


def text_of(source: str | Path | MlirObject | Text) -> Text:
    if isinstance(source, Text):
        return source
    if isinstance(source, Path):
        return _read_file(source, cuts_blobs=True)
    if isinstance(source, MlirObject):
        return _unsaved("<module>", *text_and_blobs(source))
    if not isinstance(source, str):
        raise UsageError(f"expected IR text, a Path or a module, got {type(source).__name__}")
    if source.endswith(".mlir") and "\n" not in source:
        raise UsageError(f"a string is read as IR text; pass Path({source!r}) to read that file")
    if "\n{-#" in source:
        with suppress(ValueError):
            data, blobs = cut_blobs(_pieces(source))
            return _unsaved("<string>", data.decode(), blobs)
    return _unsaved("<string>", source)


def as_it_is_now(source: IrSource) -> ModuleOp | Text:
    """What later edits to the file or module do not change."""
    return source.clone() if isinstance(source, ModuleOp) else text_of(source)


@deep_recursion()
def load_module(
    source: IrSource, *, target: str | None = None, dialects: Sequence[Dialect] = ()
) -> ModuleOp:
    """Verified IR from text, from a file or from a module, which is cloned."""
    if isinstance(source, ModuleOp):
        # Its ops may have been built before their dialect was patched.
        patch_all_dialects()
        module = source.clone()
        set_target(module, target)
        verify(module)
        return module
    text, name, blobs = text_of(source)
    return load_text(make_context(dialects=dialects), text, name, target, blobs=blobs)
