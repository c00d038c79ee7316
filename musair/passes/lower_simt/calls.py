"""Where host code meets device code: launches, and functions that both sides call."""

from xdsl.dialects.builtin import MemRefType, ModuleOp, NoneAttr, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue

from musair.dialects import musa
from musair.dialects.traits import (
    DEVICE_ATTRIBUTE,
    HOST_ATTRIBUTE,
    runs_on_device,
    runs_on_host,
)
from musair.passes.lower_simt.views import declared
from musair.rewrite.builder import Builder
from musair.upstream import func, memref


def _host_parts(builder: Builder, argument: SSAValue) -> list[SSAValue]:
    type = argument.type
    if not isinstance(type, MemRefType):
        return [argument]
    numbers = declared(type)
    if isinstance(type.layout, NoneAttr):
        sizes = [
            builder.once(memref.DimOp, argument, builder.value(axis))
            for axis, size in enumerate(numbers[1:])
            if size is None
        ]
        return [builder.once(musa.PointerOfOp, argument), *sizes]
    base, *actual = builder.insert(memref.ExtractStridedMetaDataOp(argument)).results
    dynamic = [value for value, known in zip(actual, numbers, strict=True) if known is None]
    return [builder.once(musa.PointerOfOp, base), *dynamic]


class LaunchLowering:
    """Turns the memref arguments of one function's launches into pointers and numbers."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._parts: dict[tuple[Block | None, SSAValue], list[SSAValue]] = {}

    def lower(self, op: musa.LaunchOp) -> None:
        # A launch with no block is of a tile kernel, which keeps its memrefs.
        if not len(op.static_block):
            return
        arguments = []
        for argument in op.arguments:
            if (key := (op.parent, argument)) not in self._parts:
                self._parts[key] = _host_parts(self._builder, argument)
            arguments += self._parts[key]
        op.set_operands("arguments", arguments)


def _has_memrefs(function: func.FuncOp) -> bool:
    results = (type for op in function.walk() for type in op.result_types)
    return any(isinstance(type, MemRefType) for type in (*function.function_type.inputs, *results))


def split_two_sided_functions(module: ModuleOp) -> None:
    """Gives the device its own copy of functions that the host calls too, if any has memrefs.

    The host keeps its memrefs and the device does not, so one body cannot serve both.
    """
    shared = [
        op
        for op in module.ops
        if isinstance(op, func.FuncOp) and runs_on_device(op) and runs_on_host(op)
    ]
    if not any(map(_has_memrefs, shared)):
        return
    from musair.rewrite.cloning import clone_function

    copies: dict[SymbolRefAttr, SymbolRefAttr] = {}
    for function in shared:
        copy = clone_function(function, "_device")
        del copy.attributes[HOST_ATTRIBUTE], function.attributes[DEVICE_ATTRIBUTE]
        copies[SymbolRefAttr(function.sym_name)] = SymbolRefAttr(copy.sym_name)
    device_code: list[Operation] = [op for op in module.ops if runs_on_device(op)]
    for call in (op for function in device_code for op in function.walk()):
        if isinstance(call, func.CallOp):
            call.callee = copies.get(call.callee, call.callee)
