"""Every WMMA and SQMMA, and direct CONV, run on the interpreter and compared with NumPy."""

from itertools import groupby, product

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

pytestmark = pytest.mark.both_engines

ORDERS = list(product(("row", "col"), repeat=2))
IMAGE_BYTES = 16384


def by_types(unit, target):
    groups = groupby(instructions(unit, target), lambda each: each[:2])
    return [
        pytest.param(target, a, b, [each[2:] for each in group], id=f"{target}-{a}-{b}")
        for (a, b), group in groups
    ]


def accumulator(row):
    return ("f32", np.float32) if row["acc"] == "f32" else ("i32", np.int32)


def spelled(shape):
    return "x".join(map(str, shape))


def in_memory(values, rows, columns, ldm, order):
    """The matrix whose rows or columns start `ldm` elements apart."""
    i, j = np.ogrid[:rows, :columns]
    return values[i * ldm + j if order == "row" else j * ldm + i]


def check(case, target="mp_31"):
    text, inputs, expected = case
    found = musair.compile(text, target=target)(*inputs)
    np.testing.assert_array_equal(found.view(expected.dtype), expected.ravel())


def wmma_case(a, b, shapes):
    """Each shape sums the products in all four orders onto a loaded C. `ldm` varies in kind."""
    (a_values, a_bytes), (b_values, b_bytes) = operand(a, 8192, 1), operand(b, 8192, 2)
    element, dtype = accumulator(shapes[0][1])
    c_values, expected = np.arange(4096).astype(dtype), np.zeros((len(shapes), 4096), dtype)
    threads = max(row["threads"] for _, row in shapes)
    lines = ["%one = simt.grid_dim x : i32", "%late = arith.muli %one, %c72 : i32"]
    for index, ((m, n, k), row) in enumerate(shapes):
        shape, ldm = spelled((m, n, k)), "%late" if index % 2 else "%c72"
        acc = f"!tce.fragment<acc, {shape}, {element}>"
        types = {
            f"{role}_{order}": f"!tce.fragment<{role}, {shape}, {IR_TYPES[name]}, {order}>"
            for (role, name), order in product((("a", a), ("b", b)), ("row", "col"))
        }
        source, stored = ("row", "col") if k % 32 == 0 else ("col", "row")
        total = in_memory(c_values, m, n, 72, source).astype(float)
        lines += [
            f"%runs{index} = arith.cmpi ult, %thread, %c{row['threads']} : i32",
            f"scf.if %runs{index} {{",
            f"%sum0 = tce.wmma.load %c ldm {ldm} order {source} : {GLOBAL} -> {acc}",
            *(
                f"%{n} = tce.wmma.load %{n[0]} ldm {ldm} : {GLOBAL} -> {t}"
                for n, t in types.items()
            ),
        ]
        for step, (a_order, b_order) in enumerate(ORDERS):
            left, right = f"a_{a_order}", f"b_{b_order}"
            total += in_memory(a_values, m, k, 72, a_order) @ in_memory(b_values, k, n, 72, b_order)
            lines.append(
                f"%sum{step + 1} = tce.wmma.mma %{left}, %{right}, %sum{step}"
                f" : {types[left]}, {types[right]}, {acc}"
            )
        lines += [
            moved("d", "out", 16384 * index),
            f"tce.wmma.store %sum4, %d ldm {ldm} order {stored} : {acc}, {GLOBAL}\n}}",
        ]
        expected[index, in_memory(np.arange(4096), m, n, 72, stored)] = total
    sizes = {"a": a_bytes.size, "b": b_bytes.size, "c": c_values.nbytes}
    text = program("\n".join(lines), sizes, {"out": expected.nbytes}, block=threads)
    return text, list(map(as_bytes, (a_bytes, b_bytes, c_values))), expected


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


