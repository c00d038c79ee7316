"""The run's reporter hears of each fault once, and decides whether the run goes on."""

import numpy as np
import pytest

import musair
from musair.diagnostics import Fault, FaultKind
from musair.driver.device import Device
from musair.runtime.options import RunOptions
from musair.runtime.reporter import Reporter

from support.engines import GLOBAL, SHARED, program


def kernel(body, **options):
    return program(body, {}, {"out": 8192}, shared={"tile": 8192}, **options)


def in_some_threads(body, count, name="some"):
    return f"%{name} = arith.cmpi ult, %thread, %c{count} : i32\nscf.if %{name} {{\n{body}\n}}"


def store_at(offset):
    return f"""%at = musa.ptr_add %out, %c{offset} : {GLOBAL}, i32
        simt.store %c1, %at : i32, {GLOBAL}"""


FREE = f"musa.free %out : {GLOBAL}"
MANY = """%bytes = musa.device_property "l2_bytes"
    %many = arith.index_cast %bytes : i64 to index"""
START = "tme.barrier_init %c1 warps %c1\nsimt.barrier"
ACC, A, B = "!tce.acc<sqmma, 64x64x32, f32>", "!tce.desc<sqmma, a, f16>", "!tce.desc<sqmma, b, f16>"
# The tile is loaded with no swizzle, and read with one.
MISMATCH = f"""
    {in_some_threads("tme.barrier_init %c1 warps %c4", 32)}
    simt.barrier
    {in_some_threads("tme.load_bulk %tile, %out bytes %c8192 barrier %c1", 32, "again")}
    %phase = tme.barrier_arrive %c1
    tme.barrier_wait %c1 phase %phase
    %acc = tce.accumulator : {ACC}
    %a = tce.sqmma.desc %tile stride %c64 granularity %c16 : {A}
    %b = tce.sqmma.desc %tile stride %c128 granularity %c32 : {B}
    tce.sqmma.mma %acc, %a, %b order row, row : {ACC}, {A}, {B}"""
PROGRAMS = {
    "out-of-bounds": kernel(store_at(8192)),
    "misaligned": kernel(store_at(2)),
    "use-after-free": kernel(store_at(0), host=FREE),
    "invalid-free": kernel("", host=f"{FREE}\n{FREE}"),
    "invalid-access": kernel("", host="%second = arith.constant 1 : i32\nmusa.set_device %second"),
    "uninitialized": kernel(
        f"""%x = simt.load %tile : {SHARED} -> i32
        %y = arith.addi %x, %c1 : i32
        simt.store %y, %out : i32, {GLOBAL}"""
    ),
    "race": kernel(f"simt.store %thread, %out : i32, {GLOBAL}"),
    "async-hazard": kernel(f"{START}\ntme.load_bulk %tile, %out bytes %c256 barrier %c1"),
    "barrier-divergence": kernel(f"{in_some_threads('simt.barrier', 32)}\n{store_at(0)}", block=64),
    "barrier-misuse": kernel("%phase = tme.barrier_arrive %c1"),
    "deadlock": kernel(f"{START}\ntme.barrier_wait %c1 phase %c0"),
    "warp-misuse": kernel("simt.warp_sync %c1"),
    "layout-mismatch": kernel(MISMATCH, block=128),
    "invalid-launch": kernel("", block="%many", host=MANY),
    "division-by-zero": kernel(
        f"%x = arith.divui %c1, %thread : i32\nsimt.store %x, %out : i32, {GLOBAL}"
    ),
    "assert": kernel('%no = arith.cmpi ult, %thread, %c4 : i32\ncf.assert %no, "few"'),
}
# After these the run can go on, and gives this as the first word of its output.
SURVIVED = {"race": 31, "async-hazard": 0, "barrier-divergence": 1}


@pytest.fixture
def reporter(monkeypatch):
    class Recorder(Reporter):
        goes_on = False

        def tolerates(self, fault, *, is_fatal):
            self.heard.append(fault)
            return self.goes_on

        def warn(self, warning):
            self.heard.append(warning)

    recorder = Recorder(RunOptions())
    recorder.heard = []
    monkeypatch.setattr("musair.runtime.device.Reporter", lambda options: recorder)
    return recorder


@pytest.mark.parametrize("kind", FaultKind)
def test_it_hears_of_each_kind_once(kind, reporter):
    with pytest.raises(Fault) as raised:
        musair.compile(PROGRAMS[kind])()
    assert raised.value.kind is kind
    assert reporter.heard == [raised.value]


@pytest.mark.parametrize("kind", ["out-of-bounds", "deadlock"])
def test_it_hears_of_the_native_engine_s_faults(kind, reporter):
    with pytest.raises(Fault) as raised:
        musair.compile(PROGRAMS[kind], engine="native")()
    assert raised.value.kind == kind
    assert reporter.heard == [raised.value]


@pytest.mark.parametrize("kind", SURVIVED)
def test_a_run_goes_on_after_a_finding_that_is_tolerated(kind, reporter):
    reporter.goes_on = True
    assert musair.compile(PROGRAMS[kind])().view(np.int32)[0] == SURVIVED[kind]
    assert {fault.kind for fault in reporter.heard} == {kind}


@pytest.mark.parametrize("kind", ["race", "out-of-bounds"])
def test_a_fault_names_its_launch_by_the_time_it_is_heard_of(kind, reporter):
    lines, heard = PROGRAMS[kind].splitlines(), []
    (index,) = (index for index, line in enumerate(lines) if "musa.launch" in line)
    lines[index:index] = lines[index : index + 2]  # It has its arguments on a second line.
    reporter.tolerates = lambda fault, is_fatal: heard.extend(fault.notes)
    with pytest.raises(Fault) as raised:
        musair.compile("\n".join(lines))()
    assert heard == raised.value.notes
    assert [note.position.line for note in heard if "launched here" in note.message] == [index + 1]


def test_a_fatal_fault_ends_the_run_all_the_same(reporter):
    reporter.goes_on = True
    with pytest.raises(Fault, match="out-of-bounds"):
        musair.compile(PROGRAMS["out-of-bounds"])()


def test_it_hears_of_warnings(reporter):
    musair.compile(kernel(in_some_threads("simt.barrier", 32), block=64))()
    (warning,) = reporter.heard
    assert "returned before this block barrier" in warning.message


def test_it_hears_of_an_uninitialized_result(reporter):
    text = """func.func @main() -> memref<4xi32> {
      %out = memref.alloc() : memref<4xi32>
      return %out : memref<4xi32>
    }"""
    with pytest.raises(Fault, match="uninitialized") as raised:
        musair.compile(text)()
    assert reporter.heard == [raised.value]


def test_it_hears_of_faults_in_the_device_s_own_calls(reporter):
    device = Device()
    buffer = device.allocate([4], np.int32)
    with pytest.raises(Fault, match="uninitialized") as first:
        device.download(buffer)
    device.release(buffer)
    with pytest.raises(Fault, match="a second time") as second:
        device.release(buffer)
    assert reporter.heard == [first.value, second.value]
