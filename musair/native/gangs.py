"""Consecutive threads on their way through a region together, as the lanes of vectors.

No lane is ever masked off: a gang whose lanes disagree at a branch leaves the rest to its threads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from musair.analysis.integer_ops import ZERO_EXTENSIONS
from musair.dialects import ref
from musair.flat.control_flow import Instruction
from musair.native import atomics
from musair.native.accesses import Action, access_each, order_volatile
from musair.native.layout import MEMORY_OPS, pointer_place
from musair.native.llvm import I1, I8, I64, POINTER, Type, Value, Variable
from musair.native.ops import PRECONDITIONS, compute
from musair.native.ops.integers import DIVISIONS
from musair.native.planning.strides import GANG, QUOTIENTS, REMAINDERS, UNIFORM
from musair.native.representation import byte_size, load, store
from musair.native.runners import Runner
from musair.native.scope import BufferView, FunctionScope
from musair.native.views import BufferUse, view_of
from musair.upstream import arith

_LAST = GANG - 1
_UNSIGNED = (*ZERO_EXTENSIONS, arith.DivUIOp, arith.RemUIOp, arith.ShRUIOp, arith.AndIOp)


def _ramp(first: Value, stride: int) -> Value:
    steps = first.code.vector(first.type, [lane * stride for lane in range(GANG)])
    return first + steps if stride else first.spread(GANG)


class Lanes:
    """A gang's value. Where `holds` is true, lane n has `first + n * stride`.

    The vector is computed only where it is asked for, which for an address is mostly nowhere.
    """

    def __init__(
        self,
        make: Callable[[], Value],
        first: Value,
        stride: int | None = None,
        holds: Value | None = None,
    ) -> None:
        self._make = make
        self._made: dict[str, Value] = {}
        self.first = first
        self.stride = stride
        self.holds = holds or first.code.constant(I1, 1)

    @staticmethod
    def of(vector: Value) -> Lanes:
        return Lanes(lambda: vector, vector.element(0))

    @staticmethod
    def exact(first: Value, stride: int) -> Lanes:
        return Lanes(lambda: _ramp(first, stride), first, stride)

    @property
    def last(self) -> Value:
        return self.first + _LAST * self.stride if self.stride else self.first

    def vector(self) -> Value:
        if (block := self.first.code.block) not in self._made:
            self._made[block] = self._make()
        return self._made[block]


class Gang(Runner):
    """It is also its own first thread, which computes what all lanes agree on."""

    def __init__(self, scope: FunctionScope, number: Value) -> None:
        super().__init__(scope, number)
        self._strides = scope.plan.strides
        self._lanes: dict[int, Lanes] = {}

    def _part(self, register: int, name: str, type: Type) -> Variable:
        if (register, name) not in self._variables:
            self._variables[register, name] = Variable(self.code, type)
        return self._variables[register, name]

    def _vector_variable(self, register: int) -> Variable:
        return self._part(register, "vector", self.scope.type_of(register).times(GANG))

    @contextmanager
    def path(self) -> Iterator[None]:
        before = dict(self._lanes)
        with super().path():
            yield
        self._lanes = before

    def lanes(self, register: int) -> Lanes:
        if register not in self._lanes:
            self._lanes[register] = self._find_lanes(register)
        return self._lanes[register]

    def _find_lanes(self, register: int) -> Lanes:
        plan, (stride, is_exact) = self.scope.plan, self._strides[register]
        if stride is not None and is_exact:
            return Lanes.exact(self[register], stride)
        if register in plan.values.recomputed:
            instruction = plan.flat.definitions[register]
            if instruction.operands:
                return self._compute(instruction)[0]
            return Lanes.of(self.scope.thread_id(instruction, _ramp(self.number, 1)))
        vector = self._vector_variable(register).get()
        if stride is None:
            return Lanes.of(vector)
        return Lanes(
            lambda: vector, self[register], stride, self._part(register, "holds", I1).get()
        )

    def _keep(self, register: int, lanes: Lanes) -> None:
        stride, is_exact = self._strides[register]
        if stride is not None:
            self._variable(register).set(lanes.first)
        if not is_exact:
            self._vector_variable(register).set(lanes.vector())
            self._part(register, "holds", I1).set(lanes.holds)

    def restore(self, registers: Sequence[int]) -> Value:
        fits = self.scope.flag(True)
        for register in registers:
            place, type = self.scope.place_of(register, self.number), self.scope.type_of(register)
            vector, first = load(place, type.times(GANG)), load(place, type)
            (stride, is_exact), holds = self._strides[register], None
            if stride is not None:
                holds = vector.bits().equals(_ramp(first.bits(), stride)).all()
                fits = fits & holds if is_exact else fits
            self._keep(register, Lanes(Lanes.of(vector).vector, first, stride, holds))
        return fits

    def assign(self, targets: Sequence[int], sources: Sequence[int]) -> None:
        for target, lanes in zip(
            targets, [self.lanes(register) for register in sources], strict=True
        ):
            self._keep(target, lanes)

    def spill(self, target: int, source: int) -> None:
        self.put(target, self.lanes(source).vector())

    def enter_row(self, row: int) -> None:
        self.scope.row(row).at(self.number >> 3).store(self.code.constant(I8, -1))

    def agrees_on(self, register: int) -> Value:
        """From here on, the register's value is that of the first lane."""
        vector = self.lanes(register).vector()
        if vector.type.bits > 1:
            self.values[register] = vector.element(0)
            return vector.equals(self.values[register]).all()
        self.values[register] = vector.any()
        return (vector.packed() + 1).below(2)

    def execute(self, instruction: Instruction) -> None:
        is_uniform = all(
            self._strides[s] == UNIFORM for s in (*instruction.inputs, *instruction.results)
        )
        is_store = isinstance(instruction.op, ref.StoreOp)
        if is_uniform and not (
            is_store and self.scope.plan.values.may_be_local(instruction.operands[1])
        ):
            super().execute(instruction)
            return
        if isinstance(instruction.op, MEMORY_OPS):
            results = [Lanes.of(vector) for vector in self._access(instruction)]
        else:
            self._check(instruction)
            results = self._compute(instruction) if instruction.results else []
        for register, lanes in zip(instruction.results, results, strict=True):
            self._lanes[register], self.values[register] = lanes, lanes.first

    def _check(self, instruction: Instruction) -> None:
        if precondition := PRECONDITIONS.get(instruction.op_class):
            operands = [self.lanes(register).vector() for register in instruction.operands]
            holds = precondition(instruction, *operands)
            assert holds is not None
            with self.scope.unless(holds.all()):
                lane = (~holds).packed().lowest_bit()
                self.scope.fail(
                    instruction, self.number + lane, lambda at: operands[at].element(lane)
                )

    def _compute(self, instruction: Instruction) -> list[Lanes]:
        operands = [self.lanes(register) for register in instruction.operands]

        def vectors() -> Sequence[Value]:
            return compute(instruction, [operand.vector() for operand in operands])

        stride, is_exact = self._strides[instruction.results[0]]
        if stride is None:
            return [Lanes.of(vector) for vector in vectors()]
        (first,) = compute(instruction, [operand.first for operand in operands])
        if is_exact:
            return [Lanes.exact(first, stride)]
        conditions = [operand.holds for operand in operands]
        conditions += self._stride_conditions(instruction, operands, first + _LAST * stride)
        holds = reduce(Value.__and__, conditions)
        if instruction.op_class not in DIVISIONS or self.scope.plan.values.number(
            instruction.operands[1]
        ):
            return [Lanes(lambda: vectors()[0], first, stride, holds)]
        # CPUs divide lane by lane, so that is left for the gangs that need it.
        found = self.code.variable(_ramp(first, stride))
        with self.scope.unless(holds):
            found.set(vectors()[0])
        return [Lanes(Lanes.of(found.get()).vector, first, stride, holds)]

    def _stride_conditions(
        self, instruction: Instruction, operands: list[Lanes], last: Value
    ) -> list[Value]:
        """What else must be true for the result's lanes to end with `last`."""
        op_class, widened = instruction.op_class, self._strides.widened_operand(instruction)
        divides = op_class in (*QUOTIENTS, *REMAINDERS)
        source = operands[0] if divides else operands[-1]
        if not source.stride or not (divides or widened is not None):
            return []
        upward, downward = ("ult", "ugt") if op_class in _UNSIGNED else ("slt", "sgt")
        predicate = upward if source.stride > 0 else downward
        conditions = [source.first.compare(predicate, source.last)]
        if divides:
            conditions.append(
                compute(instruction, [each.last for each in operands])[0].equals(last)
            )
        return conditions

    def _access(self, instruction: Instruction) -> list[Value]:
        scope, code = self.scope, self.code
        pointer, origin = (
            self.lanes(instruction.operands[pointer_place(instruction)]),
            self.lanes(instruction.origins[-1]),
        )
        type = scope.type_of(
            instruction.results[0] if instruction.results else instruction.operands[0]
        )
        use, vector_type = BufferUse.of(instruction, byte_size(type)), type.times(GANG)
        view = view_of(scope, instruction.origins[-1], origin.first, use)
        is_simple, offsets = self._locate(view, pointer, byte_size(type), use.alignment)
        is_dense = offsets.stride == byte_size(type)
        is_volatile = order_volatile(self, instruction)
        action = {ref.LoadOp: Action.LOAD, ref.StoreOp: Action.STORE}.get(
            instruction.op_class, Action.FIND
        )
        data = code.zeros(vector_type)
        if action is Action.STORE:
            data = self.lanes(instruction.operands[0]).vector()
        result = Variable(code, I64.times(GANG) if action is Action.FIND else vector_type)

        def place(lane: int) -> Value:
            if offsets.stride is None:
                return view.host.at(offsets.vector().element(lane))
            return view.host.at(offsets.first).at(lane * offsets.stride)

        def at_once() -> None:
            if action is Action.FIND:
                result.set(offsets.vector() + view.host.convert("ptrtoint", I64))
            elif action is Action.STORE and is_dense:
                store(place(0), data, volatile=is_volatile)
            elif action is Action.STORE:
                for lane in range(GANG):
                    store(place(lane), data.element(lane), volatile=is_volatile)
            elif is_dense or offsets.stride == 0:
                found = load(place(0), vector_type if is_dense else type, volatile=is_volatile)
                result.set(found.spread(GANG))
            else:
                found = data
                for lane in range(GANG):
                    found = found.replace(lane, load(place(lane), type, volatile=is_volatile))
                result.set(found)

        def one_by_one() -> None:
            result.set(
                access_each(self, instruction, action, pointer.vector(), origin.vector(), data)
            )

        code.either(is_simple, at_once, one_by_one, likely=True)
        order_volatile(self, instruction)
        if action is Action.FIND:
            return [self._update(instruction, result.get(), data)]
        return [result.get()] if instruction.results else []

    def _locate(
        self, view: BufferView, pointer: Lanes, size: int, alignment: int
    ) -> tuple[Value, Lanes]:
        """Says if all lanes may access the first lane's buffer, and gives their offsets in it."""
        stride, step, scale = pointer.stride, view.thread_step, view.scale
        if (
            stride is None
            or stride % alignment
            or isinstance(step, Value)
            or isinstance(scale, Value)
        ):
            addresses = pointer.vector()
            offsets = Lanes.of(view.offset(addresses, _ramp(self.number, 1)))
            return view.holds(addresses, size, alignment).all(), offsets
        lowest = pointer.first if stride >= 0 else pointer.last
        is_simple = pointer.holds & view.holds(lowest, _LAST * abs(stride) + size, alignment)
        return is_simple, Lanes.exact(
            view.offset(pointer.first, self.number), stride * scale + step
        )

    def _update(self, instruction: Instruction, places: Value, olds: Value) -> Value:
        operands = [self.lanes(register).vector() for register in instruction.operands[1:]]
        for lane in range(GANG):
            place = places.element(lane).convert("inttoptr", POINTER)
            old = atomics.update(
                self.scope, instruction, place, [each.element(lane) for each in operands]
            )
            olds = olds.replace(lane, old)
        return olds
