"""Inlines the calls that pass tensors, so that fusion sees across them."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from musair.analysis.symbols import ModuleIndex
from musair.flat.functions import MAX_INLINED_OPS
from musair.rewrite.inlining import inline_calls, inlined_sizes
from musair.tensor_graph.support import has_tensor_signature
from musair.tensor_graph.tensor_ops import enclosing_body
from musair.upstream.func import CallOp, FuncOp
from musair.upstream.locations import error_at


def _chosen_calls(index: ModuleIndex) -> set[Operation]:
    chosen: set[Operation] = set()
    # The functions that end up in the body of a tensor op, where no call can stay.
    in_bodies: set[Operation] = set()
    for caller in reversed(index.callees_first()):
        for call, callee in index.calls(caller) if isinstance(caller, FuncOp) else ():
            if not isinstance(call, CallOp) or not isinstance(callee, FuncOp):
                continue
            if caller in in_bodies or enclosing_body(call):
                in_bodies.add(callee)
            elif not has_tensor_signature(callee):
                continue
            if len(blocks := callee.body.blocks) != 1:
                found = "several blocks; use scf for control flow" if blocks else "no body"
                raise error_at(call, f"cannot lower the call of {call.callee}, which has {found}")
            chosen.add(call)
    return chosen


def inline_tensor_calls(module: ModuleOp) -> None:
    """Also inlines calls in the bodies of tensor ops. Private functions left unused are erased."""
    index = ModuleIndex(module)
    chosen = _chosen_calls(index)
    for function, size in inlined_sizes(index, chosen).items():
        if size > MAX_INLINED_OPS:
            raise error_at(function, f"with its calls inlined, this has over {MAX_INLINED_OPS} ops")
    inline_calls(index, chosen)
