"""Dependency files for make, with the headers that any of a source's compilations read."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

# A space inside a name follows a backslash.
_NAME = re.compile(rb"(?:\\.|[^\s\\])+")


@dataclass
class Dependencies:
    """What the -M flags ask for. `kind` is -MD or -MMD, and `targets` has -MT and -MQ flags."""

    kind: str | None = None
    file: Path | None = None
    targets: list[str] = field(default_factory=list)
    has_phony_targets: bool = False

    def flags(self, output: Path, part: Path) -> list[str]:
        """For one compilation, which writes its rule to `part`."""
        if self.kind is None:
            return []
        return [self.kind, "-MF", str(part), *(self.targets or ["-MQ", str(output)])]

    def merged(self, source: str, parts: Iterable[Path]) -> bytes:
        """One rule from those in `parts`, which name the same targets. The source comes first."""
        spelled = re.sub(rb"[ #]", rb"\\\g<0>", os.fsencode(source)).replace(b"$", b"$$")
        targets, names = b"", {spelled: None}
        for part in parts:
            rule = part.read_bytes().replace(b"\\\n", b" ")
            targets, _, prerequisites = rule.partition(b": ")
            names |= dict.fromkeys(_NAME.findall(prerequisites))
        lines = [b" \\\n  ".join([targets + b":", *names])]
        if self.has_phony_targets:
            lines += (name + b":" for name in list(names)[1:])
        return b"\n".join(lines) + b"\n"
