"""Every WMMA and SQMMA, and direct CONV, run on the interpreter and compared with NumPy."""

from itertools import groupby

import numpy as np
import pytest

import musair

from support.engines import (
    DTYPES,
    GLOBAL,
    IR_TYPES,
    SHARED,
    as_bytes,
    bits,
    convolve,
    copy,
    moved,
    operand,
    per_thread,
    program,
    swizzled,
)
from support.golden import instructions, table
from support.tce_cases import (
    IMAGE_BYTES,
    ORDERS,
    Tile,
    accumulator,
    spelled,
    sqmma_options_case,
    squad_case,
    wmma_case,
)

pytestmark = pytest.mark.both_engines


def by_types(unit, target, every=1):
    groups = groupby(instructions(unit, target), lambda each: each[:2])
    return [
        pytest.param(
            *(target, a, b, [each[2:] for each in group]),
            id=f"{target}-{a}-{b}",
            marks=[pytest.mark.sweep_only] if number % every else [],
        )
        for number, ((a, b), group) in enumerate(groups)
    ]


def check(case, target="mp_31"):
    text, inputs, expected = case
    found = musair.compile(text, target=target)(*inputs)
    np.testing.assert_array_equal(found.view(expected.dtype), expected.ravel())


@pytest.mark.parametrize(
    ("target", "a", "b", "shapes"), by_types("wmma", "mp_22") + by_types("wmma", "mp_31")
)
def test_every_wmma(target, a, b, shapes):
    check(wmma_case(a, b, shapes), target)


def fragment_for(golden):
    """The element, the order and the type of some fragment that has this layout."""
    size = golden["rows"], golden["cols"]
    for a, b, (m, n, k), row in instructions("wmma", golden["target"]):
        shape = spelled((m, n, k))
        if golden["role"] == "accumulator":
            if (m, n) == size and row["acc"] == "f32":
                return "tf32", "order row", f"!tce.fragment<acc, {shape}, f32>"
            continue
        for role, name, rows in (("a", a, m), ("b", b, n)):
            if (rows, k) == size and bits(name) == golden["element_bits"]:
                order = "row" if (role == "a") == (golden["major"] == "K") else "col"
                return name, "", f"!tce.fragment<{role}, {shape}, {IR_TYPES[name]}, {order}>"
    raise AssertionError(f"no instruction has the layout {size}")


@pytest.mark.parametrize("golden", table("wmma_layouts")["layouts"])
def test_each_thread_holds_the_elements_that_the_table_says(golden):
    name, order, type = fragment_for(golden)
    rows, columns, index = golden["rows"], golden["cols"], np.array(golden["index"])
    values, memory = operand(name, rows * columns)
    is_transposed = golden.get("major") == "MN"
    matrix = values.reshape(columns, rows).T if is_transposed else values
    expected = matrix.ravel()[index].astype(DTYPES[name])
    held = {"tf32": "f32", "s4": "i8", "u8": "i8"}.get(name, IR_TYPES[name])
    vector = f"vector<{index.shape[1]}x{held}>"
    body = f"""
        %f = tce.wmma.load %data ldm %c{rows if is_transposed else columns} {order}
            : {GLOBAL} -> {type}
        %x = tce.wmma.to_vector %f : {type} -> {vector}
        {per_thread("mine", "out", expected[0].nbytes)}
        simt.store %x, %mine : {vector}, {GLOBAL}"""
    text = program(body, {"data": memory.size}, {"out": expected.nbytes}, block=len(index))
    check((text, [as_bytes(memory)], expected.view(np.int8)), golden["target"])


