"""The exact results that test_arithmetic.py expects are those of mlir-runner.

MUSAIR_SWEEP=full compares more of them.
"""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.case_choice import choice
from support.case_programs import Batch
from support.edge_values import ROWS
from support.exact_numbers import Open
from support.mlir import MLIR_OPT, mlir_opt, needs_mlir_opt

pytestmark = [pytest.mark.both_engines, pytest.mark.sweep]

# What MLIR 22's own lowering lacks, or does otherwise than its documentation says.
_NOT_IN_MLIR = {
    "tf32": "LLVM has no such type.",
    r"truncf %\w+ \w+ :": "The rounding modes are dropped.",
    r"vector<\D|\[%.*vector<": "It crashes on some vectors of rank 0 and dynamic positions.",
    r"(?s)^(?=.*f8E).*(math\.|vector)": "8-bit floats have only the scalar ops of arith.",
    r"f8E.*f64|f64.*f8E|f8E.*i64|i64.*f8E": "Their emulation fails on 64 bits.",
    r"(remf|fpto).*f8E": "Their emulation rounds to nearest.",
    "isnormal|isinf|(ipowi|_extended).*index": "They have no lowering.",
    r"math\..*vector<\d+x\d": "Some are lowered for one dimension only.",
    "expm1|log1p": "They add or subtract 1.",
    "ceildiv ": "It negates the least index.",
    r"math.fma.*f16|(itofp|truncf.*f64).*bf16": "It is rounded twice.",
    r"vector.fma|outerproduct %0, %1, %2 :.*f\d": "It is fused only where the CPU can.",
    "clampf": "Its expansion swaps the bounds.",
    "fpowi": "It is a chain of rounded products.",
}
_MLIR_PIPELINE = """--lower-affine --lower-vector-multi-reduction
    --convert-vector-to-llvm=force-32bit-vector-indices=0
    --convert-math-to-funcs --convert-math-to-llvm --convert-math-to-libm
    --convert-scf-to-cf --convert-arith-to-llvm --convert-to-llvm --reconcile-unrealized-casts"""
_MOST_MLIR_CASES = 300


def _runs_in_mlir(case):
    return not any(re.search(pattern, case.text) for pattern in _NOT_IN_MLIR)


def _where_defined(case):
    """With a row that MLIR defines in place of each that it does not."""
    is_open = np.frompyfunc(lambda code: isinstance(code, Open), 1, 1)
    are_open = np.any([is_open(each).reshape(ROWS, -1).any(1) for each in case.expected], axis=0)
    if are_open.all():
        return None
    return case.at_rows(np.where(are_open, np.argmin(are_open), np.arange(ROWS)))


def _run_in_mlir(batch, *passes):
    tools = Path(shutil.which(MLIR_OPT)).resolve().parent
    names = ("c_runner_utils", "runner_utils", "apfloat_wrappers")
    libraries = [next(tools.parent.glob(f"lib/libmlir_{name}.so*")) for name in names]
    done = subprocess.run(
        [
            tools / "mlir-runner",
            "--entry-point-result=void",
            # x86's own conversions to bf16 flush subnormal numbers to zero.
            *(["--mattr=-avx512bf16,-avxneconvert"] if platform.machine() == "x86_64" else []),
            *(f"--shared-libs={each}" for each in libraries),
        ],
        input=mlir_opt(batch.printing_program(), *passes, *_MLIR_PIPELINE.split()),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    numbers = re.findall(r"-?\d+", done.stdout.partition("data =")[2])
    batch.check(np.array(numbers, np.int64).reshape(-1, ROWS))


@needs_mlir_opt
@pytest.mark.parametrize("is_emulated", [False, True], ids=["in LLVM", "8-bit floats"])
def test_the_exact_results_are_those_of_mlir_runner(is_emulated):
    cases = [
        case for case in choice("mlir-runner", _runs_in_mlir) if ("f8E" in case.text) == is_emulated
    ]
    passes = ["--convert-arith-to-apfloat"] if is_emulated else []
    for start in range(0, len(cases), _MOST_MLIR_CASES):
        defined = filter(None, map(_where_defined, cases[start : start + _MOST_MLIR_CASES]))
        _run_in_mlir(Batch(defined), *passes)
