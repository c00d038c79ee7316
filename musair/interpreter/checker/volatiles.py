"""Which volatile accesses of a kernel act as flags, and which carry data.

`volatile` only makes sure that an access happens. That is enough to wait for another thread, and
not enough to share data with it, so a load is judged by what its value is used for.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from musair.dialects import ref
from musair.dialects.base import constant_int
from musair.dialects.musa import AtomicKind, space_of
from musair.flat.control_flow import BasicBlock, Instruction, incoming_edges
from musair.flat.functions import FlatFunction
from musair.flat.polling import polling_latches
from musair.interpreter.checker.addresses import NEVER_GLOBAL, Addresses, AnyRoot, pointer_of
from musair.interpreter.checker.manners import ATOMIC_READ, ATOMIC_WRITE, Manner, Role
from musair.runtime.shadow import AccessKind
from musair.support.graphs import Dominators, reachable
from musair.upstream import arith

_EXIT = -1
_EQUALITIES = {arith.CmpiOp: (0, 1), arith.CmpfOp: (1, 6, 8, 13)}
_UNCHANGED_BY_ZERO = (AtomicKind.ADD, AtomicKind.SUB, AtomicKind.OR, AtomicKind.XOR)


def is_volatile(instruction: Instruction) -> bool:
    op = instruction.op
    return isinstance(op, ref.LoadOp | ref.StoreOp) and op.is_strong and op.order is None


def _reads_atomically(instruction: Instruction) -> bool:
    op = instruction.op
    is_load = isinstance(op, ref.LoadOp) and op.order is not None
    return is_load or isinstance(op, ref.AtomicOp | ref.AtomicCasOp)


def only_polls(instruction: Instruction) -> bool:
    """`atomicAdd(p, 0)` is how code spells an atomic load."""
    op = instruction.op
    is_update = isinstance(op, ref.AtomicOp) and op.kind.data in _UNCHANGED_BY_ZERO
    return is_update and constant_int(op.operands[1]) == 0


def _deciders(basic_blocks: list[BasicBlock]) -> dict[int, set[int]]:
    """For each basic block, those whose branch decides whether it runs."""
    before = {
        block.index: [source.index for source, _ in edges]
        for block, edges in incoming_edges(basic_blocks).items()
    }
    before[_EXIT] = [block.index for block in basic_blocks if not block.edges]
    joins = Dominators(_EXIT, before.__getitem__).parents
    deciders = defaultdict(set)
    for block in basic_blocks:
        for edge in block.edges if len(block.edges) > 1 else ():
            at = edge.target.index
            while at not in (joins.get(block.index), _EXIT):
                deciders[at].add(block.index)
                at = joins.get(at, _EXIT)
    return deciders


class VolatileUses:
    def __init__(self, flat: FlatFunction, addresses: Addresses, *, releases: bool) -> None:
        self._flat = flat
        self._releases = releases
        self._addresses = addresses
        self._deciders = _deciders(flat.basic_blocks)
        self._places = {s: block.index for block in flat.basic_blocks for s in block.instructions}
        volatile = list(filter(is_volatile, self._places))
        self._loads = {each.results[0]: each for each in volatile if each.results}
        self._stores = [each for each in volatile if not each.results]
        self._atomics = list(filter(_reads_atomically, self._places))
        deciding = set(self._slice(self._exit_conditions(), through_branches=True))
        self._polls = self._loads_in(deciding)
        # The loads and atomics whose value decides whether a waiting loop goes on.
        self.polls = self._polls | {each for each in self._atomics if each.results[0] in deciding}

    def _loads_in(self, registers: Iterable[int]) -> set[Instruction]:
        return {self._loads[register] for register in registers if register in self._loads}

    def _conditions(self, indices: Iterable[int]) -> list[int]:
        blocks = (self._flat.basic_blocks[index] for index in indices)
        return [block.end.operands[0] for block in blocks if block.end and block.edges]

    def _exit_conditions(self) -> Iterator[int]:
        """Of the loops that read volatile memory or use an atomic."""
        for latch in polling_latches(self._flat):
            loop = set(latch.loop or ())
            exits = [
                index
                for index in loop
                if any(
                    edge.target.index not in loop for edge in self._flat.basic_blocks[index].edges
                )
            ]
            within = {index: self._deciders[index] & loop for index in loop}
            yield from self._conditions(reachable(exits, within.__getitem__))

    @cached_property
    def _stores_by_buffer(self) -> dict[AnyRoot, list[Instruction]]:
        """Of shared and local memory, through which one thread may hand on what it has polled."""
        stores = defaultdict(list)
        for store in self._places:
            if isinstance(store.op, ref.StoreOp):
                is_own = space_of(store.op.pointer.type) in NEVER_GLOBAL
                for root in self._addresses.roots(store):
                    if is_own or not isinstance(root, tuple | str | None):
                        stores[root].append(store)
        return stores

    @cached_property
    def _chosen_by(self) -> dict[int, list[int]]:
        """For each parameter of a join, the branches that choose its value."""
        blocks = self._flat.basic_blocks
        headers = {block.loop[0] for block in blocks if block.loop}
        chosen_by: dict[int, list[int]] = {}
        for block, edges in incoming_edges(blocks).items():
            if block.parameters and block.index not in headers:
                deciders = reachable(
                    (source.index for source, _ in edges), self._deciders.__getitem__
                )
                chosen_by |= dict.fromkeys(block.parameters, self._conditions(deciders))
        return chosen_by

    def _slice(self, registers: Iterable[int], *, through_branches: bool) -> list[int]:
        """All that `registers` depend on, also by way of shared and local memory."""

        def sources(register: int) -> Iterator[int]:
            yield from self._addresses.sources.get(register, ())
            if through_branches:
                yield from self._chosen_by.get(register, ())
            load = self._flat.definitions.get(register)
            for root in self._addresses.roots(load) if load and load.op_class is ref.LoadOp else ():
                for store in self._stores_by_buffer.get(root, ()):
                    yield store.operands[0]
                    if through_branches:
                        yield from self._conditions(self._deciders[self._places[store]])

        return reachable(registers, sources)

    def _operands_of(self, register: int) -> list[int]:
        return reachable([register], lambda each: self._addresses.sources.get(each, ()))

    def _is_one_cell(self, load: Instruction) -> bool:
        """Whether all threads of a block would load from one address."""
        inputs = map(self._flat.definitions.get, self._operands_of(pointer_of(load)))
        return not any(
            each and each.op_class in (ref.ThreadIdOp, ref.LinearThreadIdOp) for each in inputs
        )

    def _flag_reads(self) -> set[Instruction]:
        """Polls, other loads of what is polled, and tests that look like those of a flag.

        Any load may decide a branch, so it takes a further sign: a fence or an atomic to go with
        it, or one cell for all threads.
        """
        address = self._addresses.address
        polled, atomic = set(map(address, self._polls)), set(map(address, self._atomics))
        branches = self._conditions(range(len(self._flat.basic_blocks)))
        tests = self._loads_in(self._slice(branches, through_branches=False))
        return {load for load in self._loads.values() if address(load) in polled} | {
            load
            for load in tests
            if self._releases or address(load) in atomic or self._is_one_cell(load)
        }

    @cached_property
    def _comparisons(self) -> dict[tuple[int, int], bool]:
        """By an address and a value that its load is compared with: whether it is for equality."""
        found = {}
        for each in self._places:
            if isinstance(op := each.op, arith.CmpiOp | arith.CmpfOp):
                for loaded, other in (each.operands, reversed(each.operands)):
                    if loaded in self._loads:
                        key = (
                            self._addresses.address(self._loads[loaded]),
                            self._addresses.value(other),
                        )
                        found[key] = op.predicate.value.data in _EQUALITIES[type(op)]
        return found

    def roles(self) -> dict[Instruction, Role]:
        address, flags = self._addresses.address, self._flag_reads()
        readers = {*flags, *self._atomics}
        # Data that is handed over with a flag is ordered in a way that streams do not see.
        outside = AccessKind.ATOMIC_READ if readers else AccessKind.READ
        roles = {
            load: ATOMIC_READ if load in flags else Role(Manner.VOLATILE_READ, outside)
            for load in self._loads.values()
        }
        flagged = {root for each in readers for root in self._addresses.roots(each)}
        constants = {each.results[0] for each in self._flat.constants}
        folded: set[int] = set()
        for store in self._stores:
            value = store.operands[0]
            used = self._loads_in(self._operands_of(value))
            own = [load for load in used if address(load) == address(store)]
            is_equality = self._comparisons.get((address(store), self._addresses.value(value)))
            # `if (x > *p) *p = x` is an update too, but not with a constant, as in `*p < 1`.
            is_extremum = is_equality is False and value not in constants
            roots = self._addresses.roots(store)
            folded |= {
                address(load)
                for load in used
                if load not in own and self._addresses.roots(load) == roots
            }
            if (own or is_extremum) and not is_equality:
                roles[store] = Role(Manner.VOLATILE_UPDATE, AccessKind.ATOMIC_WRITE)
                for load in own:
                    if self._places[load] == self._places[store] and load not in self.polls:
                        roles[load] = roles[load]._replace(manner=None)
            elif flagged and (roots & flagged or None in roots | flagged):
                roles[store] = ATOMIC_WRITE
            else:
                # It may be the flag of another launch or of the host.
                roles[store] = Role(
                    Manner.VOLATILE_WRITE, AccessKind.ATOMIC_WRITE, bool(is_equality)
                )
        for load in self._loads.values():
            if address(load) in folded and roles[load].manner is Manner.VOLATILE_READ:
                roles[load] = roles[load]._replace(is_folded=True)
        return roles
