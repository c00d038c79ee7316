"""Writes a planned kernel in the tile dialect."""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects.builtin import UnitAttr, f32
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from musair.dialects import tile
from musair.dialects.musa import Axis
from musair.passes.outline_kernels.legalize import (
    Box,
    Convolution,
    Counter,
    Dot,
    Gather,
    Legalizer,
    Patches,
)
from musair.passes.outline_kernels.plan import KernelPlan
from musair.passes.outline_kernels.views import BufferView
from musair.passes.outline_kernels.writer import Axes, KernelWriter, shape_of
from musair.rewrite.buffers import IN_BOUNDS
from musair.tensor_graph.graph import (
    Argument,
    Check,
    Constant,
    Fold,
    Nested,
    Node,
    Position,
    Reduce,
    Result,
    Scalar,
    reachable,
)
from musair.tensor_graph.index import Index, Variable, product
from musair.tensor_graph.shapes import Shapes
from musair.upstream import arith, cf, memref, tensor
from musair.upstream.locations import inherit_locations

_ELEMENTWISE = (Scalar, Check, Nested)


def _scalar_op(operator: Scalar, operands: Sequence[SSAValue]) -> Operation:
    return operator.kind.create(
        operands=operands,
        result_types=operator.types,
        properties=dict(operator.properties),
        attributes=dict(operator.attributes),
    )


