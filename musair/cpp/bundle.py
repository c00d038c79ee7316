"""The device code of one source file, as an object file carries it."""

from __future__ import annotations

import json
import struct
import zlib
from dataclasses import asdict, dataclass, field

# Whether there are managed variables, which libmusart itself reads; a version; the length.
HEADER = struct.Struct("<?3xIQ")
# Raise it when the headers and the importer change what they agree on.
VERSION = 2


@dataclass(frozen=True)
class Bundle:
    """`text` is LLVM's. `directory` is where it was built, which file names are relative to.

    `other_texts` has the text for each further target, if only linking can tell whether it fits.
    """

    text: str
    target: str
    directory: str
    is_linked: bool
    other_texts: dict[str, str] = field(default_factory=dict)

    def pack(self) -> bytes:
        body = zlib.compress(json.dumps(asdict(self)).encode(), 1)
        return HEADER.pack('section "musair.managed"' in self.text, VERSION, len(body)) + body

    @staticmethod
    def unpack(body: bytes) -> Bundle:
        return Bundle(**json.loads(zlib.decompress(body)))
