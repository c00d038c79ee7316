"""Emitted C++ must do what the IR does: built by musa-cc, and by nvcc where there is one."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import emit_arithmetic
import numpy as np
import pytest

import musair
from musair.tools import translate

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data" / "emit"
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


@cache
def interpreted_arithmetic():
    text, labels = emit_arithmetic.program(on_device=True)
    return musair.compile(text)(emit_arithmetic.INTEGERS, emit_arithmetic.REALS), labels


@needs_nvcc
def test_arithmetic_by_nvcc(tmp_path):
    program = built_by_nvcc(tmp_path, emit_arithmetic.program(on_device=False)[0])
    found, _ = execute(program, [emit_arithmetic.INTEGERS, emit_arithmetic.REALS], 2)
    emit_arithmetic.assert_same(found, *interpreted_arithmetic())


NUMBERS = np.random.default_rng(0).integers(-999, 999, (4, 6), np.int32)


@needs_nvcc
def test_structures_by_nvcc(tmp_path):
    text = (DATA / "structures.mlir").read_text()
    on_host = re.sub(r"^simt.kernel.*", "", text, flags=re.S | re.M).replace(", 1>", ">")
    on_host = re.sub(r"attributes {musa.device.*?}", "", on_host)
    on_host += """
      func.func @main(%in: memref<4x6xi32>, %out: !out) -> !out {
        %one = arith.constant 1 : index
        func.call @all(%in, %out, %one) : (memref<4x6xi32>, !out, index) -> ()
        return %out : !out
      }"""
    inputs = [np.asfortranarray(NUMBERS), np.zeros(512, np.uint32)]
    (found,), _ = execute(built_by_nvcc(tmp_path, on_host), inputs, 1)
    np.testing.assert_array_equal(found, musair.compile(text)(NUMBERS), strict=True)
