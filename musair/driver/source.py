"""From a file, text or module to verified IR."""

import re
import sys
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr

from musair.diagnostics import InputError, Note, Unsaved, UsageError, remember_source
from musair.dialects.traits import TARGET_ATTRIBUTE
from musair.driver.context import make_context
from musair.driver.passes import verify
from musair.hardware.targets import TARGETS
from musair.support.recursion import deep_recursion
from musair.support.text import decode, normalize
from musair.upstream import patch_all_dialects
from musair.upstream.locations import error_at
from musair.upstream.parser import parse_module

_BYTECODE_MAGIC = b"ML\xefR"
_STRAY = re.compile("[\udc80-\udcff]")


def _decode(data: bytes, name: str) -> str:
    if data.startswith(_BYTECODE_MAGIC):
        raise InputError(f"{name} is MLIR bytecode; turn it into text with mlir-opt")
    # A stray byte becomes MLIR's own escape, so that a string keeps its bytes.
    text = decode(data, "surrogateescape")
    return text if text.isascii() else _STRAY.sub(lambda s: f"\\{ord(s[0]) & 0xFF:02X}", text)


def read_source(path: str | Path) -> tuple[str, str]:
    """The text of a file, and the name that diagnostics give it. `-` is standard input."""
    from_stdin = str(path) == "-"
    # A path need not be UTF-8, but the locations that hold its name must be.
    name = "<stdin>" if from_stdin else str(path).encode("utf-8", "replace").decode()
    try:
        data = sys.stdin.buffer.read() if from_stdin else Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    text = _decode(data, name)
    remember_source(name, text)
    return text, name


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
    ctx: Context, text: str, name: str, target: str | None = None, first_line: int = 1
) -> ModuleOp:
    """Parses and verifies `text`, which starts on `first_line` of its file."""
    try:
        module = parse_module(ctx, text, name, first_line)
    except InputError as error:
        if name.endswith((".mu", ".cu")):
            error.notes.append(
                Note("this reads IR; musa-translate --import-musa makes it from C++")
            )
        raise
    set_target(module, target)
    verify(module)
    return module


def text_of(source: str | Path) -> tuple[str, str]:
    """IR text or that of a file, and the name that diagnostics give it."""
    if isinstance(source, Path):
        return read_source(source)
    if not isinstance(source, str):
        raise UsageError(f"expected IR text, a Path or a module, got {type(source).__name__}")
    if source.endswith(".mlir") and "\n" not in source:
        raise UsageError(f"a string is read as IR text; pass Path({source!r}) to read that file")
    name = Unsaved("<string>")
    name.text = normalize(source)
    return name.text, name


@deep_recursion()
def load_module(source: str | Path | ModuleOp, *, target: str | None = None) -> ModuleOp:
    """Verified IR from text, from a file or from a module, which is cloned."""
    if isinstance(source, ModuleOp):
        # Its ops may have been built before their dialect was patched.
        patch_all_dialects()
        module = source.clone()
        set_target(module, target)
        verify(module)
        return module
    return load_text(make_context(), *text_of(source), target)
