"""Every op of every dialect that we define or patch keeps its attributes in both forms."""

import re
from functools import cache

import pytest
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, UnitAttr, i32
from xdsl.irdl import IRDLOperation
from xdsl.rewriter import Rewriter

from musair.diagnostics import InputError
from musair.driver.context import make_context
from musair.driver.source import load_module
from musair.driver.universe import OUR_DIALECTS
from musair.upstream import DIALECTS
from musair.upstream.linalg import table
from musair.upstream.parser import parse_module
from musair.upstream.printer import print_module

from support.mlir import mlir_opt, needs_mlir_opt
from support.paths import ROOT

FILES = {
    str(path.relative_to(ROOT)): path
    for pattern in ("tests/data/upstream/*", "tests/data/rare_forms", "lit_tests/frozen/*")
    for path in sorted(ROOT.glob(f"{pattern}.mlir"))
}
NAMED = "linalg's named ops"
SAMPLES = [*FILES, NAMED]
NUMBER = IntegerAttr(-7, i32)
# With a prefix and without, with a value and without, and with a name that needs quotes.
EXTRA = {"my.number": NUMBER, "a": UnitAttr(), "my.two words": ArrayAttr([NUMBER])}


def named_op(name, definition):
    """A function that holds the op, with each of its properties."""
    element = "i32" if "unsigned" in name or "_q" in name or "quantized" in name else "f32"
    maps = table.indexing_maps(definition.signature, 2, *[(1,) * definition.windows] * 2)
    elements = {
        "select": ["i1", *[element] * 3],
        "fill_rng_2d": ["f64", "f64", "i32", element],
    }.get(name, [element] * len(maps))
    types = [
        f"tensor<{'?x' * len(access.results)}{each}>" if access.results else each
        for access, each in zip(maps, elements, strict=True)
    ]
    types[-1] = types[-1] if maps[-1].results else f"tensor<{element}>"
    steps = f"dense<{list(range(2, definition.windows + 2))}> : tensor<{definition.windows}xi64>"
    written = {
        "strides": steps,
        "dilations": steps,
        "cast": "#linalg.type_fn<cast_unsigned>",
    }
    properties = [f"{key} = {written[key]}" for key in definition.properties if key in written]
    prefix = {
        "elementwise": "kind=#linalg.elementwise_kind<exp>",
        "contract": f"indexing_maps = [{', '.join(f'affine_map<{each}>' for each in maps)}]",
    }.get(name, "")
    names = [f"%v{index}" for index in range(len(types))]
    return f"""func.func @{name}({", ".join(map(": ".join, zip(names, types, strict=True)))}) {{
      %r = linalg.{name} {prefix} {{{", ".join(properties)}}}
        ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
        outs({names[-1]} : {types[-1]}) -> {types[-1]}
      return
    }}"""


@cache
def sample(name):
    if name == NAMED:
        return load_module("\n".join(named_op(*item) for item in table.DEFINITIONS.items()))
    return load_module(FILES[name])


def parse(text):
    return parse_module(make_context(), text, "printed")


def contents(module):
    return [(op.name, op.properties, op.attributes, op.result_types) for op in module.walk()]


def decorated(name, *, hidden_bodies):
    module = sample(name).clone()
    for op in module.walk():
        if hidden_bodies or not hasattr(op.parent_op(), "has_implied_body"):
            op.attributes |= EXTRA
        if op.name == "builtin.module":  # MLIR wants a prefix here.
            del op.attributes["a"]
        if (signature := op.properties.get("function_type")) is not None:
            for key, types in (("arg_attrs", signature.inputs), ("res_attrs", signature.outputs)):
                if types:
                    numbers = (IntegerAttr(index, i32) for index in range(len(types)))
                    op.properties[key] = ArrayAttr(DictionaryAttr({"my.at": n}) for n in numbers)
    return module


