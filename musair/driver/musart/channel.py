"""The link to the C++ process. musair/cpp/musart/python.cpp is the other side."""

from __future__ import annotations

import os
import select
import socket
import struct
import threading
from enum import IntEnum
from typing import NamedTuple, NoReturn

import numpy as np

from musair.diagnostics import Fault, FaultKind, Position
from musair.runtime.arrays import Array

_SOCKET, _STAGING, ARENA = 3, 4, 5
_STDOUT, _STDERR = 1, 2
_LONGEST_MESSAGE = 1 << 16
_STAGING_BYTES = 1 << 22


class Request(IntEnum):
    RETURN = 0
    EXIT = 1
    READ = 2
    WRITE = 3
    PRINT = 4
    MAP = 5
    PROTECT = 6
    CALL = 7


class Call(NamedTuple):
    """`text` is the caller's file, unless the call has another use for it."""

    name: str
    text: str
    position: Position | None
    thread: int
    words: tuple[int, ...]


def _leave() -> NoReturn:
    os._exit(0)


def _leave_with_the_program() -> None:
    watch = select.poll()
    watch.register(_SOCKET, select.POLLRDHUP)
    watch.poll()
    _leave()


class Channel:
    """Requests can be made only while the program waits for a result, which `is_waiting` says."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=_SOCKET)
        self.position: Position | None = None
        self.is_waiting = False
        threading.Thread(target=_leave_with_the_program, daemon=True).start()

    def _receive(self) -> bytes:
        try:
            return self._socket.recv(_LONGEST_MESSAGE) or _leave()
        except ConnectionError:
            _leave()

    def _send(self, request: Request, *words: int) -> None:
        try:
            self._socket.send(struct.pack("5q", request, *words, *[0] * (4 - len(words))))
        except ConnectionError:
            _leave()

    def next_call(self, seconds: float | None) -> Call | None:
        """None if the program made none for that long."""
        if seconds is not None and (
            seconds <= 0 or not select.select([_SOCKET], [], [], seconds)[0]
        ):
            return None
        name, raw_text, rest = self._receive().split(b"\0", 2)
        line, column, thread, *words = struct.unpack(f"{len(rest) // 8}q", rest)
        text = raw_text.decode(errors="replace")
        self.position = Position(text, line, column) if line else None
        return Call(name.decode(), text, self.position, thread, tuple(words))

    def request(self, request: Request, *words: int) -> int:
        self._send(request, *words)
        return int.from_bytes(self._receive(), "little", signed=True)

    def give_result(self, result: int) -> None:
        self._send(Request.RETURN, result)
        self.is_waiting = False

    def end(self, status: int) -> NoReturn:
        """Unless it is 0, `status` replaces the program's own."""
        if self.is_waiting:
            self._send(Request.EXIT, status)
            # The program hangs up first, or it could take our exit for a death.
            self._receive()
        os._exit(status)

    def _move(self, request: Request, address: int, size: int) -> None:
        if (moved := self.request(request, address, size)) < size:
            verb = "read" if request is Request.READ else "written"
            message = f"host memory at {address + moved:#x} cannot be {verb}"
            raise Fault(FaultKind.INVALID_ACCESS, message, self.position)

    def read(self, address: int, count: int) -> Array:
        data = np.empty(count, np.uint8)
        for start in range(0, count, _STAGING_BYTES):
            piece = data[start : start + _STAGING_BYTES]
            self._move(Request.READ, address + start, len(piece))
            os.preadv(_STAGING, [piece.data], 0)
        return data

    def write(self, address: int, data: Array | bytes) -> None:
        for start in range(0, len(data), _STAGING_BYTES):
            size = os.pwrite(_STAGING, memoryview(data)[start : start + _STAGING_BYTES], 0)  # type: ignore[arg-type, unused-ignore]
            self._move(Request.WRITE, address + start, size)

    def get(self, address: int, format: str) -> tuple[int, ...]:
        return struct.unpack(format, self.read(address, struct.calcsize(format)).tobytes())

    def print(self, text: bytes, stream: int = _STDOUT) -> None:
        """Goes through the program's own buffer, so that the order of all output is kept."""
        self.request(Request.PRINT, stream, os.pwrite(_STAGING, text, 0))

    def report(self, text: str) -> None:
        data = text.encode(errors="replace")
        if self.is_waiting:
            self.print(data, _STDERR)
        else:
            os.write(_STDERR, data)
