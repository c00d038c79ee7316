"""Ids, memory, meetings and control flow in kernels, against values worked out in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from xdsl.parser import Parser

import musair
from musair.diagnostics import Fault, FaultKind
from musair.dialects import musa
from musair.driver.context import make_context
from musair.hardware.targets import TARGETS
from musair.passes.table import pass_type

from support.kernels import element, run, zeros
from support.paths import EXAMPLES

pytestmark = pytest.mark.both_engines

STORE = "memref.store %result, %out[%t] : $out"


def test_ids_in_three_dimensions():
    ids = "\n".join(
        f"%{name}{axis} = simt.{op} {axis} : index"
        for name, op in (("t", "thread_id"), ("b", "block_id"))
        for axis in "xyz"
    )
    body = f"""{ids}
        %v = vector.from_elements %bz, %by, %bx, %tz, %ty, %tx : vector<6xindex>
        %narrow = arith.index_cast %v : vector<6xindex> to vector<6xi32>
        vector.store %narrow, %out[%bz, %by, %bx, %tz, %ty, %tx, %c0] : $out, vector<6xi32>"""
    shape = (2, 3, 4, 3, 5, 7)
    out = run(body, {"out": zeros(*shape, 6)}, grid=(4, 3, 2), block=(7, 5, 3)).out
    assert_array_equal(out, np.stack(np.indices(shape), -1))


@pytest.mark.parametrize(("target", "lanes"), [("mp_10", 128), ("mp_22", 128), ("mp_31", 32)])
def test_masks_cover_32_lanes_whatever_the_warp_size(target, lanes):
    body = """%size = simt.warp_size
        %x = memref.load %flags[%t] : $flags
        %p = arith.cmpi ne, %x, %i0 : i32
        %bits = simt.vote ballot %all, %p : i32
        %every = simt.vote all %all, %p : i1
        %some = simt.vote any %all, %p : i1
        %a = arith.extui %every : i1 to i32
        %b = arith.extui %some : i1 to i32
        %v = vector.from_elements %size, %bits, %a, %b : vector<4xi32>
        vector.store %v, %out[%t, %c0] : $out, vector<4xi32>"""
    # The last group has only 8 lanes, and the missing ones count as having exited.
    flags = np.r_[np.random.default_rng(0).integers(0, 2, 96), [0] * 32, [1] * 40].astype(np.int32)
    arrays = {"flags": flags, "out": zeros(168, 4, dtype=np.uint32)}
    out = run(body, arrays, block=168, target=target).out
    for start in range(0, 168, 32):
        group = flags[start : start + 32].tolist()
        wanted = [lanes, sum(bit << lane for lane, bit in enumerate(group)), all(group), any(group)]
        assert_array_equal(out[start : start + 32], [wanted] * len(group))


def source_lane(mode, lane, operand, width):
    start = lane - lane % width
    if mode == "index":
        return start + operand % width
    wanted = {"up": lane - operand, "down": lane + operand, "xor": lane ^ operand}[mode]
    return wanted if (0 if mode == "xor" else start) <= wanted < start + width else lane


@pytest.mark.parametrize("mode", ["index", "up", "down", "xor"])
@pytest.mark.parametrize(
    ("width", "dtype"), [("", np.int32), ("width %i8", np.int64), ("width %w", np.float64)]
)
def test_shuffles(mode, width, dtype):
    widths = np.repeat([1, 2, 4, 8, 16, 32], 32).astype(np.int32)
    if width != "width %w":
        widths[:] = 8 if width else 32
    random = np.random.default_rng(1)
    operands = random.integers(-5 * (mode == "index"), 36, 192).astype(np.int32)
    operands[::2] %= 4
    values = random.integers(0, 2**31, 192).astype(dtype)
    body = f"""%x = memref.load %values[%t] : $values
        %n = memref.load %operands[%t] : $operands
        %w = memref.load %widths[%t] : $widths
        %result = simt.shuffle {mode} %all, %x, %n {width} : {element(dtype)}
        {STORE}"""
    arrays = {"values": values, "operands": operands, "widths": widths, "out": values * 0}
    lanes = [t - t % 32 + source_lane(mode, t % 32, operands[t], widths[t]) for t in range(192)]
    assert_array_equal(run(body, arrays, block=192, target="mp_22").out, values[lanes])


@pytest.mark.parametrize("width", [0, 3, 24, 64, -8])
def test_bad_run_time_width(width):
    body = """%w = memref.load %width[] : $width
        %x = simt.shuffle down %all, %tid, %i1 width %w : i32"""
    with pytest.raises(Fault, match=f"power of two up to 32, got {width}") as caught:
        run(body, {"width": np.array(width, np.int32)})
    assert caught.value.kind is FaultKind.WARP_MISUSE


def test_barriers_in_a_loop_and_a_device_function():
    """Each round every thread takes its neighbour's value, until some block-wide test ends it."""
    before = """func.func private @rotate(%x: i32) -> i32 attributes {musa.device} {
          %one = arith.constant 1 : index
          %n = simt.block_dim x : index
          %own = simt.thread_id x : index
          %row = simt.shared : memref<160xi32, 3>
          memref.store %x, %row[%own] : memref<160xi32, 3>
          simt.barrier
          %after = arith.addi %own, %one : index
          %next = arith.remui %after, %n : index
          %y = memref.load %row[%next] : memref<160xi32, 3>
          simt.barrier
          return %y : i32
        }"""
    body = f"""%first = memref.load %out[%t] : $out
        %result = scf.while (%x = %first) : (i32) -> i32 {{
          %small = arith.cmpi slt, %x, %i40 : i32
          %go_on = simt.barrier_vote and %small : i1
          scf.condition(%go_on) %x : i32
        }} do {{
        ^next(%x: i32):
          %y = func.call @rotate(%x) : (i32) -> i32
          %odd = arith.trunci %y : i32 to i1
          %count = simt.barrier_vote count %odd : i32
          %step = arith.remui %count, %i3 : i32
          %z = arith.addi %y, %step : i32
          %more = arith.addi %z, %i1 : i32
          scf.yield %more : i32
        }}
        {STORE}"""
    start = np.random.default_rng(2).integers(0, [[5], [20], [38]], (3, 160)).astype(np.int32)
    wanted = []
    for row in start:
        while (row < 40).all():
            row = np.roll(row, -1) + (row % 2).sum() % 3 + 1
        wanted += list(row)
    result = run(body, {"out": start.ravel()}, grid=3, block=160, before=before)
    assert_array_equal(result.out, wanted)


