"""Pointer arithmetic and conversions, for host and device code at every level."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IndexType, IntegerType, MemRefType, i1, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from musair.dialects.base import Op, Value
from musair.dialects.musa.types import PointerType, Space, space_of
from musair.dialects.traits import Varies, VariesBy, ViewLike
from musair.upstream.checks import require


@irdl_op_definition
class PointerOfOp(Op):
    """The address of a memref's first element, or of the element at the given indices.

    Example:
        %p = musa.pointer_of %tile[%row, %column] : memref<8x8xf32, 3> -> !musa.ptr<shared>
    """

    name = "musa.pointer_of"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    result = result_def(PointerType)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER), ViewLike(same_address=False))
    assembly_format = "$memref (`[` $indices^ `]`)? attr-dict `:` type($memref) `->` type($result)"

    def __init__(self, memref: Value, indices: Sequence[Value] = ()) -> None:
        space = space_of(SSAValue.get(memref).type)
        self._init(PointerType(space), memref=memref, indices=indices)

    def verify_(self) -> None:
        memref = self.memref.type
        assert isinstance(memref, MemRefType)
        rank, space = memref.get_num_dims(), space_of(memref)
        require(len(self.indices) in (0, rank), f"expected {rank} indices, got {len(self.indices)}")
        require(
            self.result.type.data is space,
            f"the memref is in {space} memory, so the result must be {PointerType(space)}, "
            f"got {self.result.type}",
        )


@irdl_op_definition
class PtrAddOp(Op):
    """Moves a pointer by a signed number of bytes. The result belongs to the same allocation.

    Example:
        %q = musa.ptr_add %p, %bytes : !musa.ptr<global>, i64
    """

    name = "musa.ptr_add"
    POINTER: ClassVar = VarConstraint("POINTER", base(PointerType))
    pointer = operand_def(POINTER)
    offset = operand_def(IntegerType | IndexType)
    result = result_def(POINTER)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER), ViewLike(same_address=False))
    assembly_format = "$pointer `,` $offset attr-dict `:` type($pointer) `,` type($offset)"

    def __init__(self, pointer: Value, offset: Value) -> None:
        self._init(SSAValue.get(pointer).type, pointer=pointer, offset=offset)

    def verify_(self) -> None:
        require(self.offset.type != i1, "an offset cannot be an i1; extend it first")


@irdl_op_definition
class PtrCastOp(Op):
    """Converts a pointer to or from a generic one. Using it in the wrong space is a fault.

    Example:
        %shared = musa.ptr_cast %p : !musa.ptr to !musa.ptr<shared>
    """

    name = "musa.ptr_cast"
    pointer = operand_def(PointerType)
    result = result_def(PointerType)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER), ViewLike(same_address=True))
    assembly_format = "$pointer attr-dict `:` type($pointer) `to` type($result)"

    def __init__(self, pointer: Value, space: Space) -> None:
        self._init(PointerType(space), pointer=pointer)

    def verify_(self) -> None:
        source, destination = space_of(self.pointer.type), self.result.type.data
        require(
            source is destination or Space.GENERIC in (source, destination),
            f"a {source} pointer cannot become a {destination} one; one side must be generic",
        )


@irdl_op_definition
class PtrToIntOp(Op):
    """A pointer's address. The low 24 bits of a shared pointer are its real shared address.

    Example:
        %address = musa.ptr_to_int %p : !musa.ptr<global>
    """

    name = "musa.ptr_to_int"
    pointer = operand_def(PointerType)
    result = result_def(i64)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER), ViewLike(same_address=True))
    assembly_format = "$pointer attr-dict `:` type($pointer)"

    def __init__(self, pointer: Value) -> None:
        self._init(i64, pointer=pointer)


@irdl_op_definition
class IntToPtrOp(Op):
    """The pointer with a given address. Address 0 is the null pointer.

    Example:
        %p = musa.int_to_ptr %address : !musa.ptr<global>
    """

    name = "musa.int_to_ptr"
    address = operand_def(i64)
    result = result_def(PointerType)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER), ViewLike(same_address=True))
    assembly_format = "$address attr-dict `:` type($result)"

    def __init__(self, address: Value, space: Space = Space.GENERIC) -> None:
        self._init(PointerType(space), address=address)


@irdl_op_definition
class PtrIsOp(Op):
    """Whether a pointer really points into the space of the given pointer type.

    Example:
        %on_stack = musa.ptr_is %p, <local> : !musa.ptr
    """

    name = "musa.ptr_is"
    pointer = operand_def(PointerType)
    space = prop_def(PointerType)
    result = result_def(i1)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER))
    assembly_format = "$pointer `,` $space attr-dict `:` type($pointer)"

    def __init__(self, pointer: Value, space: Space) -> None:
        self._init(i1, pointer=pointer, space=PointerType(space))

    def verify_(self) -> None:
        require(self.space.data is not Space.GENERIC, "name a space to test for, such as <shared>")
