"""A program that applies every scalar op, at every type, to pairs of awkward numbers."""

from itertools import product

import numpy as np

INTEGER_TYPES = {"i1": 1, "i5": 5, "i8": 8, "i16": 16, "i32": 32, "i40": 40, "i64": 64, "index": 64}
FLOAT_TYPES = {"f8E4M3FN": 8, "f8E5M2": 8, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}
_EDGES = [0, 1, -1, 2, -7, 15, 127, -128, 65535, 46341, 2**31 - 1, -(2**31), 2**39, 2**63 - 1]
_REALS = [0.0, -0.0, 1.0, -2.5, 0.3, 1 + 2**-11 + 2**-40, 470.0, -61440.0, 7e4, 1e-6, 1e-40, 1e300]
INTEGERS = np.array(list(product([*_EDGES, -(2**63), 0x1234_5678_9ABC_DEF1], repeat=2)))
REALS = np.array(list(product([*_REALS, 3.5, np.inf, -np.inf, np.nan], repeat=2)))
PAIRS = len(INTEGERS)

_ANY_INTEGERS = "addi subi muli andi ori xori minsi maxsi minui maxui"
_DIVISIONS = "divsi divui remsi remui ceildivsi ceildivui floordivsi"
_EXACT_FLOATS = "addf subf mulf divf remf minimumf maximumf"
_ROUNDINGS = "absf ceil floor round roundeven trunc sqrt"
_FUNCTIONS = """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10
    log1p log2 rsqrt sin sinh tan tanh"""
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"


class _Body:
    def __init__(self):
        self.lines, self.labels = [], {"i64": [], "f64": []}

    def let(self, text, count=1):
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name}{f':{count}' * (count > 1)} = {text}")
        return name

    def cast(self, value, source, type, widen="extui"):
        widths = INTEGER_TYPES | FLOAT_TYPES
        if source == type:
            return value
        if "index" in (source, type):
            op = "index_cast" if widen == "extsi" else "index_castui"
        elif source in FLOAT_TYPES:
            op = "extf" if widths[source] < widths[type] else "truncf"
        else:
            op = widen if widths[source] < widths[type] else "trunci"
        return self.let(f"arith.{op} {value} : {source} to {type}")

    def put(self, value, type, label):
        wide = "f64" if type in FLOAT_TYPES else "i64"
        value = self.cast(value, type, wide)
        row = self.let(f"arith.constant {len(self.labels[wide])} : index")
        self.lines.append(f"memref.store {value}, %{wide}_out[{row}, %i] : !{wide}_out")
        self.labels[wide].append(label)

    def record(self, text, type):
        self.put(self.let(text), type, text)


def _integers(body, type, bits):
    a, b = (body.cast(name, "i64", type) for name in ("%a", "%b"))
    if type == "index":
        # An index is signed in C++, and must not overflow.
        a, b = (body.cast(body.cast(x, type, "i32"), "i32", type, "extsi") for x in (a, b))
    one, minus = (body.let(f"arith.constant {n} : {type}") for n in (1, -1))
    for name in _ANY_INTEGERS.split():
        body.record(f"arith.{name} {a}, {b} : {type}", type)
    for name in "eq ne slt sle sgt sge ult ule ugt uge".split():  # noqa: SIM905
        body.record(f"arith.cmpi {name}, {a}, {b} : {type}", "i1")
    body.record(f"arith.cmpi slt, {a}, {minus} : {type}", "i1")
    body.put(body.cast(a, type, "i64", "extsi"), "i64", f"sign extension of {type}")
    if bits == 1:
        return
    # 0 and -1 are the divisors that can trap.
    is_safe = body.let(
        f"arith.cmpi ugt, {body.let(f'arith.addi {b}, {one} : {type}')}, {one} : {type}"
    )
    divisor = body.let(f"arith.select {is_safe}, {b}, {one} : {type}")
    for name in _DIVISIONS.split():
        body.record(f"arith.{name} {a}, {divisor} : {type}", type)
    count = body.let(f"arith.remui {b}, {body.let(f'arith.constant {bits} : {type}')} : {type}")
    for name, shifted in product(("shli", "shrui", "shrsi"), (a, minus)):
        body.record(f"arith.{name} {shifted}, {count} : {type}", type)
    for name in ("absi", "ctlz", "cttz", "ctpop"):
        body.record(f"math.{name} {a} : {type}", type)
    if type == "index":
        return
    body.record(
        f"math.ipowi {divisor}, {body.let(f'arith.subi {count}, {one} : {type}')} : {type}", type
    )
    pair = body.let(f"arith.addui_extended {a}, {b} : {type}, i1", 2)
    body.put(f"{pair}#1", "i1", f"carry of {type}")
    for name in ("mului_extended", "mulsi_extended") if bits != 40 else ():
        body.put(f"{body.let(f'arith.{name} {a}, {b} : {type}', 2)}#1", type, f"{name} {type}")
    for name, real in product(("sitofp", "uitofp"), ("f16", "bf16", "f32", "f64")):
        if (bits, real) != (64, "bf16"):
            body.record(f"arith.{name} {a} : {type} to {real}", real)


