"""Lowers WMMA, SQMMA and direct CONV to `ref`."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.irdl import IRDLOperation
from xdsl.passes import ModulePass

from musair.dialects import tce
from musair.passes.lower_tce.ops import lower, types_of
from musair.passes.lower_tce.types import convert_types
from musair.rewrite.builder import at_each, replace_results
from musair.verify.unfinished import refuse_unfinished_kernels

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
        refuse_unfinished_kernels(op)
        types = {
            old: types_of(old)
            for old in op.walk()
            if isinstance(old, IRDLOperation) and old.dialect_name() == "tce"
        }
        convert_types(op)
        # Descriptors first, so that a multiply sees through them wherever their block is listed.
        for code, old in at_each(sorted(types, key=lambda x: not isinstance(x, tce.SqmmaDescOp))):
            replace_results(old, lower(old, types[old], code))
