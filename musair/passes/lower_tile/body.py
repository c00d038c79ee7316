"""Writes the per-thread body of a kernel, following its plan."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue

from musair.analysis.effects import effects
from musair.dialects import simt, tile
from musair.dialects.common.base import Mixed
from musair.dialects.common.tiles import element_of
from musair.hardware.layouts import Layout
from musair.hardware.targets import Target
from musair.passes.lower_tile import global_memory
from musair.passes.lower_tile.copies import Copies, Loading
from musair.passes.lower_tile.direct_conv import convolve
from musair.passes.lower_tile.elementwise import apply_body, apply_op
from musair.passes.lower_tile.engines import Engine, Operand, State
from musair.passes.lower_tile.layouts import coordinate_weights
from musair.passes.lower_tile.plan import Form, Plan, Rearranging, rearrangement
from musair.passes.lower_tile.ranges import Ranges, moves_clear_of_itself
from musair.passes.lower_tile.reduce import reduce
from musair.passes.lower_tile.shares import Share, ThreadCode, share_type
from musair.passes.lower_tile.staging import Staging, exchange, stage
from musair.passes.lower_tile.support import CONTROL, TERMINATORS, handed_over, is_tile
from musair.passes.lower_tile.views import sizes_of
from musair.rewrite.buffers import IN_BOUNDS
from musair.rewrite.builder import INDEX
from musair.upstream import arith, memref, scf


def _label(value: SSAValue) -> str:
    return value.name_hint or "tile"


def _inside_loop(value: SSAValue) -> SSAValue:
    """For the result of a loop, the argument that carries it."""
    if isinstance(value, OpResult) and isinstance(value.op, scf.ForOp):
        return value.op.body.block.args[value.index + 1]
    return value


class Body:
    """Fills the block of `new`. `disjoint_stores` never write a place that they wrote before."""

    def __init__(
        self, old: tile.KernelOp, new: simt.KernelOp, plan: Plan, ranges: Ranges, target: Target
    ) -> None:
        self._plan, self._ranges = plan, ranges
        self._code = ThreadCode(old, new.body.block, plan.threads)
        self._exchange_bytes = target.shared_bytes // 3
        self._scalars: dict[SSAValue, SSAValue] = {}
        # A tile in shared memory is a share whose value is the pointer.
        self._tiles: dict[tuple[SSAValue, Form], Share] = {}
        self._states: dict[SSAValue, State] = {}
        self.copies = Copies(self._code, new.body.block, target)
        self.disjoint_stores: set[Operation] = set()
        self._fill(old.body.block, new.body.block)
        self._code.cursor = old
        self.copies.initialize_barriers()

    def _fill(self, old: Block, new: Block) -> None:
        self._receive(old.args, new.args)
        for op in old.ops:
            self._code.cursor = op
            if isinstance(op, CONTROL + TERMINATORS):
                self._control(op)
            elif any(map(is_tile, (*op.operands, *op.results))):
                self._tile_op(op)
            else:
                self._scalar_op(op)

    def _name(self, old: SSAValue, new: SSAValue) -> None:
        new.name_hint = new.name_hint or old.name_hint
        self._scalars[old] = new

    def _scalar_op(self, op: Operation) -> None:
        code = self._code
        if isinstance(op, tile.ReturnOp):
            code.insert(simt.ReturnOp())
        elif isinstance(op, tile.BlockIdOp):
            self._name(op.result, code.once(simt.BlockIdOp, op.axis.data, INDEX))
        elif isinstance(op, arith.ConstantOp):
            self._name(op.result, code.once(arith.ConstantOp, op.value))
        elif isinstance(op, memref.StoreOp):
            with code.when(code.compare("eq", code.thread, 0)):
                code.insert(op.clone(self._scalars))
        else:
            (code.hoisted if effects(op) == frozenset() else code.insert)(op.clone(self._scalars))

    def _convert(self, value: SSAValue) -> None:
        """Makes the forms that are wanted of a tile, from those in which it was made."""
        for form in self._plan.wanted.get(value, ()):
            origin = self._plan.origin(value, form)
            if origin == form:
                continue
            assert isinstance(origin, Layout)
            share, label = self._tiles[value, origin], _label(value)
            if isinstance(form, Staging):
                share = Share(stage(self._code, share, origin, form, label))
            else:
                share = exchange(self._code, share, origin, form, self._exchange_bytes, label)
            self._tiles[value, form] = share

    # Sums

    def _open(self, value: SSAValue, engine: Engine, layout: Layout) -> State:
        if value in self._plan.running:
            return self._states[value]
        return engine.open(self._code, self._tiles[value, layout])

    def _close(self, value: SSAValue, engine: Engine, state: State) -> None:
        if value in self._plan.running:
            self._states[value] = state
        else:
            self._tiles[value, self._plan.layout_of(value)] = engine.close(self._code, state)

    # Control flow

    def _hand_over(self, given: SSAValue, receiver: SSAValue) -> Sequence[SSAValue]:
        if not is_tile(given):
            return [self._scalars[given]]
        layout = self._plan.layout_of(receiver)
        if engine := self._plan.running.get(receiver):
            state = self._open(given, engine, layout)
            self._states.setdefault(receiver, state)
            return () if engine.IN_PLACE else state
        return [self._code.arranged(self._tiles[given, layout], layout.element_strides)]

    def _carriers(self, value: SSAValue) -> list[Attribute]:
        """The types of the values that stand for a block argument or the result of a control op."""
        if not is_tile(value):
            return [value.type]
        if engine := self._plan.running.get(_inside_loop(value)):
            return (
                [] if engine.IN_PLACE else [each.type for each in self._states[_inside_loop(value)]]
            )
        return [share_type(element_of(value), self._plan.layout_of(value).element_strides)]

    def _receive(self, old: Sequence[SSAValue], new: Sequence[SSAValue]) -> None:
        supply = iter(new)
        for value in old:
            carriers = [next(supply) for _ in self._carriers(value)]
            if not is_tile(value):
                self._name(value, carriers[0])
                continue
            if engine := self._plan.running.get(_inside_loop(value)):
                self._close(value, engine, carriers or self._states[_inside_loop(value)])
            else:
                layout = self._plan.layout_of(value)
                self._tiles[value, layout] = Share(carriers[0], layout.element_strides)
            self._convert(value)

    def _control(self, op: Operation) -> None:
        self.copies.wait()
        given, receivers = handed_over(op)
        operands = [self._scalars[each] for each in op.operands[: len(op.operands) - len(given)]]
        operands += [
            v for pair in zip(given, receivers, strict=True) for v in self._hand_over(*pair)
        ]
        regions = [Region() for _ in op.regions]
        for old, region in zip(op.regions, regions, strict=True):
            for block in old.blocks:
                region.add_block(
                    Block(arg_types=[t for a in block.args for t in self._carriers(a)])
                )
                with self._code.inside(region.block):
                    self._fill(block, region.block)
        self._code.cursor = op
        new = op.create(
            operands=operands,
            result_types=[type for result in op.results for type in self._carriers(result)],
            properties=dict(op.properties),
            attributes=dict(op.attributes),
            regions=regions,
        )
        self._receive(op.results, self._code.insert(new).results)

    # Ops on tiles

    def _tile_op(self, op: Operation) -> None:
        for form in self._plan.forms(op):
            if op in self._plan.engines:
                self._product(op, form)  # type: ignore[arg-type]
                continue
            tiles = [self._tiles[need] for need in self._plan.needs(op, form)]
            shares = _LOWERINGS.get(type(op), Body._elementwise)(self, op, form, tiles)
            for result, share in zip(op.results, shares, strict=True):
                if not is_tile(result):
                    self._name(result, share.value)
                    continue
                made = self._plan.layout_of(result) if isinstance(op, tile.ReduceOp) else form
                self._tiles[result, made] = share
        for result in op.results:
            self._convert(result)

    def _list(self, op: Any, name: str) -> list[Mixed]:
        return [each if isinstance(each, int) else self._scalars[each] for each in op.mixed(name)]

    def _shares(self, values: Sequence[SSAValue | None], form: Form) -> list[Any]:
        return [
            v and (self._tiles[v, form] if is_tile(v) else Share(self._scalars[v])) for v in values
        ]

    def _product(self, op: tile.DotOp | tile.ConvOp, layout: Layout) -> None:
        code, engine = self._code, self._plan.engines[op]
        state = self._open(op.c, engine, layout)
        self.copies.wait()
        if isinstance(op, tile.ConvOp):
            channels = sizes_of(code, self._scalars[op.image])[-1]
            convolve(code, self.copies, op, engine, state, self._list(op, "at"), channels)
        else:
            needs = self._plan.needs(op, layout)[:2]
            operands = [
                Operand(self._tiles[need].value, self._plan.along(need[0])) for need in needs
            ]
            state = engine.multiply(code, state, operands)
        self._close(op.result, engine, state)

    def _box(self, op: tile.LoadOp | tile.StoreOp) -> global_memory.Box:
        return global_memory.Box(
            self._scalars[op.memory],
            self._list(op, "at"),
            [self._ranges.of(each) for each in op.mixed("at")],
            [self._ranges.divisor(each) for each in op.mixed("at")],
            op.walked,
            self._ranges.alignment(op.memory),
        )

    def _load(self, op: Loading, form: Form, _: list[Share]) -> list[Share]:
        if isinstance(form, Staging):
            names = ("at",) if isinstance(op, tile.LoadOp) else ("at", "tap", "output")
            lists = {name: self._list(op, name) for name in names}
            return [Share(self.copies.tile(op, lists, form, _label(op.result)))]
        assert isinstance(op, tile.LoadOp)
        return [global_memory.load(self._code, self._box(op), form, *self._shares([op.pad], form))]

    def _store(self, op: tile.StoreOp, layout: Layout, tiles: list[Share]) -> list[Share]:
        store = global_memory.store(self._code, self._box(op), layout, tiles[0])
        if moves_clear_of_itself(op):
            self.disjoint_stores.add(store)
        return []

    def _gather(self, op: tile.GatherOp, layout: Layout, _: list[Share]) -> list[Share]:
        mask, pad, *indices = self._shares([op.mask, op.pad, *op.indices], layout)
        memory = self._scalars[op.memory]
        if IN_BOUNDS not in op.attributes:
            global_memory.assert_inside(self._code, op.name, memory, indices, mask)
        return [global_memory.gather(self._code, memory, indices, mask, pad)]

    def _iota(self, op: tile.IotaOp, layout: Layout, _: list[Share]) -> list[Share]:
        return [self._code.weighted(layout, coordinate_weights(layout.shape, op.axis.value.data))]

    def _rearrange(self, op: Rearranging, form: Form, tiles: list[Share]) -> list[Share]:
        if not tiles:
            return self._shares([op.source], form)
        return [tiles[0].renamed(rearrangement(op, forwards=True))]

    def _constant(self, op: arith.ConstantOp, layout: Layout, _: list[Share]) -> list[Share]:
        assert isinstance(op.value, DenseIntOrFPElementsAttr)
        return [Share(self._code.once(arith.ConstantOp, next(iter(op.value.iter_attrs()))))]

    def _elementwise(self, op: Operation, layout: Layout, _: list[Share]) -> list[Share]:
        return apply_op(self._code, op, self._shares(op.operands, layout))

    def _map(self, op: tile.MapOp, layout: Layout, tiles: list[Share]) -> list[Share]:
        return apply_body(self._code, op.body.block, tiles, self._scalars)

    def _reduce(self, op: tile.ReduceOp, layout: Layout, tiles: list[Share]) -> list[Share]:
        def combine(arguments: Sequence[Share]) -> list[Share]:
            return apply_body(self._code, op.body.block, arguments, self._scalars)

        return reduce(self._code, tiles, layout, op.axis.value.data, combine, self._exchange_bytes)


_LOWERINGS: dict[type[Operation], Callable[[Body, Any, Any, list[Share]], list[Share]]] = {
    arith.ConstantOp: Body._constant,
    tile.BroadcastOp: Body._rearrange,
    tile.GatherOp: Body._gather,
    tile.Im2colOp: Body._load,
    tile.IotaOp: Body._iota,
    tile.LoadOp: Body._load,
    tile.MapOp: Body._map,
    tile.ReduceOp: Body._reduce,
    tile.ReshapeOp: Body._rearrange,
    tile.StoreOp: Body._store,
    tile.TransposeOp: Body._rearrange,
}
