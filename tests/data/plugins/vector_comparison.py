"""A pass that imports xDSL's dialect directly, and nothing of musair."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import VectorType, i32
from xdsl.ir import Block
from xdsl.passes import ModulePass


class CompareVectors(ModulePass):
    name = "compare-vectors"

    def apply(self, ctx, op):
        (vector,) = Block(arg_types=[VectorType(i32, [4])]).args
        print("built", arith.CmpiOp(vector, vector, "eq").result.type)
