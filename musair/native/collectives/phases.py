"""Async barriers. Their state is laid out as the interpreter's, which reports their misuse."""

from musair.dialects import ref
from musair.hardware.targets import ASYNC_BARRIER_IDS
from musair.native.collectives.site import CollectiveSite, collective
from musair.native.layout import WORD
from musair.native.llvm import I32, I64, Value
from musair.native.planning.stages import HELD
from musair.runtime.barriers import BARRIER_STATE

_FIELDS = BARRIER_STATE.names or ()


class Barrier:
    """A copy of the state of the barrier that a thread names. `save` makes changes real."""

    def __init__(self, site: CollectiveSite, thread: Value, *, is_new: bool = False) -> None:
        self._site, self._thread = site, thread
        self._id = site.number("barrier", thread)
        site.require((self._id - ASYNC_BARRIER_IDS.start).below(len(ASYNC_BARRIER_IDS)))
        offset = self._id * BARRIER_STATE.itemsize + site.scope.layout.barriers
        self._place = site.scope.frame.at(offset)
        self.state = {
            name: site.code.word(0) if is_new else self._place.at(index * WORD).load(I64)
            for index, name in enumerate(_FIELDS)
        }
        if not is_new:
            site.require(self.state["expected"] > 0)

    @property
    def credit(self) -> Value:
        """The place of the bytes of the phase that the thread's warp last waited for."""
        layout = self._site.scope.layout
        index = self._id * layout.warps + self._thread // layout.warp_size
        return self._site.scope.frame.at(index * WORD + layout.credits)

    def save(self) -> None:
        state = self.state
        self._site.require(state["bytes"] >= 0)
        has_ended = state["arrivals"].equals(0) & state["bytes"].equals(0)
        following = {
            "arrivals": state["expected"],
            "number": state["number"] + 1,
            "earlier": state["copied"],
            "copied": self._site.code.word(0),
        }
        for index, name in enumerate(_FIELDS):
            value = has_ended.select(following.get(name, state[name]), state[name])
            self._place.at(index * WORD).store(value)


def _phase(site: CollectiveSite, thread: Value) -> Value:
    if site.registers["phase"] is None:
        return site.code.word(0)
    site.require((phase := site.number("phase", thread)).below(2))
    return phase


def _byte_count(site: CollectiveSite, thread: Value) -> Value:
    site.require((count := site.number("bytes", thread)) >= 0)
    return count


@collective(ref.PhaseInitOp)
def _initialize(site: CollectiveSite) -> None:
    with site.once_per_warp() as (_, _, leader):
        barrier, count = Barrier(site, leader, is_new=True), site.number("warps", leader)
        site.require(count > 0)
        barrier.state.update(expected=count, arrivals=count, number=_phase(site, leader))
        barrier.save()


@collective(ref.PhaseArriveOp)
def _arrive(site: CollectiveSite) -> None:
    with site.once_per_warp() as (start, lanes, leader):
        barrier = Barrier(site, leader)
        site.require(barrier.state["arrivals"] > 0)
        barrier.state["arrivals"] -= 1
        barrier.save()
        bit = barrier.state["number"].resize(I32) & 1
        site.give(start, lanes, lambda _: bit)


@collective(ref.PhaseExpectOp)
def _expect(site: CollectiveSite) -> None:
    with site.once_per_warp() as (_, _, leader):
        barrier = Barrier(site, leader)
        barrier.state["bytes"] += _byte_count(site, leader)
        barrier.save()


@collective(ref.PhaseRetireOp)
def _give_back(site: CollectiveSite) -> None:
    with site.once_per_warp() as (_, _, leader):
        barrier, count = Barrier(site, leader), _byte_count(site, leader)
        covered = count.intrinsic("smin", credit := barrier.credit.load(I64))
        barrier.state["bytes"] -= count - covered
        barrier.save()
        barrier.credit.store(credit - covered)


@collective(ref.PhaseWaitOp)
def _wait(site: CollectiveSite) -> None:
    """A warp that waits is held, and remembers where it waits and which phase must begin."""
    scope, code, warp_size = site.scope, site.code, site.scope.layout.warp_size
    with site.each_run(warp_size) as (start, lanes):
        where = scope.frame.at(start // warp_size * (2 * WORD) + scope.layout.waits)
        awaited, held = where.at(WORD), scope.row(HELD).at(start >> 3)
        is_fresh = held.load(lanes.type).equals(0)
        with code.when(is_fresh | where.load(I64).equals(site.row)):
            barrier = Barrier(site, leader := start + lanes.lowest_bit())
            number = barrier.state["number"]
            with code.when(is_fresh):
                awaited.store(number + (number & 1).equals(_phase(site, leader)).resize(I64))
            is_over = number >= awaited.load(I64)
            where.store(is_over.select(0, code.word(site.row)))
            held.store((~is_over).resize(lanes.type, signed=True))
            with code.when(is_over):
                barrier.credit.store(barrier.state["earlier"])
                site.release(start, lanes)
