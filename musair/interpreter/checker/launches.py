"""What the checker keeps for a whole launch, and for each buffer."""

from __future__ import annotations

from functools import cache, partial

from musair.diagnostics import InputError
from musair.dialects import musa
from musair.dialects.musa import Scope, Space
from musair.hardware.targets import LANE_GROUP
from musair.interpreter.checker.addresses import Root
from musair.interpreter.checker.claims import MOST_THREADS, Claims
from musair.interpreter.checker.clocks import columns_for
from musair.interpreter.checker.facts import KernelFacts
from musair.interpreter.checker.history import History
from musair.interpreter.checker.journal import Journals
from musair.interpreter.checker.manners import CONFLICTS, Manner
from musair.interpreter.checker.order import Timeline
from musair.interpreter.checker.release_acquire import Released
from musair.interpreter.checker.stamps import MAX_BLOCKS, identify
from musair.interpreter.checker.tile_log import TileLog
from musair.runtime.device import Launch
from musair.runtime.memory import Allocation


@cache
def _conflicting(used: frozenset[Manner]) -> frozenset[Manner]:
    """The accesses that another one of a kernel could conflict with."""
    return frozenset(manner for manner in Manner if not used.isdisjoint(CONFLICTS[manner]))


class Watched:
    """What is remembered about one buffer, or about shared buffers that overlap."""

    def __init__(self, history: History, used: frozenset[Manner], claims: Claims) -> None:
        self.history = history
        self.claims = claims
        self.tiles: TileLog | None = None
        self.remembers = _conflicting(used)
        self.remembers_reads = Manner.READ in self.remembers
        self.released: dict[int, Released] = {}

    def hand_over(self) -> None:
        """Brings the history up to date."""
        self.claims.hand_over()
        if self.tiles:
            self.tiles.hand_over()

    def raise_floor(self, floor: int) -> None:
        """All that threads did before this stamp is ordered before all that is to come."""
        self.claims.raise_floor(floor)
        for (_, is_asynchronous), accesses in self.history.sets.items():
            if not is_asynchronous:
                accesses.raise_floor(floor)


class LaunchChecker:
    def __init__(self, launch: Launch, facts: KernelFacts) -> None:
        if (blocks := launch.blocks) > MAX_BLOCKS:
            message = f"a grid of over {MAX_BLOCKS} blocks cannot be checked; use --no-check"
            raise InputError(message, launch.runtime.position)
        self.launch = launch
        self.facts = facts
        self.timeline = Timeline(Journals(facts.milestones))
        self._threads = launch.threads
        groups = -(-self._threads // LANE_GROUP)
        self.columns = columns_for(groups, facts.is_asynchronous)
        self._watched: dict[Allocation, Watched] = {}
        threads = blocks * self._threads
        self.is_alone = threads == 1 and facts.is_plain
        self.may_list = threads < MOST_THREADS and not facts.has_thread_copies
        # Streams keep this after the launch, so it must not hold on to that.
        self.identify = partial(identify, launch.kernel.name, launch.grid, launch.block)

    def _may_be(self, root: Root, allocation: Allocation) -> bool:
        runtime, image = self.launch.runtime, self.launch.kernel.image
        if isinstance(root, str):
            symbol = image.symbols[root]
            is_shared = isinstance(symbol, musa.SymbolOp) and symbol.space is Space.SHARED
            return not is_shared and runtime.symbol(image, root) is allocation
        if root is None:
            return True
        address = int.from_bytes(self.launch.arguments[root[0]][root[1] : root[1] + 8], "little")
        return runtime.memory.find(address) is allocation

    def watched(self, allocation: Allocation) -> Watched:
        if allocation not in self._watched:
            accesses = self.facts.global_accesses
            used = frozenset(each for root, each in accesses if self._may_be(root, allocation))
            history = History(allocation.size, blocks_are_unordered=not self.facts.releases)
            claims = Claims(history, self._threads, is_shared=False)
            self._watched[allocation] = Watched(history, used, claims)
        return self._watched[allocation]

    def release_to(self, scope: Scope) -> None:
        self.launch.released_to = max(
            scope, self.launch.released_to or scope, key=list(Scope).index
        )

    def has_seen(self, allocation: Allocation) -> bool:
        return allocation in self._watched

    def forget(self, allocation: Allocation) -> None:
        del self._watched[allocation]
