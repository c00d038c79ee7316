"""The interpreter's arithmetic against Python's exact integers and fractions."""

import itertools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import musair

FLOATS = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
}


def per_thread(body, inputs, outputs):
    """Runs `body` on %x0, %x1, ... in one thread for each element, and gives %y0, %y1, ..."""
    count = len(inputs[0][1])
    host = [f"memref<{count}x{t}>" for t in [*(t for t, _ in inputs), *outputs]]
    device = [f"{t[:-1]}, 1>" for t in host]
    ins, outs = range(len(inputs)), range(len(inputs), len(host))
    lines = "\n".join
    return musair.compile(f"""
simt.kernel @each({", ".join(f"%m{n}: {t}" for n, t in enumerate(device))}) {{
  %i = simt.block_id x : index
  {lines(f"%x{n} = memref.load %m{n}[%i] : {device[n]}" for n in ins)}
  {body}
  {lines(f"memref.store %y{n - len(inputs)}, %m{n}[%i] : {device[n]}" for n in outs)}
  simt.return
}}
func.func @main({", ".join(f"%h{n}: {host[n]}" for n in ins)}) -> ({", ".join(host[outs[0] :])}) {{
  {lines(f"%d{n} = musa.malloc() : {t}" for n, t in enumerate(device))}
  {lines(f"musa.memcpy host_to_device %d{n}, %h{n} : {device[n]}, {host[n]}" for n in ins)}
  musa.launch @each grid [{count}] block [1]
      args({", ".join(f"%d{n}" for n in range(len(host)))} : {", ".join(device)})
  {lines(f"%h{n} = memref.alloc() : {host[n]}" for n in outs)}
  {lines(f"musa.memcpy device_to_host %h{n}, %d{n} : {host[n]}, {device[n]}" for n in outs)}
  return {", ".join(f"%h{n}" for n in outs)} : {", ".join(host[outs[0] :])}
}}""")(*(values for _, values in inputs))


def signed(number, bits):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def toward_zero(a, b):
    return math.trunc(Fraction(a, b))


