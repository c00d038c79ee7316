"""Writes the per-thread body of a kernel, following its layouts."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue

from musair.analysis.effects import effects
from musair.analysis.tiles.bounds import IndexBounds, moves_clear_of_itself
from musair.analysis.tiles.kernels import (
    CONTROL,
    TERMINATORS,
    Rearranging,
    handed_over,
    is_tile,
    rearrangement,
)
from musair.analysis.tiles.products import Multiplying
from musair.analysis.tiles.tme import Loading
from musair.dialects import simt, tile
from musair.dialects.base import Mixed
from musair.dialects.common.tiles import element_of, shape_of
from musair.dialects.hints import DISJOINT, UNIFORM
from musair.dialects.tile.bits import coordinate_weights, log2, make_layout
from musair.hardware.layouts import Layout
from musair.hardware.targets import Target
from musair.passes.distribute_tiles import global_memory
from musair.passes.distribute_tiles.copies import Copies
from musair.passes.distribute_tiles.direct_conv import convolve
from musair.passes.distribute_tiles.elementwise import apply_body, apply_op
from musair.passes.distribute_tiles.engines import Multiplier, Sums, multiplier_of
from musair.passes.distribute_tiles.fragments import Fragment, ThreadCode, fragment_type
from musair.passes.distribute_tiles.printing import Printer
from musair.passes.distribute_tiles.reduce import reduce
from musair.passes.distribute_tiles.running_sums import running_sums
from musair.passes.distribute_tiles.shared_memory import SharedTile, convert_layout, stage
from musair.rewrite.buffers import IN_BOUNDS
from musair.rewrite.builder import INDEX
from musair.rewrite.memrefs import sizes_of
from musair.upstream import arith, memref, scf


def _label(value: SSAValue) -> str:
    return value.name_hint or "tile"


def _layout(value: SSAValue) -> Layout:
    """That of a tile in registers."""
    layout = tile.layout_of(value)
    assert isinstance(layout, Layout)
    return layout


def _inside_loop(value: SSAValue) -> SSAValue:
    """For the result of a loop, the argument that carries it."""
    if isinstance(value, OpResult) and isinstance(value.op, scf.ForOp):
        return value.op.body.block.args[value.index + 1]
    return value


class BodyWriter:
    """Fills the block of `new`."""

    def __init__(
        self,
        old: tile.KernelOp,
        new: simt.KernelOp,
        threads: int,
        bounds: IndexBounds,
        target: Target,
    ) -> None:
        self._bounds, self._running = bounds, running_sums(old)
        self._code = ThreadCode(old, new.body.block, threads)
        self._printer = Printer(self._code, old)
        # The most shared memory that one conversion between registers takes.
        self._budget = target.shared_bytes // 3
        # What stands for each value of `old`.
        self._scalars: dict[SSAValue, SSAValue] = {}
        self._fragments: dict[SSAValue, Fragment] = {}
        self._shared: dict[SSAValue, SharedTile] = {}
        self._sums: dict[SSAValue, Sums] = {}
        self.copies = Copies(self._code, old, new, bounds, target)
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
                _LOWERINGS.get(type(op), BodyWriter._elementwise)(self, op)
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
        elif isinstance(op, simt.PrintfOp):
            self._printer.printf(op.clone(self._scalars))
        elif isinstance(op, tile.PrintOp):
            self._printer.scalar(op.label.data, self._scalars[op.value])
        elif isinstance(op, memref.StoreOp):
            with code.when(code.compare("eq", code.thread, 0)):
                code.insert(op.clone(self._scalars))
        else:
            (code.hoisted if effects(op) == frozenset() else code.insert)(op.clone(self._scalars))

    # Sums

    def _open(self, value: SSAValue, multiplier: Multiplier) -> Sums:
        if value in self._running:
            return self._sums[value]
        return multiplier.open(self._code, self._fragments[value])

    def _close(self, value: SSAValue, multiplier: Multiplier, sums: Sums) -> None:
        if value in self._running:
            self._sums[value] = sums
        else:
            self._fragments[value] = multiplier.close(self._code, sums)

    # Control flow

    def _hand_over(self, given: SSAValue, receiver: SSAValue) -> Sequence[SSAValue]:
        if not is_tile(given):
            return [self._scalars[given]]
        if multiplier := self._running.get(receiver):
            sums = self._open(given, multiplier)
            self._sums.setdefault(receiver, sums)
            return () if multiplier.IN_PLACE else sums
        return [self._code.arranged(self._fragments[given], _layout(given).element_strides)]

    def _carriers(self, value: SSAValue) -> list[Attribute]:
        """The types of the values that stand for a block argument or the result of a control op."""
        if not is_tile(value):
            return [value.type]
        if multiplier := self._running.get(inner := _inside_loop(value)):
            return [] if multiplier.IN_PLACE else [each.type for each in self._sums[inner]]
        return [fragment_type(element_of(value), _layout(value).element_strides)]

    def _receive(self, old: Sequence[SSAValue], new: Sequence[SSAValue]) -> None:
        supply = iter(new)
        for value in old:
            carriers = [next(supply) for _ in self._carriers(value)]
            if not is_tile(value):
                self._name(value, carriers[0])
            elif multiplier := self._running.get(inner := _inside_loop(value)):
                self._close(value, multiplier, carriers or self._sums[inner])
            else:
                self._fragments[value] = Fragment(carriers[0], _layout(value).element_strides)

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
            attributes=op.attributes | ({UNIFORM: UnitAttr()} if regions else {}),
            regions=regions,
        )
        self._receive(op.results, self._code.insert(new).results)

    # Ops on tiles

    def _give(self, op: Operation, *fragments: Fragment) -> None:
        for result, fragment in zip(op.results, fragments, strict=True):
            if is_tile(result):
                self._fragments[result] = fragment
            else:
                self._name(result, fragment.value)

    def _list(self, op: Any, name: str) -> list[Mixed]:
        return [each if isinstance(each, int) else self._scalars[each] for each in op.mixed(name)]

    def _fragment(self, value: SSAValue) -> Fragment:
        return self._fragments[value] if is_tile(value) else Fragment(self._scalars[value])

    def _optional(self, value: SSAValue | None) -> Fragment | None:
        return None if value is None else self._fragment(value)

    def _from_shared(self, value: SSAValue, layout: Layout) -> Fragment:
        self.copies.wait()
        staged = self._shared[value]
        access = staged.buffer.access(self._code, layout, staged.layout.weights)
        return access.read(self._code, element_of(value))

    def _print(self, op: tile.PrintOp) -> None:
        if op.value not in self._shared:
            self._printer.tile(op.label.data, self._fragments[op.value], _layout(op.value))
            return
        shape, threads = shape_of(op.value), self._code.threads
        lowest = (1 << place for place in range(log2(min(threads, prod(shape)))))
        layout = make_layout(shape, lowest, threads)
        self._printer.tile(op.label.data, self._from_shared(op.value, layout), layout)

    def _convert(self, op: tile.ConvertLayoutOp) -> None:
        code, result, label = self._code, tile.layout_of(op), _label(op.source)
        if op.source in self._shared:
            self._give(op, self._from_shared(op.source, _layout(op.result)))
            return
        fragment, source = self._fragments[op.source], _layout(op.source)
        if isinstance(result, tile.SharedLayout):
            self._shared[op.result] = stage(code, fragment, source, result, label)
        elif result == source:
            self._give(op, fragment)
        else:
            result = _layout(op.result)
            self._give(op, convert_layout(code, fragment, source, result, self._budget, label))

    def _product(self, op: Multiplying) -> None:
        code, multiplier = self._code, multiplier_of(op)
        sums = self._open(op.c, multiplier)
        self.copies.wait()
        if isinstance(op, tile.ConvOp):
            channels = sizes_of(code, self._scalars[op.image])[-1]
            convolve(code, self.copies, op, sums, self._list(op, "at"), channels)
        else:
            sums = multiplier.multiply(code, sums, [self._shared[op.a], self._shared[op.b]])
        self._close(op.result, multiplier, sums)

    def _box(self, op: tile.LoadOp | tile.StoreOp) -> global_memory.Box:
        return global_memory.Box(
            self._scalars[op.memory],
            self._list(op, "at"),
            [self._bounds.of(each) for each in op.mixed("at")],
            [self._bounds.divisor(each) for each in op.mixed("at")],
            op.walked,
            self._bounds.alignment(op.memory),
        )

    def _load(self, op: Loading) -> None:
        if isinstance(op, tile.LoadOp) and op.tme is None:
            box, pad = self._box(op), self._optional(op.pad)
            self._give(op, global_memory.load(self._code, box, _layout(op.result), pad))
            return
        names = ("at",) if isinstance(op, tile.LoadOp) else ("at", "tap", "output")
        lists = {name: self._list(op, name) for name in names}
        self._shared[op.result] = self.copies.load(op, lists, _label(op.result))

    def _store(self, op: tile.StoreOp) -> None:
        layout, fragment = _layout(op.value), self._fragments[op.value]
        store = global_memory.store(self._code, self._box(op), layout, fragment)
        if moves_clear_of_itself(op):
            store.attributes[DISJOINT] = UnitAttr()

    def _gather(self, op: tile.GatherOp) -> None:
        memory, indices = self._scalars[op.memory], list(map(self._fragment, op.indices))
        mask, pad = self._optional(op.mask), self._optional(op.pad)
        if IN_BOUNDS not in op.attributes:
            global_memory.assert_inside(self._code, op.name, memory, indices, mask)
        self._give(op, global_memory.gather(self._code, memory, indices, mask, pad))

    def _iota(self, op: tile.IotaOp) -> None:
        layout = _layout(op.result)
        weights = coordinate_weights(layout.shape, op.axis.value.data)
        self._give(op, self._code.weighted(layout, weights))

    def _rearrange(self, op: Rearranging) -> None:
        if isinstance(layout := tile.layout_of(op), tile.SharedLayout):
            self._shared[op.result] = SharedTile(self._shared[op.source].buffer, layout)
        else:
            self._give(op, self._fragment(op.source).renamed(rearrangement(op, forwards=True)))

    def _constant(self, op: arith.ConstantOp) -> None:
        assert isinstance(op.value, DenseIntOrFPElementsAttr)
        element = next(iter(op.value.iter_attrs()))
        self._give(op, Fragment(self._code.once(arith.ConstantOp, element)))

    def _elementwise(self, op: Operation) -> None:
        self._give(op, *apply_op(self._code, op, list(map(self._fragment, op.operands))))

    def _map(self, op: tile.MapOp) -> None:
        inputs = list(map(self._fragment, op.inputs))
        self._give(op, *apply_body(self._code, op.body.block, inputs, self._scalars))

    def _reduce(self, op: tile.ReduceOp) -> None:
        def combine(arguments: Sequence[Fragment]) -> list[Fragment]:
            return apply_body(self._code, op.body.block, arguments, self._scalars)

        inputs, layout = list(map(self._fragment, op.inputs)), _layout(op.inputs[0])
        axis = op.axis.value.data
        self._give(op, *reduce(self._code, inputs, layout, axis, combine, self._budget))


_LOWERINGS: dict[type[Operation], Callable[[BodyWriter, Any], None]] = {
    arith.ConstantOp: BodyWriter._constant,
    tile.BroadcastOp: BodyWriter._rearrange,
    tile.ConvOp: BodyWriter._product,
    tile.ConvertLayoutOp: BodyWriter._convert,
    tile.DotOp: BodyWriter._product,
    tile.GatherOp: BodyWriter._gather,
    tile.Im2colOp: BodyWriter._load,
    tile.IotaOp: BodyWriter._iota,
    tile.LoadOp: BodyWriter._load,
    tile.MapOp: BodyWriter._map,
    tile.PrintOp: BodyWriter._print,
    tile.ReduceOp: BodyWriter._reduce,
    tile.ReshapeOp: BodyWriter._rearrange,
    tile.StoreOp: BodyWriter._store,
    tile.TransposeOp: BodyWriter._rearrange,
}
