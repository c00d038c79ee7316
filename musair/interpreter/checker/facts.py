"""What the checker can tell about a kernel before it runs."""

from collections.abc import Iterator
from functools import cached_property

from musair.dialects import musa, ref
from musair.dialects.common.atomic_ops import Ordered
from musair.dialects.musa import MemoryOrder, PointerType, Scope
from musair.dialects.ref.copies import COPIES
from musair.dialects.traits import AccessesMemory
from musair.flat.control_flow import BasicBlock, Instruction, incoming_edges
from musair.flat.functions import FlatFunction
from musair.flat.polling import backward_slice
from musair.interpreter.checker import manners
from musair.interpreter.checker.addresses import Addresses, pointer_of
from musair.interpreter.checker.journal import Milestones
from musair.interpreter.checker.manners import Manner, Role
from musair.interpreter.checker.volatiles import VolatileUses, is_volatile, only_polls
from musair.support.graphs import reverse_postorder

_WORK = (ref.AtomicOp, ref.AtomicCasOp, ref.PrintOp, ref.BoxCopyOp, ref.TensorCopyOp)
_ASYNCHRONOUS = (*COPIES, ref.MmaAsyncOp, ref.ConvAsyncOp, ref.PhaseInitOp)
_ATOMICS = (ref.AtomicOp, ref.AtomicCasOp)


def _releases(instruction: Instruction) -> bool:
    op = instruction.op
    if not isinstance(op, ref.FenceOp | Ordered) or isinstance(op, ref.LoadOp):
        return False
    return (op.memory_order or MemoryOrder.RELAXED).releases


class KernelFacts:
    def __init__(self, flat: FlatFunction) -> None:
        self._flat = flat
        self._addresses = Addresses(flat)
        instructions = list(flat.instructions())
        classes = {instruction.op_class for instruction in instructions}
        self.releases = any(map(_releases, instructions))
        self.has_barriers = ref.BarrierOp in classes
        self.has_thread_copies = ref.CopyAsyncOp in classes
        self.is_asynchronous = not classes.isdisjoint(_ASYNCHRONOUS)
        # Whether all accesses are the threads' own, and only barriers order them.
        self.is_plain = not (self.releases or self.has_thread_copies or self.is_asynchronous)
        # Of the ops whose accesses are not plain ones.
        self.roles: dict[Instruction, Role] = {}
        # The reads that a thread may wait with, if it may go on to update what it has read.
        self.polls: set[Instruction] = set()
        self._find_roles(instructions)
        self.global_accesses = {
            (root, manner)
            for instruction in instructions
            for pointer, manner in self._accesses(instruction)
            for root in self._addresses.global_roots(pointer)
        }
        self._bypasses: dict[Instruction, set[int]] = {}

    def _find_roles(self, instructions: list[Instruction]) -> None:
        has_volatiles = any(map(is_volatile, instructions))
        for instruction in instructions:
            op = instruction.op
            if isinstance(op, Ordered) and (isinstance(op, _ATOMICS) or op.order is not None):
                read, write = manners.ATOMIC_READ, manners.ATOMIC_WRITE
                if op.memory_scope is Scope.BLOCK:
                    read, write = manners.BLOCK_READ, manners.BLOCK_WRITE
                reads = isinstance(op, ref.LoadOp) or (has_volatiles and only_polls(instruction))
                self.roles[instruction] = read if reads else write
        if has_volatiles:
            uses = VolatileUses(self._flat, self._addresses, releases=self.releases)
            self.roles |= uses.roles()
            if any(role.manner is Manner.VOLATILE_UPDATE for role in self.roles.values()):
                self.polls = uses.polls
        for instruction in instructions:
            self.roles |= dict.fromkeys(self._seeds_of(instruction), manners.ATOMIC_READ)

    def _accesses(self, instruction: Instruction) -> list[tuple[int, Manner]]:
        """The pointers through which `instruction` may reach global memory, and how."""
        op = instruction.op
        if role := self.roles.get(instruction):
            return [(pointer_of(instruction), role.manner)] if role.manner else []
        if access := op.get_trait(AccessesMemory):
            return [(pointer_of(instruction), Manner.WRITE if access.written else Manner.READ)]
        if isinstance(op, musa.FreeOp):
            return [(instruction.operands[0], Manner.WRITE)]
        if not instruction.origins:
            return []
        operands = zip(instruction.operands, op.operands, strict=True)
        pointers = [register for register, value in operands if isinstance(value.type, PointerType)]
        if isinstance(op, ref.TensorCopyOp | ref.TensorIm2colOp):
            # A descriptor starts with its tensor's address, so it is followed as a pointer is.
            pointers = [instruction.operands[op.operands.index(op.descriptor)]]
        is_load = isinstance(op, COPIES) and op.barrier is not None
        only_reads = is_load or isinstance(op, ref.PrintOp | ref.CopyAsyncOp)
        return [(pointer, Manner.READ if only_reads else Manner.WRITE) for pointer in pointers]

    def _seeds_of(self, swap: Instruction) -> Iterator[Instruction]:
        """The loads that only guess what a compare-and-swap of the same address will find."""
        if isinstance(swap.op, ref.AtomicCasOp):
            address = self._addresses.address
            for register in backward_slice(
                self._flat, [swap.operands[1]], through_memory_ops=False
            ):
                load = self._flat.definitions.get(register)
                if load and isinstance(load.op, ref.LoadOp) and address(load) == address(swap):
                    yield load

    @cached_property
    def milestones(self) -> Milestones:
        return Milestones(self._flat)

    @cached_property
    def work(self) -> dict[int, Instruction]:
        """For each basic block that has one, an op whose effect others or the host can see."""
        flat = self._flat

        def is_work(instruction: Instruction) -> bool:
            if isinstance(instruction.op, ref.StoreOp | ref.ScatterOp):
                return flat.types[instruction.origins[-1]] != musa.LOCAL_PTR
            return isinstance(instruction.op, _WORK)

        return {
            s.index: instruction
            for s in flat.basic_blocks
            for instruction in reversed(s.instructions)
            if is_work(instruction)
        }

    @cached_property
    def barrier_loops(self) -> dict[Instruction, range]:
        """The basic blocks of the innermost loop around each block barrier that is in one."""
        basic_blocks = self._flat.basic_blocks
        loops = sorted((each.loop for each in basic_blocks if each.loop), key=len, reverse=True)
        return {
            instruction: loop
            for loop in loops
            for index in loop
            for instruction in basic_blocks[index].instructions
            if isinstance(instruction.op, ref.BarrierOp)
        }

    def beyond(self, barrier: Instruction) -> set[int]:
        """The basic blocks that come after a barrier, and from which there is no way back to it."""
        if barrier not in self._bypasses:
            basic_block = next(
                each for each in self._flat.basic_blocks if barrier in each.instructions
            )
            incoming = incoming_edges(self._flat.basic_blocks)
            before: set[BasicBlock] = {basic_block}
            pending = [basic_block]
            while pending:
                added = {source for source, _ in incoming[pending.pop()]} - before
                before |= added
                pending += added
            after = reverse_postorder(basic_block, BasicBlock.successors)
            self._bypasses[barrier] = {each.index for each in after if each not in before}
        return self._bypasses[barrier]