def fragment_values_case():
    """A matrix of twos times one from shared memory, with one element of each thread changed."""
    values, memory = operand("f16", 256)
    expected = 2 * np.ones((16, 16)) @ values.reshape(16, 16) + 1
    expected[:4, 8:] = -7
    a, b = (f"!tce.fragment<{role}, 16x16x16, f16, row>" for role in "ab")
    acc = "!tce.fragment<acc, 16x16x16, f32>"
    body = f"""{copy("tile", "data", 512, 32, to_shared=True)}
        %two = arith.constant 2.0 : f16
        %one = arith.constant 1.0 : f32
        %mark = arith.constant -7.0 : f32
        %a = tce.wmma.fill %two : f16 -> {a}
        %b = tce.wmma.load %tile ldm %c16 : {SHARED} -> {b}
        %c = tce.wmma.fill %one : f32 -> {acc}
        %d = tce.wmma.mma %a, %b, %c : {a}, {b}, {acc}
        %x = tce.wmma.to_vector %d : {acc} -> vector<8xf32>
        %y = vector.insert %mark, %x[1] : f32 into vector<8xf32>
        %e = tce.wmma.from_vector %y : vector<8xf32> -> {acc}
        tce.wmma.store %e, %out ldm %c16 order row : {acc}, {GLOBAL}"""
    text = program(body, {"data": 512}, {"out": 1024}, shared={"tile": 512})
    return text, [as_bytes(memory)], expected.astype(np.float32)


def test_fragments_are_filled_and_changed_by_element():
    check(fragment_values_case())


