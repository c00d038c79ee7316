"""A module's variables and function headers. Bodies are read only when they are needed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from musair.cpp.importer.llvm.debug_info import DebugInfo, is_our_header
from musair.cpp.importer.llvm.syntax import Cursor, TypeTable
from musair.cpp.importer.llvm.tokens import NAME, name_of
from musair.cpp.importer.ssa import Place, Value, base_and_offset, constant, unsupported
from musair.cpp.importer.ssa.types import I64, Type, member_of
from musair.diagnostics import InputError

_TYPE = re.compile(rf"^(%{NAME}) = type (.*)$", re.MULTILINE)
_VARIABLE = re.compile(rf"^(@{NAME}) = (.*)$", re.MULTILINE)
_FUNCTION = re.compile(rf"^(define [^@\n]*(@{NAME})\(.*)\n((?:[^}}\n].*\n|\n)*+)}}", re.MULTILINE)
_KERNEL_NOTE = re.compile(rf'(@{NAME}), !"kernel"')
_ALWAYS_INLINE = re.compile(r"^attributes (#\d+) = { alwaysinline ", re.MULTILINE)
# A definition's linkage and the words after it, up to a variable's type or a function's name.
_DEFINED = re.compile(
    rf"^(@{NAME}) = ((?:[\w()]+ )*?)(?:global|constant|alias) |^define ([^@\n]*)(@{NAME})",
    re.MULTILINE,
)
_HIDDEN = {"private", "internal"}
_REPLACEABLE = {"weak", "weak_odr", "linkonce", "linkonce_odr", "available_externally", "common"}
_UNDEFINED = {"external", "extern_weak"}


@dataclass
class Definition:
    """A function whose body has not been read."""

    symbol: str
    header: str
    body: str
    types: TypeTable
    debug: DebugInfo
    source_name: str = ""
    position: Place | None = None
    is_kernel: bool = False
    always_inlines: bool = False
    max_threads: int | None = None
    annotations: set[str] = field(default_factory=set)

    @property
    def is_library(self) -> bool:
        return self.position is None or self.position.is_library

    @property
    def is_ours(self) -> bool:
        """Our headers stand for instructions of the device, which wrap and shift as they say."""
        return self.position is None or is_our_header(self.position.file)


@dataclass
class Data:
    """Initial bytes, and the (offset, symbol, addend) of each pointer in them."""

    bytes: bytearray
    addresses: list[tuple[int, str, int]] = field(default_factory=list)

    def write(self, value: Value, offset: int) -> None:
        if value.op == "members":
            for index, part in enumerate(value.args):
                self.write(part, offset + member_of(value.type, index)[0])
        elif value.op == "bytes":
            data = value.info_as(bytes)
            self.bytes[offset : offset + len(data)] = data
        elif value.op == "const":
            if value.number:
                size = value.type.size
                self.bytes[offset : offset + size] = value.number.to_bytes(size, "little")
        elif value.op in ("musa.ptr_to_int", "musa.int_to_ptr"):
            self.write(value.args[0], offset)
        elif value.op != "undef":
            base, addend = base_and_offset(value)
            if base.op == "musa.int_to_ptr" and base.args[0].op == "const":
                self.write(constant(I64, base.args[0].number + addend), offset)
            elif base.op == "const":
                self.write(constant(I64, base.number + addend), offset)
            elif base.op == "address":
                self.addresses.append((offset, base.text, addend))
            else:
                raise unsupported("arithmetic on addresses in an initializer", None)


class Variable:
    """A variable at file scope, a static local or a literal. `space` is LLVM's number."""

    def __init__(self, symbol: str, text: str, types: TypeTable) -> None:
        self.symbol, self._types = symbol, types
        words = re.split(r"\b(global|constant) ", text, maxsplit=1)
        space = re.search(r"addrspace\((\d+)\)", words[0])
        alignment = re.search(r', align (\d+)[^"]*$', text)
        self._rest = words[2]
        self.space = int(space[1]) if space else 0
        self.is_defined = not _UNDEFINED & set(words[0].split())
        self.is_constant = words[1] == "constant" and "externally_initialized" not in words[0]
        self.is_managed = 'section "musair.managed"' in text[-200:]
        self.has_addresses = "@" in self._rest
        self.alignment = int(alignment[1]) if alignment else 1

    @cached_property
    def type(self) -> Type:
        return Cursor(self._rest, self._types).type()

    @cached_property
    def initializer(self) -> Value:
        cursor = Cursor(self._rest, self._types)
        return cursor.value(cursor.type())

    @property
    def is_blank(self) -> bool:
        """Lets a large array of zeros do without its bytes."""
        return self.initializer.op == "undef" or self.initializer is constant(self.type, 0)

    @cached_property
    def data(self) -> Data:
        data = Data(bytearray(self.type.size))
        data.write(self.initializer, 0)
        return data


