"""What becomes of a trial on which the input fails: an error, a warning or only a remark."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from musair.diagnostics import Fault, FaultKind, MusairError, MusairWarning, Note, Remark, Timeout
from musair.driver.check_each.lowered_ops import LoweredOps
from musair.driver.signature import Signature

_FAULTS_OF_ORDER = (
    FaultKind.RACE,
    FaultKind.ASYNC_HAZARD,
    FaultKind.BARRIER_DIVERGENCE,
    FaultKind.BARRIER_MISUSE,
    FaultKind.DEADLOCK,
)
# A wrong index, length or divisor leads straight to one of these, in the best of lowerings.
_FAULTS_OF_ARGUMENTS = (
    FaultKind.OUT_OF_BOUNDS,
    FaultKind.MISALIGNED,
    FaultKind.INVALID_ACCESS,
    FaultKind.INVALID_LAUNCH,
    FaultKind.DIVISION_BY_ZERO,
    FaultKind.UNDEFINED_BEHAVIOR,
    FaultKind.ASSERT,
)
# By these a program says what it does not take.
_REFUSALS = (FaultKind.ASSERT, FaultKind.INVALID_LAUNCH)
_WAY_OUT = (
    "if the op forbids such arguments, choose others with --extent or --input, "
    "or have its lowering refuse them with 'cf.assert'"
)


class LeftOut(NamedTuple):
    """`may_not_fit` says that the arguments of `call` may be at odds with each other."""

    signature: Signature
    call: str
    error: MusairError
    may_not_fit: bool

    def require_excuse(self, lowered: LoweredOps) -> None:
        """A trial on which the input faults proves nothing, but a lowering's fault is a finding."""
        error = self.error
        if not isinstance(error, Fault) or lowered.is_users_assertion(error):
            return
        is_excused = self.may_not_fit and error.kind in _FAULTS_OF_ARGUMENTS
        if lowered.place_of(error) and (not is_excused or lowered.is_in_own_buffer(error)):
            if self.signature.arguments:
                error.notes.append(Note(_WAY_OUT))
            raise error

    def is_suspicious(self, lowered: LoweredOps) -> bool:
        """Whether it more likely hides a bug than shows what the program asks of its arguments."""
        error = self.error
        if self.may_not_fit or error.kind in _REFUSALS:
            return False
        # A lowering's mistake may show only in the code that uses its results.
        is_after_lowering = isinstance(error, Fault) and bool(lowered.passes)
        return is_after_lowering or error.kind in _FAULTS_OF_ORDER or isinstance(error, Timeout)

    def remark(self) -> Remark:
        kind = f" [{self.error.kind}]" if self.error.kind else ""
        message = f"the trial {self.call} is left out: {self.error.message}{kind}"
        return Remark(message, self.error.position or self.signature.position)


def warnings_about(left_out: Iterable[LeftOut], lowered: LoweredOps) -> Iterator[MusairWarning]:
    """One for each op that a lowering has replaced, and one for the rest of each function."""
    named: set[str] = set()
    for each in left_out:
        error, place = each.error, lowered.place_of(each.error)
        if not place and each.is_suspicious(lowered):
            place = f"in '@{each.signature.name}' before any pass"
        if place and place not in named:
            named.add(place)
            message = f"a trial is left out, since it fails {place}: {error.message}"
            yield MusairWarning(message, error.position, error.notes)
