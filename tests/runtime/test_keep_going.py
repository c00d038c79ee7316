"""`keep_going` finds each fault once, and no fault that only follows from another."""

import pickle
import re

import numpy as np
import pytest

import musair
from musair.diagnostics import Fault, MusairWarning, Timeout
from musair.dialects.musa import Space
from musair.driver.device import Device
from musair.interpreter.checker.order import Order
from musair.interpreter.checker.overflow import Overflow
from musair.runtime.abandoned import define_reachable
from musair.runtime.memory import AddressSpace, Source
from musair.runtime.options import RunOptions
from musair.tools import run

from support.engines import GLOBAL, SHARED
from support.faulty import SEVERAL, in_some_threads, kernel, line_of

FOREVER = "cf.br ^again\n^again:\ncf.br ^again"


def faults_of(text, **options):
    with pytest.raises(Fault) as raised:
        musair.compile(text, keep_going=True, **options)()
    return [(fault.kind, fault.position.line) for fault in raised.value.faults]


def test_the_command_shows_each_as_it_is_found_and_then_counts(tmp_path, capsys):
    (source := tmp_path / "several.mlir").write_text(SEVERAL)
    assert run.main([str(source), "--keep-going"]) == 3
    said = capsys.readouterr().err
    assert re.findall(r":(\d+):\d+: (error|warning): .* \[(.*)\]$", said, re.MULTILINE) == [
        (str(line_of("race")), "error", "race"),
        (str(line_of("warning")), "warning", "barrier-divergence"),
        (str(line_of("uninitialized")), "error", "uninitialized"),
    ]
    assert said.endswith("\n2 faults found\n")


def test_a_call_raises_them_all_and_starts_afresh():
    program = musair.compile(SEVERAL, keep_going=True)
    for _ in range(2):
        with pytest.raises(Fault) as raised, pytest.warns(MusairWarning):
            program()
        fault = pickle.loads(pickle.dumps(raised.value))
        race, unset = fault.faults
        assert (race.kind, unset.kind) == ("race", "uninitialized")
        assert (fault.kind, fault.position, fault.actors) == ("race", race.position, race.actors)
        assert str(fault) == f"{race}\n{unset}\n2 faults found"


def test_a_device_raises_the_faults_of_each_call():
    device = Device(options=RunOptions(keep_going=True))
    code, out = device.load(SEVERAL), device.allocate(64, np.int32)
    for name, kind in (("library", "race"), ("unset", "uninitialized")):
        with pytest.raises(Fault) as raised:
            device.launch_kernel(code.kernel(name), 1, 64, [out])
        assert [fault.kind for fault in raised.value.faults] == [kind]


def test_a_clean_run_gives_its_results():
    assert not musair.compile(kernel(""), keep_going=True)().any()


def test_a_timeout_after_a_fault_has_the_fault_s_status(tmp_path, capsys):
    (source := tmp_path / "k.mlir").write_text(SEVERAL.replace("return %result :", f"{FOREVER} //"))
    assert run.main([str(source), "--keep-going", "--timeout=1"]) == 3
    assert re.search(r"(?s)error: timed out .*\n2 faults found\n$", capsys.readouterr().err)
    with pytest.raises(Timeout):
        musair.compile(f"func.func @main() {{\n{FOREVER}\n}}", keep_going=True, timeout=0)()


def test_a_race_does_not_hide_the_next_on_the_same_memory():
    text = kernel(
        f"""%is_late = arith.cmpi eq, %thread, %c40 : i32
        {in_some_threads(f"%x = simt.load %out : {GLOBAL} -> i32", 1)}
        scf.if %is_late {{
          simt.store %c1, %out : i32, {GLOBAL} // first
          simt.store %c2, %out : i32, {GLOBAL} // second
        }}""",
        block=64,
    )
    assert faults_of(text) == [("race", line_of(mark, text)) for mark in ("first", "second")]


def test_a_suppressed_party_does_not_hide_another(tmp_path):
    (known := tmp_path / "known").write_text("race:peek")
    peek = f"""func.func private @peek(%p: {GLOBAL}) attributes {{musa.device}} {{
        %x = simt.load %p : {GLOBAL} -> i32
        return\n}}"""
    text = kernel(
        f"""%is_late = arith.cmpi eq, %thread, %c40 : i32
        %is_second = arith.cmpi eq, %thread, %c1 : i32
        scf.if %is_second {{
          %x = simt.load %out : {GLOBAL} -> i32
        }}
        {in_some_threads(f"func.call @peek(%out) : ({GLOBAL}) -> ()", 1)}
        scf.if %is_late {{
          simt.store %c1, %out : i32, {GLOBAL} // write
        }}""",
        block=64,
        rest=peek,
    )
    assert faults_of(text, suppressions=known) == [("race", line_of("write", text))]


