"""Device printf. Each conversion is left to the C library, so the text is exactly C's."""

import ctypes
import re
import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

_CONVERSION = re.compile(
    rb"%(?P<flags>[-+ #0]*)(?P<width>\*|\d*)(?P<precision>\.\*|\.\d*)?"
    rb"(?P<size>hh|h|ll|l|z|t|j|L)?(?P<type>[%cdiouxXpeEfFgGaAs])"
)
_SIZE_BITS = {None: 32, b"hh": 8, b"h": 16}
_LONGEST_FIELD = 1 << 20


class FormatError(ValueError):
    """A format does not fit its arguments."""


@cache
def _snprintf() -> Any:
    function = ctypes.CDLL(None).snprintf
    function.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    return function


def _convert(specifier: bytes, argument: object) -> bytes:
    length = _snprintf()(None, 0, specifier, argument)
    if not 0 <= length <= _LONGEST_FIELD:
        raise FormatError(f"'{specifier.decode()}' gives more than {_LONGEST_FIELD} characters")
    buffer = ctypes.create_string_buffer(length + 1)
    _snprintf()(buffer, length + 1, specifier, argument)
    return buffer.raw[:length]


def _as_integer(argument: int | float, bits: int, *, signed: bool) -> int:
    if isinstance(argument, float):
        argument = int.from_bytes(struct.pack("<d", argument), "little")
    argument %= 1 << bits
    return argument - (1 << bits) if signed and argument >> bits - 1 else argument


def _as_float(argument: int | float) -> float:
    if isinstance(argument, float):
        return argument
    return float(struct.unpack("<d", (argument % 2**64).to_bytes(8, "little"))[0])


def format_text(
    format: bytes,
    arguments: Sequence[int | float],
    read_string: Callable[[int], bytes],
    warn: Callable[[str], None] = lambda _: None,
) -> tuple[bytes, int]:
    """Gives the text and how many arguments were used. One of the wrong type is taken as bits."""
    used = 0

    def take(*, is_float: bool = False) -> int | float:
        nonlocal used
        if used == len(arguments):
            raise FormatError(f"the format needs more than the {len(arguments)} arguments given")
        used += 1
        if isinstance(arguments[used - 1], float) != is_float:
            wanted, found = ("a float", "an integer") if is_float else ("an integer", "a float")
            warn(f"the format takes argument {used} as {wanted}, but it is {found}")
        return arguments[used - 1]

    def replace(match: re.Match[bytes]) -> bytes:
        type, width, precision = match["type"], match["width"], match["precision"] or b""
        if type == b"%":
            return type
        if width == b"*":
            width = b"%d" % _as_integer(take(), 32, signed=True)
        if precision == b".*":
            digits = _as_integer(take(), 32, signed=True)
            precision = b".%d" % digits if digits >= 0 else b""
        start = b"%" + match["flags"] + width + precision
        if type in b"eEfFgGaA":
            return _convert(start + type, ctypes.c_double(_as_float(take(is_float=True))))
        bits = 64 if type in b"ps" else _SIZE_BITS.get(match["size"], 64)
        number = _as_integer(take(), bits, signed=type in b"di")
        if type == b"s":
            return _convert(start + type, read_string(number) if number else b"(null)")
        size = b"" if type in b"cp" else b"ll"
        return _convert(start + size + type, ctypes.c_longlong(number))

    return _CONVERSION.sub(replace, format), used
