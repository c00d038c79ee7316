"""Meetings of threads, atomics and async barriers. As in `simt`, their effects are unknown."""

from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, i1, i32
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AnyAttr,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
)

from musair.dialects.base import SEGMENTS, Op, Value, require_among
from musair.dialects.common import atomic_ops, copy_rules, thread_copies, thread_ops
from musair.dialects.musa.data_layout import size_of
from musair.dialects.traits import Blocking, DeviceOnly, Varies, VariesBy, WarpUniform
from musair.hardware.targets import LANE_GROUP, SQUAD_THREADS
from musair.upstream.checks import require


class Meeting(Op):
    traits = traits_def(DeviceOnly(), Blocking())


@irdl_op_definition
class BarrierOp(Meeting):
    """The block barrier. With `count` it gives the number of threads whose predicate is true.

    `first` is as for `simt.barrier`.

    Example:
        %busy = ref.barrier count %has_work -> i32
    """

    name = "ref.barrier"
    predicate = opt_operand_def(i1)
    threads = opt_operand_def(i32)
    result = opt_result_def(i32)
    irdl_options = SEGMENTS
    traits = traits_def(VariesBy(Varies.BY_BLOCK, combines_operands=True), WarpUniform())
    assembly_format = "(`first` $threads^)? (`count` $predicate^ `->` type($result))? attr-dict"

    def __init__(self, predicate: Value | None = None, *, threads: Value | None = None) -> None:
        self._init([] if predicate is None else [i32], predicate=predicate, threads=threads)

    def verify_(self) -> None:
        require(
            (self.predicate is None) == (self.result is None),
            "a barrier has a result exactly when it counts a predicate",
        )


@irdl_op_definition
class WarpSyncOp(thread_ops.WarpSyncBase):
    """As `simt.warp_sync`.

    Example:
        ref.warp_sync %all
    """

    name = "ref.warp_sync"


@irdl_op_definition
class MeetOp(Meeting):
    """Waits until all of an aligned run of 32 or 128 threads are here. It orders no memory.

    Example:
        ref.meet 128
    """

    name = "ref.meet"
    threads = prop_def(IntegerAttr[I64])
    assembly_format = "$threads attr-dict"

    def __init__(self, threads: int) -> None:
        self._init(threads=threads)

    def verify_(self) -> None:
        require_among("the number of threads", self.threads.value.data, (LANE_GROUP, SQUAD_THREADS))


@irdl_op_definition
class BallotOp(Meeting):
    """One bit for each lane in the mask whose predicate is true.

    Example:
        %bits = ref.ballot %mask, %found
    """

    name = "ref.ballot"
    mask = operand_def(i32)
    predicate = operand_def(i1)
    result = result_def(i32)
    traits = traits_def(VariesBy(Varies.BY_THREAD), WarpUniform())
    assembly_format = "$mask `,` $predicate attr-dict"

    def __init__(self, mask: Value, predicate: Value) -> None:
        self._init(i32, mask=mask, predicate=predicate)


@irdl_op_definition
class ExchangeOp(Meeting):
    """Reads the value of the lane, of this group of 32, that the low five bits of `from` name.

    If that lane does not take part the result is undefined, and using it is a fault.

    Example:
        %other = ref.exchange %mask, %x from %lane : f32
    """

    name = "ref.exchange"
    T: ClassVar = VarConstraint("T", AnyAttr())
    mask = operand_def(i32)
    value = operand_def(T)
    lane = operand_def(i32)
    result = result_def(T)
    traits = traits_def(VariesBy(Varies.BY_THREAD))
    assembly_format = "$mask `,` $value `from` $lane attr-dict `:` type($value)"

    def __init__(self, mask: Value, value: Value, lane: Value) -> None:
        self._init(SSAValue.get(value).type, mask=mask, value=value, lane=lane)

    def verify_(self) -> None:
        size_of(self.value.type)


@irdl_op_definition
class ActiveMaskOp(thread_ops.ActiveMaskBase):
    """As `simt.activemask`.

    Example:
        %mask = ref.activemask
    """

    name = "ref.activemask"


@irdl_op_definition
class FenceOp(atomic_ops.FenceBase):
    """As `simt.fence`.

    Example:
        ref.fence device
    """

    name = "ref.fence"


@irdl_op_definition
class AtomicOp(atomic_ops.AtomicBase):
    """As `simt.atomic`.

    Example:
        %old = ref.atomic add %counter, %one : !musa.ptr<global>, i32
    """

    name = "ref.atomic"


@irdl_op_definition
class AtomicCasOp(atomic_ops.AtomicCasBase):
    """As `simt.atomic_cas`.

    Example:
        %old = ref.atomic_cas %lock, %zero, %one : !musa.ptr<global>, i32
    """

    name = "ref.atomic_cas"


@irdl_op_definition
class PhaseInitOp(copy_rules.BarrierInitBase):
    """As `tme.barrier_init`.

    Example:
        ref.phase_init %full warps %one
    """

    name = "ref.phase_init"


@irdl_op_definition
class PhaseArriveOp(copy_rules.BarrierArriveBase):
    """As `tme.barrier_arrive`.

    Example:
        %phase = ref.phase_arrive %full
    """

    name = "ref.phase_arrive"


@irdl_op_definition
class PhaseWaitOp(copy_rules.BarrierWaitBase):
    """As `tme.barrier_wait`.

    Example:
        ref.phase_wait %full phase %phase
    """

    name = "ref.phase_wait"


@irdl_op_definition
class PhaseExpectOp(copy_rules.BarrierBytesBase):
    """As `tme.barrier_add_trans`.

    Example:
        ref.phase_expect %full bytes %size
    """

    name = "ref.phase_expect"


@irdl_op_definition
class PhaseRetireOp(copy_rules.BarrierBytesBase):
    """As `tme.barrier_dec_trans`.

    Example:
        ref.phase_retire %full bytes %size
    """

    name = "ref.phase_retire"


@irdl_op_definition
class CopyAsyncOp(thread_copies.CopyAsyncBase):
    """As `simt.copy_async`.

    Example:
        ref.copy_async %cell, %row bytes 16 reads %left
    """

    name = "ref.copy_async"


@irdl_op_definition
class CopyCommitOp(thread_copies.CopyCommitBase):
    """As `simt.copy_commit`.

    Example:
        ref.copy_commit
    """

    name = "ref.copy_commit"


@irdl_op_definition
class CopyWaitOp(thread_copies.CopyWaitBase):
    """As `simt.copy_wait`.

    Example:
        ref.copy_wait pending 1
    """

    name = "ref.copy_wait"


@irdl_op_definition
class IsCooperativeOp(thread_ops.IsCooperativeBase):
    """As `simt.is_cooperative`.

    Example:
        %may_meet = ref.is_cooperative
    """

    name = "ref.is_cooperative"
