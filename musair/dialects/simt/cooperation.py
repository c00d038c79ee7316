"""Barriers, fences, votes, shuffles, atomics and a thread's asynchronous copies.

They declare no memory effects, on purpose: unknown effects keep passes from merging or erasing
them, and keep accesses from moving across them.
"""

from typing import ClassVar

from xdsl.dialects.builtin import i1, i32
from xdsl.dialects.utils.enum_attribute import EnumAttribute
from xdsl.ir import SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.utils.str_enum import StrEnum

from musair.dialects.base import Op, Value, require_among
from musair.dialects.common import atomic_ops, thread_copies, thread_ops
from musair.dialects.musa.data_layout import is_aggregate, size_of
from musair.dialects.traits import Blocking, DeviceOnly, Varies, VariesBy, WarpUniform
from musair.upstream.checks import require

SHUFFLE_WIDTHS = (1, 2, 4, 8, 16, 32)


class Tally(StrEnum):
    """What a block barrier makes of its threads' predicates."""

    COUNT = "count"
    AND = "and"
    OR = "or"


@irdl_attr_definition
class TallyAttr(EnumAttribute[Tally], SpacedOpaqueSyntaxAttribute):
    name = "simt.tally"


class Vote(StrEnum):
    """What a warp makes of its lanes' predicates."""

    ALL = "all"
    ANY = "any"
    BALLOT = "ballot"


@irdl_attr_definition
class VoteAttr(EnumAttribute[Vote], SpacedOpaqueSyntaxAttribute):
    name = "simt.vote"


class ShuffleMode(StrEnum):
    """How a shuffle finds the lane to read."""

    INDEX = "index"
    UP = "up"
    DOWN = "down"
    XOR = "xor"


@irdl_attr_definition
class ShuffleModeAttr(EnumAttribute[ShuffleMode], SpacedOpaqueSyntaxAttribute):
    name = "simt.shuffle_mode"


class _Meeting(Op):
    traits = traits_def(DeviceOnly(), Blocking())


@irdl_op_definition
class BarrierOp(_Meeting):
    """Waits for every thread of the block, and orders their memory accesses.

    With `first %n` only the first n threads of the block take part. The hardware has no such
    form; it exists for VF functions.

    Example:
        simt.barrier
    """

    name = "simt.barrier"
    threads = opt_operand_def(i32)
    assembly_format = "(`first` $threads^)? attr-dict"

    def __init__(self, threads: Value | None = None) -> None:
        self._init(threads=threads)


@irdl_op_definition
class BarrierVoteOp(_Meeting):
    """A block barrier that also counts a predicate (as an i32), or gives its `and` or `or`.

    Example:
        %busy = simt.barrier_vote count %has_work : i32
    """

    name = "simt.barrier_vote"
    tally = prop_def(TallyAttr)
    predicate = operand_def(i1)
    threads = opt_operand_def(i32)
    result = result_def()
    traits = traits_def(VariesBy(Varies.BY_BLOCK, combines_operands=True), WarpUniform())
    assembly_format = "$tally $predicate (`first` $threads^)? attr-dict `:` type($result)"

    def __init__(self, tally: Tally, predicate: Value, threads: Value | None = None) -> None:
        type = i32 if tally is Tally.COUNT else i1
        self._init(type, tally=tally, predicate=predicate, threads=threads)

    def verify_(self) -> None:
        wanted, found = i32 if self.tally.data is Tally.COUNT else i1, self.result.type
        require(found == wanted, f"'{self.tally.data}' gives an {wanted}, got {found}")


@irdl_op_definition
class WarpSyncOp(thread_ops.WarpSyncBase):
    """Waits for the lanes in the mask, and orders their memory accesses.

    Masks name the lanes of an aligned group of 32, whatever the warp size.

    Example:
        simt.warp_sync %all
    """

    name = "simt.warp_sync"


@irdl_op_definition
class FenceOp(atomic_ops.FenceBase):
    """Lets the thread's later atomic writes publish its earlier accesses, within a scope.

    That is its release. Its acquire lets later accesses follow what the thread's earlier atomic
    reads have seen published. It does both, unless an `order` says otherwise.

    Example:
        simt.fence device
        simt.fence system order acquire
    """

    name = "simt.fence"


