"""Whether two runs printed the same, in some order of their threads."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise, takewhile, zip_longest
from operator import eq
from typing import NamedTuple

import numpy as np

from musair.diagnostics import InputError, Mismatch, Note, Position
from musair.driver.compare import TOLERANCES, Tolerance, usual_size
from musair.runtime.trace import Printout

_NUMBER = re.compile(rb"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")
_LONGEST_QUOTE = 100
# A line that is no row of numbers, such as that with a tile's label.
_HEADING = re.compile(rb"^[^\s\d\[-].*", re.MULTILINE)
_NAN = re.compile(rb"\bnan\b", re.IGNORECASE)
# The least change of a number can turn its last digit. That is always excused from this many
# decimals on, as `%f` prints, and with fewer in at most this share of the numbers.
_FINE_DECIMALS, _SHARE_OF_TURNED = 6, 1 / 32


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

    def start_of(self, word: int) -> int:
        return sum(map(len, self.words[:word] + self.numbers[:word]))


class _Pair(NamedTuple):
    """One number as both runs printed it, and the texts that hold it after their `word`."""

    ours: bytes
    theirs: bytes
    got: _Text
    want: _Text
    word: int

    def is_close(self, rtol: float, atol: float) -> bool:
        if self.ours == self.theirs or (self.ours + self.theirs).replace(b"-", b"").isdigit():
            return self.ours == self.theirs
        one, other = float(self.ours), float(self.theirs)
        return one != other and math.isclose(one, other, rel_tol=rtol, abs_tol=atol)

    def turned_decimal(self) -> int | None:
        """How many decimals the two have, if they differ by 1 in the last."""
        one, other = Decimal(self.ours.decode()), Decimal(self.theirs.decode())
        decimals = -int(one.as_tuple().exponent)
        is_turned = one.same_quantum(other) and abs(one - other) <= Decimal(1).scaleb(-decimals)
        return decimals if is_turned and decimals > 0 else None


def _common_length(one: Sequence[object], other: Sequence[object]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _quote(text: bytes, at: int = 0) -> str:
    """Of a long text, the part of one line that is around `at`."""
    if len(text) > _LONGEST_QUOTE:
        start = max(text.rfind(b"\n", 0, at) + 1, at - _LONGEST_QUOTE // 2)
        text = b"".join(text[start : start + _LONGEST_QUOTE].splitlines(True)[:1])
    return repr(text.decode(errors="replace")) if text else "nothing"


def _mismatch(got: _Text, want: _Text, word: int) -> Mismatch:
    """They agree up to this word."""
    one, other = got.start_of(word), want.start_of(word)
    same = _common_length(got.whole[one:], want.whole[other:])
    quotes = _quote(got.whole, one + same), _quote(want.whole, other + same)
    error = Mismatch("the printed text differs: got {}, expected {}".format(*quotes))
    headings = _HEADING.findall(got.whole, 0, got.whole.rfind(b"\n", 0, one + same) + 1)
    if headings and len(got.whole) > _LONGEST_QUOTE:
        error.notes.append(Note(f"that is below the line {_quote(headings[-1])}"))
    return error


def _require_close(pairs: Sequence[_Pair], tolerance: Tolerance) -> None:
    """The numbers that stand between the same words count as one array."""
    rtol = TOLERANCES["float32"] if tolerance.rtol is None else tolerance.rtol
    atol, may_turn = tolerance.atol, 0
    if atol is None:
        atol = TOLERANCES["float32"] * usual_size(np.array([float(each.theirs) for each in pairs]))
        may_turn = int(len(pairs) * _SHARE_OF_TURNED)
    for pair in pairs:
        if pair.is_close(rtol, atol):
            continue
        if tolerance.atol is not None or (decimals := pair.turned_decimal()) is None:
            raise _mismatch(pair.got, pair.want, pair.word)
        is_fine = decimals >= _FINE_DECIMALS and float(pair.ours) and float(pair.theirs)
        if not is_fine and (may_turn := may_turn - 1) < 0:
            raise _mismatch(pair.got, pair.want, pair.word)


def _require_same(found: Iterable[bytes], expected: Iterable[bytes], tolerance: Tolerance) -> None:
    fields: dict[tuple[bytes, bytes], list[_Pair]] = defaultdict(list)
    texts = (sorted(map(_Text.of, each)) for each in (found, expected))
    for got, want in zip_longest(*texts, fillvalue=_Text.of(b"")):
        if got.words != want.words:
            raise _mismatch(got, want, _common_length(got.words[:-1], want.words[:-1]))
        for word, field in enumerate(pairwise(want.words)):
            fields[field].append(_Pair(got.numbers[word], want.numbers[word], got, want, word))
    for pairs in fields.values():
        _require_close(pairs, tolerance)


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


def require_printed_numbers(
    printouts: Sequence[Printout], advice: str, position: Position | None
) -> None:
    """A line that holds a NaN often has a thread's number too, so lines are counted."""
    lines = [line for line in _lines(printouts) if _NAN.search(line) or _NUMBER.search(line)]
    if lines and all(_NAN.search(line) and b"." not in line for line in lines):
        message = f"the printed numbers are all NaN, so comparing them proves nothing; {advice}"
        raise InputError(message, position)
