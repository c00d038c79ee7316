"""The run's reporter hears of each fault once, and decides whether the run goes on."""

import numpy as np
import pytest

import musair
from musair.diagnostics import Fault, FaultKind, MusairWarning
from musair.driver.device import Device
from musair.driver.program import run_program
from musair.runtime.options import RunOptions

from support.faulty import PROGRAMS, RETURNS_EARLY

# After these the run can go on, and gives this as the first word of its output.
SURVIVED = {"race": 31, "async-hazard": 0, "barrier-divergence": 1}


def heard_and_raised(text, **options):
    heard = []
    with pytest.raises(Fault) as raised:
        run_program(musair.compile(text, **options), [], on_finding=heard.append)
    return [each.fault for each in heard], raised.value


@pytest.mark.parametrize("kind", FaultKind)
def test_it_hears_of_each_kind_once(kind):
    heard, raised = heard_and_raised(PROGRAMS[kind], leak_check=kind == "leak")
    assert raised.kind is kind
    assert heard == [raised] == list(raised.faults)


@pytest.mark.parametrize("kind", FaultKind)
def test_no_fault_has_a_sequel_in_a_run_that_keeps_going(kind):
    heard, raised = heard_and_raised(PROGRAMS[kind], leak_check=kind == "leak", keep_going=True)
    assert heard == list(raised.faults)
    # These go on to copy from what they have freed.
    more = ["use-after-free"] if "free" in kind else []
    assert [fault.kind for fault in heard] == [kind, *more]


@pytest.mark.parametrize("kind", ["out-of-bounds", "deadlock"])
def test_it_hears_of_the_native_engine_s_faults(kind):
    heard, raised = heard_and_raised(PROGRAMS[kind], engine="native")
    assert raised.kind == kind
    assert heard == [raised]


@pytest.mark.parametrize("kind", SURVIVED)
def test_a_run_goes_on_after_a_finding_that_is_tolerated(kind, tmp_path):
    (known := tmp_path / "known").write_text(f"{kind}:*")
    program = musair.compile(PROGRAMS[kind], suppressions=known)
    assert program().view(np.int32)[0] == SURVIVED[kind]


@pytest.mark.parametrize("kind", ["race", "out-of-bounds"])
def test_a_fault_names_its_launch_by_the_time_it_is_heard_of(kind):
    lines, heard = PROGRAMS[kind].splitlines(), []
    (index,) = (index for index, line in enumerate(lines) if "musa.launch" in line)
    lines[index:index] = lines[index : index + 2]  # It has its arguments on a second line.
    program = musair.compile("\n".join(lines))
    with pytest.raises(Fault) as raised:
        run_program(program, [], on_finding=lambda found: heard.extend(found.fault.notes))
    assert heard == raised.value.notes
    assert [note.position.line for note in heard if "launched here" in note.message] == [index + 1]


def test_a_warning_has_its_kind():
    with pytest.warns(MusairWarning, match="returned before this block barrier") as warned:
        musair.compile(RETURNS_EARLY)()
    (warning,) = (each.message for each in warned)
    assert warning.kind is FaultKind.BARRIER_DIVERGENCE
    assert str(warning).splitlines()[0].endswith(" [barrier-divergence]")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("keep_going", [False, True])
def test_a_warning_is_a_fault_if_strict(keep_going):
    heard, raised = heard_and_raised(RETURNS_EARLY, strict=True, keep_going=keep_going)
    assert [fault.kind for fault in heard] == [raised.kind] == ["barrier-divergence"]


def test_it_hears_of_an_uninitialized_result():
    heard, raised = heard_and_raised("""func.func @main() -> memref<4xi32> {
      %out = memref.alloc() : memref<4xi32>
      return %out : memref<4xi32>
    }""")
    assert raised.kind == "uninitialized"
    assert heard == [raised]


def test_it_hears_of_faults_in_the_device_s_own_calls():
    heard = []
    device = Device(options=RunOptions(on_finding=lambda found: heard.append(found.fault)))
    buffer = device.allocate([4], np.int32)
    with pytest.raises(Fault, match="uninitialized") as first:
        device.download(buffer)
    device.release(buffer)
    with pytest.raises(Fault, match="a second time") as second:
        device.release(buffer)
    assert heard == [first.value, second.value]
