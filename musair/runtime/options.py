"""How a program is run.

A field that `_option` makes is a flag of musa-run and of MUSAIR_OPTIONS, a keyword of
`musair.compile` and, unless it says otherwise, a flag of --check-each. The commands read this
module as they start, so it imports no NumPy.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from musair.diagnostics import UsageError
from musair.runtime.suppressions import Suppressions, read_suppressions

if TYPE_CHECKING:
    from musair.runtime.findings import Finding
    from musair.runtime.launch_events import LaunchEvent
    from musair.runtime.trace import Trace

_T = TypeVar("_T")

ENGINES = ("interpreter", "native")


def not_negative(given: str | float) -> float:
    try:
        if (number := float(given)) >= 0:
            return number
    except ValueError:
        pass
    raise ValueError(f"needs a number that is not negative, got '{given}'")


def _seed(given: str | int) -> int:
    if not str(given).isdecimal():
        raise ValueError(f"needs a whole number that is not negative, got '{given}'")
    return int(given)


def _folder(given: str | Path) -> Path:
    if given in ("", "-"):
        raise ValueError(f"needs the name of a folder, got '{given}'")
    return Path(given)


def _engine(name: str) -> str:
    if name not in ENGINES:
        raise ValueError(f"there is no engine '{name}'; there are {', '.join(ENGINES)}")
    return name


def write_to_stdout(text: bytes) -> None:
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
    else:
        sys.stdout.write(text.decode(errors="replace"))


def ignore(_: object) -> None:
    pass


def _option(
    default: _T,
    help: str,
    convert: Callable[[Any], _T] | None = None,
    metavar: str | None = None,
    *,
    for_trials: bool = True,
) -> _T:
    """`convert` takes a flag's text or a keyword's value, and may raise `ValueError`.

    Without it the option is a switch, and `help` says what the flag does.
    """
    return field(default=default, metadata={"option": (help, convert, metavar, for_trials)})


@dataclass(frozen=True)
class RunOptions:
    engine: str = _option(
        "interpreter", "what runs kernels", _engine, "|".join(ENGINES), for_trials=False
    )
    check: bool = _option(True, "do not look for races or uninitialized values", for_trials=False)
    strict: bool = _option(False, "make every warning about the run a fault")
    keep_going: bool = _option(
        False, "report one fault for each kind and line, and run on", for_trials=False
    )
    suppressions: Suppressions | None = _option(
        None, "pass over the faults that its lines of KIND:PATTERN match", read_suppressions, "FILE"
    )
    leak_check: bool = _option(False, "make device memory that is never freed a fault")
    shuffle: int | None = _option(
        None, "vary the order of blocks, warps and atomics", _seed, "SEED", for_trials=False
    )
    sarif: Path | None = _option(
        None, "also write faults and warnings as SARIF 2.1.0", Path, "FILE", for_trials=False
    )
    stats: Path | None = _option(
        None, "write figures about each launch", Path, "S.json", for_trials=False
    )
    save_buffers: Path | None = _option(
        None, "write each launch's buffers as .npy files", _folder, "FOLDER", for_trials=False
    )
    timeout: float | None = _option(
        None, "give up after running this long", not_negative, "SECONDS"
    )
    cache: bool = _option(True, "compile anew, and keep nothing", for_trials=False)

    # The rest are for musair's own callers.
    shows_progress: bool = False
    # Takes what kernels print.
    output: Callable[[bytes], object] = write_to_stdout
    # Whether `Runtime.launches` gets an entry for each launch.
    keeps_statistics: bool = True
    trace: Trace | None = None
    # Takes each fault and warning as it is found.
    on_finding: Callable[[Finding], object] = field(default=ignore, compare=False)
    # Hears of each launch and its buffers, before it runs and after.
    on_launch: Callable[[LaunchEvent], object] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.shuffle is not None and self.engine != "interpreter":
            message = f"only the interpreter can shuffle; the {self.engine} engine has one order"
            raise UsageError(message)

    @staticmethod
    def from_keywords(keywords: Mapping[str, object]) -> RunOptions:
        for name in keywords.keys() - OPTIONS.keys():
            raise UsageError(f"there is no option '{name}'; a run takes {', '.join(OPTIONS)}")
        return RunOptions(**{name: OPTIONS[name].accept(each) for name, each in keywords.items()})

    def as_flags(self) -> Iterator[str]:
        """Those that differ from their defaults."""
        for option in OPTIONS.values():
            if (value := getattr(self, option.name)) != option.default:
                yield f"{option.flag}={value}" if option.convert else option.flag


class RunOption(NamedTuple):
    name: str
    default: object
    help: str
    convert: Callable[[Any], Any] | None
    metavar: str | None
    for_trials: bool

    @property
    def flag(self) -> str:
        return ("--no-" if self.default is True else "--") + self.name.replace("_", "-")

    def accept(self, given: object) -> Any:
        if given is self.default:
            return given
        try:
            return (self.convert or bool)(given)
        except (TypeError, ValueError) as error:
            raise UsageError(f"option '{self.name}': {error}") from None


OPTIONS = {
    each.name: RunOption(each.name, each.default, *each.metadata["option"])
    for each in fields(RunOptions)
    if each.metadata
}
