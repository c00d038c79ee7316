"""A kernel or host function with all its calls inlined, which is what engines translate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from musair.analysis.symbols import children
from musair.dialects import ref
from musair.dialects.musa import LOCAL_PTR, PointerType
from musair.dialects.traits import Blocking, ViewLike
from musair.flat.control_flow import (
    BasicBlock,
    CallPath,
    Edge,
    Instruction,
    find_live_registers,
    incoming_edges,
    schedule,
)
from musair.support.graphs import reverse_postorder
from musair.upstream import arith, cf
from musair.upstream.func import CallOp
from musair.upstream.locations import error_at

# Inlining can grow exponentially.
MAX_INLINED_OPS = 2_000_000


def moves_pointer(op: Operation) -> bool:
    """Whether its result is a pointer into the allocation that its first operand points into."""
    return op.has_trait(ViewLike) and all(
        isinstance(value.type, PointerType) for value in (op.operands[0], op.results[0])
    )


def _follow(links: dict[int, int], register: int) -> int:
    """The end of a chain of links, which it shortens so that no chain is walked twice."""
    chain = []
    while register in links:
        chain.append(register)
        register = links[register]
    for each in chain:
        links[each] = register
    return register


@dataclass
class FlatFunction:
    """`basic_blocks[0]` is the entry. `arith.constant`s are kept apart, and are live everywhere."""

    function: Operation
    basic_blocks: list[BasicBlock]
    constants: list[Instruction]
    types: list[Attribute]
    definitions: dict[int, Instruction] = field(init=False)

    def __post_init__(self) -> None:
        instructions = (*self.constants, *self.instructions())
        self.definitions = {
            register: instruction
            for instruction in instructions
            for register in instruction.results
        }
        moves = (instruction for instruction in instructions if moves_pointer(instruction.op))
        self._moved_from = {
            instruction.results[0]: instruction.operands[0] for instruction in moves
        }

    def instructions(self) -> Iterator[Instruction]:
        return (
            instruction
            for basic_block in self.basic_blocks
            for instruction in basic_block.instructions
        )

    def origin_of(self, pointer: int) -> int:
        """The pointer that this one was computed from, and whose allocation it belongs to."""
        return _follow(self._moved_from, pointer)


def _edge_arguments(branch: Operation) -> list[Sequence[SSAValue]]:
    """The operands of a `cf` branch are its selector, if any, then each successor's arguments."""
    start = 0 if isinstance(branch, cf.BranchOp) else 1
    lists: list[Sequence[SSAValue]] = []
    for successor in branch.successors:
        lists.append(branch.operands[start : start + len(successor.args)])
        start += len(successor.args)
    return lists


def _callee(call: CallOp, symbols: Mapping[str, Operation]) -> Operation:
    name = call.callee.root_reference.data
    function = symbols.get(name)
    if function is None or not function.regions[0].blocks:
        raise error_at(call, f"'@{name}' is called, but has no body here")
    return function


def _check_calls(root: Operation, symbols: Mapping[str, Operation]) -> None:
    """Refuses what cannot be inlined, looking at each function once."""
    sizes: dict[Operation, int] = {}
    # The functions that are being measured, each with the calls that it has not counted yet.
    path: dict[Operation, list[CallOp]] = {}

    def enter(function: Operation) -> None:
        ops = list(children(function))
        sizes[function] = len(ops)
        path[function] = [op for op in reversed(ops) if isinstance(op, CallOp)]

    enter(root)
    while path:
        function, calls = next(reversed(path.items()))
        if not calls:
            path.popitem()
        elif (callee := _callee(calls[-1], symbols)) in path:
            name = calls[-1].callee.root_reference.data
            raise error_at(calls[-1], f"'@{name}' is called recursively, which is not supported")
        elif callee in sizes:
            sizes[function] += sizes[callee]
            call = calls.pop()
            if sizes[function] > MAX_INLINED_OPS:
                raise error_at(call, f"with its calls inlined, this has over {MAX_INLINED_OPS} ops")
        else:
            enter(callee)


def _may_outlive_call(array: Operation) -> bool:
    # The analysis imports dialects of higher levels, and few kernels need it.
    from musair.analysis.stack_cells import may_outlive_call

    return may_outlive_call(array)


def _is_local_array(op: Operation) -> bool:
    return isinstance(op, ref.AllocOp) and op.result.type == LOCAL_PTR


