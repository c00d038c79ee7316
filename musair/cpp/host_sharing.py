"""Whether a program can have memory that both its host code and the device reach.

Checking host code's accesses makes its loops several times slower, so a program that has no such
memory is built without.
"""

import re
from collections.abc import Iterable
from pathlib import Path

_NAMES = re.compile(
    rb"musa(MallocHost|HostAlloc|MallocManaged|HostRegister|MemPoolCreate)|__managed__"
    rb"|musair\.managed|dlm?open|dlsym"
)
_OWN_LIBRARIES = re.compile(r"-L.*|-l(m|c|dl|rt|pthread|gomp|omp|stdc\+\+|musart|musa)|-pthread")


def is_mentioned(text: Path) -> bool:
    """For a source, that is a good guess. For its LLVM text and its object, it is the answer."""
    return bool(_NAMES.search(text.read_bytes()))


def may_be_linked(words: Iterable[str]) -> bool:
    """Whether these words for the linker bring code that we have not seen."""
    return not all(map(_OWN_LIBRARIES.fullmatch, words))