def test_every_op_and_property_has_a_sample():
    ctx = make_context()
    wanted, found = set(), set()
    for dialect in ("builtin", *DIALECTS, *OUR_DIALECTS):
        ctx.load_registered_dialect(dialect)
        for op in ctx.get_dialect(dialect).operations:
            if issubclass(op, IRDLOperation):
                wanted |= {(op.name, key) for key in ("", *op.get_irdl_definition().properties)}
    for name in SAMPLES:
        for op in decorated(name, hidden_bodies=False).walk():
            found |= {(op.name, key) for key in ("", *op.properties)}
    missing = ", ".join(f"{op} {key}".strip() for op, key in sorted(wanted - found))
    assert not missing, f"use {missing} in lit_tests/frozen/ or tests/data/rare_forms.mlir"


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
def test_nothing_is_lost(name, generic):
    module = decorated(name, hidden_bodies=False)
    text = print_module(module, generic=generic)
    assert contents(parse(text)) == contents(module)
    assert generic or set(re.findall(r'"([\w.]+)"\(', text)) <= {"memref.dma_start", "scf.reduce"}


def test_a_body_that_custom_syntax_leaves_out_keeps_its_attributes():
    module = decorated("tests/data/upstream/linalg.mlir", hidden_bodies=True)
    assert contents(parse(print_module(module))) == contents(module)


@needs_mlir_opt
@pytest.mark.parametrize("name", [name for name in SAMPLES if "upstream" in name or name == NAMED])
def test_mlir_opt_reads_the_same_from_both_forms(name):
    module = decorated(name, hidden_bodies=False)
    for op in list(module.walk()):
        if op.name == "linalg.fill_rng_2d":  # MLIR gives it an equivalent body with more casts.
            Rewriter.erase_op(op)
    custom, generic = (
        mlir_opt(print_module(module, generic=each), "--mlir-print-op-generic")
        for each in (False, True)
    )
    assert custom == generic


@pytest.mark.parametrize(
    "text",
    [
        # A body other than the one that the name implies.
        """%t = tensor.empty() : tensor<4xf32>
        %r = "linalg.add"(%t, %t, %t) <{operandSegmentSizes = array<i32: 2, 1>}> ({
        ^bb0(%a: f32, %b: f32, %c: f32):
          %s = arith.addf %a, %b fastmath<fast> : f32
          linalg.yield %s : f32
        }) : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>""",
        # An attribute with the name of a property.
        '%c = "arith.constant"() <{value = 1 : i8}> {value = 2 : i8} : () -> i8',
        '"func.func"() <{sym_name = "f", function_type = () -> ()}> ({}) {sym_name} : () -> ()',
        # An op of a dialect that we leave as xDSL has it.
        '%c = "llvm.mlir.constant"() <{value = 1 : i8}> {my.a} : () -> i8',
        r'module attributes {"my.\22" = "\FF\00\\\n网", my.b = "\E7\BD\91\t"} {}',
        # Ops that could be read into the one before them.
        '"vector.print"() : () -> ()\n%c = arith.constant true',
        """simt.kernel @k(%p: !musa.ptr) {
          %n = "simt.printf"(%p) <{operandSegmentSizes = array<i32: 1, 0>}> : (!musa.ptr) -> i32
          "vector.print"() : () -> ()
          simt.return
        }""",
        'module attributes {my.a = loc("f":1:2 to 3:4), my.b = loc("f":1:2 to :9)} {}',
    ],
    ids=range(8),
)
def test_what_custom_syntax_has_no_room_for(text):
    module = load_module(text)
    for debuginfo in (False, True):
        assert contents(load_module(print_module(module, debuginfo=debuginfo))) == contents(module)


@pytest.mark.parametrize(
    "location",
    ['"f":1:2 to 3:4', '"f":1:2 to :9', '"f":7:0', 'callsite("a" at "b")', 'fused<"m">["a", "b"]'],
)
def test_locations_are_kept_whole(location):
    module = load_module(f"%c = arith.constant true loc({location})")
    assert location in print_module(module, debuginfo=True)


def test_an_unknown_property_is_refused():
    with pytest.raises(InputError, match="property 'other' is not defined"):
        load_module('%c = "arith.constant"() <{value = 1 : i8, other}> : () -> i8')
