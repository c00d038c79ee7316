"""--inline"""

from collections import Counter
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from musair.analysis.symbols import ModuleIndex
from musair.dialects import tile
from musair.dialects.hints import INLINE, Inline
from musair.rewrite.cloning import MAX_OPS, shared_buffers_in
from musair.rewrite.dead_code import erase_unreachable_code
from musair.rewrite.inlining import inline_calls, is_private
from musair.rewrite.remarks import remark
from musair.rewrite.scf_to_cf import lower_scf
from musair.upstream import func

__all__ = ["InlineCalls"]


@dataclass
class _Summary:
    """What a function will hold once the calls chosen so far are inlined."""

    size: int
    has_scf: bool
    has_branches: bool
    has_shared: bool

    @staticmethod
    def of(function: Operation, ops: list[Operation]) -> "_Summary":
        return _Summary(
            len(ops),
            any(op.dialect_name() == "scf" for op in ops),
            any(len(region.blocks) > 1 for region in function.regions),
            bool(shared_buffers_in(function)),
        )

    def absorb(self, callee: "_Summary") -> None:
        # The callee itself, its return and the call are gone.
        self.size += callee.size - 3
        self.has_scf |= callee.has_scf
        self.has_branches |= callee.has_branches
        self.has_shared |= callee.has_shared


@dataclass(frozen=True)
class InlineCalls(ModulePass):
    """Replaces calls by the bodies of their functions, and erases private functions left unused.

    `musa.inline = "always"` or `"never"` decides. With no hint, a function is inlined if it has at
    most `max_ops` ops, or is private and called once. One that declares shared memory is inlined
    only if it is called once, since its callers share that buffer.
    `--remarks` says why a call stays.

        func.func private @twice(%x: f32) -> f32 attributes {musa.device, musa.inline = "always"}
    """

    name = "inline"

    max_ops: int = 32

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        erase_unreachable_code(op)
        for module in [each for each in op.walk() if isinstance(each, ModuleOp)]:
            self._inline_in(ModuleIndex(module))

    def _inline_in(self, index: ModuleIndex) -> None:
        uses = Counter(callee for caller in index.ops for _, callee in index.calls(caller))
        summaries = {function: _Summary.of(function, ops) for function, ops in index.ops.items()}
        chosen = set()
        for caller in index.callees_first():
            for call, callee in index.calls(caller):
                if not isinstance(call, func.CallOp) or not isinstance(callee, func.FuncOp):
                    continue
                if reason := self._objection(caller, callee, uses[callee], summaries):
                    remark(call, f"{call.callee} is not inlined: {reason}")
                else:
                    chosen.add(call)
                    summaries[caller].absorb(summaries[callee])
        for function in inline_calls(index, chosen):
            # The last level has no scf, and must not gain any.
            if not summaries[function].has_scf:
                lower_scf(function.regions[0])

    def _objection(
        self,
        caller: Operation,
        callee: func.FuncOp,
        uses: int,
        summaries: dict[Operation, _Summary],
    ) -> str | None:
        hint, summary = callee.attributes.get(INLINE), summaries[callee]
        if not callee.body.blocks:
            return "it has no body"
        if hint == StringAttr(Inline.NEVER):
            return f"its hint is {hint}"
        if hint is None and summary.size > self.max_ops and (uses > 1 or not is_private(callee)):
            return f"it has {summary.size} ops, and max_ops is {self.max_ops}"
        if uses > 1 and summary.has_shared:
            return "its callers share its shared memory"
        if isinstance(caller, tile.KernelOp) and summary.has_branches:
            return "it has several blocks, and a tile.kernel has one"
        if summaries[caller].size + summary.size > MAX_OPS:
            return f"the caller would have over {MAX_OPS} ops"
        return None
