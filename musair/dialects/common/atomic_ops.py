"""Atomics and fences, which `simt` and `ref` spell alike."""

from typing import ClassVar

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    VarConstraint,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.utils.hints import isa

from musair.dialects.base import Op, Value
from musair.dialects.musa.enums import (
    AtomicKind,
    AtomicKindAttr,
    MemoryOrder,
    MemoryOrderAttr,
    Scope,
    ScopeAttr,
)
from musair.dialects.musa.types import PointerType, Space, space_of
from musair.dialects.traits import AccessesMemory, DeviceOnly, Varies, VariesBy
from musair.upstream.checks import require

ORDER_FORMAT = "(`scope` $scope^)? (`order` $order^)?"
_FLOAT_ATOMICS = (AtomicKind.ADD, AtomicKind.SUB, AtomicKind.EXCH, AtomicKind.MIN, AtomicKind.MAX)


class Ordered(Op):
    """An access that may say for which threads it is atomic, and what it orders."""

    scope = opt_prop_def(ScopeAttr)
    order = opt_prop_def(MemoryOrderAttr)

    @property
    def memory_scope(self) -> Scope:
        return Scope.DEVICE if self.scope is None else self.scope.data

    @property
    def memory_order(self) -> MemoryOrder | None:
        return None if self.order is None else self.order.data


def _verify_atomic(pointer: SSAValue, type: Attribute, *, takes_floats: bool) -> None:
    space = space_of(pointer.type)
    require(
        space in (Space.GLOBAL, Space.SHARED, Space.UBUF, Space.GENERIC),
        f"atomics act on global or shared memory, got a {space} pointer",
    )
    is_number = isinstance(type, IntegerType) or (takes_floats and isa(type, AnyFloat))
    wanted = "an integer or float" if takes_floats else "an integer"
    require(
        is_number and getattr(type, "bitwidth", 0) in (16, 32, 64),
        f"this atomic takes {wanted} of 16, 32 or 64 bits, got {type}",
    )


# Atomics, fences and barriers declare no effects on purpose: they may order other threads'
# accesses, and unknown effects keep every access from moving across them.


class AtomicBase(Ordered):
    T: ClassVar = VarConstraint("T", AnyAttr())
    kind = prop_def(AtomicKindAttr)
    pointer = operand_def(PointerType)
    value = operand_def(T)
    result = result_def(T)
    traits = traits_def(
        DeviceOnly(), VariesBy(Varies.BY_THREAD), AccessesMemory("pointer", written="value")
    )
    assembly_format = (
        f"$kind $pointer `,` $value {ORDER_FORMAT} attr-dict `:` type($pointer) `,` type($value)"
    )

    def __init__(
        self,
        kind: AtomicKind,
        pointer: Value,
        value: Value,
        *,
        scope: Scope | None = None,
        order: MemoryOrder | None = None,
    ) -> None:
        type = SSAValue.get(value).type
        self._init(type, kind=kind, pointer=pointer, value=value, scope=scope, order=order)

    def verify_(self) -> None:
        _verify_atomic(self.pointer, self.value.type, takes_floats=self.kind.data in _FLOAT_ATOMICS)


class AtomicCasBase(Ordered):
    T: ClassVar = VarConstraint("T", AnyAttr())
    pointer = operand_def(PointerType)
    expected = operand_def(T)
    value = operand_def(T)
    result = result_def(T)
    traits = traits_def(
        DeviceOnly(), VariesBy(Varies.BY_THREAD), AccessesMemory("pointer", written="value")
    )
    assembly_format = (
        f"$pointer `,` $expected `,` $value {ORDER_FORMAT} attr-dict "
        "`:` type($pointer) `,` type($value)"
    )

    def __init__(
        self,
        pointer: Value,
        expected: Value,
        value: Value,
        *,
        scope: Scope | None = None,
        order: MemoryOrder | None = None,
    ) -> None:
        type = SSAValue.get(value).type
        self._init(type, pointer=pointer, expected=expected, value=value, scope=scope, order=order)

    def verify_(self) -> None:
        _verify_atomic(self.pointer, self.value.type, takes_floats=False)


class FenceBase(Op):
    scope = prop_def(ScopeAttr)
    order = opt_prop_def(MemoryOrderAttr)
    traits = traits_def(DeviceOnly())
    assembly_format = "$scope (`order` $order^)? attr-dict"

    def __init__(self, scope: Scope, order: MemoryOrder | None = None) -> None:
        self._init(scope=scope, order=order)

    @property
    def memory_order(self) -> MemoryOrder:
        return MemoryOrder.SEQ_CST if self.order is None else self.order.data
