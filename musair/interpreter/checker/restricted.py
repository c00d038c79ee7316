"""Which accesses go through restricted pointers, and which of those a launch may make aliases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from musair.analysis.accesses import access_of
from musair.analysis.dataflow import forwarded
from musair.dialects import musa, ref
from musair.dialects.hints import RESTRICT
from musair.dialects.musa.data_layout import member_at
from musair.dialects.traits import ViewLike, enclosing_function
from musair.flat.control_flow import BasicBlock, CallPath, Instruction
from musair.flat.functions import FlatFunction
from musair.flat.polling import backward_slice
from musair.runtime.device import Launch
from musair.support.graphs import Dominators, reachable
from musair.upstream import arith


class Base(NamedTuple):
    """What a pointer is computed from: a symbol, a value, or the member at `offset` of one."""

    source: SSAValue | str
    offset: int = 0

    @property
    def parameter(self) -> int | None:
        block = getattr(self.source, "owner", None)
        is_entry = isinstance(block, Block) and block.prev_block is None
        return getattr(self.source, "index", None) if is_entry else None

    @property
    def is_traced(self) -> bool:
        """Any other, such as a pointer from memory, may be a copy of any pointer."""
        source = self.source
        is_buffer = isinstance(getattr(source, "owner", None), ref.AllocOp | ref.DynamicSharedOp)
        return isinstance(source, str) or is_buffer or self.parameter is not None

    def describe(self) -> str:
        name = self.source if isinstance(self.source, str) else self.source.name_hint
        return f"'{name}'" if name or self.parameter is None else f"parameter {self.parameter}"


def _sources(value: SSAValue) -> list[SSAValue]:
    """The values that this one is, or leads into the same allocation as."""
    if isinstance(owner := value.owner, Block):
        branches = (use.operation for use in owner.uses)
        return [given for op in branches for given, taken in forwarded(op) if taken is value]
    if owner.has_trait(ViewLike) or isinstance(owner, musa.PoisonOp):
        return [owner.operands[0]]
    return [owner.lhs, owner.rhs] if isinstance(owner, arith.SelectOp) else []


def _bases(pointer: SSAValue) -> set[Base]:
    found = set()
    for value in reachable([pointer], _sources):
        owner = value.owner
        if isinstance(owner, musa.SymbolAddressOp):
            found.add(Base(owner.symbol.root_reference.data))
        elif isinstance(owner, musa.ExtractOp) and Base(owner.aggregate).parameter is not None:
            _, offset = member_at(owner.aggregate.type, owner.position.get_values())
            found.add(Base(owner.aggregate, offset))
        elif not _sources(value) and not isinstance(owner, arith.ConstantOp | ref.UndefOp):
            found.add(Base(value))
    return found


def _by_caller(bases: set[Base], path: CallPath) -> Iterator[tuple[CallPath, set[Base]]]:
    """What the bases are in their own function, and then in each that calls it."""
    yield path, bases
    while path:
        call, path = path
        bases = {
            outer if outer is base else outer._replace(offset=outer.offset + base.offset)
            for base in bases
            for outer in (
                [base] if base.parameter is None else _bases(call.operands[base.parameter])
            )
        }
        yield path, bases


def _restricted(function: Operation) -> set[Base]:
    hints = getattr(function.properties.get("arg_attrs"), "data", ())
    parameters = zip(function.regions[0].blocks[0].args, hints, strict=False)
    return {Base(parameter) for parameter, own in parameters if RESTRICT in own.data}


@dataclass(eq=False)
class Promise:
    """The kernel, or one inlined call, with restricted parameters. It holds while that runs."""

    function: Operation
    path: CallPath
    restricted: set[Base]
    accesses: dict[Instruction, Base] = field(default_factory=dict)
    written: set[Base] = field(default_factory=set)

    @cached_property
    def in_kernel(self) -> dict[Base, set[Base]]:
        """What each base that is accessed comes from."""
        return {b: list(_by_caller({b}, self.path))[-1][1] for b in set(self.accesses.values())}

    def rivals(self, launch: Launch) -> dict[Base, list[Base]]:
        """For each base, those that may reach the same allocation against the promise."""
        memory = {
            base: {_memory(each, launch) for each in sources} - {None}
            for base, sources in self.in_kernel.items()
        }
        found = defaultdict(list)
        for pair in permutations(memory, 2):
            matters = not self.restricted.isdisjoint(pair) and not self.written.isdisjoint(pair)
            if matters and memory[pair[0]] & memory[pair[1]]:
                found[pair[0]].append(pair[1])
        return found


def _memory(base: Base, launch: Launch) -> object:
    """Equal for the bases of a kernel that lead into one allocation."""
    if isinstance(base.source, str):
        image = launch.kernel.image
        is_shared = getattr(image.symbols[base.source], "space", None) is musa.Space.SHARED
        return base.source if is_shared else launch.runtime.symbol(image, base.source)
    if base.parameter is None:
        return ref.DynamicSharedOp if isinstance(base.source.owner, ref.DynamicSharedOp) else base
    address = launch.arguments[base.parameter][base.offset : base.offset + 8]
    return launch.runtime.memory.find(int.from_bytes(address, "little"))


class RestrictedPointers:
    def __init__(self, flat: FlatFunction) -> None:
        self._flat = flat
        self._promises: dict[CallPath, Promise] = {}
        self._slices: dict[Instruction, set[int]] = {}
        for instruction in flat.instructions():
            if access := access_of(instruction.op):
                self._note(instruction, access.reference, writes=access.written is not None)

    @property
    def promises(self) -> list[Promise]:
        return [each for each in self._promises.values() if each.accesses]

    def _note(self, instruction: Instruction, pointer: SSAValue, *, writes: bool) -> None:
        promises, op, path = [], instruction.op, instruction.calls
        while True:
            if path not in self._promises:
                function = enclosing_function(op)
                assert function is not None
                self._promises[path] = Promise(function, path, _restricted(function))
            promises.append(self._promises[path])
            if not path:
                break
            op, path = path
        if not any(promise.restricted for promise in promises):
            return
        levels = _by_caller(_bases(pointer), instruction.calls)
        for promise, (_, bases) in zip(promises, levels, strict=True):
            # One that may come from either of two pointers is laid to neither.
            if promise.restricted and len(bases) == 1 and (base := next(iter(bases))).is_traced:
                promise.accesses[instruction] = base
                promise.written |= bases if writes else set()

    def depends_on(self, store: Instruction, load: Instruction) -> bool:
        """Whether the store may need the load's result, so that no compiler can swap the two."""
        if store not in self._slices:
            self._slices[store] = self._slice(store)
        return not self._slices[store].isdisjoint(load.results)

    @cached_property
    def _steering(self) -> dict[BasicBlock, list[int]]:
        """For each basic block, the selectors of the branches that every way to it passes."""
        entry = self._flat.basic_blocks[0]
        found: dict[BasicBlock, list[int]] = {entry: []}
        for basic_block, parent in Dominators(entry, BasicBlock.successors).parents.items():
            found[basic_block] = found[parent] + (parent.end.operands if parent.end else [])
        return found

    def _slice(self, store: Instruction) -> set[int]:
        flat = self._flat
        home = next(each for each in flat.basic_blocks if store in each.instructions)
        registers = backward_slice(flat, [*store.operands, *self._steering[home]])
        # A value may also get there through local or shared memory.
        parked = [
            (instruction, access)
            for instruction in flat.instructions()
            if (access := access_of(instruction.op))
            and flat.types[instruction.origins[-1]] != musa.GLOBAL_PTR
        ]
        if any(registers.intersection(instruction.results) for instruction, _ in parked):
            writes = (instruction for instruction, access in parked if access.written)
            registers |= backward_slice(flat, (r for each in writes for r in each.operands))
        joins = (each for each in flat.basic_blocks if registers.intersection(each.parameters))
        return registers | backward_slice(flat, (r for each in joins for r in self._steering[each]))
