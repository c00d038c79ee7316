"""Variables that outlive a function call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr, TensorType

from musair.cpp.importer.llvm.module import Module, Variable
from musair.cpp.importer.types import buffer_type
from musair.cpp.mangling import source_name
from musair.diagnostics import InputError, Position
from musair.dialects.musa import Space, SymbolOp

# By LLVM's number. Literals have none, and go to global memory.
_SPACES = {3: Space.SHARED, 4: Space.CONSTANT}
_NEVER_CALLED = ("__cxa_pure_virtual", "__cxa_deleted_virtual")


def space_of_variable(variable: Variable) -> Space:
    return Space.GLOBAL if variable.is_constant else _SPACES.get(variable.space, Space.GLOBAL)


def undefined(kind: str, symbol: str, position: Position | None) -> InputError:
    return InputError(
        f"the device {kind} '{source_name(symbol)}' is not defined in this file; "
        "to link device code across files, build them all with -fgpu-rdc",
        position,
    )


def function_number(module: Module, symbol: str) -> int:
    """What stands for a function's address. In a pointer to a member, an odd one means virtual."""
    if definition := module.function(symbol):
        return 2 * (1 + list(module.functions).index(definition.symbol))
    if symbol in _NEVER_CALLED:
        return 0
    raise undefined("function", symbol, None)


def symbol_op(variable: Variable, module: Module, names: Mapping[str, str]) -> SymbolOp:
    space = space_of_variable(variable)
    type = buffer_type(variable.type, space)
    init, addresses = None, []
    if not variable.is_blank:
        data = bytearray(variable.data.bytes)
        for offset, symbol, addend in variable.data.addresses:
            if symbol in module.variables:
                addresses.append((offset, names[symbol], addend))
            else:
                data[offset : offset + 8] = function_number(module, symbol).to_bytes(8, "little")
        if any(data):
            tensor: TensorType[Any] = TensorType(type.element_type, type.get_shape())
            init = DenseIntOrFPElementsAttr(tensor, BytesAttr(bytes(data)))
    return SymbolOp(
        names[variable.symbol],
        type,
        init=init,
        align=shared_alignment(variable) if space is Space.SHARED else variable.alignment,
        readonly=variable.is_constant,
        addresses=addresses,
    )


def shared_alignment(variable: Variable) -> int:
    """Programs read shared arrays as vectors without asking for the alignment, and get it."""
    return max(variable.alignment, min(16, variable.type.size & -variable.type.size or 16))
