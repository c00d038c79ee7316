"""What ops, types and passes say about themselves, for the reference and for editors."""

import inspect
import re
import textwrap

from xdsl.ir import Operation
from xdsl.traits import (
    MemoryAllocEffect,
    MemoryFreeEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoMemoryEffect,
    OpTrait,
)

from musair.dialects import traits

_TRAIT_WORDS: dict[type[OpTrait], str] = {
    traits.HostOnly: "host only",
    traits.DeviceOnly: "device only",
    traits.Blocking: "may wait",
    traits.Convergent: "convergent",
    NoMemoryEffect: "no effects",
    MemoryReadEffect: "reads",
    MemoryWriteEffect: "writes",
    MemoryAllocEffect: "allocates",
    MemoryFreeEffect: "frees",
}
# Indented lines after a blank line or after "Example:" are an example.
_EXAMPLE = re.compile(
    r"(?:\n\n(?:Examples?:\n)?|\nExamples?:\n)((?:    .*(?:\n+(?=    )|$))+)", re.M
)


def _fenced(example: str) -> str:
    is_ir = re.match(r"%|//|\w+\.\w+", example) and "..." not in example
    return f"\n\n```{'mlir' if is_ir else 'text'}\n{example}\n```"


def markdown(documented: object) -> str:
    # Not inspect.getdoc, which would take a missing docstring from a base class.
    text = inspect.cleandoc(documented.__doc__ or "")
    return _EXAMPLE.sub(lambda match: _fenced(textwrap.dedent(match[1]).rstrip()), text)


def trait_words(op: type[Operation]) -> list[str]:
    words = [word for trait, word in _TRAIT_WORDS.items() if op.has_trait(trait)]
    return words + sorted(f"needs {trait.feature}" for trait in op.get_traits_of_type(traits.Needs))
