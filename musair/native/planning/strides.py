"""How each value changes from one thread of a gang to the next.

Between regions nothing here needs to be proved, as code checks the strides when it enters one.
"""

from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from musair.analysis.integer_ops import CASTS
from musair.dialects import musa
from musair.dialects.common.thread_ops import IdBase
from musair.dialects.traits import AccessesMemory, WarpUniform
from musair.flat.control_flow import BasicBlock, Instruction, incoming_edges
from musair.flat.operands import axis_of
from musair.native.ops.integers import FUNCTIONS
from musair.native.ops.table import WRITERS
from musair.native.planning.divergence import Divergence
from musair.native.planning.values import THREAD_IDS, Values
from musair.native.representation import is_integer, register_type
from musair.runtime.image import Extents
from musair.upstream import arith

# So that a gang's values cannot go all the way round a 32-bit integer.
LARGEST_STRIDE = 1 << 24


class Stride(NamedTuple):
    """`delta` is None if there is no rule. One that `is_exact` holds for all values.

    With a `factor`, which is a register that the whole block agrees on, it is that times `delta`.
    """

    delta: int | None
    is_exact: bool = False
    factor: int | None = None

    def join(self, other: "Stride") -> "Stride":
        if (self.delta, self.factor) != (other.delta, other.factor):
            return IRREGULAR
        return self if other.is_exact else other


UNIFORM, IRREGULAR = Stride(0, True), Stride(None)

_SUMS: dict[type[Operation], int] = {arith.AddiOp: 1, arith.SubiOp: -1, musa.PtrAddOp: 1}
SAME_VALUE = (*CASTS, musa.PtrCastOp, musa.PtrToIntOp, musa.IntToPtrOp)
QUOTIENTS = (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp)
REMAINDERS = (arith.RemSIOp, arith.RemUIOp, arith.AndIOp)
_SHIFTS = (arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp)


