"""Where the lanes of a gang wait for one another after a branch on which they may disagree.

A gang always runs the earliest basic block that any of its lanes has come to. These are the *thread
frontiers* of Diamos et al., "SIMD re-convergence at thread frontiers". Basic blocks are given by
their index.
"""

from musair.flat.control_flow import BasicBlock
from musair.flat.functions import FlatFunction


class Divergence:
    def __init__(self, flat: FlatFunction) -> None:
        count = len(flat.basic_blocks)
        # For each basic block at which lanes may wait: the earliest that may run meanwhile.
        self.waiting: dict[int, int] = {}
        # For each basic block: the earliest at which lanes may be waiting while it runs.
        self.next_waiting = [count] * count
        # The loops that lanes may leave in different iterations.
        self._uneven: set[range] = set()
        # For each basic block: the loops around it, the innermost first.
        self._loops: list[list[range]] = [[] for _ in range(count)]
        self._homes: dict[int, int] = {}
        for basic_block in flat.basic_blocks:
            if loop := basic_block.loop:
                for index in loop:
                    self._loops[index].append(loop)
        for basic_block in flat.basic_blocks:
            if self._loops[basic_block.index]:
                results = (s for each in basic_block.instructions for s in each.results)
                self._homes.update(
                    dict.fromkeys((*basic_block.parameters, *results), basic_block.index)
                )

    def follow(self, basic_block: BasicBlock, *, is_fork: bool) -> bool:
        """Finds out which of its edges lead to a wait, and says if that was news."""
        source, is_news = basic_block.index, False
        for target in sorted(edge.target.index for edge in basic_block.edges):
            if target <= source:
                continue
            left = [loop for loop in self._loops[source] if target not in loop]
            is_ahead = self.next_waiting[source] < target or not self._uneven.isdisjoint(left)
            if not (is_fork or is_ahead or target in self.waiting):
                continue
            start, known = left[-1].start if left else source, self.waiting.get(target, target)
            is_news |= start < known or not self._uneven.issuperset(left)
            for index in range(start, known):
                self.next_waiting[index] = min(self.next_waiting[index], target)
            self.waiting[target] = min(start, known)
            self._uneven.update(left)
        return is_news

    def is_in_uneven_loop(self, at: int) -> bool:
        return not self._uneven.isdisjoint(self._loops[at])

    def has_escaped(self, register: int, at: int) -> bool:
        """Whether lanes at this basic block may have the value from different iterations."""
        if not self._uneven or (home := self._homes.get(register)) is None:
            return False
        return at not in next((o for o in self._loops[home] if o in self._uneven), (at,))
