"""Consecutive threads on their way through a region together, as the lanes of vectors.

A mask says which lanes are active. The others compute junk, but touch no memory and never fault.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from musair.flat.control_flow import Instruction
from musair.native.gang_transfers import JointStore
from musair.native.lanes import Indexed, Lanes, ramp
from musair.native.llvm import I1, I32, Type, Value, Variable, integer
from musair.native.planning.strides import (
    LARGEST_STRIDE,
    UNIFORM,
    Stride,
)
from musair.native.planning.walks import Element
from musair.native.representation import byte_size, load, to_memory
from musair.native.runners import Runner
from musair.native.scope import FunctionScope
from musair.native.steady_loads import SteadyLoad


class Gang(Runner):
    """As a `Runner` it is its first lane, active or not, which computes what all agree on."""

    def __init__(self, scope: FunctionScope, number: Value, mask: Value) -> None:
        super().__init__(scope, number)
        self.width = scope.plan.gang
        # One bit for each lane. It is never zero.
        self.mask = mask
        # The index in the kernel's `FlatFunction` of the basic block that it is at.
        self.at = 0
        self.joint_stores: dict[Instruction, JointStore] = {}
        self.steady_loads: dict[Instruction, SteadyLoad] = {}
        # Since the start of the basic block: the arrays that have been fetched ahead, and by
        # their pointers and types, the loads after which nothing has been written.
        self.streams: set[Element | None] = set()
        self._loaded: dict[tuple[int, Type, int], Lanes] = {}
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
        self.streams, self._loaded = set(), {}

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

    def regular_step(self, register: int) -> Value:
        """Whether the lanes lie in order, a short step apart."""
        return self.lanes(register).holds & self._is_small(self.stride(register))

    @abstractmethod
    def _compute(self, instruction: Instruction) -> list[Lanes]: ...
