"""The rules for scalar cores and VF functions that reach beyond one op."""

from collections.abc import Iterator
from math import prod

from xdsl.dialects.builtin import FunctionType, MemRefType
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from musair.analysis.accesses import access_of
from musair.analysis.effects import may_write
from musair.analysis.pointers import Origin, origin_of, stack_variable
from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import InputError, Note
from musair.dialects import musa, simt, vf
from musair.dialects.musa.data_layout import is_aggregate
from musair.dialects.traits import MAX_THREADS_ATTRIBUTE, Convergent, runs_on_device
from musair.dialects.vf import COMMON_SPACES
from musair.upstream import func
from musair.upstream.locations import error_at, position_of
from musair.verify.limits import certain
from musair.verify.symbols import check_arguments, mismatch


def _check_not_on_stack(call: vf.CallOp) -> None:
    for place, argument in enumerate(call.arguments):
        is_reference = isinstance(argument.type, musa.PointerType | MemRefType)
        if is_reference and (variable := stack_variable(argument)):
            assert isinstance(variable.type, MemRefType)
            is_scalar = prod(variable.type.get_shape()) == 1
            problem = (
                "points to a scalar on the stack; pass scalars by value"
                if is_scalar and not is_aggregate(variable.type.element_type)
                else "is a stack array, which threads cannot reach; use the unified buffer"
            )
            raise mismatch(call, variable.op, f"argument {place} {problem}")


def _escaped_addresses(call: vf.CallOp) -> Iterator[tuple[Origin, Operation]]:
    """Where a stack address certainly lies when the call starts, and the store that wrote it."""
    overwritten: dict[SSAValue, list[tuple[int | None, int]]] = {}
    op: Operation | None = call
    while op and (op := op.prev_op):
        if (access := access_of(op)) is None:
            if may_write(op):
                return
        elif access.written is not None:
            cell, size = origin_of(access.reference, access.indices), musa.size_of(access.type)
            if cell.offset is None:
                return
            later = overwritten.setdefault(cell.root, [])
            intact = all(at is not None and not -n < at - cell.offset < size for at, n in later)
            if intact and stack_variable(access.written):
                yield cell, op
            later.append((cell.offset, size))


def _followed_pointers(index: ModuleIndex, callee: vf.FuncOp) -> dict[Origin, Operation]:
    """For each place, given by a parameter, that the function reads a pointer from: its use."""
    found: dict[Origin, Operation] = {}
    for op in index.ops[callee]:
        if (use := access_of(op)) is None:
            continue
        pointer = origin_of(use.reference).root
        if isinstance(pointer, OpResult) and (load := access_of(pointer.op)):
            cell = origin_of(load.reference, load.indices)
            if isinstance(cell.root, BlockArgument) and cell.root.block is callee.body.first_block:
                found.setdefault(cell, op)
    return found


def _check_no_escape(call: vf.CallOp, followed: dict[Origin, Operation]) -> None:
    """`--lower-vf` adds run-time checks for what cannot be seen here."""
    escaped = dict(_escaped_addresses(call)) if followed else {}
    for (parameter, offset), use in followed.items():
        assert isinstance(parameter, BlockArgument)
        root, start = origin_of(call.arguments[parameter.index])
        if start is None or offset is None:
            continue
        if store := escaped.get(Origin(root, start + offset)):
            raise InputError(
                "a VF function cannot use an address on the scalar core's stack, even one that "
                "it reads from memory; put the data in the unified buffer",
                position_of(use),
                [
                    Note("the address is stored here", position_of(store)),
                    Note("called from here", position_of(call)),
                ],
            )


def _check_calls(index: ModuleIndex) -> None:
    followed: dict[Operation, dict[Origin, Operation]] = {}
    for kernel, call in index.find(vf.CallOp):
        callee = index.resolve(call, call.callee)
        if not isinstance(callee, vf.FuncOp):
            raise mismatch(call, callee, f"{call.callee} must be a vf.func, got a {callee.name}")
        _check_not_on_stack(call)
        check_arguments(call, call.arguments.types, callee)
        threads = prod(max(certain(each, call, kernel) or 1, 1) for each in call.mixed("threads"))
        if threads > callee.launch_bound:
            raise mismatch(
                call,
                callee,
                f"the call starts {threads} threads, but the launch bound of {call.callee} "
                f"('{MAX_THREADS_ATTRIBUTE}') is {callee.launch_bound}",
            )
        if callee not in followed:
            followed[callee] = _followed_pointers(index, callee)
        _check_no_escape(call, followed[callee])


def _check_copy_function(index: ModuleIndex, op: vf.LoadStructOp) -> None:
    copy = index.resolve(op, op.callee)
    if not isinstance(copy, func.FuncOp) or not runs_on_device(copy):
        raise mismatch(op, copy, f"the copy function {op.callee} must be a device function")
    wanted = FunctionType.from_lists([op.pointer.type], [op.result.type])
    if copy.function_type != wanted:
        raise mismatch(
            op,
            copy,
            f"a struct in {musa.space_of(op.pointer.type)} memory needs a copy function of type "
            f"{wanted}, got {copy.function_type}",
        )


def _holds_struct(type: Attribute) -> bool:
    if isinstance(type, musa.ArrayType):
        return _holds_struct(type.element)
    return isinstance(type, musa.StructType)


def _check_struct_access(op: Operation) -> None:
    access = access_of(op)
    if access is None or not _holds_struct(access.type):
        return
    for type in (access.reference.type, origin_of(access.reference).root.type):
        is_reference = isinstance(type, musa.PointerType | MemRefType)
        if is_reference and (space := musa.space_of(type)) in COMMON_SPACES:
            raise error_at(
                op,
                f"a whole struct cannot be stored to {space} memory; store its members"
                if access.written
                else f"reading a struct from {space} memory needs a copy function for that "
                "address space; name one with vf.load_struct",
            )


def _check_scalar_code(op: Operation) -> None:
    if isinstance(op, simt.ThreadIdOp | simt.BlockDimOp) or (
        op.has_trait(Convergent, value_if_unregistered=False) and not isinstance(op, vf.CallOp)
    ):
        raise error_at(op, f"the scalar core has no threads, so '{op.name}' belongs in a vf.func")


def check(index: ModuleIndex) -> None:
    _check_calls(index)
    for _, load in index.find(vf.LoadStructOp):
        _check_copy_function(index, load)
    kernels = [op for _, op in index.find(vf.KernelOp)]
    for function in index.reachable(kernels, lambda call: not isinstance(call, vf.CallOp)):
        for op in index.ops[function]:
            _check_scalar_code(op)
    for function in index.reachable([*kernels, *(op for _, op in index.find(vf.FuncOp))]):
        for op in index.ops[function]:
            _check_struct_access(op)
