"""Programs of WMMA and SQMMA, each with its inputs and what it must give."""

from itertools import product

import numpy as np

from support.engines import (
    GLOBAL,
    IR_TYPES,
    as_bytes,
    bits,
    copy,
    moved,
    operand,
    program,
    swizzled,
)

ORDERS = list(product(("row", "col"), repeat=2))
IMAGE_BYTES = 16384


def accumulator(row):
    return ("f32", np.float32) if row["acc"] == "f32" else ("i32", np.int32)


def spelled(shape):
    return "x".join(map(str, shape))


def in_memory(values, rows, columns, ldm, order):
    """The matrix whose rows or columns start `ldm` elements apart."""
    i, j = np.ogrid[:rows, :columns]
    return values[i * ldm + j if order == "row" else j * ldm + i]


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
