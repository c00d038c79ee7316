"""The accumulators of SQMMA and CONV, and the waits that make them readable."""

from xdsl.dialects.builtin import I64, IntegerAttr, VectorType, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import MemoryAllocEffect, MemoryReadEffect, MemoryWriteEffect, Pure

from musair.dialects.base import Op, Value, require_among
from musair.dialects.musa.enums import Major, MajorAttr
from musair.dialects.musa.types import LOCAL_PTR, PointerType
from musair.dialects.tce.rules import verify_matrix_memory
from musair.dialects.tce.types import AccumulatorType
from musair.dialects.traits import (
    Blocking,
    Convergent,
    DeviceOnly,
    Needs,
    Touches,
    TouchKind,
    Varies,
    VariesBy,
)
from musair.hardware.mma import MAX_PENDING_GROUPS
from musair.hardware.targets import Feature
from musair.upstream.checks import require


def accumulator_of(value: Value) -> AccumulatorType:
    type = SSAValue.get(value).type
    assert isinstance(type, AccumulatorType)
    return type


def _verify_elements(accumulator: SSAValue, found: Attribute) -> None:
    wanted = accumulator_of(accumulator).vector_type
    require(found == wanted, f"each thread holds {wanted} of {accumulator.type}, got {found}")


class SquadOp(Op):
    traits = traits_def(DeviceOnly(), Needs(Feature.SQMMA))


@irdl_op_definition
class AccumulatorOp(SquadOp):
    """Declares an accumulator. Its elements are undefined each time the op runs.

    Example:
        %acc = tce.accumulator : !tce.acc<sqmma, 64x64x32, f32>
    """

    name = "tce.accumulator"
    result = result_def(AccumulatorType)
    traits = traits_def(MemoryAllocEffect())
    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, type: AccumulatorType) -> None:
        self._init(type)


@irdl_op_definition
class AccumulatorAtOp(SquadOp):
    """The accumulator whose elements lie in local memory, as those of a C++ fragment do.

    Example:
        %acc = tce.accumulator_at %p : !tce.acc<sqmma, 64x64x32, f32>
    """

    name = "tce.accumulator_at"
    pointer = operand_def(LOCAL_PTR)
    result = result_def(AccumulatorType)
    traits = traits_def(Pure(), VariesBy(Varies.NEVER))
    assembly_format = "$pointer attr-dict `:` type($result)"

    def __init__(self, pointer: Value, type: AccumulatorType) -> None:
        self._init(type, pointer=pointer)


@irdl_op_definition
class FillOp(SquadOp):
    """Sets all of the thread's elements to one value.

    Example:
        tce.fill %acc, %zero : !tce.acc<sqmma, 64x64x32, f32>, f32
    """

    name = "tce.fill"
    accumulator = operand_def(AccumulatorType)
    value = operand_def()
    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$accumulator `,` $value attr-dict `:` type($accumulator) `,` type($value)"

    def __init__(self, accumulator: Value, value: Value) -> None:
        self._init(accumulator=accumulator, value=value)

    def verify_(self) -> None:
        wanted = accumulator_of(self.accumulator).element
        require(self.value.type == wanted, f"the value must be {wanted}, got {self.value.type}")


@irdl_op_definition
class ReadOp(SquadOp):
    """The thread's elements, in the order of `fragment.x[]`.

    Example:
        %x = tce.read %acc : !tce.acc<sqmma, 64x64x32, f32> -> vector<32xf32>
    """

    name = "tce.read"
    accumulator = operand_def(AccumulatorType)
    result = result_def(VectorType)
    traits = traits_def(MemoryReadEffect())
    assembly_format = "$accumulator attr-dict `:` type($accumulator) `->` type($result)"

    def __init__(self, accumulator: Value) -> None:
        self._init(accumulator_of(accumulator).vector_type, accumulator=accumulator)

    def verify_(self) -> None:
        _verify_elements(self.accumulator, self.result.type)


@irdl_op_definition
class WriteOp(SquadOp):
    """Replaces the thread's elements.

    Example:
        tce.write %acc, %x : !tce.acc<sqmma, 64x64x32, f32>, vector<32xf32>
    """

    name = "tce.write"
    accumulator = operand_def(AccumulatorType)
    elements = operand_def(VectorType)
    traits = traits_def(MemoryWriteEffect())
    assembly_format = (
        "$accumulator `,` $elements attr-dict `:` type($accumulator) `,` type($elements)"
    )

    def __init__(self, accumulator: Value, elements: Value) -> None:
        self._init(accumulator=accumulator, elements=elements)

    def verify_(self) -> None:
        _verify_elements(self.accumulator, self.elements.type)


@irdl_op_definition
class StoreOp(SquadOp):
    """The squad stores the whole matrix, with its rows or columns `ldm` elements apart.

    Example:
        tce.store %acc, %p ldm %n order row : !tce.acc<sqmma, 64x64x32, f32>, !musa.ptr<global>
    """

    name = "tce.store"
    accumulator = operand_def(AccumulatorType)
    pointer = operand_def(PointerType)
    ldm = operand_def(i32)
    major = prop_def(MajorAttr)
    traits = traits_def(
        Blocking(), MemoryReadEffect(), MemoryWriteEffect(), Touches(TouchKind.WRITE)
    )
    assembly_format = (
        "$accumulator `,` $pointer `ldm` $ldm `order` $major attr-dict "
        "`:` type($accumulator) `,` type($pointer)"
    )

    def __init__(self, accumulator: Value, pointer: Value, ldm: Value, major: Major) -> None:
        self._init(accumulator=accumulator, pointer=pointer, ldm=ldm, major=major)

    def verify_(self) -> None:
        verify_matrix_memory(self.pointer, self.ldm, writes=True)


@irdl_op_definition
class CommitOp(SquadOp):
    """Closes a group of the warp's SQMMAs and CONVs, for `tce.wait pending` to count.

    Example:
        tce.commit
    """

    name = "tce.commit"
    traits = traits_def(Convergent())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init()


@irdl_op_definition
class WaitOp(SquadOp):
    """Waits for the warp's part of all SQMMAs and CONVs.

    With `pending n` it waits only for committed groups, and not for the newest n of those.

    Example:
        tce.wait pending 1
    """

    name = "tce.wait"
    pending = opt_prop_def(IntegerAttr[I64])
    # No effect trait on purpose: unknown effects keep accesses from moving across a wait.
    traits = traits_def(Convergent())
    assembly_format = "(`pending` $pending^)? attr-dict"

    def __init__(self, pending: int | None = None) -> None:
        self._init(pending=pending)

    def verify_(self) -> None:
        if self.pending is not None:
            require_among("'pending'", self.pending.value.data, range(MAX_PENDING_GROUPS + 1))
