"""What the checker can tell about a kernel before it runs."""

from collections.abc import Iterator
from functools import cached_property

from musair.dialects import musa, ref
from musair.dialects.musa import PointerType, Space
from musair.dialects.musa.data_layout import member_at
from musair.dialects.ref.copies import COPIES
from musair.dialects.traits import AccessesMemory, ViewLike
from musair.flat.control_flow import BasicBlock, Instruction, incoming_edges
from musair.flat.functions import FlatFunction
from musair.flat.polling import backward_slice, value_sources
from musair.runtime.shadow import AccessKind
from musair.support.graphs import reverse_postorder
from musair.upstream import arith

# Where a pointer comes from: (kernel parameter, byte offset), a symbol's name, or None if unknown.
Root = tuple[int, int] | str | None

_NEVER_GLOBAL = (Space.SHARED, Space.LOCAL, Space.UBUF)
_WORK = (ref.AtomicOp, ref.AtomicCasOp, ref.PrintOp, ref.BoxCopyOp, ref.TensorCopyOp)
_ASYNCHRONOUS = (*COPIES, ref.MmaAsyncOp, ref.ConvAsyncOp, ref.PhaseInitOp)


def _global_accesses(instruction: Instruction) -> list[tuple[int, AccessKind]]:
    """The pointers through which `instruction` may reach global memory, and how."""
    op = instruction.op
    # A volatile access counts as an atomic one, which conflicts with no more than a plain one.
    if access := op.get_trait(AccessesMemory):
        kind = AccessKind.ATOMIC_WRITE if op.results else AccessKind.WRITE
        pointer = instruction.operands[op.operands.index(getattr(op, access.reference))]
        return [(pointer, kind if access.written else AccessKind.READ)]
    if isinstance(op, musa.FreeOp):
        return [(instruction.operands[0], AccessKind.WRITE)]
    if not instruction.origins:
        return []
    operands = zip(instruction.operands, op.operands, strict=True)
    pointers = [register for register, value in operands if isinstance(value.type, PointerType)]
    if isinstance(op, ref.TensorCopyOp | ref.TensorIm2colOp):
        # A descriptor starts with its tensor's address, so it is followed as a pointer is.
        pointers = [instruction.operands[op.operands.index(op.descriptor)]]
    is_load = isinstance(op, COPIES) and op.barrier is not None
    only_reads = is_load or isinstance(op, ref.PrintOp)
    return [(pointer, AccessKind.READ if only_reads else AccessKind.WRITE) for pointer in pointers]


class KernelFacts:
    def __init__(self, flat: FlatFunction) -> None:
        self._flat = flat
        self._sources = value_sources(flat)
        instructions = list(flat.instructions())
        self.has_fences = any(
            isinstance(instruction.op, ref.FenceOp) for instruction in instructions
        )
        self.has_barriers = any(
            isinstance(instruction.op, ref.BarrierOp) for instruction in instructions
        )
        self.is_asynchronous = any(
            isinstance(instruction.op, _ASYNCHRONOUS) for instruction in instructions
        )
        self.seeds = {load for instruction in instructions for load in self._seeds_of(instruction)}
        self.global_accesses = {
            (root, kind)
            for instruction in instructions
            for pointer, kind in _global_accesses(instruction)
            for root in self._roots(pointer)
        }
        self._bypasses: dict[Instruction, set[int]] = {}

    def _roots(self, pointer: int) -> Iterator[Root]:
        flat = self._flat
        parameters = flat.basic_blocks[0].parameters
        seen, pending = set(), [pointer]
        while pending:
            register = pending.pop()
            type, instruction = flat.types[register], flat.definitions.get(register)
            if register in seen or (isinstance(type, PointerType) and type.data in _NEVER_GLOBAL):
                continue
            seen.add(register)
            if register in parameters:
                is_address = isinstance(type, PointerType | musa.TensorDescType)
                yield (parameters.index(register), 0) if is_address else None
            elif instruction is None:
                pending += self._sources[register]
            elif instruction.op.has_trait(ViewLike):
                pending.append(instruction.operands[0])
            elif instruction.op_class is arith.SelectOp:
                pending += instruction.operands[1:]
            elif isinstance(instruction.op, musa.SymbolAddressOp):
                yield instruction.op.symbol.root_reference.data
            elif (
                isinstance(instruction.op, musa.ExtractOp) and instruction.operands[0] in parameters
            ):
                _, offset = member_at(
                    instruction.op.aggregate.type, instruction.op.position.get_values()
                )
                yield parameters.index(instruction.operands[0]), offset
            else:
                yield None

    def _same_value(self, a: int, b: int) -> bool:
        first, second = self._flat.definitions.get(a), self._flat.definitions.get(b)
        if a == b or first is None or second is None:
            return a == b
        return (
            (first.op_class, first.op.properties) == (second.op_class, second.op.properties)
            and not isinstance(first.op, ref.AllocOp | ref.AtomicOp | ref.AtomicCasOp)
            and all(map(self._same_value, first.operands, second.operands))
        )

    def _seeds_of(self, swap: Instruction) -> Iterator[Instruction]:
        """The plain loads that only guess what a compare-and-swap of the same address will find."""
        if isinstance(swap.op, ref.AtomicCasOp):
            pointer, expected = swap.operands[:2]
            for register in backward_slice(self._flat, [expected], through_memory_ops=False):
                load = self._flat.definitions.get(register)
                is_load = load is not None and isinstance(load.op, ref.LoadOp)
                if load and is_load and self._same_value(load.operands[0], pointer):
                    yield load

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
