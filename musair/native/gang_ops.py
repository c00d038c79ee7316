"""The ops that a gang executes, on vectors or on its first lane alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from musair.analysis.integer_ops import CASTS, ZERO_EXTENSIONS
from musair.analysis.scalar_ops import LIBRARY_FUNCTIONS
from musair.dialects import musa, ref
from musair.flat.control_flow import Instruction
from musair.flat.operands import is_plain, op_of
from musair.native.accesses import ACCESSES
from musair.native.gang_accesses import GangAccess
from musair.native.gangs import Gang
from musair.native.lanes import OF_SHORT_VECTORS, Indexed, Lanes, ramp
from musair.native.layout import MEMORY_OPS
from musair.native.llvm import I32, I64, Value
from musair.native.ops import PRECONDITIONS, compute
from musair.native.ops.integers import DIVISIONS
from musair.native.planning.strides import (
    LARGEST_STRIDE,
    QUOTIENTS,
    REMAINDERS,
    SAME_VALUE,
    UNIFORM,
)
from musair.native.representation import result_type
from musair.upstream import arith, math

_UNSIGNED = (*ZERO_EXTENSIONS, arith.DivUIOp, arith.RemUIOp, arith.ShRUIOp, arith.AndIOp)
# Junk could take these the slow way.
_WITH_SLOW_CASES = {*LIBRARY_FUNCTIONS, math.SincosOp, math.FPowIOp, arith.RemfOp}


class ComputingGang(Gang):
    def execute(self, instruction: Instruction) -> None:
        is_plain_load = is_plain(instruction, ref.LoadOp)
        if instruction.op_class in ACCESSES and not is_plain_load:
            self._loaded.clear()
        is_uniform = all(
            self.stride(s) == UNIFORM for s in (*instruction.inputs, *instruction.results)
        )
        is_store = isinstance(instruction.op, ref.StoreOp)
        if is_uniform and not (
            is_store and self.scope.plan.values.may_be_local(instruction.operands[1])
        ):
            super().execute(instruction)
            return
        # Here, and not on some rare path that later ops do not follow.
        for register in instruction.inputs:
            self.lanes(register)
        if is_plain_load:
            type, alignment = result_type(instruction), op_of(instruction, ref.LoadOp).alignment
            key = instruction.operands[0], type, alignment
            if key not in self._loaded:
                self._loaded[key] = Lanes.of(*GangAccess(self, instruction).write())
            results = [self._loaded[key]]
        elif isinstance(instruction.op, MEMORY_OPS):
            results = [Lanes.of(vector) for vector in GangAccess(self, instruction).write()]
        else:
            self._check(instruction)
            results = self._compute(instruction) if instruction.results else []
        for register, lanes in zip(instruction.results, results, strict=True):
            self._lanes[register] = lanes
            if lanes.is_regular:
                self.values[register] = lanes.first

    def _check(self, instruction: Instruction) -> None:
        precondition = PRECONDITIONS.get(instruction.op_class)
        if (
            not precondition
            or instruction.op_class in OF_SHORT_VECTORS
            or self._divides_by_constant(instruction)
        ):
            return
        # What all lanes agree on is checked once.
        is_alike = (
            instruction.op_class in DIVISIONS and self.stride(instruction.operands[1]) == UNIFORM
        )
        if is_alike:
            holds = self[instruction.operands[1]].differs(0)
            failing = holds.select(0, self.mask)
        else:
            each = precondition(instruction, *map(self.vector, instruction.operands))
            assert each is not None
            holds = (failing := ~each.packed() & self.mask).equals(0)
        with self.code.unless(holds):
            lane = failing.lowest_bit()
            self.scope.fail(
                instruction,
                self.number + lane,
                lambda place: self.vector(instruction.operands[place]).element(lane),
            )

    def _divides_by_constant(self, instruction: Instruction) -> bool:
        return instruction.op_class in DIVISIONS and bool(
            self.scope.plan.values.number(instruction.operands[1])
        )

    def _vectors(self, instruction: Instruction, operands: list[Lanes]) -> Sequence[Value]:
        vectors = [operand.vector() for operand in operands]
        if instruction.op_class in OF_SHORT_VECTORS:
            return [OF_SHORT_VECTORS[instruction.op_class](instruction, self.width, *vectors)]
        if instruction.op_class in DIVISIONS and self.stride(instruction.operands[1]) != UNIFORM:
            vectors[1] = vectors[1].equals(0).select(1, vectors[1])
        elif instruction.op_class in _WITH_SLOW_CASES:
            leader = self.mask.lowest_bit()
            vectors = [self.active.select(each, each.element(leader)) for each in vectors]
        return compute(instruction, vectors)

    def _compute(self, instruction: Instruction) -> list[Lanes]:
        operands = [self.lanes(register) for register in instruction.operands]
        stride, divides = self._strides[instruction.results[0]], instruction.op_class in DIVISIONS
        if stride.delta is None:
            if indexed := self._indexed(instruction, operands):
                return [Lanes(indexed.vector, indexed=indexed)]
            return [Lanes.of(vector) for vector in self._vectors(instruction, operands)]
        firsts = [operand.first for operand in operands]
        if divides:
            firsts[1] = operands[1].holds.select(firsts[1], 1)
        (first,) = compute(instruction, firsts)
        if stride.is_exact:
            return [self._exact(first, stride)]
        step = self._step(stride, first.type)
        conditions = [operand.holds for operand in operands]
        conditions += self._stride_conditions(instruction, firsts, first + step * (self.width - 1))
        line = first, step, reduce(Value.__and__, conditions)
        if not divides or self._divides_by_constant(instruction):
            return [Lanes(lambda: compute(instruction, [o.vector() for o in operands])[0], line)]
        # Dividing is slow, so that is left for the gangs that need it.
        found = self.code.variable(ramp(first, step, self.width))
        with self.code.unless(line[2]):
            found.set(self._vectors(instruction, operands)[0])
        return [Lanes(Lanes.of(found.get()).vector, line)]

    def _stride_conditions(
        self, instruction: Instruction, firsts: list[Value], last: Value
    ) -> list[Value]:
        """What else must be true for the result's lanes to end with `last`."""
        op_class, widened = instruction.op_class, self._strides.widened_operand(instruction)
        divides = op_class in (*QUOTIENTS, *REMAINDERS)
        register = instruction.operands[0] if divides else widened
        if register is None or not (stride := self.stride(register)).delta:
            return []
        source = self.lanes(register)
        upward, downward = ("ule", "uge") if op_class in _UNSIGNED else ("sle", "sge")
        end = source.at(self.width - 1)
        conditions = [source.first.compare(upward if stride.delta > 0 else downward, end)]
        if divides:
            return [*conditions, compute(instruction, [end, firsts[1]])[0].equals(last)]
        return [*conditions, self._is_small(stride)]

    def _indexed(self, instruction: Instruction, operands: list[Lanes]) -> Indexed | None:
        op_class, registers = instruction.op_class, instruction.operands
        if self.scope.type_of(instruction.results[0]) is not I64 or op_class in DIVISIONS:
            return None
        varying = [place for place, s in enumerate(registers) if self.stride(s) != UNIFORM]
        if len(varying) != 1 or len(registers) > 2 or op_class in OF_SHORT_VECTORS:
            return None
        (place,) = varying
        indexed, type = operands[place].indexed, self.scope.type_of(registers[place])
        if type.bits <= I32.bits and (op_class in CASTS or op_class is musa.PtrAddOp):
            is_signed = op_class not in ZERO_EXTENSIONS
            index = operands[place].vector().resize(I32, signed=is_signed)
            indexed = Indexed(self.code.word(0), index, is_signed)
        if indexed is None or len(registers) == 1:
            return indexed if op_class in SAME_VALUE else None
        other = operands[1 - place].first
        if op_class in (arith.AddiOp, musa.PtrAddOp):
            return indexed._replace(base=indexed.base + other.resize(I64, signed=True))
        factor = (other.number or 0) if op_class is arith.MuliOp else 0
        if op_class is arith.ShLIOp and place == 0 and other.number in range(I32.bits):
            factor = 1 << (other.number or 0)
        if 0 < factor * indexed.scale <= LARGEST_STRIDE:
            return indexed._replace(base=indexed.base * factor, scale=indexed.scale * factor)
        return None