def test_unstructured_control_flow():
    """Collatz steps, in a cycle that has two entries and two exits."""
    body = f"""%start = arith.addi %tid, %i1 : i32
        cf.br ^choose(%start, %i0 : i32, i32)
      ^odd(%a: i32, %a_steps: i32):
        %is_one = arith.cmpi eq, %a, %i1 : i32
        %triple = arith.muli %a, %i3 : i32
        %up = arith.addi %triple, %i1 : i32
        %up_steps = arith.addi %a_steps, %i1 : i32
        cf.cond_br %is_one, ^done(%a_steps : i32), ^even(%up, %up_steps : i32, i32)
      ^even(%b: i32, %b_steps: i32):
        %half = arith.shrui %b, %i1 : i32
        %steps = arith.addi %b_steps, %i1 : i32
        %too_long = arith.cmpi sge, %steps, %i50 : i32
        cf.cond_br %too_long, ^done(%all : i32), ^again
      ^again:
        %is_odd = arith.trunci %half : i32 to i1
        cf.cond_br %is_odd, ^odd(%half, %steps : i32, i32), ^even(%half, %steps : i32, i32)
      ^choose(%n: i32, %none: i32):
        %parity = arith.andi %n, %i1 : i32
        cf.switch %parity : i32,
            [default: ^odd(%n, %none : i32, i32), 0: ^even(%n, %none : i32, i32)]
      ^done(%result: i32):
        {STORE}"""

    def steps(n):
        count = 0
        while n != 1:
            n, count = 3 * n + 1 if n % 2 else n // 2, count + 1
        return count if count < 50 else -1

    out = run(body, {"out": zeros(128)}, grid=2, block=64).out
    assert_array_equal(out, [steps(n) for n in range(1, 129)])


