"""What the copies and async barriers of `tme` and `ref` have in common."""

from xdsl.dialects.builtin import I64, DenseArrayBase, i32
from xdsl.ir import SSAValue
from xdsl.irdl import (
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)

from musair.dialects.base import SEGMENTS, Op, Value, mixed_format, require_among
from musair.dialects.traits import (
    Blocking,
    Convergent,
    DeviceOnly,
    Needs,
    Varies,
    VariesBy,
    WarpUniform,
)
from musair.hardware.descriptors import MAX_RANK, MAX_SPATIAL_RANK, MAX_TAP
from musair.hardware.swizzle import Swizzle
from musair.hardware.targets import ASYNC_BARRIER_IDS, Feature
from musair.upstream.checks import require

_INT32 = range(-(2**31), 2**31)
_COUNTS = range(2**31)
_EXTENTS = range(1, 2**31)

SWIZZLE_FORMAT = f"(`swizzle` {mixed_format('swizzle')}^)?"
BOX_FORMAT = f"`box` {mixed_format('box')} `at` {mixed_format('at')}"


class OncePerWarp(Op):
    """An op that a warp performs once, with the operands of the first lane that executes it.

    It declares no memory effects on purpose: it starts, ends or orders accesses that other
    threads and engines make, and unknown effects keep every access from moving across it.
    """

    traits = traits_def(DeviceOnly(), Convergent(), Needs(Feature.TME))


def verify_barrier_id(op: Op) -> None:
    require_among("a barrier id", getattr(op, "barrier", None), ASYNC_BARRIER_IDS)


class BarrierInitBase(OncePerWarp):
    barrier = operand_def(i32)
    warps = operand_def(i32)
    phase = opt_operand_def(i32)
    assembly_format = "$barrier `warps` $warps (`phase` $phase^)? attr-dict"

    def __init__(self, barrier: Value, warps: Value, phase: Value | None = None) -> None:
        self._init(barrier=barrier, warps=warps, phase=phase)

    def verify_(self) -> None:
        verify_barrier_id(self)
        require_among("'warps'", self.warps, _EXTENTS)
        require_among("'phase'", self.phase, (0, 1))


class BarrierArriveBase(OncePerWarp):
    barrier = operand_def(i32)
    result = result_def(i32)
    traits = traits_def(VariesBy(Varies.BY_THREAD), WarpUniform())
    assembly_format = "$barrier attr-dict"

    def __init__(self, barrier: Value) -> None:
        self._init(i32, barrier=barrier)

    def verify_(self) -> None:
        verify_barrier_id(self)


class BarrierWaitBase(Op):
    barrier = operand_def(i32)
    phase = operand_def(i32)
    traits = traits_def(DeviceOnly(), Blocking(), Needs(Feature.TME))
    assembly_format = "$barrier `phase` $phase attr-dict"

    def __init__(self, barrier: Value, phase: Value) -> None:
        self._init(barrier=barrier, phase=phase)

    def verify_(self) -> None:
        verify_barrier_id(self)
        require_among("'phase'", self.phase, (0, 1))


class BarrierBytesBase(OncePerWarp):
    barrier = operand_def(i32)
    bytes = operand_def(i32)
    assembly_format = "$barrier `bytes` $bytes attr-dict"

    def __init__(self, barrier: Value, bytes: Value) -> None:
        self._init(barrier=barrier, bytes=bytes)

    def verify_(self) -> None:
        verify_barrier_id(self)
        require_among("'bytes'", self.bytes, _COUNTS)


class Swizzled(OncePerWarp):
    """A copy whose shared side may have `swizzle [granularity, stride, line]`, in bytes."""

    swizzle = var_operand_def(i32)
    static_swizzle = prop_def(DenseArrayBase[I64])
    irdl_options = SEGMENTS

    def verify_copy(self) -> None:
        verify_barrier_id(self)
        require_among("'bytes'", getattr(self, "bytes", None), _COUNTS)
        mode = self.known("swizzle")
        require(
            len(mode) in (0, 3), f"'swizzle' is [granularity, stride, line], got {len(mode)} values"
        )
        constants = [value for value in mode if value is not None]
        if len(constants) == 3:
            problem = Swizzle(*constants).problem()
            require(problem is None, str(problem))


def verify_bulk(op: Swizzled, bytes: SSAValue) -> None:
    require_among("'bytes'", bytes, _EXTENTS)
    op.verify_copy()


def verify_box(op: Op) -> None:
    box, at = op.mixed("box"), op.mixed("at")
    require(1 <= len(box) <= MAX_RANK, f"a box has 1 to {MAX_RANK} extents, got {len(box)}")
    require(len(at) == len(box), f"the box has {len(box)} extents, but 'at' has {len(at)}")
    _verify_entries(op)


def _verify_entries(op: Op) -> None:
    for extent in op.mixed("box"):
        require_among("each extent of the box", extent, _EXTENTS)
    for position in op.mixed("at"):
        require_among("each position", position, _INT32)


def verify_im2col(op: Op) -> int:
    """Checks the lists that both im2col copies have, and gives the spatial rank."""
    rank = len(op.mixed("tap"))
    require(
        1 <= rank <= MAX_SPATIAL_RANK,
        f"im2col has 1 to {MAX_SPATIAL_RANK} spatial dimensions, but 'tap' has {rank}",
    )
    for name, wanted in (("box", 2), ("at", rank + 2), ("output", rank)):
        found = len(op.mixed(name))
        require(found == wanted, f"'{name}' must have {wanted} entries, got {found}")
    _verify_entries(op)
    for tap in op.mixed("tap"):
        require_among("each tap", tap, range(MAX_TAP + 1))
    for extent in op.mixed("output"):
        require_among("each output extent", extent, _EXTENTS)
    return rank
