"""Translates a prepared function into a kernel or a device function."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from xdsl import ir
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    UnitAttr,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from musair.cpp.importer import basics, flow, promises, threads
from musair.cpp.importer.emitter import ImportContext, OpEmitter, give_name, location
from musair.cpp.importer.llvm.module import Definition
from musair.cpp.importer.ssa import Block, Cases, Edge, Function, Value, unsupported
from musair.cpp.importer.ssa.types import PTR, VOID
from musair.cpp.importer.symbols import space_of_variable
from musair.cpp.importer.types import ir_type
from musair.cpp.importer.vf_rules import check_argument, unified_buffers
from musair.cpp.mangling import source_name
from musair.diagnostics import InputError
from musair.dialects import simt, vf
from musair.dialects.common.kernel import KernelBase
from musair.dialects.hints import RESTRICT
from musair.dialects.musa import PointerType, Space, space_of
from musair.dialects.traits import DEVICE_ATTRIBUTE, MAX_THREADS_ATTRIBUTE
from musair.upstream import arith, cf, func

_BUILDERS = basics.BUILDERS | promises.BUILDERS | threads.BUILDERS
_MARKED_SPACES = {"gm": Space.GLOBAL, "ubuf": Space.UBUF}


def _builder(op: str) -> basics.OpBuilder:
    if op in _BUILDERS:
        return _BUILDERS[op]
    if op.startswith(("tme.", "tce.")):
        # Most programs use neither, and loading their dialects takes time.
        from musair.cpp.importer import engines

        return engines.BUILDERS[op]
    return basics.elementwise


def _kind_of(definition: Definition) -> type[KernelBase] | None:
    """None for an ordinary device function."""
    if definition.is_kernel:
        return vf.KernelOp if "aicore" in definition.annotations else simt.KernelOp
    return vf.FuncOp if "vf" in definition.annotations else None


def _parameter_space(function: Function, param: Value, definition: Definition) -> Space:
    if definition.is_kernel:
        return Space.GLOBAL
    marks = function.marks[param] if "vf" in definition.annotations else set()
    return next((space for mark, space in _MARKED_SPACES.items() if mark in marks), Space.GENERIC)


def parameter_types(function: Function, definition: Definition) -> list[Attribute]:
    return [
        PointerType(_parameter_space(function, param, definition))
        if param.type == PTR
        else ir_type(param.type)
        for param in function.params
    ]


class _Translator:
    def __init__(
        self, context: ImportContext, function: Function, callees: Mapping[str, Function]
    ) -> None:
        self._context, self._function, self._callees = context, function, callees
        self._definition = context.module.functions[function.symbol]
        self._blocks = {block: ir.Block() for block in function.blocks}
        self._emit = OpEmitter(context, self._blocks[function.blocks[0]])
        self._emit.position = function.position
        self._emit.in_unified_buffer.update(unified_buffers(function))
        self._threads: list[Value] = []
        self._kind = _kind_of(self._definition)

    def run(self) -> Operation:
        emit = self._emit
        try:
            self._declare_arguments()
            for block, target in self._blocks.items():
                emit.block = target
                for value in block.body:
                    emit.position = value.position or emit.position
                    self._translate(value)
                emit.position = block.exit.position or emit.position
                emit.add(self._exit(block))
        except VerifyException as error:
            raise InputError(str(error).splitlines()[0], emit.position) from None
        except InputError as error:
            error.position = error.position or emit.position
            raise
        entry = self._blocks[self._function.blocks[0]]
        assert entry.first_op is not None
        entry.insert_ops_before(emit.prologue, entry.first_op)
        return self._wrap(ir.Region(list(self._blocks.values())))

    def _space_of(self, pointer: Value, spaces: Mapping[Value, Space | None]) -> Space | None:
        while pointer.op == "add":
            pointer = pointer.args[0]
        if pointer.op == "address" and pointer.text in self._context.module.variables:
            return space_of_variable(self._context.module.variables[pointer.text])
        if pointer.op == "slot":
            return Space.UBUF if pointer in self._emit.in_unified_buffer else Space.LOCAL
        return spaces.get(pointer, Space.GENERIC)

    def _infer_spaces(self) -> dict[Value, Space | None]:
        """A block's pointer parameter has the space that all its values have, if there is one."""
        function, incoming = self._function, flow.incoming_edges(self._function)
        joins = {
            param: [edge.args[index] for _, edge in incoming[block]]
            for block in function.blocks[1:]
            for index, param in enumerate(block.params)
            if param.type == PTR
        }
        spaces: dict[Value, Space | None] = dict.fromkeys(joins)
        spaces |= {p: _parameter_space(function, p, self._definition) for p in function.params}
        changed = True
        while changed:
            changed = False
            for param, sources in joins.items():
                found = {self._space_of(source, spaces) for source in sources} - {None}
                space = Space.GENERIC if len(found) > 1 else next(iter(found), None)
                changed |= space is not spaces[param]
                spaces[param] = space
        return spaces

    def _declare_arguments(self) -> None:
        spaces = self._infer_spaces()
        for block, target in self._blocks.items():
            if block is not self._function.blocks[0] and ir.Block.is_valid_name(block.name):
                target.name_hint = block.name.rstrip("0123456789").removesuffix(".i")
            for param in block.params:
                space = spaces.get(param) or Space.GENERIC
                type = PointerType(space) if param.type == PTR else ir_type(param.type)
                self._emit.values[param] = argument = target.insert_arg(type, len(target.args))
                give_name(argument, param.name)

    def _translate(self, value: Value) -> None:
        emit = self._emit
        if value.op == "vf.threads":  # `asc_vf_call` puts this before the call.
            self._threads = value.args
            return
        built = self._call(value) if value.op == "call" else _builder(value.op)(emit, value)
        if isinstance(built, Operation):
            emit.add(built)
        if value.type != VOID:
            emit.values[value] = result = (
                built.results[0] if isinstance(built, Operation) else built
            )
            give_name(result, value.name)

    def _call(self, value: Value) -> Operation:
        target, *arguments = value.args
        results = [] if value.type == VOID else [ir_type(value.type)]
        if (definition := self._context.module.function(target.text)) is None:
            return func.CallOp(target.text, [self._emit.plain(arg) for arg in arguments], results)
        if definition.is_kernel:
            raise unsupported("launching a kernel", value.position)
        types = parameter_types(self._callees[definition.symbol], definition)
        name = self._context.names[definition.symbol]
        if _kind_of(definition) is vf.FuncOp or self._threads:
            return self._start_threads(definition, arguments, types)
        operands = [self._emit.as_type(*each) for each in zip(arguments, types, strict=True)]
        return func.CallOp(name, operands, results)

    def _start_threads(
        self, callee: Definition, arguments: list[Value], types: list[Attribute]
    ) -> Operation:
        emit, name = self._emit, self._context.names[callee.symbol]
        if _kind_of(callee) is not vf.FuncOp:
            raise InputError(f"asc_vf_call needs a __simt_vf__ function, and '{name}' is none")
        if not self._threads:
            raise InputError(f"'{name}' is a VF function; start it with asc_vf_call<{name}>")
        pairs = list(zip(arguments, types, strict=True))
        for index, (argument, type) in enumerate(pairs):
            if isinstance(type, PointerType):
                check_argument(name, index, space_of(emit(argument).type), type.data)
        extents = [
            each.number
            if each.op == "const"
            else emit.result(arith.IndexCastUIOp(emit(each), IndexType()))
            for each in self._threads
        ]
        self._threads = []
        return vf.CallOp(name, extents, [emit.as_type(*pair) for pair in pairs])

    def _jump(self, edge: Edge) -> tuple[ir.Block, list[SSAValue]]:
        target = self._blocks[edge.target]
        pairs = zip(edge.args, target.arg_types, strict=True)
        return target, [self._emit.as_type(arg, type) for arg, type in pairs]

    def _exit(self, block: Block) -> Operation:
        exit, emit = block.exit, self._emit
        jumps = [self._jump(edge) for edge in block.edges]
        if exit.op == "return":
            if self._kind is None:
                return func.ReturnOp(*map(emit.plain, exit.args))
            return simt.ReturnOp() if self._kind is simt.KernelOp else vf.ReturnOp()
        if exit.op == "cond_br":
            return cf.ConditionalBranchOp(emit(exit.args[0]), *jumps[0], *jumps[1])
        if len(jumps) == 1:
            return cf.BranchOp(jumps[0][0], *jumps[0][1])
        flag, numbers = emit(exit.args[0]), [case.signed for case in exit.info_as(Cases).values]
        type: Any = VectorType(flag.type, [len(numbers)])
        cases = DenseIntOrFPElementsAttr.from_list(type, numbers)
        targets, operands = zip(*jumps[1:], strict=True)
        return cf.SwitchOp(flag, *jumps[0], cases, targets, operands)

    def _wrap(self, body: ir.Region) -> Operation:
        function, definition = self._function, self._definition
        name, inputs = self._context.names[function.symbol], body.blocks[0].arg_types
        hints = [
            DictionaryAttr({RESTRICT: UnitAttr()} if "restrict" in function.marks[p] else {})
            for p in function.params
        ]
        arg_attrs = ArrayAttr(hints) if any(hint.data for hint in hints) else None
        op: Operation
        if self._kind is not None:
            op = self._kind(name, inputs, body, arg_attrs=arg_attrs)
            if (plain := definition.source_name or source_name(function.symbol)) != name:
                op.attributes["musa.name"] = StringAttr(plain)
            if definition.max_threads:
                op.attributes[MAX_THREADS_ATTRIBUTE] = IntegerAttr(definition.max_threads, i64)
        else:
            results = [] if function.result == VOID else [ir_type(function.result)]
            op = func.FuncOp(name, (inputs, results), body, "private", arg_attrs=arg_attrs)
            op.attributes[DEVICE_ATTRIBUTE] = UnitAttr()
        op.location = location(function.position)
        return op


def translate(
    context: ImportContext, function: Function, callees: Mapping[str, Function]
) -> Operation:
    return _Translator(context, function, callees).run()
