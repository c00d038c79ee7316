"""Evaluates C++ expressions over columns of numbers, and rounds exactly for comparison."""

import math
from dataclasses import dataclass
from fractions import Fraction

import ml_dtypes
import numpy as np

from support.cpp import build, run
from support.paths import DATA

MODES = ("rn", "rz", "rd", "ru")
INTEGERS = {"int": np.int32, "uint": np.uint32, "ll": np.int64, "ull": np.uint64}
_CPP_TYPES = {
    np.float32: "float",
    np.float64: "double",
    np.float16: "__half",
    ml_dtypes.bfloat16: "__nv_bfloat16",
    ml_dtypes.float8_e4m3fn: "__nv_fp8_e4m3",
    ml_dtypes.float8_e5m2: "__nv_fp8_e5m2",
    np.int32: "int",
    np.uint32: "unsigned",
    np.int64: "long long",
    np.uint64: "unsigned long long",
}


@dataclass
class Table:
    """Maps C++ expressions in x, y and z to Python functions that give the right values."""

    columns: list
    expected: dict
    on_host: bool = False

    def rows(self):
        with np.errstate(invalid="ignore"):
            lists = [
                (c if c.dtype.kind in "iu" else c.astype(float)).tolist() for c in self.columns
            ]
        return list(zip(*lists, strict=True))


def source_of(tables):
    calls = []
    for table in tables:
        types = [_CPP_TYPES[column.dtype.type] for column in table.columns]
        parameters = ", ".join(map("{} {}".format, types, "xyz"))
        body = "".join(f"    *out++ = cell({each});\n" for each in table.expected)
        sides = "__host__ __device__" if table.on_host else "__device__"
        calls.append(
            f"  tabulate<{int(table.on_host)}, {', '.join(types)}>"
            f"({len(table.columns[0])}, {len(table.expected)}, "
            f"[] {sides} (Cell* out, {parameters}) {{\n{body}  }});\n"
        )
    return f'#include "tabulate.h"\nint main() {{\n{"".join(calls)}}}\n'


def results_of(tables, folder):
    """Yields where an expression ran, its text, its operands, its value and the right value."""
    (folder / "tables.mu").write_text(source_of(tables))
    (folder / "in").write_bytes(b"".join(c.tobytes() for table in tables for c in table.columns))
    build(folder / "tables.mu", "-I", DATA / "cpp", "-o", folder / "tables")
    done = run(folder / "tables", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    cells = cells_in(folder / "out")
    for table in tables:
        wanted = [(row, [f(*row) for f in table.expected.values()]) for row in table.rows()]
        for place in ["device", "host"] if table.on_host else ["device"]:
            for row, values in wanted:
                for expression, value in zip(table.expected, values, strict=True):
                    yield place, expression, row, next(cells), value


def cells_in(path):
    kinds, bits = np.fromfile(path, np.uint64).reshape(-1, 2).T.tolist()
    for kind, word in zip(kinds, np.array(bits, np.uint64), strict=True):
        yield word.view((np.float64, np.int64, np.uint64)[kind]).item()


@dataclass
class Near:
    """A value that may be missed by some units in the last place of `dtype`."""

    value: float
    ulps: float
    dtype: type

    def miss(self, got):
        info = ml_dtypes.finfo(self.dtype)
        exponent = max(math.frexp(self.value)[1] - 1, info.minexp)
        return abs(got - self.value) / math.ldexp(1, exponent - info.nmant)


def is_right(got, wanted):
    """None stands for any value. The sign of a zero counts, and that of a NaN does not."""
    if isinstance(wanted, Near):
        if wanted.value != 0 and math.isfinite(wanted.value):
            return wanted.miss(got) <= wanted.ulps
        wanted = wanted.value
    return wanted is None or repr(got) == repr(type(got)(wanted))


def mistakes(tables, folder):
    """The first wrong value of each expression."""
    found = {}
    for place, expression, row, got, wanted in results_of(tables, folder):
        if not is_right(got, wanted):
            found.setdefault((place, expression), f"{row} gives {got}, not {wanted}")
    return found


def rounded(exact, dtype, mode="rn"):
    """Rounds a float, integer or fraction. A float zero keeps its sign."""
    if exact == 0 or (isinstance(exact, float) and not math.isfinite(exact)):
        return float(exact)
    info, size = ml_dtypes.finfo(dtype), abs(Fraction(exact))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    outwards = mode == ("rd" if exact < 0 else "ru")
    size = unit * (round if mode == "rn" else math.ceil if outwards else math.floor)(size / unit)
    if size > float(info.max):
        size = math.inf if mode == "rn" or outwards else info.max
    return -float(size) if exact < 0 else float(size)


def fused(x, y, z, dtype, mode="rn"):
    """x * y + z, rounded once."""
    if not (math.isfinite(x) and math.isfinite(y)):
        return x * y + z
    if not math.isfinite(z):
        return z
    if exact := Fraction(x) * Fraction(y) + Fraction(z):
        return rounded(exact, dtype, mode)
    if math.copysign(1, x * y) == math.copysign(1, z):
        return z
    return -0.0 if mode == "rd" else 0.0


def saturated(x, dtype, mode="rz", *, from_double=False):
    """A float as an integer, by CUDA's rules."""
    info = np.iinfo(dtype)
    if math.isnan(x):
        return (info.min or 1 << (info.bits - 1)) if info.bits == 64 or from_double else 0
    whole = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}[mode]
    return whole(min(max(x, info.min), info.max))


def edges(dtype):
    info = ml_dtypes.finfo(dtype)
    least, tiny, eps = float(info.smallest_subnormal), float(info.tiny), float(info.eps)
    sizes = [0, least, 3 * least, tiny, 1, 1 + eps, 1.5, float(info.max), math.inf]
    return [*sizes, *(-float(size) for size in sizes), math.nan]


def random_bits(dtype, count, seed):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)


def column(dtype, *parts):
    with np.errstate(all="ignore"):
        return np.concatenate([np.array(part, dtype) for part in parts])


def pairs(dtype, count):
    """Every pair of edge values, and random ones of any size and of like sizes."""
    grid = np.meshgrid(edges(dtype), edges(dtype))
    near = np.random.default_rng(0).normal(size=(2, count))
    return [column(dtype, grid[i].ravel(), random_bits(dtype, count, i), near[i]) for i in (0, 1)]


def triples(dtype, count):
    """Pairs, with addends that are edge values, are far below the product, or cancel it."""
    x, y = pairs(dtype, count)
    with np.errstate(all="ignore"):
        addends = np.resize(edges(dtype)[1:], len(x)), random_bits(dtype, len(x), 2), -(x * y)
    return [np.tile(x, 3), np.tile(y, 3), column(dtype, *addends)]


def integers(dtype, count):
    """Limits, and the neighbours of ties in every float type."""
    ties = [
        (1 << top) + (1 << (top - bits)) for top in (24, 30, 31, 53, 62, 63) for bits in (8, 24)
    ]
    ties += [2049, 65520, 2**53 + 1, 2**62 + 2**9, 0, 2**31, 2**32, 2**63]
    near = [(sign * tie + step) % 2**64 for tie in ties for sign in (1, -1) for step in (-1, 0, 1)]
    spread = random_bits(dtype, count, 3) >> (np.arange(count) % np.iinfo(dtype).bits).astype(dtype)
    return column(dtype, np.array(near, np.uint64).astype(dtype), spread)