def _floats(body, type, bits):
    x, y = (body.cast(name, "f64", type) for name in ("%x", "%y"))
    body.put(x, type, f"rounding to {type}")
    for name in _EXACT_FLOATS.split():
        body.record(f"arith.{name} {x}, {y} : {type}", type)
    body.record(f"arith.negf {x} : {type}", type)
    for name in _ROUNDINGS.split():
        body.record(f"math.{name} {x} : {type}", type)
    for name in ("isnan", "isinf", "isfinite", "isnormal"):
        body.record(f"math.{name} {x} : {type}", "i1")
    for name in _FLOAT_PREDICATES.split() if bits >= 16 else ():
        body.record(f"arith.cmpf {name}, {x}, {y} : {type}", "i1")
    low, high = (body.let(f"arith.constant {n} : {type}") for n in (-2.0, 96.0))
    tame = body.let(
        f"arith.minnumf {body.let(f'arith.maxnumf {x}, {low} : {type}')}, {high} : {type}"
    )
    for whole in ("i8", "i64"):
        body.record(f"arith.fptosi {tame} : {type} to {whole}", whole)
    body.record(f"arith.fptoui {body.let(f'math.absf {tame} : {type}')} : {type} to i16", "i16")
    body.record(f"arith.bitcast {tame} : {type} to i{bits}", f"i{bits}")
    body.record(f"math.clampf {x} to [{low}, {high}] : {type}", type)
    for mode in ("downward", "upward", "toward_zero") if 8 < bits < 64 else ():
        body.record(f"arith.truncf %x {mode} : f64 to {type}", type)
    if bits >= 32:
        for name in _FUNCTIONS.split():
            body.record(f"math.{name} {tame} : {type}", type)
        for name in ("atan2", "powf", "copysign"):
            body.record(f"math.{name} {y}, {tame} : {type}", type)
        body.record(f"math.fma {x}, {y}, {tame} : {type}", type)
        body.record(f"math.fpowi {tame}, {body.cast('%a', 'i64', 'i5')} : {type}, i5", type)
        body.put(f"{body.let(f'math.sincos {tame} : {type}', 2)}#1", type, f"sincos {type}")


def program(*, on_device):
    """The IR, and a label for each row of its integer result and of its float result."""
    body = _Body()
    for types, write in ((INTEGER_TYPES, _integers), (FLOAT_TYPES, _floats)):
        for type, bits in types.items():
            write(body, type, bits)
    shapes = {f"{wide}_in": f"{PAIRS}x2x{wide}" for wide in body.labels}
    shapes |= {f"{wide}_out": f"{len(rows)}x{PAIRS}x{wide}" for wide, rows in body.labels.items()}
    lines = [f"!{name} = memref<{shape}{', 1' * on_device}>" for name, shape in shapes.items()]
    lines += [f"!{name}_host = memref<{shape}>" for name, shape in shapes.items()]
    work = "\n".join(
        [
            "%first = arith.constant 0 : index",
            "%second = arith.constant 1 : index",
            "%a = memref.load %i64_in[%i, %first] : !i64_in",
            "%b = memref.load %i64_in[%i, %second] : !i64_in",
            "%x = memref.load %f64_in[%i, %first] : !f64_in",
            "%y = memref.load %f64_in[%i, %second] : !f64_in",
            *body.lines,
        ]
    )
    host = "_host" * on_device
    main = [
        f"func.func @main(%i64_in{host}: !i64_in_host, %f64_in{host}: !f64_in_host)",
        "-> (!i64_out_host, !f64_out_host) {",
        *(f"%{wide}_out{host} = memref.alloc() : !{wide}_out_host" for wide in body.labels),
    ]
    if on_device:
        parameters = ", ".join(f"%{name}: !{name}" for name in shapes)
        lines.append(f"simt.kernel @all({parameters}) {{\n%i = simt.thread_id x : index")
        lines.append(f"{work}\nsimt.return\n}}")
        main += [f"%{name} = musa.malloc() : !{name}" for name in shapes]
        main += [
            f"musa.memcpy host_to_device %{w}_in, %{w}_in_host : !{w}_in, !{w}_in_host"
            for w in body.labels
        ]
        names, types = (", ".join(sign + name for name in shapes) for sign in "%!")
        main.append(f"musa.launch @all grid [1] block [{PAIRS}] args({names} : {types})")
        main += [
            f"musa.memcpy device_to_host %{w}_out_host, %{w}_out : !{w}_out_host, !{w}_out"
            for w in body.labels
        ]
    else:
        main += [f"%c{n} = arith.constant {n} : index" for n in (0, 1, PAIRS)]
        main.append(f"scf.for %i = %c0 to %c{PAIRS} step %c1 {{\n{work}\n}}")
    main.append(f"return %i64_out{host}, %f64_out{host} : !i64_out_host, !f64_out_host\n}}")
    return "\n".join(lines + main), list(body.labels.values())


def assert_same(found, expected, labels):
    """Exactly, with the signs of zeros, except for what a library's functions give."""
    wrong = []
    for ours, theirs, names, pairs in zip(found, expected, labels, (INTEGERS, REALS), strict=True):
        for row, wanted, label in zip(ours, theirs, names, strict=True):
            agrees = row == wanted
            if row.dtype.kind == "f":
                agrees &= np.signbit(row) == np.signbit(wanted)
                agrees |= np.isnan(row) & np.isnan(wanted)
                name = label.split()[0].removeprefix("math.")
                if name in f"{_FUNCTIONS} atan2 powf fpowi sincos".split():
                    agrees |= np.isclose(row, wanted, 1e-6 if "f32" in label else 1e-13, 1e-44)
            if not agrees.all():
                at = np.argmin(agrees)
                wrong.append(f"{label} on {INTEGERS[at]}, {pairs[at]}: {row[at]}, not {wanted[at]}")
    assert not wrong, "\n".join(wrong)
