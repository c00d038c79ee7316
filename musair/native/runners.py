"""Threads on their way through a region."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from musair.flat.control_flow import Instruction
from musair.native.accesses import ACCESSES
from musair.native.llvm import I32, Value, Variable
from musair.native.ops import PRECONDITIONS, compute
from musair.native.scope import FunctionScope, Thread


class Runner(Thread, ABC):
    """Within a basic block, values are in `values`; between basic blocks, they are in variables."""

    def __init__(self, scope: FunctionScope, number: Value) -> None:
        super().__init__(scope, number)
        self._variables: dict[object, Variable] = {}

    def _variable(self, register: int) -> Variable:
        if register not in self._variables:
            self._variables[register] = Variable(self.code, self.scope.type_of(register))
        return self._variables[register]

    def _recall(self, register: int) -> Value:
        return self._variable(register).get()

    @contextmanager
    def path(self) -> Iterator[None]:
        """What is computed inside is forgotten afterwards, as other paths do not have it."""
        before = dict(self.values)
        yield
        self.values = before

    def prepare(self, register: int) -> None:
        """Computes a value that needs no memory, ahead of the loops that use it."""
        self[register]

    def restore(self, registers: Sequence[int]) -> None:
        """Takes values from the frame."""
        for register in registers:
            self._variable(register).set(super()._recall(register))

    def assign(self, targets: Sequence[int], sources: Sequence[int]) -> None:
        for target, value in zip(targets, [self[register] for register in sources], strict=True):
            self._variable(target).set(value)

    def spill(self, targets: Sequence[int], sources: Sequence[int]) -> None:
        for target, source in zip(targets, sources, strict=True):
            self.put(target, self[source])

    @abstractmethod
    def enter_row(self, row: int) -> None: ...

    def execute(self, instruction: Instruction) -> None:
        if instruction.op_class in ACCESSES:
            result = ACCESSES[instruction.op_class](self, instruction)
            if instruction.results and result:
                self.values[instruction.results[0]] = result
            return
        operands = [self[register] for register in instruction.operands]
        precondition = PRECONDITIONS.get(instruction.op_class)
        holds = precondition and precondition(instruction, *operands)
        if holds and not holds.is_true:
            with self.code.unless(holds.all()):
                self.scope.fail(instruction, self.leader, operands.__getitem__)
        if instruction.results or not precondition:
            self.values.update(
                zip(instruction.results, compute(instruction, operands), strict=True)
            )


class Loner(Runner):
    """A lane of a group, whose threads run one by one. It notes in `joined` where it goes."""

    def __init__(
        self, scope: FunctionScope, start: Value, lane: Value, joined: dict[int, Variable]
    ) -> None:
        super().__init__(scope, start + lane)
        self._lane, self._joined = lane, joined

    def enter_row(self, row: int) -> None:
        if self._joined:
            bit = self.code.constant(I32, 1) << self._lane.resize(I32)
            self._joined[row].set(self._joined[row].get() | bit)


class Crowd(Runner):
    """The threads of a `mask` of the block, in a region where all do just the same."""

    def __init__(self, scope: FunctionScope, mask: Value) -> None:
        super().__init__(scope, scope.code.word(0))
        self._mask = mask

    def enter_row(self, row: int) -> None:
        self.scope.row(row).store(self.scope.mask(row) | self._mask)
