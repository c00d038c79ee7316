"""Prints modules so that they parse back, resources included."""

from collections.abc import Callable
from io import StringIO
from math import prod
from typing import Any

from xdsl.dialects.builtin import DenseResourceAttr, ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.printer import Printer

from musair.diagnostics import InputError, Note
from musair.upstream.patches import core  # noqa: F401
from musair.upstream.resources import Resource
from musair.upstream.verifier import verify_ops

__all__ = ["print_module"]


class ModulePrinter(Printer):
    def __init__(self, generic: bool, debuginfo: bool = False) -> None:
        self.text = StringIO()
        super().__init__(self.text, print_generic_format=generic, print_debuginfo=debuginfo)
        self._write = self.text.write  # type: ignore[method-assign,assignment]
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

    def _print_resources(self) -> None:
        if not self._blobs:
            return
        self._write("\n{-#\n  dialect_resources: {\n    builtin: {")
        for index, (name, (header, data)) in enumerate(self._blobs.items()):
            self._write(",\n      " if index else "\n      ")
            self.print_identifier_or_string_literal(name)
            self._write(f': "0x{header.hex().upper()}{data.hex().upper()}"')
        self._write("\n    }\n  }\n#-}\n")

    def text_of(self, module: ModuleOp) -> str:
        self.print_op(module)
        self._write("\n")
        self._print_resources()
        return self.text.getvalue()


class _ElidingPrinter(ModulePrinter):
    """A resource keeps its name and loses its data. Dense attributes ask for `most_elements`."""

    def __init__(
        self, generic: bool, debuginfo: bool, most_elements: int | None, most_characters: int | None
    ) -> None:
        super().__init__(generic, debuginfo)
        self.most_elements, self._most_characters = most_elements, most_characters
        self._large: list[bytes | None] = []

    def _note_size(self, attribute: Attribute) -> None:
        if isinstance(attribute, DenseResourceAttr) and self.most_elements is not None:
            resource = attribute.resource_handle.data
            if (
                isinstance(resource, Resource)
                and prod(attribute.type.get_shape()) > self.most_elements
            ):
                self._large.append(resource.data)

    def print_op(self, op: Operation) -> None:
        # Custom syntax may print one without its type, and so without `print_attribute`.
        for attribute in (*op.properties.values(), *op.attributes.values()):
            self._note_size(attribute)
        super().print_op(op)

    def print_attribute(self, attribute: Attribute) -> None:
        self._note_size(attribute)
        super().print_attribute(attribute)

    def _print_resources(self) -> None:
        large, limit = set(map(id, self._large)), self._most_characters
        for name, (header, data) in list(self._blobs.items()):
            characters = len('"0x"') + 2 * (len(header) + len(data))
            is_long = limit is not None and characters > limit
            if is_long or id(data) in large or name == "__elided__":
                del self._blobs[name]
        super()._print_resources()


def print_module(
    module: ModuleOp,
    *,
    generic: bool = False,
    debuginfo: bool = False,
    most_elements: int | None = None,
    most_characters: int | None = None,
) -> str:
    """The text of `module`. Unlike `str(module)`, it holds the data of `dense_resource`.

    It leaves out the data of constants with over `most_elements` elements, splats aside, and of
    resources whose string would have over `most_characters`.
    """
    if most_elements is None and most_characters is None:
        return ModulePrinter(generic, debuginfo).text_of(module)
    return _ElidingPrinter(generic, debuginfo, most_elements, most_characters).text_of(module)


def print_unverified(
    module: ModuleOp, verify: Callable[[ModuleOp], None] = verify_ops, **form: Any
) -> str:
    """Custom syntax takes a valid op for granted, so invalid IR is printed in generic form."""
    try:
        verify(module)
    except InputError as invalid:
        try:
            return print_module(module, **form | {"generic": True})
        except Exception:
            invalid.notes.append(Note("IR that is invalid in this way cannot be printed"))
            raise invalid from None
    return print_module(module, **form)