class _Inliner:
    def __init__(self, symbols: Mapping[str, Operation]) -> None:
        self.symbols = symbols
        self.types: list[Attribute] = []
        self.constants: list[Instruction] = []
        # Each call that is still to be inlined: the basic blocks before and after it.
        self._pending: list[tuple[CallOp, Instruction, BasicBlock, BasicBlock]] = []

    def new_register(self, type: Attribute) -> int:
        self.types.append(type)
        return len(self.types) - 1

    def inline(self, function: Operation) -> BasicBlock:
        entry = self._copy(function, (), None)
        while self._pending:
            call, instruction, before, after = self._pending.pop()
            path = call, instruction.calls
            body = self._copy(_callee(call, self.symbols), path, after)
            body.entered.append(path)
            before.edges = [Edge(body, instruction.operands)]
        return entry

    def _copy(
        self, function: Operation, calls: CallPath, continuation: BasicBlock | None
    ) -> BasicBlock:
        numbers: dict[SSAValue, int] = {}

        def registers(values: Sequence[SSAValue]) -> list[int]:
            for value in values:
                if value not in numbers:
                    numbers[value] = self.new_register(value.type)
            return [numbers[value] for value in values]

        starts: dict[Block, BasicBlock] = {
            block: BasicBlock(registers(block.args)) for block in function.regions[0].blocks
        }
        # The local arrays that a pointer may be kept to, and so must be seen to end.
        arrays: list[Instruction] = []
        returns: list[tuple[BasicBlock, Operation]] = []
        for block, basic_block in starts.items():
            for op in block.ops:
                instruction = Instruction(op, registers(op.operands), registers(op.results), calls)
                if isinstance(op, arith.ConstantOp):
                    self.constants.append(instruction)
                elif isinstance(op, CallOp):
                    after = BasicBlock(instruction.results)
                    self._pending.append((op, instruction, basic_block, after))
                    basic_block = after
                elif op.has_trait(Blocking):
                    after = BasicBlock()
                    blocking = BasicBlock(
                        instructions=[instruction], edges=[Edge(after, [])], is_blocking=True
                    )
                    basic_block.edges, basic_block = [Edge(blocking, [])], after
                elif op.successors:
                    targets = zip(op.successors, _edge_arguments(op), strict=True)
                    basic_block.edges = [
                        Edge(starts[to], registers(values)) for to, values in targets
                    ]
                    if len(basic_block.edges) > 1:
                        basic_block.end = Instruction(op, instruction.operands[:1], [], calls)
                elif not op.has_trait(IsTerminator):
                    basic_block.instructions.append(instruction)
                    if calls and _is_local_array(op) and _may_outlive_call(op):
                        arrays.append(instruction)
                elif continuation is None:
                    basic_block.end = instruction
                else:
                    basic_block.edges = [Edge(continuation, instruction.operands)]
                    returns.append((basic_block, op))
        for basic_block, op in returns if arrays else ():
            basic_block.instructions.append(Instruction(op, [], [], calls, ends=arrays))
        return next(iter(starts.values()))


def _remove_trivial_parameters(basic_blocks: list[BasicBlock]) -> None:
    """Replaces each parameter that only ever gets one value, so that pointers keep their origin."""
    incoming = incoming_edges(basic_blocks)
    aliases: dict[int, int] = {}

    resolve = partial(_follow, aliases)
    changed = True
    while changed:
        changed = False
        for basic_block in basic_blocks[1:]:
            edges = [edge for _, edge in incoming[basic_block]]
            for place, parameter in reversed(list(enumerate(basic_block.parameters))):
                sources = {resolve(edge.arguments[place]) for edge in edges} - {parameter}
                if len(sources) == 1:
                    aliases[parameter], changed = sources.pop(), True
                    for registers in (basic_block.parameters, *(edge.arguments for edge in edges)):
                        del registers[place]
    for basic_block in basic_blocks:
        for instruction in (
            *basic_block.instructions,
            *([basic_block.end] if basic_block.end else []),
        ):
            instruction.operands = [resolve(register) for register in instruction.operands]
        for edge in basic_block.edges:
            edge.arguments = [resolve(register) for register in edge.arguments]


def _join_chains(basic_blocks: list[BasicBlock]) -> None:
    incoming = incoming_edges(basic_blocks)
    absorbed = set()
    for basic_block in basic_blocks:
        while (
            basic_block not in absorbed
            and len(basic_block.edges) == 1
            and not basic_block.is_blocking
        ):
            following = basic_block.edges[0].target
            if following.is_blocking or len(incoming[following]) != 1:
                break
            basic_block.instructions += following.instructions
            basic_block.entered += following.entered
            basic_block.end, basic_block.edges = following.end, following.edges
            absorbed.add(following)


def flatten(function: Operation, symbols: Mapping[str, Operation]) -> FlatFunction:
    """`function` holds no `scf`, and `symbols` is `symbols_of` its module."""
    _check_calls(function, symbols)
    inliner = _Inliner(symbols)
    body = inliner.inline(function)
    # A fresh entry, since `cf` may branch to the function's first block.
    parameters = [inliner.new_register(inliner.types[register]) for register in body.parameters]
    entry = BasicBlock(parameters, edges=[Edge(body, list(parameters))])
    reachable = reverse_postorder(entry, BasicBlock.successors)
    _remove_trivial_parameters(reachable)
    _join_chains(reachable)
    basic_blocks = schedule(entry, lambda register: inliner.new_register(inliner.types[register]))
    flat = FlatFunction(function, basic_blocks, inliner.constants, inliner.types)
    for instruction in flat.instructions():
        if instruction.op.dialect_name() == "ref":
            pointers = [s for s in instruction.operands if isinstance(flat.types[s], PointerType)]
            instruction.origins = [flat.origin_of(pointer) for pointer in pointers]
    find_live_registers(basic_blocks, {instruction.results[0] for instruction in inliner.constants})
    return flat
