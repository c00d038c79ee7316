"""What the checker can tell about a kernel before it runs."""

from collections.abc import Iterator
from functools import cached_property

from musair.dialects import musa, ref
from musair.dialects.musa import PointerType, Space
from musair.dialects.musa.data_layout import member_at
from musair.dialects.ref.copies import COPIES
from musair.flat.control_flow import BasicBlock, Step, incoming_edges
from musair.flat.functions import FlatFunction
from musair.flat.polling import backward_slice, value_sources
from musair.runtime.shadow import AccessKind
from musair.support.graphs import reverse_postorder

# Where a pointer comes from: (kernel parameter, byte offset), a symbol's name, or None if unknown.
Root = tuple[int, int] | str | None

_NEVER_GLOBAL = (Space.SHARED, Space.LOCAL, Space.UBUF)
_PASS_THROUGH = ("musa.ptr_add", "musa.ptr_cast", "musa.int_to_ptr", "musa.ptr_to_int")
_WORK = (ref.AtomicOp, ref.AtomicCasOp, ref.PrintOp, ref.BoxCopyOp, ref.TensorCopyOp)
_ASYNCHRONOUS = (*COPIES, ref.MmaAsyncOp, ref.ConvAsyncOp, ref.PhaseInitOp)


def _global_accesses(step: Step) -> Iterator[tuple[int, AccessKind]]:
    """The pointers through which `step` may reach global memory, and how."""
    op = step.op
    if isinstance(op, ref.BoxCopyOp | ref.Im2colCopyOp):
        pointer, kind = op.base, AccessKind.WRITE if op.barrier is None else AccessKind.READ
    elif isinstance(op, ref.TensorCopyOp | ref.TensorIm2colOp):
        # A descriptor starts with its tensor's address, so it is followed as a pointer is.
        pointer, kind = op.descriptor, AccessKind.WRITE if op.barrier is None else AccessKind.READ
    elif isinstance(op, ref.LoadOp | ref.GatherOp):
        pointer, kind = op.pointer, AccessKind.READ
    elif isinstance(op, ref.StoreOp | ref.ScatterOp):
        pointer, kind = op.pointer, AccessKind.WRITE
    elif isinstance(op, ref.AtomicOp | ref.AtomicCasOp):
        pointer, kind = op.pointer, AccessKind.ATOMIC_WRITE
    elif isinstance(op, musa.FreeOp):
        pointer, kind = op.memory, AccessKind.WRITE
    elif isinstance(op, ref.PrintOp):
        yield from ((slot, AccessKind.READ) for slot in step.operands[len(op.operands) :])
        return
    else:
        return
    # A volatile access counts as an atomic one, which conflicts with no more than a plain one.
    yield step.operands[op.operands.index(pointer)], kind


class KernelFacts:
    def __init__(self, flat: FlatFunction) -> None:
        self._flat = flat
        self._sources = value_sources(flat)
        steps = list(flat.steps())
        self.has_fences = any(isinstance(step.op, ref.FenceOp) for step in steps)
        self.has_barriers = any(isinstance(step.op, ref.BarrierOp) for step in steps)
        self.is_asynchronous = any(isinstance(step.op, _ASYNCHRONOUS) for step in steps)
        self.seeds = {load for step in steps for load in self._seeds_of(step)}
        self.global_accesses = {
            (root, kind)
            for step in steps
            for pointer, kind in _global_accesses(step)
            for root in self._roots(pointer)
        }
        self._bypasses: dict[Step, set[int]] = {}

    def _roots(self, pointer: int) -> Iterator[Root]:
        flat = self._flat
        parameters = flat.basic_blocks[0].parameters
        seen, pending = set(), [pointer]
        while pending:
            slot = pending.pop()
            type, step = flat.types[slot], flat.definitions.get(slot)
            if slot in seen or (isinstance(type, PointerType) and type.data in _NEVER_GLOBAL):
                continue
            seen.add(slot)
            if slot in parameters:
                is_address = isinstance(type, PointerType | musa.TensorDescType)
                yield (parameters.index(slot), 0) if is_address else None
            elif step is None:
                pending += self._sources[slot]
            elif step.op.name in _PASS_THROUGH:
                pending.append(step.operands[0])
            elif step.op.name == "arith.select":
                pending += step.operands[1:]
            elif isinstance(step.op, musa.SymbolAddressOp):
                yield step.op.symbol.root_reference.data
            elif isinstance(step.op, musa.ExtractOp) and step.operands[0] in parameters:
                _, offset = member_at(step.op.aggregate.type, step.op.position.get_values())
                yield parameters.index(step.operands[0]), offset
            else:
                yield None

    def _same_value(self, a: int, b: int) -> bool:
        first, second = self._flat.definitions.get(a), self._flat.definitions.get(b)
        if a == b or first is None or second is None:
            return a == b
        return (
            (first.op.name, first.op.properties) == (second.op.name, second.op.properties)
            and not isinstance(first.op, ref.AllocOp | ref.AtomicOp | ref.AtomicCasOp)
            and all(map(self._same_value, first.operands, second.operands))
        )

    def _seeds_of(self, swap: Step) -> Iterator[Step]:
        """The plain loads that only guess what a compare-and-swap of the same address will find."""
        if isinstance(swap.op, ref.AtomicCasOp):
            pointer, expected = swap.operands[:2]
            for slot in backward_slice(self._flat, [expected], through_memory_ops=False):
                load = self._flat.definitions.get(slot)
                is_load = load is not None and isinstance(load.op, ref.LoadOp)
                if load and is_load and self._same_value(load.operands[0], pointer):
                    yield load

    @cached_property
    def work(self) -> dict[int, Step]:
        """For each segment that has one, an op whose effect other threads or the host can see."""
        flat = self._flat

        def is_work(step: Step) -> bool:
            if isinstance(step.op, ref.StoreOp | ref.ScatterOp):
                return flat.types[step.operands[-1]] != musa.LOCAL_PTR
            return isinstance(step.op, _WORK)

        return {
            s.index: step for s in flat.basic_blocks for step in reversed(s.steps) if is_work(step)
        }

    @cached_property
    def barrier_loops(self) -> dict[Step, range]:
        """The segments of the innermost loop around each block barrier that is in one."""
        basic_blocks = self._flat.basic_blocks
        loops = sorted((each.loop for each in basic_blocks if each.loop), key=len, reverse=True)
        return {
            step: loop
            for loop in loops
            for index in loop
            for step in basic_blocks[index].steps
            if isinstance(step.op, ref.BarrierOp)
        }

    def beyond(self, barrier: Step) -> set[int]:
        """The segments that come after a barrier, and from which there is no way back to it."""
        if barrier not in self._bypasses:
            basic_block = next(each for each in self._flat.basic_blocks if barrier in each.steps)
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
