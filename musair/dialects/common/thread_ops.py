"""Ops that `simt` and `ref` spell alike, since there is nothing in them to lower."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    IndexType,
    IntegerAttr,
    IntegerType,
    StringAttr,
    UnitAttr,
    VectorType,
    i1,
    i32,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    VarConstraint,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import (
    EffectInstance,
    IsTerminator,
    MemoryEffect,
    MemoryEffectKind,
    MemoryWriteEffect,
    NoMemoryEffect,
    Pure,
)
from xdsl.utils.hints import isa

from musair.dialects.base import SEGMENTS, Op, Value, require_power_of_two
from musair.dialects.common.atomic_ops import ORDER_FORMAT, Ordered
from musair.dialects.musa.data_layout import alignment_of, size_of
from musair.dialects.musa.enums import (
    Axis,
    AxisAttr,
    MemoryOrder,
    Scope,
)
from musair.dialects.musa.types import PointerType, Space, space_of
from musair.dialects.traits import (
    AccessesMemory,
    Blocking,
    Convergent,
    DeviceOnly,
    NoArithmetic,
    Rematerializable,
    RunsOnDevice,
    Varies,
    VariesBy,
    WarpUniform,
)
from musair.upstream.checks import require
from musair.upstream.func import FuncOp


class ReturnBase(Op):
    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init()

    def verify_(self) -> None:
        parent = self.parent_op()
        require(
            parent and parent.has_trait(RunsOnDevice),
            f"'{self.name}' must stand directly in a kernel; "
            + (
                "a function ends with func.return"
                if isinstance(parent, FuncOp)
                else "to leave early, branch with cf.cond_br"
            ),
        )


class IdBase(Op):
    axis = prop_def(AxisAttr)
    result = result_def()
    traits = traits_def(DeviceOnly(), Pure(), Rematerializable())
    assembly_format = "$axis attr-dict `:` type($result)"

    def __init__(self, axis: Axis, type: IndexType | IntegerType = i32) -> None:
        self._init(type, axis=axis)

    def verify_(self) -> None:
        type = self.result.type
        require(type in (i32, IndexType()), f"the result must be i32 or index, got {type}")


class ThreadIdBase(IdBase):
    traits = traits_def(VariesBy(Varies.BY_THREAD))


class BlockIdBase(IdBase):
    traits = traits_def(VariesBy(Varies.BY_BLOCK))


class BlockDimBase(IdBase):
    traits = traits_def(VariesBy(Varies.NEVER))


class GridDimBase(IdBase):
    traits = traits_def(VariesBy(Varies.NEVER))


class UndefBase(Op):
    result = result_def()
    traits = traits_def(
        NoMemoryEffect(), VariesBy(Varies.BY_THREAD), Rematerializable(), NoArithmetic()
    )
    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, type: Attribute) -> None:
        self._init(type)


class _LoadEffect(MemoryEffect):
    """A strong load also counts as a write, so that it is never merged, hoisted or erased."""

    @classmethod
    def get_effects(cls, op: object) -> set[EffectInstance]:
        kinds = [MemoryEffectKind.READ]
        if isinstance(op, LoadBase) and op.is_strong:
            kinds.append(MemoryEffectKind.WRITE)
        return {EffectInstance(kind) for kind in kinds}


class _LoadVariation(VariesBy):
    """Free of races, threads read one value at one address. A strong load may race."""

    def of(self, op: Operation) -> Varies:
        return Varies.BY_THREAD if isinstance(op, LoadBase) and op.is_strong else self.varies


_LOAD_TRAITS = traits_def(
    DeviceOnly(), _LoadEffect(), _LoadVariation(Varies.BY_BLOCK), AccessesMemory("pointer")
)


def _verify_reachable(pointer: SSAValue, *, writes: bool) -> None:
    space = space_of(pointer.type)
    require(
        space is not Space.HOST,
        "device code cannot use a host pointer; for pinned memory, cast it to a generic one",
    )
    require(not (writes and space is Space.CONSTANT), "device code cannot write constant memory")


class _Access(Ordered):
    volatile = opt_prop_def(UnitAttr)
    align = opt_prop_def(IntegerAttr[I64])

    @property
    def is_strong(self) -> bool:
        """Whether it is volatile or atomic, so that threads may talk through it."""
        return self.volatile is not None or self.order is not None

    def _alignment(self, type: Attribute) -> int:
        return self.align.value.data if self.align is not None else alignment_of(type)

    def _verify_access(self, pointer: SSAValue, type: Attribute, *, writes: bool) -> None:
        size_of(type)
        require_power_of_two("'align'", self.align)
        _verify_reachable(pointer, writes=writes)
        if (order := self.memory_order) is None:
            require(self.scope is None, "only an atomic access has a scope; give it an 'order'")
            return
        verb, own = ("store", MemoryOrder.RELEASE) if writes else ("load", MemoryOrder.ACQUIRE)
        require(
            order in (MemoryOrder.RELAXED, own, MemoryOrder.SEQ_CST),
            f"the order of a {verb} must be relaxed, {own} or seq_cst, got {order}",
        )
        size, alignment = size_of(type), self._alignment(type)
        require(
            size in (1, 2, 4, 8) and alignment >= size,
            f"an atomic {verb} takes 1, 2, 4 or 8 bytes, aligned to their size; "
            f"got {size}, aligned to {alignment}",
        )


class LoadBase(_Access):
    pointer = operand_def(PointerType)
    result = result_def()
    traits = _LOAD_TRAITS
    assembly_format = (
        f"(`volatile` $volatile^)? $pointer (`align` $align^)? {ORDER_FORMAT} attr-dict "
        "`:` type($pointer) `->` type($result)"
    )

    def __init__(
        self,
        pointer: Value,
        type: Attribute,
        *,
        align: int | None = None,
        volatile: bool = False,
        scope: Scope | None = None,
        order: MemoryOrder | None = None,
    ) -> None:
        self._init(type, pointer=pointer, align=align, volatile=volatile, scope=scope, order=order)

    @property
    def alignment(self) -> int:
        return self._alignment(self.result.type)

    def verify_(self) -> None:
        self._verify_access(self.pointer, self.result.type, writes=False)


class StoreBase(_Access):
    value = operand_def()
    pointer = operand_def(PointerType)
    traits = traits_def(
        DeviceOnly(), MemoryWriteEffect(), AccessesMemory("pointer", written="value")
    )
    assembly_format = (
        f"(`volatile` $volatile^)? $value `,` $pointer (`align` $align^)? {ORDER_FORMAT} "
        "attr-dict `:` type($value) `,` type($pointer)"
    )

    def __init__(
        self,
        value: Value,
        pointer: Value,
        *,
        align: int | None = None,
        volatile: bool = False,
        scope: Scope | None = None,
        order: MemoryOrder | None = None,
    ) -> None:
        self._init(
            value=value, pointer=pointer, align=align, volatile=volatile, scope=scope, order=order
        )

    @property
    def alignment(self) -> int:
        return self._alignment(self.value.type)

    def verify_(self) -> None:
        self._verify_access(self.pointer, self.value.type, writes=True)


def _verify_elementwise(offsets: SSAValue, mask: SSAValue | None, values: Attribute) -> None:
    assert isa(offsets.type, VectorType) and isa(values, VectorType)
    size_of(values)
    element = offsets.type.element_type
    require(
        isinstance(element, IndexType | IntegerType) and element != i1,
        f"offsets must be integers, got {element}",
    )
    shape = values.get_shape()
    require(
        offsets.type.get_shape() == shape,
        f"offsets and values must have one shape, got {offsets.type} and {values}",
    )
    if mask is not None:
        wanted = VectorType(i1, shape)
        require(mask.type == wanted, f"the mask must be {wanted}, got {mask.type}")


class GatherBase(Op):
    VALUES: ClassVar = VarConstraint("VALUES", VectorType.constr())
    pointer = operand_def(PointerType)
    offsets = operand_def(VectorType)
    mask = opt_operand_def(VectorType)
    otherwise = opt_operand_def(VALUES)
    result = result_def(VALUES)
    irdl_options = SEGMENTS
    traits = _LOAD_TRAITS
    assembly_format = (
        "$pointer `[` $offsets `]` (`mask` `(` $mask^ `:` type($mask) `)`)? (`else` $otherwise^)? "
        "attr-dict `:` type($pointer) `,` type($offsets) `->` type($result)"
    )

    def __init__(
        self,
        pointer: Value,
        offsets: Value,
        type: VectorType,
        *,
        mask: Value | None = None,
        otherwise: Value | None = None,
    ) -> None:
        self._init(type, pointer=pointer, offsets=offsets, mask=mask, otherwise=otherwise)

    def verify_(self) -> None:
        _verify_elementwise(self.offsets, self.mask, self.result.type)
        _verify_reachable(self.pointer, writes=False)
        require(self.mask is not None or self.otherwise is None, "'else' needs a mask")


class ScatterBase(Op):
    value = operand_def(VectorType)
    pointer = operand_def(PointerType)
    offsets = operand_def(VectorType)
    mask = opt_operand_def(VectorType)
    traits = traits_def(
        DeviceOnly(), MemoryWriteEffect(), AccessesMemory("pointer", written="value")
    )
    assembly_format = (
        "$value `,` $pointer `[` $offsets `]` (`mask` `(` $mask^ `:` type($mask) `)`)? attr-dict "
        "`:` type($value) `,` type($pointer) `,` type($offsets)"
    )

    def __init__(
        self, value: Value, pointer: Value, offsets: Value, *, mask: Value | None = None
    ) -> None:
        self._init(value=value, pointer=pointer, offsets=offsets, mask=mask)

    def verify_(self) -> None:
        _verify_elementwise(self.offsets, self.mask, self.value.type)
        _verify_reachable(self.pointer, writes=True)


class WarpSyncBase(Op):
    mask = operand_def(i32)
    traits = traits_def(DeviceOnly(), Blocking())
    assembly_format = "$mask attr-dict"

    def __init__(self, mask: Value) -> None:
        self._init(mask=mask)


class ActiveMaskBase(Op):
    result = result_def(i32)
    traits = traits_def(DeviceOnly(), Convergent(), VariesBy(Varies.BY_THREAD), WarpUniform())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init(i32)


class IsCooperativeBase(Op):
    result = result_def(i1)
    traits = traits_def(DeviceOnly(), Pure(), Rematerializable(), VariesBy(Varies.NEVER))
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        self._init(i1)


class PrintBase(Op):
    text = opt_prop_def(StringAttr)
    text_pointer = opt_operand_def(PointerType)
    arguments = var_operand_def()
    result = result_def(i32)
    irdl_options = SEGMENTS
    traits = traits_def(DeviceOnly(), VariesBy(Varies.BY_THREAD), NoArithmetic())
    assembly_format = (
        "(`at` `(` $text_pointer^ `:` type($text_pointer) `)`)? custom<OptionalString>($text) "
        "(`,` $arguments^ `:` type($arguments))? attr-dict"
    )

    def __init__(self, format: str | Value, arguments: Sequence[Value] = ()) -> None:
        text, pointer = (format, None) if isinstance(format, str) else (None, format)
        self._init(i32, text=text, text_pointer=pointer, arguments=arguments)

    def verify_(self) -> None:
        require(
            (self.text is None) != (self.text_pointer is None),
            "give the format either as a string or as 'at(pointer)'",
        )
        for argument in self.arguments:
            type = argument.type
            require(
                isinstance(type, IntegerType | IndexType | PointerType) or isa(type, AnyFloat),
                f"only numbers and pointers can be printed, got {type}",
            )
