"""The iterations of one thread's loop in which no access that steps with the counter can fault."""

from __future__ import annotations

from functools import partial, reduce

from musair.flat.control_flow import Instruction
from musair.native.llvm import I64, Value
from musair.native.planning.walks import ArrayWalk, Element
from musair.native.representation import byte_size, load, store
from musair.native.runners import Runner
from musair.native.views import view_for

# Then the loop looks whether the run has been stopped.
_MOST_TRIPS = 4096
# The CPU does not fetch far enough ahead along lists whose ends it cannot guess.
_BYTES_AHEAD = 1024


class _Array:
    """As one access sees it. Its elements from 0 up to `count` are sound."""

    def __init__(self, runner: Runner, access: Instruction, element: Element) -> None:
        self.index = element.number
        scope, code, start = runner.scope, runner.code, runner[element.start]
        self._type = scope.type_of((access.results or access.operands)[0])
        size = byte_size(self._type)
        view, alignment = view_for(scope, access, runner[access.origins[-1]], size)
        self.count = code.word(0)
        if element.size % alignment == 0:
            counting = partial(view.places_from, start, element.size, size, alignment)
            self.count = code.hoisted(counting, start, view.base, view.size)
        first = code.hoisted(partial(view.place, start, code.word(0)), start, view.base, view.host)
        self._first = first.at(runner.number * view.thread_step)
        self._step = code.word(element.size) * view.scale

    def at(self, index: Value) -> Value:
        return self._first.at(index * self._step)

    def load(self, index: Value) -> Value:
        return load(self.at(index), self._type)


def _set_counter(runner: Runner, walk: ArrayWalk, counter: Value) -> None:
    runner.values[walk.counter] = counter.resize(runner.scope.type_of(walk.counter))
    runner.assign([walk.counter], [walk.counter])


def _write_iteration(
    runner: Runner, walk: ArrayWalk, arrays: dict[Instruction, _Array], counter: Value, again: str
) -> None:
    """It can be run `again` with all checks for as long as it has only read."""
    runner.values[walk.counter] = counter.resize(runner.scope.type_of(walk.counter))
    for instruction in walk.body.instructions:
        if (array := arrays.get(instruction)) is None:
            runner.execute(instruction)
            continue
        index = counter
        if array.index != walk.counter:
            index = runner[array.index].resize(I64, signed=True)
            with runner.code.unless(index.below(array.count)), runner.path():
                # Or else LLVM would keep a narrow copy of it up to date in the loop.
                _set_counter(runner, walk, runner.code.opaque(counter))
                runner.code.jump(again)
        if instruction.results:
            runner.values[instruction.results[0]] = array.load(index)
        else:
            store(array.at(index), runner[instruction.operands[0]])


def walk_ahead(runner: Runner, walk: ArrayWalk, otherwise: str) -> Value:
    """From the start of the body, runs one or more iterations, or else jumps to `otherwise`.

    Gives whether they were the last.
    """
    code, (edge,), type = runner.code, walk.body.edges, runner.scope.type_of(walk.counter)
    arrays = {access: _Array(runner, access, each) for access, each in walk.elements.items()}
    stepping = [array for array in arrays.values() if array.index == walk.counter]
    counts = [array.count for array in stepping]
    # A negative counter is not below this, and the limit of any other is positive.
    largest = code.word((1 << type.bits - 1) - 1 - _MOST_TRIPS)
    least = code.hoisted(
        lambda: reduce(lambda a, b: a.intrinsic("umin", b), counts, largest), *counts
    )
    first, limit = runner[walk.counter].resize(I64), runner[walk.limit].resize(I64)
    for array in stepping:
        array.at(first).at(_BYTES_AHEAD).prefetch()
    stop = code.variable(limit)
    # A narrow counter that is negative is now far above a positive limit.
    highest = limit if type.bits < I64.bits else first.intrinsic("umax", limit)
    with code.unless(highest.compare("ule", least) & (limit - first).below(_MOST_TRIPS)):
        with code.unless(first.below(least)):
            code.jump(otherwise)
        stop.set(limit.intrinsic("umin", (first + _MOST_TRIPS).intrinsic("umin", least)))
    end, counter, again, done = stop.get(), code.variable(first), code.label(), code.label()
    last = code.opaque(end - 1)

    def iterate(index: Value) -> None:
        with runner.path():
            _write_iteration(runner, walk, arrays, index, otherwise)
            runner.assign(edge.target.parameters, edge.arguments)

    # Two iterations for each step of the counter, since a CPU takes only so many jumps in a cycle.
    code.place(again)
    iterate(index := counter.get())
    code.branch(index.equals(last), done, second := code.label())
    code.place(second)
    iterate(index + 1)
    # LLVM would give each array a pointer of its own, which takes long to set up.
    counter.set(moved := code.opaque(index + 2))
    code.end_tight_loop(moved.equals(end), done, again)
    code.place(done)
    _set_counter(runner, walk, end)
    return end.equals(limit)
