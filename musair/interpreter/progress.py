"""Tells a batch that polls in vain from one that is getting somewhere."""

from functools import cached_property

import numpy as np

from musair.flat.functions import FlatFunction
from musair.flat.polling import steering_registers
from musair.interpreter.affine import DTypes, expanded
from musair.interpreter.lanes import Cohort
from musair.interpreter.values import plain, spread

# Other batches get a turn after this many rounds that change nothing, or this many of any kind.
_QUIET_ROUNDS = 64
_BUSY_ROUNDS = 1 << 14
# Other warps get a turn at least this often. It divides `_BUSY_ROUNDS`.
_ROUNDS_PER_TURN = 64

Waiting = list[tuple[int, Cohort]]


class Progress:
    """A round runs from one resumption of the warps that have yielded to the next."""

    def __init__(self, flat: FlatFunction, dtypes: DTypes) -> None:
        self._flat = flat
        self._dtypes = dtypes
        self._changes = -1
        self._rounds = self._quiet_rounds = 0
        self._snapshot: Waiting = []
        # The count of changes, and of lanes, when some last asked to skip a round.
        self._at_latch = -1, 0

    @cached_property
    def _steering(self) -> set[int]:
        return steering_registers(self._flat)

    def begin_round(self, changes: int) -> bool:
        """Says whether memory or a barrier has changed since the last round."""
        has_changed, self._changes = changes != self._changes, changes
        self._rounds += 1
        self._quiet_rounds = 0 if has_changed else self._quiet_rounds + 1
        if has_changed:
            self._snapshot = []
        return has_changed

    def skips_round(self, changes: int, looping: int) -> bool:
        """Whether `looping` lanes may go round again without yielding, as they get somewhere.

        That is if memory has changed or some have left. A batch that may be stuck skips nothing.
        """
        (old_changes, old_looping), self._at_latch = self._at_latch, (changes, looping)
        gets_on = changes != old_changes or (looping < old_looping and not self.is_quiet)
        skips = gets_on and (self._rounds + 1) % _ROUNDS_PER_TURN != 0
        self._rounds += skips
        return skips

    @property
    def is_quiet(self) -> bool:
        return self._quiet_rounds > 0

    def should_pause(self) -> bool:
        is_idle = self.is_quiet and self._quiet_rounds % _QUIET_ROUNDS == 0
        return is_idle or self._rounds % _BUSY_ROUNDS == 0

    def repeats(self, waiting: Waiting) -> bool:
        """Whether the batch has been in this state since the last change, and so always will be.

        As in Brent's cycle detection, the state is remembered at each power of two.
        """
        if len(waiting) == len(self._snapshot) and all(map(self._same, waiting, self._snapshot)):
            return True
        if self._quiet_rounds & (self._quiet_rounds - 1) == 0:
            self._snapshot = [(at, Cohort(lanes, dict(values))) for at, (lanes, values) in waiting]
        return False

    def _bytes(self, cohort: Cohort, register: int) -> bytes:
        value = expanded(cohort.values[register].on(cohort.lanes), self._dtypes[register])
        return spread(plain(value), cohort.lanes.size).tobytes()

    def _same(self, now: tuple[int, Cohort], before: tuple[int, Cohort]) -> bool:
        (lanes, values), (old_lanes, old_values) = now[1], before[1]
        if now[0] != before[0] or not np.array_equal(lanes.index, old_lanes.index):
            return False
        return all(
            self._bytes(now[1], register) == self._bytes(before[1], register)
            for register, held in values.items()
            if register in self._steering and held is not old_values[register]
        )
