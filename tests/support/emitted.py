"""Emits IR as C++, builds it with musa-cc or nvcc, and runs it on .npy files."""

import io
import shutil
import subprocess
import sysconfig
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import pytest

from musair.tools import cc, translate

MUSA_CC = Path(sysconfig.get_path("scripts")) / "musa-cc"
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")


def command(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


def emit(folder, text, *flags):
    source = folder / "program.mlir"
    source.write_text(text)
    output = folder / ("program.cu" if "--emit-cuda" in flags else "program.mu")
    assert translate.main([*flags, str(source), "-o", str(output)]) == 0
    return output


def execute(program, inputs, results):
    paths = [program.with_name(f"{index}.npy") for index in range(len(inputs) + results)]
    for path, array in zip(paths, inputs, strict=False):
        np.save(path, array)
    done = command(program, *paths)
    assert not done.stderr
    return [np.load(path) for path in paths[len(inputs) :]], done.stdout


def built_by_nvcc(folder, text):
    """Only its host code can run. Undefined behaviour there ends it."""
    source, program = emit(folder, text, "--emit-cuda", "--driver"), folder / "program"
    checks = "-fsanitize=undefined,-fno-sanitize-recover=all"
    command("nvcc", source, "-Xcompiler", checks, "-o", program)
    return program


def built(folder, text, *flags):
    source = emit(folder, text, "--emit-musa", "--driver")
    words = source, *flags, "--offload-arch=mp_31", "-lmusart", "-o", folder / "program"
    with redirect_stderr(io.StringIO()) as messages:
        status = cc.main(list(map(str, words)))
    assert (status, messages.getvalue()) == (0, "")
    return folder / "program"
