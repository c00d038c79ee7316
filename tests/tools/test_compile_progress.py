"""A long compile shows a bar on a terminal, and leaves nothing of it behind."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import EXAMPLES
from support.terminal import on_terminal

SLOW_PASS = """
import time
from xdsl.passes import ModulePass
from musair.support import progress
from musair.support.terminal import wipers

progress.DELAY_SECONDS = 0

class Slow(ModulePass):
    name = "slow"

    def apply(self, ctx, op):
        deadline = time.monotonic() + SECONDS
        while not wipers and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(0.6)
"""


def command(tool, folder, seconds):
    (folder / "slow.py").write_text(f"SECONDS = {seconds}\n{SLOW_PASS}")
    words = [Path(sys.executable).with_name(tool), EXAMPLES / "tme_copy.mlir"]
    words += ["--load-pass-plugin", folder / "slow.py", "--insert-after", "lower-tme", "slow"]
    return words + (["--lower-tme"] if tool == "musa-opt" else ["--seed", "1"])


@pytest.mark.parametrize("tool", ["musa-opt", "musa-run"])
def test_the_bar_names_the_file_and_the_pass(tool, tmp_path):
    words = command(tool, tmp_path, 60)
    shown = on_terminal(
        lambda fd: subprocess.run(words, stdout=subprocess.PIPE, stderr=fd, check=True)
    )
    assert "tme_copy.mlir [00:0" in shown
    assert ", slow]" in shown
    assert shown.rstrip("\r").rpartition("\r")[2].strip() == ""


def test_a_pipe_gets_no_bar(tmp_path):
    done = subprocess.run(command("musa-run", tmp_path, 0), capture_output=True, check=True)
    assert done.stderr == b""


@pytest.mark.cpp
def test_a_build_shows_its_step_and_clangs_warnings_stay(tmp_path):
    (tmp_path / "k.mu").write_text("#warning mind\n__global__ void k() {}")
    script = "from musair.support import progress; from musair.tools import cc\n"
    script += "progress.DELAY_SECONDS, progress._TICK_SECONDS = 0, 0.01; exit(cc.main())"
    words = [sys.executable, "-c", script, "-c", "k.mu"]
    shown = on_terminal(lambda fd: subprocess.run(words, cwd=tmp_path, stderr=fd, check=True))
    assert "compiling k.mu [00:0" in shown and ", clang, for " in shown and "mind" in shown
    assert shown.rstrip("\r").rpartition("\r")[2].strip() == "" or shown.endswith("\n")
