"""The rule that a loop counts upwards."""

from collections.abc import Iterable

from musair.analysis.ranges import Ranges
from musair.rewrite.builder import at_each
from musair.upstream import cf, scf

_MESSAGE = "the step of a loop must be positive; count down with scf.while"


def check_steps(loops: Iterable[scf.ForOp | scf.ParallelOp], ranges: Ranges) -> None:
    """A constant step is not refused either, since folding may leave one in dead code."""
    for builder, loop in at_each(loops):
        if isinstance(loop, scf.ParallelOp):
            doubtful, predicate = [step for step in loop.step if ranges.of(step).low <= 0], "sgt"
        else:
            doubtful = [] if ranges.steps_forward(loop) else [loop.step]
            predicate = "ne" if scf.is_unsigned(loop) else "sgt"
        for step in doubtful:
            builder.insert(cf.AssertOp(builder.compare(predicate, step, 0), _MESSAGE))
