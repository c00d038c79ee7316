"""The link to the C++ process. library/python.cpp is the other side."""

from __future__ import annotations

import mmap
import os
import resource
import select
import socket
import struct
import time
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from musair.diagnostics import Fault, FaultKind, InputError, Position
from musair.runtime.arrays import Array

_SOCKET, _STAGING, ARENA = 3, 4, 5
STDOUT, STDERR = 1, 2
# As a result: the program makes the call again, and lets its other threads call meanwhile.
ASK_AGAIN = -1
_LONGEST_MESSAGE = 1 << 16
_STAGING_BYTES = 1 << 22
_OWN_THREADS_NAME = b"musair\n"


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


class Call(NamedTuple):
    """`text` is the caller's file, unless the call has another use for it."""

    name: str
    text: str
    position: Position | None
    thread: int
    words: tuple[int, ...]
    # Whether the null stream is the thread's own.
    is_per_thread: bool = False


@lru_cache(maxsize=4096)
def _position(file: str, line: int, column: int, function: bytes) -> Position:
    return Position(file, line, column, function.decode(errors="replace") or None)


def _leave() -> NoReturn:
    """The program has gone, and nobody is left to report to."""
    os._exit(0)


class Channel:
    """Requests can be made only while the program waits for a result, which `is_waiting` says."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=_SOCKET)
        self.position: Position | None = None
        self.is_waiting = False
        # How long the program has run between its calls.
        self.idle_seconds = 0.0
        self._unprinted: list[tuple[bytes, int]] = []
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

    def _send(self, request: HostRequest, *words: int) -> None:
        try:
            self._socket.send(struct.pack("5q", request, *words, *[0] * (4 - len(words))))
        except ConnectionError:
            _leave()

    def next_call(self, seconds: float | None) -> Call | None:
        """None if the program made none for that long."""
        start = time.monotonic()
        if seconds is not None and (
            seconds <= 0 or not select.select([_SOCKET], [], [], seconds)[0]
        ):
            return None
        name, raw_text, raw_function, rest = self._receive().split(b"\0", 3)
        self.idle_seconds += time.monotonic() - start
        line, column, thread, is_per_thread, *words = struct.unpack(f"{len(rest) // 8}q", rest)
        text = raw_text.decode(errors="replace")
        self.position = _position(text, line, column, raw_function) if line else None
        return Call(name.decode(), text, self.position, thread, tuple(words), bool(is_per_thread))

    def request(self, request: HostRequest, *words: int) -> int:
        self._send(request, *words)
        return int.from_bytes(self._receive(), "little", signed=True)

    def begin_call(self) -> None:
        self.is_waiting = True
        while self._unprinted:
            self.print(*self._unprinted.pop(0))

    def give_result(self, result: int, *, awaits_exit: bool, is_busy: bool) -> None:
        """`awaits_exit` says that something would be lost if the program's exit went unseen.

        `is_busy` says that there is unfinished work.
        """
        self.is_waiting = False
        self._send(HostRequest.RETURN, result, awaits_exit, is_busy)

    def take_unprinted(self) -> bytes:
        unprinted, self._unprinted = self._unprinted, []
        return b"".join(text for text, _ in unprinted)

    def _move(self, request: HostRequest, address: int, size: int) -> None:
        if (moved := self.request(request, address, size)) < size:
            verb = "read" if request is HostRequest.READ else "written"
            message = f"host memory at {address + moved:#x} cannot be {verb}"
            raise Fault(FaultKind.INVALID_ACCESS, message, self.position)

    def read(self, address: int, count: int) -> Array:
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

    def _stage(self, request: HostRequest, address: int, data: Array | bytes) -> None:
        for start in range(0, len(data), self._staging_bytes):
            piece = memoryview(data)[start : start + self._staging_bytes]  # type: ignore[arg-type, unused-ignore]
            self._move(request, address + start, os.pwrite(_STAGING, piece, 0))

    def write(self, address: int, data: Array | bytes) -> None:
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
        for start in range(0, len(text), self._staging_bytes):
            size = os.pwrite(_STAGING, text[start : start + self._staging_bytes], 0)
            if error := self.request(HostRequest.PRINT, descriptor, size):
                return error
        return 0