def sqmma_case(a, b, shapes):
    """Each shape clears its accumulator, and sums the products in all the orders that it takes."""
    tiles, lines, results = (Tile("a", a, 1), Tile("b", b, 2)), [], []
    element, dtype = accumulator(shapes[0][1])
    for index, ((m, n, k), _) in enumerate(shapes):
        acc, total = f"!tce.acc<sqmma, {spelled((m, n, k))}, {element}>", 0
        lines.append(f"%acc{index} = tce.accumulator : {acc}")
        for step, orders in enumerate([("row", "col")] if (a, m) == ("tf32", 128) else ORDERS):
            (left, x), (right, y) = tiles[0].read(m, k, orders[0]), tiles[1].read(k, n, orders[1])
            total = total + x.astype(float) @ y
            lines.append(
                f"tce.sqmma.mma %acc{index}, {left}, {right} order {', '.join(orders)} "
                f"{'accumulate %no' * (step == 0)} : {acc}, {tiles[0].type}, {tiles[1].type}"
            )
        thread, each = np.ogrid[:128, : m * n // 128]
        held = total[thread // 8 + 16 * (each // (n // 8)), thread % 8 + 8 * (each % (n // 8))]
        vector = f"vector<{m * n // 128}x{element}>"
        lines += [
            "tce.wait",
            f"%x{index} = tce.read %acc{index} : {acc} -> {vector}",
            moved(f"slot{index}", "mine", 512 * index * 128),
            f"simt.store %x{index}, %slot{index} : {vector}, {GLOBAL}",
        ]
        results.append(np.pad(held, [(0, 0), (0, 128 - held.shape[1])]))
    return squad_case(tiles, [per_thread("mine", "out", 512), *lines], np.array(results, dtype))


@pytest.mark.parametrize(("target", "a", "b", "shapes"), by_types("sqmma", "mp_31", every=3))
def test_every_sqmma(target, a, b, shapes):
    check(sqmma_case(a, b, shapes), target)


@pytest.mark.parametrize("name", ["bf16", "s8"])
def test_sqmma_options(name):
    check(sqmma_options_case(name))


def test_tf32_inputs_are_truncated():
    a, b = np.zeros((16, 8), np.float32), np.zeros((8, 8), np.float32)
    a[0, 0], b[0, 0] = 1 + 2**-10 + 2**-11 + 2**-12, 1
    types = [f"!tce.fragment<{role}, 16x8x8, tf32, row>" for role in "ab"]
    acc = "!tce.fragment<acc, 16x8x8, f32>"
    body = f"""
        %zero = arith.constant 0.0 : f32
        %x = tce.wmma.load %a ldm %c8 : {GLOBAL} -> {types[0]}
        %y = tce.wmma.load %b ldm %c8 : {GLOBAL} -> {types[1]}
        %c = tce.wmma.fill %zero : f32 -> {acc}
        %d = tce.wmma.mma %x, %y, %c : {types[0]}, {types[1]}, {acc}
        tce.wmma.store %d, %out ldm %c8 order row : {acc}, {GLOBAL}"""
    text = program(body, {"a": a.nbytes, "b": b.nbytes}, {"out": 512})
    assert musair.compile(text)(as_bytes(a), as_bytes(b)).view(np.float32)[0] == 1 + 2**-10


def conv_case(name, image, taps, padding, stride, swizzle):
    """Lists are in the order w, h, d. Two images and 20 filters leave some of the tile unused."""
    channels, filters = {"tf32": 8, "f16": 16, "bf16": 16}.get(name, 32), 20
    shapes = [2, *image[::-1], channels], [filters, *taps[::-1], channels]
    values, memory, lists = [], [], []
    for seed, (role, shape) in enumerate(zip(("input", "weight"), shapes, strict=True)):
        numbers, dense = operand(name, int(np.prod(shape)), seed)
        values.append(numbers.reshape(shape))
        memory.append(np.zeros(IMAGE_BYTES, np.uint8))
        memory[-1][swizzled(np.arange(dense.size), 16 * swizzle)] = dense
        strides = np.cumprod(shape[::-1])[:-1].tolist()
        lists.append(f"{role}_dims {shape[::-1]} {role}_strides {strides}")
    sums = convolve(*values, padding[::-1], stride[::-1]).reshape(-1, filters)
    element, dtype, one = ("i32", np.int32, "1") if "8" in name else ("f32", np.float32, "1.0")
    expected = np.ones((64, 32), dtype)
    expected[: len(sums), :filters] -= sums.astype(dtype)
    acc = f"!tce.acc<conv, 64x32x{channels}, {element}>"
    a, b = (f"!tce.desc<conv, {role}, {IR_TYPES[name]}>" for role in "ab")
    body = f"""
        {copy("input", "a", IMAGE_BYTES, 128, to_shared=True)}
        {copy("weights", "b", IMAGE_BYTES, 128, to_shared=True)}
        %one = arith.constant {one} : {element}
        %acc = tce.accumulator : {acc}
        tce.fill %acc, %one : {acc}, {element}
        %x = tce.conv.desc %input : {a}
        %w = tce.conv.desc %weights : {b}
        tce.conv.mma %acc, %x, %w params %conv negate_a : {acc}, {a}, {b}
        tce.wait
        tce.store %acc, %out ldm %c64 order col : {acc}, {GLOBAL}"""
    text = program(
        body,
        {"a": IMAGE_BYTES, "b": IMAGE_BYTES},
        {"out": expected.nbytes},
        block=128,
        shared={"input": IMAGE_BYTES, "weights": IMAGE_BYTES},
        host=f"%conv = musa.encode_conv {' '.join(lists)} padding {np.ravel(padding).tolist()} "
        f"stride {stride} {'input_swizzle weight_swizzle' * swizzle}",
        passed={"conv": "!musa.conv_params"},
    )
    return text, list(map(as_bytes, memory)), np.ascontiguousarray(expected.T)


CONVS = [
    ("f16", [40], [5], [(2, 1)], [2], False),
    ("bf16", [6, 5], [3, 2], [(1, 1), (0, 1)], [1, 1], True),
    ("tf32", [7, 6], [2, 3], [(0, 2), (1, 0)], [2, 1], False),
    ("s8", [4, 3, 3], [2, 2, 3], [(1, 0), (0, 0), (1, 1)], [1, 1, 2], True),
    ("u8", [5, 5], [3, 3], [(1, 1), (1, 1)], [1, 1], False),
]


@pytest.mark.parametrize("geometry", CONVS, ids=lambda geometry: geometry[0])
def test_direct_conv(geometry):
    check(conv_case(*geometry))
