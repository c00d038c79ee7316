"""A thread's own asynchronous copies, which `simt` and `ref` spell alike.

They declare no effects on purpose: a copy goes on after its op, so no access may move across it
or across its wait.
"""

from xdsl.dialects.builtin import I64, IntegerAttr, i32
from xdsl.irdl import operand_def, opt_operand_def, opt_prop_def, prop_def, traits_def

from musair.dialects.base import Op, Value, require_among, require_power_of_two
from musair.dialects.musa.types import GLOBAL_PTR, SHARED_PTR
from musair.dialects.traits import DeviceOnly
from musair.hardware.targets import (
    MAX_PENDING_COPY_GROUPS,
    THREAD_COPY_ALIGNMENT,
    THREAD_COPY_BYTES,
)


class CopyAsyncBase(Op):
    destination = operand_def(SHARED_PTR)
    source = operand_def(GLOBAL_PTR)
    reads = opt_operand_def(i32)
    bytes = prop_def(IntegerAttr[I64])
    align = opt_prop_def(IntegerAttr[I64])
    traits = traits_def(DeviceOnly())
    assembly_format = (
        "$destination `,` $source `bytes` $bytes (`reads` $reads^)? (`align` $align^)? attr-dict"
    )

    def __init__(
        self,
        destination: Value,
        source: Value,
        bytes: int,
        *,
        reads: Value | None = None,
        align: int | None = None,
    ) -> None:
        self._init(destination=destination, source=source, reads=reads, bytes=bytes, align=align)

    @property
    def size(self) -> int:
        return self.bytes.value.data

    @property
    def alignment(self) -> int:
        """Of both ends."""
        return (
            min(self.size, THREAD_COPY_ALIGNMENT) if self.align is None else self.align.value.data
        )

    def verify_(self) -> None:
        require_among("'bytes'", self.size, THREAD_COPY_BYTES)
        require_among("'reads'", self.reads, range(self.size + 1))
        require_power_of_two("'align'", self.align)


class CopyCommitBase(Op):
    traits = traits_def(DeviceOnly())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init()


class CopyWaitBase(Op):
    pending = opt_prop_def(IntegerAttr[I64])
    traits = traits_def(DeviceOnly())
    assembly_format = "(`pending` $pending^)? attr-dict"

    def __init__(self, pending: int | None = None) -> None:
        self._init(pending=pending)

    def verify_(self) -> None:
        if self.pending is not None:
            require_among("'pending'", self.pending.value.data, range(MAX_PENDING_COPY_GROUPS + 1))
