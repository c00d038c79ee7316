"""Lowers WMMA, SQMMA and direct CONV to `ref`."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.irdl import IRDLOperation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from musair.dialects import musa, tce
from musair.passes._inserter import Constants, Inserter
from musair.passes.lower_tce._ops import lower, types_of
from musair.passes.lower_tce._types import convert_types

__all__ = ["LowerTce"]


@dataclass(frozen=True)
class LowerTce(ModulePass):
    """Replaces `tce` ops and types by `ref` ops on vectors and pointers.

    A fragment becomes the vector that a thread holds, an accumulator a pointer to local memory,
    an SQMMA descriptor a struct of start, stride and granularity, and a CONV descriptor its start.
    In a cooperative load or store the threads meet, and each then moves its own elements.

        %a = tce.wmma.load %p ldm %c16 : !musa.ptr<global> -> !tce.fragment<a, 16x8x8, f16, row>

    becomes, after the ops that move `%p` to the thread's first element,

        %a = ref.gather %mine[%offsets] : !musa.ptr<global>, vector<4xi64> -> vector<4xf16>
    """

    name = "lower-tce"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pending = [
            (old, types_of(old))
            for old in op.walk()
            if isinstance(old, IRDLOperation) and old.name.startswith("tce.")
        ]
        convert_types(op)
        # Descriptors first, so that a multiply sees through them wherever their block is listed.
        pending.sort(key=lambda entry: not isinstance(entry[0], tce.SqmmaDescOp))
        constants: Constants = {}
        packs = []
        for old, types in pending:
            code = Inserter(old, constants)
            results = lower(old, types, code)
            if isinstance(old, tce.SqmmaDescOp):
                packs.append(results[0].owner)
            code.replace(results)
        for pack in packs:
            if isinstance(pack, musa.PackOp) and not pack.result.uses:
                Rewriter.erase_op(pack)
