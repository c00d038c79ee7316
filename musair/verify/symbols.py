"""Launches and the ops on variables name a symbol of the right kind, with the right types."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation

from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import InputError, Note
from musair.dialects import musa
from musair.dialects.common.kernel import KernelBase
from musair.dialects.musa.memory import static_bytes
from musair.dialects.traits import Launchable, runs_on_host
from musair.upstream.locations import error_at, position_of

_VARIABLE_USERS: tuple[type[Any], ...] = (
    musa.SymbolAddressOp,
    musa.SymbolSizeOp,
    musa.MemcpyToSymbolOp,
    musa.MemcpyFromSymbolOp,
)


def mismatch(user: Operation, definition: Operation, message: str) -> InputError:
    return InputError(message, position_of(user), [Note("defined here", position_of(definition))])


def check_arguments(call: Operation, given: Sequence[Attribute], callee: KernelBase) -> None:
    name, wanted = callee.sym_name.data, callee.function_type.inputs.data
    if len(given) != len(wanted):
        raise mismatch(call, callee, f"'@{name}' takes {len(wanted)} arguments, got {len(given)}")
    for place, (found, type) in enumerate(zip(given, wanted, strict=True)):
        if found != type:
            message = f"argument {place} of '@{name}' must be {type}, got {found}"
            raise mismatch(call, callee, message)


def _check_launch(index: ModuleIndex, launch: musa.LaunchOp) -> None:
    kernel = index.resolve(launch, launch.kernel)
    if not isinstance(kernel, KernelBase) or not (launchable := kernel.get_trait(Launchable)):
        message = f"only a kernel can be launched, but {launch.kernel} is a {kernel.name}"
        raise mismatch(launch, kernel, message)
    if launchable.takes_block != bool(launch.static_block):
        rule = "needs 'block [...]'" if launchable.takes_block else "takes no 'block'"
        raise mismatch(launch, kernel, f"a launch of a {kernel.name} {rule}")
    check_arguments(launch, launch.arguments.types, kernel)


def _variable(index: ModuleIndex, user: Operation, name: str) -> musa.SymbolOp:
    symbol = index.resolve(user, name)
    if not isinstance(symbol, musa.SymbolOp):
        raise mismatch(user, symbol, f"'@{name}' must be a musa.symbol, got a {symbol.name}")
    return symbol


def _check_address(op: musa.SymbolAddressOp, symbol: musa.SymbolOp) -> None:
    pointer, found = musa.PointerType(symbol.space), op.result.type
    if found not in (symbol.type, pointer, musa.GENERIC_PTR):
        wanted = symbol.type if isinstance(found, MemRefType) else f"{pointer} or generic"
        raise mismatch(op, symbol, f"the address of {op.symbol} must be {wanted}, got {found}")


def _check_copy(op: musa.MemcpyToSymbolOp | musa.MemcpyFromSymbolOp, symbol: musa.SymbolOp) -> None:
    """Counts given as operands are checked when the copy runs."""
    whole = static_bytes(op.memory.type) if op.bytes is None else None
    if whole is not None and whole > symbol.size:
        raise mismatch(
            op,
            symbol,
            f"the copy has {whole} bytes, but {op.symbol} has {symbol.size}; "
            "give 'bytes' to copy a part",
        )


def check(index: ModuleIndex) -> None:
    for _, launch in index.find(musa.LaunchOp):
        _check_launch(index, launch)
    for _, holder in index.find(musa.SymbolOp):
        for _, name, _ in holder.relocations():
            if (pointee := _variable(index, holder, name)).space is musa.Space.SHARED:
                message = f"'@{name}' is in shared memory, so it has no fixed address"
                raise mismatch(holder, pointee, message)
    for function, op in chain.from_iterable(map(index.find, _VARIABLE_USERS)):
        name = op.symbol.root_reference.data
        symbol = _variable(index, op, name)
        if symbol.space is musa.Space.SHARED and runs_on_host(function):
            raise error_at(op, f"'@{name}' is in shared memory, which the host cannot reach")
        if isinstance(op, musa.SymbolAddressOp):
            _check_address(op, symbol)
        elif isinstance(op, musa.MemcpyToSymbolOp | musa.MemcpyFromSymbolOp):
            _check_copy(op, symbol)
