"""The link to the C++ process. library/python.cpp is the other side."""

from __future__ import annotations

import mmap
import os
import resource
import select
import socket
import struct
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from musair.diagnostics import Fault, FaultKind, InputError, Position
from musair.runtime.arrays import Array

_SOCKET, _STAGING, ARENA = 3, 4, 5
STDOUT, STDERR = 1, 2
# As a result: the program makes the call again, and lets its other threads call meanwhile.
ASK_AGAIN = -1
_LONGEST_MESSAGE = 1 << 16
_STAGING_BYTES = 1 << 22
_RECENT_CALLS = 256
_OWN_THREADS_NAME = b"musair\n"
# As in library/attachments.h.
_PAGE_BYTES, _MOST_ATTACHED, _MOST_ARGUMENTS = 4096, 1 << 15, 128
# The two halves of the header in library/python.h, and the start of a message to the program.
_HEADER, _PLACE = struct.Struct("5q"), struct.Struct("4q")
_LENGTH = struct.Struct("q")
_REQUEST = struct.Struct("6q")


class HostRequest(IntEnum):
    RETURN = 0
    READ = 1
    WRITE = 2
    PRINT = 3
    MAP = 4
    SEAL = 5
    UNMAP = 6
    CALL = 7
    FLIP = 8
    WATCH = 9
    FRAMES = 10
    LEARN = 11


_RETURN = HostRequest.RETURN.value


@dataclass(eq=False, slots=True)
class Call:
    """`text` is the caller's file, unless the call has another use for it.

    Recent calls that differ only in what is attached to them are one object.
    """

    name: str
    text: str
    # The position that the program gives, which for a macro is where the call ends.
    end: Position | None
    thread: int
    words: tuple[int, ...]
    # Whether the null stream is the thread's own.
    is_per_thread: bool = False
    # The addresses of what may be written with no request, and of what is attached, or 0.
    writable_at: int = 0
    attached_at: int = 0
    position: Position | None = None


class _Site(NamedTuple):
    """What the calls from one place have in common."""

    name: str
    text: str
    position: Position | None
    is_per_thread: bool
    words: struct.Struct


@lru_cache(maxsize=4096)
def _site(data: bytes) -> _Site:
    count, line, column, is_per_thread = _PLACE.unpack_from(data)
    name, text, function, _ = data[_PLACE.size :].decode(errors="replace").split("\0")
    position = Position(text, line, column, function or None) if line else None
    return _Site(name, text, position, bool(is_per_thread), struct.Struct(f"{count}q"))


@lru_cache(maxsize=_RECENT_CALLS)
def _call(data: bytes) -> Call:
    _, thread, writable_at, attached_at, offset = _HEADER.unpack_from(data)
    name, text, end, is_per_thread, layout = _site(data[_HEADER.size : offset])
    words = layout.unpack_from(data, offset)
    return Call(name, text, end, thread, words, is_per_thread, writable_at, attached_at, end)


@lru_cache(maxsize=4096)
def _splitter(sizes: tuple[int, ...]) -> Callable[[bytes], tuple[Any, ...]]:
    return struct.Struct("".join(f"{size}s" for size in sizes)).unpack


def _leave() -> NoReturn:
    """The program has gone, and nobody is left to report to."""
    os._exit(0)


