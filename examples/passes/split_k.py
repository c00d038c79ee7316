"""Shares the loop over K of a matrix product between the blocks along the grid's z axis.

Block z takes every `ways`-th iteration from the z-th on, and stores its sum in a workspace. A copy
of the kernel then adds those sums to the accumulator's first value. The kernel must have this form:

    %sum = scf.for ... iter_args(%so_far = %first) {
      %next = tile.dot %a, %b, %so_far
      scf.yield %next
    }
    tile.store %sum, %out[...]
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType, SymbolRefAttr, f32
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.analysis.effects import may_write
from musair.dialects import musa, tile
from musair.passes import Builder, add_parameter, clone_function, launches_of, remark, trip_count
from musair.upstream import arith


def add_up(store, ways):
    """Makes `store` write the sum of the workspace's parts, and not that of the loop."""
    code, loop, (total,) = Builder(store), store.value.owner, store.value.owner.iter_args
    for z in range(ways):
        part = tile.LoadOp(store.parent.args[-1], [z, *store.mixed("at")], total.type.get_shape())
        total = code.binary(arith.AddfOp, total, code.result(part))
    Rewriter.replace_op(loop, [], [total])


def split(dot, loop, kernel, ways):
    """Says what became of the product."""
    if not (1 < ways <= (trip_count(loop) or 0) and isinstance(kernel, tile.KernelOp)):
        return f"left alone: it needs a loop of at least {ways} iterations, outside any other"
    body, (*writes, _), code = loop.body.block, filter(may_write, kernel.body.ops), Builder(loop)
    if [*body.args[1:], *body.last_op.operands] != [dot.c, dot.result] or not dot.c.has_one_use():
        return "left alone: its loop must only sum the products"
    if writes != [store := loop.res[0].get_user_of_unique_use()] or store.name != "tile.store":
        return "left alone: the kernel must store the sum as it is, and nothing else"
    out, axes = store.memory.type, [op.axis.data for op in kernel.walk() if hasattr(op, "axis")]
    if store.dims or out.element_type != f32 or not out.has_static_shape() or musa.Axis.Z in axes:
        return "left alone: it needs a plain f32 result of a constant size, and a free z axis"

    type = MemRefType(f32, [ways, *out.get_shape()], memory_space=out.memory_space)
    parts = add_parameter(kernel, type, lambda launch: Builder(launch).result(musa.MallocOp(type)))
    adder = clone_function(kernel, "_sum")
    add_up(next(filter(may_write, adder.body.ops)), ways)
    z = code.result(tile.BlockIdOp(musa.Axis.Z))
    first = code.binary(arith.AddiOp, loop.lb, code.binary(arith.MuliOp, z, loop.step))
    step = code.binary(arith.MuliOp, loop.step, ways)
    loop.operands = [first, loop.ub, step, code.constant(0, dot.c.type)]
    Rewriter.replace_op(store, tile.StoreOp(store.value, parts, [z, *store.mixed("at")]))
    for launch in launches_of(kernel):
        Builder.after(launch).insert(musa.FreeOp(launch.arguments[-1]))
        Builder.after(launch).insert(launch.clone()).kernel = SymbolRefAttr(adder.sym_name)
        launch.set_mixed("grid", [*[*launch.mixed("grid"), 1][:2], ways])
    return f"split {ways} ways"


@dataclass(frozen=True)
class SplitK(ModulePass):
    """Splits the K of each matrix product between `ways` blocks."""

    name = "split-k"
    ways: int = 8

    def apply(self, ctx, op):
        for dot in [each for each in op.walk() if isinstance(each, tile.DotOp)]:
            remark(dot, split(dot, dot.parent_op(), dot.parent_op().parent_op(), self.ways))
