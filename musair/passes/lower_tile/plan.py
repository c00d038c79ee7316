"""Decides in which forms each tile of a kernel exists, before any code is made.

The result of a dot or a reduction has a *home*, the layout that its maker gives it, and so has all
that is computed from it or carried round a loop. Every other tile is made anew in each form that
its users want, which is how most kernels do without a conversion.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from musair.analysis.effects import children
from musair.dialects import tile
from musair.dialects.common.tiles import element_of, shape_of
from musair.dialects.musa import size_of
from musair.hardware.layouts import Layout
from musair.passes.lower_tile.copies import Obstacles
from musair.passes.lower_tile.engines import SIDES, Engine
from musair.passes.lower_tile.layouts import Renaming, blocked, is_coalesced, renamed, renaming
from musair.passes.lower_tile.reduce import reduced_layout
from musair.passes.lower_tile.staging import Staging
from musair.passes.lower_tile.support import (
    CONTROL,
    TERMINATORS,
    block_level_ops,
    handed_over,
    is_tile,
)
from musair.passes.lower_tile.views import fastest_of
from musair.upstream import scf

Form = Layout | Staging
Rearranging = tile.BroadcastOp | tile.TransposeOp | tile.ReshapeOp


def rearrangement(op: Rearranging, *, forwards: bool) -> Renaming:
    """From the bits of the source to those of the result, or back."""
    if isinstance(op, tile.ReshapeOp):
        return lambda bit: bit
    source, result = shape_of(op.source), shape_of(op.result)
    if isinstance(op, tile.BroadcastOp):
        pairs = list(enumerate(op.kept))
    else:
        pairs = [(old, new) for new, old in enumerate(op.dims.get_values())]
    if forwards:
        return renaming(source, result, pairs)
    return renaming(result, source, [(new, old) for old, new in pairs])


def _varying_axes(index: SSAValue) -> set[int]:
    """The axes along which an index tile plainly varies."""
    axes: set[int] = set()
    pending, seen = [index], {index}
    while pending:
        op = pending.pop().owner
        if isinstance(op, tile.IotaOp):
            axes.add(op.axis.value.data)
        elif isinstance(op, tile.BroadcastOp):
            axes.update(op.kept)
        elif isinstance(op, Operation) and not isinstance(op, (*CONTROL, tile.ReduceOp)):
            same = {
                each for each in op.operands if is_tile(each) and shape_of(each) == shape_of(index)
            }
            pending += same - seen
            seen |= same
    return axes


class Plan:
    """`wanted` has the forms that the users of each tile need."""

    def __init__(
        self,
        kernel: tile.KernelOp,
        threads: int,
        engines: Mapping[Operation, Engine],
        obstacles: Obstacles,
    ) -> None:
        self.threads, self.engines, self._obstacles = threads, engines, obstacles
        self._homes: dict[SSAValue, Layout | None] = {}
        # The axis along which the memory is contiguous that a tile comes from.
        self._along: dict[SSAValue, int | None] = {}
        # Sums that stay in their engine's own form from one dot to the next.
        self.running: dict[SSAValue, Engine] = {}
        self.wanted: dict[SSAValue, dict[Form, None]] = {}
        # The first round finds what loops carry, and the second lets their bodies adapt to that.
        self._settle(kernel, adopt=True)
        self._settle(kernel, adopt=False)
        ops = list(block_level_ops(kernel))
        for op in reversed(ops):
            if isinstance(op, scf.ForOp):
                self._find_running_sums(op)
        for op in reversed(ops):
            for operand, form in self._all_needs(op):
                if operand not in self.running:
                    self.wanted.setdefault(operand, {})[form] = None

    def layout_of(self, value: SSAValue) -> Layout:
        """The home, or else the layout that suits the tile's source."""
        return self._homes.get(value) or blocked(
            shape_of(value), self._along.get(value), self.threads
        )

    def along(self, operand: SSAValue) -> int:
        """For the operand of a dot."""
        known = self._along.get(operand)
        return 1 if known is None else known

    def _settle(self, holder: Operation, *, adopt: bool) -> None:
        for op in children(holder):
            if isinstance(op, CONTROL):
                self._settle(op, adopt=adopt)
                if adopt or not isinstance(op, scf.ForOp | scf.WhileOp):
                    self._settle_control(op)
                continue
            home, along = self._natural(op)
            for result in filter(is_tile, op.results):
                self._homes[result], self._along[result] = home, along

    def _adopt(self, receivers: Sequence[SSAValue], *sources: Sequence[SSAValue]) -> None:
        for receiver, *given in zip(receivers, *sources, strict=True):
            if is_tile(receiver):
                best = max(
                    given, key=lambda v: (bool(self._homes.get(v)), self._along.get(v) is not None)
                )
                self._homes[receiver] = self.layout_of(best)
                self._along[receiver] = self._along.get(best)

    def _settle_control(self, op: Operation) -> None:
        blocks = [block for region in op.regions for block in region.blocks]
        given = [handed_over(block.last_op)[0] for block in blocks if block.last_op]
        initial, carried = handed_over(op)
        if isinstance(op, scf.WhileOp):
            self._adopt(carried, initial)
            self._adopt(op.results, given[0])
            self._adopt(blocks[1].args, op.results)
        elif isinstance(op, scf.ForOp):
            self._adopt(carried, given[0], initial)
            self._adopt(op.results, carried)
        else:
            self._adopt(op.results, *given)

    def _natural(self, op: Operation) -> tuple[Layout | None, int | None]:
        """The home of an op's results, and the axis along which their source is contiguous."""
        if op in self.engines:
            return replace(self.engines[op].layout, shape=shape_of(op.results[0])), None
        if isinstance(op, tile.LoadOp):
            return None, fastest_of(op.memory, op.walked)
        if isinstance(op, tile.ReduceOp):
            return reduced_layout(self._common(op.inputs), op.axis.value.data), None
        if isinstance(op, tile.BroadcastOp):
            return None, None
        if isinstance(op, tile.TransposeOp | tile.ReshapeOp):
            home, along = self._homes.get(op.source), self._along.get(op.source)
            moved = home and renamed(home, shape_of(op.result), rearrangement(op, forwards=True))
            if isinstance(op, tile.ReshapeOp):
                return moved, None
            return moved, op.dims.get_values().index(len(op.dims) - 1 if along is None else along)
        home = next(filter(None, map(self._homes.get, op.operands)), None)
        if isinstance(op, tile.GatherOp) and op.indices:
            nearest = op.indices[fastest_of(op.memory, range(len(op.indices)))]
            return home, max(_varying_axes(nearest), default=None)
        return home, next((a for a in map(self._along.get, op.operands) if a is not None), None)

    def _common(self, tiles: Sequence[SSAValue]) -> Layout:
        return self.layout_of(max(tiles, key=lambda each: bool(self._homes.get(each))))

    def _find_running_sums(self, loop: scf.ForOp) -> None:
        """Inner loops come first."""
        for position, start in enumerate(loop.body.block.args[1:]):
            chain: list[SSAValue] = [start]
            engines: set[Engine] = set()
            while use := chain[-1].get_unique_use():
                user = use.operation
                if user.parent is not loop.body.block:
                    break
                if isinstance(user, tile.DotOp) and user.c is chain[-1]:
                    chain.append(user.results[0])
                    engines.add(self.engines[user])
                    continue
                if isinstance(user, scf.YieldOp):
                    if use.index == position and len(engines) == 1:
                        self.running |= dict.fromkeys(chain, engines.pop())
                    break
                if not isinstance(user, scf.ForOp):
                    break
                inner = user.iter_args.index(chain[-1])
                if (engine := self.running.get(user.body.block.args[inner + 1])) is None:
                    break
                chain.append(user.results[inner])
                engines.add(engine)

    def origin(self, value: SSAValue, form: Form) -> Form:
        """The form in which a tile is made, for those who want it in `form`."""
        op = value.owner
        if home := self._homes.get(value):
            return home
        if isinstance(form, Staging):
            by_tme = form.along is not None and self._obstacles.of(op) is None
            return form if by_tme or isinstance(op, tile.TransposeOp) else self.layout_of(value)
        if isinstance(op, tile.LoadOp) and all(form.thread_strides):
            along = fastest_of(op.memory, op.walked)
            if not is_coalesced(form, along, size_of(element_of(value))):
                return self.layout_of(value)
        return form

    def _store_layout(self, op: tile.StoreOp) -> Layout:
        along, home = fastest_of(op.memory, op.walked), self._homes.get(op.value)
        size = size_of(element_of(op.value))
        if home and (is_coalesced(home, along, size) or not all(home.thread_strides)):
            return home
        return blocked(shape_of(op.value), along, self.threads)

    def forms(self, op: Operation) -> list[Form]:
        """The forms in which an op on tiles runs."""
        if op in self.engines:
            return [self.layout_of(op.results[0])]
        if isinstance(op, tile.StoreOp):
            return [self._store_layout(op)]
        if isinstance(op, tile.ReduceOp):
            return [self._common(op.inputs)]
        wishes = ((v, form) for v in op.results for form in self.wanted.get(v, ()))
        forms = list(dict.fromkeys(self.origin(*wish) for wish in wishes))
        # A map whose results nobody wants may still have asserts.
        if isinstance(op, tile.MapOp) and not forms:
            return [self.layout_of(op.operands[0] if op.operands else op.results[0])]
        return forms

    def needs(self, op: Operation, form: Form) -> list[tuple[SSAValue, Form]]:
        """The tiles among the operands, each with the form that `op` needs to run in `form`."""
        if isinstance(op, tile.DotOp):
            stagings = [self.engines[op].staging(s, self.along(op.operands[s])) for s in SIDES]
            return list(zip(op.operands, [*stagings, form], strict=True))
        if isinstance(op, Rearranging) and is_tile(op.source):
            if isinstance(form, Staging):
                is_swap = isinstance(op, tile.TransposeOp) and op.dims.get_values()[0]
                return [(op.source, form.transposed() if is_swap else form)]
            rename = rearrangement(op, forwards=False)
            return [(op.source, renamed(form, shape_of(op.source), rename))]
        return [(operand, form) for operand in op.operands if is_tile(operand)]

    def _all_needs(self, op: Operation) -> list[tuple[SSAValue, Form]]:
        if isinstance(op, CONTROL + TERMINATORS):
            pairs = zip(*handed_over(op), strict=True)
            return [
                (given, self.layout_of(receiver)) for given, receiver in pairs if is_tile(given)
            ]
        return [need for form in self.forms(op) for need in self.needs(op, form)]
