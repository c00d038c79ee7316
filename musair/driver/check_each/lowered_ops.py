"""Which code stands for an op of a user's dialect, and which pass has made it."""

from collections.abc import Iterator
from contextlib import contextmanager

from musair.analysis.symbols import written_name
from musair.diagnostics import Fault, FaultKind, MusairError, Position
from musair.driver.pass_failures import is_ours
from musair.driver.pass_hooks import Hook, PassRun
from musair.upstream.locations import position_of
from musair.verify.unlowered import foreign_ops

# Made-up arguments may break what an op asks of its operands, but seldom lead to one of these.
_FAULTS_OF_ORDER = (
    FaultKind.RACE,
    FaultKind.ASYNC_HAZARD,
    FaultKind.BARRIER_DIVERGENCE,
    FaultKind.BARRIER_MISUSE,
    FaultKind.DEADLOCK,
)


class LoweredOps(Hook):
    """What takes the place of an op has its position. `passes` names the users' that have run."""

    def __init__(self) -> None:
        self.passes: list[str] = []
        self._made: dict[Position, tuple[str, list[str]]] = {}

    @contextmanager
    def around_pass(self, run: PassRun) -> Iterator[None]:
        if is_ours(run.module_pass):
            yield
            return
        before = {op: (written_name(op), position_of(op)) for op in foreign_ops(run.module)}
        yield
        name, left = run.module_pass.name, set(foreign_ops(run.module))
        self.passes += [] if name in self.passes else [name]
        for op, (called, position) in before.items():
            if position and op not in left:
                _, passes = self._made.setdefault(position, (called, []))
                passes += [] if name in passes else [name]

    def place_of(self, error: MusairError) -> str | None:
        """Reads like "in what 'a' makes of 'b'", if either party to a fault lies in such code."""
        actors = error.actors if isinstance(error, Fault) else ()
        for position in (error.position, *(actor.position for actor in actors)):
            if position and position in self._made:
                op, passes = self._made[position]
                verb = "make" if len(passes) > 1 else "makes"
                return f"in what {listed(passes)} {verb} of '{op}'"
        return None

    def first_op_of(self, name: str) -> Position | None:
        """Of those that the pass has lowered."""
        return next((each for each, (_, passes) in self._made.items() if name in passes), None)

    def is_at_fault(self, error: MusairError) -> bool:
        """Whether no arguments excuse the error."""
        return error.kind in _FAULTS_OF_ORDER and self.place_of(error) is not None


def listed(passes: list[str]) -> str:
    *first, last = (f"'{name}'" for name in passes)
    return f"pass {last}" if not first else f"passes {', '.join(first)} and {last}"
