"""Makes the decisions for one kernel: its engines, its threads and then its layouts."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Block, Operation, SSAValue

from musair.analysis.tiles.bounds import IndexBounds
from musair.analysis.tiles.kernels import block_level_ops
from musair.analysis.tiles.products import Product
from musair.analysis.tiles.tme import TmeObstacles
from musair.dialects import musa, tile
from musair.dialects.hints import THREADS
from musair.dialects.tile import EngineKind
from musair.hardware.targets import Target
from musair.passes.assign_layouts.engines import (
    Candidates,
    choose_threads,
    conv_candidates,
    dot_candidates,
)
from musair.passes.assign_layouts.expand import expand_conv, expand_im2col
from musair.passes.assign_layouts.layouts import register_block
from musair.passes.assign_layouts.plan import LayoutPlan
from musair.passes.assign_layouts.writer import write_layouts
from musair.rewrite.dead_code import erase_dead_ops
from musair.rewrite.remarks import remark


def _source(operand: SSAValue) -> Operation | Block:
    while isinstance(operand.owner, tile.TransposeOp):
        operand = operand.owner.source
    return operand.owner


def _only_feeds_squads(value: SSAValue, found: Mapping[Operation, Candidates]) -> bool:
    return all(
        _only_feeds_squads(user.result, found)
        if isinstance(user := use.operation, tile.TransposeOp)
        else user in found and found[user].engines[0].kind is EngineKind.SQMMA and use.index < 2
        for use in value.uses
        if not isinstance(use.operation, tile.PrintOp)
    )


def _find_engines(
    kernel: tile.KernelOp, target: Target, obstacles: TmeObstacles
) -> dict[Operation, Candidates]:
    """Also expands the convolution ops that no engine does."""
    found: dict[Operation, Candidates] = {}
    for op in list(block_level_ops(kernel)):
        if isinstance(op, tile.ConvOp):
            if isinstance(direct := conv_candidates(op, target, kernel.threads, obstacles), str):
                remark(op, f"the convolution becomes a loop of dots: {direct}")
                expand_conv(op)
            else:
                found[op] = direct
    ops = list(block_level_ops(kernel))
    for op in ops:
        if isinstance(op, tile.DotOp):
            found[op] = dot_candidates(op, target, kernel.threads)
    for op in ops:
        if isinstance(op, tile.Im2colOp):
            suits = _only_feeds_squads(op.result, found)
            if suits and (obstacle := obstacles.of(op)):
                remark(op, f"the threads gather this tile, since {obstacle}")
            if not suits or obstacles.of(op):
                expand_im2col(op)
    return found


def _explain(
    candidates: Candidates, product: Product, threads: int, obstacles: TmeObstacles
) -> None:
    kind, instruction = product.engine
    if instruction is None:
        engine = "FMA with {}x{} sums per thread".format(*register_block(product, threads))
    else:
        engine = f"{kind.name} {instruction}"
    parts = [f"{product.size} in {product.factors[0]} runs on {engine}"]
    if candidates.obstacles:
        parts[0] += f", since {' and '.join(candidates.obstacles)}"
    if kind is EngineKind.SQMMA:
        for name, operand in zip("AB", candidates.op.operands, strict=False):
            source = _source(operand)
            way = "TME im2col" if isinstance(source, tile.Im2colOp) else "TME"
            if obstacle := obstacles.of(source):
                way = f"way of registers, since {obstacle}"
            parts.append(f"{name} comes by {way}")
    remark(candidates.op, "; ".join(parts))


def lay_out(kernel: tile.KernelOp, launches: Sequence[musa.LaunchOp], target: Target) -> None:
    """For a kernel whose tiles have no layouts."""
    obstacles = TmeObstacles(kernel, IndexBounds(kernel, launches))
    found = _find_engines(kernel, target, obstacles)
    threads = kernel.threads or choose_threads(kernel, found.values(), target)
    products = {op: candidates.best(threads) for op, candidates in found.items()}
    for op, candidates in found.items():
        _explain(candidates, products[op], threads, obstacles)
    write_layouts(kernel, LayoutPlan(kernel, threads, products, obstacles))
    kernel.attributes[THREADS] = IntegerAttr(threads, i64)
    erase_dead_ops(kernel)
