"""Whether two runs printed the same, in some order of their threads."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from musair.diagnostics import Mismatch
from musair.driver.compare import TOLERANCES, Tolerance
from musair.runtime.trace import Printout

_NUMBER = re.compile(rb"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")
_LONGEST_QUOTE = 100
# As `%f` prints. The least change of a small number can turn its last digit.
_SIX_DECIMALS = re.compile(rb"-?\d+\.\d{6}")
_LAST_DIGIT = 1.5e-6


def _are_close(ours: bytes, theirs: bytes, tolerance: Tolerance) -> bool:
    rtol, atol = tolerance
    if ours == theirs or (ours + theirs).replace(b"-", b"").isdigit():
        return ours == theirs
    one, other = float(ours), float(theirs)
    is_fixed = all(map(_SIX_DECIMALS.fullmatch, (ours, theirs)))
    if atol is None:
        atol = _LAST_DIGIT if is_fixed and one and other else 0
    rtol = TOLERANCES["float32"] if rtol is None else rtol
    return one != other and math.isclose(one, other, rel_tol=rtol, abs_tol=atol)


class _Text(NamedTuple):
    """Sorts by its words and then by its numbers, so that nearly equal texts pair up."""

    words: list[bytes]
    values: list[float]
    numbers: list[bytes]
    whole: bytes

    @staticmethod
    def of(text: bytes) -> "_Text":
        parts = _NUMBER.split(text)
        return _Text(parts[::2], [float(each) for each in parts[1::2]], parts[1::2], text)

    def is_close(self, other: "_Text", tolerance: Tolerance) -> bool:
        return self.words == other.words and all(
            _are_close(ours, theirs, tolerance)
            for ours, theirs in zip(self.numbers, other.numbers, strict=True)
        )


def _quote(text: _Text | None) -> str:
    return "nothing" if text is None else repr(text.whole[:_LONGEST_QUOTE].decode(errors="replace"))


def _require_same(found: Iterable[bytes], expected: Iterable[bytes], tolerance: Tolerance) -> None:
    for got, want in zip_longest(sorted(map(_Text.of, found)), sorted(map(_Text.of, expected))):
        if got is None or want is None or not got.is_close(want, tolerance):
            raise Mismatch(f"the printed text differs: got {_quote(got)}, expected {_quote(want)}")


def _by_thread(printout: Printout) -> list[bytes]:
    return [b"".join(calls) for calls in printout.by_thread.values()]


def _lines(printouts: Sequence[Printout]) -> list[bytes]:
    """Text that a thread leaves without a line end counts call by call."""
    lines: list[bytes] = []
    for calls in (calls for printout in printouts for calls in printout.by_thread.values()):
        lines += b"".join(calls).splitlines(True) if calls[-1].endswith(b"\n") else calls
    return lines


def _shapes(printouts: Sequence[Printout]) -> list[object]:
    return [(each.launch.grid, each.launch.block) for each in printouts]


def require_same_print(
    found: Sequence[Printout], expected: Sequence[Printout], tolerance: Tolerance
) -> None:
    """Launches, and each thread's own text, keep their order unless the launches have changed."""
    if _shapes(found) == _shapes(expected):
        for got, want in zip(found, expected, strict=True):
            _require_same(_by_thread(got), _by_thread(want), tolerance)
    else:
        _require_same(_lines(found), _lines(expected), tolerance)
