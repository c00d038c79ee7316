"""How each value changes from one thread of a gang to the next, while the gang keeps together.

Nothing here needs to be proved: code checks a stride whenever threads may have been apart.
"""

from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from musair.analysis.integer_ops import CASTS
from musair.dialects import musa
from musair.dialects.common.thread_ops import IdBase
from musair.dialects.traits import AccessesMemory, WarpUniform
from musair.flat.control_flow import Instruction
from musair.flat.operands import axis_of
from musair.native.ops.integers import FUNCTIONS
from musair.native.ops.table import WRITERS
from musair.native.planning.values import THREAD_IDS, Values
from musair.native.representation import is_integer, register_type
from musair.runtime.image import Extents
from musair.upstream import arith

# The threads that run as the lanes of one vector. They are one byte of a mask.
GANG = 8
# So that a gang's values cannot go all the way round a 32-bit integer.
_LARGEST_STRIDE = 1 << 24


class Stride(NamedTuple):
    """`delta` is None if there is no rule. One that `is_exact` holds for all values."""

    delta: int | None
    is_exact: bool = False

    def join(self, other: "Stride") -> "Stride":
        is_exact = self.is_exact and other.is_exact
        return Stride(self.delta, is_exact) if self.delta == other.delta else IRREGULAR


UNIFORM, IRREGULAR = Stride(0, True), Stride(None)

_SUMS: dict[type[Operation], int] = {arith.AddiOp: 1, arith.SubiOp: -1, musa.PtrAddOp: 1}
_SAME = (*CASTS, musa.PtrCastOp, musa.PtrToIntOp, musa.IntToPtrOp)
QUOTIENTS = (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp)
REMAINDERS = (arith.RemSIOp, arith.RemUIOp, arith.AndIOp)
_SHIFTS = (arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp)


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
                for instruction in basic_block.instructions:
                    for register in instruction.results:
                        self._learn(
                            register,
                            UNIFORM if register in values.invariant else self._of(instruction),
                        )

    def __getitem__(self, register: int) -> Stride:
        return self._known.get(register, IRREGULAR)

    def _bits(self, register: int) -> int:
        type = self._values.flat.types[register]
        return register_type(type).bits if is_integer(type) else 0

    def _learn(self, register: int, stride: Stride) -> None:
        is_regular = self._bits(register) >= 32 and abs(stride.delta or 0) <= _LARGEST_STRIDE
        joined = self._known.get(register, stride).join(stride)
        joined = joined if is_regular or joined == UNIFORM else IRREGULAR
        self._has_changed |= self._known.get(register) != joined
        self._known[register] = joined

    def _of_thread_id(self, instruction: Instruction) -> Stride:
        if not isinstance(instruction.op, IdBase):
            return Stride(1, True)
        axis = axis_of(instruction)
        inner, extent = prod(self._block[:axis]), self._block[axis]
        if extent == 1 or inner % GANG == 0:
            return UNIFORM
        never_wraps = extent % GANG == 0 or inner * extent == prod(self._block)
        return Stride(1, True) if inner == 1 and never_wraps else IRREGULAR

    def _follows_from_operands(self, instruction: Instruction) -> bool:
        """Whether lanes that execute it together get the same for the same operands."""
        access = instruction.op.get_trait(AccessesMemory)
        if access and not access.written:
            return not self._values.may_be_local(instruction.operands[0])
        return instruction.op_class in WRITERS

    def _of(self, instruction: Instruction) -> Stride:
        op_class, operands = (
            instruction.op_class,
            [self[register] for register in instruction.inputs],
        )
        if op_class in THREAD_IDS:
            return self._of_thread_id(instruction)
        if instruction.op.has_trait(WarpUniform):
            return UNIFORM
        if not self._follows_from_operands(instruction):
            return IRREGULAR
        if all(operand == UNIFORM for operand in operands):
            return UNIFORM
        deltas = [operand.delta for operand in operands if operand.delta is not None]
        if len(deltas) < len(operands) or not (op_class in FUNCTIONS or op_class in CASTS):
            return IRREGULAR
        is_exact = all(operand.is_exact for operand in operands)
        return self._of_arithmetic(instruction, deltas, is_exact) if any(deltas) else Stride(0)

    def widened_operand(self, instruction: Instruction) -> int | None:
        """Its lanes keep their stride only if they do not wrap round."""
        is_widening = self._bits(instruction.operands[-1]) < self._bits(instruction.results[0])
        return instruction.operands[-1] if is_widening else None

    def _of_arithmetic(self, instruction: Instruction, deltas: list[int], is_exact: bool) -> Stride:
        op_class, numbers = (
            instruction.op_class,
            [self._values.number(register) for register in instruction.operands],
        )
        if op_class in _SUMS or op_class in _SAME:
            widened = self.widened_operand(instruction)
            is_exact &= widened is None or self[widened].delta == 0
            return Stride(deltas[0] + _SUMS.get(op_class, 0) * deltas[-1], is_exact)
        if op_class is arith.MuliOp:
            factor = numbers[0] if numbers[1] is None else numbers[1]
            return IRREGULAR if factor is None else Stride(sum(deltas) * factor, is_exact)
        number = numbers[-1]
        if op_class in _SHIFTS:
            if number is None or not 0 <= number < 31:
                return IRREGULAR
            number = 1 << number
        elif op_class is arith.AndIOp:
            if number is None or number & (number + 1):
                return IRREGULAR
            number += 1
        if op_class is arith.ShLIOp:
            return Stride(deltas[0] * (number or 0), is_exact)
        # Most gangs lie between two multiples of a large divisor.
        if op_class in (*QUOTIENTS, *REMAINDERS) and deltas[1] == 0:
            is_large = number is None or number >= GANG * abs(deltas[0])
            return Stride(deltas[0] if op_class in REMAINDERS else 0) if is_large else IRREGULAR
        return IRREGULAR
