"""Device printf. Each conversion is left to the C library, so the text is exactly C's."""

import ctypes
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

_CONVERSION = re.compile(
    rb"%(?P<flags>[-+ #0]*)(?P<width>\*|\d*)(?P<precision>\.\*|\.\d*)?"
    rb"(?P<size>hh|h|ll|l|z|t|j|L)?(?P<type>[%cdiouxXpeEfFgGaAs])?"
)
_FLOATS = b"eEfFgGaA"
_SIZE_BITS = {None: 32, b"hh": 8, b"h": 16}
_LONGEST_FIELD = 1 << 20


class FormatError(ValueError):
    """A format does not fit its arguments."""


class Argument(NamedTuple):
    """An integer may be given with or without its sign. A pointer is an integer."""

    value: int | float
    bits: int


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


def _wrapped(number: int, bits: int, *, signed: bool) -> int:
    number %= 1 << bits
    return number - (1 << bits) if signed and number >> (bits - 1) else number


def _promoted(bits: int) -> int:
    return 32 if bits <= 32 else 64


def _printed_bits(conversion: re.Match[bytes]) -> int:
    if conversion["type"] == b"c":
        return 32
    return 64 if conversion["type"] in b"ps" + _FLOATS else _SIZE_BITS.get(conversion["size"], 64)


def _widths_read(format: bytes) -> Iterator[int]:
    for conversion in _CONVERSION.finditer(format):
        if conversion["type"] not in (None, b"%"):
            yield from [32] * conversion[0].count(b"*")
            yield _promoted(_printed_bits(conversion))


def reads_widths(format: bytes, widths: Sequence[int]) -> bool:
    """Whether C reads each argument at the width in bits that it has."""
    return all(read == given for read, given in zip(_widths_read(format), widths, strict=False))


class _Arguments:
    def __init__(self, arguments: Sequence[Argument], are_packed: bool) -> None:
        self._arguments, self._are_packed = arguments, are_packed
        self.used = 0
        # Where the format reads next, and where the next argument lies, in bits.
        self._read = self._written = 0
        self._too_wide = ""

    def _take(self, conversion: re.Match[bytes], bits: int, *, is_float: bool) -> Argument:
        if self.used == len(self._arguments):
            raise FormatError(f"the format needs more than the {self.used} arguments given")
        argument = self._arguments[self.used]
        self.used += 1
        start = f"'{conversion[0].decode()}' takes argument {self.used} as"
        if isinstance(argument.value, float) != is_float:
            wanted, found = ("a float", "an integer") if is_float else ("an integer", "a float")
            raise FormatError(f"{start} {wanted}, but it is {found}")
        given = 64 if is_float else _promoted(argument.bits)
        mismatch = f"{start} {bits} bits, but it has {given}"
        if bits > given and (self._are_packed or conversion["type"] == b"s"):
            raise FormatError(mismatch)
        read, written = self._read + (-self._read % bits), self._written + (-self._written % given)
        if self._are_packed and read != written:
            raise FormatError(self._too_wide or mismatch)
        self._read, self._written = read + bits, written + given
        self._too_wide = mismatch if bits < given else ""
        return argument

    def real(self, conversion: re.Match[bytes]) -> float:
        return self._take(conversion, 64, is_float=True).value

    def integer(self, conversion: re.Match[bytes], bits: int, *, signed: bool) -> int:
        """A wider one is harmless as long as its value fits."""
        value, given = self._take(conversion, _promoted(bits), is_float=False)
        number = _wrapped(int(value), given, signed=signed and given > 1)
        whole = _wrapped(number, 64, signed=True)
        if self._too_wide and not -(2**31) <= whole < 2 ** (31 if signed else 32):
            raise FormatError(f"{self._too_wide}, and {number} does not fit")
        return _wrapped(number, bits, signed=signed)


def format_text(
    format: bytes,
    arguments: Sequence[Argument],
    read_string: Callable[[int, int | None], bytes],
    *,
    are_packed: bool,
) -> tuple[bytes, int]:
    """Gives the text and how many arguments were used. `read_string` takes a longest length.

    Each integer is converted to the width that the format reads, unless the arguments `are_packed`
    as C packs them for a device: one after the other, each aligned to its promoted size.
    """
    rest, unknown = _Arguments(arguments, are_packed), []

    def replace(match: re.Match[bytes]) -> bytes:
        type, width, precision = match["type"], match["width"], match["precision"] or b""
        if type is None or (type == b"s" and match["size"] == b"l"):
            unknown.append(match.string[match.start() : match.end() + (0 if type else 1)])
            return match[0]
        if type == b"%":
            return type
        if width == b"*":
            width = b"%d" % rest.integer(match, 32, signed=True)
        if precision == b".*":
            digits = rest.integer(match, 32, signed=True)
            precision = b".%d" % digits if digits >= 0 else b""
        start = b"%" + match["flags"] + width + precision
        if type in _FLOATS:
            return _convert(start + type, ctypes.c_double(rest.real(match)))
        number = rest.integer(match, _printed_bits(match), signed=type in b"di")
        if type == b"s":
            longest = int(precision[1:] or 0) if precision else None
            return _convert(start + type, read_string(number, longest) if number else b"(null)")
        size = b"" if type in b"cp" else b"ll"
        return _convert(start + size + type, ctypes.c_longlong(number))

    text = _CONVERSION.sub(replace, format.partition(b"\0")[0])
    # A lone percent sign is harmless, unless an argument was meant for it.
    if unknown and rest.used < len(arguments):
        raise FormatError(f"{unknown[0].decode(errors='replace')!r} is no known conversion")
    return text, rest.used
