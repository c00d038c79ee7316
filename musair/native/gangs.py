"""Consecutive threads on their way through a region together, as the lanes of vectors.

No lane is ever masked off: a gang whose lanes disagree at a branch leaves the rest to its threads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from musair.dialects import ref
from musair.flat.control_flow import Step
from musair.native import atomics
from musair.native.accesses import Action, access_each, order_volatile
from musair.native.layout import MEMORY_OPS, pointer_place
from musair.native.llvm import I1, I8, I64, POINTER, Type, Value, Variable
from musair.native.ops import PRECONDITIONS, compute
from musair.native.ops.integers import DIVISIONS
from musair.native.planning.strides import GANG, QUOTIENTS, REMAINDERS, UNIFORM
from musair.native.representation import byte_size, load, store
from musair.native.runners import Runner
from musair.native.scope import Scope, View
from musair.native.views import Use, view_of

_LAST = GANG - 1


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

    def __init__(self, scope: Scope, number: Value) -> None:
        super().__init__(scope, number)
        self._strides = scope.plan.strides
        self._lanes: dict[int, Lanes] = {}

    def _part(self, slot: int, name: str, type: Type) -> Variable:
        if (slot, name) not in self._variables:
            self._variables[slot, name] = Variable(self.code, type)
        return self._variables[slot, name]

    def _vector_variable(self, slot: int) -> Variable:
        return self._part(slot, "vector", self.scope.type_of(slot).times(GANG))

    @contextmanager
    def path(self) -> Iterator[None]:
        before = dict(self._lanes)
        with super().path():
            yield
        self._lanes = before

    def lanes(self, slot: int) -> Lanes:
        if slot not in self._lanes:
            self._lanes[slot] = self._find_lanes(slot)
        return self._lanes[slot]

    def _find_lanes(self, slot: int) -> Lanes:
        plan, (stride, is_exact) = self.scope.plan, self._strides[slot]
        if stride is not None and is_exact:
            return Lanes.exact(self[slot], stride)
        if slot in plan.values.recomputed:
            step = plan.flat.definitions[slot]
            if step.operands:
                return self._compute(step)[0]
            return Lanes.of(self.scope.thread_id(step, _ramp(self.number, 1)))
        vector = self._vector_variable(slot).get()
        if stride is None:
            return Lanes.of(vector)
        return Lanes(lambda: vector, self[slot], stride, self._part(slot, "holds", I1).get())

    def _keep(self, slot: int, lanes: Lanes) -> None:
        stride, is_exact = self._strides[slot]
        if stride is not None:
            self._variable(slot).set(lanes.first)
        if not is_exact:
            self._vector_variable(slot).set(lanes.vector())
            self._part(slot, "holds", I1).set(lanes.holds)

    def restore(self, slots: Sequence[int]) -> Value:
        fits = self.scope.flag(True)
        for slot in slots:
            place, type = self.scope.place_of(slot, self.number), self.scope.type_of(slot)
            vector, first = load(place, type.times(GANG)), load(place, type)
            (stride, is_exact), holds = self._strides[slot], None
            if stride is not None:
                holds = vector.bits().equals(_ramp(first.bits(), stride)).all()
                fits = fits & holds if is_exact else fits
            self._keep(slot, Lanes(Lanes.of(vector).vector, first, stride, holds))
        return fits

    def assign(self, targets: Sequence[int], sources: Sequence[int]) -> None:
        for target, lanes in zip(targets, [self.lanes(slot) for slot in sources], strict=True):
            self._keep(target, lanes)

    def spill(self, target: int, source: int) -> None:
        self.put(target, self.lanes(source).vector())

    def enter_row(self, row: int) -> None:
        self.scope.row(row).at(self.number >> 3).store(self.code.constant(I8, -1))

    def agrees_on(self, slot: int) -> Value:
        """From here on, the slot's value is that of the first lane."""
        vector = self.lanes(slot).vector()
        if vector.type.bits > 1:
            self.values[slot] = vector.element(0)
            return vector.equals(self.values[slot]).all()
        self.values[slot] = vector.any()
        return (vector.packed() + 1).below(2)

    def execute(self, step: Step) -> None:
        is_uniform = all(self._strides[s] == UNIFORM for s in (*step.operands, *step.results))
        is_store = isinstance(step.op, ref.StoreOp)
        if is_uniform and not (is_store and self.scope.plan.values.may_be_local(step.operands[1])):
            super().execute(step)
            return
        if isinstance(step.op, MEMORY_OPS):
            results = [Lanes.of(vector) for vector in self._access(step)]
        else:
            self._check(step)
            results = self._compute(step) if step.results else []
        for slot, lanes in zip(step.results, results, strict=True):
            self._lanes[slot], self.values[slot] = lanes, lanes.first

    def _check(self, step: Step) -> None:
        if precondition := PRECONDITIONS.get(step.op.name):
            operands = [self.lanes(slot).vector() for slot in step.operands]
            holds = precondition(step, *operands)
            assert holds is not None
            with self.scope.unless(holds.all()):
                lane = (~holds).packed().lowest_bit()
                self.scope.fail(step, self.number + lane, lambda at: operands[at].element(lane))

    def _compute(self, step: Step) -> list[Lanes]:
        operands = [self.lanes(slot) for slot in step.operands]

        def vectors() -> Sequence[Value]:
            return compute(step, [operand.vector() for operand in operands])

        stride, is_exact = self._strides[step.results[0]]
        if stride is None:
            return [Lanes.of(vector) for vector in vectors()]
        (first,) = compute(step, [operand.first for operand in operands])
        if is_exact:
            return [Lanes.exact(first, stride)]
        conditions = [operand.holds for operand in operands]
        conditions += self._stride_conditions(step, operands, first + _LAST * stride)
        holds = reduce(Value.__and__, conditions)
        if step.op.name not in DIVISIONS or self.scope.plan.values.number(step.operands[1]):
            return [Lanes(lambda: vectors()[0], first, stride, holds)]
        # CPUs divide lane by lane, so that is left for the gangs that need it.
        found = self.code.variable(_ramp(first, stride))
        with self.scope.unless(holds):
            found.set(vectors()[0])
        return [Lanes(Lanes.of(found.get()).vector, first, stride, holds)]

    def _stride_conditions(self, step: Step, operands: list[Lanes], last: Value) -> list[Value]:
        """What else must be true for the result's lanes to end with `last`."""
        name, widened = step.op.name, self._strides.widened_operand(step)
        divides = name in (*QUOTIENTS, *REMAINDERS)
        source = operands[0] if divides else operands[-1]
        if not source.stride or not (divides or widened is not None):
            return []
        is_signed = not name.endswith(("ui", "andi"))
        predicate = "us"[is_signed] + ("lt" if source.stride > 0 else "gt")
        conditions = [source.first.compare(predicate, source.last)]
        if divides:
            conditions.append(compute(step, [each.last for each in operands])[0].equals(last))
        return conditions

    def _access(self, step: Step) -> list[Value]:
        scope, code, op = self.scope, self.code, step.op
        pointer, origin = (
            self.lanes(step.operands[pointer_place(step)]),
            self.lanes(step.operands[-1]),
        )
        type = scope.type_of(step.results[0] if step.results else step.operands[0])
        use, vector_type = Use.of(step, byte_size(type)), type.times(GANG)
        view = view_of(scope, step.operands[-1], origin.first, use)
        is_simple, offsets = self._locate(view, pointer, byte_size(type), use.alignment)
        is_dense = offsets.stride == byte_size(type)
        is_volatile = order_volatile(self, step)
        action = {ref.LoadOp: Action.LOAD, ref.StoreOp: Action.STORE}.get(op.__class__, Action.FIND)
        data = code.zeros(vector_type)
        if action is Action.STORE:
            data = self.lanes(step.operands[0]).vector()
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
            result.set(access_each(self, step, action, pointer.vector(), origin.vector(), data))

        code.either(is_simple, at_once, one_by_one, likely=True)
        order_volatile(self, step)
        if action is Action.FIND:
            return [self._update(step, result.get(), data)]
        return [result.get()] if step.results else []

    def _locate(self, view: View, pointer: Lanes, size: int, alignment: int) -> tuple[Value, Lanes]:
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

    def _update(self, step: Step, places: Value, olds: Value) -> Value:
        operands = [self.lanes(slot).vector() for slot in step.operands[1:-1]]
        for lane in range(GANG):
            place = places.element(lane).convert("inttoptr", POINTER)
            old = atomics.update(self.scope, step, place, [each.element(lane) for each in operands])
            olds = olds.replace(lane, old)
        return olds
