"""How a program is run."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from musair.runtime.trace import Trace


def write_to_stdout(text: bytes) -> None:
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
    else:
        sys.stdout.write(text.decode(errors="replace"))


@dataclass(frozen=True)
class RunOptions:
    check: bool = True
    timeout: float | None = None
    shows_progress: bool = False
    # Takes what kernels print.
    output: Callable[[bytes], object] = write_to_stdout
    # Whether `Runtime.launches` gets an entry for each launch.
    keeps_statistics: bool = True
    trace: Trace | None = None
