"""CPU time and memory of a whole checked musa-run of ResNet-18, beside Oclgrind's for a small GEMM.

python benchmarks/resnet18.py [--target T] [--engine E] [--no-peer]

ResNet-18 is 1.8 billion multiply-adds. Oclgrind, with its race and initialisation checks, gets one
256-cubed sgemm: 17 million. Exits 1 if musair takes longer than that, or more than 4 GB.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from usage import OWN, usage

MODEL = Path(__file__).resolve().parents[1] / "tests/data/models/resnet18_args"
MOST_MEGABYTES = 4096
SIZE = 256

SGEMM = """
kernel void sgemm(global const float *a, global const float *b, global float *c, int n) {
    local float left[16][16], right[16][16];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
"""
MATRICES = f"<size={4 * SIZE**2} float fill=1>\n" * 3
SIMULATION = f"sgemm.cl\nsgemm\n{SIZE} {SIZE} 1\n16 16 1\n{MATRICES}<size=4 int> {SIZE}\n"


def measure(command, folder):
    """The CPU seconds and peak megabytes of a command, which must succeed and print nothing."""
    with (folder / "log").open("w+") as log:
        try:
            cost = usage(command, cwd=folder, stdout=log, stderr=log)
        finally:
            print(said := (folder / "log").read_text().strip(), end="", file=sys.stderr)
    if said:
        sys.exit(f"\n{command[0]} should have printed nothing")
    return cost


def run_resnet(target, engine, folder):
    case = json.loads((MODEL / "case.json").read_text())
    command = [OWN / "musa-run", MODEL / "model.mlir"]
    rng = np.random.RandomState(case["seed"])
    for number, each in enumerate(case["recipe"]):
        values = rng.uniform(each["low"], each["high"], each["shape"])
        np.save(folder / f"{number}.npy", values.astype(np.float32))
        command += ["--input", f"{number}.npy"]
    command += ["--target", target, "--expect", MODEL / "expected0.npy", "--stats", "stats.json"]
    command += ["--engine", engine, "--rtol", str(case["rtol"]), "--atol", str(case["atol"])]
    seconds, megabytes = measure(command, folder)
    launches = json.loads((folder / "stats.json").read_text())["launches"]
    in_kernels = sum(launch["cpu_seconds"] for launch in launches)
    print(
        f"musair's {engine} engine, ResNet-18 on {target}: {seconds:.1f} s ({in_kernels:.1f} s in "
        f"{len(launches)} launches), {megabytes:.0f} MB"
    )
    return seconds, megabytes


def run_oclgrind(folder):
    if not shutil.which("oclgrind-kernel"):
        sys.exit("oclgrind-kernel is not on PATH; install Oclgrind, or pass --no-peer")
    (folder / "sgemm.cl").write_text(SGEMM)
    (folder / "sgemm.sim").write_text(SIMULATION)
    seconds, _ = measure(
        ["oclgrind-kernel", "--data-races", "--uninitialized", "sgemm.sim"], folder
    )
    print(f"Oclgrind, {SIZE}-cubed sgemm: {seconds:.1f} s")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mp_31")
    parser.add_argument("--engine", default="interpreter")
    parser.add_argument("--no-peer", action="store_true", help="leave Oclgrind out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        seconds, megabytes = run_resnet(arguments.target, arguments.engine, Path(scratch))
        limit = float("inf") if arguments.no_peer else run_oclgrind(Path(scratch))
    return int(seconds >= limit or megabytes >= MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
