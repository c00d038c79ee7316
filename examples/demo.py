"""Shows `musa-opt --lower-tme`, then runs one GEMM at every level and compares it with NumPy."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import musair

EXAMPLES = Path(__file__).parent
M, N, K = 193, 137, 203
A, B, C = f"tensor<{M}x{K}xf16>", f"tensor<{K}x{N}xf16>", f"tensor<{M}x{N}xf32>"
GEMM = f"""
func.func @main(%a: {A}, %b: {B}) -> {C} {{
  %zeros = arith.constant dense<0.0> : {C}
  %c = linalg.matmul ins(%a, %b : {A}, {B}) outs(%zeros : {C}) -> {C}
  return %c : {C}
}}
"""


def musa_opt(*words):
    command = [Path(sysconfig.get_path("scripts"), "musa-opt"), *words]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def main():
    print("$ musa-opt --lower-tme examples/tme_copy.mlir")
    print(musa_opt("--lower-tme", EXAMPLES / "tme_copy.mlir"))

    print(f"A {M}x{K} by {K}x{N} f16 GEMM, run from each level with the checker on:")
    rng = np.random.default_rng(0)
    a, b = (rng.uniform(-1, 1, shape).astype(np.float16) for shape in ((M, K), (K, N)))
    wanted = a.astype(np.float64) @ b.astype(np.float64)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "gemm.mlir")
        file.write_text(GEMM)
        levels = {level: musa_opt(f"--lower-to={level}", file) for level in ("tile", "simt", "ref")}
    for level, text in {"linalg": GEMM, **levels}.items():
        program = musair.compile(text)
        error = np.abs(program(a, b) - wanted).max()
        sqmmas, copied = (
            sum(launch[key] for launch in program.stats["launches"])
            for key in ("sqmma_ops", "tme_bytes")
        )
        print(
            f"  {level:6} {len(text.splitlines()):4} lines, {sqmmas} SQMMAs, "
            f"{copied} bytes by TME, largest difference from NumPy {error:.1e}"
        )
        if not error < 1e-4:
            sys.exit("That difference is too large.")
    print("Every level matches NumPy.")


if __name__ == "__main__":
    main()
