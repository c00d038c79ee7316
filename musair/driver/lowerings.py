"""When the passes that dialects have declared as their `Lowering` are due."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Dialect, Operation
from xdsl.passes import ModulePass

from musair.diagnostics import InputError, Note
from musair.dialects.lowering import Lowering
from musair.dialects.traits import enclosing_function
from musair.driver.plugins import all_plugin_dialects, lowerings_of, plugin_dialects_in_use
from musair.upstream.locations import error_at, position_of
from musair.verify.levels import ANCHORS, POINTS, STAGES, Point
from musair.verify.unlowered import UnloweredOp, attribute_classes, unlowered

# Lowerings that undo each other would go on for ever.
_MOST_RUNS = 32
_ONLY_TILES = (
    "a tile.kernel has no threads, and only tile ops are spread over them; lower the op to tile "
    'ops with before="lower-tile", or, if it needs threads, use it in a simt.kernel'
)


def _dialects_near(home: str) -> Iterator[Dialect]:
    """Those of the Python module `home`, and then of the rest of its package."""
    package = home.partition(".")[0]
    for name in [home, *(each for each in list(sys.modules) if each.partition(".")[0] == package)]:
        members = getattr(sys.modules.get(name), "__dict__", {})
        yield from (value for value in list(members.values()) if type(value) is Dialect)


class Lowerings:
    """Follows one module through a pipeline."""

    def __init__(self, given: Sequence[Dialect]) -> None:
        self._dialects: dict[Lowering, Dialect] = {}
        # The classes of ops whose dialect is known, or has been looked for.
        self._met: set[type[Operation]] = set()
        self._add([*given, *plugin_dialects_in_use()])
        self._ops: Sequence[Operation] = ()
        self._attributes: set[type[Attribute]] = set()
        # For each that has run, how many ops of each of its dialect's classes it has left.
        self._left: dict[Lowering, Counter[type[Operation]]] = {}
        self._runs: Counter[Lowering] = Counter()

    def _add(self, dialects: Iterable[Dialect]) -> None:
        for dialect in dialects:
            self._met.update(dialect.operations)
            self._dialects |= dict.fromkeys(lowerings_of(dialect), dialect)

    def _of(self, op_type: type[Operation]) -> list[Lowering]:
        return [each for each, dialect in self._dialects.items() if op_type in dialect.operations]

    def look_at(self, module: ModuleOp, foreign: Sequence[Operation]) -> None:
        """Takes note of what the module holds now. A pass may have made ops of a new dialect."""
        self._ops = foreign
        for op_type in dict.fromkeys(map(type, foreign)):
            if op_type not in self._met:
                candidates = chain(_dialects_near(op_type.__module__), all_plugin_dialects())
                self._add(islice((each for each in candidates if op_type in each.operations), 1))
                self._met.add(op_type)
        has_attributes = any(
            any(dialect.attributes)
            for each, dialect in self._dialects.items()
            if each not in self._left
        )
        self._attributes = attribute_classes(module) if has_attributes else set()

    def names(self, wanted: Collection[str] = ()) -> list[str]:
        """Those of the passes. Installed dialects are loaded only if one of `wanted` is missing."""
        if set(wanted) - {each.name for each in self._dialects}:
            self._add(all_plugin_dialects())
        return list(dict.fromkeys(each.name for each in self._dialects))

    def _order(self, lowering: Lowering, followers: Sequence[Lowering] = ()) -> tuple[int, ...]:
        """The number of its point, and then its rank among those that stand there."""
        number = list(self._dialects).index(lowering)
        side = "before" if lowering.after is None else "after"
        anchor = lowering.before if lowering.after is None else lowering.after
        if anchor is None or anchor in ANCHORS:
            return 0 if anchor is None else POINTS.index(Point(side, anchor)), number, 0
        subject = f"the Lowering by '{lowering.name}' stands {side} '{anchor}'"
        if anchor not in (names := self.names([anchor])):
            choices = [*ANCHORS, *(name for name in names if name != lowering.name)]
            raise InputError(
                f"{subject}, which the pipeline does not have; it has {', '.join(choices)}"
            )
        if lowering in followers:
            raise InputError(f"{subject}, whose place depends on that of '{lowering.name}'")
        other = next(each for each in self._dialects if each.name == anchor)
        *start, _ = self._order(other, [*followers, lowering])
        return *start, -1 if side == "before" else 1, number, 0

    def _is_at(self, lowering: Lowering, points: Collection[Point]) -> bool:
        return POINTS[self._order(lowering)[0]] in points

    def _count(self, lowering: Lowering) -> Counter[type[Operation]]:
        own = set(self._dialects[lowering].operations)
        return Counter(type(op) for op in self._ops if type(op) in own)

    def has_work(self, lowering: Lowering) -> bool:
        if lowering in self._left:
            return bool(self._count(lowering) - self._left[lowering])
        return bool(
            self._count(lowering) or self._attributes & {*self._dialects[lowering].attributes}
        )

    def next_due(
        self, reached: Collection[Point], anchors: Collection[str], awaited: Collection[str]
    ) -> Lowering | None:
        """One that has nothing to do is still due if it is in `anchors`: passes go next to it.

        `awaited` names passes that the user has given a place, which replaces the declared one.
        """
        wanted = (
            each
            for each in list(self._dialects)
            if each.name not in awaited and (each.name in anchors or self.has_work(each))
        )
        due = [each for each in wanted if self._is_at(each, reached)]
        return min(due, key=self._order, default=None)

    def has_run(self, module_pass: ModulePass, reached: Collection[Point]) -> None:
        """Call this after `look_at` has seen what the pass has left.

        One that the user has named stands for all of its name.
        """
        name = module_pass.name
        named = [each for each in self._dialects if each.name == name]
        declared = [e for e in named if e.module_pass is module_pass and self._is_at(e, reached)]
        for lowering in declared or named:
            self._left[lowering] = self._count(lowering)
            self._runs[lowering] += 1
            if self._runs[lowering] > _MOST_RUNS:
                message = f"'{name}' has run {_MOST_RUNS} times, and other passes keep making "
                message += f"ops of '{self._dialects[lowering].name}'; lowerings must not go round"
                raise error_at(self._ops[0], message) if self._ops else InputError(message)

    def is_awaited(self, op: Operation) -> bool:
        return any(each not in self._left for each in self._of(type(op)))

    def is_left(self, op: Operation) -> bool:
        """Whether its dialect has lowerings, and all of them have had their turn."""
        return bool(self._of(type(op))) and not self.is_awaited(op)

    def refusal(self, op: Operation, met_by: str | None, *, is_alone: bool = False) -> UnloweredOp:
        """`met_by` is the pass of ours that cannot take `op`, or None at the end of the pipeline.

        A pass that `is_alone` has not been run as a part of the standard pipeline.
        """
        own = sorted(self._of(type(op)), key=self._order)
        awaited = next((each.name for each in own if each not in self._left), None)
        position = position_of(op)
        if not own and any(each.name == op.dialect_name() for each in self._dialects.values()):
            error = UnloweredOp(
                f"nothing has lowered '{op.name}', since its class is not among the ops of its "
                "Dialect; list it there, or, if it has been defined again, make the module again",
                position,
            )
        elif not own:
            error = unlowered(op)
        elif awaited is None:
            names = " and ".join(f"'{each.name}'" for each in own)
            message = f"'{op.name}' is left after {names}, which must lower all ops of its dialect"
            error = UnloweredOp(message, position)
            error.failed_pass = own[-1].name
        else:
            stage = next((s.name for s in STAGES if met_by in (s.name, *s.steps)), STAGES[-1].name)
            way_out = f'run it earlier, as with before="{stage}"'
            way_out = f"run --{awaited} first" if is_alone else way_out
            subject = f"pass '{met_by}' meets" if met_by else "the pipeline ends with"
            error = UnloweredOp(
                f"{subject} '{op.name}' before '{awaited}' has lowered it; {way_out}", position
            )
        function = enclosing_function(op)
        if function and function.name == "tile.kernel" and not (is_alone and awaited):
            error.notes.append(Note(_ONLY_TILES))
        return error
