"""The linalg and tensor dialects, against upstream's mlir-opt."""

import pytest
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import MatmulOp

from musair.driver.source import load_module
from musair.upstream.linalg.table import DEFINITIONS
from musair.upstream.printer import print_module

from support.linalg import MODEL_NAMES, MODELS, named_op_function
from support.mlir import mlir_opt, needs_mlir_opt
from support.sampling import sampled

SMALL_MODELS = [name for name in MODEL_NAMES if name != "resnet18_args"]
MATMUL_MAPS = (
    "indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, "
    "affine_map<(m, n, k) -> (m, n)>]"
)
SPECIAL = {
    "select": [("i1", "f32", "f32", "f32")],
    "fill_rng_2d": [("f64", "f64", "i32", "f32")],
    "fill": [("f32", "f32")],
    "div_unsigned": [("i32",) * 3],
}


def element_types(name):
    definition = DEFINITIONS[name]
    if name in SPECIAL:
        return SPECIAL[name]
    if definition.signature.startswith("*") and name != "copy":
        integers = name in ("add", "sub", "mul", "div", "max", "min")
        return [(e,) * (definition.inputs + 1) for e in ("f32", "i16")[: 1 + integers]]
    pairs = [("i8", "i32")] if definition.unsigned else [("i8", "i32"), ("f16", "f32")]
    if name in ("matmul", "copy"):
        pairs += [("i64", "i32"), ("f32", "f16"), ("i8", "f32"), ("f32", "i32"), ("i1", "i1")]
    return [(*[source] * definition.inputs, result) for source, result in pairs]


def all_named_ops(variants):
    """One function per op and combination of types; at most `variants` of those per op."""
    cases = []
    for name in DEFINITIONS:
        prefixes = {
            "contract": [MATMUL_MAPS],
            "elementwise": ["kind=#linalg.elementwise_kind<erf>"],
            "matmul": ["", "{cast = #linalg.type_fn<cast_unsigned>}"],
        }.get(name, [""])
        cases += [
            (name, types, prefix) for types in element_types(name)[:variants] for prefix in prefixes
        ]
    return "".join(named_op_function(*case, symbol=f"f{i}") for i, case in enumerate(cases))


def structured_ops(module):
    return [op for op in module.walk() if isinstance(op, LinalgStructuredOperation)]


def formula(op):
    """What a body computes, wherever its constants are defined."""
    operands = [v.index if v.owner is op.parent else formula(v.owner) for v in op.operands]
    return op.name, op.properties, op.result_types, operands


@needs_mlir_opt
def test_the_table_agrees_with_upstream():
    text = all_named_ops(variants=9)
    ours = structured_ops(load_module(text))
    theirs = structured_ops(load_module(mlir_opt(text, "--linalg-generalize-named-ops")))
    assert {op.name for op in theirs} == {"linalg.generic"}
    for named, generic in zip(ours, theirs, strict=True):
        assert named.get_indexing_maps() == generic.get_indexing_maps(), named
        assert named.get_iterator_types() == generic.get_iterator_types(), named
        assert formula(named.body.block.last_op) == formula(generic.body.block.last_op), str(named)


def assert_passes_through(text):
    expected = mlir_opt(text)
    for generic, source in ((False, text), (True, mlir_opt(text, "--mlir-print-op-generic"))):
        assert mlir_opt(print_module(load_module(source), generic=generic)) == expected


@needs_mlir_opt
def test_named_ops_pass_through_upstream_unchanged():
    assert_passes_through(all_named_ops(variants=1))


@needs_mlir_opt
@pytest.mark.parametrize("name", sampled(SMALL_MODELS, SMALL_MODELS[::3]))
def test_models_pass_through_upstream_unchanged(name):
    assert_passes_through((MODELS / name / "model.mlir").read_text())


def test_xdsl_classes_still_match():
    (op,) = structured_ops(load_module(named_op_function("matmul", ("f16", "f16", "f32"))))
    assert isinstance(op, MatmulOp)
    built = MatmulOp(op.inputs, op.outputs)
    built.verify()
    assert built.body.is_structurally_equivalent(op.body)
