"""The mended and added classes, as a pass uses them."""

from xdsl.dialects import arith as stock_arith
from xdsl.dialects.builtin import IndexType, ModuleOp, StringAttr, VectorType, f32, i1, i32
from xdsl.interfaces import HasCanonicalizationPatternsInterface
from xdsl.ir import Block, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import SymbolTable

from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.canonicalize import Canonicalize
from musair.upstream import arith, func, math, vector
from musair.upstream.printer import print_module

ROW, MATRIX = VectorType(f32, [4]), VectorType(f32, [2, 4])


def test_constructors_infer_types_and_keep_flags():
    block = Block(arg_types=[f32, ROW, MATRIX, i32])
    x, row, matrix, n = block.args
    add = vector.CombiningKindAttr(vector.CombiningKindFlag.ADD)
    fast = arith.FastMathFlagsAttr("fast")
    flagged = [arith.NegfOp(x, fast), math.FmaOp(x, x, x, fast), math.FPowIOp(x, n, fast)]
    expected = {
        arith.CmpfOp(row, row, "olt"): VectorType(i1, [4]),
        arith.IndexCastUIOp(n, IndexType()): IndexType(),
        math.IsNaNOp(matrix): VectorType(i1, [2, 4]),
        math.SincosOp(x): f32,
        math.ClampFOp(x, x, x): f32,
        vector.ReductionOp(row, add): f32,
        vector.MultiReductionOp(add, matrix, row, [0]): ROW,
        vector.TransposeOp(matrix, [1, 0]): VectorType(f32, [4, 2]),
        vector.ExtractStridedSliceOp(matrix, [1], [1]): VectorType(f32, [1, 4]),
        vector.InsertStridedSliceOp(row, matrix, [1, 0]): MATRIX,
        vector.OuterProductOp(row, row): VectorType(f32, [4, 4]),
        vector.FromElementsOp([x] * 4, ROW): ROW,
        vector.StepOp(3): VectorType(IndexType(), [3]),
        **dict.fromkeys(flagged, f32),
    }
    block.add_ops([*expected, func.ReturnOp()])
    module = ModuleOp([func.FuncOp("f", (block.arg_types, []), Region(block))])
    assert [op.results[0].type for op in expected] == list(expected.values())
    assert print_module(load_module(print_module(module))).count("fastmath<fast>") == len(flagged)


def test_parsed_ops_are_of_xdsls_own_classes():
    module = load_module(
        "%v = arith.constant dense<1> : vector<2xi8>\n%b = arith.cmpi eq, %v, %v : vector<2xi8>"
    )
    assert type(module.ops.last) is stock_arith.CmpiOp


def test_symbol_lookup_sees_every_edit():
    module = load_module("func.func private @a()\nfunc.func private @b()")
    a, b = module.ops
    assert SymbolTable.lookup_symbol(module, "a") is a
    a.sym_name, b.sym_name = StringAttr("c"), StringAttr("a")
    assert SymbolTable.lookup_symbol(module, "a") is b
    b.detach()
    assert SymbolTable.lookup_symbol(module, "a") is None


class Vanish(RewritePattern):
    def match_and_rewrite(self, op, rewriter):
        rewriter.erase(op)


@irdl_op_definition
class NeedlessOp(IRDLOperation, HasCanonicalizationPatternsInterface):
    name = "mine.needless"

    @classmethod
    def get_canonicalization_patterns(cls):
        return (Vanish(),)


def test_canonicalize_applies_the_patterns_of_other_dialects():
    module = ModuleOp([NeedlessOp()])
    run_passes(module, [Canonicalize()])
    assert not module.ops
