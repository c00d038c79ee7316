"""Rewrites a function on tensors into host code on memrefs that launches kernels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from xdsl.dialects.builtin import FunctionType, MemRefType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from musair.analysis.dataflow import values_used
from musair.analysis.launch_tensors import location_with_tensors
from musair.dialects import musa
from musair.passes.outline_kernels.kernels import Kernels
from musair.passes.outline_kernels.memory import Memory, TensorBuffer
from musair.passes.outline_kernels.plan import updated_in_place
from musair.passes.outline_kernels.symbols import Symbols, host_type
from musair.passes.outline_kernels.views import BufferView, device_type
from musair.passes.outline_kernels.writer import Parameter
from musair.rewrite.builder import Builder
from musair.rewrite.dead_code import erase_dead_ops
from musair.tensor_graph.arithmetic import HostArithmetic
from musair.tensor_graph.index import Index, Symbol, linearize
from musair.tensor_graph.shapes import Shapes
from musair.tensor_graph.tensor_ops import (
    is_fused,
    is_reshape,
    is_tensor,
    is_unused,
    touches_tensors,
)
from musair.upstream import arith, func, memref, scf, tensor
from musair.upstream.linalg.structured import element_type, shape


def _carried_type(value: SSAValue) -> Attribute:
    return device_type(value.type, shape(value.type)) if is_tensor(value) else value.type


class _Function:
    """What the blocks of one function share."""

    def __init__(self, op: func.FuncOp, symbols: Symbols) -> None:
        self.op = op
        self.symbols = symbols
        self.shapes = Shapes()
        self.kernels = Kernels(op, self.shapes, symbols)
        self.scalars: dict[SSAValue, SSAValue] = {}
        self.on_host: dict[SSAValue, SSAValue] = {}
        self.sizes: dict[tuple[SSAValue, int], SSAValue] = {}

    def symbol(self, symbol: Symbol) -> SSAValue:
        if symbol.dimension is None:
            return self.scalars[symbol.value]
        return self.sizes[symbol.value, symbol.dimension]


class _HostBlock:
    """Converts one block.

    A tensor that control flow passes on travels in a buffer that the receiver owns.
    """

    def __init__(self, function: _Function, old: Block, outer: _HostBlock | None = None) -> None:
        self._function = function
        self._old = old
        types = [_carried_type(each) if outer else host_type(each.type) for each in old.args]
        self.block = Block(arg_types=types)
        self._code = Builder(old.parent_op() or function.op, InsertPoint.at_end(self.block))
        self._numbers: HostArithmetic = HostArithmetic(
            self._code, function.symbol, outer._numbers if outer else None
        )
        self._memory: Memory = Memory(
            self.block, self._code, self._numbers, outer._memory if outer else None
        )
        self._bind(old.args, self.block.args, on_host=outer is None)

    def _whole(self, value: SSAValue) -> BufferView:
        return BufferView.whole(value, self._function.shapes.of(value))

    def _bind(
        self, olds: Sequence[SSAValue], news: Sequence[SSAValue], on_host: bool = False
    ) -> None:
        function = self._function
        for old, new in zip(olds, news, strict=True):
            new.name_hint = old.name_hint
            if not is_tensor(old):
                function.scalars[old] = new
                continue
            sizes = function.shapes.of(old)
            for dim in (dim for dim, size in enumerate(sizes) if size.constant is None):
                size = memref.DimOp(new, self._numbers.value(dim))
                function.sizes[old, dim] = self._code.result(size)
            if on_host:
                function.on_host[old] = new
            else:
                self._memory.move_in(old, TensorBuffer(new, sizes, self._memory))

    def convert(self) -> Block:
        *ops, end = self._old.ops
        last_use: dict[SSAValue, Operation | None] = dict.fromkeys(self._old.args)
        used = {op: dict.fromkeys(values_used(op)) for op in self._old.ops}
        for op, values in used.items():
            last_use.update({value: op for value in values if value in last_use})
            last_use.update(dict.fromkeys(op.results, op))
        expiring: dict[Operation | None, list[SSAValue]] = defaultdict(list)
        for value, user in last_use.items():
            if is_tensor(value):
                expiring[user].append(value)
        self._expire(expiring[None])
        for op in ops:
            self._code.cursor = op
            self._convert(op, used[op], expiring[op])
            self._expire(expiring[op])
        self._code.cursor = end
        self._upload(used[end])
        if isinstance(end, func.ReturnOp):
            operands = [self._download(value) for value in end.operands]
        else:
            operands = self._hand_over(end, expiring[end])
        self._expire(expiring[end])
        self._code.insert(type(end).create(operands=operands, attributes=dict(end.attributes)))
        self._memory.close()
        return self.block

    def _expire(self, values: Sequence[SSAValue]) -> None:
        for value in values:
            self._memory.move_out(value)

    def _convert(
        self, op: Operation, used: Iterable[SSAValue], expiring: Collection[SSAValue]
    ) -> None:
        function = self._function
        if not any(map(touches_tensors, op.walk())):
            self._code.insert(op.clone(function.scalars))
        elif isinstance(op, arith.ConstantOp):
            function.on_host[op.result] = self._code.result(
                function.symbols.weight(function.op, op)
            )
        elif isinstance(op, tensor.DimOp):
            function.scalars[op.result] = self._numbers.value(function.shapes.scalar(op.result))
        elif isinstance(op, tensor.ExtractOp):
            self._bind(op.results, [self._extract(op)])
        else:
            self._upload(used)
            if is_reshape(op):
                self._memory.move_in(op.results[0], self._memory.buffers[op.operands[0]])
            elif is_fused(op):
                self._launch(op, expiring)
            else:
                self._control_flow(op, expiring)

    def _upload(self, used: Iterable[SSAValue]) -> None:
        """Copies to the device what an op reads of the arguments and weights, ahead of any loop."""
        for value in used:
            source = self._function.on_host.get(value)
            if source is not None and value not in self._memory.buffers:
                whole = self._whole(value)
                buffer = self._memory.new(value.type, whole.sizes, is_uploaded=True)
                self._memory.move_in(value, buffer)
                direction = musa.Direction.HOST_TO_DEVICE
                self._code.insert(musa.MemcpyOp(direction, self._memory.view(whole), source))

    def _download(self, value: SSAValue) -> SSAValue:
        if not is_tensor(value):
            return self._function.scalars[value]
        dynamic = [*map(self._numbers.value, self._function.shapes.dynamic(value))]
        result = self._code.result(memref.AllocOp(dynamic, [], host_type(value.type)))
        source = self._memory.view(self._whole(value))
        self._code.insert(musa.MemcpyOp(musa.Direction.DEVICE_TO_HOST, result, source))
        return result

    def _extract(self, op: tensor.ExtractOp) -> SSAValue:
        function, element = self._function, element_type(op.tensor.type)
        if (source := function.on_host.get(op.tensor)) is not None:
            indices = [function.scalars[index] for index in op.indices]
            return self._code.result(memref.LoadOp.get(source, indices))
        offset = linearize(
            [*map(function.shapes.scalar, op.indices)], function.shapes.of(op.tensor)
        )
        view = self._memory.view(BufferView(op.tensor, (), (), offset))
        pointer = self._code.insert(musa.PointerOfOp(view))
        cell = self._code.insert(memref.AllocOp([], [], MemRefType(element, [])))
        size = self._numbers.value(musa.size_of(element))
        self._code.insert(musa.MemcpyOp(musa.Direction.DEVICE_TO_HOST, cell, pointer, bytes=size))
        value = self._code.result(memref.LoadOp.get(cell, []))
        self._code.insert(memref.DeallocOp.get(cell))
        return value

    def _launch(self, op: scf.ExecuteRegionOp, expiring: Collection[SSAValue]) -> None:
        function, memory = self._function, self._memory
        outline = function.kernels.outline(op)
        viewed = outline.viewed if outline else []
        if update := updated_in_place(function.shapes, op):
            claimed = memory.claim(self._whole(update.dest), {*expiring} - {*viewed})
            memory.move_in(op.results[0], claimed)
        else:
            for result in op.results:
                memory.move_in(result, memory.new(result.type, function.shapes.of(result)))
        if outline is None:
            return
        buffers = [memory.buffers[each].memory for each in viewed]
        blocks = outline.pattern.blocks
        arguments = [self._argument(each, outline.values) for each in outline.pattern.parameters]
        grid = self._numbers.mixed(blocks)
        started = function.kernels.launch(outline, buffers, grid, arguments)
        parameters = zip(outline.pattern.parameters, arguments, strict=True)
        views = [
            (outline.values[p.tensor], a.type) for p, a in parameters if isinstance(p, BufferView)
        ]
        started.location = location_with_tensors(op.location, started, views)
        launch: Operation = started
        if blocks.bounds[0] < 1:
            needed = self._numbers.compare("sgt", blocks, 0)
            launch = scf.IfOp(needed, [], [launch, scf.YieldOp()])
        self._code.insert(launch)

    def _argument(self, parameter: Parameter, own: Mapping[SSAValue, SSAValue]) -> SSAValue:
        if isinstance(parameter, BufferView):
            return self._memory.view(parameter, self._memory.buffers[own[parameter.tensor]])
        if isinstance(parameter, Index):
            return self._numbers.value(parameter)
        return self._function.scalars[own[parameter]]

    def _hand_over(self, op: Operation, expiring: Collection[SSAValue]) -> list[SSAValue]:
        """The operands of a terminator or a loop, with each tensor in a buffer of its own."""
        free_to_take = {*expiring} - {*values_used(op)[len(op.operands) :]}
        operands = []
        for value in op.operands:
            if not is_tensor(value):
                operands.append(self._function.scalars[value])
                continue
            buffer = self._memory.claim(self._whole(value), free_to_take)
            buffer.owner = None
            operand = self._memory.view(self._whole(value), buffer)
            if operand.type != (carried := device_type(value.type, shape(value.type))):
                operand = self._code.result(memref.CastOp.get(operand, carried))
            operands.append(operand)
        return operands

    def _control_flow(self, op: Operation, expiring: Collection[SSAValue]) -> None:
        operands = self._hand_over(op, expiring)
        regions = [
            Region([_HostBlock(self._function, block, self).convert() for block in region.blocks])
            for region in op.regions
        ]
        new = type(op).create(
            operands=operands,
            result_types=[*map(_carried_type, op.results)],
            properties=dict(op.properties),
            attributes=dict(op.attributes),
            regions=regions,
        )
        self._bind(op.results, self._code.insert(new).results)


def convert_function(op: func.FuncOp, symbols: Symbols) -> None:
    old = op.body.block
    function = _Function(op, symbols)
    new = _HostBlock(function, old).convert()
    function.kernels.close()
    op.body.detach_block(old)
    op.body.add_block(new)
    results = [*map(host_type, op.function_type.outputs)]
    op.function_type = FunctionType.from_lists(new.arg_types, results)
    erase_dead_ops(op, is_unused)
