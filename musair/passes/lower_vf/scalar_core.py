"""A `vf.kernel` becomes a `simt.kernel` in which thread 0 plays the scalar core.

All threads must reach each `vf.call` together, so all follow the control flow that leads to one.
Every other op runs in thread 0 alone, unless all threads can work out the same result. Where the
others need one of its values, it goes through shared memory.
"""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import IntegerAttr, MemRefType, i8, i32, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator

from musair.analysis.dataflow import steering_operands
from musair.analysis.effects import effects, may_run_early
from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import FaultKind
from musair.dialects import musa, ref, simt, vf
from musair.dialects.base import Mixed
from musair.dialects.musa.data_layout import member_at
from musair.dialects.traits import MAX_THREADS_ATTRIBUTE
from musair.rewrite.builder import Builder, folded
from musair.rewrite.parallel_loops import serialize_parallel_loops
from musair.upstream import arith, func, scf
from musair.upstream.locations import error_at


def _is_memref(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType)


def _bound(call: vf.CallOp, index: ModuleIndex) -> int:
    callee = index.callee(call)
    assert isinstance(callee, vf.FuncOp)
    return callee.launch_bound


def _most_threads(call: vf.CallOp, bound: int) -> int:
    return min(bound, prod(max(1, extent or bound) for extent in call.known("threads")))


def _calls_in(kernel: Operation, index: ModuleIndex) -> dict[vf.CallOp, int]:
    """Each call, with its launch bound."""
    return {op: _bound(op, index) for op in kernel.walk() if isinstance(op, vf.CallOp)}


def _block_size(calls: dict[vf.CallOp, int]) -> int:
    return max((_most_threads(call, bound) for call, bound in calls.items()), default=1)


def final_functions(index: ModuleIndex) -> set[str]:
    """The functions of which every call ends its kernel and starts all of the kernel's threads.

    Their threads are a whole block that nobody waits for, so one that returns has exited.
    """
    final: dict[str, bool] = {}
    for _, kernel in index.find(vf.KernelOp):
        calls = _calls_in(kernel, index)
        threads = _block_size(calls)
        for call in calls:
            name = call.callee.root_reference.data
            is_whole = prod(extent or 0 for extent in call.known("threads")) == threads
            is_last = isinstance(call.next_op, vf.ReturnOp)
            final[name] = final.get(name, True) and is_whole and is_last
    return {name for name, is_final in final.items() if is_final}


