"""The formulas and tables of musair.hardware against the golden tables."""

import struct
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from musair.hardware import descriptors, layouts, mma, swizzle
from musair.hardware.swizzle import Swizzle
from musair.hardware.targets import TARGETS, Feature

from support.golden import instructions, table


def mode_of(entry):
    return Swizzle(entry["granularity"], entry["stride"], entry["line"])


def indices(layout):
    return np.add.outer(layout.thread_offsets(), layout.element_offsets()).tolist()


def test_the_swizzle_modes_are_exactly_those_of_the_table():
    golden = {mode_of(mode) for mode in table("swizzle")["modes"]}
    assert len(golden) == 15
    assert set(swizzle.SWIZZLES) == golden
    for mode in product((8, 16, 32, 64, 128), (16, 32, 64, 128, 256, 512), (64, 128, 256, 512)):
        assert (Swizzle(*mode).problem() is None) == (mode in golden)


@pytest.mark.parametrize("golden", table("swizzle")["modes"], ids=lambda m: str(mode_of(m)))
def test_swizzle_moves_every_byte_as_the_table_says(golden):
    mode = mode_of(golden)
    assert mode.period == golden["period_bytes"]
    one_period = np.add.outer(np.ravel(golden["granule_address"]), range(mode.granularity))
    expected = np.add.outer(np.arange(3) * mode.period, one_period).ravel()
    assert mode.apply(np.arange(3 * mode.period)).tolist() == expected.tolist()


def test_operand_modes_are_those_that_the_table_marks():
    used = {
        swizzle.operand_swizzle(element.bits, k_major=k_major)
        for element, k_major in product(mma.ELEMENTS.values(), (True, False))
    }
    assert used == {mode_of(mode) for mode in table("swizzle")["modes"] if mode["sqmma_operand"]}


@pytest.mark.parametrize("tile", table("swizzle")["tiles"], ids=lambda tile: tile["name"])
def test_tiles_are_cut_into_swizzled_panels(tile):
    size, k_major = tile["element_bytes"], tile["major"] == "K"
    mode = swizzle.operand_swizzle(8 * size, k_major=k_major)
    assert mode == mode_of(tile)
    extent = 16 if k_major else tile["panel_cols"]
    width = swizzle.panel_columns(8 * size, tile["cols"], extent, k_major=k_major)
    assert width == tile["panel_cols"]
    row, column = np.ogrid[: tile["rows"], : tile["cols"] : tile["col_step"]]
    logical = (column // width * tile["rows"] + row) * width + column % width
    assert mode.apply(logical * size).tolist() == tile["byte_offset"]


@pytest.mark.parametrize("golden", table("sqmma_layouts")["layouts"])
def test_squad_accumulator_layout(golden):
    assert indices(layouts.squad_accumulator_layout(golden["m"], golden["n"])) == golden["index"]


@pytest.mark.parametrize("golden", table("wmma_layouts")["layouts"])
def test_wmma_layout(golden):
    rows, columns, threads = golden["rows"], golden["cols"], golden["threads"]
    if golden["role"] == "accumulator":
        layout = layouts.accumulator_layout(rows, columns, threads)
    else:
        bits, k_major = golden["element_bits"], golden["major"] == "K"
        layout = layouts.operand_layout(rows, columns, bits, threads, k_major=k_major)
    assert indices(layout) == golden["index"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("unit", "shapes"), [("wmma", mma.wmma_shapes), ("sqmma", mma.sqmma_shapes)]
)
def test_the_instructions_are_exactly_those_of_the_table(unit, shapes, target):
    ours = {
        (a, b, shape)
        for a, b in product(mma.ELEMENTS, repeat=2)
        for shape in shapes(TARGETS[target], a, b)
    }
    assert ours == {(a, b, shape) for a, b, shape, _ in instructions(unit, target)}
    for a, b, shape, row in instructions(unit, target):
        assert mma.accumulates_floats(a, b) == (row["acc"] == "f32")
        if unit == "wmma":
            assert mma.wmma_threads(mma.Shape(*shape)) == row["threads"]


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_target_has_shapes_exactly_for_the_units_and_types_that_it_has(target):
    for feature, shapes in ((Feature.WMMA, mma.wmma_shapes), (Feature.SQMMA, mma.sqmma_shapes)):
        pairs = [pair for pair in product(mma.ELEMENTS, repeat=2) if shapes(target, *pair)]
        assert bool(pairs) == target.has(feature), f"see the {feature} table in mma.py"
        elements = {element for pair in pairs for element in pair}
        assert target.has(Feature.BF16) or "bf16" not in elements
        assert target.has(Feature.FP8) or elements.isdisjoint({"e4m3", "e5m2"})
    assert (target.name in mma._WMMA) == target.has(Feature.WMMA)


def test_a_missing_row_of_wmma_shapes_does_not_pass_for_an_empty_one():
    with pytest.raises(KeyError, match="mp_99"):
        mma.wmma_shapes(replace(TARGETS["mp_31"], name="mp_99"), "f16", "f16")


@pytest.mark.parametrize("target", ["mp_22", "mp_31"])
def test_each_element_of_each_wmma_operand_has_one_holder(target):
    for a, b, (m, n, k), row in instructions("wmma", target):
        assert layouts.accumulator_layout(m, n, row["threads"]).is_bijective()
        for (rows, name), k_major in product(((m, a), (n, b)), (True, False)):
            bits = mma.ELEMENTS[name].bits
            layout = layouts.operand_layout(rows, k, bits, row["threads"], k_major=k_major)
            assert sorted(np.ravel(indices(layout))) == list(range(rows * k))


def test_a_tensor_descriptor_has_the_documented_bytes():
    encoded = descriptors.encode_tensor(
        "bf16", 0x1234_5678_9AB0, [2**32, 7, 1], [48, 2**40 - 16], interleave=32, fill=0x7FC0
    )
    assert struct.unpack("<QQ5I4I4B4B4s", encoded) == (
        *(0x1234_5678_9AB0, 0x7FC0),
        *(2**32 - 1, 6, 0, 0, 0),
        *(48, 2**32 - 16, 0, 0),
        *(0, 255, 0, 0),
        *(2, 5, 3, 2),
        b"ASUM",
    )


def test_im2col_parameters_have_the_documented_bytes():
    assert list(descriptors.encode_im2col([1, 2], [3, 4], [5, 255])) == [
        *(1, 2, 0, 2),
        *(3, 4, 0, 0),
        *(5, 255, 0, 0),
    ]


@pytest.mark.parametrize(
    ("base", "dims", "strides", "message"),
    [
        (0, [], [], "1 to 5 entries, got 0"),
        (0, [1] * 6, [16] * 5, "1 to 5 entries, got 6"),
        (0, [0], [], "between 1 and 4294967296, got 0"),
        (0, [2**32 + 1], [], "got 4294967297"),
        (0, [4, 4], [], "'strides' must have 1 entries, got 0"),
        (0, [4, 4], [2**40], "got 1099511627776"),
        (0, [4, 4], [18], "multiple of 4 bytes, got 18"),
        (2, [4], [], "2 past one"),
    ],
)
def test_the_tensor_encoder_refuses(base, dims, strides, message):
    with pytest.raises(descriptors.EncodingError, match=message):
        descriptors.encode_tensor("f16", base, dims, strides)
