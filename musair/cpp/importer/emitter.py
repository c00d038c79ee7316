"""Holds the ops of one function as they are built, and hands out operands."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from xdsl import ir
from xdsl.dialects import builtin
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue

from musair.cpp.importer import symbols
from musair.cpp.importer.llvm.module import Module, Variable
from musair.cpp.importer.ssa import Place, Value, constant, types
from musair.cpp.importer.ssa.types import I64, PTR, Scalar
from musair.cpp.importer.types import buffer_type, ir_type
from musair.diagnostics import InputError, Position
from musair.dialects import musa, simt
from musair.dialects.musa import PointerType, Space
from musair.dialects.musa.data_layout import is_aggregate, member_at, member_count
from musair.upstream import arith
from musair.upstream.locations import location_of

_Op = TypeVar("_Op", bound=Operation)


@dataclass(frozen=True)
class ImportContext:
    """What all functions of an import share.

    `shared_symbols` are the shared variables that a device function uses, and that so cannot
    belong to one kernel.
    """

    module: Module
    names: Mapping[str, str]
    shared_symbols: set[str]


def location(position: Position | None) -> builtin.LocationAttr:
    if position is None:
        return builtin.UnknownLoc()
    assert isinstance(position, Place)
    return location_of(position.frames)


def give_name(value: SSAValue, name: str) -> None:
    if name and name.isascii() and SSAValue.is_valid_name(name):
        value.name_hint = name


class OpEmitter:
    """Constants and addresses go to the start of the function, where every block sees them."""

    def __init__(self, context: ImportContext, entry: ir.Block) -> None:
        self.context = context
        self.block = entry
        self.position: Position | None = None
        self.values: dict[Value, SSAValue] = {}
        self.prologue: list[Operation] = []
        self.in_unified_buffer: set[Value] = set()
        self._casts: dict[tuple[SSAValue, Space], SSAValue] = {}
        self._dynamic_shared: simt.DynamicSharedOp | None = None

    def add(self, op: _Op, *, at_start: bool = False) -> _Op:
        op.location = location(self.position)
        if at_start:
            self.prologue.append(op)
        else:
            self.block.add_op(op)
        return op

    def result(self, op: Operation, *, at_start: bool = False) -> SSAValue:
        return self.add(op, at_start=at_start).results[0]

    def __call__(self, value: Value) -> SSAValue:
        """The operand for `value`. A pointer has whatever space is known for it."""
        if value not in self.values:
            outer, self.position = self.position, value.position or self.position
            make = {"const": self._constant, "undef": self._undef, "address": self._address}
            self.values[value] = make[value.op](value)
            self.position = outer
        return self.values[value]

    def pointer(self, value: Value, space: Space, *others: Space) -> SSAValue:
        """The pointer as it is, if it is known to be in one of the spaces; else in the first."""
        pointer = self(value)
        found = musa.space_of(pointer.type)
        if found in (space, *others):
            return pointer
        # One side of each cast must be generic.
        for step in [space] if Space.GENERIC in (found, space) else [Space.GENERIC, space]:
            if (pointer, step) not in self._casts:
                self._casts[pointer, step] = self._cast_at_definition(pointer, step)
            pointer = self._casts[pointer, step]
        return pointer

    def _cast_at_definition(self, pointer: SSAValue, space: Space) -> SSAValue:
        cast, owner = musa.PtrCastOp(pointer, space), pointer.owner
        cast.location = location(self.position)
        if isinstance(owner, ir.Block) and owner.first_op is not None:
            owner.insert_op_before(cast, owner.first_op)
        elif isinstance(owner, ir.Block):
            owner.add_op(cast)
        elif owner.parent is None:
            self.prologue.append(cast)
        else:
            owner.parent.insert_op_after(cast, owner)
        return cast.result

    def as_type(self, value: Value, type: Attribute) -> SSAValue:
        return self.pointer(value, type.data) if isinstance(type, PointerType) else self(value)

    def plain(self, value: Value) -> SSAValue:
        """The operand for `value`, in which a pointer is generic."""
        return self.pointer(value, Space.GENERIC) if value.type == PTR else self(value)

    def mixed(self, value: Value) -> int | SSAValue:
        return value.signed if value.op == "const" else self(value)

    def known(self, value: Value, what: str) -> int:
        if value.op != "const":
            raise InputError(f"{what} must be a constant", self.position)
        return value.signed

    def text(self, value: Value) -> str | None:
        data = self.context.module.string_at(value)
        try:
            return None if data is None else data.decode()
        except UnicodeDecodeError:
            return None

    def _undef(self, value: Value) -> SSAValue:
        result = self.result(simt.UndefOp(ir_type(value.type)), at_start=True)
        give_name(result, value.name)
        return result

    def _constant(self, value: Value) -> SSAValue:
        type: Any = ir_type(value.type)
        op: Operation
        if value.type == PTR:
            op = musa.IntToPtrOp(self(constant(I64, value.number)))
        elif not isinstance(value.type, Scalar):
            op = self._zeros(type)
        elif not value.type.is_float:
            op = arith.ConstantOp(IntegerAttr(value.signed, type))
        elif math.isnan(
            number := type.unpack(value.number.to_bytes(value.type.size, "little"), 1)[0]
        ):
            # A float attribute would lose the payload.
            op = arith.BitcastOp(self(constant(types.integer(value.type.bits), value.number)), type)
        else:
            op = arith.ConstantOp(FloatAttr(number, type))
        return self.result(op, at_start=True)

    def _zeros(self, type: Any) -> Operation:
        if isinstance(type, PointerType):
            return musa.IntToPtrOp(self(constant(I64, 0)))
        if isinstance(type, builtin.IntegerType):
            return arith.ConstantOp(IntegerAttr(0, type))
        if isinstance(type, builtin.VectorType):
            blank = builtin.BytesAttr(bytes(musa.size_of(type)))
            return arith.ConstantOp(builtin.DenseIntOrFPElementsAttr(type, blank))
        if not is_aggregate(type):
            return arith.ConstantOp(FloatAttr(0.0, type))
        members = (member_at(type, [index])[0] for index in range(member_count(type)))
        return musa.PackOp([self.result(self._zeros(m), at_start=True) for m in members], type)

    def _address(self, value: Value) -> SSAValue:
        module = self.context.module
        if (variable := module.variables.get(value.text)) is None:
            return self(constant(PTR, symbols.function_number(module, value.text)))
        space, name = symbols.space_of_variable(variable), self.context.names[value.text]
        op: Operation
        if space is not Space.SHARED or value.text in self.context.shared_symbols:
            op = musa.SymbolAddressOp(name, PointerType(space))
        elif variable.is_defined:
            alignment, name = symbols.shared_alignment(variable), name.partition(".")[0]
            buffer = simt.SharedOp(buffer_type(variable.type, space), label=name, align=alignment)
            give_name(self.result(buffer, at_start=True), f"{name}.buffer")
            op = musa.PointerOfOp(buffer)
        else:
            return self._rest_of_shared(variable, name.partition(".")[0])
        give_name(result := self.result(op, at_start=True), name)
        return result

    def _rest_of_shared(self, variable: Variable, name: str) -> SSAValue:
        """All `extern __shared__` arrays are one, so their pointers compare equal."""
        alignment = symbols.shared_alignment(variable)
        if self._dynamic_shared is None:
            op = simt.DynamicSharedOp(musa.SHARED_PTR, label=name, align=alignment)
            self._dynamic_shared = self.add(op, at_start=True)
            give_name(op.result, name)
        elif alignment > self._dynamic_shared.alignment:
            self._dynamic_shared.align = IntegerAttr(alignment, builtin.i64)
        return self._dynamic_shared.result
