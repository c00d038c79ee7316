"""A `vf.func` becomes a device function that the first threads of a larger block call."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, UnitAttr, i32
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from musair.analysis.symbols import ModuleIndex
from musair.diagnostics import MusairWarning
from musair.dialects import musa, simt, vf
from musair.dialects.common.thread_ops import ReturnBase
from musair.dialects.hints import INLINE
from musair.dialects.traits import DEVICE_ATTRIBUTE, MAX_THREADS_ATTRIBUTE
from musair.hardware.targets import LANE_GROUP
from musair.passes.lower_vf.stack_checks import insert_stack_checks
from musair.rewrite.builder import Builder, replace_results
from musair.rewrite.cloning import MAX_OPS, shared_buffers_in
from musair.rewrite.inlining import inlined_sizes, splice
from musair.rewrite.remarks import warn
from musair.upstream import arith, func
from musair.upstream.locations import error_at, position_of

_AXES = list(musa.Axis)


def check_sizes(index: ModuleIndex) -> None:
    """Refuses a VF function that inlining would make too large."""
    calls = (*index.find(func.CallOp), *index.find(vf.LoadStructOp))
    sizes = inlined_sizes(index, {call for _, call in calls})
    for _, function in index.find(vf.FuncOp):
        if sizes[function] > MAX_OPS:
            raise error_at(function, f"with its calls inlined, this has over {MAX_OPS} ops")


def _inline_calls(function: vf.FuncOp, index: ModuleIndex, copied: set[object]) -> None:
    """Ids, barriers and the stack mean something else here than to a callee's other callers."""
    pending = list(function.walk())
    while pending:
        callee = index.callee(call := pending.pop())
        if not isinstance(call, func.CallOp) or not isinstance(callee, func.FuncOp):
            continue
        for buffer in shared_buffers_in(callee):
            if buffer in copied:
                raise error_at(
                    buffer,
                    "VF code reaches this buffer by several calls; declare it in the vf.kernel "
                    "or vf.func, and pass it on",
                )
            copied.add(buffer)
        if callee.body.blocks:
            body = callee.body.clone()
            pending += (op for op in body.walk() if isinstance(op, func.CallOp))
            splice(call, body)


class _Threads:
    """Makes one call's threads look like a whole block. `extents` are the call's, as i32."""

    def __init__(self, builder: Builder, extents: Sequence[SSAValue], *, is_whole: bool) -> None:
        self.is_whole = is_whole
        self.builder = builder
        self.extents = extents

    def _number(self) -> SSAValue:
        return self.builder.once(simt.ThreadIdOp, musa.Axis.X)

    def _count(self) -> SSAValue:
        return self.builder.value(self.builder.product(self.extents))

    def _coordinate(self, axis: int) -> SSAValue:
        number = self._number()
        for extent in self.extents[:axis]:
            number = self.builder.binary(arith.DivUIOp, number, extent)
        is_last = axis == len(self.extents) - 1
        return number if is_last else self.builder.binary(arith.RemUIOp, number, self.extents[axis])

    def _started_lanes(self) -> SSAValue:
        """The lanes of this group that the call started. The others wait for its end."""
        binary = self.builder.binary
        group_end = binary(arith.AddiOp, binary(arith.OrIOp, self._number(), LANE_GROUP - 1), 1)
        idle = binary(arith.MaxSIOp, binary(arith.SubiOp, group_end, self._count()), 0)
        return binary(arith.ShRUIOp, -1, idle)

    def adapt(self, op: Operation) -> None:
        if isinstance(op, simt.ThreadIdOp | simt.BlockDimOp):
            axis = _AXES.index(op.axis.data)
            is_id = isinstance(op, simt.ThreadIdOp)
            value = self._coordinate(axis) if is_id else self.extents[axis]
            if op.result.type != i32:
                value = self.builder.once(arith.IndexCastOp, value, op.result.type)
            replace_results(op, [value])
        elif isinstance(op, ReturnBase):
            self.builder.insert(func.ReturnOp())
            Rewriter.erase_op(op)
        elif not self.is_whole:
            self._leave_out_idle_threads(op)

    def _leave_out_idle_threads(self, op: Operation) -> None:
        if isinstance(op, simt.BarrierOp | simt.BarrierVoteOp) and op.threads is None:
            op.operands = [*op.operands, self._count()]
        elif isinstance(op, simt.WarpSyncOp | simt.VoteOp | simt.ShuffleOp):
            op.operands[0] = self.builder.binary(arith.AndIOp, op.mask, self._started_lanes())


def lower_function(
    function: vf.FuncOp, index: ModuleIndex, copied: set[object], *, is_final: bool
) -> None:
    """The function gains three parameters: the extents of the call."""
    if INLINE in function.attributes:
        message = f"'{INLINE}' is ignored on a VF function, where the compiler decides"
        warn(MusairWarning(message, position_of(function)))
    _inline_calls(function, index, copied)
    entry = function.body.blocks[0]
    builder = Builder.in_function(function)
    insert_stack_checks(builder, function)
    extents = [entry.insert_arg(i32, len(entry.args)) for _ in _AXES]
    for extent, axis in zip(extents, _AXES, strict=True):
        extent.name_hint = f"threads_{axis}"
    threads = _Threads(builder, extents, is_whole=is_final)
    for op in list(function.body.walk()):
        builder.cursor = op
        threads.adapt(op)
    builder.sweep()

    hints = function.arg_attrs and ArrayAttr([*function.arg_attrs, *[DictionaryAttr({})] * 3])
    body = function.detach_region(function.body)
    lowered = func.FuncOp(
        function.sym_name.data, (entry.arg_types, ()), body, "private", arg_attrs=hints
    )
    lowered.attributes |= function.attributes | {DEVICE_ATTRIBUTE: UnitAttr()}
    for spent in (INLINE, MAX_THREADS_ATTRIBUTE):
        lowered.attributes.pop(spent, None)
    lowered.location = function.location
    Rewriter.replace_op(function, lowered)