class Strides:
    def __init__(self, values: Values, block: Extents, gang: int | None) -> None:
        """Without a `gang`, it is about all threads of the block, which do not run at one time."""
        self._values = values
        self._block = block
        self._is_of_block = gang is None
        self._gang = gang or prod(block)
        self._known = dict.fromkeys(values.invariant, UNIFORM)
        self.divergence = Divergence(values.flat)
        # The parameters that lanes may have got in different ways.
        self.merged: set[int] = set()
        basic_blocks = values.flat.basic_blocks
        self._incoming = incoming_edges(basic_blocks)
        has_branches = len(basic_blocks) > 1
        while True:
            self._has_changed = False
            for basic_block in basic_blocks:
                self._visit(basic_block)
            if not (self._has_changed and has_branches):
                break

    def __getitem__(self, register: int) -> Stride:
        """Where it is defined."""
        return self._known.get(register, IRREGULAR)

    def has_escaped(self, register: int, at: int) -> bool:
        return self.divergence.has_escaped(register, at) and register not in self._values.recomputed

    def seen(self, register: int, at: int) -> Stride:
        """From the basic block with this index."""
        return IRREGULAR if self.has_escaped(register, at) else self._known.get(register, IRREGULAR)

    def _visit(self, basic_block: BasicBlock) -> None:
        at, incoming = basic_block.index, self._incoming[basic_block]
        for place, parameter in enumerate(basic_block.parameters if at else ()):
            ahead = {edge.arguments[place] for source, edge in incoming if source.index < at}
            if at in self.divergence.waiting and (
                len(ahead) > 1 or any(self.has_escaped(s, at) for s in ahead)
            ):
                self.merged.add(parameter)
                self._learn(parameter, IRREGULAR)
            for source, edge in incoming:
                if (argument := edge.arguments[place]) in self._known:
                    self._learn(parameter, self.seen(argument, source.index))
        for instruction in basic_block.instructions:
            for register in instruction.results:
                if (
                    register not in self._values.invariant
                    and self._known.get(register) != IRREGULAR
                ):
                    self._learn(register, self._of(instruction, at))
        end = basic_block.end if basic_block.edges else None
        is_fork = end is not None and self.seen(end.operands[0], at) != UNIFORM
        self._has_changed |= self.divergence.follow(basic_block, is_fork=is_fork)

    def _bits(self, register: int) -> int:
        type = self._values.flat.types[register]
        return register_type(type).bits if is_integer(type) else 0

    def _learn(self, register: int, stride: Stride) -> None:
        is_regular = self._bits(register) >= 32 and abs(stride.delta or 0) <= LARGEST_STRIDE
        stride = stride if stride.delta else stride._replace(factor=None)
        joined = self._known.get(register, stride).join(stride)
        joined = joined if is_regular or joined == UNIFORM else IRREGULAR
        self._has_changed |= self._known.get(register) != joined
        self._known[register] = joined

    def _of_thread_id(self, instruction: Instruction) -> Stride:
        if not isinstance(instruction.op, IdBase):
            return Stride(1, True)
        axis = axis_of(instruction)
        inner, extent = prod(self._block[:axis]), self._block[axis]
        if extent == 1 or inner % self._gang == 0:
            return UNIFORM
        never_wraps = extent % self._gang == 0 or inner * extent == prod(self._block)
        return Stride(1, True) if inner == 1 and never_wraps else IRREGULAR

    def _follows_from_operands(self, instruction: Instruction) -> bool:
        """Whether lanes that execute it together get the same for the same operands."""
        access = instruction.op.get_trait(AccessesMemory)
        if access and not access.written:
            return not (self._is_of_block or self._values.may_be_local(instruction.operands[0]))
        return instruction.op_class in WRITERS

    def _of(self, instruction: Instruction, at: int) -> Stride:
        op_class = instruction.op_class
        operands = [self.seen(register, at) for register in instruction.inputs]
        if op_class in THREAD_IDS:
            return self._of_thread_id(instruction)
        if instruction.op.has_trait(WarpUniform) and not self._is_of_block:
            return UNIFORM
        if not self._follows_from_operands(instruction):
            return IRREGULAR
        if all(operand == UNIFORM for operand in operands):
            return UNIFORM
        deltas = [operand.delta for operand in operands if operand.delta is not None]
        if len(deltas) < len(operands) or not (op_class in FUNCTIONS or op_class in CASTS):
            return IRREGULAR
        is_exact = all(operand.is_exact for operand in operands)
        factors = {operand.factor for operand in operands if operand.delta}
        if len(factors) != 1:
            return IRREGULAR if factors else Stride(0)
        return self._of_arithmetic(instruction, deltas, Stride(0, is_exact, *factors))

    def widened_operand(self, instruction: Instruction) -> int | None:
        """Its lanes keep their stride only if they do not wrap round."""
        is_widening = self._bits(instruction.operands[-1]) < self._bits(instruction.results[0])
        return instruction.operands[-1] if is_widening else None

    def _of_arithmetic(self, instruction: Instruction, deltas: list[int], like: Stride) -> Stride:
        """`like` has the exactness and the factor of the operands."""
        op_class, registers = instruction.op_class, instruction.operands
        numbers = [self._values.number(register) for register in registers]
        if op_class in _SUMS or op_class in SAME_VALUE:
            is_exact = like.is_exact and not (
                deltas[-1] and self.widened_operand(instruction) is not None
            )
            return Stride(deltas[0] + _SUMS.get(op_class, 0) * deltas[-1], is_exact, like.factor)
        if op_class is arith.MuliOp:
            place = 1 if deltas[0] else 0
            if (number := numbers[place]) is not None:
                return like._replace(delta=sum(deltas) * number)
            if like.factor is None and registers[place] in self._values.invariant:
                return Stride(sum(deltas), like.is_exact, registers[place])
            return IRREGULAR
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
            return like._replace(delta=deltas[0] * (number or 0))
        # Most gangs lie between two multiples of a large divisor.
        if op_class in (*QUOTIENTS, *REMAINDERS) and deltas[1] == 0 and like.factor is None:
            is_large = number is None or number >= self._gang * abs(deltas[0])
            return Stride(deltas[0] if op_class in REMAINDERS else 0) if is_large else IRREGULAR
        return IRREGULAR
