"""With and without its shortcuts, the interpreter gives the same values and the same messages.

Each kernel takes what it does from a table, so that one compilation serves many cases.
"""

import random
import warnings
from collections import Counter

import numpy as np
import pytest

import musair
from musair.driver.passes import lower, run_passes
from musair.driver.source import load_module
from musair.hardware.mma import ELEMENTS
from musair.interpreter import engine, lanes, routine, stretches, values
from musair.interpreter.checker import claims, tile_log
from musair.interpreter.semantics import matrices, products
from musair.interpreter.shortcuts import table, vectors
from musair.passes.lower_tile import LowerTile

from support.kernels import run, source, zeros
from support.random_kernels import random_program
from support.sampling import sampled

BLOCKS, THREADS = 4, 40
LANES = BLOCKS * THREADS


class Both:
    """A program that is run with shortcuts, and by the semantics alone."""

    def __init__(self, text, **options):
        self.quick, self.plain = (musair.compile(text, **options) for _ in range(2))

    @staticmethod
    def outcome(program, arguments):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                result = program(*map(np.copy, arguments))
                result = [each.tobytes() for each in result]
            except musair.Fault as fault:
                result = str(fault)
        return result, [str(each.message) for each in caught]

    def agree(self, *arguments):
        """Says whether the run is free of faults."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(routine, "SHORTCUTS", {})
            patch.setattr(routine, "diamond_at", lambda _: None)
            patch.setattr(routine, "detour_at", lambda _: None)
            patch.setattr(tile_log.TileLog, "admit", lambda *_: False)
            patch.setattr(products, "_is_exact_in_single", lambda *_: False)
            patch.setattr(matrices.SquadMultiply, "_in_place", lambda *_: None)
            expected = self.outcome(self.plain, arguments)
        assert self.outcome(self.quick, arguments) == expected, arguments[0]
        return not isinstance(expected[0], str)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", 2 * THREADS)
    monkeypatch.setattr(values, "_FEWEST_TO_BLEND", 16)
    monkeypatch.setattr(lanes, "_LANES_PER_SEARCH", 4)
    monkeypatch.setattr(vectors, "_FEWEST_LANES", 2)


def count_calls(monkeypatch, counts, owner, name, label):
    """Counts under `label(result)`."""
    original = getattr(owner, name)

    def counted(*arguments, **keywords):
        result = original(*arguments, **keywords)
        counts[label(result)] += 1
        return result

    monkeypatch.setattr(owner, name, counted)


FIELDS = "action first last flip scale start by_block value table chance"
VERBS = ["read", "write", "gather", "scatter"]
SPACES = {"g": "global", "s": "shared", "own": "local"}
ACTIONS = [f"{verb} {memory}" for memory in SPACES for verb in VERBS]
MEMORIES = {"g": "$g", "s": "memref<128xi32, 3>", "own": "memref<128xi32, 5>"}


def access_case(number, action):
    verb, memory = action.split()
    pointer = f"!musa.ptr<{SPACES[memory]}>"
    start = f"""case {number} {{
          %base = musa.pointer_of %{memory}[%c0] : {MEMORIES[memory]} -> {pointer}
          %bytes = arith.muli %at, %c4 : index
          %pointer = musa.ptr_add %base, %bytes : {pointer}, index
          %steps = arith.constant dense<[{1 if memory == "own" else 40}, 0]> : vector<2xi32>"""
    if verb == "gather":
        return f"""{start}
          %pair = simt.gather %pointer[%steps] : {pointer}, vector<2xi32> -> vector<2xi32>
          %parts:2 = vector.to_elements %pair : vector<2xi32>
          %found = arith.subi %parts#0, %parts#1 : i32
          %sum = arith.addi %found, %seen : i32
          scf.yield %sum : i32
        }}"""
    if verb == "scatter":
        return f"""{start}
          %pair = vector.from_elements %stored, %i7 : vector<2xi32>
          simt.scatter %pair, %pointer[%steps] : vector<2xi32>, {pointer}, vector<2xi32>
          scf.yield %seen : i32
        }}"""
    if verb == "read":
        return f"""case {number} {{
          %found = memref.load %{memory}[%at] : {MEMORIES[memory]}
          %sum = arith.addi %found, %seen : i32
          scf.yield %sum : i32
        }}"""
    return f"""case {number} {{
          memref.store %stored, %{memory}[%at] : {MEMORIES[memory]}
          scf.yield %seen : i32
        }}"""


def accesses_kernel():
    loads = "\n".join(
        f"%{name} = memref.load %rows[%row, %c{number}] : $rows"
        for number, name in enumerate(FIELDS.split())
    )
    cases = "\n".join(access_case(*each) for each in enumerate(ACTIONS))
    return f"""
  %s = simt.shared "s" : {MEMORIES["s"]}
  %own = simt.local : {MEMORIES["own"]}
  %lane = arith.index_cast %lane_x : i32 to index
  scf.for %each = %lane to %c120 step %c{THREADS} {{
    memref.store %lane_x, %s[%each] : {MEMORIES["s"]}
  }}
  scf.for %each = %c0 to %c3 step %c1 {{
    memref.store %lane_x, %own[%each] : {MEMORIES["own"]}
  }}
  simt.barrier
  %luck = memref.load %noise[%t] : $noise
  %length = memref.load %rows[%c0, %c0] : $rows
  %end = arith.index_cast %length : i32 to index
  %total = scf.for %row = %c1 to %end step %c1 iter_args(%seen = %i0) -> (i32) {{
    {loads}
    %meets = arith.cmpi eq, %action, %i{len(ACTIONS)} : i32
    scf.if %meets {{
      simt.barrier
    }}
    %from = arith.cmpi sge, %lane_x, %first : i32
    %to = arith.cmpi sle, %lane_x, %last : i32
    %is_lucky = arith.cmpi slt, %luck, %chance : i32
    %is_within = arith.andi %from, %to : i1
    %takes_part = arith.andi %is_within, %is_lucky : i1
    %early = arith.addi %lane_x, %start : i32
    %next = scf.if %takes_part -> (i32) {{
      %gathers = arith.cmpi eq, %table, %i1 : i32
      %is_early = arith.cmpi eq, %table, %i2 : i32
      %flipped = arith.xori %lane_x, %flip : i32
      %number = arith.select %gathers, %luck, %flipped : i32
      %scaled = arith.muli %number, %scale overflow<nsw> : i32
      %moved = arith.muli %block_x, %by_block : i32
      %partial = arith.addi %scaled, %moved : i32
      %late = arith.addi %partial, %start overflow<nsw> : i32
      %index = arith.select %is_early, %early, %late : i32
      %at = arith.index_cast %index : i32 to index
      %varies = arith.cmpi slt, %value, %i0 : i32
      %stored = arith.select %varies, %tid, %value : i32
      %which = arith.index_cast %action : i32 to index
      %result = scf.index_switch %which -> i32
        {cases}
        default {{
          scf.yield %seen : i32
        }}
      scf.yield %result : i32
    }} else {{
      scf.yield %seen : i32
    }}
    scf.yield %next : i32
  }}
  memref.store %total, %out[%t] : $out"""


def random_access(generator, memory):
    choice = generator.choice
    if generator.random() < (0.2 if memory == "s" else 0.03):
        return [len(ACTIONS), 0, -1, *[0] * 7]
    action = ACTIONS.index(f"{choice(VERBS + VERBS[:2])} {memory}")
    first, last = choice([(0, 39), (0, 39), (0, 19), (20, 39), (0, 0), (1, 1), (33, 33), (1, 39)])
    flip, scale = choice([0, 0, 0, 1]), choice([1, 1, 1, 1, 2, 0, -1])
    start = choice([0, 0, 0, 1, -1, 20, 39, 40, 80, 126])
    by_block = choice([128, 128, 128, 40, 0]) if memory == "g" else choice([0, 0, 0, 1])
    value, gathers, chance = (
        choice([0, 7, 7, -1]),
        choice([0, 0, 0, 1, 2]),
        choice([99, 99, 99, 20]),
    )
    return [action, first, last, flip, scale, start, by_block, value, gathers, chance]


def access_arguments(rows, noise):
    padded = zeros(42, len(FIELDS.split()))
    padded[0, 0], padded[1 : len(rows) + 1] = len(rows) + 1, np.reshape(rows, (-1, padded.shape[1]))
    return {"rows": padded, "noise": noise, "g": zeros(512), "out": zeros(LANES)}


@pytest.mark.parametrize("keep_going", [False, True])
@pytest.mark.parametrize("seed", sampled(range(12), [0]))
def test_accesses(seed, keep_going, monkeypatch):
    generator, counts = random.Random(2 * seed + keep_going), Counter()
    noise = np.array([generator.sample(range(THREADS), THREADS) for _ in range(BLOCKS)], np.int32)
    noise = noise.ravel()
    text = source(accesses_kernel(), access_arguments([], noise), grid=BLOCKS, block=THREADS)
    both = Both(text, keep_going=keep_going)
    count_calls(monkeypatch, counts, claims.Claims, "admit", lambda found: f"admitted {found}")
    count_calls(monkeypatch, counts, claims, "add_unraced_write", lambda _: "handed over")
    count_calls(monkeypatch, counts, claims.Claims, "admit_scatter", lambda _: "scattered")
    for memory in ("s", "g", "own", "s", "g"):
        # Random programs nearly all have a fault, so only a clean one is made longer.
        rows = []
        monkeypatch.setattr(claims, "_MOST_BYTES", generator.choice([1 << 23, 1 << 23, 4000]))
        for _ in range(8 if memory == "own" else 20):
            longer = [*rows, random_access(generator, memory)]
            if memory == "s" and generator.random() < 0.2:
                # All threads read, and then some write what they have read.
                same = [0, 39, 0, 1, generator.choice([0, 1, 40]), 0, -1, 2]
                longer[-1:] = (
                    [ACTIONS.index("read s"), *same, 99],
                    [ACTIONS.index("write s"), *same, 20],
                )
            is_clean = both.agree(*access_arguments(longer, noise).values())
            counts[is_clean] += 1
            rows = longer if is_clean or (keep_going and generator.random() < 0.1) else rows
    assert len(counts) == 6, counts


def row(verb, threads=(0, 39), *, scale=1, start=0, value=-1, early=False, chance=99):
    return [verb, *threads, 0, scale, start, 0, value, 2 * early, chance]


def one(verb, thread, value=0):
    return row(verb, (thread, thread), scale=0, value=value)


# Whether each is free of races. The first word holds 0 before.
SEQUENCES = [
    # Equal writes do not race, but each must follow all that came before the first.
    (True, [one("write", 0, 7), one("write", 1, 7)]),
    (False, [one("read", 0), one("write", 0, 7), one("write", 1, 7)]),
    (False, [one("read", 0), one("write", 0, 0), one("write", 1, 0)]),
    (False, [one("write", 0, 7), one("write", 0, 8), one("write", 1, 8)]),
    (False, [row("read", (0, 1), scale=0), one("write", 0, 7)]),
    (False, [row("read", (0, 1), scale=0), one("write", 1, 7)]),
    (True, [row("read", early=True), row("write", early=True, chance=20)]),
    (False, [row("read", start=1, early=True), row("write", early=True, chance=20)]),
    (False, [row("read", early=True), row("write", start=1, early=True, chance=20)]),
    (True, [row("read", (0, 19), start=20), row("write", (0, 19))]),
    (False, [row("read", (0, 19), start=19), row("write", (0, 19))]),
    (True, [row("scatter"), row("read", start=40)]),
    (False, [row("read", (1, 1), scale=0), row("scatter")]),
    (False, [row("scatter"), row("read", start=41)]),
]


def test_sequences_that_turn_on_what_was_listed():
    noise = np.tile(np.arange(THREADS, dtype=np.int32) * 7 % THREADS, BLOCKS)
    both = Both(source(accesses_kernel(), access_arguments([], noise), grid=BLOCKS, block=THREADS))
    for is_clean, rows in SEQUENCES:
        rows = [[ACTIONS.index(f"{verb} s"), *rest] for verb, *rest in rows]
        assert both.agree(*access_arguments(rows, noise).values()) == is_clean, rows


CHECKED = ("addi", "subi", "muli", "shli")
UNCHECKED = "andi ori xori shrsi shrui minsi maxsi minui maxui"
DIVISIONS = ("divsi", "remsi", "divui", "remui")
COMPARISONS = "eq ne slt sle sgt sge ult ule ugt uge"


def arithmetic_kernel(type, narrower):
    """Each operand is the same in all lanes, affine in the thread or the block, or loaded."""
    lines = [f"%own = memref.load %noise[%t] : $noise\n%zero = arith.constant 0 : {type}"]
    for name in ("lane_x", "tid"):
        lines.append(f"%{name}_index = arith.index_cast %{name} : i32 to index")
        lines.append(f"%{name}_wide = arith.index_cast %{name}_index : index to {type}")
    for row, name in enumerate("ab"):
        lines.append(f"""
  %{name}_form = memref.load %rows[%c{row}, %c0] : $rows
  %{name}_scale = memref.load %rows[%c{row}, %c1] : $rows
  %{name}_offset = memref.load %rows[%c{row}, %c2] : $rows
  %{name}_is_own = arith.cmpi eq, %{name}_form, %zero : {type}
  %{name}_is_lane = arith.cmpi slt, %{name}_form, %zero : {type}
  %{name}_id = arith.select %{name}_is_lane, %lane_x_wide, %tid_wide : {type}
  %{name}_base = arith.select %{name}_is_own, %own, %{name}_id : {type}
  %{name}_scaled = arith.muli %{name}_base, %{name}_scale : {type}
  %{name} = arith.addi %{name}_scaled, %{name}_offset : {type}""")
    results = [f"arith.{op} %a, %b : {type}" for op in (*CHECKED, *UNCHECKED.split())]
    results += [f"arith.{op} %a, %b overflow<nsw> : {type}" for op in CHECKED]
    for predicate in COMPARISONS.split():
        lines.append(f"%{predicate} = arith.cmpi {predicate}, %a, %b : {type}")
        results.append(
            f"arith.ext{'s' if predicate[0] == 's' else 'u'}i %{predicate} : i1 to {type}"
        )
    lines.append(f"%low = arith.trunci %a : {type} to {narrower}")
    results += [f"arith.{op} %low : {narrower} to {type}" for op in ("extsi", "extui")]
    # The lanes that would overflow or divide by zero may be those that take the other way.
    for op, condition in [*((op, "ne") for op in DIVISIONS), ("addi", "slt"), ("muli", "ugt")]:
        flags = "{musa.nsw}" if op.endswith("si") else "overflow<nsw>" if op in CHECKED else ""
        lines.append(f"%if_{op} = arith.cmpi {condition}, %b, %zero : {type}")
        results.append(f"""scf.if %if_{op} -> ({type}) {{
          %inner = arith.{op} %a, %b {flags} : {type}
          scf.yield %inner : {type}
        }} else {{
          scf.yield %a : {type}
        }}""")
    for number, result in enumerate(results):
        # The bounds that were found for a result decide what is made of it.
        lines.append(f"""%r{number} = {result}
          %less{number} = arith.cmpi slt, %r{number}, %b : {type}
          %chosen{number} = arith.select %less{number}, %r{number}, %a : {type}
          memref.store %r{number}, %out[%c0, %c{number}, %t] : $out
          memref.store %chosen{number}, %out[%c1, %c{number}, %t] : $out""")
    return "\n".join(lines), len(results)


@pytest.mark.parametrize("bits", sampled([32, 64, 16], [32, 64]))
@pytest.mark.parametrize("seed", sampled(range(6), [0]))
def test_arithmetic(seed, bits, monkeypatch):
    generator, counts, dtype = random.Random(seed + bits), Counter(), np.dtype(f"i{bits // 8}")
    body, count = arithmetic_kernel(f"i{bits}", f"i{bits // 2}")
    arrays = {
        "rows": zeros(2, 3, dtype=dtype),
        "noise": zeros(LANES, dtype=dtype),
        "out": zeros(2, count, LANES, dtype=dtype),
    }
    both, top = Both(source(body, arrays, grid=BLOCKS, block=THREADS)), 2 ** (bits - 1)
    count_calls(monkeypatch, counts, stretches.Stretch, "cross", lambda edge: edge is None)
    scales = [0, 0, 0, 1, 1, 1, 1, -1, 2, 6, -4, top // 128, top // 32]
    offsets = [0, 0, 1, -1, 2, 3, 8, -20, 39, bits, 2 ** (bits // 2 - 1), top - 1, top - 40, -top]
    # In the last lane or the first, a sum is just within the type, or just outside it.
    edges = [[[-1, 1, a], [1, 0, b]] for a in (top - THREADS, -top) for b in (-1, 0, 1)]
    for _ in range(40):
        rows = [[generator.choice(each) for each in ([-1, 0, 1], scales, offsets)] for _ in "ab"]
        rows = edges.pop() if edges else rows
        reach = generator.choice([1, 5, 100, top])
        least = generator.choice([0, -reach])
        noise = [generator.randrange(least, reach) for _ in range(LANES)]
        assert both.agree(np.array(rows, dtype), np.array(noise, dtype), arrays["out"])
    assert counts[True] and counts[False]


@pytest.mark.parametrize("seed", sampled(range(40), [1, 5]))
def test_random_kernels(seed):
    text, arguments = random_program(seed)
    assert Both(text).agree(*arguments)


MATMUL = """
func.func @main(%a: tensor<128x448xf16>, %b: tensor<448x256xf16>, %c: tensor<128x256xf32>)
    -> tensor<128x256xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<128x448xf16>, tensor<448x256xf16>)
      outs(%c : tensor<128x256xf32>) -> tensor<128x256xf32>
  return %d : tensor<128x256xf32>
}"""
PIPELINES = {"default": {}, "one_stage": {"stages": 1}, "specialized": {"warp_specialize": True}}


@pytest.mark.parametrize("pipeline", sampled(PIPELINES, ["default"]))
def test_tiles_with_each_wait_left_out(pipeline, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", 1024)
    module, counts = load_module(MATMUL, target="mp_31"), Counter()
    lower(module, "tile")
    run_passes(module, [LowerTile(**PIPELINES[pipeline])])
    lower(module, "simt")
    generator = np.random.default_rng(0)
    a, b = (
        generator.integers(0, 3, shape).astype(np.float16) for shape in ((128, 448), (448, 256))
    )
    # So that some cells are written with the values that they have.
    a[::2], b[:, :64] = 0, 1
    arguments = a, b, np.ones((128, 256), np.float32)
    count_calls(monkeypatch, counts, tile_log.TileLog, "admit", lambda found: found)
    assert Both(module).agree(*arguments)
    assert counts[True] and not counts[False]
    waits = ("simt.barrier", "tme.barrier_wait", "tce.wait")
    for place in [place for place, op in enumerate(module.walk()) if op.name in waits]:
        mutant = module.clone()
        op = list(mutant.walk())[place]
        op.detach()
        op.erase()
        assert not Both(mutant, keep_going=True).agree(*arguments)
    assert counts[False]
    monkeypatch.setattr(tile_log, "_MOST_BYTES", 100_000)
    assert Both(module).agree(*arguments)


@pytest.mark.parametrize("name", ["f16", "bf16", "e4m3", "e5m2", "s8", "u8"])
def test_sums_are_left_to_f32_only_where_that_is_exact(name):
    element, generator, answers = ELEMENTS[name], np.random.default_rng(0), set()
    with np.errstate(all="ignore"):
        table = products._value_table(element)
    for _ in range(150):
        operands, depth = [], generator.choice([16, 64, 1024])
        for _ in "ab":
            # Codes from a narrow range, with some of their low bits clear.
            first, clear = generator.integers(len(table)), generator.integers(element.bits - 3)
            codes = first + generator.integers(
                0, len(table) >> generator.integers(3, 8), (1, 8, depth)
            )
            codes = (codes % len(table) >> clear << clear) * (generator.random(codes.shape) < 0.9)
            operands.append(products.Operand(codes.astype(f"u{element.bits // 8}"), element))
        with np.errstate(all="ignore"):
            answers.add(is_exact := products._is_exact_in_single(*operands))
            if is_exact:
                a, b = (table[each.bits[0]] for each in operands)
                sums = np.cumsum(a[:, None] * b[None], axis=2)
                np.testing.assert_array_equal(sums.astype(np.float32), sums)
    assert answers == {False, True}


def test_a_serial_loop_leaves_no_op_to_the_semantics(monkeypatch):
    body = """
  %own = simt.local : memref<8xi32, 5>
  memref.store %i1, %own[%c0] : memref<8xi32, 5>
  scf.for %step = %c0 to %c200 step %c1 {
    %next = arith.addi %step, %c1 : index
    %from = arith.remui %step, %c8 : index
    %to = arith.remui %next, %c8 : index
    %old = memref.load %own[%from] : memref<8xi32, 5>
    %new = arith.muli %old, %i3 : i32
    memref.store %new, %own[%to] : memref<8xi32, 5>
  }
  %last = memref.load %own[%c0] : memref<8xi32, 5>
  memref.store %last, %out[%t] : $out"""
    counts = Counter()
    count_calls(monkeypatch, counts, table, "expanded", lambda _: "operands")
    out = musair.compile(source(body, {"out": zeros(1)}, block=1))(zeros(1))
    assert out.view(np.uint32)[0] == 3**200 % 2**32
    assert counts["operands"] < 50


@pytest.mark.parametrize("most", [3, 1000])
def test_swaps_that_expect_one_value_take_effect_in_lane_order(most):
    """With few values, some lanes offer the very one that all expect."""
    body = """
  %cell = memref.load %cells[%t] : $cells
  %at = arith.index_cast %cell : i32 to index
  %pointer = musa.pointer_of %memory[%at] : $memory -> !musa.ptr<global>
  %offer = memref.load %offers[%t] : $offers
  %old = simt.atomic_cas %pointer, %i1, %offer : !musa.ptr<global>, i32
  memref.store %old, %offers[%t] : $offers"""
    generator = np.random.default_rng(most)
    memory, cells = generator.integers(0, 2, 24, np.int32), generator.integers(0, 24, 64, np.int32)
    offers = generator.integers(1, most, 64, np.int32)
    found = run(body, {"memory": memory.copy(), "cells": cells, "offers": offers.copy()}, block=64)
    for lane, cell in enumerate(cells):
        assert found.offers[lane] == memory[cell]
        memory[cell] = offers[lane] if memory[cell] == 1 else memory[cell]
    np.testing.assert_array_equal(found.memory, memory)


def test_a_vector_of_no_dimensions_stays_one_in_a_single_lane():
    body = """
  %vector = vector.broadcast %lane_x : i32 to vector<i32>
  %is_chosen = arith.cmpi eq, %lane_x, %i5 : i32
  scf.if %is_chosen {
    %twice = arith.addi %vector, %vector : vector<i32>
    %found = vector.extract %twice[] : i32 from vector<i32>
    memref.store %found, %out[%c0] : $out
  }"""
    assert run(body, {"out": zeros(1)}).out[0] == 10


@pytest.mark.parametrize("start", [2**62, -(2**62)])
def test_an_index_may_be_the_difference_of_huge_numbers(start):
    body = """
  %time = memref.load %times[%t] : $times
  %first = memref.load %times[%c0] : $times
  %since = arith.subi %time, %first overflow<nsw> : i64
  %row = arith.index_cast %since : i64 to index
  memref.store %lane_x, %out[%row, %c0] : $out"""
    rows = np.arange(32) * 7 % 32
    found = run(body, {"times": start + rows, "out": zeros(32, 8)})
    assert found.out[rows, 0].tolist() == list(range(32))