@irdl_op_definition
class VoteOp(_Meeting):
    """Combines a predicate over the lanes in the mask. `ballot` gives one bit per lane, in an i32.

    Example:
        %somebody = simt.vote any %mask, %found : i1
    """

    name = "simt.vote"
    kind = prop_def(VoteAttr)
    mask = operand_def(i32)
    predicate = operand_def(i1)
    result = result_def()
    traits = traits_def(VariesBy(Varies.BY_THREAD), WarpUniform())
    assembly_format = "$kind $mask `,` $predicate attr-dict `:` type($result)"

    def __init__(self, kind: Vote, mask: Value, predicate: Value) -> None:
        self._init(i32 if kind is Vote.BALLOT else i1, kind=kind, mask=mask, predicate=predicate)

    def verify_(self) -> None:
        wanted, found = i32 if self.kind.data is Vote.BALLOT else i1, self.result.type
        require(found == wanted, f"'{self.kind.data}' gives an {wanted}, got {found}")


@irdl_op_definition
class ActiveMaskOp(thread_ops.ActiveMaskBase):
    """The lanes of this group of 32 that execute the op together.

    Example:
        %mask = simt.activemask
    """

    name = "simt.activemask"


@irdl_op_definition
class ShuffleOp(_Meeting):
    """Reads a value from another lane of the same segment of `width` lanes (32 by default).

    `index` wraps round; `up` and `down` keep the lane's own value at the edge; `xor` may read an
    earlier segment but not a later one. A vector is shuffled element by element.

    Example:
        %other = simt.shuffle xor %mask, %x, %one width %eight : f32
    """

    name = "simt.shuffle"
    T: ClassVar = VarConstraint("T", AnyAttr())
    mode = prop_def(ShuffleModeAttr)
    mask = operand_def(i32)
    value = operand_def(T)
    lane = operand_def(i32)
    width = opt_operand_def(i32)
    result = result_def(T)
    traits = traits_def(VariesBy(Varies.BY_THREAD))
    assembly_format = (
        "$mode $mask `,` $value `,` $lane (`width` $width^)? attr-dict `:` type($value)"
    )

    def __init__(
        self, mode: ShuffleMode, mask: Value, value: Value, lane: Value, width: Value | None = None
    ) -> None:
        type = SSAValue.get(value).type
        self._init(type, mode=mode, mask=mask, value=value, lane=lane, width=width)

    def verify_(self) -> None:
        type = self.value.type
        size_of(type)
        require(not is_aggregate(type), f"shuffle the members of {type} one by one")
        require_among("'width'", self.width, SHUFFLE_WIDTHS)


@irdl_op_definition
class AtomicOp(atomic_ops.AtomicBase):
    """Updates global or shared memory in one step, and gives the old value.

    It is atomic for the threads in its `scope`, which is `device` by default. With an `order` it
    releases and acquires as in C++. With none, it releases only what a fence before it has, and
    acquires what it reads.

    Example:
        %ticket = simt.atomic add %counter, %one : !musa.ptr<global>, i32
        %turn = simt.atomic add %counter, %one scope block order release : !musa.ptr<global>, i32
    """

    name = "simt.atomic"


@irdl_op_definition
class AtomicCasOp(atomic_ops.AtomicCasBase):
    """Writes the last operand if memory holds the expected one, and gives the old value.

    `scope` and `order` are as for `simt.atomic`.

    Example:
        %old = simt.atomic_cas %lock, %zero, %one : !musa.ptr<global>, i32
    """

    name = "simt.atomic_cas"


@irdl_op_definition
class CopyAsyncOp(thread_copies.CopyAsyncBase):
    """Starts the thread's own copy of up to 128 bytes, from global to shared memory.

    The copy owns both ends until this thread's `simt.copy_wait`. With `reads %n` it reads only the
    first n bytes, and writes zeros for the rest; for 0, the source may be any address. Both ends
    are aligned to `align`, which by default is the size, up to 16.

    Example:
        simt.copy_async %cell, %row bytes 16 reads %left
    """

    name = "simt.copy_async"


@irdl_op_definition
class CopyCommitOp(thread_copies.CopyCommitBase):
    """Closes a group of the thread's asynchronous copies. An empty group counts too.

    Example:
        simt.copy_commit
    """

    name = "simt.copy_commit"


@irdl_op_definition
class CopyWaitOp(thread_copies.CopyWaitBase):
    """Waits for all the thread's asynchronous copies. Other threads need a barrier after it.

    With `pending n` it waits only for the committed groups but the newest n.

    Example:
        simt.copy_wait pending 1
    """

    name = "simt.copy_wait"


@irdl_op_definition
class IsCooperativeOp(thread_ops.IsCooperativeBase):
    """Whether the launch is cooperative, so that all its blocks run at once.

    Example:
        %may_meet = simt.is_cooperative
    """

    name = "simt.is_cooperative"


@irdl_op_definition
class RequireCooperativeOp(Op):
    """Faults unless the launch is cooperative. A grid barrier starts with it.

    Example:
        simt.require_cooperative
    """

    name = "simt.require_cooperative"
    traits = traits_def(DeviceOnly())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init()
