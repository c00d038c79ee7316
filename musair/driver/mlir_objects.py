"""Reads a module of MLIR's Python bindings, as torch-mlir gives, without printing its weights.

The bindings show a resource's data only in bytecode. So the ops come from text that is printed
without resources, and the data from the sections that MLIR's "Bytecode Format" page describes.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

from musair.upstream.resources import stand_in

BYTECODE_MAGIC = b"ML\xefR"
_LATEST_VERSION = 6
_STRINGS, _RESOURCES, _RESOURCE_OFFSETS = 0, 5, 6
_IS_ALIGNED = 0x80
_BLOB = 0
_EMPTY_METADATA = re.compile(r"\{-#\s*#-\}\s*\Z")


@runtime_checkable
class MlirObject(Protocol):
    """A `Module` or `Operation`. Each project has a copy of the bindings, with its own classes."""

    @property
    def operation(self) -> Any: ...


class _Blob(NamedTuple):
    name: bytes
    alignment: int
    data: bytes


class _Stream:
    """A file for `write_bytecode`. Each blob is written at once, so reading it copies nothing."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._starts: list[int] = []
        self.size = self.at = 0

    def write(self, part: bytes) -> None:
        self._parts.append(bytes(part))
        self._starts.append(self.size)
        self.size += len(part)

    def read(self, count: int) -> bytes:
        end, found = self.at + count, []
        if end > self.size:
            raise EOFError("MLIR's bytecode ends too early")
        while self.at < end:
            number = bisect_right(self._starts, self.at) - 1
            start = self._starts[number]
            found.append(self._parts[number][self.at - start : end - start])
            self.at += len(found[-1])
        return b"".join(found)

    def number(self) -> int:
        """The first byte ends in a zero for each byte that follows."""
        first = self.read(1)
        if not first[0]:
            return int.from_bytes(self.read(8), "little")
        count = (first[0] & -first[0]).bit_length()
        return int.from_bytes(first + self.read(count - 1), "little") >> count


def _sections(stream: _Stream) -> dict[int, range]:
    while stream.read(1) != b"\0":  # The producer's name.
        pass
    sections = {}
    while stream.at < stream.size:
        kind, size = stream.read(1)[0], stream.number()
        if kind & _IS_ALIGNED:
            alignment = stream.number()
            stream.at += -stream.at % alignment
        sections[kind & ~_IS_ALIGNED] = range(stream.at, stream.at + size)
        stream.at += size
    return sections


def _strings(stream: _Stream, section: range) -> list[bytes]:
    stream.at = section.start
    sizes = [stream.number() for _ in range(stream.number())]
    return [stream.read(size)[:-1] for size in reversed(sizes)]


def _entries(stream: _Stream, section: range) -> Iterator[tuple[int, int, bool]]:
    """Each resource's key and size, and whether it is the blob of a dialect."""
    stream.at = section.start
    external_groups = stream.number()
    while stream.at < section.stop:
        _, count = stream.number(), stream.number()
        for _ in range(count):
            key, size, kind = stream.number(), stream.number(), stream.read(1)[0]
            # One that is only declared has no size.
            yield key, size, kind == _BLOB and size > 0 and external_groups <= 0
        external_groups -= 1


def _blobs(stream: _Stream) -> Iterator[_Blob]:
    sections = _sections(stream)
    if _RESOURCES not in sections:
        return
    names, end = _strings(stream, sections[_STRINGS]), sections[_RESOURCES].start
    for key, size, is_blob in list(_entries(stream, sections[_RESOURCE_OFFSETS])):
        stream.at, end = end, end + size
        if is_blob:
            alignment, length = stream.number(), stream.number()
            stream.at = end - length  # Past the padding.
            yield _Blob(names[key], alignment, stream.read(length))


def _quoted(name: bytes) -> str:
    escaped = re.sub(rb"[^\w.]", lambda found: b"\\%02X" % found[0][0], name)
    return f'"{escaped.decode()}"'


def text_and_blobs(source: MlirObject) -> tuple[str, list[bytes]]:
    """What `str(source)` gives, with stand-ins for the data of resources, and that data."""
    operation, stream = source.operation, _Stream()
    try:
        text = operation.get_asm(large_resource_limit=0)
    except TypeError:  # Older bindings cannot leave resources out.
        return operation.get_asm(), []
    if "dense_resource" not in text:
        return text, []
    operation.write_bytecode(stream)
    if stream.read(len(BYTECODE_MAGIC)) != BYTECODE_MAGIC or stream.number() > _LATEST_VERSION:
        return operation.get_asm(), []
    blobs = list(_blobs(stream))
    lines = ",\n".join(
        f'  {_quoted(name)}: "{stand_in(alignment, number)}"'
        for number, (name, alignment, _) in enumerate(blobs)
    )
    metadata = f"{{-# dialect_resources: {{ builtin: {{\n{lines}\n}} }} #-}}\n"
    return _EMPTY_METADATA.sub("", text) + metadata, [blob.data for blob in blobs]