class Tile:
    """Random contents of shared memory, from which any operand can be read."""

    def __init__(self, role, name, seed):
        self.role, self.name, self.bits = role, name, bits(name)
        self.values, self.bytes = operand(name, IMAGE_BYTES * 8 // self.bits, seed)
        self.type = f"!tce.desc<sqmma, {role}, {IR_TYPES[name]}>"
        self.descriptors = {}

    def read(self, rows, columns, order):
        """The name of a descriptor, and the matrix that it describes."""
        is_k_major = (self.role == "a") == (order == "row")
        granularity = 16 if is_k_major else {4: 16, 8: 16, 16: 32, 32: 64}[self.bits]
        ldm = columns if order == "row" else rows
        bit = in_memory(np.arange(len(self.values)), rows, columns, ldm, order) * self.bits
        stride = ldm * self.bits // 8
        name = f"%{self.role}_{stride}_{granularity}"
        self.descriptors[name] = (
            f"{name} = tce.sqmma.desc %{self.role}_tile stride %c{stride} "
            f"granularity %c{granularity} : {self.type}"
        )
        return name, self.values[(swizzled(bit // 8, granularity) * 8 + bit % 8) // self.bits]


def squad_case(tiles, lines, expected):
    setup = [copy(f"{t.role}_tile", t.role, IMAGE_BYTES, 128, to_shared=True) for t in tiles]
    setup += [line for tile in tiles for line in tile.descriptors.values()]
    text = program(
        "\n".join([*setup, "%no = arith.constant false", *lines]),
        {"a": IMAGE_BYTES, "b": IMAGE_BYTES},
        {"out": expected.nbytes},
        block=128,
        shared={"a_tile": IMAGE_BYTES, "b_tile": IMAGE_BYTES},
    )
    return text, [as_bytes(tile.bytes) for tile in tiles], expected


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


@pytest.mark.parametrize(("target", "a", "b", "shapes"), by_types("sqmma", "mp_31"))
def test_every_sqmma(target, a, b, shapes):
    check(sqmma_case(a, b, shapes), target)


def sqmma_options_case(name):
    """Signs, `from`, clearing at run time, writing by element, wait groups and both stores."""
    tiles = Tile("a", name, 1), Tile("b", name, 2)
    (left, x), (right, y) = tiles[0].read(32, 32, "row"), tiles[1].read(32, 64, "col")
    element, dtype, five = ("i32", np.int32, "5") if name == "s8" else ("f32", np.float32, "5.0")
    acc, product_ = f"!tce.acc<sqmma, 32x64x32, {element}>", x @ y
    variants = {
        "negate_a": 5 - product_,
        "from %acc0 negate_b": 5 - 2 * product_,
        "from %acc0 accumulate %never": product_,
        "from %acc0 accumulate %yes": np.full_like(product_, 5),
        "accumulate %yes negate_a negate_b": 5 + product_,
        "accumulate %never": product_,
    }
    lines = [
        f"%five = arith.constant {five} : {element}",
        f"%fives = vector.broadcast %five : {element} to vector<16x{element}>",
        "%yes = arith.cmpi ult, %thread, %c128 : i32",
        "%never = arith.cmpi uge, %thread, %c128 : i32",
    ]
    for index, options in enumerate(variants):
        lines += [
            f"%acc{index} = tce.accumulator : {acc}",
            f"tce.write %acc{index}, %fives : {acc}, vector<16x{element}>"
            if index % 2
            else f"tce.fill %acc{index}, %five : {acc}, {element}",
            f"tce.sqmma.mma %acc{index}, {left}, {right} order row, col {options}"
            f" : {acc}, {tiles[0].type}, {tiles[1].type}",
            "tce.commit",
        ]
    expected = np.zeros((len(variants), 64 * 72), dtype)
    for index, matrix in enumerate(variants.values()):
        order, ldm = ("col", "%c72") if index % 2 else ("row", "%ldm")
        lines += [
            "%ldm = arith.select %yes, %c72, %c0 : i32" * (index == 0),
            f"tce.wait pending {min(len(variants) - 1 - index, 2)}",
            moved(f"d{index}", "out", index * expected[0].nbytes),
            f"tce.store %acc{index}, %d{index} ldm {ldm} order {order} : {acc}, {GLOBAL}",
        ]
        expected[index, in_memory(np.arange(64 * 72), 32, 64, 72, order)] = matrix
    return squad_case(tiles, lines, expected)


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
