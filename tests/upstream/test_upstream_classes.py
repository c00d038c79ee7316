"""The patched and added classes, as a pass uses them."""

import pytest
from xdsl.dialects import arith as stock_arith
from xdsl.dialects.builtin import IndexType, ModuleOp, StringAttr, VectorType, f32, i1, i32
from xdsl.interfaces import HasCanonicalizationPatternsInterface
from xdsl.ir import Block, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import SymbolTable

from musair.analysis.effects import effects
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


@pytest.mark.parametrize(
    ("layout", "strides", "offset"),
    [
        ("(d0, d1) -> (d0 * 8 + d1 + 10)", (8, 1), 10),
        ("(d0, d1)[s0, s1] -> (d0 * s1 + s0 + 2 * d1 + d1)", (None, 3), None),
        ("(d0, d1) -> (7 - d1)", (0, -1), 7),
        ("(d0, d1) -> (d0, d1)", (4, 1), 0),
        ("(d0, d1) -> (d1, d0)", None, None),
        ("(d0, d1) -> (d0 floordiv 2 + d1)", None, None),
    ],
)
def test_strides_of_an_affine_layout(layout, strides, offset):
    module = load_module(f"func.func private @f(memref<2x4xf32, affine_map<{layout}>>)")
    (type,) = module.ops.first.function_type.inputs
    assert (type.get_strides(), type.get_offset()) == (strides, offset)


@pytest.mark.parametrize(
    ("op", "kinds"),
    [
        ("linalg.fill ins(%f : f32) outs(%m : memref<4xf32>)", {"READ", "WRITE"}),
        ("linalg.fill ins(%f : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>", set()),
        ("vector.transfer_read %m[%i], %f : memref<4xf32>, vector<4xf32>", {"READ"}),
        ("vector.transfer_write %v, %m[%i] : vector<4xf32>, memref<4xf32>", {"WRITE"}),
        ("vector.transfer_write %v, %t[%i] : vector<4xf32>, tensor<4xf32>", set()),
        (
            """tensor.pad %t low[1] high[0] {
            ^bb0(%j: index):
              memref.store %f, %m[%j] : memref<4xf32>
              tensor.yield %f : f32
            } : tensor<4xf32> to tensor<5xf32>""",
            {"WRITE"},
        ),
    ],
)
def test_effects_follow_operands_and_bodies(op, kinds):
    arguments = "%m: memref<4xf32>, %t: tensor<4xf32>, %v: vector<4xf32>, %f: f32, %i: index"
    function = load_module(f"func.func @f({arguments}) {{ {op}\nreturn }}").ops.first
    assert {kind.name for kind in effects(function.body.block.first_op)} == kinds


def test_attributes_may_lead_where_xdsl_writes_them():
    module = load_module("""
        %t = tensor.generate {
        ^bb0(%i: index):
          tensor.yield {my.a} %i : index
        } : tensor<1xindex>
        %r = tensor.reshape {my.a} %t(%t) : (tensor<1xindex>, tensor<1xindex>) -> tensor<1xindex>
    """)
    marked = [op.name for op in module.walk() if "my.a" in op.attributes]
    assert marked == ["tensor.yield", "tensor.reshape"]
