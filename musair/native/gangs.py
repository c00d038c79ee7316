"""Consecutive threads on their way through a region together, as the lanes of vectors.

A mask says which lanes are active. The others compute junk, but touch no memory and never fault.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from musair.analysis.integer_ops import CASTS, ZERO_EXTENSIONS
from musair.analysis.scalar_ops import LIBRARY_FUNCTIONS
from musair.dialects import musa, ref
from musair.flat.control_flow import Instruction
from musair.native.gang_accesses import GangAccess
from musair.native.lanes import OF_SHORT_VECTORS, Indexed, Lanes, ramp
from musair.native.layout import MEMORY_OPS
from musair.native.llvm import I1, I32, I64, Type, Value, Variable, integer
from musair.native.ops import PRECONDITIONS, compute
from musair.native.ops.integers import DIVISIONS
from musair.native.planning.strides import (
    LARGEST_STRIDE,
    QUOTIENTS,
    REMAINDERS,
    SAME_VALUE,
    UNIFORM,
    Stride,
)
from musair.native.representation import byte_size, load, to_memory
from musair.native.runners import Runner
from musair.native.scope import FunctionScope
from musair.upstream import arith, math

_UNSIGNED = (*ZERO_EXTENSIONS, arith.DivUIOp, arith.RemUIOp, arith.ShRUIOp, arith.AndIOp)
# Junk could take these the slow way.
_WITH_SLOW_CASES = {*LIBRARY_FUNCTIONS, math.SincosOp, math.FPowIOp, arith.RemfOp}


class Gang(Runner):
    """As a `Runner` it is its first lane, active or not, which computes what all agree on."""

    def __init__(self, scope: FunctionScope, number: Value, mask: Value) -> None:
        super().__init__(scope, number)
        self.width = scope.plan.gang
        # One bit for each lane. It is never zero.
        self.mask = mask
        # The index in the kernel's `FlatFunction` of the basic block that it is at.
        self.at = 0
        self._strides = scope.plan.strides
        self._lanes: dict[int, Lanes] = {}
        # The forms of those that are kept as indices between basic blocks.
        self._indexed_forms: dict[int, Indexed] = {}

    @property
    def leader(self) -> Value:
        return self.number + self.mask.lowest_bit()

    @property
    def active(self) -> Value:
        return self.mask.bitcast(I1.times(self.width))

    def stride(self, register: int) -> Stride:
        return self._strides.seen(register, self.at)

    def _part(self, register: int, name: str, type: Type | None = None) -> Variable:
        if (register, name) not in self._variables:
            type = type or self.scope.type_of(register).times(self.width)
            self._variables[register, name] = Variable(self.code, type)
        return self._variables[register, name]

    def merged(self, register: int) -> Variable:
        """Here lanes leave a parameter's value while they wait for others."""
        return self._part(register, "merged")

    def escaped(self, register: int) -> Variable:
        """Here lanes leave a value when they go out of its loop."""
        return self._part(register, "escaped")

    def blend(self, variable: Variable, register: int) -> None:
        variable.set(self.active.select(self.vector(register), variable.get()))

    @contextmanager
    def path(self) -> Iterator[None]:
        before = dict(self._lanes), self.mask
        with super().path():
            yield
        self._lanes, self.mask = before

    def lanes(self, register: int) -> Lanes:
        if register not in self._lanes:
            self._lanes[register] = self._find_lanes(register)
        return self._lanes[register]

    def vector(self, register: int) -> Value:
        return self.lanes(register).vector()

    def _step(self, stride: Stride, type: Type) -> Value:
        step = self.code.constant(type, stride.delta or 0)
        if stride.factor is None:
            return step
        factor = self.scope.invariant(stride.factor)
        return self.scope.once((stride, type), lambda: factor.resize(type, signed=True) * step)

    def _is_small(self, stride: Stride) -> Value:
        """Whether a step has the sign of its `delta`, and cannot go far."""
        if stride.factor is None:
            return self.scope.flag(True)
        return self.scope.invariant(stride.factor).below(LARGEST_STRIDE // abs(stride.delta or 1))

    def _exact(self, first: Value, stride: Stride) -> Lanes:
        step = self._step(stride, first.type) if stride.delta else self.code.word(0)
        return Lanes(lambda: ramp(first, step, self.width), (first, step, self.scope.flag(True)))

    def _find_lanes(self, register: int) -> Lanes:
        plan, stride = self.scope.plan, self.stride(register)
        if stride.is_exact:
            return self._exact(self[register], stride)
        if register in plan.values.recomputed:
            instruction = plan.flat.definitions[register]
            if instruction.operands:
                return self._compute(instruction)[0]
            numbers = ramp(self.number.resize(I32), self.code.constant(I32, 1), self.width)
            return Lanes.of(self.scope.thread_id(instruction, numbers))
        if self._strides.has_escaped(register, self.at):
            return Lanes.of(self.escaped(register).get())
        if form := self._indexed_forms.get(register):
            base = form.base if self.code.is_hoisted(form.base) else self._variable(register).get()
            form = form._replace(base=base, indices=self._part(register, "indices").get())
            return Lanes(form.vector, indexed=form)
        vector = self._part(register, "vector").get()
        if stride.delta is None:
            return Lanes.of(vector)
        first, holds = self[register], self._part(register, "holds", I1).get()
        return Lanes(lambda: vector, (first, self._step(stride, first.type), holds))

    def prepare(self, register: int) -> None:
        self.lanes(register)

    def keep(self, register: int, lanes: Lanes) -> None:
        plan, stride = self.scope.plan, self._strides[register]
        # Only its op gives it a value, and always in this form.
        if (
            lanes.indexed
            and register in plan.flat.definitions
            and register not in self.scope.layout.registers
        ):
            self._indexed_forms[register] = lanes.indexed
            self._variable(register).set(lanes.indexed.base)
            self._part(register, "indices", lanes.indexed.indices.type).set(lanes.indexed.indices)
            return
        if stride.delta is not None:
            self._variable(register).set(lanes.first)
        if not stride.is_exact:
            self._part(register, "vector").set(lanes.vector())
            if stride.delta is not None:
                self._part(register, "holds", I1).set(lanes.holds)

    def restore(self, registers: Sequence[int]) -> None:
        """Lanes that lack an exact stride with the first active one are left out of the mask."""
        leader, mask = self.mask.lowest_bit(), self.mask
        for register in registers:
            if register in self.scope.plan.common:
                self.keep(register, self._exact(self.scope.common(register), UNIFORM))
                continue
            place, type = self.scope.place_of(register, self.number), self.scope.type_of(register)
            vector, stride = load(place, type.times(self.width)), self.stride(register)
            if self._strides.has_escaped(register, self.at):
                self.escaped(register).set(vector)
                continue
            lanes = Lanes.of(vector)
            if stride.delta is not None:
                first = load(place.at(leader * byte_size(type)), type)
                step = self._step(stride, integer(type.bits))
                first = first - leader.resize(type) * step if stride.delta else first
                fitting = vector.bits().equals(ramp(first.bits(), step, self.width)).packed()
                lanes = Lanes(lanes.vector, (first, step, (fitting | ~self.mask).equals(-1)))
                mask = mask & fitting if stride.is_exact else mask
            self.keep(register, lanes)
        self.mask = mask

    def assign(self, targets: Sequence[int], sources: Sequence[int]) -> None:
        for target, lanes in zip(targets, [self.lanes(s) for s in sources], strict=True):
            self.keep(target, lanes)

    def spill(self, targets: Sequence[int], sources: Sequence[int]) -> None:
        places, vectors = [], []
        for target, source in zip(targets, sources, strict=True):
            if target in self.scope.plan.common:
                self.put(target, self[source])
            else:
                places.append(self.scope.place_of(target, self.number))
                vectors.append(to_memory(self.vector(source)))

        def store_all() -> None:
            for place, vector in zip(places, vectors, strict=True):
                place.store(vector)

        def store_active() -> None:
            for place, vector in zip(places, vectors, strict=True):
                place.store_some(self.active, vector)

        if places:
            is_full = self.scope.flag(False) if self.scope.plan.is_quick else self.mask.equals(-1)
            self.code.either(is_full, store_all, store_active)

    def enter_row(self, row: int) -> None:
        self.scope.add_lanes(row, self.number, self.mask)

    def execute(self, instruction: Instruction) -> None:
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
        if isinstance(instruction.op, MEMORY_OPS):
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

    def regular_step(self, register: int) -> Value:
        """Whether the lanes lie in order, a short step apart."""
        return self.lanes(register).holds & self._is_small(self.stride(register))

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
