"""Takes lanes from basic block to basic block for as long as they stay together.

Their values stay in the registers meanwhile, so that a jump costs little more than an op.
"""

from __future__ import annotations

import numpy as np

from musair.flat.control_flow import Edge
from musair.interpreter.affine import expanded
from musair.interpreter.batch import Batch
from musair.interpreter.branches import Detour, Diamond
from musair.interpreter.context import Misspeculation
from musair.interpreter.lanes import Cohort, Held
from musair.interpreter.routine import Code, Routine
from musair.interpreter.values import Undefined, Value, choose
from musair.runtime.arrays import Array


class Stretch:
    """The way that one cohort goes without a return to the scheduler's queues."""

    __slots__ = ("_batch", "_cohort", "_defined", "_registers", "_routine", "_taken")

    def __init__(
        self, batch: Batch, routine: Routine, registers: list[Value], cohort: Cohort
    ) -> None:
        self._batch = batch
        self._routine = routine
        self._registers = registers
        self._cohort = cohort
        # The registers that are newer than the cohort's values.
        self._defined: set[int] = set()
        # Once an edge has been taken, all that it and its target use stays in the registers.
        self._taken: set[Edge] = set()

    def _load(self, numbers: list[int]) -> None:
        lanes, values = self._cohort
        for register in numbers:
            if register not in self._defined:
                value = values[register].on(lanes)
                if lanes.size == 1:
                    value = self._routine.contracted(register, value)
                self._registers[register] = value

    def enter(self, code: Code) -> None:
        self._load(code.reads)
        self._defined.update(code.exports)

    def jump(self, edge: Edge) -> Code:
        registers, code = self._registers, self._routine.codes[edge.target.index]
        parameters, arguments = edge.target.parameters, edge.arguments
        if is_new := edge not in self._taken:
            self._load(arguments)
        if len(arguments) == 1:
            registers[parameters[0]] = registers[arguments[0]]
        elif arguments:
            for register, value in zip(parameters, [registers[a] for a in arguments], strict=False):
                registers[register] = value
        if is_new:
            self._taken.add(edge)
            self._defined.update(parameters)
            self.enter(code)
        return code

    def end(self, handed_on: set[int]) -> Cohort:
        lanes, values = self._cohort
        for register in handed_on & self._defined:
            values[register] = Held(self._registers[register], lanes)
        return self._cohort

    def _speculate(self, diamond: Diamond) -> list[list[Value]]:
        """The arguments that each way would give, if all lanes took it."""
        batch, registers, outcomes = self._batch, self._registers, []
        for side, edge in zip(diamond.sides, diamond.edges, strict=True):
            if side:
                code = self._routine.codes[side.index]
                self.enter(code)
                # Nothing is freed, as the other way may need it.
                for batch.instruction, step, _ in code.steps:
                    step(batch, registers)
            self._load(edge.arguments)
            outcomes.append([registers[register] for register in edge.arguments])
        return outcomes

    def cross(self, diamond: Diamond, condition: Array, limit: int) -> Edge | None:
        """Runs both ways for all lanes, and gives each the results of its own.

        The edge that is left to take has them as its arguments. None means that the lanes must
        part after all, since a fault or an undefined value may belong to one on the other way.
        """
        batch, join = self._batch, diamond.onward.target
        for side in filter(None, diamond.sides):
            if any(each.follows(side) for each in batch.observers):
                return None
        if batch.trace or not limit:
            return None
        batch.is_speculating = True
        try:
            yes, no = self._speculate(diamond)
        except Misspeculation:
            return None
        finally:
            batch.is_speculating = False
        if any(type(value) is Undefined for value in yes + no):
            return None
        for register, a, b in zip(join.parameters, yes, no, strict=True):
            dtype = self._routine.dtypes[register]
            if a is not b and not (isinstance(a, int) and isinstance(b, int) and a == b):
                a = choose(condition, expanded(a, dtype), expanded(b, dtype))
            self._registers[register] = a
        self._defined.update(join.parameters)
        return diamond.onward

    def visit(self, detour: Detour, condition: Array) -> Edge:
        """Takes some of the lanes through a detour, while all keep their values."""
        batch, registers, (lanes, values) = self._batch, self._registers, self._cohort
        code = self._routine.codes[detour.side.index]
        batch.lanes = some = lanes.half(condition, code, when=detour.when)
        of_all = [registers[register] for register in code.reads]
        for register, value in zip(code.reads, of_all, strict=True):
            held = Held(value, lanes) if register in self._defined else values[register]
            registers[register] = self._routine.contracted(register, held.on(some))
        for observer in batch.observers:
            observer.enter_block(detour.side, some)
        code.execute(batch, registers)
        for register, value in zip(code.reads, of_all, strict=True):
            registers[register] = value
        batch.lanes = lanes
        return detour.onward


def common_edge(code: Code, selector: Value) -> Edge | None:
    """The edge that all lanes take at a branch, if they agree and that is quick to see."""
    edges, cases = code.basic_block.edges, code.cases
    if type(selector) is np.ndarray and not cases:
        count = int(np.count_nonzero(selector))
        return edges[count == 0] if count in (0, len(selector)) else None
    if not isinstance(selector, int):
        return None
    if not cases:
        return edges[not selector]
    return edges[len(cases) - cases[::-1].index(selector)] if selector in cases else edges[0]
