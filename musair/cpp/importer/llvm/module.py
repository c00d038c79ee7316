"""A module's variables and function headers. Bodies are read only when they are needed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from musair.cpp.importer.llvm.debug_info import DebugInfo
from musair.cpp.importer.llvm.syntax import Cursor, TypeTable
from musair.cpp.importer.llvm.tokens import NAME, name_of
from musair.cpp.importer.ssa import Place, Value, base_and_offset, constant, unsupported
from musair.cpp.importer.ssa.types import I64, Type, member_of
from musair.cpp.libraries import is_our_header
from musair.diagnostics import InputError

# The text may have a hundred megabytes. A search is fast if its pattern starts with plain text.
_TYPE = re.compile(rf"\n(%{NAME}) = type (.*)")
_VARIABLE = re.compile(rf"\n(@{NAME}) = (.*)")
_FUNCTION = re.compile(rf"\n(define ([^@\n]*)(@{NAME})\(.*)\n")
_KERNEL_NOTE = re.compile(rf'(@{NAME}), !"kernel"')
_ALWAYS_INLINE = re.compile(r"\nattributes (#\d+) = { alwaysinline ")
# A variable's linkage and the words after it, up to its type.
_LINKAGE = re.compile(r"((?:[\w()]+ )*?)(?:global|constant|alias) ")
_SUBPROGRAM = re.compile(r"!dbg (!\d+)")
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

    @cached_property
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


class _Unit(NamedTuple):
    """One file's text, cut up. A function is its token, header and body. `rest` has all else."""

    functions: list[tuple[str, str, str]]
    variables: list[tuple[str, str]]
    linkages: dict[str, set[str]]
    rest: str

    @staticmethod
    def of(text: str) -> _Unit:
        functions, linkages, between, at = [], {}, [], 0
        text = text if text.startswith(";") else f"\n{text}"
        while found := _FUNCTION.search(text, at):
            if (end := text.find("\n}", found.start(1))) < 0:
                break
            header, words, token = found.groups()
            functions.append((token, header, text[found.end() : end + 1]))
            linkages[name_of(token)] = set(words.split())
            between.append(text[at : found.start()])
            at = end + 2
        variables = _VARIABLE.findall(rest := "".join([*between, text[at:]]))
        for token, line in variables:
            if linkage := _LINKAGE.match(line):
                linkages[name_of(token)] = set(linkage[1].split())
        return _Unit(functions, variables, linkages, rest)


def _with_suffix(text: str, names: Sequence[str], suffix: str) -> str:
    """Renames what is private to a file. clang itself numbers names, as in `.str.1`."""
    renamed = set(names)

    def rename(found: re.Match[str]) -> str:
        token = found[0]
        if token[0] != "@" or name_of(token) not in renamed:
            return token
        return f'{token[:-1]}{suffix}"' if token.endswith('"') else token + suffix

    return re.sub(rf'@{NAME}|"[^"\n]*"', rename, text)


class Module:
    """The device code of one source file, or of several that are linked together."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.functions: dict[str, Definition] = {}
        self.variables: dict[str, Variable] = {}
        self.files: set[str] = set()
        self._aliases: dict[str, str] = {}
        # For each text, the names that are others here.
        self.renamed: list[dict[str, str]] = []
        self._firm: set[str] = set()
        is_linked = len(texts) > 1
        for text in texts:
            unit, suffix = _Unit.of(text), f".file{len(self.renamed)}"
            own = [n for n, words in unit.linkages.items() if is_linked and self._is_own(n, words)]
            self.renamed.append({name: name + suffix for name in own})
            self._add(_Unit.of(_with_suffix(text, own, suffix)) if own else unit, unit.linkages)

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

    def _add(self, unit: _Unit, linkages: Mapping[str, set[str]]) -> None:
        firm = {name for name, linkage in linkages.items() if _is_firm(linkage)} - self._firm
        self._firm |= firm
        types = TypeTable(dict(_TYPE.findall(unit.rest)))
        debug = DebugInfo(unit.rest)
        self.files |= debug.files()
        for definition in _definitions(unit, types, debug):
            if definition.symbol in firm or definition.symbol not in self.functions:
                self.functions[definition.symbol] = definition
        for token in _KERNEL_NOTE.findall(unit.rest):
            if kernel := self.functions.get(name_of(token)):
                kernel.is_kernel = True
        for token, rest in unit.variables:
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


def _definitions(unit: _Unit, types: TypeTable, debug: DebugInfo) -> Iterator[Definition]:
    inlined = set(_ALWAYS_INLINE.findall(unit.rest))
    for token, header, body in unit.functions:
        definition = Definition(name_of(token), header, body, types, debug)
        definition.is_kernel = " ptx_kernel " in header
        definition.always_inlines = not inlined.isdisjoint(header.split())
        if subprogram := _SUBPROGRAM.search(header):
            definition.source_name, definition.position = debug.function(subprogram[1])
        yield definition
