"""The checker holds device code to the rules of C++. The kernels are in `data/cpp/promises.mu`."""

import re

import numpy as np
import pytest

from musair.diagnostics import Fault, FaultKind
from musair.driver.build import import_musa
from musair.driver.device import Device
from musair.runtime.options import RunOptions
from musair.upstream.printer import print_module

from support.cpp import marked_lines
from support.emitted import emit
from support.paths import DATA

pytestmark = pytest.mark.cpp

SOURCE = DATA / "cpp" / "promises.mu"
KERNEL = re.compile(
    r"^(?:// (\d+) threads\n)?(?:KERNEL\(|RESTRICTED\(|__global__ void )(\w+)", re.M
)
THREADS = {name: int(threads or 1) for threads, name in KERNEL.findall(SOURCE.read_text())}
CORRECT = """
    whole_array_through_pointers ends_of_arrays flexible_members vectors_and_unions
    pointers_within_their_scopes shifts_that_are_not_used true_assumption_and_unused_result
    copies_that_may_overlap arithmetic_that_fits_or_may_wrap in_place in_place_through_a_local_array
    read_and_cleared publishes_a_local parts_that_lie_apart each_call_for_itself
""".split()  # noqa: SIM905
FAULTY = sorted(THREADS.keys() - {*CORRECT, "racing_chains", "follows_a_pointer", "members"})


@pytest.fixture(scope="module")
def text():
    module = import_musa(SOURCE, flags=["-isystem", str(DATA / "cpp" / "vendor")])
    return print_module(module, debuginfo=True)


@pytest.fixture(scope="module")
def code(text):
    """It has been printed and parsed back, so all that the checker needs is in the text."""
    return Device().load(text)


def launch(code, name, **options):
    device = Device(options=RunOptions(**{"strict": True} | options))
    data = device.upload(np.arange(64, dtype=np.int32))
    device.launch_kernel(code.kernel(name), 1, THREADS[name], [data, data, 4], shared=32)
    return device.download(data)


def fault_of(code, name):
    with pytest.raises(Fault) as raised:
        launch(code, name)
    return raised.value


@pytest.mark.parametrize("name", FAULTY)
def test_a_broken_rule_is_reported_at_its_line(code, name):
    fault = fault_of(code, name)
    assert fault.position.file == str(SOURCE)
    assert fault.position.line in marked_lines(SOURCE, fault.kind), str(fault)


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_idiom_is_silent(code, name):
    np.testing.assert_array_equal(launch(code, name), launch(code, name, check=False))


@pytest.mark.parametrize("name", ["pointers_within_their_scopes", "shifts_that_are_not_used"])
def test_the_native_engine_agrees(code, name):
    np.testing.assert_array_equal(launch(code, name, engine="native"), launch(code, name))


def test_both_engines_stop_at_unreachable_code(code):
    for options in ({"check": False}, {"engine": "native"}):
        with pytest.raises(Fault, match=r"unreachable \[undefined-behavior\]"):
            launch(code, "unreachable", **options)


def test_the_imported_kernels_mean_the_same_as_c_plus_plus_again(text, code, tmp_path):
    again = Device().load(import_musa(emit(tmp_path, text, "--emit-musa")))
    for name in CORRECT:
        np.testing.assert_array_equal(launch(again, name), launch(code, name), name)
    assert fault_of(again, "unreachable").kind is FaultKind.UNDEFINED_BEHAVIOR
    assert fault_of(again, "row_of_shared").kind is FaultKind.ASSERT


def test_a_local_ends_with_its_kernel(code):
    device = Device()
    data = device.upload(np.arange(64, dtype=np.int32))
    device.launch_kernel(code.kernel("publishes_a_local"), 1, 1, [data, data, 4])
    with pytest.raises(Fault, match=r"kernel that has ended \[use-after-free\]"):
        device.launch_kernel(code.kernel("follows_a_pointer"), 1, 1, [data, data, 4])


def test_an_overflow_is_a_warning_and_wraps(code):
    with pytest.warns(UserWarning, match=r"signed overflow: .*2147483644"):
        assert launch(code, "sum", strict=False)[0] == np.iinfo(np.int32).min


@pytest.mark.parametrize(("flag", "traps"), [("-fwrapv", False), ("-ftrapv", True)])
def test_a_flag_may_say_what_an_overflow_does(flag, traps, tmp_path):
    (tmp_path / "k.mu").write_text("__global__ void k(int* p) { *p = -*p * 3 + 1; }")
    text = print_module(import_musa(tmp_path / "k.mu", flags=[flag]))
    assert "nsw" not in text and ("cf.assert" in text) == traps


def frames(notes):
    return [(note.position.function, note.position.line) for note in notes if note.is_frame]


def test_the_user_s_frames_come_before_those_of_libraries(code):
    fault = fault_of(code, "chain")
    calls_apply, calls_outer, calls_inner = sorted(marked_lines(SOURCE, "calls"))
    assert fault.position.function == "inner"
    assert [(name.partition("<")[0], line) for name, line in frames(fault.notes)] == [
        *[("operator()", calls_inner), ("outer", calls_apply), ("chain", calls_outer)],
        *[("put", 5), ("put_at", 6), ("apply", 7)],
    ]


def test_both_parties_to_a_race_have_their_chains(code):
    fault = fault_of(code, "racing_chains")
    (reads,), (writes,), (peeks,) = (marked_lines(SOURCE, m) for m in ("reads", "writes", "race"))
    assert fault.kind is FaultKind.RACE
    assert {actor.position.line for actor in fault.actors} == {peeks, writes}
    assert sorted(frames(fault.notes)) == [("put<int>", 5), ("racing_chains", reads)]


def test_the_members_of_a_parameter_may_break_an_inlined_promise(code):
    device = Device()
    data = device.upload(np.arange(64, dtype=np.int32))
    with pytest.raises(Fault, match=r"is restricted \[undefined-behavior\]"):
        device.launch_kernel(code.kernel("members"), 1, 1, [np.int64([data.address] * 2).tobytes()])
