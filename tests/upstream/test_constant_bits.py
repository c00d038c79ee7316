"""Constants keep every bit through parsing, printing and comparing."""

import subprocess
import sysconfig
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, f32, tf32

from musair.diagnostics import InputError
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.canonicalize import Canonicalize
from musair.passes.cse import Cse
from musair.upstream.constants import constant_array, dense_attr
from musair.upstream.printer import print_module

from support.mlir import mlir_opt, needs_mlir_opt

SMALL_FLOATS = {
    **dict.fromkeys(["f8E5M2", "f8E4M3", "f8E4M3FN", "f8E3M4", "f8E8M0FNU"], 8),
    **dict.fromkeys(["f8E5M2FNUZ", "f8E4M3FNUZ", "f8E4M3B11FNUZ"], 8),
    "f6E2M3FN": 6,
    "f6E3M2FN": 6,
    "f4E2M1FN": 4,
}
# Quiet and signalling NaNs of both signs, infinities, zeros, and the extreme finite numbers.
PATTERNS = {
    "f16": [0xFFFF, 0x7FFF, 0x7C01, 0xFD00, 0x7E00, 0xFC00, 0x8000, 0, 1, 0x7BFF],
    "bf16": [0xFFFF, 0x7F81, 0xFFA0, 0x7FC0, 0xFF80, 0x8000, 0, 1, 0x7F7F],
    "tf32": [0x7FFFF, 0x3FC01, 0x7FD00, 0x3FE00, 0x7FC00, 0x40000, 0, 1, 0x3FBFF],
    "f32": [2**32 - 1, 0x7F800001, 0xFFA00000, 0xFF800000, 2**31, 0, 1, 0x7F7FFFFF, 0x4B800001],
    "f64": [2**64 - 1, (0x7FF << 52) + 1, 0xFFF4 << 48, 0xFFF << 52, 2**63, 0, 1, 0x434 << 52],
    "f80": [0x7FFF8 << 60, 0xFFFFA << 60, 0x7FFFC << 60, 0x3FFFC << 60, 2**79, 0],
    "f128": [0x7FFF << 112, 0xFFFF4 << 108, 0x7FFF8 << 108, 0x3FFF8 << 108, 2**127, 0],
    **{name: list(range(2**bits)) for name, bits in SMALL_FLOATS.items()},
}


def attribute(text):
    return load_module(f"module attributes {{my.a = {text}}} {{}}").attributes["my.a"]


def forms_of(type):
    bits = [f"0x{pattern:X}" for pattern in PATTERNS[type]]
    listed = ", ".join(bits)
    forms = [
        *(f"{each} : {type}" for each in bits),
        *(f"dense<{each}> : vector<3x{type}>" for each in bits[:4] + bits[-2:]),
        f"dense<[{listed}]> : tensor<{len(bits)}x{type}>",
        f"dense<({bits[0]}, {bits[-1]})> : tensor<2xcomplex<{type}>>",
    ]
    whole_bytes = type != "tf32" and SMALL_FLOATS.get(type, 8) == 8
    return forms + ([f"array<{type}: {listed}>"] if whole_bytes else [])


@pytest.mark.parametrize("type", PATTERNS)
def test_floats_keep_their_bits(type):
    parsed = attribute(f"[{', '.join(forms_of(type))}]")
    assert attribute(str(parsed)) == parsed
    scalars = parsed.data[: len(PATTERNS[type])]
    assert len(set(scalars)) == len(scalars)
    packed = [each.type.pack([each.value.data]) for each in scalars]
    assert [int.from_bytes(each, "little") for each in packed] == PATTERNS[type]
    dense = next(a for a in parsed if isinstance(a, DenseIntOrFPElementsAttr) and len(a) > 3)
    assert dense.data.data == b"".join(packed)
    assert dense.get_attrs() == scalars


@pytest.mark.parametrize("type", ["f16", "bf16", "tf32", "f32", "f64", "f8E5M2", "f8E4M3FN"])
def test_arrays_have_the_bits_of_their_constants(type):
    for pattern in PATTERNS[type][-10:]:
        for text in (f"0x{pattern:X} : {type}", f"dense<0x{pattern:X}> : tensor<1x{type}>"):
            array = constant_array(attribute(text))
            wanted = pattern << 13 if type == "tf32" else pattern
            assert int.from_bytes(array.tobytes(), "little") == wanted
        assert dense_attr(array, attribute(text).type) == attribute(text)


@pytest.mark.parametrize("merge", [Cse, Canonicalize])
def test_only_equal_bits_are_merged(merge):
    values = ["0xFFFF", "0x7FFF", "0x7C01", "0x7E00", "0.0", "-0.0", "0x7C01"]
    lines = [f"%c{i} = arith.constant {value} : f16" for i, value in enumerate(values)]
    types = ", ".join(["f16"] * len(values))
    names = ", ".join(f"%c{i}" for i in range(len(values)))
    module = load_module(
        f"func.func @f() -> ({types}) {{{' '.join(lines)} return {names}: {types}}}"
    )
    run_passes(module, [merge()])
    returned = module.ops.first.body.block.last_op.operands
    bits = [constant_array(value.owner.value).view(np.uint16) for value in returned]
    assert bits == [0xFFFF, 0x7FFF, 0x7C01, 0x7E00, 0, 0x8000, 0x7C01]
    assert returned[2] is returned[6]