def test_crowds_that_race_are_not_compared_pair_by_pair(tmp_path, monkeypatch):
    pairs, find = [], Overflow.find

    def counting(overflow, cells):
        for positions, stamps in find(overflow, cells):
            pairs.append(len(stamps))
            yield positions, stamps

    monkeypatch.setattr(Overflow, "find", counting)
    (known := tmp_path / "known").write_text("race:poke")
    poke = f"""func.func private @poke(%p: {GLOBAL}, %x: i32) attributes {{musa.device}} {{
        simt.store %x, %p : i32, {GLOBAL}
        return\n}}"""
    body = f"""func.call @poke(%out, %thread) : ({GLOBAL}, i32) -> ()
        %x = simt.load %out : {GLOBAL} -> i32"""
    musair.compile(kernel(body, block=1024, rest=poke), suppressions=known)()
    assert 0 < sum(pairs) <= 1024


def test_all_lanes_go_on_from_a_fault_of_their_warp(tmp_path):
    (known := tmp_path / "known").write_text("barrier-misuse:test")
    body = f"""{in_some_threads("tme.barrier_init %c1 warps %c2", 32)}
        %phase = tme.barrier_arrive %c1
        %old = simt.atomic add %out, %c1 : {GLOBAL}, i32"""
    assert musair.compile(kernel(body, block=64), suppressions=known)().view(np.int32)[0] == 64


def test_a_branch_on_an_undefined_value_is_survived():
    text = kernel(
        f"""%x = simt.load %tile : {SHARED} -> i32
        %is_set = arith.cmpi eq, %x, %c1 : i32
        scf.if %is_set {{ // branch
          simt.warp_sync %m1
        }}
        simt.store %thread, %out : i32, {GLOBAL} // race"""
    )
    expected = [("uninitialized", line_of("branch", text)), ("race", line_of("race", text))]
    assert faults_of(text) == expected


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_host_code_goes_on_from_a_launch_or_call_that_has_faulted(engine):
    text = """simt.kernel @fill(%out: memref<32xi32, 1>) {
      %t = simt.thread_id x : index
      %x = simt.thread_id x : i32
      memref.store %x, %out[%t] : memref<32xi32, 1> // overrun
      simt.return
    }
    func.func @main() -> memref<32xi32> {
      %c0 = arith.constant 0 : index
      %first = musa.malloc() : memref<32xi32, 1>
      %second = musa.malloc() : memref<32xi32, 1>
      %result = memref.alloc() : memref<32xi32>
      musa.launch @fill grid [1] block [33] args(%first : memref<32xi32, 1>)
      musa.launch @fill grid [%c0] block [32] args(%second : memref<32xi32, 1>) // empty
      musa.memcpy device_to_host %result, %first : memref<32xi32>, memref<32xi32, 1>
      musa.memcpy device_to_host %result, %second : memref<32xi32>, memref<32xi32, 1>
      musa.free %first : memref<32xi32, 1>
      musa.free %first : memref<32xi32, 1> // again
      %unset = memref.alloc() : memref<32xi32>
      return %unset : memref<32xi32> // unset
    }"""
    marks = {"overrun": "out-of-bounds", "empty": "invalid-launch", "again": "invalid-free"}
    expected = [(kind, line_of(mark, text)) for mark, kind in marks.items()]
    found = faults_of(text, engine=engine, strict=True)
    assert found == [*expected, ("uninitialized", line_of("unset", text))]


def test_a_race_in_a_loop_is_searched_for_only_until_it_is_found(monkeypatch):
    searches, search = [], Order.first_unordered
    monkeypatch.setattr(Order, "first_unordered", lambda *a: searches.append(1) or search(*a))
    text = kernel(
        f"""scf.for %i = %c0 to %c50 step %c1 : i32 {{
          %x = simt.load %out : {GLOBAL} -> i32 // read
          %y = arith.addi %x, %thread : i32
          simt.store %y, %out : i32, {GLOBAL} // write
        }}""",
        block=256,
    )
    assert faults_of(text) == [("race", line_of(mark, text)) for mark in ("write", "read")]
    assert 0 < len(searches) < 10


def test_abandoned_work_defines_what_it_could_reach_and_no_more():
    memory = AddressSpace(tracks_undefined=True)
    names = "table", "row", "behind a variable", "apart"
    table, row, behind, apart = (memory.allocate(n, Space.GLOBAL, 64, Source.MALLOC) for n in names)
    table.data.view(np.int64)[3:5] = row.base + 64, table.base
    memory.allocate("variable", Space.GLOBAL, np.array([behind.base]).view(np.uint8))
    define_reachable(memory, [b"\1\0\0\0", np.array([-1, table.base + 8]).tobytes()])
    assert [each.name for each in memory.live.values() if each.defined is not None] == ["apart"]
    assert not apart.defined.any()
