"""How each value changes from one thread of a gang to the next, while the gang keeps together.

Nothing here needs to be proved: code checks a stride whenever threads may have been apart.
"""

from math import prod
from typing import NamedTuple

from musair.dialects import ref
from musair.dialects.common.thread_ops import IdBase
from musair.dialects.musa import Axis
from musair.flat.control_flow import Step
from musair.native.ops.integers import CASTS, FUNCTIONS
from musair.native.planning.values import THREAD_IDS, Values
from musair.native.representation import is_integer, register_type
from musair.runtime.launch import Extents

# The threads that run as the lanes of one vector. They are one byte of a mask.
GANG = 8
# So that a gang's values cannot go all the way round a 32-bit integer.
_LARGEST_STRIDE = 1 << 24


class Stride(NamedTuple):
    """`step` is None if there is no rule. One that `is_exact` holds for all values."""

    step: int | None
    is_exact: bool = False

    def join(self, other: "Stride") -> "Stride":
        is_exact = self.is_exact and other.is_exact
        return Stride(self.step, is_exact) if self.step == other.step else IRREGULAR


UNIFORM, IRREGULAR = Stride(0, True), Stride(None)

_SUMS = {"arith.addi": 1, "arith.subi": -1, "musa.ptr_add": 1}
_SAME = (*CASTS, "musa.ptr_cast", "musa.ptr_to_int", "musa.int_to_ptr")
QUOTIENTS = ("arith.divsi", "arith.divui", "arith.shrsi", "arith.shrui")
REMAINDERS = ("arith.remsi", "arith.remui", "arith.andi")
_PER_THREAD = ("ref.atomic", "ref.atomic_cas", "ref.exchange", "ref.print", "musa.malloc")
_PER_WARP = ("ref.barrier", "ref.ballot", "ref.activemask", "ref.phase_arrive")


class Strides:
    def __init__(self, values: Values, block: Extents) -> None:
        self._values = values
        self._block = block
        self._known = dict.fromkeys(values.invariant, UNIFORM)
        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            for basic_block in values.flat.basic_blocks:
                for parameter in basic_block.parameters:
                    for source in values.sources.get(parameter, ()):
                        if source in self._known:
                            self._learn(parameter, self._known[source])
                for step in basic_block.steps:
                    for slot in step.results:
                        self._learn(slot, UNIFORM if slot in values.invariant else self._of(step))

    def __getitem__(self, slot: int) -> Stride:
        return self._known.get(slot, IRREGULAR)

    def _bits(self, slot: int) -> int:
        type = self._values.flat.types[slot]
        return register_type(type).bits if is_integer(type) else 0

    def _learn(self, slot: int, stride: Stride) -> None:
        is_regular = self._bits(slot) >= 32 and abs(stride.step or 0) <= _LARGEST_STRIDE
        joined = self._known.get(slot, stride).join(stride)
        joined = joined if is_regular or joined == UNIFORM else IRREGULAR
        self._has_changed |= self._known.get(slot) != joined
        self._known[slot] = joined

    def _of_thread_id(self, step: Step) -> Stride:
        axis = list(Axis).index(step.op.axis.data) if isinstance(step.op, IdBase) else None
        if axis is None:
            return Stride(1, True)
        inner, extent = prod(self._block[:axis]), self._block[axis]
        if extent == 1 or inner % GANG == 0:
            return UNIFORM
        never_wraps = extent % GANG == 0 or inner * extent == prod(self._block)
        return Stride(1, True) if inner == 1 and never_wraps else IRREGULAR

    def _of(self, step: Step) -> Stride:
        name, operands = step.op.name, [self[slot] for slot in step.operands]
        if name in THREAD_IDS:
            return self._of_thread_id(step)
        if name in _PER_WARP:
            return UNIFORM
        is_load = isinstance(step.op, ref.LoadOp | ref.GatherOp)
        if name in _PER_THREAD or (is_load and self._values.may_be_local(step.operands[0])):
            return IRREGULAR
        if all(operand == UNIFORM for operand in operands):
            return UNIFORM
        steps = [operand.step for operand in operands if operand.step is not None]
        if len(steps) < len(operands) or not (name in FUNCTIONS or name in CASTS):
            return IRREGULAR
        is_exact = all(operand.is_exact for operand in operands)
        return self._of_arithmetic(step, steps, is_exact) if any(steps) else Stride(0)

    def widened_operand(self, step: Step) -> int | None:
        """Its lanes keep their stride only if they do not wrap round."""
        is_widening = self._bits(step.operands[-1]) < self._bits(step.results[0])
        return step.operands[-1] if is_widening else None

    def _of_arithmetic(self, step: Step, steps: list[int], is_exact: bool) -> Stride:
        name, numbers = step.op.name, [self._values.number(slot) for slot in step.operands]
        if name in _SUMS or name in _SAME:
            widened = self.widened_operand(step)
            is_exact &= widened is None or self[widened].step == 0
            return Stride(steps[0] + _SUMS.get(name, 0) * steps[-1], is_exact)
        if name == "arith.muli":
            factor = numbers[0] if numbers[1] is None else numbers[1]
            return IRREGULAR if factor is None else Stride(sum(steps) * factor, is_exact)
        number = numbers[-1]
        if name.startswith("arith.sh"):
            if number is None or not 0 <= number < 31:
                return IRREGULAR
            number = 1 << number
        elif name == "arith.andi":
            if number is None or number & number + 1:
                return IRREGULAR
            number += 1
        if name == "arith.shli":
            return Stride(steps[0] * (number or 0), is_exact)
        # Most gangs lie between two multiples of a large divisor.
        if name in (*QUOTIENTS, *REMAINDERS) and steps[1] == 0:
            is_large = number is None or number >= GANG * abs(steps[0])
            return Stride(steps[0] * (name in REMAINDERS)) if is_large else IRREGULAR
        return IRREGULAR