class _ScalarCore:
    def __init__(
        self, kernel: vf.KernelOp, calls: dict[vf.CallOp, int], threads: int, final: set[str]
    ) -> None:
        entry = kernel.body.blocks[0]
        assert entry.first_op is not None
        self.calls, self.threads, self.final = calls, threads, final
        self.builder = Builder(entry.first_op, entry=entry)
        self.number = self.builder.pure(simt.ThreadIdOp(musa.Axis.X))
        self.is_leader = self.builder.compare("eq", self.number, 0)
        self.number.name_hint, self.is_leader.name_hint = "thread", "is_scalar_core"
        # The values that every thread has. Others are undefined outside thread 0.
        self.common: set[SSAValue] = set(entry.args)
        self.prologue = {self.number.owner, self.is_leader.owner}
        self.around_calls: set[Operation] = set()
        for call in calls:
            op: Operation | None = call
            while op is not None and op is not kernel:
                self.around_calls.add(op)
                op = op.parent_op()

    def _is_common(self, value: SSAValue) -> bool:
        # A memref cannot be sent, so all threads make each. A local one is the thread's own.
        if _is_memref(value):
            return musa.space_of(value.type) not in (musa.Space.LOCAL, musa.Space.HOST)
        return value in self.common

    def _is_computable(self, op: Operation) -> bool:
        if op.regions or not op.results or not all(map(self._is_common, op.operands)):
            return False
        return may_run_early(op) if op.operands else effects(op) == frozenset()

    def spread(self, region: Region) -> None:
        for block in region.blocks:
            alone: list[Operation] = []
            for op in [op for op in block.ops if op not in self.prologue]:
                if self._is_computable(op):
                    self.common.update(op.results)
                    if alone:
                        block.insert_op_before(block.detach_op(op), alone[0])
                elif (
                    op in self.around_calls
                    or op.has_trait(IsTerminator)
                    or any(map(_is_memref, op.results))
                ):
                    self._confine(alone)
                    alone = []
                    self._run_in_all(op)
                else:
                    alone.append(op)

    def _confine(self, ops: Sequence[Operation]) -> None:
        """Leaves these neighbouring ops to thread 0."""
        if not ops or self.threads == 1:
            return
        inside = {each for op in ops for each in op.walk()}
        results = [result for op in ops for result in op.results]
        leaving = [r for r in results if any(use.operation not in inside for use in r.uses)]
        unknown = [simt.UndefOp(value.type) for value in leaving]
        others = Region(Block([*unknown, scf.YieldOp(*unknown)])) if leaving else Region()
        own = Block([scf.YieldOp()])
        self.builder.cursor = ops[0]
        types = [value.type for value in leaving]
        guard = self.builder.insert(scf.IfOp(self.is_leader, types, Region(own), others))
        for value, result in zip(leaving, guard.results, strict=True):
            result.name_hint = value.name_hint
            value.replace_uses_with_if(result, lambda use: use.operation not in inside)
        assert own.last_op is not None and guard.parent is not None
        own.insert_ops_before([guard.parent.detach_op(op) for op in ops], own.last_op)
        own.last_op.operands = leaving

    def _send(self, op: Operation, values: Sequence[SSAValue]) -> bool:
        """Has thread 0 send those of `op`'s operands that only it has. Says if there were any."""
        builder = self.builder
        builder.cursor = op
        missing = [v for v in dict.fromkeys(values) if not _is_memref(v) and not self._is_common(v)]
        if not missing or self.threads == 1:
            return False
        message = musa.StructType([value.type for value in missing])
        type = MemRefType(i8, [musa.size_of(message)], memory_space=musa.Space.SHARED.memref_space)
        mailbox = builder.pure(musa.PointerOfOp(builder.pure(simt.SharedOp(type, label="vf"))))
        offsets = [member_at(message, [place])[1] for place in range(len(missing))]
        slots = [
            builder.pure(musa.PtrAddOp(mailbox, builder.value(offset))) if offset else mailbox
            for offset in offsets
        ]
        stores = Block([*map(simt.StoreOp, missing, slots), scf.YieldOp()])
        builder.insert(scf.IfOp(self.is_leader, (), Region(stores)))
        builder.insert(simt.BarrierOp())
        received = {
            value: builder.insert(simt.LoadOp(slot, value.type)).result
            for value, slot in zip(missing, slots, strict=True)
        }
        op.operands = [received.get(operand, operand) for operand in op.operands]
        return True

    def _run_in_all(self, op: Operation) -> None:
        if isinstance(op, func.CallOp):
            raise error_at(op, "on the scalar core a call cannot give a memref; return a pointer")
        if isinstance(op, vf.CallOp):
            self._start_threads(op)
            return
        is_control = op.regions or op.has_trait(IsTerminator)
        if self._send(op, steering_operands(op) if is_control else op.operands):
            # In a loop, thread 0 must not overwrite what others have yet to read.
            self.builder.insert(simt.BarrierOp())
        if isinstance(op, scf.ForOp):
            self.common.add(op.body.block.args[0])
        for region in op.regions:
            self.spread(region)
        if isinstance(op, vf.ReturnOp):
            self.builder.insert(simt.ReturnOp())
            Rewriter.erase_op(op)

    def _check_extents(self, extents: Sequence[Mixed], bound: int) -> None:
        """Each extent is checked too, so that their product cannot wrap."""
        builder, valid = self.builder, self.builder.value(1, self.is_leader.type)
        for number in (*extents, builder.product(extents)):
            fits = builder.compare("ult", builder.add(number, -1), bound)
            valid = builder.binary(arith.AndIOp, valid, fits)
        shape = " x ".join("{}" for _ in extents)
        message = f"the call starts {shape} threads, but must start between 1 and {bound}"
        values = [builder.value(extent) for extent in extents]
        builder.insert(ref.CheckOp(valid, FaultKind.INVALID_LAUNCH, message, values))

    def _start_threads(self, call: vf.CallOp) -> None:
        builder, bound = self.builder, self.calls[call]
        if not self._send(call, call.operands):
            builder.insert(simt.BarrierOp())
        given = [folded(extent) for extent in call.mixed("threads")]
        known = [extent for extent in given if isinstance(extent, int) and extent > 0]
        if len(known) < len(given) or prod(known) > bound:
            self._check_extents(given, bound)
        extents = [
            extent if isinstance(extent, int) else builder.once(arith.IndexCastOp, extent, i32)
            for extent in (*given, 1, 1)[:3]
        ]
        count = builder.product(extents)
        arguments = [*call.arguments, *(builder.value(extent, i32) for extent in extents)]
        start: Operation = func.CallOp(call.callee, arguments, ())
        if count != self.threads:
            is_started = builder.compare("ult", self.number, count)
            start = scf.IfOp(is_started, (), Region(Block([start, scf.YieldOp()])))
        builder.insert(start)
        if call.callee.root_reference.data not in self.final:
            builder.insert(simt.BarrierOp())
        Rewriter.erase_op(call)


def lower_kernel(kernel: vf.KernelOp, index: ModuleIndex, final: set[str]) -> int:
    """Gives the number of threads that the new kernel must be launched with."""
    serialize_parallel_loops(kernel)
    calls = _calls_in(kernel, index)
    threads = _block_size(calls)
    core = _ScalarCore(kernel, calls, threads, final)
    core.spread(kernel.body)
    core.builder.sweep()
    lowered = simt.KernelOp.taking_over(kernel)
    lowered.attributes[MAX_THREADS_ATTRIBUTE] = IntegerAttr(threads, i64)
    Rewriter.replace_op(kernel, lowered)
    return threads
