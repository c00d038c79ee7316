"""Finds the sums that a loop only passes from dot to dot, which stay in the engine's own form."""

from xdsl.ir import SSAValue

from musair.analysis.tiles.kernels import block_level_ops
from musair.dialects import tile
from musair.passes.distribute_tiles.engines import Multiplier, multiplier_of
from musair.upstream import scf


def _follow(loop: scf.ForOp, position: int, running: dict[SSAValue, Multiplier]) -> None:
    chain: list[SSAValue] = [loop.body.block.args[position + 1]]
    multipliers: set[Multiplier] = set()
    while (use := chain[-1].get_unique_use()) and use.operation.parent is loop.body.block:
        user = use.operation
        if isinstance(user, tile.DotOp):
            chain.append(user.result)
            multipliers.add(multiplier_of(user))
        elif isinstance(user, scf.ForOp):
            inner = user.iter_args.index(chain[-1])
            if (multiplier := running.get(user.body.block.args[inner + 1])) is None:
                return
            chain.append(user.results[inner])
            multipliers.add(multiplier)
        else:
            if isinstance(user, scf.YieldOp) and use.index == position and len(multipliers) == 1:
                running |= dict.fromkeys(chain, multipliers.pop())
            return


def running_sums(kernel: tile.KernelOp) -> dict[SSAValue, Multiplier]:
    running: dict[SSAValue, Multiplier] = {}
    # Inner loops come first.
    for op in reversed(list(block_level_ops(kernel))):
        if isinstance(op, scf.ForOp):
            for position in range(len(op.iter_args)):
                _follow(op, position, running)
    return running
