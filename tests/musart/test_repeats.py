"""A call that comes again, or has memory attached, does what it would the first time."""

import os
import subprocess

import pytest

from musair.runtime.options import ENGINES

from support.cpp import build, marked_lines, run
from support.paths import DATA
from support.sampling import sampled
from support.terminal import on_terminal

pytestmark = pytest.mark.cpp

SOURCE = DATA / "cpp/repeats.mu"
# A plugin must define a pass. These are loaded for what else they do.
PASS = """
from musair.passes.dce import Dce
class Unused(Dce):
    name = "unused"
"""
PLUGINS = {
    "general": """
from musair.musart import channel, serving
serving.is_steady = lambda name: False
next_call = channel.Channel.next_call
def with_nothing_attached(self, seconds):
    call = next_call(self, seconds)
    self._attached_at = self._writable_at = 0
    return call
channel.Channel.next_call = with_nothing_attached
""",
    "counting": """
import os
from musair.musart import channel, serving
def counted(function):
    return lambda *given: os.write(2, b".") and function(*given)
channel.Channel.request = counted(channel.Channel.request)
serving._serve_anew = counted(serving._serve_anew)
""",
    "impatient": """
from musair.support import progress
progress.DELAY_SECONDS = 0
""",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repeats")
    for name, text in PLUGINS.items():
        (folder / f"{name}.py").write_text(PASS + text)
    build(SOURCE, "-o", folder / "program")
    return folder / "program"


def plugin(program, name):
    return f"--load-pass-plugin {program.with_name(name)}.py"


@pytest.mark.parametrize("engine", ENGINES)
def test_each_call_has_its_own_values_and_needs_no_request(program, engine):
    done = run(program, "values", options=f"--engine {engine} {plugin(program, 'counting')}")
    assert done.stdout.split() == [str(sum(4 * i + 1 for i in range(50)))] * 3
    assert 0 < done.stderr.count(".") < 50


@pytest.mark.parametrize(
    ("way", "mark", "report"),
    [
        ("read_only_destination", "fetch", "cannot be written [invalid-access]"),
        ("read_only_result", "ask", "cannot be written [invalid-access]"),
        ("unmapped_source", "send", "cannot be read [invalid-access]"),
        ("unmapped_argument", "listed", "cannot be read [invalid-access]"),
        ("unmapped_list", "listed", "cannot be read [invalid-access]"),
        ("freed_source", "fetch", "a device_to_host copy from 'cells'"),
        ("freed_by_kernel", "fetch", "a device_to_host copy from"),
        ("freed_argument", "kernel", "[use-after-free]"),
        ("other_device", "kernel", "it belongs to device 0, and this is device 1"),
    ],
)
def test_a_call_that_has_worked_can_still_fail(program, way, mark, report):
    done = run(program, way)
    assert (done.returncode, done.stdout) == (3, "0123"), done.stderr
    (line,), first = marked_lines(SOURCE, mark), done.stderr.splitlines()[0]
    assert f"repeats.mu:{line}:" in first and report in first


@pytest.mark.parametrize("seed", sampled(range(20), [0]))
def test_random_calls_do_as_on_the_general_path(program, seed):
    quick, general = (
        run(program, "shuffled", str(seed), options=f"--keep-going {more}")
        for more in ("", plugin(program, "general"))
    )
    assert quick.returncode == 3 and len(quick.stdout.splitlines()) == 1500
    assert (quick.stdout, quick.stderr) == (general.stdout, general.stderr)


def test_the_progress_of_a_launch_reaches_the_programs_terminal(program):
    settings = os.environ | {"MUSAIR_OPTIONS": plugin(program, "impatient")}
    shown = on_terminal(
        lambda terminal: subprocess.run([program, "freed_argument"], stderr=terminal, env=settings)
    )
    assert "0/1" in shown and "\radd" in shown
