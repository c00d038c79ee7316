"""Shares the loop over K of a matrix product between the blocks along the grid's z axis."""

from dataclasses import dataclass

from forms import product_loops
from xdsl.dialects.builtin import MemRefType, SymbolRefAttr, f32
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.dialects import musa, tile
from musair.passes import Builder, add_parameter, clone_function, launches_of, remark
from musair.upstream import arith


def split(kernel, loop, store, ways):
    out = store.memory.type
    type = MemRefType(f32, [ways, *out.get_shape()], memory_space=out.memory_space)
    parts = add_parameter(kernel, type, lambda launch: Builder(launch).result(musa.MallocOp(type)))

    # A copy of the kernel adds up the parts in place of its loop.
    adder = clone_function(kernel, "_sum")
    (last,) = (op for op in adder.walk() if isinstance(op, tile.StoreOp))
    code, (total,) = Builder(last), last.value.owner.iter_args
    for z in range(ways):
        part = tile.LoadOp(last.parent.args[-1], [z, *last.mixed("at")], total.type.get_shape())
        total = code.binary(arith.AddfOp, total, code.result(part))
    Rewriter.replace_op(last.value.owner, [], [total])

    # Block z sums every `ways`-th product, from the z-th on, into its part.
    code = Builder(loop)
    z = code.result(tile.BlockIdOp(musa.Axis.Z))
    first = code.binary(arith.AddiOp, loop.lb, code.binary(arith.MuliOp, z, loop.step))
    step = code.binary(arith.MuliOp, loop.step, ways)
    loop.operands = [first, loop.ub, step, code.constant(0, total.type)]
    Rewriter.replace_op(store, tile.StoreOp(store.value, parts, [z, *store.mixed("at")]))

    for launch in launches_of(kernel):
        code = Builder.after(launch)
        code.insert(launch.clone()).kernel = SymbolRefAttr(adder.sym_name)
        code.insert(musa.FreeOp(launch.arguments[-1]))
        x, y = [*launch.mixed("grid"), 1][:2]
        launch.set_mixed("grid", [x, y, ways])


@dataclass(frozen=True)
class SplitK(ModulePass):
    """Splits the K of each matrix product between `ways` blocks."""

    name = "split-k"
    ways: int = 8

    def apply(self, ctx, op):
        for kernel, dot, store in product_loops(op, self.ways):
            split(kernel, dot.parent_op(), store, self.ways)
            remark(dot, f"split {self.ways} ways")
