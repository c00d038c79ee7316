"""Async barriers: numbered slots of a block, with ids 1 to 63, that count warps and bytes."""

from xdsl.dialects.builtin import I64, IntegerAttr
from xdsl.irdl import irdl_op_definition, prop_def

from musair.dialects.base import require_among
from musair.dialects.common import copy_rules
from musair.hardware.targets import ASYNC_BARRIER_IDS


@irdl_op_definition
class BarrierRecordOp(copy_rules.OncePerWarp):
    """Declares the highest barrier id that the kernel uses. Optional.

    Example:
        tme.barrier_record 6
    """

    name = "tme.barrier_record"
    highest = prop_def(IntegerAttr[I64])
    assembly_format = "$highest attr-dict"

    def __init__(self, highest: int) -> None:
        self._init(highest=highest)

    def verify_(self) -> None:
        require_among("a barrier id", self.highest.value.data, ASYNC_BARRIER_IDS)


@irdl_op_definition
class BarrierInitOp(copy_rules.BarrierInitBase):
    """Sets how many warps arrive in each phase. A block barrier must follow before others use it.

    Example:
        tme.barrier_init %full warps %one
    """

    name = "tme.barrier_init"


@irdl_op_definition
class BarrierArriveOp(copy_rules.BarrierArriveBase):
    """Counts the warp once, and gives the bit of the phase that it arrived in.

    When no arrival and no byte is pending, the phase ends and the bit flips.

    Example:
        %phase = tme.barrier_arrive %full
    """

    name = "tme.barrier_arrive"


@irdl_op_definition
class BarrierWaitOp(copy_rules.BarrierWaitBase):
    """Holds the whole warp while the barrier's bit equals `phase`.

    So on a fresh barrier, a wait for phase 1 passes at once.

    Example:
        tme.barrier_wait %full phase %phase
    """

    name = "tme.barrier_wait"


@irdl_op_definition
class BarrierAddTransOp(copy_rules.BarrierBytesBase):
    """Announces bytes that copies will deliver in this phase.

    Example:
        tme.barrier_add_trans %full bytes %size
    """

    name = "tme.barrier_add_trans"


@irdl_op_definition
class BarrierDecTransOp(copy_rules.BarrierBytesBase):
    """Gives bytes back. A copy retires its own bytes, so a program needs none of these.

    After a wait it is first set against the bytes of the phase waited for, and only an excess
    lowers the pending count.

    Example:
        tme.barrier_dec_trans %full bytes %size
    """

    name = "tme.barrier_dec_trans"
