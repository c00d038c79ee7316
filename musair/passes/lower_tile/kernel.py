"""Lowers one kernel: chooses its engines, plans its tiles and writes its body."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, IntegerAttr, i64
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from musair.dialects import musa, simt, tile
from musair.dialects.traits import MAX_THREADS_ATTRIBUTE
from musair.hardware.targets import Feature, Target
from musair.passes.lower_tile.body import Body
from musair.passes.lower_tile.choice import Path, choose_path, choose_threads
from musair.passes.lower_tile.copies import Obstacles, Request
from musair.passes.lower_tile.direct_conv import direct_path
from musair.passes.lower_tile.engines import Engine
from musair.passes.lower_tile.expand import expand_conv, expand_im2col
from musair.passes.lower_tile.plan import Plan
from musair.passes.lower_tile.ranges import Ranges
from musair.passes.lower_tile.support import block_level_ops, check_kernel
from musair.rewrite.dead_code import erase_dead_ops
from musair.rewrite.remarks import remark


class Lowered(NamedTuple):
    """A kernel that still lacks its block barriers and shared addresses."""

    kernel: simt.KernelOp
    threads: int
    requests: Sequence[Request]
    disjoint_stores: set[Operation]


def _source(operand: SSAValue) -> Operation | Block:
    while isinstance(operand.owner, tile.TransposeOp):
        operand = operand.owner.source
    return operand.owner


def _only_feeds_squads(value: SSAValue, paths: dict[Operation, Path]) -> bool:
    return all(
        _only_feeds_squads(user.result, paths)
        if isinstance(user := use.operation, tile.TransposeOp)
        else user in paths and paths[user].feature is Feature.SQMMA and use.index < 2
        for use in value.uses
    )


def _choose_paths(
    kernel: tile.KernelOp, target: Target, obstacles: Obstacles
) -> dict[Operation, Path]:
    """Also expands the convolution ops that no engine does."""
    paths: dict[Operation, Path] = {}
    for op in list(block_level_ops(kernel)):
        if isinstance(op, tile.ConvOp):
            if isinstance(path := direct_path(op, target, obstacles), Path):
                paths[op] = path
            else:
                remark(op, f"the convolution becomes a loop of dots: {path}")
                expand_conv(op)
    ops = list(block_level_ops(kernel))
    paths |= {op: choose_path(op, target) for op in ops if isinstance(op, tile.DotOp)}
    for op in ops:
        if isinstance(op, tile.Im2colOp):
            suits = _only_feeds_squads(op.result, paths)
            if suits and (obstacle := obstacles.of(op)):
                remark(op, f"the threads gather this tile, since {obstacle}")
            if not suits or obstacles.of(op):
                expand_im2col(op)
    return paths


def _explain(op: Operation, path: Path, engine: Engine, obstacles: Obstacles) -> None:
    parts = [f"{path.size} in {path.factors[0]} runs on {engine}"]
    if path.obstacles:
        parts[0] += f", since {' and '.join(path.obstacles)}"
    if path.feature is Feature.SQMMA:
        for name, operand in zip("AB", op.operands, strict=False):
            source = _source(operand)
            way = "TME im2col" if isinstance(source, tile.Im2colOp) else "TME"
            if obstacle := obstacles.of(source):
                way = f"way of registers, since {obstacle}"
            parts.append(f"{name} comes by {way}")
    remark(op, "; ".join(parts))


def lower_kernel(old: tile.KernelOp, launches: Sequence[musa.LaunchOp], target: Target) -> Lowered:
    """Puts a `simt.kernel` in the place of `old`."""
    check_kernel(old)
    erase_dead_ops(old)
    ranges = Ranges(old, launches)
    obstacles = Obstacles(old, ranges)
    paths = _choose_paths(old, target, obstacles)
    threads = choose_threads(old, paths.values(), target)
    engines = {op: path.engine(threads) for op, path in paths.items()}
    for op, path in paths.items():
        _explain(op, path, engines[op], obstacles)
    new = simt.KernelOp(old.sym_name.data, old.body.block.arg_types)
    body = Body(old, new, Plan(old, threads, engines, obstacles), ranges, target)
    requests = list(body.copies.requests)
    new.function_type = FunctionType.from_lists(new.body.block.arg_types, [])
    if old.arg_attrs is not None:
        new.arg_attrs = ArrayAttr([*old.arg_attrs, *(DictionaryAttr({}) for _ in requests)])
    new.attributes |= old.attributes | {MAX_THREADS_ATTRIBUTE: IntegerAttr(threads, i64)}
    new.location = old.location
    Rewriter.replace_op(old, new)
    erase_dead_ops(new)
    return Lowered(new, threads, requests, body.disjoint_stores)