class Channel:
    """Requests can be made only while the program waits for a result, which `is_waiting` says.

    Most calls need none. A small source of a copy and a launch's arguments are attached to the
    call, and a small result goes with the next message, if its place was found writable.
    """

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=_SOCKET)
        self.position: Position | None = None
        self.is_waiting = False
        # How long the program has run between its calls while there was unfinished work.
        self.idle_seconds = 0.0
        self._is_busy = False
        self._unprinted: list[tuple[bytes, int]] = []
        # One thread may print while another draws a progress bar.
        self._printing = threading.RLock()
        # Each has its address. What is attached holds only until the program's memory may change.
        self._attached_at, self._attached = 0, b""
        self._unwritten_at, self._unwritten = 0, b""
        self._writable_at = 0
        # The sizes of arguments that the program has been told, by a kernel's stand-in.
        self._signatures: dict[int, tuple[int, ...]] = {}
        # The limit on a file's size holds for the staging file too.
        limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        is_roomy = limit == resource.RLIM_INFINITY or limit > _STAGING_BYTES
        self._staging_bytes = _STAGING_BYTES if is_roomy else limit
        if not self._staging_bytes:
            raise InputError("libmusart cannot work under a file size limit of 0; raise ulimit -f")

    @property
    def program_id(self) -> int:
        """That of its process."""
        credentials = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int(struct.unpack("3i", credentials)[0])

    def program_threads(self) -> int:
        """How many threads the program has, besides those of libmusart."""
        count = 0
        for name in Path(f"/proc/{self.program_id}/task").glob("*/comm"):
            with suppress(OSError):
                count += name.read_bytes() != _OWN_THREADS_NAME
        return count

    def _receive(self) -> bytes:
        try:
            return self._socket.recv(_LONGEST_MESSAGE) or _leave()
        except ConnectionError:
            _leave()

    def _send(self, request: int, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> None:
        message = _REQUEST.pack(request, a, b, c, d, self._unwritten_at) + self._unwritten
        self._attached_at, self._unwritten_at, self._unwritten = 0, 0, b""
        try:
            self._socket.send(message)
        except ConnectionError:
            _leave()

    def next_call(self, seconds: float | None) -> Call | None:
        """None if the program made none for that long."""
        start = self._is_busy and time.monotonic()
        if seconds is not None and (
            seconds <= 0 or not select.select([_SOCKET], [], [], seconds)[0]
        ):
            return None
        data = self._receive()
        if start:
            self.idle_seconds += time.monotonic() - start
        (length,) = _LENGTH.unpack_from(data)
        call, self._attached = _call(data[:length]), data[length:]
        self._writable_at, self._attached_at = call.writable_at, call.attached_at
        return call

    def request(self, request: HostRequest, *words: int) -> int:
        # It may unmap the page.
        self._writable_at = 0
        self._send(request, *words)
        return int.from_bytes(self._receive(), "little", signed=True)

    def begin_call(self) -> None:
        self.is_waiting = True
        while self._unprinted:
            self.print(*self._unprinted.pop(0))

    def give_result(self, result: int, awaits_exit: bool, is_busy: bool) -> None:
        """`awaits_exit` says that something would be lost if the program's exit went unseen.

        `is_busy` says that there is unfinished work.
        """
        self.is_waiting, self._is_busy = False, is_busy
        self._send(_RETURN, result, awaits_exit, is_busy)

    def take_unprinted(self) -> bytes:
        unprinted, self._unprinted = self._unprinted, []
        return b"".join(text for text, _ in unprinted)

    def _move(self, request: HostRequest, address: int, size: int) -> None:
        if (moved := self.request(request, address, size)) < size:
            verb = "read" if request is HostRequest.READ else "written"
            message = f"host memory at {address + moved:#x} cannot be {verb}"
            raise Fault(FaultKind.INVALID_ACCESS, message, self.position)

    def read(self, address: int, count: int) -> Array:
        if address and address == self._attached_at and count == len(self._attached):
            return np.frombuffer(self._attached, np.uint8)
        data = np.empty(count, np.uint8)
        for start in range(0, count, self._staging_bytes):
            piece = data[start : start + self._staging_bytes]
            self._move(HostRequest.READ, address + start, len(piece))
            os.preadv(_STAGING, [piece.data], 0)
        return data

    def gather(self, addresses: Sequence[int], counts: Sequence[int]) -> list[bytes]:
        """Pieces that lie within a page's length take one request, since no gap can be unmapped."""
        pieces = list(zip(addresses, counts, strict=True))
        low, high = min(addresses, default=0), max(map(sum, pieces), default=0)
        if high - low > mmap.PAGESIZE:
            return [self.read(*each).tobytes() for each in pieces]
        data = self.read(low, high - low).tobytes()
        return [data[address - low :][:count] for address, count in pieces]

    def attached_arguments(
        self, kernel: int, pointers: int, sizes: tuple[int, ...]
    ) -> tuple[bytes, ...] | None:
        """None if they must be read. Then those of the kernel's later launches will be attached."""
        if self._signatures.get(kernel) == sizes:
            is_attached = pointers and pointers == self._attached_at
            return _splitter(sizes)(self._attached) if is_attached else None
        data = np.array(sizes).astype(np.uint16).tobytes()
        is_small = sum(sizes) <= _MOST_ATTACHED and len(sizes) <= _MOST_ARGUMENTS
        if is_small and len(data) <= self._staging_bytes:
            os.pwrite(_STAGING, data, 0)
            self.request(HostRequest.LEARN, kernel, len(sizes))
            self._signatures[kernel] = sizes
        return None

    def _stage(self, request: HostRequest, address: int, data: Array | bytes) -> None:
        for start in range(0, len(data), self._staging_bytes):
            piece = memoryview(data)[start : start + self._staging_bytes]  # type: ignore[arg-type, unused-ignore]
            self._move(request, address + start, os.pwrite(_STAGING, piece, 0))

    def write(self, address: int, data: Array | bytes) -> None:
        fits = address == self._writable_at and address % _PAGE_BYTES + len(data) <= _PAGE_BYTES
        if address and fits and not self._unwritten_at:
            self._attached_at, self._unwritten_at = 0, address
            self._unwritten = data if isinstance(data, bytes) else data.tobytes()
        else:
            self._stage(HostRequest.WRITE, address, data)

    def flip(self, address: int, bits: Array) -> None:
        self._stage(HostRequest.FLIP, address, bits)

    def watch(self, ranges: Sequence[tuple[int, int]]) -> None:
        """Has the program ask before it touches these addresses."""
        os.pwrite(_STAGING, np.array(ranges, np.uint64).tobytes(), 0)
        self.request(HostRequest.WATCH, len(ranges))

    def frames(self) -> str:
        """The call stack of the thread that is waiting."""
        return os.fsdecode(os.pread(_STAGING, self.request(HostRequest.FRAMES), 0))

    def get(self, address: int, format: str) -> tuple[int, ...]:
        return struct.unpack(format, self.read(address, struct.calcsize(format)).tobytes())

    def print(self, text: bytes, descriptor: int = STDOUT) -> int:
        """Goes through the program's own buffer, so that the order of all output is kept.

        Gives an error number, or 0. Text for a program that is not waiting is kept until it is.
        """
        if not self.is_waiting:
            self._unprinted.append((text, descriptor))
            return 0
        with self._printing:
            for start in range(0, len(text), self._staging_bytes):
                size = os.pwrite(_STAGING, text[start : start + self._staging_bytes], 0)
                if error := self.request(HostRequest.PRINT, descriptor, size):
                    return error
        return 0
