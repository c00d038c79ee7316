"""The short cuts of optimized code give the interpreter's values and faults."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.native import engine, gang_transfers
from musair.native.planning import stages

from support.kernels import element, source, zeros

THREADS = 40
SHARED = f"memref<{THREADS}xi32, 3>"
GLOBAL = "!musa.ptr<global>"


def at(index, scale=4, name="data", offset=0):
    """Gives `%p`, as C++ computes an address from the i32 `index`."""
    return f"""%wide = arith.extsi {index} : i32 to i64
  %scale = arith.constant {scale} : i64
  %offset = arith.constant {offset} : i64
  %bytes = arith.muli %wide, %scale : i64
  %start = musa.ptr_add %{name}_ptr, %offset : {GLOBAL}, i64
  %p = musa.ptr_add %start, %bytes : {GLOBAL}, i64"""


def copy(type="i32"):
    widened = "arith.addi %x, %i0 : i32" if type == "i32" else f"arith.extsi %x : {type} to i32"
    return f"""%x = simt.load %p : {GLOBAL} -> {type}
  %y = {widened}
  memref.store %y, %out[%t] : $out"""


def only_if(test, limit, body):
    return f"""%limit = arith.constant {limit} : i32
  %chosen = arith.cmpi {test}, %tid, %limit : i32
  scf.if %chosen {{
    {body}
  }}"""


def stepping(factor, start):
    """By a step that is known only when the kernel runs."""
    return f"""%grid = simt.grid_dim x : i32
  %factor = arith.constant {factor} : i32
  %first = arith.constant {start} : i32
  %step = arith.muli %grid, %factor : i32
  %far = arith.muli %tid, %step : i32
  %index = arith.addi %far, %first : i32
  {at("%index")}
  {copy()}"""


def gathering(start, **address):
    return f"""%mixed = arith.xori %tid, %i5 : i32
  %first = arith.constant {start} : i32
  %index = arith.addi %mixed, %first : i32
  {at("%index", **address)}
  {copy()}"""


def from_a_neighbour(distance, test, limit):
    body = f"""%distance = arith.constant {distance} : index
    %other = arith.addi %t, %distance : index
    %x = memref.load %tile[%other] : {SHARED}
    memref.store %x, %out[%t] : $out"""
    return f"""%tile = simt.shared "tile" : {SHARED}
  memref.store %tid, %tile[%t] : {SHARED}
  simt.barrier
  {only_if(test, limit, body)}"""


def turning_vectors(index, scale=16):
    return f"""%mixed = arith.xori %tid, %i5 : i32
  {at(index, scale)}
  %v = simt.load %p : {GLOBAL} -> vector<4xi32>
  %a = vector.extract %v[0] : i32 from vector<4xi32>
  %d = vector.extract %v[3] : i32 from vector<4xi32>
  %w = vector.from_elements %d, %tid, %a, %i7 : vector<4xi32>
  simt.store %w, %p : vector<4xi32>, {GLOBAL}"""


def rounds(count, inside):
    """A loop with a barrier, whose counter is needed after it."""
    return f"""%rounds = {count}
  %sum = scf.for %k = %i0 to %rounds step %i1 iter_args(%so_far = %tid) -> i32 : i32 {{
    {inside}
    %thrice = arith.muli %so_far, %i3 : i32
    %next = arith.addi %thrice, %k : i32
    scf.yield %next : i32
  }}
  memref.store %sum, %out[%t] : $out"""


def from_either_buffer(distance):
    """Thread 13 starts at `out` and moves by `distance`, while the others read `data`."""
    return f"""%is_13 = arith.cmpi eq, %tid, %i13 : i32
  %data_at = musa.ptr_to_int %data_ptr : {GLOBAL}
  %out_at = musa.ptr_to_int %out_ptr : {GLOBAL}
  %apart = arith.subi %data_at, %out_at : i64
  %none = arith.constant 0 : i64
  %start = arith.select %is_13, %out_ptr, %data_ptr : {GLOBAL}
  %bytes = arith.select %is_13, {distance}, %none : i64
  %p = musa.ptr_add %start, %bytes : {GLOBAL}, i64
  {copy()}"""


def either_way(then, otherwise, leaves=THREADS):
    """Each way ends with a store to `data`, at its own offset. One thread `leaves` before that."""

    def way(name, offset, value):
        text = f"{at('%tid', offset=offset)}\n  simt.store {value}, %p : i32, {GLOBAL}"
        return re.sub(r"%(wide|scale|offset|bytes|start|p)\b", rf"%\1_{name}", text)

    body = f"""%square = arith.muli %tid, %tid : i32
  %rest = arith.remui %square, %i7 : i32
  %is_low = arith.cmpi ult, %rest, %i2 : i32
  scf.if %is_low {{
    {way("then", then, "%rest")}
  }} else {{
    {way("else", otherwise, "%square")}
  }}"""
    return only_if("ne", leaves, body)


def adding(index, first=0):
    """Threads from the `first` on add to the element that `index` names, and keep the old value."""
    body = f"""%few = arith.andi %tid, %i3 : i32
    {at(index)}
    %old = simt.atomic add %p, %tid : {GLOBAL}, i32
    memref.store %old, %out[%t] : $out"""
    return only_if("sge", first, body)


def loading_twice(between):
    return f"""{at("%tid")}
  %first = simt.load %p : {GLOBAL} -> i32
  {between}
  %second = simt.load %p : {GLOBAL} -> i32
  %byte = simt.load %p : {GLOBAL} -> i8
  %low = arith.extsi %byte : i8 to i32
  %product = arith.muli %first, %second : i32
  %x = arith.addi %product, %low : i32
  memref.store %x, %out[%t] : $out"""


def gathering_again(between, start=0, test="sge"):
    """In a loop, at an address that stays. By `test`, lanes join in or drop out."""
    return f"""%mixed = arith.xori %tid, %i5 : i32
  %index = arith.addi %mixed, %i{start} : i32
  {at("%index")}
  %few = arith.andi %tid, %i3 : i32
  %never = arith.cmpi eq, %tid, %i99 : i32
  %same = arith.select %never, %out_ptr, %data_ptr : {GLOBAL}
  %alias = musa.ptr_add %same, %bytes : {GLOBAL}, i64
  %rounds = arith.addi %few, %i2 : i32
  scf.for %k = %i0 to %rounds step %i1 : i32 {{
    %is_due = arith.cmpi {test}, %k, %few : i32
    scf.if %is_due {{
      %x = simt.load %p : {GLOBAL} -> i32
      %so_far = memref.load %out[%t] : $out
      %thrice = arith.muli %so_far, %i3 : i32
      %sum = arith.addi %thrice, %x : i32
      memref.store %sum, %out[%t] : $out
      {between}
    }}
  }}"""


DIVIDE = """%divisor = arith.subi %tid, %i13 : i32
  %x = arith.divsi %i1000, %divisor : i32
  memref.store %x, %out[%t] : $out"""
FIVE = "arith.constant 5 : i32"
LONG_LOOP = f"""{at("%tid")}
    scf.for %turn = %i0 to %i5000 step %i1 : i32 {{
      simt.store volatile %turn, %p : i32, {GLOBAL}
    }}"""

SOUND = {
    "an idle lane divides by zero": only_if("ne", 13, DIVIDE),
    "idle lanes are past the end": only_if("slt", 21, at("%tid", offset=940) + "\n" + copy()),
    "idle lanes are before shared memory": from_a_neighbour(-3, "sge", 3),
    "idle lanes are after shared memory": from_a_neighbour(11, "slt", THREADS - 11),
    "every third byte": at("%tid", 3, offset=1023 - 3 * 39) + "\n" + copy("i8"),
    "a step": stepping(6, 21),
    "a step of zero": stepping(0, 255),
    "a step back": stepping(-2, 78),
    "a gather": gathering(216),
    "a gather in a later basic block": f"""{gathering(3)}
  {only_if("sgt", 9, f"simt.store %tid, %p : i32, {GLOBAL}")}""",
    "negative indices": gathering(-40, offset=160),
    "a start before the buffer": gathering(2, offset=-8),
    "two buffers": from_either_buffer("%none"),
    "short vectors": turning_vectors("%tid"),
    "scattered short vectors": only_if("ne", 7, turning_vectors("%mixed")),
    "both ways store to one place": either_way(864, 864),
    "both ways store, but one lane does not": either_way(0, 0, leaves=5),
    "the ways store to different places": either_way(0, 400),
    "only the way that a lane takes is inside": either_way(876, 0),
    "a load again": loading_twice(""),
    "a load again after a store": loading_twice("memref.store %tid, %data[%t] : $data"),
    "a load again after an atomic": loading_twice(
        f"%old = simt.atomic add %p, %tid : {GLOBAL}, i32"
    ),
    "a gather again, as lanes join": gathering_again("", 216),
    "a gather again, as lanes drop out": gathering_again("", test="sle"),
    "a gather again after a store": gathering_again(f"simt.store %k, %p : i32, {GLOBAL}"),
    "a gather again after an atomic": gathering_again(
        f"%old = simt.atomic add %p, %i7 : {GLOBAL}, i32"
    ),
    "a gather again after a store to either buffer": gathering_again(
        f"simt.store %k, %alias : i32, {GLOBAL}"
    ),
    "an idle lane gathers past the end": only_if("ne", 34, gathering(217)),
    "all add to one place": adding("%i255"),
    "some add to one place": adding("%i0", 3),
    "all add to a few places": adding("%few"),
    "some add to a few places": adding("%few", 19),
    "threads keep in step": rounds(FIVE, "simt.barrier"),
    "only a counter follows the barrier": """scf.for %k = %i0 to %i5 step %i1 : i32 {
    %old = memref.load %out[%t] : $out
    %new = arith.addi %old, %k : i32
    memref.store %new, %out[%t] : $out
    simt.barrier
  }""",
    "a warp yields while the other goes on": rounds(FIVE, only_if("slt", 32, LONG_LOOP)),
    "some have no rounds": only_if("slt", 21, rounds(FIVE, "simt.barrier")),
    "some leave early": rounds("arith.shrui %tid, %i2 : i32", "simt.barrier"),
    "some run ahead and end": rounds(FIVE, only_if("slt", 32, "simt.barrier")),
}
FAULTY = {
    "an active lane divides by zero": only_if("ne", 12, DIVIDE),
    "one is past the end": only_if("slt", 22, at("%tid", offset=940) + "\n" + copy()),
    "one is before shared memory": from_a_neighbour(-3, "sge", 2),
    "one is after shared memory": from_a_neighbour(11, "sle", THREADS - 11),
    "every third byte": at("%tid", 3, offset=1024 - 3 * 39) + "\n" + copy("i8"),
    "a step": stepping(6, 22),
    "a step back": stepping(-2, 77),
    "a step that wraps round": stepping(-(2**31), 0),
    "a gather": gathering(217),
    "a gather by a lane that joins late": gathering_again("", 217),
    "a negative index": gathering(-41, offset=160),
    "a misaligned start": gathering(0, offset=2),
    "a misaligned index": gathering(0, scale=2),
    "one strays into the buffer of the others": from_either_buffer("%apart"),
    "short vectors": turning_vectors("%tid", 32),
    "one lane of the first way": either_way(880, 864),
    "one lane of the second way": either_way(864, 868),
    "some add to one place": adding("%i256", 19),
    "all alike, but not the first": only_if("sge", 19, at("%i256") + "\n" + copy()),
}


def outcome(body, name):
    arrays = {"data": np.arange(256, dtype=np.int32) * 0x01030507, "out": zeros(THREADS)}
    program = musair.compile(source(body, arrays, block=THREADS), engine=name, check=False)
    try:
        return program(*arrays.values())
    except musair.Fault as fault:
        return str(fault)


@pytest.fixture
def optimized(monkeypatch):
    monkeypatch.setattr(stages, "FEW_RUNS", -1)


@pytest.mark.parametrize("case", SOUND)
def test_values(case, optimized):
    found, expected = (outcome(SOUND[case], name) for name in ("native", "interpreter"))
    assert not isinstance(expected, str)
    assert_array_equal(np.concatenate(found), np.concatenate(expected))


@pytest.mark.parametrize("case", FAULTY)
def test_faults(case, optimized):
    found, expected = (outcome(FAULTY[case], name) for name in ("native", "interpreter"))
    assert isinstance(expected, str)
    assert found == expected


def test_masked_stores(optimized, monkeypatch):
    """LLVM has them for every CPU, though only for some are they fast."""
    monkeypatch.setattr(gang_transfers, "has_wide_vectors", lambda: True)
    _, found = outcome(only_if("sgt", 5, "memref.store %tid, %out[%t] : $out"), "native")
    assert_array_equal(found, np.where(np.arange(THREADS) > 5, np.arange(THREADS), 0))


def test_a_kernel_is_optimized_once_it_has_run_often(monkeypatch):
    made, make = [], engine.CompiledKernel

    def record(*arguments, **options):
        made.append(make(*arguments, **options))
        return made[-1]

    monkeypatch.setattr(engine, "CompiledKernel", record)
    arrays = {"out": zeros(stages.FEW_RUNS // 2)}
    text = source(
        "memref.store %tid, %out[%t] : $out", arrays, grid=len(arrays["out"]) // 256, block=256
    )
    program = musair.compile(text, engine="native")
    for _ in range(12):
        assert_array_equal(program(arrays["out"]), np.arange(len(arrays["out"])))
    assert [each.plan.is_quick for each in made] == [True, False]


@pytest.mark.parametrize("op", ["fptosi", "fptoui"])
@pytest.mark.parametrize(
    ("real", "whole"), [("f4", "i1"), ("f4", "i4"), ("f8", "i2"), ("f8", "i8")]
)
def test_one_lane_is_at_the_end_of_an_integer_range(op, real, whole, optimized):
    ends = np.array([0, 1, 2**31, 2**32, 2**63, 2**64, np.inf], real)
    near = [ends, np.nextafter(ends, 0), ends * 1.5, ends + 300.5, [np.nan]]
    odd = np.concatenate([*near, *map(np.negative, near)])
    values = np.full((len(odd), 16), 77.7, real)
    values[:, 5] = odd
    arrays = {"data": values.ravel(), "out": zeros(values.size, dtype=whole)}
    body = f"""%x = memref.load %data[%t] : $data
  %y = arith.{op} %x : {element(real)} to {element(whole)}
  memref.store %y, %out[%t] : $out"""
    text = source(body, arrays, grid=len(odd), block=16)
    found, expected = (
        musair.compile(text, engine=name, check=False)(*arrays.values())[1]
        for name in ("native", "interpreter")
    )
    assert_array_equal(found, expected)