INTEGERS = {
    'dense<"0x010203FFFFFF"> : tensor<2xi24>': (197121, -1),
    'dense<"0x010203FFFFFF"> : tensor<2xui24>': (197121, 2**24 - 1),
    'dense<"0x0F07"> : tensor<2xi4>': (-1, 7),
    'dense<"0x0F07"> : tensor<2xui4>': (15, 7),
    'dense<"0x0000000080"> : tensor<2xi40>': (-(2**39),) * 2,
    'dense<"0xFF0F0008"> : tensor<2xsi12>': (-1, -2048),
    'dense<"0x05"> : tensor<3xui1>': (1, 0, 1),
    "dense<[1, -2]> : vector<2xi128>": (1, -2),
    f"dense<[{2**200 - 1}, 0x10]> : vector<2xi200>": (-1, 16),
    "dense<[(255, -1), (0, 3)]> : tensor<2xcomplex<i8>>": ((-1, -1), (0, 3)),
    f"dense<{list(range(-60, 60))}> : tensor<120xi7>": tuple(range(-60, 60)),
    f"dense<{list(range(-60, 60))}> : tensor<120xi24>": tuple(range(-60, 60)),
    f"dense<{list(range(-60, 60))}> : tensor<120xi72>": tuple(range(-60, 60)),
    "array<i24: 1, -2, 3, 4>": (1, -2, 3, 4),
    "array<i128: 1, -2>": (1, -2),
}


@pytest.mark.parametrize("text", INTEGERS, ids=lambda text: text[-30:])
def test_integers_of_any_width(text):
    assert attribute(text).get_values() == INTEGERS[text]
    assert attribute(str(attribute(text))) == attribute(text)


@needs_mlir_opt
def test_mlir_opt_reads_our_output_as_it_reads_the_input():
    random = np.random.default_rng(0)
    numbers = random.random(40) * 10.0 ** random.integers(-48, 40, 40)
    decimals = [f"{number:.17e}" for number in [*numbers, *(random.random(20) * 500), 0.0]]
    forms = [
        *INTEGERS,
        *(form for type in PATTERNS for form in forms_of(type)),
        *(f"{decimal} : {type}" for type in PATTERNS for decimal in decimals),
    ]
    entries = ",\n".join(f"my.a{index} = {form}" for index, form in enumerate(forms))
    text = f"module attributes {{{entries}}} {{}}"
    theirs, ours = (
        mlir_opt(each, "--mlir-print-elementsattrs-with-hex-if-larger=-1")
        for each in (text, print_module(load_module(text)))
    )
    assert ours.split("my.") == theirs.split("my.")
    assert load_module(theirs).attributes == load_module(text).attributes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-0x7C00 : f16", "cannot have a minus sign"),
        ("dense<0x1FFFF> : tensor<2xf16>", "out of range for f16"),
        ("dense<0x1F> : tensor<2xf4E2M1FN>", "out of range for f4E2M1FN"),
        ("dense<true> : tensor<2xf32>", "expected a value of type f32"),
        ("dense<(1.5, 2.5)> : tensor<2xcomplex<i8>>", "Expected integer"),
        ("0x3FFF0000000000000000000000000001 : f128", "a value that f64 can hold"),
        ('dense<"0x0100000000000080FF3F"> : tensor<2xf80>', "a value that f64 can hold"),
        ('dense<"0x01"> : tensor<20xi1>', "20 bits need 3 bytes"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        attribute(text)


def test_a_splat_takes_one_element():
    text = "dense<1.500000e+00> : tensor<1000000x1000000xf32>"
    splat = attribute(text)
    assert (str(splat), len(splat), len(splat.data.data)) == (text, 10**12, 4)
    assert constant_array(splat)[999_999, 5] == 1.5
    assert splat == dense_attr(1.5, splat.type) == type(splat).from_list(splat.type, [1.5])
    assert attribute("dense<[2.0, 2.0]> : tensor<2xf32>") == dense_attr(2, TensorType(f32, [2]))
    assert dense_attr(2, TensorType(tf32, [3])).get_values() == (2, 2, 2)
    assert constant_array(attribute("dense<1.0> : tensor<0xbf16>")).dtype == ml_dtypes.bfloat16


def test_stock_xdsl_opt_reads_our_constants():
    forms = [*forms_of("f32"), *forms_of("f16"), "dense<[0.0, -0.0]> : tensor<2xf64>"]
    module = load_module(f"module attributes {{my.a = [{', '.join(forms)}]}} {{}}")
    tool = Path(sysconfig.get_path("scripts")) / "xdsl-opt"
    done = subprocess.run([tool], input=print_module(module), capture_output=True, text=True)
    assert load_module(done.stdout).attributes == module.attributes, done.stderr


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("dense<[15, 7]> : vector<2xi4>", np.int8([-1, 7])),
        ("dense<[15, 7]> : vector<2xui4>", np.uint8([15, 7])),
        ("dense<[-2, 0x7FFFFF]> : vector<2xi24>", np.int32([-2, 2**23 - 1])),
        ("dense<0xFFFFFF> : vector<2xui24>", np.uint32([2**24 - 1] * 2)),
        ("-5 : i40", np.int64(-5)),
    ],
)
def test_arrays_of_odd_integers_have_the_next_wider_dtype(text, wanted):
    np.testing.assert_array_equal(constant_array(attribute(text)), wanted, strict=True)
