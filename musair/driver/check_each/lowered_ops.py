"""Which code stands for an op of a user's dialect, and which pass has made it."""

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation

from musair.analysis.symbols import written_name
from musair.diagnostics import Fault, FaultKind, MusairError, Position
from musair.driver.pass_failures import is_ours
from musair.driver.pass_hooks import Hook, PassRun
from musair.runtime.memory import Origin
from musair.upstream import cf
from musair.upstream.locations import position_of
from musair.verify.unlowered import foreign_ops


class LoweredOps(Hook):
    """What takes the place of an op has its position. `passes` names the users' that have run."""

    def __init__(self) -> None:
        self.passes: list[str] = []
        self._made: dict[Position, tuple[str, list[str]]] = {}
        # Where a lowering has made a buffer.
        self._with_buffer: set[Position | None] = set()
        self._assertions: set[str] = set()

    @contextmanager
    def around_pass(self, run: PassRun) -> Iterator[None]:
        if is_ours(run.module_pass):
            yield
            return
        before = {op: (written_name(op), position_of(op)) for op in foreign_ops(run.module)}
        old = set(run.module.walk())
        yield
        name, left = run.module_pass.name, set(foreign_ops(run.module))
        self.passes += [] if name in self.passes else [name]
        for op, (called, position) in before.items():
            if position and op not in left:
                _, passes = self._made.setdefault(position, (called, []))
                passes += [] if name in passes else [name]
        new = [op for op in run.module.walk() if op not in old]
        self._with_buffer.update(position_of(op) for op in new if _makes_buffer(op))
        texts = (op.msg.data for op in new if isinstance(op, cf.AssertOp))
        self._assertions.update(" ".join(text.splitlines()) for text in texts)

    def place_of(self, error: MusairError) -> str | None:
        """Reads like "in what 'a' makes of 'b'", if such code has a part in the error."""
        for position in (*_code_of(error), *_origins_of(error)):
            if position and position in self._made:
                op, passes = self._made[position]
                verb = "make" if len(passes) > 1 else "makes"
                return f"in what {listed(passes)} {verb} of '{op}'"
        return None

    def first_op_of(self, name: str) -> Position | None:
        """Of those that the pass has lowered."""
        return next((each for each, (_, passes) in self._made.items() if name in passes), None)

    def is_users_assertion(self, fault: Fault) -> bool:
        """Standard passes add assertions too, as for the index of a `tensor.extract`."""
        stated = (fault.message == f"assertion failed: {each}" for each in self._assertions)
        return fault.kind is FaultKind.ASSERT and (fault.position not in self._made or any(stated))

    def is_in_own_buffer(self, fault: Fault) -> bool:
        """Whether a lowering's code misuses a buffer that a lowering has made.

        The check of an index against its axis names no buffer, and then any such one is suspected.
        """
        code = self._made.keys() & _code_of(fault)
        if origins := _origins_of(fault):
            return bool(code) and not self._with_buffer.isdisjoint(self._made.keys() & origins)
        return fault.kind is FaultKind.OUT_OF_BOUNDS and not self._with_buffer.isdisjoint(code)


def _makes_buffer(op: Operation) -> bool:
    """A view takes a memref, and an op with regions only hands one on."""
    if op.name == "tensor.empty":
        # Linalg never leaves its operands.
        return any(use.operation.dialect_name() != "linalg" for use in op.results[0].uses)
    has, takes = (
        any(isinstance(each, MemRefType) for each in types)
        for types in (op.result_types, op.operand_types)
    )
    return (has and not takes and not op.regions) or op.name == "musa.malloc"


def _code_of(error: MusairError) -> list[Position | None]:
    """Both parties to a fault, and their callers. Undefined bits are used far from their read."""
    actors = error.actors if isinstance(error, Fault) else ()
    is_far = error.kind is FaultKind.UNINITIALIZED
    notes = (note for note in error.notes if note.is_frame or is_far)
    return [error.position, *(each.position for each in actors), *(n.position for n in notes)]


def _origins_of(error: MusairError) -> list[Position | None]:
    return [note.position for note in error.notes if isinstance(note, Origin)]


def listed(passes: list[str]) -> str:
    *first, last = (f"'{name}'" for name in passes)
    return f"pass {last}" if not first else f"passes {', '.join(first)} and {last}"
