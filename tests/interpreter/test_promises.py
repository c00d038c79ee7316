"""What IR promises the checker: no signed overflow, restricted parameters, and locals that end."""

import operator
import warnings
from itertools import product

import numpy as np
import pytest

import musair
from musair.diagnostics import Fault, MusairWarning
from musair.driver.device import Device
from musair.passes.canonicalize import Canonicalize
from musair.passes.licm import Licm
from musair.runtime.options import RunOptions

from support.kernels import run, zeros

EXACT = {
    "arith.addi %x, %y overflow<nsw>": operator.add,
    "arith.subi %x, %y overflow<nsw>": operator.sub,
    "arith.muli %x, %y overflow<nsw>": operator.mul,
    "arith.shli %x, %y overflow<nsw>": operator.lshift,
    "arith.divsi %x, %y {musa.nsw}": lambda x, y: -x if y == -1 else 0,
}


@pytest.mark.parametrize("bits", [8, 13, 32, 64])
@pytest.mark.parametrize("op", EXACT)
def test_an_overflow_is_found_exactly(op, bits):
    """The first thread has harmless operands, so that the lanes differ."""
    narrowed = (
        "arith.trunci %{0}_wide : i64 to i{1}" if bits < 64 else "arith.ori %{0}_wide, %no : i64"
    )
    kernel = (
        Device()
        .load(f"""simt.kernel @k(%a: i64, %b: i64) {{
        %t = simt.thread_id x : index
        %first = arith.constant 0 : index
        %no = arith.constant 0 : i64
        %one = arith.constant 1 : i64
        %is_first = arith.cmpi eq, %t, %first : index
        %x_wide = arith.select %is_first, %no, %a : i64
        %y_wide = arith.select %is_first, %one, %b : i64
        %x = {narrowed.format("x", bits)}
        %y = {narrowed.format("y", bits)}
        %z = {op} : i{bits}
        %n = simt.printf "", %z : i{bits}
        simt.return
    }}""")
        .kernel("k")
    )
    most = 2 ** (bits - 1) - 1
    edges = [-most - 1, -most // 2, -1, 2, most // 2 + 1, most]
    for x, y in product(edges, [0, 1, 2, bits - 1] if "shli" in op else edges):
        device, overflows = Device(options=RunOptions(strict=True)), False
        try:
            device.launch_kernel(kernel, 1, 2, [x, y])
        except Fault as fault:
            overflows = "signed overflow" in fault.message and fault.actors[0].thread == (1, 0, 0)
        assert overflows == (not -most - 1 <= EXACT[op](x, y) <= most), (x, y)


SQUARE = """%big = arith.constant 65536 : i32
  %x = arith.addi %big, %{} : i32
  %square = arith.muli %x, %x overflow<nsw> : i32
  memref.store %square, %out[%t] : $out"""


@pytest.mark.parametrize("passes", [[], [Canonicalize()]])
@pytest.mark.parametrize(("operand", "offsets"), [("tid", np.arange(32)), ("i1", np.ones(32))])
def test_an_overflow_warns_once_and_wraps(operand, offsets, passes):
    with pytest.warns(MusairWarning, match="signed overflow") as heard:
        out = run(SQUARE.format(operand), {"out": zeros(32)}, passes=passes).out
    assert len(heard) == 1
    np.testing.assert_array_equal(out, (65536 + offsets.astype(np.int32)) ** 2)


def test_licm_runs_no_promise_that_the_loop_would_not():
    body = """%big = arith.constant 65536 : i32
      %x = arith.addi %big, %tid : i32
      scf.for %i = %t to %c0 step %c1 {
        %square = arith.muli %x, %x overflow<nsw> : i32
        memref.store %square, %out[%t] : $out
      }"""
    with warnings.catch_warnings(action="error"):
        assert not run(body, {"out": zeros(32)}, passes=[Licm()]).out.any()


def test_the_edge_of_a_tile_is_held_to_no_promise():
    text = """#same = affine_map<(i) -> (i)>
    func.func @main(%x: tensor<5xi32>) -> tensor<5xi32> {
      %k = arith.constant 65536 : i32
      %y = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
          ins(%x : tensor<5xi32>) outs(%x : tensor<5xi32>) {
      ^body(%a: i32, %b: i32):
        %near = arith.subi %a, %k overflow<nsw> : i32
        %scaled = arith.muli %near, %k overflow<nsw> : i32
        linalg.yield %scaled : i32
      } -> tensor<5xi32>
      return %y : tensor<5xi32>
    }"""
    x = np.arange(65536, 65541, dtype=np.int32)
    np.testing.assert_array_equal(musair.compile(text, strict=True)(x), (x - 65536) * 65536)


CELL = "memref<1xi32>"
MAKE = f"""func.func private @make(%x: i32) -> {CELL} attributes {{musa.device}} {{
  %zero = arith.constant 0 : index
  %cell = memref.alloca() : {CELL}
  memref.store %x, %cell[%zero] : {CELL}
  return %cell : {CELL}
}}
func.func private @same(%cell: {CELL}) -> {CELL} attributes {{musa.device}} {{
  return %cell : {CELL}
}}
func.func private @through(%x: i32) -> i32 attributes {{musa.device}} {{
  %zero = arith.constant 0 : index
  %cell = memref.alloca() : {CELL}
  memref.store %x, %cell[%zero] : {CELL}
  %again = func.call @same(%cell) : ({CELL}) -> {CELL}
  %y = memref.load %again[%zero] : {CELL}
  return %y : i32
}}"""


def test_an_alloca_ends_with_its_function():
    body = f"""%kept = func.call @make(%tid) : (i32) -> {CELL}
      %x = memref.load %kept[%c0] : {CELL}
      memref.store %x, %out[%t] : $out"""
    with pytest.raises(Fault, match=r"'cell'.*lifetime has ended \[use-after-free\]") as raised:
        run(body, {"out": zeros(32)}, before=MAKE)
    assert ("its scope ended here", 5) in [(n.message, n.position.line) for n in raised.value.notes]


SCOPE = f"""%kept = "memref.alloca_scope"() ({{
    %cell = memref.alloca() : {CELL}
    memref.store %tid, %cell[%c0] : {CELL}
    %inside = memref.load %cell[%c0] : {CELL}
    memref.store %inside, %out[%t] : $out
    "memref.alloca_scope.return"(%cell) : ({CELL}) -> ()
  }}) : () -> {CELL}
"""


def test_an_alloca_ends_with_its_scope():
    twice = f"scf.for %i = %c0 to %c2 step %c1 {{ {SCOPE} }}"
    np.testing.assert_array_equal(run(twice, {"out": zeros(32)}).out, np.arange(32))
    late = f"%x = memref.load %kept[%c0] : {CELL}\n memref.store %x, %out[%t] : $out"
    with pytest.raises(Fault, match=r"'cell'.*lifetime has ended \[use-after-free\]"):
        run(SCOPE + late, {"out": zeros(32)})


def test_each_call_has_its_own_alloca_however_often_a_thread_calls():
    body = """scf.for %i = %c0 to %t step %c1 {
        %old = memref.load %out[%t] : $out
        %x = func.call @through(%tid) : (i32) -> i32
        %new = arith.addi %old, %x : i32
        memref.store %new, %out[%t] : $out
      }"""
    np.testing.assert_array_equal(
        run(body, {"out": zeros(32)}, before=MAKE).out, np.arange(32) ** 2
    )


def test_only_a_local_array_can_be_ended():
    body = """%any = musa.ptr_cast %out_ptr : !musa.ptr<global> to !musa.ptr
      %local = musa.ptr_cast %any : !musa.ptr to !musa.ptr<local>
      musa.end_lifetime %local"""
    with pytest.raises(Fault, match="invalid-free"):
        run(body, {"out": zeros(32)})


SHIFTED_COPY = """simt.kernel @k(%to: memref<65536xi32, 1> {musa.restrict},
    %from: memref<65536xi32, 1>, %by: index) {
  %t = simt.thread_id x : index
  %b = simt.block_id x : index
  %threads = simt.block_dim x : index
  %start = arith.muli %b, %threads : index
  %i = arith.addi %start, %t : index
  %j = arith.addi %i, %by : index
  %x = memref.load %from[%i] : memref<65536xi32, 1>
  memref.store %x, %to[%j] : memref<65536xi32, 1>
  simt.return
}"""


@pytest.mark.parametrize("by", [0, 32768])
def test_one_buffer_may_be_restricted_in_place_or_in_parts(by):
    device, given = Device(), np.arange(65536, dtype=np.int32)
    data = device.upload(given)
    device.launch_kernel(device.load(SHIFTED_COPY).kernel("k"), 128, 256, [data, data, by])
    given[by : by + 32768] = given[:32768]
    np.testing.assert_array_equal(device.download(data), given)


def test_restricted_pointers_to_different_buffers_are_not_watched(monkeypatch):
    monkeypatch.setattr("musair.interpreter.checker.LaunchAliases", None)
    device, given = Device(), np.arange(65536, dtype=np.int32)
    to, origin = device.upload(0 * given), device.upload(given)
    device.launch_kernel(device.load(SHIFTED_COPY).kernel("k"), 256, 256, [to, origin, 0])
    np.testing.assert_array_equal(device.download(to), given)
