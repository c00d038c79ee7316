"""--pipeline-copies"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.analysis.dataflow import trip_count
from musair.analysis.kernel_memory import KernelMemory
from musair.analysis.launches import launches_by_kernel
from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import UsageError
from musair.dialects import musa, simt
from musair.dialects.hints import FromTiles
from musair.dialects.musa.data_layout import round_up
from musair.hardware.targets import Target
from musair.passes.pipeline_copies import producer_warp
from musair.passes.pipeline_copies.groups import CopyGroup, RefusalError, barrier_users, find_groups
from musair.passes.pipeline_copies.rings import run_ahead, slot_bytes
from musair.passes.pipeline_copies.views import move_views_into
from musair.rewrite.barrier_ids import BarrierIds
from musair.rewrite.barriers import Hazards, place_barriers
from musair.rewrite.buffers import shared_buffers
from musair.rewrite.cse import merge_common_ops
from musair.rewrite.kernel_steps import kernels_for, last_step, record_step
from musair.rewrite.remarks import remark
from musair.upstream import scf

__all__ = ["PipelineCopies"]

DEFAULT_STAGES = 3


class _Kernel:
    """Pipelines the loops of one kernel, while its shared memory and barrier ids last."""

    def __init__(
        self, kernel: simt.KernelOp, launches: Sequence[musa.LaunchOp], target: Target, spare: int
    ) -> None:
        self._kernel, self._launches, self._target, self._spare = kernel, launches, target, spare
        self._ids = BarrierIds(kernel)

    def _take(self, groups: Sequence[CopyGroup], stages: int, ids: int) -> int:
        self._spare -= (stages - 1) * sum(slot_bytes(b) for group in groups for b in group.buffers)
        return self._ids.take(ids, reusing=[group.barrier for group in groups])

    def _stages(
        self, loop: scf.ForOp, groups: Sequence[CopyGroup], wanted: int, ids_each: int
    ) -> tuple[int, str]:
        """How many there can be, and why no more."""
        size = sum(slot_bytes(buffer) for group in groups for buffer in group.buffers)
        if self._ids.is_unbounded:
            raise RefusalError("the kernel computes barrier ids and has no 'tme.barrier_record'")
        free_ids = self._ids.most([group.barrier for group in groups]) - 1
        trips = trip_count(loop)
        limits = [
            (wanted, ""),
            (wanted if trips is None else trips, "the loop has no more iterations"),
            (1 + self._spare // size, "shared memory holds no more"),
            (free_ids // (ids_each * len(groups)), "there are no more barrier ids"),
        ]
        return min(limits, key=lambda limit: limit[0])

    def can_specialize(self, loop: scf.ForOp, groups: Sequence[CopyGroup]) -> bool:
        try:
            producer_warp.check(self._kernel, loop, groups, self._launches, self._target)
        except RefusalError as refusal:
            remark(loop, f"this loop gets no producer warp: {refusal}")
            return False
        return True

    def pipeline(self, loop: scf.ForOp, wanted: int, *, specialize: bool) -> bool:
        """Says whether the loop has changed."""
        if not (groups := find_groups(self._kernel, loop)):
            return False
        specialize = specialize and self.can_specialize(loop, groups)
        stages, limit = self._stages(loop, groups, wanted, 2 if specialize else 1)
        if stages < (min(wanted, 2) if specialize else 2):
            raise RefusalError(limit or "one stage was asked for")
        count = "1 stage" if stages == 1 else f"{stages} stages"
        where = " on a producer warp" if specialize else ""
        reason = f", since {limit}" if limit else ""
        remark(loop, f"the copies of this loop run in {count}{where}{reason}")
        for group in groups:
            for buffer in group.buffers:
                move_views_into(loop, buffer)
        if specialize:
            team = self._take(groups, stages, producer_warp.barriers_needed(len(groups), stages))
            threads = producer_warp.specialize(
                self._kernel, loop, groups, stages, team, self._target
            )
            for launch in self._launches:
                launch.set_mixed("block", [threads])
            return True
        first = self._take(groups, stages, stages * len(groups))
        for number, group in enumerate(groups):
            run_ahead(group, loop, stages, first + number * stages)
        return True


@dataclass(frozen=True)
class PipelineCopies(ModulePass):
    """Issues a loop's TME loads up to `stages - 1` iterations early, into a ring of buffers.

    With `warp-specialize` an extra warp issues them, and the launches' blocks grow by that warp.
    `--remarks` says what became of each loop. The loop must have this form, in which all warps
    arrive at `%full`, each iteration copies as much, and the buffer is only read, after the wait.
    Any load may read it, also through a view or a pointer:

        scf.for %k = %c0 to %n step %c64 {
          %tile = musa.pointer_of %buffer : memref<4096xf16, 3> -> !musa.ptr<shared>
          scf.if %is_first_warp { tme.load %tile, ... barrier %full bytes %size }
          %phase = tme.barrier_arrive %full
          tme.barrier_wait %full phase %phase
          ...
        }

    If there are kernels from `--distribute-tiles`, or with `from-tiles`, it works on those alone,
    and leaves their barriers to `--place-barriers`.
    """

    name = "pipeline-copies"
    stages: int = DEFAULT_STAGES
    warp_specialize: bool = False
    from_tiles: bool = False

    def __post_init__(self) -> None:
        if self.stages < 1:
            raise UsageError(f"'stages' must be at least 1, got {self.stages}")

    @property
    def changes_launches(self) -> bool:
        """A nested pipeline would not show them to the pass."""
        return self.warp_specialize

    def _pipeline(
        self, kernel: simt.KernelOp, launches: Sequence[musa.LaunchOp], memory: KernelMemory
    ) -> bool:
        """Says whether the kernel has changed. It may then need more barriers."""
        if memory.uses_dynamic_shared(kernel):
            remark(kernel, "this kernel is not pipelined, since its shared memory is dynamic")
            return False
        target, sizes = musa.target_of(kernel), shared_buffers(kernel)
        other_bytes = 0
        if last_step(kernel) is None:
            other_bytes = max(memory.layout(kernel).static_bytes - sum(sizes.values()), 0)
        # Whatever their order, the buffers need no more than this.
        alignment = max((buffer.alignment for buffer in sizes), default=1)
        spare = (
            target.shared_bytes - other_bytes - sum(round_up(s, alignment) for s in sizes.values())
        )
        state, changed = _Kernel(kernel, launches, target, spare), False
        for loop in [op for op in kernel.walk() if isinstance(op, scf.ForOp)]:
            try:
                changed |= state.pipeline(loop, self.stages, specialize=self.warp_specialize)
            except RefusalError as refusal:
                remark(loop, f"the copies of this loop are not pipelined: {refusal}")
        if changed:
            merge_common_ops(kernel)
        return changed

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = kernels_for(op, self.name, from_tiles=self.from_tiles)
        if self.from_tiles:
            done = [each for each in kernels if last_step(each) is not FromTiles.DISTRIBUTED]
            kernels = [each for each in kernels if last_step(each) is FromTiles.DISTRIBUTED]
            for kernel in done if self != PipelineCopies(from_tiles=True) else ():
                remark(kernel, "the options come too late: this kernel is past --pipeline-copies")
        copying = [kernel for kernel in kernels if any(barrier_users(kernel))]
        for module, members in groupby(copying, key=Operation.parent_op):
            assert isinstance(module, ModuleOp)
            launches, memory = launches_by_kernel(module), KernelMemory(ModuleIndex(module))
            for kernel in members:
                changed = self._pipeline(kernel, launches[kernel.sym_name.data], memory)
                if changed and last_step(kernel) is None:
                    musa.pin_target(module)
                    place_barriers(kernel, Hazards.SHARED)
        for kernel in kernels:
            if last_step(kernel) is FromTiles.DISTRIBUTED:
                record_step(kernel, FromTiles.PIPELINED)
