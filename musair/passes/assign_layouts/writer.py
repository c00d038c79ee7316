"""Writes the body of a kernel again, with the layouts of its plan."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from musair.analysis.tiles.kernels import CONTROL, TERMINATORS, handed_over, is_tile
from musair.analysis.tiles.tme import Loading
from musair.dialects import tile
from musair.dialects.tile.layouts import AnyLayout
from musair.passes.assign_layouts.plan import LayoutPlan
from musair.upstream import arith


class _Writer:
    def __init__(self, plan: LayoutPlan) -> None:
        self._plan = plan
        self._scalars: dict[SSAValue, SSAValue] = {}
        self._tiles: dict[tuple[SSAValue, AnyLayout], SSAValue] = {}

    def _carried_type(self, value: SSAValue) -> Attribute:
        """That of a block argument, or of the result of a control op."""
        if not is_tile(value):
            return value.type
        return tile.with_layout(value.type, self._plan.layout_of(value))

    def _receive(self, old: Sequence[SSAValue], new: Sequence[SSAValue]) -> None:
        for value, stand_in in zip(old, new, strict=True):
            stand_in.name_hint = value.name_hint
            if (layout := tile.layout_of(stand_in)) is None:
                self._scalars[value] = stand_in
            else:
                self._tiles[value, layout] = stand_in

    def _convert(self, values: Sequence[SSAValue], block: Block, origin: Operation) -> None:
        """Makes the layouts that are wanted of tiles, from those in which they were made."""
        for value in values:
            for layout in self._plan.wanted.get(value, ()):
                if (made := self._plan.made_in(value, layout)) != layout:
                    op = tile.ConvertLayoutOp(self._tiles[value, made], layout)
                    op.location = origin.location
                    block.add_op(op)
                    self._receive([value], op.results)

    def block(self, old: Block, holder: Operation) -> Block:
        new = Block(arg_types=map(self._carried_type, old.args))
        self._receive(old.args, new.args)
        self._convert(old.args, new, holder)
        for op in old.ops:
            if isinstance(op, CONTROL + TERMINATORS):
                new.add_op(self._control(op))
            elif any(map(is_tile, (*op.operands, *op.results))):
                new.add_ops([self._in_layout(op, each) for each in self._plan.runs_in(op)])
            else:
                new.add_op(op.clone(self._scalars))
            self._convert(op.results, new, op)
        return new

    def _control(self, op: Operation) -> Operation:
        given, receivers = handed_over(op)
        operands = [self._scalars[each] for each in op.operands[: len(op.operands) - len(given)]]
        operands += [
            self._tiles[value, self._plan.layout_of(to)] if is_tile(value) else self._scalars[value]
            for value, to in zip(given, receivers, strict=True)
        ]
        new = op.create(
            operands=operands,
            result_types=list(map(self._carried_type, op.results)),
            properties=dict(op.properties),
            attributes=dict(op.attributes),
            regions=[Region([self.block(b, op) for b in region.blocks]) for region in op.regions],
        )
        new.location = op.location
        self._receive(op.results, new.results)
        return new

    def _in_layout(self, op: Operation, layout: AnyLayout) -> Operation:
        new, needs = op.clone(self._scalars), iter(self._plan.needs(op, layout))
        for place, operand in enumerate(op.operands):
            if is_tile(operand):
                new.operands[place] = self._tiles[next(needs)]
        for old, result in zip(op.results, tuple(new.results), strict=True):
            if is_tile(old):
                own = self._plan.layout_of(old) if isinstance(op, tile.ReduceOp) else layout
                Rewriter.replace_value_with_new_type(result, tile.with_layout(old.type, own))
        if op in self._plan.products:
            new.properties["engine"] = tile.EngineAttr(self._plan.products[op].engine)
        elif isinstance(new, Loading) and isinstance(layout, tile.SharedLayout):
            new.tme = UnitAttr()
        elif isinstance(new, arith.ConstantOp):
            assert isinstance(new.value, DenseIntOrFPElementsAttr)
            new.value = DenseIntOrFPElementsAttr.new([new.result.type, new.value.data])
        self._receive(op.results, new.results)
        return new


def write_layouts(kernel: tile.KernelOp, plan: LayoutPlan) -> None:
    """An op whose tile is wanted in several layouts is written once for each."""
    old = kernel.body.block
    kernel.body.add_block(_Writer(plan).block(old, kernel))
    kernel.body.erase_block(old)
