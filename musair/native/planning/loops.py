"""When a loop lets other threads run, and when it looks whether the run has been stopped."""

from dataclasses import dataclass, field

from musair.dialects import musa, ref
from musair.flat.control_flow import BasicBlock
from musair.native.planning.values import Values
from musair.native.representation import register_type
from musair.upstream import arith

# How many iterations a loop runs before it yields: if it polls or sweeps, or just might never end.
_POLLING_TURN, _SWEEPING_TURN, _LONG_TURN = 16, 128, 4096
_SHORT_TRIPS = 4096


@dataclass(eq=False)
class Loop:
    """`original` is the index of the header in the kernel's `FlatFunction`."""

    basic_blocks: list[BasicBlock]
    original: int
    polls: bool
    # Its atomics go from cell to cell, so it is not likely to be waiting.
    sweeps: bool = False
    # The scheduler takes such a loop round, since threads wait inside it.
    is_scheduled: bool = False
    # After this many iterations it yields. None is for a loop that counts.
    turn: int | None = None
    # It ends so soon that a request to stop can wait.
    is_short: bool = False
    # No more iterations than this, if that is known.
    trips: int | None = None
    # It has no counter, and goes round until a compare-and-swap succeeds.
    retries: bool = False
    counters: list[int] = field(default_factory=list)

    @property
    def header(self) -> BasicBlock:
        return self.basic_blocks[0]

    @property
    def latch(self) -> BasicBlock:
        return self.basic_blocks[-1]

    def choose_turn(self, values: Values, *, is_innermost: bool) -> None:
        counters = self._counters(values)
        self.counters = [counter for counter, _ in counters]
        bounds = (self._most_trips(values, *each) for each in counters)
        self.trips = min((each for each in bounds if each is not None), default=None)
        counts = any(self._is_compared(values, *each) for each in counters)
        if self.polls:
            ops = (each.op_class for at in self.basic_blocks for each in at.instructions)
            self.retries = not counts and ref.AtomicCasOp in ops
            turn = _SWEEPING_TURN if self.sweeps else _POLLING_TURN
            self.turn = 1 if self.is_scheduled else turn
        elif self.is_scheduled or not counts:
            self.turn = _LONG_TURN
        elif is_innermost:
            self.is_short = self.trips is not None and self.trips <= _SHORT_TRIPS

    def _counters(self, values: Values) -> list[tuple[int, int]]:
        """The header's parameters that move by a constant, each with its next value."""
        counters = []
        for register, moved in zip(
            self.header.parameters, self.latch.edges[0].arguments, strict=True
        ):
            while len(set(values.sources.get(moved, ()))) == 1:
                moved = values.sources[moved][0]
            instruction = values.flat.definitions.get(moved)
            is_sum = instruction and instruction.op_class in (
                arith.AddiOp,
                arith.SubiOp,
                musa.PtrAddOp,
            )
            if (
                instruction
                and is_sum
                and instruction.operands[0] == register
                and values.number(instruction.operands[1])
            ):
                counters.append((register, moved))
        return counters

    def _is_compared(self, values: Values, counter: int, moved: int) -> bool:
        """Whether some branch out of the loop depends on the counter."""
        inside = set(self.basic_blocks)
        dependent = {counter, moved}
        for basic_block in self.basic_blocks:
            for instruction in basic_block.instructions:
                if not dependent.isdisjoint(instruction.operands):
                    dependent.update(instruction.results)
            leaves = not inside.issuperset(basic_block.successors())
            if leaves and basic_block.end and basic_block.end.operands[0] in dependent:
                return True
        return False

    def _most_trips(self, values: Values, counter: int, moved: int) -> int | None:
        """If it goes up from a constant, and every iteration tests it against another."""
        increment = values.flat.definitions[moved]
        starts = [values.number(s) for s in values.sources[counter] if s in values.recomputed]
        size = values.number(increment.operands[1]) or 0
        bits = register_type(values.flat.types[counter]).bits
        if increment.op_class is not arith.AddiOp or bits < 32 or not 0 < size <= _SHORT_TRIPS:
            return None
        # From near the largest number, the counter may wrap round before it passes the limit.
        end = (1 << bits - 1) - size
        if len(starts) + 1 != len(values.sources[counter]) or any(
            s is None or not 0 <= s < end for s in starts
        ):
            return None
        tester = next((each for each in self.basic_blocks if each.end), self.latch)
        test = values.flat.definitions.get(tester.end.operands[0]) if tester.end else None
        if test is None or not isinstance(test.op, arith.CmpiOp) or len(tester.edges) != 2:
            return None
        limit = values.number(test.operands[1])
        is_bounded = (
            arith.predicate(test.op) in ("slt", "ult", "sle", "ule")
            and test.operands[0] in (counter, moved)
            and tester.edges[1].target not in self.basic_blocks
        )
        if not is_bounded or limit is None or not 0 <= limit < end:
            return None
        return -(-limit // size)
