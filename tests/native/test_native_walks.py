"""A thread's loop along arrays is checked ahead, with the interpreter's values and faults."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.native import regions, walks
from musair.native.planning import stages, ways

from support.kernels import source, zeros

ROWS, LENGTH, TABLE = 12, 60, 20


def address(name, index, offset=0):
    return f"""%{name}_wide = arith.extsi {index} : i32 to i64
    %{name}_offset = arith.constant {offset} : i64
    %{name}_bytes = arith.muli %{name}_wide, %four : i64
    %{name}_start = musa.ptr_add %{name}_ptr, %{name}_offset : !musa.ptr<global>, i64
    %{name}_at = musa.ptr_add %{name}_start, %{name}_bytes : !musa.ptr<global>, i64"""


def load(name, index, offset=0):
    return f"""{address(name, index, offset)}
    %{name}_item = simt.load %{name}_at : !musa.ptr<global> -> i32"""


def rows_times_table(offsets, store):
    """As a sparse product, but the order of terms counts."""
    stores = {
        None: "",
        "values": "simt.store %j, %values_at : i32, !musa.ptr<global>",
        "ends": "memref.store %i0, %ends[%t] : $ends",
    }
    read = "%end = memref.load %ends[%t] : $ends"
    before, inside = (read, "") if store == "values" else ("", read)
    return f"""%four = arith.constant 4 : i64
  %first = memref.load %starts[%t] : $starts
  {before}
  %last, %sum = scf.while (%j = %first, %so_far = %i1) : (i32, i32) -> (i32, i32) {{
    {inside}
    %goes_on = arith.cmpi slt, %j, %end : i32
    scf.condition(%goes_on) %j, %so_far : i32, i32
  }} do {{
  ^body(%j: i32, %so_far: i32):
    {load("values", "%j", offsets.get("values", 0))}
    {load("columns", "%j", offsets.get("columns", 0))}
    {load("table", "%columns_item", offsets.get("table", 0))}
    {stores[store]}
    %term = arith.muli %values_item, %table_item : i32
    %thrice = arith.muli %so_far, %i3 : i32
    %more = arith.addi %thrice, %term : i32
    %next = arith.addi %j, %i1 : i32
    scf.yield %next, %more : i32, i32
  }}
  %both = arith.xori %sum, %last : i32
  memref.store %both, %out[%t] : $out"""


def inputs(changes):
    rng = np.random.default_rng(0)
    bounds = np.array([0, 3, 3, 4, 6, 19, 27, 30, 31, 40, 41, 50, LENGTH], np.int32)
    arrays = {
        "starts": bounds[:-1].copy(),
        "ends": bounds[1:].copy(),
        "values": rng.integers(1, 99, LENGTH, np.int32),
        "columns": rng.integers(0, TABLE - 2, LENGTH, np.int32),
        "table": rng.integers(1, 99, TABLE, np.int32),
        "out": zeros(ROWS),
    }
    for (name, index), value in changes.items():
        arrays[name][index] = value
    return arrays


def outcome(program, changes):
    try:
        return np.concatenate(program(*inputs(changes).values()))
    except musair.Fault as fault:
        return str(fault)


SHIFTED = {"values": 8, "columns": 8, "table": 8}
SHORTER = {("ends", -1): LENGTH - 2}
# For each kernel: changes to its inputs that are sound, and that make one thread fault.
CASES = {
    "plain": (
        {},
        None,
        [{}, {("columns", 0): TABLE - 1}, {("starts", 4): 1 << 30}, {("ends", 4): -1}],
        [
            {("ends", -1): LENGTH + 1},
            {("ends", 5): 2**31 - 1},
            {("starts", 0): -1},
            {("starts", 1): LENGTH, ("ends", 1): LENGTH + 1},
            {("starts", 1): -(2**31), ("ends", 1): 2 - 2**31},
            *({("columns", j): column} for j in (6, 7, 8, 18, 59) for column in (-1, TABLE)),
        ],
    ),
    "from the middle of each array": (
        SHIFTED,
        None,
        [SHORTER, SHORTER | {("starts", 0): -2}, SHORTER | {("columns", 9): -2}],
        [{("ends", -1): LENGTH - 1}, SHORTER | {("starts", 0): -3}, SHORTER | {("columns", 9): -3}],
    ),
    "one array ends first": ({"columns": 4}, None, [{("ends", -1): LENGTH - 1}], [{}]),
    "misaligned": ({"values": 2}, None, [], [{("ends", n): 0 for n in range(ROWS) if n != 4}]),
    "with a store": ({}, "values", [{}], [{("ends", -1): LENGTH + 1}, {("columns", 18): TABLE}]),
    "the body moves the end": ({}, "ends", [{}], [{("columns", 6): TABLE}]),
}


@pytest.mark.parametrize("trips", [4, 4096])
@pytest.mark.parametrize("case", CASES)
def test_values_and_faults(case, trips, monkeypatch):
    offsets, store, sound, faulty = CASES[case]
    written = []

    def walk_ahead(*arguments):
        written.append(arguments)
        return walks.walk_ahead(*arguments)

    monkeypatch.setattr(stages, "FEW_RUNS", -1)
    monkeypatch.setattr(walks, "_MOST_TRIPS", trips)
    monkeypatch.setattr(regions, "walk_ahead", walk_ahead)
    text = source(rows_times_table(offsets, store), inputs({}), block=ROWS)
    native, interpreted = (
        musair.compile(text, engine=name, check=False) for name in ("native", "interpreter")
    )
    for changes in sound + faulty:
        expected = outcome(interpreted, changes)
        assert isinstance(expected, str) == (changes not in sound)
        assert_array_equal(outcome(native, changes), expected)
    assert bool(written) == (store != "ends")


@pytest.mark.parametrize("threads", [5, 16, 70])
def test_gangs_do_what_surrounds_a_walk(threads, monkeypatch):
    """The limit is read once, and is still at hand after the loop."""
    body = f"""%four = arith.constant 4 : i64
  %first = memref.load %starts[%t] : $starts
  %is_odd = arith.trunci %first : i32 to i1
  scf.if %is_odd {{
    %last, %sum, %limit = scf.while (%j = %first, %so_far = %i0) : (i32, i32) -> (i32, i32, i32) {{
      %end = memref.load %ends[%t] : $ends
      %goes_on = arith.cmpi slt, %j, %end : i32
      scf.condition(%goes_on) %j, %so_far, %end : i32, i32, i32
    }} do {{
    ^body(%j: i32, %so_far: i32, %unused: i32):
      {load("columns", "%j")}
      {load("table", "%columns_item")}
      %more = arith.addi %so_far, %table_item : i32
      %next = arith.addi %j, %i1 : i32
      scf.yield %next, %more : i32, i32
    }}
    %scaled = arith.muli %sum, %limit : i32
    %result = arith.addi %scaled, %last : i32
    memref.store %result, %out[%t] : $out
  }}"""
    rng, plans = np.random.default_rng(threads), []
    starts, ends, columns, table = rng.integers(0, LENGTH, (4, max(LENGTH, threads)), np.int32)
    arrays = {"starts": starts, "ends": ends, "columns": columns, "table": table}
    arrays["out"] = zeros(threads)

    def choose_ways(plan):
        plans.append(plan)
        ways.choose_ways(plan)

    monkeypatch.setattr(stages, "FEW_RUNS", -1)
    monkeypatch.setattr("musair.native.program.choose_ways", choose_ways)
    program = musair.compile(source(body, arrays, block=threads), engine="native")
    expected = [
        (table[columns[first:end]].sum() * end + max(first, end)) * (first % 2)
        for first, end in zip(starts[:threads], ends, strict=False)
    ]
    assert_array_equal(program(*arrays.values())[-1], expected)
    before, loop, after = plans[0].stages
    assert before.has_gangs == after.has_gangs == (threads >= stages.NARROW_GANG)
    assert loop.walks
    assert len(loop.basic_blocks[0].instructions) == 1


@pytest.mark.parametrize("first", [-2, 0])
def test_a_counter_of_64_bits_may_start_below_zero(first, monkeypatch):
    body = """%start = memref.load %first[%c0] : $first
  %from = arith.index_cast %start : i32 to index
  scf.for %j = %from to %c3 step %c1 {
    %x = memref.load %values[%j] : $values
    memref.store %x, %out[%j] : $out
  }"""
    monkeypatch.setattr(stages, "FEW_RUNS", -1)
    arrays = {"first": np.int32([first]), "values": np.int32([4, 5, 6]), "out": zeros(3)}
    program = musair.compile(source(body, arrays, block=1), engine="native")
    if first < 0:
        with pytest.raises(musair.Fault, match="at element -2 "):
            program(*arrays.values())
    else:
        assert_array_equal(program(*arrays.values())[-1], [4, 5, 6])
