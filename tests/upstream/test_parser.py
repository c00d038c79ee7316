"""Constants, locations, names and limits: where xDSL alone is wrong or gives a traceback."""

import ml_dtypes
import numpy as np
import pytest
from xdsl.dialects.builtin import TensorType, i1, tf32
from xdsl.rewriter import Rewriter

from musair.diagnostics import InputError, Position
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.canonicalize import Canonicalize
from musair.upstream import arith
from musair.upstream.constants import constant_array, dense_attr
from musair.upstream.locations import error_at, position_of
from musair.upstream.printer import print_module

from support.paths import DATA


def resource(type, blob):
    data = f'{{-# dialect_resources: {{builtin: {{w: "0x04000000{blob}"}}}} #-}}'
    return f"dense_resource<w> : {type}\n{data}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dense<0xFF800000> : vector<2xf32>", np.float32([-np.inf] * 2)),
        ("dense<[0xFC00, 0x7E00, 1.5]> : tensor<3xf16>", np.float16([-np.inf, np.nan, 1.5])),
        ("dense<[0.0, -0.0]> : tensor<2xf64>", np.float64([0.0, -0.0])),
        ("dense<[0x7F80, 0.1]> : tensor<2xbf16>", np.array([np.inf, 0.1], ml_dtypes.bfloat16)),
        ("dense<-448.0> : tensor<f8E4M3FN>", np.array(-448, ml_dtypes.float8_e4m3fn)),
        ("dense<[[255], [-2]]> : tensor<2x1xi8>", np.int8([[-1], [-2]])),
        ("dense<> : tensor<0x3xi32>", np.zeros((0, 3), np.int32)),
        (
            'dense<"0x' + "49922449922449922449922409" + '"> : tensor<100xi1>',
            np.arange(100) % 3 == 0,
        ),
        ('dense<"0xFF"> : tensor<200xi1>', np.ones(200, bool)),
        ("true", np.array(True)),
        ("-7 : index", np.array(-7)),
        (resource("tensor<2xi16>", "0100FFFF"), np.int16([1, -1])),
    ],
)
def test_constants_keep_their_bits_through_printing(text, expected):
    module = load_module(f"%c = arith.constant {text}")
    for version in (module, load_module(print_module(module)), load_module(module)):
        found = constant_array(version.ops.first.value)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("element", [i1, tf32])
def test_types_that_are_not_stored_as_numpy_stores_them(element):
    values = np.arange(150) % 2
    module = load_module(f"%c = arith.constant {dense_attr(values, TensorType(element, [150]))}")
    np.testing.assert_array_equal(constant_array(module.ops.first.value), values)


def test_two_files_may_give_one_name_to_different_data():
    first, second = (
        load_module("%c = arith.constant " + resource("tensor<1xi8>", blob))
        for blob in ("01", "02")
    )
    first.body.block.add_op(second.ops.first.clone())
    merged = load_module(print_module(first))
    assert [constant_array(op.value)[0] for op in merged.ops] == [1, 2]


def test_elided_data_is_refused_only_when_needed():
    module = load_module("%c = arith.constant dense_resource<__elided__> : tensor<4xf32>")
    with pytest.raises(InputError, match="holds no data for dense_resource<__elided__>"):
        constant_array(module.ops.first.value)


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("", ("<string>", 1, 1)),
        ("loc(unknown)", ("<string>", 1, 1)),
        ('loc("just a name")', ("<string>", 1, 1)),
        ('loc("relu"("net.py":3:4))', ("net.py", 3, 4)),
        ('loc("net.py":3:4 to 5:6)', ("net.py", 3, 4)),
        ('loc("net.py":3:4 to :9)', ("net.py", 3, 4)),
        ('loc(fused<"why">[unknown, "网.py":3:4])', ("网.py", 3, 4)),
        ('loc(#b)\n#a = loc("a.py":1:2)\n#b = loc(callsite(#a at "b.py":7:8))', ("a.py", 1, 2)),
    ],
)
def test_locations(location, expected):
    module = load_module(f"%c = arith.constant true {location}")
    for version in (module, load_module(print_module(module, debuginfo=True))):
        assert position_of(version.ops.first) == Position(*expected)


def test_arguments_keep_their_locations():
    text = 'func.func @f(%a: i32 loc("a.py":1:2), %b: i32 {x.y} loc("b.py":3:4)) { return }'
    printed = print_module(load_module(text), debuginfo=True)
    assert '(%a: i32 loc("a.py":1:2), %b: i32 {x.y} loc("b.py":3:4))' in printed


def test_a_message_quotes_its_own_string():
    first, _ = (load_module(f"%{name} = arith.constant true") for name in ("first", "second"))
    assert "%first =" in str(error_at(first.ops.first, "here"))


