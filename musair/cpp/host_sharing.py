"""Whether a program can have memory that both its host code and the device reach.

Checking host code's accesses makes its loops several times slower, so a program that has no such
memory is built without.
"""

import re
from collections.abc import Iterable
from pathlib import Path

# Each starts with plain text, which is found many times faster than one of several.
_NAMES = (
    rb"musa(MallocHost|HostAlloc|MallocManaged|HostRegister|MemPoolCreate|ir\.managed)",
    rb"__managed__",
    rb"dl(m?open|sym)",
)
_OWN_LIBRARIES = re.compile(r"-L.*|-l(m|c|dl|rt|pthread|gomp|omp|stdc\+\+|musart|musa)|-pthread")


def is_mentioned(text: Path) -> bool:
    """For a source, that is a good guess. For its LLVM text and its object, it is the answer."""
    data = text.read_bytes()
    return any(re.search(name, data) for name in _NAMES)


def may_be_linked(words: Iterable[str]) -> bool:
    """Whether these words for the linker bring code that we have not seen."""
    return not all(map(_OWN_LIBRARIES.fullmatch, words))
