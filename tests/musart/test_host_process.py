"""A built program is an ordinary process: libmusart stays out of its way, and loses nothing."""

import json
import os
import subprocess
import sys
from subprocess import PIPE

import pytest

from support.cpp import build, run
from support.paths import DATA

pytestmark = pytest.mark.cpp


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    program = tmp_path_factory.mktemp("host_process") / "program"
    build(DATA / "cpp/host_process.mu", "-o", program)
    return program


@pytest.mark.parametrize(
    ("way", "options", "status", "report"),
    [
        ("buffers_at_fault", "", 3, "[out-of-bounds]"),
        ("buffers_at_timeout", "--timeout 0.5", 124, "0.5 seconds"),
        ("buffers_at_interrupt", "", 130, "interrupted"),
    ],
)
def test_buffered_output_is_kept(program, tmp_path, way, options, status, report):
    done = run(program, way, options=options, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "cout\nprintf\n")
    assert done.stderr.startswith("clog\n")
    assert report in done.stderr
    files = {path.stem: path.read_text() for path in tmp_path.iterdir()}
    assert files == dict.fromkeys(["c", "global", "local", "locked", "wide"], "kept\n")


@pytest.mark.parametrize(
    ("way", "options", "status", "printed", "report"),
    [
        ("signals", "", 0, "", ""),
        ("threads", "", 0, "4\n6\n", ""),
        ("children", "", 3, "", "[out-of-bounds]"),
        ("exit_in_callback", "", 5, "", ""),
        ("endless_callback", "--timeout 0.2", 124, "", "0.2 seconds"),
        ("error_of_other_thread", "", 3, "", "never asked musaGetLastError"),
        ("close_before_and_after", "", 0, "2\n", ""),
        ("plain", "--load-pass-plugin nope.py", 1, "", "nope.py"),
    ],
)
def test_ending(program, way, options, status, printed, report):
    done = run(program, way, options=options)
    assert (done.returncode, done.stdout) == (status, printed), done.stderr
    assert report in done.stderr if report else not done.stderr


def test_a_kernel_does_not_outlast_main(program, tmp_path):
    done = run(program, "return_during_kernel", options="--stats s.json", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "returned\n", "")
    (launch,) = json.loads((tmp_path / "s.json").read_text())["launches"]
    assert launch["kernel"] == "add"


def test_files_that_took_our_descriptors_are_left_alone(program, tmp_path):
    done = run(program, "reuse_descriptors", cwd=tmp_path)
    assert done.returncode == 1
    assert "closed the file descriptors that libmusart opened" in done.stderr
    assert (tmp_path / "own.txt").read_bytes() == b""


def test_a_reader_sees_the_program_close_its_output(program):
    with subprocess.Popen([program, "close_output"], stdin=PIPE, stdout=PIPE) as process:
        assert process.stdout.read() == b""
        assert process.poll() is None
    assert process.returncode == 0


def test_closed_streams_and_statistics_on_a_descriptor(program):
    done = run("sh", "-c", '"$0" plain 7>&1 <&- >&- 2>&-', program, options="--stats /dev/fd/7")
    assert done.returncode == 0
    assert [each["kernel"] for each in json.loads(done.stdout)["launches"]] == ["add"]


@pytest.mark.parametrize("python", ["no-such-python", "true", "without_packages"])
def test_a_python_without_musair_is_refused(program, tmp_path, monkeypatch, python):
    script = tmp_path / "without_packages"
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("MUSAIR_PYTHON", python)
    done = run(program, "plain")
    assert done.returncode == 1
    assert f"error: cannot start {python}: " in done.stderr


def test_pinned_and_managed_memory_under_a_limit_on_addresses(program):
    done = run("sh", "-c", 'ulimit -v 2000000; "$0" pinned_memory', program)
    assert (done.returncode, done.stdout, done.stderr) == (0, "100\n", "")
