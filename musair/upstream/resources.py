"""The data behind `dense_resource<name>`."""

import re
from binascii import a2b_hex
from collections.abc import Iterator, Sequence
from io import BytesIO

# In text, a blob starts with its alignment, in four bytes.
HEADER_BYTES = 4
# These patterns are compiled when first used, which most commands never do.
_BLOB_START = rb'\s*(?:[\w$.-]+|"[^"\\]*")\s*:\s*"0x[0-9A-Fa-f]{8}'
_STAND_IN = r"0x([0-9A-Fa-f]{8})\.\.\.([0-9]{1,9})"


class Resource(str):
    """A resource's name that carries its blob, as `header` and `data`.

    xDSL keeps blobs in one table per process. Held by the attribute, they follow the IR through
    clones, are freed with it, and two files may use one name.
    """

    header = b""
    data: bytes | None = None
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if super().__eq__(other) is not True:
            return False
        if not isinstance(other, Resource):
            return True
        return (self.header, self.data) == (other.header, other.data)


def stand_in(alignment: int, number: int) -> str:
    """What a resource's string holds when its data is in a list beside the text."""
    return f"0x{alignment.to_bytes(HEADER_BYTES, 'little').hex()}...{number}"


def blob_beside(text: str, blobs: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """The header and the data, if `text` is a stand-in."""
    match = re.fullmatch(_STAND_IN, text)
    if not match or int(match[2]) >= len(blobs):
        return None
    return bytes.fromhex(match[1]), blobs[int(match[2])]


def _read_digits(piece: bytes, pieces: Iterator[bytes]) -> tuple[bytes, bytes]:
    """The data up to the closing quote, and the rest of the piece that has that."""
    data = BytesIO()
    while (end := piece.find(b'"')) < 0:
        if not (following := next(pieces, b"")):
            raise ValueError("the string has no end")
        even = len(piece) // 2 * 2
        data.write(a2b_hex(memoryview(piece)[:even]))
        piece = piece[even:] + following
    data.write(a2b_hex(memoryview(piece)[:end]))
    return data.getvalue(), piece[end:]


def cut_blobs(pieces: Iterator[bytes]) -> tuple[bytes, list[bytes]]:
    """Text with stand-ins for the resources that have a line each, as MLIR prints, and their data.

    `pieces` are lines, or parts of long ones, so that the digits are never all in memory.
    Raises `ValueError` if they are not plain pairs, which leaves the text to the parser.
    """
    kept, blobs, is_metadata = BytesIO(), list[bytes](), False
    for piece in pieces:
        if is_metadata and (start := re.match(_BLOB_START, piece)):
            kept.write(b"%s...%d" % (start[0], len(blobs)))
            data, piece = _read_digits(piece[start.end() :], pieces)
            blobs.append(data)
        is_metadata = (is_metadata or piece.startswith(b"{-#")) and b"#-}" not in piece
        kept.write(piece)
    return kept.getvalue(), blobs
