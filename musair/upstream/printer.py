"""Prints modules so that they parse back, resources included."""

from io import StringIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer

from musair.upstream.patches import core  # noqa: F401
from musair.upstream.resources import Resource

__all__ = ["print_module"]


class _Printer(Printer):
    def __init__(self, stream: StringIO, generic: bool, debuginfo: bool) -> None:
        super().__init__(stream, print_generic_format=generic, print_debuginfo=debuginfo)
        self._write = stream.write  # type: ignore[method-assign,assignment]
        self._blobs: dict[str, tuple[bytes, bytes]] = {}

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        # Columns are only tracked for a kind of diagnostic that we never print.
        if "\n" in text:
            super().print_string(text, indent=indent)
        else:
            self._write(text)

    def print_resource_handle(self, dialect: str, handle: str) -> None:
        if isinstance(handle, Resource) and handle.data is not None:
            # Ops from two files may use one name for different data.
            blob = handle.header, handle.data
            handle = str(handle)
            while self._blobs.setdefault(handle, blob) != blob:
                handle += "_"
        self.print_identifier_or_string_literal(handle)

    def print_resources(self) -> None:
        if not self._blobs:
            return
        self._write("\n{-#\n  dialect_resources: {\n    builtin: {")
        for index, (name, (header, data)) in enumerate(self._blobs.items()):
            self._write(",\n      " if index else "\n      ")
            self.print_identifier_or_string_literal(name)
            self._write(f': "0x{header.hex().upper()}{data.hex().upper()}"')
        self._write("\n    }\n  }\n#-}\n")


def print_module(module: ModuleOp, *, generic: bool = False, debuginfo: bool = False) -> str:
    """The text of `module`. Unlike `str(module)`, it holds the data of `dense_resource`."""
    stream = StringIO()
    printer = _Printer(stream, generic, debuginfo)
    printer.print_op(module)
    stream.write("\n")
    printer.print_resources()
    return stream.getvalue()
