"""xDSL's own passes in our pipelines."""

import subprocess
import sys

import numpy as np
import pytest

from musair.driver.plugins import Registry
from musair.passes.cse import Cse
from musair.tools import opt, run

PROGRAM = """func.func @main(%x: tensor<4xf32>, %y: memref<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %c2 step %c1 {
    %j = affine.apply affine_map<(d) -> (d * 2 + 1)>(%i)
    %v = memref.load %y[%j] : memref<4xf32>
    %w = arith.addf %v, %v : f32
    memref.store %w, %y[%j] : memref<4xf32>
  }
  %r = linalg.mul ins(%x, %x : tensor<4xf32>, tensor<4xf32>)
                  outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "in.mlir").write_text(PROGRAM)
    return str(tmp_path / "in.mlir")


@pytest.mark.parametrize(
    ("name", "gone"),
    [
        ("scf-for-loop-unroll", "scf.for"),
        ("convert-scf-to-cf", "scf.for"),
        ("lower-affine", "affine.apply"),
        ("linalg-generalize-named-ops", "linalg.mul"),
    ],
)
def test_one_can_be_a_flag_in_a_pipeline_or_inserted(file, tmp_path, capsys, name, gone):
    for flag in (f"--{name}", f"--pass-pipeline=builtin.module(func.func({name}),cse)"):
        assert opt.main([file, flag]) == 0
        out = capsys.readouterr().out
        assert "memref.store" in out
        assert gone not in out
    x = np.arange(4, dtype=np.float32)
    for stem, array in {"x": x, "r": x * x, "y": np.float32([0, 2, 2, 6])}.items():
        np.save(tmp_path / stem, array)
    x, r, y = (str(tmp_path / f"{stem}.npy") for stem in "xry")
    anchor = "convert-linalg-to-tile" if gone == "linalg.mul" else "lower-simt"
    data = ["--input", x, "--input", x, "--expect", r, "--expect", y]
    assert run.main([file, "--insert-before", anchor, name, *data]) == 0


def test_a_failure_is_an_error_at_its_op_and_no_bug_of_ours(file, capsys):
    assert opt.main([file, "--convert-linalg-to-loops"]) == 1
    error = capsys.readouterr().err
    assert "in.mlir:11:3: error: xDSL's pass 'convert-linalg-to-loops' has given up" in error
    assert "Traceback" not in error


def test_ours_and_a_plugins_win_a_clash(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (plugin := tmp_path / "mine.py").write_text("""
from xdsl.passes import ModulePass
class Mine(ModulePass):
    name = "lower-affine"
""")
    (registry := Registry()).load_file(plugin)
    assert registry.find("cse") is Cse
    assert registry.find("lower-affine").__name__ == "Mine"


def test_help_imports_none_of_them():
    script = "import sys; from musair.tools import opt; opt.main(['--help']); print(*sys.modules)"
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "xDSL's own passes" in shown
    assert "riscv" not in shown
