"""What the reporter passes on to whoever shows or logs it."""

from typing import NamedTuple

from musair.diagnostics import Fault
from musair.runtime.suppressions import Suppression


class Finding(NamedTuple):
    """The first fault or warning of its kind at its line, or the first that `silenced_by` match."""

    fault: Fault
    is_warning: bool
    silenced_by: tuple[Suppression, ...] = ()