def test_a_long_chain_of_call_sites():
    links = "".join(f'#l{i + 1} = loc(callsite(#l{i} at "b.py":{i}:1))\n' for i in range(300))
    module = load_module(f'%c = arith.constant true loc(#l300)\n#l0 = loc("a.py":1:2)\n{links}')
    assert position_of(module.ops.first) == Position("a.py", 1, 2)


def test_a_new_op_takes_the_location_of_the_one_it_replaces():
    module = load_module(
        "func.func @f() -> i32 {\n%a = arith.constant 2 : i32\n"
        "%b = arith.muli %a, %a : i32\nreturn %b : i32 }"
    )
    run_passes(module, [Canonicalize()])
    (folded,) = (op for op in module.walk() if isinstance(op, arith.ConstantOp))
    assert position_of(folded).line == 3
    Rewriter.replace_op(folded, by_hand := arith.ConstantOp(folded.value))
    assert position_of(by_hand).line == 3


def test_names_that_would_clash_or_not_parse():
    module = load_module(
        "\n".join(f"%{n} = arith.constant true" for n in ("a", "a_1", "a_1_1", "b"))
    )
    module.ops.last.result.name_hint = "变量"
    assert load_module(print_module(module)).is_structurally_equivalent(module)


def nested_ifs(depth):
    return "func.func @f(%c: i1) {" + "scf.if %c {" * depth + "}" * depth + " return }"


def test_nesting_far_above_real_use():
    module = load_module(nested_ifs(240))
    assert print_module(load_module(module)).count("scf.if") == 240
    run_passes(module, [Canonicalize()])
    assert "scf.if" not in print_module(module)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (nested_ifs(300), "nested more than 256 levels"),
        ("#a = " + "[" * 100_000, "nested more than 256 levels"),
        ("#a = dense<" + "[" * 100_000, "nested more than 256 levels"),
        ("#a = affine_map<(d) -> (" + "(" * 100_000, "nested too deeply"),
        ("#a = dense<1.0> : tensor<4000000000x4000000000xf32>", "more bytes than 64 bits"),
        ("#a = affine_map<(d) -> (" + "d mod 3 + " * 3000 + "d)>", "at most 1000 operators"),
        ("#a0 = [] " + "".join(f"#a{i + 1} = [#a{i}] " for i in range(2000)), "too large once"),
        (
            "#a0 = [] " + "".join(f"#a{i + 1} = [#a{i}, #a{i}] " for i in range(99)),
            "too large once",
        ),
        ("#a = 99999999999999999999 : index", "too large for index"),
        ("func.func @f() { %c = arith.constant true }", "ends a block, but is not a terminator"),
        ("!a = tensor<9223372036854775808xf32>", "a size must fit in 64 bits"),
        ("!a = vector<0xf32>", "must be positive"),
        ("!a = vector<2xtensor<2xf32>>", "cannot hold elements of type tensor"),
        ("!a = memref<2x2xf32, strided<[1]>>", "one stride for each dimension"),
        ("!a = memref<2xf32, strided<[9223372036854775808]>>", "must fit in 64 bits"),
        ("!a = memref<2xf32, affine_map<(i, j) -> (i)>>", "must have 1 dimensions"),
        ("#a = affine_map<(d, d) -> (d)>", "its own name"),
        ("#a = affine_map<() -> (9223372036854775807 * 2)>", "too large for index"),
        ("!a = i99999999999", "1 to 4096 bits"),
        ("#a = dense<[0.3, 1.0e5]> : tensor<2xf16>", "1.0e5 is out of range for f16"),
        ("#a = dense<[1, 2]> : tensor<3xi8>", r"have shape \[2\]"),
        ('#a = dense<"0x010203"> : tensor<2xi8>', "needs 2 bytes of data, got 3"),
        ("#a = " + resource("tensor<4xi8>", "01"), "needs 4 bytes, but resource 'w' holds 1"),
        ('#a = "' + "no closing quote " * 50, "no closing quote"),
        (r'#a = "\q"', "unknown escape"),
        ("%c = arith.constant true loc(#a)\n#a = loc(#a)", "undefined symbol alias '#a'"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message) as refusal:
        load_module(text)
    assert refusal.value.position.line in (1, 2)


MODELS = [
    DATA / "models" / name / "model.mlir"
    for name in ("log_softmax_argmax", "mlp_f32_loc", "rmsnorm_f16", "rnn_scan")
]


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.parent.name)
def test_real_models_parse_back_with_locations(model):
    text = print_module(load_module(model), debuginfo=True)
    assert print_module(load_module(text), debuginfo=True) == text
