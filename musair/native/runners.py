"""One thread on its way through a region."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from musair.flat.control_flow import Step
from musair.native.accesses import ACCESSES
from musair.native.llvm import I8, Value, Variable
from musair.native.ops import PRECONDITIONS, compute
from musair.native.scope import Scope, Thread


class Runner(Thread):
    """Within a segment, values are in `values`; between segments, they are in variables."""

    def __init__(self, scope: Scope, number: Value) -> None:
        super().__init__(scope, number)
        self._variables: dict[object, Variable] = {}

    def _variable(self, slot: int) -> Variable:
        if slot not in self._variables:
            self._variables[slot] = Variable(self.code, self.scope.type_of(slot))
        return self._variables[slot]

    def _recall(self, slot: int) -> Value:
        return self._variable(slot).get()

    @contextmanager
    def path(self) -> Iterator[None]:
        """What is computed inside is forgotten afterwards, as other paths do not have it."""
        before = dict(self.values)
        yield
        self.values = before

    def restore(self, slots: Sequence[int]) -> Value:
        """Takes values from the frame, and says if this runner can go on with them."""
        for slot in slots:
            self._variable(slot).set(super()._recall(slot))
        return self.scope.flag(True)

    def assign(self, targets: Sequence[int], sources: Sequence[int]) -> None:
        for target, value in zip(targets, [self[slot] for slot in sources], strict=True):
            self._variable(target).set(value)

    def spill(self, target: int, source: int) -> None:
        self.put(target, self[source])

    def enter_row(self, row: int) -> None:
        bit = self.code.constant(I8, 1) << (self.number & 7).resize(I8)
        self.scope.add_lanes(row, self.number, bit)

    def execute(self, step: Step) -> None:
        if step.op.name in ACCESSES:
            result = ACCESSES[step.op.name](self, step)
            if step.results and result:
                self.values[step.results[0]] = result
            return
        operands = [self[slot] for slot in step.operands]
        precondition = PRECONDITIONS.get(step.op.name)
        if holds := precondition and precondition(step, *operands):
            with self.scope.unless(holds.all()):
                self.scope.fail(step, self.number, operands.__getitem__)
        if step.results or not precondition:
            self.values.update(zip(step.results, compute(step, operands), strict=True))
