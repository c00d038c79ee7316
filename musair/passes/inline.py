"""--inline"""

from collections import Counter
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.analysis.symbols import ModuleIndex
from musair.dialects.hints import INLINE, Inline
from musair.passes._cloning import MAX_OPS, count_ops, inline_call, shared_buffers_in
from musair.passes._flatten import flatten
from musair.passes._remarks import remark
from musair.upstream import func

__all__ = ["InlineCalls"]


def _has_scf(function: Operation) -> bool:
    return any(op.dialect_name() == "scf" for op in function.walk())


def _is_private(function: func.FuncOp) -> bool:
    return function.sym_visibility == StringAttr("private")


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
        for module in [each for each in op.walk() if isinstance(each, ModuleOp)]:
            self._inline_in(ModuleIndex(module))

    def _inline_in(self, index: ModuleIndex) -> None:
        uses = Counter(callee for caller in index.ops for _, callee in index.calls(caller))
        calls = uses.copy()
        sizes = {function: len(ops) for function, ops in index.ops.items()}
        for caller in index.callees_first():
            was_flat = not _has_scf(caller)
            for call, callee in list(index.calls(caller)):
                if not isinstance(call, func.CallOp) or not isinstance(callee, func.FuncOp):
                    continue
                if reason := self._objection(caller, callee, calls[callee], sizes):
                    remark(call, f"{call.callee} is not inlined: {reason}")
                    continue
                was_flat = was_flat and not _has_scf(callee)
                for created in inline_call(call, callee):
                    sizes[caller] += count_ops(created)
                    uses.update(filter(None, map(index.callee, created.walk())))
                uses[callee] -= 1
                if not uses[callee] and _is_private(callee):
                    uses.subtract(filter(None, map(index.callee, callee.walk())))
                    Rewriter.erase_op(callee)
            # The last level has no scf, and must not gain any.
            if was_flat and caller.regions:
                flatten(caller.regions[0])

    def _objection(
        self, caller: Operation, callee: func.FuncOp, uses: int, sizes: dict[Operation, int]
    ) -> str | None:
        hint = callee.attributes.get(INLINE)
        if not callee.body.blocks:
            return "it has no body"
        if hint == StringAttr(Inline.NEVER):
            return f"its hint is {hint}"
        if hint is None and sizes[callee] > self.max_ops and (uses > 1 or not _is_private(callee)):
            return f"it has {sizes[callee]} ops, and max_ops is {self.max_ops}"
        if uses > 1 and shared_buffers_in(callee):
            return "its callers share its shared memory"
        if caller.name == "tile.kernel" and len(callee.body.blocks) > 1:
            return "it has several blocks, and a tile.kernel has one"
        if sizes[caller] + sizes[callee] > MAX_OPS:
            return f"the caller would have over {MAX_OPS} ops"
        return None
