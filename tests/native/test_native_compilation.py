"""Long compilations, which run in another process so that they can be stopped."""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.diagnostics import Timeout
from musair.driver.program import run_program
from musair.native import compiler, jit

from support.kernels import source

CELLS = np.zeros(32, np.int32)


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(jit, "_LONG_TEXT", 0)
    monkeypatch.delattr(compiler, "compile_text")
    text = source("memref.store %tid, %out[%t] : $out", {"out": CELLS})
    return musair.compile(text, engine="native")


def test_the_other_process_gives_working_code(program):
    assert_array_equal(program(CELLS), np.arange(32))


def test_a_timeout_ends_the_compilation(program):
    with pytest.raises(Timeout, match="while compiling kernel"):
        run_program(program, [CELLS], timeout=0)


def test_an_interrupt_names_the_kernel(program, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess.Popen, "communicate", interrupt)
    with pytest.raises(KeyboardInterrupt) as raised:
        program(CELLS)
    assert "was being compiled" in raised.value.__notes__[0]