class Module:
    """The device code of one source file, or of several that are linked together."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.functions: dict[str, Definition] = {}
        self.variables: dict[str, Variable] = {}
        self.files: set[str] = set()
        self._aliases: dict[str, str] = {}
        self._renamed: list[dict[str, str]] = []
        self._firm: set[str] = set()
        for text in texts:
            linkages = {
                name_of(variable or function): set((before or after).split())
                for variable, before, after, function in _DEFINED.findall(text)
            }
            self._add(self._with_own_names(text, linkages, len(texts) > 1), linkages)

    def symbol(self, unit: int, name: str) -> str:
        """What the `unit`-th text's `name` is called here."""
        return self._renamed[unit].get(name, name)

    def function(self, symbol: str) -> Definition | None:
        return self.functions.get(self._aliases.get(symbol, symbol))

    def string_at(self, pointer: Value) -> bytes | None:
        """The literal that `pointer` is known to point to."""
        base, offset = base_and_offset(pointer)
        variable = self.variables.get(base.text) if base.op == "address" else None
        if variable is None or not (variable.is_constant and variable.is_defined):
            return None
        text, end, _ = variable.data.bytes[offset:].partition(b"\0")
        return bytes(text) if end and offset >= 0 else None

    def _is_own(self, name: str, linkage: set[str]) -> bool:
        """Whether the next file's `name` is another thing than what has this name so far."""
        if linkage & _HIDDEN:
            return True
        if name not in self._firm or not _is_firm(linkage):
            return False
        # clang exports static kernels and variables, and kernel templates, for the host to find.
        function = self.functions.get(name)
        if function.is_kernel if function else name.startswith("_Z"):
            return True
        plain = function.source_name if function else name
        raise InputError(
            f"'{plain}' is defined in the device code of two files; make it static or inline",
            function.position if function else None,
        )

    def _with_own_names(self, text: str, linkages: Mapping[str, set[str]], is_linked: bool) -> str:
        """Renames what is private to this file, so that it clashes with no other file."""
        # clang itself numbers names, as in `.str.1`.
        suffix = f".file{len(self._renamed)}"
        own = [name for name in linkages if is_linked and self._is_own(name, linkages[name])]
        self._renamed.append(renamed := {name: name + suffix for name in own})
        if not renamed:
            return text

        def rename(found: re.Match[str]) -> str:
            token = found[0]
            if token[0] != "@" or name_of(token) not in renamed:
                return token
            return f'{token[:-1]}{suffix}"' if token.endswith('"') else token + suffix

        return re.sub(rf'@{NAME}|"[^"\n]*"', rename, text)

    def _add(self, text: str, linkages: Mapping[str, set[str]]) -> None:
        firm = {name for name, linkage in linkages.items() if _is_firm(linkage)} - self._firm
        self._firm |= firm
        types = TypeTable(dict(_TYPE.findall(text)))
        debug = DebugInfo(text)
        self.files |= debug.files()
        for definition in _definitions(text, types, debug):
            if definition.symbol in firm or definition.symbol not in self.functions:
                self.functions[definition.symbol] = definition
        for token in _KERNEL_NOTE.findall(text):
            if kernel := self.functions.get(name_of(token)):
                kernel.is_kernel = True
        for token, rest in _VARIABLE.findall(text):
            symbol = name_of(token)
            if re.match(r"[\w ]*\balias ", rest):
                self._aliases[symbol] = name_of(re.findall(f"@{NAME}", rest)[-1])
            elif (
                symbol in firm or not (known := self.variables.get(symbol)) or not known.is_defined
            ):
                self.variables[symbol] = Variable(symbol, rest, types)
        if annotations := self.variables.pop("llvm.global.annotations", None):
            for entry in annotations.initializer.args:
                self._annotate(*entry.args)
        for symbol in ("llvm.used", "llvm.compiler.used"):
            self.variables.pop(symbol, None)
        for symbol in ("llvm.global_ctors", "llvm.global_dtors"):
            if table := self.variables.get(symbol):
                function = self.function(table.data.addresses[0][1])
                what = "code that runs when the program starts or ends"
                raise unsupported(what, function.position if function else None)

    def _annotate(self, subject: Value, note: Value, *rest: Value) -> None:
        if subject.op == "address" and (function := self.functions.get(subject.text)):
            function.annotations.add(text := (self.string_at(note) or b"").decode())
            if text == "launch_bounds":
                bounds = self.variables[rest[-1].text].initializer
                function.max_threads = bounds.args[0].number if bounds.args else None


def _is_firm(linkage: set[str]) -> bool:
    """Whether this is a definition that other files see, and that none of them can replace."""
    return not linkage & (_HIDDEN | _REPLACEABLE | _UNDEFINED | {"appending"})


def _definitions(text: str, types: TypeTable, debug: DebugInfo) -> Iterator[Definition]:
    inlined = set(_ALWAYS_INLINE.findall(text))
    for header, token, body in _FUNCTION.findall(text):
        definition = Definition(name_of(token), header, body, types, debug)
        definition.is_kernel = " ptx_kernel " in header
        definition.always_inlines = not inlined.isdisjoint(header.split())
        if subprogram := re.search(r"!dbg (!\d+)", header):
            definition.source_name = debug.name(subprogram[1])
            definition.position = debug.position(subprogram[1])
        yield definition