def test_structured_control_flow():
    body = f"""%case = arith.remui %t, %c4 : index
        %result = scf.index_switch %case -> i32
        case 0 {{
          %sum = scf.for %i = %i0 to %tid step %i3 iter_args(%s = %i0) -> (i32) : i32 {{
            %next = arith.addi %s, %i : i32
            scf.yield %next : i32
          }}
          scf.yield %sum : i32
        }}
        case 2 {{
          %clamped = scf.execute_region -> i32 {{
            %large = arith.cmpi sgt, %tid, %i20 : i32
            cf.cond_br %large, ^limit(%i20 : i32), ^keep
          ^limit(%top: i32):
            scf.yield %top : i32
          ^keep:
            scf.yield %tid : i32
          }}
          scf.yield %clamped : i32
        }}
        default {{
          %low = affine.min affine_map<(t) -> ((t - 20) floordiv 3, (t - 50) mod 7)>(%t)
          %high = affine.max affine_map<(t)[n] -> ((t - 20) ceildiv 8 * 2, n - t mod 4)>(%t)[%low]
          %narrow = arith.index_cast %high : index to i32
          scf.yield %narrow : i32
        }}
        {STORE}"""

    def wanted(t):
        other = max(-((20 - t) // 8) * 2, min((t - 20) // 3, (t - 50) % 7) - t % 4)
        return [sum(range(0, t, 3)), other, min(t, 20), other][t % 4]

    assert_array_equal(run(body, {"out": zeros(64)}, block=64).out, list(map(wanted, range(64))))


@pytest.mark.parametrize(("grid", "block"), [(1, 128), (4, 32)], ids=["warps", "blocks"])
@pytest.mark.parametrize(
    "poll",
    [
        "simt.load volatile %turn_ptr : !musa.ptr<global> -> i32",
        "simt.atomic add %turn_ptr, %i0 : !musa.ptr<global>, i32",
    ],
    ids=["volatile", "atomic"],
)
def test_polling(grid, block, poll):
    """Warps take turns from the last to the first, so each must wait for a later one."""
    body = f"""%warp = arith.divui %tid, %i32 : i32
        %mine = arith.subi %i3, %warp : i32
        %lane = arith.remui %tid, %i32 : i32
        %is_first = arith.cmpi eq, %lane, %i0 : i32
        scf.if %is_first {{
          scf.while : () -> () {{
            %now = {poll}
            %wait = arith.cmpi ne, %now, %mine : i32
            scf.condition(%wait)
          }} do {{
            scf.yield
          }}
          %digits = memref.load %out[] : $out
          %shifted = arith.muli %digits, %i10 : i32
          %result = arith.addi %shifted, %warp : i32
          memref.store %result, %out[] : $out
          simt.fence device
          %old = simt.atomic add %turn_ptr, %i1 : !musa.ptr<global>, i32
        }}"""
    assert run(body, {"turn": zeros(), "out": zeros()}, grid=grid, block=block).out == 3210


CLEAN_UPS = [[], ["cse"], ["canonicalize"], ["licm"], ["licm", "cse", "canonicalize", "dce"]]


def passes(names):
    return [pass_type(name)() for name in names]


@pytest.mark.parametrize("names", CLEAN_UPS, ids="+".join)
def test_activemask_is_neither_merged_nor_hoisted(names):
    body = """%outer = simt.activemask
        memref.store %outer, %out[%t, %c0] : $out
        %trips = arith.remui %t, %c4 : index
        scf.for %i = %c0 to %trips step %c1 {
          %inner = simt.activemask
          %column = arith.addi %i, %c1 : index
          memref.store %inner, %out[%t, %column] : $out
        }"""
    out = run(body, {"out": zeros(32, 4, dtype=np.uint32)}, passes=passes(names)).out
    masks = [0xFFFFFFFF, 0xEEEEEEEE, 0xCCCCCCCC, 0x88888888]
    assert_array_equal(out, [masks[: t % 4 + 1] + [0] * (3 - t % 4) for t in range(32)])


@pytest.mark.parametrize("names", CLEAN_UPS, ids="+".join)
def test_meetings_are_neither_merged_nor_hoisted(names):
    """Lanes 0 to 15 loop twice, with a mask that names only them; for others it is a fault."""
    meetings = [
        "simt.warp_sync %half",
        *(f"%{kind} = simt.vote {kind} %half, %low : i1" for kind in ("any", "all")),
        "%ballot = simt.vote ballot %half, %low : i32",
        *(
            f"%{mode} = simt.shuffle {mode} %half, %tid, %i1 width %i16 : i32"
            for mode in ("index", "up", "down", "xor")
        ),
    ]
    together = "\n".join(meetings).replace("%all =", "%every =")
    body = f"""%half = arith.constant 65535 : i32
        %low = arith.cmpi ult, %tid, %i8 : i32
        %inside = arith.cmpi ult, %tid, %i16 : i32
        %trips = arith.select %inside, %c2, %c0 : index
        scf.for %i = %c0 to %trips step %c1 {{
          {together}
          %a = arith.extui %any : i1 to i32
          %b = arith.extui %every : i1 to i32
          %v = vector.from_elements %a, %b, %ballot, %index, %up, %down, %xor : vector<7xi32>
          vector.store %v, %out[%i, %t, %c0] : $out, vector<7xi32>
        }}
        // Equal barriers, one of them with no use: without either, there is a race.
        %row = simt.shared : memref<32xi32, 3>
        %mirror = arith.subi %c31, %t : index
        memref.store %tid, %row[%t] : memref<32xi32, 3>
        %first = simt.barrier_vote or %low : i1
        %seen = memref.load %row[%mirror] : memref<32xi32, 3>
        %second = simt.barrier_vote or %low : i1
        memref.store %seen, %row[%t] : memref<32xi32, 3>
        simt.barrier
        %again = memref.load %row[%mirror] : memref<32xi32, 3>
        memref.store %again, %mirrored[%t] : $mirrored"""
    arrays = {"out": zeros(2, 16, 7), "mirrored": zeros(32)}
    result = run(body, arrays, passes=passes(names))
    wanted = [[1, 0, 0xFF, 1, max(t - 1, 0), min(t + 1, 15), t ^ 1] for t in range(16)]
    assert_array_equal(result.out, [wanted] * 2)
    assert_array_equal(result.mirrored, np.arange(32))


def test_dynamic_shared_memory_is_carved_beside_static():
    body = f"""%fixed = simt.shared : memref<32xi32, 3>
        %bytes = simt.dynamic_shared : memref<?xi8, 3>
        %words = simt.dynamic_shared : memref<?xi32, 3>
        %second = memref.view %bytes[%c128][%c32] : memref<?xi8, 3> to memref<?xi32, 3>
        %square = arith.muli %tid, %tid : i32
        memref.store %i7, %fixed[%t] : memref<32xi32, 3>
        memref.store %tid, %words[%t] : memref<?xi32, 3>
        memref.store %square, %second[%t] : memref<?xi32, 3>
        simt.barrier
        %twice = arith.muli %t, %c2 : index
        %result = memref.load %words[%twice] : memref<?xi32, 3>
        {STORE}"""
    wanted = np.r_[np.arange(32), np.arange(32) ** 2][::2]
    assert_array_equal(run(body, {"out": zeros(32)}, shared=256).out, wanted)


@pytest.mark.parametrize(
    ("scalar", "alignments"),
    [("i8", (1, 2, 1, 4)), ("i16", (2, 4, 2, 8)), ("f32", (4, 8, 4, 16)), ("f64", (8, 16, 8, 16))],
)
def test_vector_alignments(scalar, alignments):
    """The figures are those of the vendor's table of char1 to double4."""
    types = [Parser(make_context(), f"vector<{n}x{scalar}>").parse_type() for n in (1, 2, 3, 4)]
    assert tuple(map(musa.alignment_of, types)) == alignments


def test_misaligned_vector():
    body = """%p = musa.ptr_add %x_ptr, %c8 : !musa.ptr<global>, index
        %v = simt.load %p : !musa.ptr<global> -> vector<4xi32>"""
    with pytest.raises(Fault) as caught:
        run(body, {"x": zeros(8)})
    assert caught.value.kind is FaultKind.MISALIGNED


def test_nested_structs_are_laid_out_as_in_c():
    inner = np.dtype([("tag", "i1"), ("pair", "f8", 2)], align=True)
    outer = np.dtype([("id", "i2"), ("inner", inner), ("last", "i4")], align=True)
    records = np.zeros(32, outer)
    records["id"], records["inner"]["pair"] = np.arange(32), np.arange(64).reshape(32, 2) / 4
    body = f"""%offset = arith.muli %t, %c{outer.itemsize} : index
        %p = musa.ptr_add %data_ptr, %offset : !musa.ptr<global>, index
        %s = simt.load %p : !musa.ptr<global> -> !S
        %second = musa.extract %s[1, 1, 1] : !S -> f64
        %with_first = musa.insert %second, %s[1, 1, 0] : f64 into !S
        %with_last = musa.insert %tid, %with_first[2] : i32 into !S
        simt.store %with_last, %p : !S, !musa.ptr<global>"""
    before = "!S = !musa.struct<i16, !musa.struct<i8, !musa.array<2 x f64>>, i32>"
    found = run(body, {"data": records.view(np.int8)}, before=before).data.view(outer)
    records["inner"]["pair"][:, 0], records["last"] = records["inner"]["pair"][:, 1], np.arange(32)
    assert_array_equal(found, records)


@pytest.mark.parametrize(
    ("format", "type", "value", "wanted"),
    [
        ("%d|%5i|%-5d|%05d|%+d|% d", "i32", "42", "42|   42|42   |00042|+42| 42"),
        ("%u|%x|%#X|%#o|%hd", "i32", "-2", "4294967294|fffffffe|0XFFFFFFFE|037777777776|-2"),
        ("%ld|%llu|%.3lx", "i64", "-1", "-1|18446744073709551615|ffffffffffffffff"),
        ("%c|%3c|100%%", "i32", "65", "A|  A|100%"),
        ("%f|%.2e|%E|%g|%#.3G", "f32", "1.5", "1.500000|1.50e+00|1.500000E+00|1.5|1.50"),
        ("%a|%A|%8.3f", "f64", "-0.375", "-0x1.8p-2|-0X1.8P-2|  -0.375"),
        ("%*d|", "i32", "4", "   4|"),
        ("plain", "i32", "0", "plain"),
    ],
)
def test_printf(format, type, value, wanted, capfd):
    count = format.replace("%%", "").count("%") + format.count("*")
    arguments = f", {', '.join(['%x'] * count)} : {', '.join([type] * count)}" * bool(count)
    body = f"""%x = arith.constant {value} : {type}
        %result = simt.printf "{format}\\n"{arguments}
        {STORE}"""
    assert_array_equal(run(body, {"out": zeros(2)}, block=2).out, [count] * 2)
    assert capfd.readouterr().out == f"{wanted}\n" * 2


def test_printf_of_strings_and_null(capfd):
    body = f"""%zero = arith.constant 0 : i64
        %null = musa.int_to_ptr %zero : !musa.ptr
        %n = simt.printf "[%s] [%5.2s]\\n", %text_ptr, %text_ptr
            : !musa.ptr<global>, !musa.ptr<global>
        %result = simt.printf at(%null : !musa.ptr)
        {STORE}"""
    arrays = {"text": np.frombuffer(b"musa\0", np.int8), "out": zeros(1)}
    assert run(body, arrays, block=1).out == -1
    assert capfd.readouterr().out == "[musa] [   mu]\n"


def test_assert_names_its_thread():
    body = """%fine = arith.cmpi ne, %tid, %i37 : i32
        cf.assert %fine, "not thirty-seven" """
    with pytest.raises(Fault, match="not thirty-seven") as caught:
        run(body, {"out": zeros()}, grid=2)
    assert caught.value.kind is FaultKind.ASSERT
    assert (caught.value.actors[0].block, caught.value.actors[0].thread) == ((1, 0, 0), (5, 0, 0))


def test_math_functions():
    functions = {
        **{name: getattr(np, name) for name in ("sqrt", "exp", "exp2", "log", "log2", "log10")},
        **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "floor", "ceil")},
        "rsqrt": lambda x: x**-0.5,
        "atan": np.arctan,
        "absf": np.abs,
    }
    body = "%v = memref.load %x[%t] : $x\n" + "\n".join(
        f"%{name} = math.{name} %v : f32\nmemref.store %{name}, %out[%c{row}, %t] : $out"
        for row, name in enumerate(functions)
    )
    x = np.linspace(0.1, 9, 32, dtype=np.float32)
    out = run(body, {"x": x, "out": zeros(len(functions), 32, dtype=np.float32)}).out
    assert_allclose(out, [f(x.astype(float)) for f in functions.values()], rtol=1e-6)


@pytest.mark.parametrize("target", TARGETS)
def test_examples(target):
    x, y = np.random.default_rng(3).integers(-99, 99, (2, 20_001)).astype(np.float32)
    assert_array_equal(musair.compile(EXAMPLES / "vector_add.mlir", target=target)(x, y), x + y)
    assert musair.compile(EXAMPLES / "reduction.mlir", target=target)(x) == x.sum()