class KernelEmitter:
    """Computes each node once, on the axes it depends on, outside all loops that it can leave."""

    def __init__(self, shapes: Shapes, plan: KernelPlan, allow_tf32: bool) -> None:
        self._shapes = shapes
        self.plan = plan
        self._allow_tf32 = allow_tf32
        self._order = tuple(plan.variables[axis] for axis in plan.tiling.order)
        self._rows = [plan.variables[axis] for axis in plan.tiling.rows]
        legalizer = Legalizer(shapes, plan)
        self._stores = [*map(legalizer.store, plan.stores)]
        self.fault_sites = legalizer.fault_sites
        self._folds: dict[Node, Sequence[SSAValue]] = {}
        self._users: dict[Node, set[Node | None]] = defaultdict(set)
        for node in reachable(node for store in self._stores for node in store):
            for operand in node.operands:
                self._users[operand].add(node)
        for element, _ in self._stores:
            self._users[element].add(None)
        self.writer = KernelWriter(plan.first, self._order)
        self.blocks: Index = product(row.steps for row in self._rows)

    def emit(self) -> None:
        writer = self.writer
        columns = [self.plan.variables[axis] for axis in self.plan.tiling.columns]
        whole = [column for column in columns if column.steps == 1]
        block = 0 if self.blocks == 1 else writer.result(tile.BlockIdOp(Axis.X))
        writer.count([*self._rows, *whole], block)
        spread = [store for store in self._stores if store[1].variables.intersection(columns)]
        self._store([store for store in self._stores if store not in spread])
        if spread:
            writer.loop_over(columns, [], lambda _: self._store(spread))
        writer.insert(tile.ReturnOp())

    def _store(self, stores: Sequence[tuple[Node, Node]]) -> Sequence[SSAValue]:
        for element, box in stores:
            axes = self.writer.axes(box)
            value = self._value(element, axes)
            view, at, dims = self._place(box)
            if axes:
                self.writer.insert(tile.StoreOp(value, view, at, dims=dims))
            else:
                self.writer.insert(memref.StoreOp.get(value, view, at))
        return ()

    def _place(self, box: Node) -> tuple[SSAValue, list[SSAValue], list[int] | None]:
        operator, writer = box.operator, self.writer
        assert isinstance(operator, Box)
        computed = map(self._value, box.operands)
        at = [writer.start(dim) if dim else next(computed) for dim in operator.dims]
        dims = [operator.dims.index(axis) for axis in writer.axes(box)]
        is_default = dims == list(range(len(at) - len(dims), len(at)))
        return writer.parameter(operator.view), at, None if is_default else dims

    def _value(self, node: Node, axes: Axes | None = None) -> SSAValue:
        """A scalar, or a tile with the node's axes, or one broadcast to `axes`."""
        writer = self.writer
        own = writer.axes(node)
        axes = own if axes is None else axes
        values = writer.scopes[writer.depth_of(node)].values
        if (node, axes) not in values:
            with writer.placed(node):
                made = self._make(node) if axes == own else self._value(node)
                values[node, axes] = writer.broadcast(made, own, axes)
        return values[node, axes]

    def _make(self, node: Node) -> SSAValue:
        writer, operator, axes = self.writer, node.operator, self.writer.axes(node)
        match operator:
            case Constant():
                return writer.once(arith.ConstantOp, operator.value)
            case Argument():
                return writer.parameter(operator.value)
            case Position():
                return writer.number(operator.index)
            case Counter():
                return self._counter(operator.variable)
            case Box():
                view, at, dims = self._place(node)
                if not axes:
                    return writer.result(memref.LoadOp.get(view, at))
                return writer.result(tile.LoadOp(view, at, shape_of(axes), dims=dims))
            case Gather():
                return self._gather(node, operator)
            case Patches():
                return self._patches(node, operator)
            case Reduce():
                return self._reduce(node, operator)
            case Dot():
                return self._dot(node, operator)
            case Convolution():
                return self._convolution(node, operator)
            case Result():
                return self._fold(node.operands[0])[operator.number]
        if axes:
            return self._map(node)
        return self._elementwise(node, [*map(self._value, node.operands)])

    def _counter(self, variable: Variable) -> SSAValue:
        writer, shape = self.writer, [variable.tile]
        if variable.tile == 1:
            return writer.start(variable)
        iota = writer.result(tile.IotaOp(shape, 0))
        if variable.steps == 1:
            return iota
        start = writer.result(tile.BroadcastOp(writer.start(variable), shape))
        return writer.result(arith.AddiOp(start, iota))

    def _elementwise(self, node: Node, operands: Sequence[SSAValue]) -> SSAValue:
        writer, operator = self.writer, node.operator
        if isinstance(operator, Scalar):
            return writer.insert(_scalar_op(operator, operands)).results[operator.number]
        if isinstance(operator, Check):
            writer.insert(cf.AssertOp(operands[1], operator.message))
            return operands[0]
        assert isinstance(operator, Nested)
        copy = operator.op.clone(dict(zip(operator.scalars, operands[1:], strict=True)))
        for read in [op for op in copy.walk() if isinstance(op, tensor.ExtractOp)]:
            view = writer.parameter(BufferView.whole(read.tensor, self._shapes.of(read.tensor)))
            inherit_locations(load := memref.LoadOp.get(view, read.indices), read.location)
            Rewriter.replace_op(read, load)
        result = operands[0] if operator.number is None else copy.results[operator.number]
        return writer.guarded(operands[0], copy, result)

    def _map(self, root: Node) -> SSAValue:
        """One `tile.map` for `root` and all it needs that has the same axes and loop."""
        writer = self.writer
        axes, depth, values = writer.axes(root), len(writer.scopes) - 1, writer.scopes[-1].values

        def is_inside(node: Node) -> bool:
            alike = writer.axes(node) == axes and writer.depth_of(node) == depth
            return alike and isinstance(node.operator, _ELEMENTWISE) and (node, axes) not in values

        # Computing an input may compute some of the inside too, so look again afterwards.
        for _ in range(2):
            inside = sorted(reachable([root], is_inside), key=lambda node: node.key)
            given = dict.fromkeys(o for node in inside for o in node.operands if not is_inside(o))
            tiles = {node: self._value(node, axes) for node in given if writer.axes(node)}
            scalars = {node: self._value(node) for node in given if node not in tiles}
        block = Block(arg_types=[node.type for node in tiles])
        local: dict[Node, SSAValue] = dict(zip(tiles, block.args, strict=True))
        local |= scalars
        for node in inside:
            with writer.inside(block), writer.located(node.location):
                local[node] = self._elementwise(node, [local[each] for each in node.operands])
        # What a later pass over the same tile needs too is kept. Another loop could not use it.
        shared = [n for n in inside[:-1] if not depth and not self._users[n] <= {*inside}]
        block.add_op(tile.YieldOp(*(local[node] for node in (root, *shared))))
        result, *others = writer.insert(
            tile.MapOp([*tiles.values()], shape_of(axes), block)
        ).results
        values.update({(node, axes): value for node, value in zip(shared, others, strict=True)})
        return result

    def _gather(self, node: Node, operator: Gather) -> SSAValue:
        writer, axes = self.writer, self.writer.axes(node)
        view = writer.parameter(operator.view)
        index, *mask = (self._value(operand, axes) for operand in node.operands)
        if axes:
            gather = tile.GatherOp(view, [index], shape_of(axes), mask=next(iter(mask), None))
            gather.attributes[IN_BOUNDS] = UnitAttr()
            return writer.result(gather)
        load = memref.LoadOp.get(view, [index])
        if not mask:
            return writer.result(load)
        return writer.guarded(mask[0], load, load.res)

    def _reduce(self, node: Node, operator: Reduce) -> SSAValue:
        writer, (element,) = self.writer, node.operands
        axes = tuple(v for v in self._order if v in element.variables or v in operator.over)

        def combiner() -> Block:
            block = Block(arg_types=[node.type] * 2)
            combined = _scalar_op(operator.combiner, block.args)
            block.add_ops([combined, tile.YieldOp(*combined.results)])
            return block

        def step(partial: Sequence[SSAValue]) -> Sequence[SSAValue]:
            both = [*partial, self._value(element, axes)]
            if not axes:
                return [writer.result(_scalar_op(operator.combiner, both))]
            return [writer.result(tile.MapOp(both, shape_of(axes), combiner()))]

        if writer.needs_loop(operator.over):
            (result,) = writer.loop_over(
                operator.over, [self._value(operator.identity, axes)], step
            )
        else:
            result = self._value(element, axes)
        for axis in reversed([axis for axis, v in enumerate(axes) if v in operator.over]):
            result = writer.result(tile.ReduceOp([result], axis, combiner()))
        return result

    def _fold(self, node: Node) -> Sequence[SSAValue]:
        writer, operator = self.writer, node.operator
        assert isinstance(operator, Fold)
        axes, count = writer.axes(node), len(operator.carried)

        def step(before: Sequence[SSAValue]) -> Sequence[SSAValue]:
            keys = ((carried, axes) for carried in operator.carried)
            writer.scopes[-1].values.update(zip(keys, before, strict=True))
            return [self._value(after, axes) for after in node.operands[count:]]

        if node not in self._folds:
            firsts = [self._value(first, axes) for first in node.operands[:count]]
            self._folds[node] = writer.loop_over(operator.over, firsts, step)
        return self._folds[node]

    def _zeros(self, node: Node, axes: Axes) -> SSAValue:
        return self.writer.broadcast(self.writer.constant(0, node.type), (), axes)

    def _dot(self, node: Node, operator: Dot) -> SSAValue:
        (m, k, n), (a, b) = self._order, node.operands
        tf32 = self._allow_tf32 and a.type == b.type == node.type == f32

        def step(total: Sequence[SSAValue]) -> Sequence[SSAValue]:
            left, right = self._value(a, (m, k)), self._value(b, (k, n))
            return [self.writer.result(tile.DotOp(left, right, total[0], tf32=tf32))]

        return self.writer.loop_over(operator.over, [self._zeros(node, (m, n))], step)[0]

    def _patches(self, node: Node, operator: Patches) -> SSAValue:
        writer, image = self.writer, operator.image
        first, *tap = map(self._value, node.operands)
        pixel = writer.start(operator.pixels)
        if not node.operands[0].is_zero:
            pixel = writer.result(arith.AddiOp(first, pixel))
        extents = [each.output.extent for each in image.spatial]
        return writer.result(
            tile.Im2colOp(
                writer.parameter(image.view),
                [pixel, writer.start(operator.channels)],
                shape_of(writer.axes(node)),
                tap=tap,
                output=[extent.constant or writer.number(extent) for extent in extents],
                dilations=[each.dilation for each in image.spatial],
                strides=image.strides,
                padding=image.padding,
            )
        )

    def _convolution(self, node: Node, operator: Convolution) -> SSAValue:
        writer, image = self.writer, operator.image
        views = writer.parameter(image.view), writer.parameter(operator.filters)
        at = [self._value(node.operands[0]), *map(writer.start, operator.axes)]
        tf32 = self._allow_tf32 and all(
            each.type.element_type == f32 for each in (image.view, operator.filters)
        )
        zeros = self._zeros(node, operator.axes)
        return writer.result(
            tile.ConvOp(*views, zeros, at, strides=image.strides, padding=image.padding, tf32=tf32)
        )
