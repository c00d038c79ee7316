"""The options for a large program, as one that musa-cc has built takes them."""

import os
import re
import signal
import subprocess

import pytest

from support.cpp import build, marked_lines, run
from support.paths import DATA
from support.sarif import place, read_run
from support.terminal import RED, on_terminal

pytestmark = pytest.mark.cpp

SOURCE = DATA / "cpp/several_faults.mu"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """It is built in another folder than it runs in."""
    built = tmp_path_factory.mktemp("built") / "program"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(SOURCE.parent)
        build(SOURCE.name, "-lmusart", "-o", built)
    return built


def events(said):
    """The kind and line of each fault, and the letter of each step that has ended."""
    found = re.findall(r"^(?:.*:(\d+):\d+: error: .*\[(.*)\]|after (.))$", said, re.MULTILINE)
    return [step or (kind, int(line)) for line, kind, step in found]


def fault(kind, mark=None):
    return (kind, *marked_lines(SOURCE, mark or kind))


def test_it_goes_on_from_each_fault_and_ends_with_their_count(program, tmp_path):
    done = run(program, "rosufro7", options="--keep-going --sarif log", cwd=tmp_path)
    assert events(done.stderr) == [
        *(fault("race"), "r", fault("out-of-bounds"), "o", fault("use-after-free"), "s"),
        *(fault("uninitialized"), "u", fault("invalid-free"), "f", "r", "o"),
    ]
    assert (done.returncode, done.stderr.splitlines()[-1]) == (3, "5 faults found")
    log = read_run((tmp_path / "log").read_text())
    assert (len(log["results"]), log["invocations"][0]["exitCode"]) == (5, 3)
    uri, line, column = place(log["results"][0]["locations"][0])
    assert uri == SOURCE.as_uri()
    assert SOURCE.read_text().splitlines()[line - 1][column - 1 :].startswith("= value")


def test_a_call_that_is_skipped_has_no_sequel(program):
    done = run(program, "c", options="--keep-going")
    assert events(done.stderr) == [fault("out-of-bounds", "long copy"), "c"]


def test_the_native_engine_goes_on_too(program):
    done = run(program, "os", options="--keep-going --engine native")
    assert events(done.stderr) == [fault("out-of-bounds"), "o", fault("use-after-free"), "s"]


@pytest.mark.parametrize(("ending", "options"), [("A", ""), ("W", "--timeout 3")])
def test_the_count_follows_any_ending(ending, options, program):
    done = run(program, f"r{ending}", options=f"--keep-going {options}")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (3, "1 fault found")


def test_functions_of_device_and_host_are_suppressed(program, tmp_path):
    (tmp_path / "known").write_text("race:^put$\nrace:gone\nleak:^main$")
    done = run(program, "r7", options="--leak-check --suppressions known", cwd=tmp_path)
    assert done.returncode == 7
    unused = "known:2:1: warning: unused suppression 'race:gone'\nrace:gone\n^\n"
    assert done.stderr == f"after r\n{unused}"


def test_a_program_without_faults_keeps_its_signal(program):
    assert run(program, "A", options="--keep-going").returncode == -signal.SIGABRT


def test_the_log_survives_an_exit_that_is_not_seen(program, tmp_path):
    run(program, "rE", options="--keep-going --sarif log", cwd=tmp_path)
    log = read_run((tmp_path / "log").read_text())
    assert [each["ruleId"] for each in log["results"]] == ["race"]
    assert not log["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize("options", ["", "--keep-going"])
def test_reports_are_coloured_on_the_program_s_terminal(options, program):
    environment = os.environ | {"MUSAIR_OPTIONS": options, "TERM": "xterm", "NO_COLOR": ""}
    said = on_terminal(
        lambda errors: subprocess.run([program, "r"], stderr=errors, env=environment, timeout=200)
    )
    assert said.count(f"{RED}error: ") == 1