# Each takes the signed operands, the unsigned ones and the width.
INTEGER_OPS = {
    "arith.addi": lambda a, b, u, v, n: a + b,
    "arith.subi": lambda a, b, u, v, n: a - b,
    "arith.muli": lambda a, b, u, v, n: a * b,
    "arith.divsi": lambda a, b, u, v, n: toward_zero(a, b),
    "arith.divui": lambda a, b, u, v, n: u // v,
    "arith.remsi": lambda a, b, u, v, n: a - toward_zero(a, b) * b,
    "arith.remui": lambda a, b, u, v, n: u % v,
    "arith.floordivsi": lambda a, b, u, v, n: a // b,
    "arith.ceildivsi": lambda a, b, u, v, n: -(-a // b),
    "arith.ceildivui": lambda a, b, u, v, n: -(-u // v),
    "arith.minsi": lambda a, b, u, v, n: min(a, b),
    "arith.maxsi": lambda a, b, u, v, n: max(a, b),
    "arith.minui": lambda a, b, u, v, n: min(u, v),
    "arith.maxui": lambda a, b, u, v, n: max(u, v),
    "arith.andi": lambda a, b, u, v, n: a & b,
    "arith.ori": lambda a, b, u, v, n: a | b,
    "arith.xori": lambda a, b, u, v, n: a ^ b,
    "arith.shli": lambda a, b, u, v, n: a << v if v < n else None,
    "arith.shrsi": lambda a, b, u, v, n: a >> v if v < n else None,
    "arith.shrui": lambda a, b, u, v, n: u >> v if v < n else None,
    "math.ipowi": lambda a, b, u, v, n: (
        pow(a, b, 1 << n) if b >= 0 else a ** (b % 2) * (a * a == 1)
    ),
    "math.absi": lambda a, b, u, v, n: abs(a),
    "math.ctpop": lambda a, b, u, v, n: u.bit_count(),
    "math.ctlz": lambda a, b, u, v, n: n - u.bit_length(),
    "math.cttz": lambda a, b, u, v, n: (u & -u).bit_length() - 1 if u else n,
    "arith.mulsi_extended": lambda a, b, u, v, n: a * b >> n,
    "arith.mului_extended": lambda a, b, u, v, n: u * v >> n,
    "arith.cmpi slt,": lambda a, b, u, v, n: a < b,
    "arith.cmpi sge,": lambda a, b, u, v, n: a >= b,
    "arith.cmpi ule,": lambda a, b, u, v, n: u <= v,
    "arith.cmpi ugt,": lambda a, b, u, v, n: u > v,
    "arith.cmpi ne,": lambda a, b, u, v, n: a != b,
}


@pytest.mark.parametrize("bits", [1, 8, 16, 24, 32, 64])
def test_integer_ops(bits):
    top = 1 << bits - 1
    edges = {signed(n, bits) for n in (0, 1, -1, 2, -2, 3, 7, -7, top, top - 1, top + 1, top // 3)}
    pairs = [(a, b) for a, b in itertools.product(sorted(edges), repeat=2) if b]
    narrow = "arith.bitcast" if bits == 64 else "arith.trunci"
    body = [f"%{name} = {narrow} %x{n} : i64 to i{bits}" for n, name in enumerate("ab")]
    for n, op in enumerate(INTEGER_OPS):
        operands = "%a" if op.startswith("math.") and "pow" not in op else "%a, %b"
        body.append(f"{f'%low{n}, ' * ('extended' in op)}%r{n} = {op} {operands} : i{bits}")
        width = 1 if "cmpi" in op else bits
        widen = "arith.bitcast" if width == 64 else "arith.extui" if "cmpi" in op else "arith.extsi"
        body.append(f"%y{n} = {widen} %r{n} : i{width} to i64")
    inputs = [("i64", np.array(side, np.int64)) for side in zip(*pairs, strict=True)]
    results = per_thread("\n".join(body), inputs, ["i64"] * len(INTEGER_OPS))
    for (op, model), found in zip(INTEGER_OPS.items(), results, strict=True):
        for (a, b), value in zip(pairs, found.tolist(), strict=True):
            exact = model(a, b, a % 2**bits, b % 2**bits, bits)
            if exact is not None:
                assert value == (exact if "cmpi" in op else signed(exact, bits)), (op, a, b)


def rounded(exact, dtype, choose=round):
    """A fraction rounded to `dtype`, or None if that overflows."""
    info = ml_dtypes.finfo(dtype)
    exponent = int(info.minexp)
    if exact:
        size = abs(exact)
        guess = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent, guess - (size < Fraction(2) ** guess))
    unit = Fraction(2) ** (exponent - int(info.nmant))
    result = choose(exact / unit) * unit
    return float(result) if abs(result) <= Fraction(float(info.max)) else None


def assert_rounded(found, exact_values, dtype, choose=round):
    wanted = [rounded(each, dtype, choose) for each in exact_values]
    pairs = [
        (float(got), each) for got, each in zip(found, wanted, strict=True) if each is not None
    ]
    assert len(pairs) > len(wanted) // 2
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


def fractions(values):
    return [Fraction(float(value)) for value in values]


@pytest.mark.parametrize("type", FLOATS)
def test_float_ops_round_once(type):
    dtype, rng = FLOATS[type], np.random.default_rng(0)
    a, b, c = (rng.uniform(1, 2, (3, 300)) * 2.0 ** rng.integers(-3, 3, (3, 300))).astype(dtype)
    # The product is a hair from halfway between two results, and the last is subnormal.
    ulp, tiny = float(ml_dtypes.finfo(dtype).eps), float(ml_dtypes.finfo(dtype).tiny)
    a[:3], b[:3] = (1 + ulp, 1 + ulp, tiny * (1 + ulp)), (ulp / 2 * (1 - ulp), -1 + ulp, 0.25)
    c[:3] = 1 + ulp, 1, tiny * ulp
    ops = {
        "arith.addf %x0, %x1": lambda a, b, c: a + b,
        "arith.subf %x0, %x1": lambda a, b, c: a - b,
        "arith.mulf %x0, %x1": lambda a, b, c: a * b,
        "arith.divf %x0, %x1": lambda a, b, c: a / b,
        "arith.remf %x0, %x1": lambda a, b, c: a - math.trunc(a / b) * b,
        "math.fma %x0, %x1, %x2": lambda a, b, c: a * b + c,
    }
    body = "\n".join(f"%y{n} = {op} : {type}" for n, op in enumerate(ops))
    results = per_thread(body, [(type, a), (type, b), (type, c)], [type] * len(ops))
    for model, found in zip(ops.values(), results, strict=True):
        assert_rounded(found, list(map(model, *map(fractions, (a, b, c)))), dtype)


@pytest.mark.parametrize("type", list(FLOATS)[1:])
def test_narrowing_rounds_once(type):
    dtype = FLOATS[type]
    ulp = float(ml_dtypes.finfo(dtype).eps)
    near_ties = [1 + ulp * n / 2 + nudge for n in range(4) for nudge in (-(2.0**-40), 0, 2.0**-40)]
    values = np.array([*near_ties, *(-each for each in near_ties), 0.0, 1e-300, -1e-300])
    modes = {
        "": round,
        "downward": math.floor,
        "upward": math.ceil,
        "toward_zero": math.trunc,
        "to_nearest_away": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
    }
    body = "\n".join(f"%y{n} = arith.truncf %x0 {m} : f64 to {type}" for n, m in enumerate(modes))
    results = per_thread(body, [("f64", values)], [type] * len(modes))
    for choose, found in zip(modes.values(), results, strict=True):
        assert_rounded(found, fractions(values), dtype, choose)


def test_integers_to_floats_round_once():
    values = [2**62 + 2**54 + 1, 2**62 + 2**54, 2**62 + 2**38 + 1, -(2**63), -1, 0, 257, 259]
    body = "%y0 = arith.sitofp %x0 : i64 to bf16\n%y1 = arith.uitofp %x0 : i64 to f32"
    narrow, single = per_thread(body, [("i64", np.array(values))], ["bf16", "f32"])
    assert_rounded(narrow, map(Fraction, values), ml_dtypes.bfloat16)
    assert_rounded(single, [Fraction(each % 2**64) for each in values], np.float32)


def test_floats_to_integers_saturate():
    values = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 2.9, -2.9, 3e9], np.float32)
    body = "%y0 = arith.fptosi %x0 : f32 to i32\n%y1 = arith.fptoui %x0 : f32 to i64"
    narrow, wide = per_thread(body, [("f32", values)], ["i32", "i64"])
    high, low = 2**31 - 1, -(2**31)
    assert narrow.tolist() == [0, high, low, high, low, 2, -2, high]
    assert wide.tolist() == [0, -1, 0, -1, 0, 2, 0, 3_000_000_000]


@pytest.mark.parametrize("type", ["f32", "bf16"])
def test_zeros_and_nans(type):
    nan = math.nan
    a, b = np.array([[0.0, -0.0, nan, 1.0, 2.0], [-0.0, 0.0, 1.0, nan, 1.0]], FLOATS[type])
    wanted = {
        "maximumf": [0.0, 0.0, nan, nan, 2.0],
        "minimumf": [-0.0, -0.0, nan, nan, 1.0],
        "maxnumf": [0.0, 0.0, 1.0, 1.0, 2.0],
        "minnumf": [-0.0, -0.0, 1.0, 1.0, 1.0],
        **{f"cmpf {p},": v for p, v in {"oeq": "TTFFF", "une": "FFTTT", "one": "FFFFT"}.items()},
        **{f"cmpf {p},": v for p, v in {"ugt": "FFTTT", "ule": "TTTTF", "uno": "FFTTF"}.items()},
    }
    body = "\n".join(f"%y{n} = arith.{op} %x0, %x1 : {type}" for n, op in enumerate(wanted))
    types = ["i1" if "cmpf" in op else type for op in wanted]
    results = per_thread(body, [(type, a), (type, b)], types)
    for (op, values), found in zip(wanted.items(), results, strict=True):
        if "cmpf" in op:
            assert "".join("FT"[each] for each in found.tolist()) == values, op
        else:
            assert repr(found.astype(float).tolist()) == repr(values), op


def test_math_functions():
    names = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp exp2 expm1 log log2 log10"
    models = {name: getattr(math, name) for name in f"{names} log1p cbrt sqrt erf erfc".split()}
    models |= {
        "rsqrt": lambda x: x**-0.5,
        "round": lambda x: math.floor(x + 0.5),
        "roundeven": round,
    }
    values = np.array([0.001, 0.25, 0.49999997, 0.5, 0.9], np.float32)
    body = "\n".join(f"%y{n} = math.{name} %x0 : f32" for n, name in enumerate(models))
    results = per_thread(body, [("f32", values)], ["f32"] * len(models))
    for (name, model), found in zip(models.items(), results, strict=True):
        wanted = [model(each) for each in values.tolist()]
        np.testing.assert_allclose(found, wanted, rtol=2e-7, err_msg=name)


V, M = "vector<6xi32>", "vector<2x3xi32>"
# %v has six elements, %m is it as 2x3, and %k is 0 or 1. Models take those three.
VECTOR_OPS = {
    f"vector.transpose %m, [1, 0] : {M} to vector<3x2xi32>": lambda v, m, k: m.T,
    f"vector.extract %m[%k] : vector<3xi32> from {M}": lambda v, m, k: m[k],
    "vector.insert %column, %t[%k] : vector<2xi32> into vector<3x2xi32>": (
        lambda v, m, k: np.where(np.arange(3)[:, None] == k, v[:2], m.T)
    ),
    f"vector.shuffle %v, %column [7, 0, 5] : {V}, vector<2xi32>": lambda v, m, k: v[[1, 0, 5]],
    f"vector.multi_reduction <add>, %m, %column [1] : {M} to vector<2xi32>": (
        lambda v, m, k: m.sum(axis=1) + v[:2]
    ),
    "vector.multi_reduction <maxui>, %t, %column [0] : vector<3x2xi32> to vector<2xi32>": (
        lambda v, m, k: np.maximum(m.view("u4").max(axis=1), v[:2].view("u4")).view("i4")
    ),
    f"vector.outerproduct %column, %v : vector<2xi32>, {V}": lambda v, m, k: np.outer(v[:2], v),
    "vector.broadcast %column : vector<2xi32> to vector<4x2xi32>": lambda v, m, k: [v[:2]] * 4,
    "vector.insert_strided_slice %column, %m {offsets = [1, 1], strides = [1]}"
    f" : vector<2xi32> into {M}": lambda v, m, k: np.array([m[0], [m[1, 0], v[0], v[1]]]),
}


@pytest.mark.parametrize("op", VECTOR_OPS, ids=lambda op: op.split()[0])
def test_vector_ops(op):
    rows = np.random.default_rng(0).integers(-99, 99, (5, 6), np.int32)
    wanted = np.array([VECTOR_OPS[op](v, v.reshape(2, 3), n % 2) for n, v in enumerate(rows)])
    shape, size = "x".join(map(str, wanted.shape[1:])), wanted[0].size
    body = f"""
    %v = vector.from_elements {", ".join(f"%x{n}" for n in range(6))} : {V}
    %m = vector.shape_cast %v : {V} to {M}
    %t = vector.transpose %m, [1, 0] : {M} to vector<3x2xi32>
    %column = vector.extract_strided_slice %v {{offsets = [0], sizes = [2], strides = [1]}}
        : {V} to vector<2xi32>
    %two = arith.constant 2 : index
    %k = arith.remui %i, %two : index
    %r = {op}
    {", ".join(f"%y{n}" for n in range(size))} = vector.to_elements %r : vector<{shape}xi32>"""
    found = per_thread(body, [("i32", column) for column in rows.T], ["i32"] * size)
    np.testing.assert_array_equal(np.transpose(found), wanted.reshape(len(rows), -1))
