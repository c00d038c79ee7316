"""Which of a kernel's parameters it may write memory through."""

from collections.abc import Iterator

from xdsl.ir import BlockArgument, Operation, SSAValue

from musair.dialects import musa, ref
from musair.dialects.musa import PointerType, Space, TensorDescType, space_of
from musair.dialects.ref.copies import COPIES
from musair.flat.functions import moves_pointer
from musair.upstream.func import CallOp

_OWN_SPACES = (Space.SHARED, Space.LOCAL, Space.UBUF)
_ONLY_READ = (ref.LoadOp, ref.GatherOp, ref.CopyAsyncOp, musa.PtrAddOp, musa.PtrCastOp)
_OWN_MEMORY = (ref.AllocOp, ref.DynamicSharedOp, musa.SymbolAddressOp)


def _is_reference(value: SSAValue) -> bool:
    if isinstance(value.type, PointerType):
        return space_of(value.type) not in _OWN_SPACES
    return isinstance(value.type, TensorDescType)


def _maybe_written(op: Operation) -> Iterator[SSAValue]:
    is_load = isinstance(op, COPIES) and op.barrier is not None
    return filter(_is_reference, () if is_load or isinstance(op, _ONLY_READ) else op.operands)


def written_parameters(kernel: ref.KernelOp) -> set[int] | None:
    """Each is a pointer, or a descriptor that starts with one. None if it may write anywhere.

    An access that leaves the allocation which its pointer was computed from is a fault.
    """
    numbers = set()
    for op in kernel.walk():
        if isinstance(op, CallOp):
            return None
        for value in _maybe_written(op):
            while isinstance(value.owner, Operation) and moves_pointer(value.owner):
                value = value.owner.operands[0]
            if isinstance(value, BlockArgument) and value.block is kernel.body.first_block:
                numbers.add(value.index)
            elif not isinstance(value.owner, _OWN_MEMORY):
                return None
    return numbers
