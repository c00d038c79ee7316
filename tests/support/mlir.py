"""Runs mlir-opt, where there is one."""

import os
import shutil
import subprocess

import pytest

MLIR_OPT = os.environ.get("MLIR_OPT") or shutil.which("mlir-opt")
needs_mlir_opt = pytest.mark.skipif(not MLIR_OPT, reason="needs mlir-opt")


def mlir_opt(text, *flags):
    done = subprocess.run([MLIR_OPT, *flags], input=text, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[:1000]
    return done.stdout
