"""The device code of one source file, as an object file carries it."""

from __future__ import annotations

import json
import struct
import zlib
from itertools import accumulate, pairwise
from typing import NamedTuple

# Whether there are managed variables, which libmusart itself reads; a version; the length.
HEADER = struct.Struct("<?3xIQ")
# Raise it when the layout changes, or what the headers and the importer agree on.
VERSION = 4


def compress(text: str) -> bytes:
    return zlib.compress(text.encode(), 1)


def expand(packed: bytes) -> str:
    return zlib.decompress(packed).decode()


class Bundle(NamedTuple):
    """`directory` is where it was built, which file names are relative to.

    `texts` has LLVM's text, compressed, for the target that the program runs as. It has that for
    each further target too, if only linking can tell whether it fits. `pass_words` has the
    flags for plugins and inserted passes that it was built with.
    """

    texts: dict[str, bytes]
    directory: str
    is_linked: bool
    pass_words: tuple[str, ...]

    @property
    def target(self) -> str:
        return next(iter(self.texts))

    def pack(self, *, has_managed_variables: bool) -> bytes:
        sizes = {target: len(text) for target, text in self.texts.items()}
        head = json.dumps([sizes, self.directory, self.is_linked, self.pass_words]).encode()
        body = b"".join([head, b"\n", *self.texts.values()])
        return HEADER.pack(has_managed_variables, VERSION, len(body)) + body

    @staticmethod
    def unpack(body: bytes) -> Bundle:
        head, _, rest = body.partition(b"\n")
        sizes, directory, is_linked, words = json.loads(head)
        texts = (rest[start:end] for start, end in pairwise([0, *accumulate(sizes.values())]))
        return Bundle(dict(zip(sizes, texts, strict=True)), directory, is_linked, tuple(words))
