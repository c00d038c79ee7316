"""A command's output arrives whole or the command fails, and no other file suffers."""

import os
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from musair.diagnostics import InputError
from musair.driver.outputs import write_output
from musair.tools import opt, run, translate

PRINTING = "func.func @main() -> i32 { %c = arith.constant 1 : i32 return %c : i32 }\n"


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.mlir").write_text(PRINTING)


def command(name, *words, **options):
    path = Path(sys.executable).with_name(name)
    return subprocess.run([path, *words], stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", [["musa-opt", "in.mlir"], ["musa-cc", "--help"]])
def test_a_short_write_is_a_failure(words, unbuffered):
    with Path("out").open("w") as out:
        done = command(
            *words,
            stdout=out,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
        )
    assert done.returncode == 1
    assert done.stderr.endswith("File too large\n")


def test_closed_standard_output():
    closed = {"preexec_fn": lambda: os.close(1)}
    assert command("musa-opt", "in.mlir", **closed).returncode == 1
    assert command("musa-opt", "in.mlir", "-o", "out.mlir", **closed).returncode == 0


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        (opt, ["--verify-diagnostics", "-o"]),
        (run, ["--output"]),
        (run, ["--stats"]),
        (translate, ["--emit-musa", "-o"]),
    ],
)
def test_an_input_is_never_replaced_by_something_else(tool, words):
    Path("link").symlink_to("in.mlir")
    assert tool.main(["in.mlir", *words, "link"]) == 2
    assert Path("in.mlir").read_text() == PRINTING


def test_a_read_only_file_stays(monkeypatch):
    Path("in.mlir").chmod(0o444)
    if os.geteuid() == 0:
        monkeypatch.setattr(os, "access", lambda path, _: Path(path).stat().st_mode & stat.S_IWUSR)
    with pytest.raises(InputError, match="Permission denied"):
        write_output("in.mlir", "new")
    assert Path("in.mlir").read_text() == PRINTING


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_new_text_is_never_more_readable_than_the_old(mode, monkeypatch):
    path, modes, fdopen = Path("in.mlir"), [], os.fdopen
    path.chmod(mode)
    os.utime(path, (0, 0))

    def watch(descriptor, *more):
        modes.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        return fdopen(descriptor, *more)

    monkeypatch.setattr(os, "fdopen", watch)
    write_output(path, "new")
    assert (modes, stat.S_IMODE(path.stat().st_mode), path.read_text()) == ([0o600], mode, "new")
    assert path.stat().st_mtime > 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_file(number):
    script = f"""
import signal
from musair.driver.outputs import write_outputs
def outputs():
    yield "in.mlir", "new"
    signal.raise_signal({number})
signal.signal({number}, signal.SIG_DFL)
write_outputs(outputs())
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -number
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("in.mlir", PRINTING)]
