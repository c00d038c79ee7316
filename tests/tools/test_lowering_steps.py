"""The commands see each step of --lower-tile and --convert-linalg-to-tile."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from musair.tools import opt, run, translate

from support.paths import DATA, EXAMPLES
from support.sampling import sweep_only

STEPS = ["assign-layouts", "distribute-tiles", "pipeline-copies", "pack-shared", "place-barriers"]
PLUGIN = f"--load-pass-plugin={DATA / 'plugins/wrong_passes.py'}"
GEMM = str(EXAMPLES / "tile_gemm.mlir")
# The threads of a block must meet for this sum, so it is wrong without its barriers.
SUM = """
func.func @main(%x: tensor<2x512xf32>) -> tensor<2xf32> {
  %zero = arith.constant dense<0.0> : tensor<2xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<2x512xf32>) outs(%zero : tensor<2xf32>)
    dimensions = [1]
  return %sum : tensor<2xf32>
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Path("sum.mlir").write_text(SUM)


@pytest.fixture
def musa_opt(capsys):
    def call(*words, status=0):
        assert opt.main(words) == status
        return capsys.readouterr()

    return call


def dumped(text):
    return re.findall(r"IR Dump After (\S+)", text)


def test_each_step_is_printed_and_timed(musa_opt):
    said = musa_opt("sum.mlir", "--lower-to=simt", "--mlir-print-ir-after-all", "--mlir-timing").err
    assert dumped(said) == ["fuse-linalg", "outline-kernels", *STEPS]
    assert re.findall(r"%\)    (\S+)", said) == dumped(said)
    out, said = musa_opt(GEMM, "--lower-tile", "--mlir-print-ir-after=lower-tile")
    assert dumped(said) == ["lower-tile"] and out in said


def test_a_pass_goes_between_steps_and_the_options_stay(musa_opt):
    flag, watch = "--lower-tile=stages=2", "--mlir-print-ir-after-all"
    out, said = musa_opt(GEMM, flag, "--insert-before", "pack-shared", "print-occupancy", watch)
    assert dumped(said) == [*STEPS[:3], "print-occupancy", *STEPS[3:]]
    assert out.endswith(musa_opt(GEMM, flag).out)
    assert not out.endswith(musa_opt(GEMM, "--lower-tile").out)


def test_a_pass_next_to_a_step_runs_though_its_sequence_is_left_out(musa_opt):
    words = ["--lower-to=simt", "--insert-after", "pack-shared", "cse", "--mlir-print-ir-after-all"]
    assert dumped(musa_opt(str(EXAMPLES / "vector_add.mlir"), *words).err) == ["cse"]


@pytest.mark.parametrize("step", STEPS)
def test_ir_from_between_the_steps_is_completed(musa_opt, capsys, step):
    said = musa_opt("sum.mlir", "--lower-to=simt", f"--mlir-print-ir-after={step}").err
    Path("between.mlir").write_text(said)
    np.save("x.npy", x := np.arange(1024, dtype=np.float32).reshape(2, 512))
    np.save("sum.npy", x.sum(axis=1))
    assert run.main(["between.mlir", "--input=x.npy", "--expect=sum.npy"]) == 0
    assert translate.main(["--emit-musa", "between.mlir"]) == 0
    assert "__syncthreads" in capsys.readouterr().out


def test_check_each_passes_every_step(musa_opt):
    assert musa_opt("sum.mlir", "--lower-to=ref", "--check-each").err == ""


@pytest.mark.parametrize("step", [sweep_only("assign-layouts"), "distribute-tiles"])
def test_check_each_names_a_wrong_pass_between_steps(musa_opt, step):
    words = [PLUGIN, "--lower-to=simt", "--insert-after", step, "subtract-instead", "--check-each"]
    said = musa_opt("sum.mlir", *words, status=4).err
    assert "error: after pass 'subtract-instead'" in said
    again = subprocess.run(said.split("to reproduce: ")[1].split(), capture_output=True, text=True)
    assert again.returncode == 4, again.stderr
